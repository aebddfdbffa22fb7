"""Remove what stands below the header but is not data: blanks, repeated headers, totals and notes."""

import re
from dataclasses import replace
from itertools import compress

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from reportgen.table.dates import date_formats
from reportgen.table.numbers import split_number
from reportgen.table.raw import RawTable
from reportgen.table.table import Skipped
from reportgen.table.text import spread, strings, tidy
from reportgen.table.totals import LABEL, find_totals

_FOOT_ROWS = 50  # rows searched for notes
_NOTE_MARK = re.compile("[:：]|^[*#`©]")


def trim_body(raw: RawTable) -> RawTable:
    blank = _rows_holding(raw, [""] * len(raw.names))
    if blank.all():
        return replace(raw, rows=raw.rows[:0])
    repeated = _rows_holding(raw, raw.names) & ~blank
    notes = _notes(raw, blank)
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


def _is_value(text: str) -> bool:
    return bool(split_number(text) or date_formats(text))


def _notes(raw: RawTable, blank: np.ndarray) -> np.ndarray:
    """The last rows, while they hold few values and begin with words unlike those above them."""
    notes = np.zeros(len(blank), bool)
    filled = np.flatnonzero(~blank)
    for rank in range(len(filled) - 1, max(0, len(filled) - _FOOT_ROWS), -1) if raw.width > 1 else ():
        place = filled[rank]
        cells = raw.filled_cells(place)
        first, text = next(iter(cells.items()), (0, ""))
        is_short = 2 * len(cells) <= raw.width
        if _is_value(text) or (not is_short and any(map(_is_value, cells.values()))):
            break
        above = [tidy(cell) for cell in raw.columns[first].array[spread(filled[: (rank + 1) // 2], 50)]]
        if text in above or (len(cells) > 1 and re.search(LABEL, text)):
            break
        is_unlike = (
            2 * sum(map(_is_value, above)) > len(above)
            or (_NOTE_MARK.search(text) and not _NOTE_MARK.search(above[0]))
            or (len(cells) == 1 and len(text) > 2 * max(map(len, above)))
        )
        is_apart = is_short and blank[max(filled[rank // 2], place - 5) : place].any()
        if not (is_unlike or is_apart):
            break
        notes[place] = True
    return notes
