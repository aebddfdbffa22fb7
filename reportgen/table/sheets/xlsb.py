"""The details of an xlsb sheet."""

import io
import struct
from collections.abc import Iterator
from zipfile import ZipFile

from reportgen.table.sheets.details import SheetDetails, percent_styles
from reportgen.table.sheets.xlsx import linked_part

# Kinds of record, as [MS-XLSB] numbers them.
_ROW, _FORMAT, _STYLE, _BOOK_OPTIONS, _SHEET, _CELL_STYLES_BEGIN = 0, 44, 47, 153, 156, 617
_FILLED_CELLS = range(2, 12)


def read_details(archive: ZipFile, name: str) -> SheetDetails:
    details, links = SheetDetails(name), {}
    for kind, record in _records(archive.read("xl/workbook.bin")):
        if kind == _BOOK_OPTIONS:
            details.counts_from_1904 = bool(record[0] & 1)
        elif kind == _SHEET:
            link = _text(record, 8)
            links[_text(record, 12 + 2 * len(link))] = link
    styles, row = _percent_styles(archive), 0
    for kind, record in _records(
        archive.read(linked_part(archive, "xl/_rels/workbook.bin.rels", links[name]))
    ):
        if kind == _ROW:
            (row,) = struct.unpack_from("<I", record)
        elif kind in _FILLED_CELLS:
            column, style = struct.unpack_from("<IH", record)
            details.count(row, column)
            if style in styles:
                details.percents.append((row, column))
    return details


def _percent_styles(archive: ZipFile) -> set[int]:
    own_formats: dict[int, str] = {}
    format_of_style: list[int] = []
    for kind, record in _records(archive.read("xl/styles.bin")):
        if kind == _FORMAT:
            own_formats[struct.unpack_from("<H", record)[0]] = _text(record, 2)
        elif kind == _CELL_STYLES_BEGIN:
            format_of_style.clear()  # those so far were named styles, which no cell points to
        elif kind == _STYLE:
            format_of_style += struct.unpack_from("<H", record, 2)
    return percent_styles(format_of_style, own_formats)


def _records(content: bytes) -> Iterator[tuple[int, bytes]]:
    stream = io.BytesIO(content)
    while stream.tell() < len(content):
        yield _number(stream), stream.read(_number(stream))


def _number(stream: io.BytesIO) -> int:
    """Seven bits to a byte, whose eighth says that more follow."""
    number = shift = 0
    while (byte := stream.read(1)[0]) & 0x80:
        number |= (byte & 0x7F) << shift
        shift += 7
    return number | byte << shift


def _text(record: bytes, start: int) -> str:
    (length,) = struct.unpack_from("<I", record, start)
    return record[start + 4 : start + 4 + 2 * length].decode("utf-16-le")
