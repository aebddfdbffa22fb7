"""Remove what stands below the header but is not data: blanks, repeated headers, totals and notes."""

from dataclasses import replace
from itertools import compress

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from reportgen.table.notes import find_notes
from reportgen.table.raw import RawTable
from reportgen.table.shape import Shape
from reportgen.table.table import Skipped
from reportgen.table.text import strings
from reportgen.table.totals import find_totals


def trim_body(raw: RawTable, shape: Shape) -> RawTable:
    blank = _rows_holding(raw, [""] * len(raw.names))
    if blank.all():
        return replace(raw, rows=raw.rows[:0])
    repeated = _rows_holding(raw, raw.names) & ~blank
    notes = find_notes(raw, blank, shape) & ~repeated
    totals = find_totals(raw, ~(blank | repeated | notes))
    kept = np.flatnonzero(~(blank | repeated | notes | totals))
    blank[np.flatnonzero(~blank)[-1] :] = False  # those at the end are no news

    keep = slice(len(kept)) if not len(kept) or kept[-1] == len(kept) - 1 else kept  # a slice copies nothing
    columns = [pd.Series(column.array[keep], dtype=column.dtype, copy=False) for column in raw.columns]
    used = [bool(name) or not _holds(cells, "").all() for name, cells in zip(raw.names, columns, strict=True)]
    above = {part.reason: part.places for part in raw.skipped}
    skipped = [
        Skipped("title", above.get("title", [])),
        Skipped("repeated_header", raw.rows[repeated].tolist()),
        Skipped("total", raw.rows[totals].tolist()),
        Skipped("note", above.get("note", []) + raw.rows[notes].tolist()),
        Skipped("blank_rows", raw.rows[blank].tolist()),
        Skipped("blank_columns", [place for place, is_used in enumerate(used, 1) if not is_used]),
    ]
    return replace(
        raw,
        names=list(compress(raw.names, used)),
        columns=list(compress(columns, used)),
        rows=raw.rows[keep],
        skipped=[part for part in skipped if part.places],
    )


def _holds(column: pd.Series, text: str) -> np.ndarray:
    if column.dtype == "float64":  # a year as a name, repeated in the body, is a number there
        return column.to_numpy() == int(text) if text.isdecimal() else column.isna().to_numpy() & (not text)
    cells = pc.utf8_trim_whitespace(strings(column).fill_null(""))
    return pc.equal(cells, text).to_numpy(zero_copy_only=False)


def _rows_holding(raw: RawTable, texts: list[str]) -> np.ndarray:
    found = np.ones(len(raw.rows), bool)
    for column, text in zip(raw.columns, texts, strict=True):
        if not found.any():
            break
        found &= _holds(column, text)
    return found
