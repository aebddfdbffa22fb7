"""The details of an xlsx or xlsm sheet."""

import io
import re
from functools import cache
from xml.etree import ElementTree
from zipfile import ZipFile

from reportgen.table.sheets.details import ROOMY_CELLS, Place, SheetDetails, percent_styles

_DIMENSION = re.compile(rb'<dimension ref="\w+:([A-Z]+)(\d+)"')
_FORMULA_WITHOUT_VALUE = re.compile(rb"(?:</f>|<f\b[^>]*/>)(?!<v>(?!0?<))")


def read_details(archive: ZipFile, name: str) -> SheetDetails:
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    sheet = {sheet.get("name"): sheet for sheet in book.iterfind("{*}sheets/{*}sheet")}[name]
    link = {key.rpartition("}")[2]: value for key, value in sheet.items()}["id"]
    xml = archive.read(linked_part(archive, "xl/_rels/workbook.xml.rels", link))
    details = SheetDetails(name, counts_from_1904=_is_set(book, "workbookPr", "date1904"))
    styles = _percent_styles(archive)
    if styles or _FORMULA_WITHOUT_VALUE.search(xml) or not _is_compact(xml):  # the scan is slow
        _scan(xml, styles, details, awaits_calculation=_is_set(book, "calcPr", "fullCalcOnLoad"))
    return details


def linked_part(archive: ZipFile, links: str, link: str) -> str:
    target = {part.get("Id"): part.attrib["Target"] for part in ElementTree.fromstring(archive.read(links))}
    path = f"xl/{target[link].removeprefix('/').removeprefix('xl/')}"
    return {name.lower().replace("\\", "/"): name for name in archive.namelist()}[path.lower()]


def _is_set(book: ElementTree.Element, tag: str, option: str) -> bool:
    return any(element.get(option) in ("1", "true") for element in book.iterfind("{*}" + tag))


def _percent_styles(archive: ZipFile) -> set[int]:
    if "xl/styles.xml" not in archive.namelist():
        return set()
    styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    own = {int(f.attrib["numFmtId"]): f.get("formatCode", "") for f in styles.iterfind("{*}numFmts/*")}
    return percent_styles((int(style.get("numFmtId", 0)) for style in styles.iterfind("{*}cellXfs/*")), own)


def _is_compact(xml: bytes) -> bool:
    corner = _DIMENSION.search(xml, 0, 5000)
    return bool(corner and (_column(corner[1].decode()) + 1) * int(corner[2]) <= ROOMY_CELLS)


@cache
def _column(letters: str) -> int:
    return sum((ord(letter) - ord("A") + 1) * 26**power for power, letter in enumerate(letters[::-1])) - 1


def _scan(xml: bytes, styles: set[int], details: SheetDetails, awaits_calculation: bool) -> None:
    row, formulas = -1, 0
    zeros: list[Place] = []
    for _, element in ElementTree.iterparse(io.BytesIO(xml)):
        if not element.tag.endswith("}row"):
            continue
        namespace = element.tag.removesuffix("row")
        row, column = int(element.get("r", row + 2)) - 1, -1
        for cell in element:
            reference = cell.get("r")
            column = _column(reference.rstrip("0123456789")) if reference else column + 1
            if not len(cell):
                continue
            details.count(row, column)
            if int(cell.get("s", 0)) in styles:
                details.percents.append((row, column))
            if cell[0].tag == namespace + "f":
                formulas += 1
                value = cell.findtext(namespace + "v")
                if value == "0":
                    zeros.append((row, column))
                elif not value and cell.get("t") not in ("str", "inlineStr"):
                    details.uncalculated.append((row, column))
        element.clear()
    if awaits_calculation and len(zeros) == formulas:  # XlsxWriter saves 0 for every formula
        details.uncalculated = zeros
