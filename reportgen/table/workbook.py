"""Read one sheet of an xlsx, xls, xlsb or ods workbook."""

import io
from typing import Any

import numpy as np
import pandas as pd

from reportgen.errors import ReportgenError, nearest
from reportgen.table.body import trim_body
from reportgen.table.file import File
from reportgen.table.header import HEAD_ROWS, find_header
from reportgen.table.raw import RawTable, Request, check_size
from reportgen.table.table import Source
from reportgen.table.text import fold


def read_workbook(file: File, request: Request) -> RawTable:
    import python_calamine as calamine

    merges = b"opendocument" not in file.read(100)  # calamine raises when asked for those of an ods
    try:
        with calamine.CalamineWorkbook.from_filelike(io.BytesIO(file.read())) as book:
            sheet = _choose_sheet(book, request, merges)
    except calamine.CalamineError as error:
        raise ReportgenError(
            f"Cannot open {file.name} as a workbook ({error}). Save it again as .xlsx, without a password."
        ) from None
    check_size(sheet.total_height + 1, sheet.total_width + 1)
    grid = sheet.to_python(skip_empty_area=False)
    header = find_header(grid[: HEAD_ROWS + (request.settings.header_row or 0)], request)
    _fill_merged_labels(grid, sheet.merged_cell_ranges if merges else [], header.last_row)
    body = grid[header.last_row :]
    columns = [_column([row[i] for row in body]) for i in range(len(header.names))]
    rows = pd.RangeIndex(header.last_row + 1, len(grid) + 1)
    source = Source(sheet=sheet.name, header_row=header.row)
    return trim_body(RawTable(header.names, columns, rows, source, header.skipped, units=header.units))


def _choose_sheet(book: Any, request: Request, merges: bool) -> Any:
    """The one asked for, else the first visible table that holds the most of the sought columns."""
    names = book.sheet_names
    if given := request.settings.sheet:
        choices = {str(place): name for place, name in enumerate(names, 1)} | {fold(n): n for n in names}
        if fold(given) not in choices:
            raise ReportgenError(f"The workbook has no sheet {given!r}. {nearest(given, names)}")
        return book.get_sheet_by_name(choices[fold(given)], load_merged_cells=merges)

    visible = [about.name for about in book.sheets_metadata if about.visible == type(about.visible).Visible]
    ranked = []
    for name in visible or names:
        sheet = book.get_sheet_by_name(name, load_merged_cells=merges)
        ranked.append((_rank(sheet, request), sheet))
        if ranked[-1][0] == (len(request.sought), True, True):
            break
    return max(ranked, key=lambda pair: pair[0])[1]


def _rank(sheet: Any, request: Request) -> tuple[int, bool, bool]:
    """How many sought columns a sheet names, whether it looks like a table, and whether it has any cell."""
    head = sheet.to_python(skip_empty_area=False, nrows=HEAD_ROWS + (request.settings.header_row or 0))
    try:
        header = find_header(head, request)
    except ReportgenError:
        return 0, False, bool(head)
    with_numbers = sum(any(isinstance(cell, int | float) for cell in row) for row in head[header.last_row :])
    is_table = sum(map(bool, header.names)) > 1 and (with_numbers > 2 or sheet.height > 20)
    return len(request.sought.intersection(map(fold, header.names))), is_table, True


def _fill_merged_labels(grid: list[list[Any]], merged: list[Any], first_row: int) -> None:
    """A label merged down over several rows belongs to each. A number would be counted twice."""
    for (top, left), (bottom, right) in merged:
        if first_row <= top < len(grid) and left == right < len(grid[top]):
            label = grid[top][left]
            for row in () if isinstance(label, int | float) else grid[top : bottom + 1]:
                row[left] = label


def _column(cells: list[Any]) -> pd.Series:
    cells = [None if cell == "" else cell for cell in cells]
    if set(map(type, cells)) <= {int, float, type(None)}:
        return pd.Series(np.array(cells, float))
    return pd.Series(cells, dtype=object)
