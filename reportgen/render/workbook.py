"""Tables as an xlsx workbook in which every cell arrives, numbers are numbers and text is never a formula."""

import io
import math
from collections.abc import Iterator, Mapping
from datetime import date, time, timedelta
from decimal import Decimal
from itertools import zip_longest
from typing import Any

import numpy as np
import pandas as pd
import xlsxwriter

from reportgen.errors import ReportgenError
from reportgen.render.cells import as_text

MAX_ROWS, MAX_COLUMNS, MAX_LETTERS, MAX_DIGITS = 1_048_575, 16_384, 32_767, 15
FIRST_YEAR = 1900
OPTIONS = {"in_memory": True, "remove_timezone": True, "default_date_format": "yyyy-mm-dd hh:mm"}

Column = list[Any]  # its name, then its cells


def to_workbook(sheets: Mapping[str, pd.DataFrame]) -> bytes:
    out = io.BytesIO()
    with xlsxwriter.Workbook(out, OPTIONS) as book:
        bold, hours = book.add_format({"bold": True}), book.add_format({"num_format": "[h]:mm:ss"})
        for name, frame in sheets.items():
            _refuse_past(MAX_ROWS, len(frame), "rows")
            columns = _columns(frame)
            _refuse_past(MAX_COLUMNS, len(columns), "columns")
            sheet = book.add_worksheet(name)
            for place, column in enumerate(columns):
                for row, cell in enumerate(column):
                    if isinstance(cell, str):  # `write` would look in it for a formula or a link
                        sheet.write_string(row, place, cell, None if row else bold)
                    elif cell is not None:
                        sheet.write(row, place, cell, hours if isinstance(cell, time | timedelta) else None)
                sheet.set_column(place, place, min(max(len(str(cell)) for cell in column[:50]) + 2, 60))
            sheet.freeze_panes(1, 0)
            sheet.autofilter(0, 0, len(frame), max(len(columns) - 1, 0))
    return out.getvalue()


def _refuse_past(limit: int, count: int, what: str) -> None:
    if count > limit:
        raise ReportgenError(f"A sheet holds {limit:,} {what}, not {count:,}. Write .csv or .parquet.")


def _columns(frame: pd.DataFrame) -> list[Column]:
    """Text that is too long for a cell goes on in further columns, after the table's own."""
    own, further = [], []
    for name, cells in frame.items():
        values = [_storable(cell) for cell in cells.astype(object).where(cells.notna(), None)]
        first, *rest = _parts([str(name), *values])
        own.append(first)
        further += [[part[0] or f"{name} (part {n})", *part[1:]] for n, part in enumerate(rest, 2)]
    return own + further


def _storable(cell: Any) -> Any:
    """The cell itself if a sheet holds it exactly, or else its text."""
    cell = cell.item() if isinstance(cell, np.number | np.bool_) else cell
    if isinstance(cell, float):
        fits = math.isfinite(cell)
    elif isinstance(cell, int | Decimal):
        fits = len(Decimal(cell).as_tuple().digits) <= MAX_DIGITS
    elif isinstance(cell, date):
        fits = cell.year >= FIRST_YEAR
    elif isinstance(cell, timedelta):
        fits = cell >= timedelta(0)
    else:
        fits = cell is None or isinstance(cell, time)
    return cell if fits else as_text(cell)


def _parts(column: Column) -> list[Column]:
    if not any(isinstance(cell, str) and len(cell) > MAX_LETTERS // 2 for cell in column):
        return [column]
    return list(map(list, zip_longest(*map(_pieces, column))))


def _pieces(cell: Any) -> Iterator[Any]:
    if not (cell and isinstance(cell, str)):
        yield cell
        return
    size = MAX_LETTERS if max(cell) <= "\uffff" else MAX_LETTERS // 2  # Excel counts an emoji as two
    for start in range(0, len(cell), size):
        yield cell[start : start + size]
