"""Read one sheet of an xlsx, xls, xlsb or ods workbook."""

import io
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from reportgen.errors import ReportgenError, nearest
from reportgen.table.body import trim_body
from reportgen.table.file import File
from reportgen.table.header import HEAD_ROWS, find_header
from reportgen.table.numbered_dates import numbered_dates
from reportgen.table.numbers import split_number
from reportgen.table.raw import RawTable, Request, check_size
from reportgen.table.sheets import Place, SheetDetails, cell_name, details_reader
from reportgen.table.table import Source
from reportgen.table.text import fold

Grid = list[list[Any]]

_DAYS_FROM_1900_TO_1904 = 1462


@dataclass(frozen=True)
class _Sheet:
    values: Any  # calamine's sheet
    details: SheetDetails

    @property
    def merged(self) -> list[tuple[Place, Place]]:
        return self.values.merged_cell_ranges if self.details.merged is None else self.details.merged


def read_workbook(file: File, request: Request) -> RawTable:
    sheet = _open_sheet(file, request)
    check_size(sheet.values.total_height + 1, sheet.values.total_width + 1)
    grid = sheet.values.to_python(skip_empty_area=False)
    _read_long_times(grid, sheet.details.times)
    header = find_header(grid[: HEAD_ROWS + (request.settings.header_row or 0)], request)
    _fill_merged_labels(grid, sheet.merged, header.last_row)
    body = grid[header.last_row :]
    percents = _percent_columns(body, sheet.details.percents, header.last_row)
    columns = [_column([row[i] for row in body]) for i in range(len(header.names))]
    rows = pd.RangeIndex(header.last_row + 1, len(grid) + 1)
    source = Source(sheet=sheet.details.name, header_row=header.row)
    raw = RawTable(header.names, columns, rows, source, header.skipped, units=header.units)
    raw.percents = {header.names[i] for i in percents if i < len(header.names)}
    raw = trim_body(raw, header.shape)
    _check_calculated(sheet.details, raw)
    if sheet.details.counts_from_1904:
        raw.columns = list(map(_counted_from_1900, raw.names, raw.columns))
    return raw


def _open_sheet(file: File, request: Request) -> _Sheet:
    import python_calamine as calamine

    content = file.read()
    read_details = details_reader(content)

    def load(name: str) -> _Sheet:
        details = read_details(name)
        details.check_extent()
        return _Sheet(book.get_sheet_by_name(name, load_merged_cells=details.merged is None), details)

    try:
        with calamine.CalamineWorkbook.from_filelike(io.BytesIO(content)) as book:
            sheets = [
                about for about in book.sheets_metadata if about.typ == calamine.SheetTypeEnum.WorkSheet
            ]
            names = [about.name for about in sheets]
            if given := request.settings.sheet:
                return load(_named_sheet(given, book.sheet_names, names))
            visible = [about.name for about in sheets if about.visible == calamine.SheetVisibleEnum.Visible]
            return _likeliest_sheet(visible or names, load, request)
    except calamine.CalamineError as error:
        raise ReportgenError(
            f"Cannot open {file.name} as a workbook ({error}). Save it again as .xlsx, without a password."
        ) from None


def _named_sheet(given: str, tabs: list[str], with_cells: list[str]) -> str:
    choices = {str(place): name for place, name in enumerate(tabs, 1)} | {fold(name): name for name in tabs}
    if fold(given) not in choices:
        raise ReportgenError(f"The workbook has no sheet {given!r}. {nearest(given, with_cells)}")
    if (name := choices[fold(given)]) not in with_cells:
        raise ReportgenError(f"Sheet {name!r} is a chart. Set sheet to one that holds a table.")
    return name


def _likeliest_sheet(names: list[str], load: Callable[[str], _Sheet], request: Request) -> _Sheet:
    """The first table that holds the most of the sought columns."""
    ranked = []
    for sheet in map(load, names):
        ranked.append((_rank(sheet.values, request), sheet))
        if ranked[-1][0] == (len(request.sought), True, True):
            break
    if not ranked:
        raise ReportgenError("The workbook holds only charts. It needs a sheet with a table.")
    return max(ranked, key=lambda pair: pair[0])[1]


def _rank(sheet: Any, request: Request) -> tuple[int, bool, bool]:
    """How many sought columns a sheet names, whether it looks like a table, and whether it has any cell."""
    head = sheet.to_python(skip_empty_area=False, nrows=HEAD_ROWS + (request.settings.header_row or 0))
    try:
        header = find_header(head, request)
    except ReportgenError:
        return 0, False, bool(head)
    # A list of contents or notes has numbers too, but only to count its rows.
    has_figures = any(header.shape.number_columns) or header.shape.filled > 2
    with_numbers = sum(any(isinstance(cell, int | float) for cell in row) for row in head[header.last_row :])
    is_table = sum(map(bool, header.names)) > 1 and has_figures and (with_numbers > 2 or sheet.height > 20)
    return len(request.sought.intersection(map(fold, header.names))), is_table, True


def _percent_columns(body: Grid, places: list[Place], first_row: int) -> list[int]:
    """The columns whose numbers are mostly shown as percents. A 12% typed as text among them becomes 0.12."""
    shown = Counter(
        column
        for row, column in places
        if 0 <= row - first_row < len(body) and column < len(body[0])
        if type(body[row - first_row][column]) in (int, float)
    )
    found = [i for i, count in shown.items() if 2 * count > sum(type(row[i]) in (int, float) for row in body)]
    for row, i in product(body, found):
        if isinstance(row[i], str) and (typed := split_number(row[i].strip())) and typed.unit == "%":
            row[i] = typed.value(".") / 100
    return found


def _read_long_times(grid: Grid, places: list[Place]) -> None:
    for row, column in places:
        if row < len(grid) and column < len(grid[row]) and str(grid[row][column]).startswith(("P", "-P")):
            grid[row][column] = pd.Timedelta(grid[row][column]).to_pytimedelta()


def _fill_merged_labels(grid: Grid, merged: list[tuple[Place, Place]], first_row: int) -> None:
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


def _check_calculated(details: SheetDetails, raw: RawTable) -> None:
    unused = {row for part in raw.skipped if part.reason in ("title", "note", "total") for row in part.places}
    for place in details.uncalculated:
        if place[0] + 1 not in unused:
            raise ReportgenError(
                f"The formula in {cell_name(place)} of sheet {details.name!r} has no saved value. "
                "Open the workbook in a spreadsheet program, recalculate it and save it."
            )


def _counted_from_1900(name: str, column: pd.Series) -> pd.Series:
    """Dates that lost their format still count from the workbook's own first day."""
    if column.dtype != "float64":
        return column
    days = column + _DAYS_FROM_1900_TO_1904
    dates = numbered_dates(name, days.to_numpy(), like=None)
    return days if dates and dates.format == "serial number" else column
