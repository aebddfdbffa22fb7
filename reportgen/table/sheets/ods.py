"""The details of every sheet of an ods workbook."""

from collections.abc import Iterator
from itertools import product
from xml.etree.ElementTree import Element, iterparse
from zipfile import ZipFile

from reportgen.table.sheets.details import SheetDetails

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"


def read_details(archive: ZipFile) -> dict[str, SheetDetails]:
    sheets: dict[str, SheetDetails] = {}
    details, top, counts_from_1904 = SheetDetails(""), 0, False
    with archive.open("content.xml") as xml:
        for event, element in iterparse(xml, ("start", "end")):
            if element.tag == _TABLE + "null-date":
                counts_from_1904 = element.get(_TABLE + "date-value", "").startswith("1904")
            elif (event, element.tag) == ("start", _TABLE + "table"):
                details, top = SheetDetails(element.get(_TABLE + "name", ""), counts_from_1904, merged=[]), 0
                sheets[details.name] = details
            elif (event, element.tag) == ("end", _TABLE + "table-row"):
                rows = range(top, top + _number(element, "rows-repeated"))
                for cell, columns in _cells(element):
                    _note(details, cell, rows, columns)
                top = rows.stop
                element.clear()
    for details in sheets.values():
        details.check_extent()  # calamine loads them all at once
    return sheets


def _number(element: Element, of: str) -> int:
    return int(element.get(f"{_TABLE}number-{of}", 1))


def _cells(row: Element) -> Iterator[tuple[Element, range]]:
    columns = range(0)
    for cell in row:
        columns = range(columns.stop, columns.stop + _number(cell, "columns-repeated"))
        yield cell, columns


def _note(details: SheetDetails, cell: Element, rows: range, columns: range) -> None:
    kind, place = cell.get(_VALUE_TYPE), (rows.start, columns.start)
    if kind:
        details.count(rows[-1], columns[-1], len(rows) * len(columns))
    elif cell.get(_TABLE + "formula") and not len(cell):
        details.uncalculated.append(place)
    if kind == "percentage":
        details.percents += product(rows, columns)
    elif kind == "time":
        details.times += product(rows, columns)
    corner = place[0] + _number(cell, "rows-spanned") - 1, place[1] + _number(cell, "columns-spanned") - 1
    if corner != place and details.merged is not None:
        details.merged.append((place, corner))
