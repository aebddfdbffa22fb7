"""Remove what stands below the header but is not data: blanks, repeated headers, totals and notes."""

import re
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from reportgen.table.columns import ColumnReader
from reportgen.table.dates import date_formats
from reportgen.table.numbers import split_number
from reportgen.table.raw import RawTable
from reportgen.table.table import Skipped
from reportgen.table.text import spread, strings, tidy

_TOTAL = (
    r"(?:grand |sub-? ?)?totals?|sum|summe|gesamt|totale?|totaal|average|mean|合 *计|总 *计|小 *计|平均值?"
)
_TOTAL_ALONE = rf"(?i)^\s*(?:{_TOTAL})\s*[:：]?\s*$"
_TOTAL_WITHIN = rf"(?i)^\s*(?:{_TOTAL})(?:[\s:：(]|$)|(?:\s(?:sub)?total|合计|小计|汇总)\s*$"
_FOOT_ROWS = 50  # rows searched for notes


def trim_body(raw: RawTable) -> RawTable:
    blank = _rows_holding(raw, [""] * len(raw.names))
    repeated = _rows_holding(raw, raw.names) & ~blank
    notes = _notes(raw, blank)
    totals = _totals(raw, ~(blank | repeated | notes))
    keep = ~(blank | repeated | notes | totals)
    blank[len(keep) - np.argmax(~blank[::-1]) if len(keep) else 0 :] = False  # those at the end are no news

    columns = raw.columns if keep.all() else [column[keep].reset_index(drop=True) for column in raw.columns]
    used = [
        bool(name) or not _holds(column, "").all() for name, column in zip(raw.names, columns, strict=True)
    ]
    skipped = [
        Skipped("blank_rows", raw.rows[blank].tolist()),
        Skipped("repeated_header", raw.rows[repeated].tolist()),
        Skipped("total", raw.rows[totals].tolist()),
        *raw.skipped,
        Skipped("note", raw.rows[notes].tolist()),
        Skipped("blank_columns", [place for place, is_used in enumerate(used, 1) if not is_used]),
    ]
    places: dict[Any, list[int]] = {}
    for part in sorted((part for part in skipped if part.places), key=lambda part: part.reason != "title"):
        places.setdefault(part.reason, []).extend(part.places)
    return replace(
        raw,
        names=list(compress(raw.names, used)),
        columns=list(compress(columns, used)),
        rows=raw.rows if keep.all() else raw.rows[keep],
        skipped=[Skipped(reason, numbers) for reason, numbers in places.items()],
    )


def _holds(column: pd.Series, text: str) -> np.ndarray:
    if column.dtype == "float64":
        return np.isnan(column.to_numpy()) & (not text)
    cells = pc.utf8_trim_whitespace(strings(column).fill_null(""))
    return pc.equal(cells, text).to_numpy(zero_copy_only=False)


def _rows_holding(raw: RawTable, texts: list[str]) -> np.ndarray:
    found = np.ones(len(raw.rows), bool)
    for column, text in zip(raw.columns, texts, strict=True):
        if not found.any():
            break
        found &= _holds(column, text)
    return found


def _row(raw: RawTable, place: int) -> dict[int, str]:
    """The filled cells of a row, by column."""
    return {i: text for i, column in enumerate(raw.columns) if (text := tidy(column.iat[place]))}


def _is_value(text: str) -> bool:
    return bool(split_number(text) or date_formats(text))


def _notes(raw: RawTable, blank: np.ndarray) -> np.ndarray:
    """The last rows, while they are mostly empty and begin with words unlike those above them."""
    notes = np.zeros(len(blank), bool)
    filled = np.flatnonzero(~blank)
    width = sum(map(bool, raw.names))
    for rank in range(len(filled) - 1, max(0, len(filled) - _FOOT_ROWS), -1) if width > 1 else ():
        place = filled[rank]
        cells = _row(raw, place)
        first, text = next(iter(cells.items()), (0, ""))
        is_short = 2 * len(cells) <= width
        if _is_value(text) or (not is_short and any(map(_is_value, cells.values()))):
            break
        above = [tidy(cell) for cell in raw.columns[first].iloc[spread(filled[: (rank + 1) // 2], 50)]]
        if text in above or (len(cells) > 1 and re.search(_TOTAL_WITHIN, text)):
            break
        is_unlike = (
            2 * sum(map(_is_value, above)) > len(above)
            or bool(re.search("[:：]|^[*#`©]", text) and not re.search("[:：]|^[*#`©]", above[0]))
            or (len(cells) == 1 and len(text) > 2 * max(map(len, above)))
        )
        is_apart = is_short and blank[max(filled[rank // 2], place - 5) : place].any()
        if not (is_unlike or is_apart):
            break
        notes[place] = True
    return notes


def _totals(raw: RawTable, is_row: np.ndarray) -> np.ndarray:
    """Rows that sum up others. A label alone is not enough, for Total is also a company."""
    totals = np.zeros(len(is_row), bool)
    if is_row.sum() < 3:
        return totals
    labelled = _matching(raw, _TOTAL_WITHIN) & is_row
    last = np.flatnonzero(is_row)[-1]
    has_gaps = len(_row(raw, last)) < sum(map(bool, raw.names))
    if not labelled.any() and not (has_gaps and all(map(split_number, _row(raw, last).values()))):
        return totals

    reader = ColumnReader(raw.rows, raw.decimal)
    typed = (reader.read("", column) for column in raw.columns)
    numbers = [np.asarray(values) for values, column in typed if column.kind == "number"]
    is_data = is_row & ~labelled
    places = np.flatnonzero(labelled)
    adds_up, stands_out = np.zeros((2, len(places)), bool)
    for values in numbers if is_data.any() else ():
        data = np.where(is_data & np.isfinite(values), values, 0)
        running, own = data.cumsum()[places], values[places]
        # The rows since the last total, those up to the next, and all of them.
        for sums in np.diff(running, prepend=0), np.diff(running, append=data.sum()), data.sum():
            adds_up |= _close(own, sums)
        stands_out |= (own > data.max()) | _close(own, data.sum() / is_data.sum())
    if 2 * adds_up.sum() > len(places):
        totals[places[adds_up]] = True

    # Below all the data, a bare label needs less proof: totals are often rounded, stale or averages.
    foot = places > np.flatnonzero(is_data).max(initial=len(is_row))
    for place, proven, odd in zip(places[foot], adds_up[foot], stands_out[foot], strict=True):
        cells = _row(raw, place)
        is_bare = any(re.search(_TOTAL_ALONE, text) for text in cells.values()) and foot.all()
        words = sum(not split_number(text) for text in cells.values())
        lacks_words = words == 1 and len(raw.names) - len(numbers) > 1
        totals[place] |= (
            proven or (odd and lacks_words) or (is_bare and (odd or lacks_words or len(cells) == 1))
        )
    if not labelled[last] and has_gaps and all(map(split_number, _row(raw, last).values())):
        is_data[last] = False
        sums = [_close(v[last], np.nansum(v[is_data])) for v in numbers if np.isfinite(v[last])]
        totals[last] = bool(sums) and all(sums) and is_data.sum() >= 5
    return totals


def _close(values: np.ndarray, sums: np.ndarray) -> np.ndarray:
    return np.isclose(values, sums, rtol=1e-3, atol=0) & (values != 0)


def _matching(raw: RawTable, pattern: str) -> np.ndarray:
    """Rows with such a label in the first columns, or in the first that holds words."""
    found = np.zeros(len(raw.rows), bool)
    for place, column in enumerate(raw.columns):
        if column.dtype != "float64" and (
            place < 3
            or not _is_value(tidy(column.iat[-1]) or "0")
            or not _is_value(tidy(column.iat[0]) or "0")
        ):
            cells = strings(column)
            distinct = pc.unique(cells)
            labels = distinct.filter(pc.match_substring_regex(distinct, pattern))
            if len(labels):
                found |= pc.is_in(cells, labels).to_numpy(zero_copy_only=False)
    return found
