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
    labels = _labels(raw)
    is_data = is_row.copy()
    is_data[list(labels)] = False
    if is_data.sum() < 2:
        return totals
    places = np.array(sorted(place for place in labels if is_row[place]), int)
    last = np.flatnonzero(is_data)[-1]
    cells = raw.filled_cells(last).values()
    lacks_label = len(cells) < raw.width and all(map(split_number, cells)) and is_data.sum() > 5
    if not len(places) and not lacks_label:
        return totals

    reader = ColumnReader(raw.rows, raw.decimal)
    typed = (reader.read("", column) for column in raw.columns)
    numbers = [np.asarray(values) for values, column in typed if column.kind == "number"]
    if lacks_label:  # then every figure in it must be a sum
        sums = [_close(v[last], np.nansum(v[:last][is_data[:last]])) for v in numbers if np.isfinite(v[last])]
        totals[last] = bool(sums) and all(sums)
    adds_up = _add_up(numbers, places, is_data & ~totals)
    if 2 * adds_up.sum() > len(places):  # one match among many such labels is chance
        totals[places] = adds_up

    # Below all the data a new label needs less proof, since totals are often stale, or averages.
    above = np.flatnonzero((is_row & ~totals)[: last + 1])
    levels = {labels[place] for place in places if place < last and not totals[place]}
    for place in places[(places > last) & ~totals[places]]:
        figures = [(v[place], v[above][np.isfinite(v[above])]) for v in numbers]
        figures = [(own, data) for own, data in figures if len(data) > 1]
        cells = raw.filled_cells(place).values()
        signs = [
            bool(re.search(_BARE_LABEL, labels[place])),
            len(cells) == 1 or sum(not split_number(text) for text in cells) == 1 < raw.width - len(numbers),
            any(own > data.max() or _close(own, data.mean()) for own, data in figures),
        ]
        is_sum = any(_close(own, data.sum()) for own, data in figures)
        totals[place] = is_sum or (labels[place] not in levels and sum(signs) >= 2)
    return totals


def _add_up(numbers: list[np.ndarray], places: np.ndarray, is_data: np.ndarray) -> np.ndarray:
    """Which places hold a sum: of the rows since the last label, of those up to the next, or of all."""
    found = np.zeros(len(places), bool)
    for values in numbers:
        data = np.where(is_data & np.isfinite(values), values, 0)
        running = data.cumsum()[places]
        for sums in np.diff(running, prepend=0), np.diff(running, append=data.sum()), data.sum():
            found |= _close(values[places], sums)
    return found


def _close(values: np.ndarray, sums: np.ndarray) -> np.ndarray:
    return np.isclose(values, sums, rtol=1e-3, atol=0) & (values != 0)  # shown figures are rounded


def _labels(raw: RawTable) -> dict[int, str]:
    """The cells that read like the label of a total, by place."""
    labels: dict[int, str] = {}
    for column in filter(_may_hold_label, raw.columns):
        cells = strings(column)
        distinct = pc.unique(cells)
        alike = distinct.filter(pc.match_substring_regex(distinct, LABEL))
        if len(alike):
            places = pc.indices_nonzero(pc.is_in(cells, alike))
            labels.update(zip(places.to_pylist(), cells.take(places).to_pylist(), strict=True))
    return labels


def _may_hold_label(column: pd.Series) -> bool:
    """Searching a column of numbers is slow, so it must show a word at either end."""
    if column.dtype == "float64":
        return False
    ends = map(tidy, [*column.array[:1], *column.array[-3:], *spread(column.array, 3)])
    return any(text and not split_number(text) for text in ends)
