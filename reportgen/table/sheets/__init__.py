"""What calamine does not tell about a workbook, read from each format's own records."""

import io
from collections.abc import Callable
from zipfile import ZipFile

from reportgen.table.sheets import ods, xls, xlsb, xlsx
from reportgen.table.sheets.details import Place, SheetDetails, cell_name

__all__ = ["Place", "SheetDetails", "cell_name", "details_reader"]


def details_reader(content: bytes) -> Callable[[str], SheetDetails]:
    """A function from the name of a sheet to its details."""
    if not content.startswith(b"PK"):
        return lambda name: xls.read_details(content, name)
    archive = ZipFile(io.BytesIO(content))
    if "content.xml" in archive.namelist():
        return ods.read_details(archive).__getitem__
    read = xlsb.read_details if "xl/workbook.bin" in archive.namelist() else xlsx.read_details
    return lambda name: read(archive, name)
