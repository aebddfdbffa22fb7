"""Find the rows that sum up others. A label alone is not enough, for Total is also a company."""

import re

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from reportgen.table.columns import ColumnReader
from reportgen.table.numbers import split_number
from reportgen.table.raw import RawTable
from reportgen.table.text import spread, strings, tidy

_WORD = r"(?:grand |sub-? ?)?total[se]?|sum|summe|gesamt|totaal|average|mean|[合总小] *计|平均值?"
_BARE_LABEL = rf"(?i)^\s*(?:{_WORD})\s*[:：]?\s*$"
LABEL = rf"(?i)^\s*(?:{_WORD})(?:[\s:：(]|$)|(?:\s(?:sub)?total|合计|小计|汇总)\s*$"


def find_totals(raw: RawTable, is_row: np.ndarray) -> np.ndarray:
    totals = np.zeros(len(is_row), bool)
    labelled = _labelled(raw) & is_row
    is_data = is_row & ~labelled
    if is_data.sum() < 2:
        return totals
    last = np.flatnonzero(is_row)[-1]
    cells = raw.filled_cells(last).values()
    lacks_label = len(cells) < raw.width and all(map(split_number, cells)) and is_data.sum() > 5
    if not labelled.any() and not lacks_label:
        return totals

    reader = ColumnReader(raw.rows, raw.decimal)
    typed = (reader.read("", column) for column in raw.columns)
    numbers = [np.asarray(values) for values, column in typed if column.kind == "number"]
    if lacks_label:  # then every figure in it must be a sum
        is_data[last] = False
        sums = [_close(v[last], np.nansum(v[is_data])) for v in numbers if np.isfinite(v[last])]
        totals[last] = bool(sums) and all(sums)
        is_data[last] = not totals[last]

    places = np.flatnonzero(labelled)
    adds_up, stands_out = _evidence(numbers, places, is_data)
    totals[places] = adds_up & (2 * adds_up.sum() > len(places))
    # Below all the data less proof will do, since totals are often stale, or averages.
    is_foot = places > np.flatnonzero(is_data)[-1]
    for i in np.flatnonzero(is_foot):
        cells = raw.filled_cells(places[i]).values()
        words = [text for text in cells if not split_number(text)]
        is_bare = is_foot.all() and any(re.search(_BARE_LABEL, word) for word in words)
        lacks_words = len(cells) == 1 or len(words) == 1 < raw.width - len(numbers)
        totals[places[i]] = adds_up[i] or sum([is_bare, lacks_words, bool(stands_out[i])]) >= 2
    return totals


def _evidence(numbers: list[np.ndarray], places: np.ndarray, is_data: np.ndarray) -> np.ndarray:
    """For each place: whether a figure is a sum, and whether one is the mean or tops all the data."""
    evidence = np.zeros((2, len(places)), bool)
    for values in numbers:
        counted = is_data & np.isfinite(values)
        data = np.where(counted, values, 0)
        running, own = data.cumsum()[places], values[places]
        # The rows since the last label, those up to the next, and all of them.
        for sums in np.diff(running, prepend=0), np.diff(running, append=data.sum()), data.sum():
            evidence[0] |= _close(own, sums)
        evidence[1] |= (own > data.max()) | _close(own, data.sum() / max(1, counted.sum()))
    return evidence


def _close(values: np.ndarray, sums: np.ndarray) -> np.ndarray:
    return np.isclose(values, sums, rtol=1e-3, atol=0) & (values != 0)  # shown figures are rounded


def _labelled(raw: RawTable) -> np.ndarray:
    found = np.zeros(len(raw.rows), bool)
    for column in filter(_may_hold_label, raw.columns):
        cells = strings(column)
        distinct = pc.unique(cells)
        labels = distinct.filter(pc.match_substring_regex(distinct, LABEL))
        if len(labels):
            found |= pc.is_in(cells, labels).to_numpy(zero_copy_only=False)
    return found


def _may_hold_label(column: pd.Series) -> bool:
    """Searching a column of numbers is slow, so it must show a word at either end."""
    if column.dtype == "float64":
        return False
    ends = map(tidy, [*column.array[:1], *column.array[-3:], *spread(column.array, 3)])
    return any(text and not split_number(text) for text in ends)
