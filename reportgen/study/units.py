"""Find the units that rows share though no column names them: a day, a case, or a pair of labels."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from reportgen.spec.variables import as_numbers, glance, level_codes
from reportgen.study.derived import Derived
from reportgen.study.kinds import (
    DENSE_LEVELS,
    is_constant_within,
    is_named_as_code,
    is_named_as_unit,
    reason_to_leave_out,
)
from reportgen.table import Table

FEWEST_UNITS = 8
MOST_PAIRS, PAIRED_LABELS, PAIRED_NUMBERS, PAIRS_SHARE = 3, 6, 12, 0.03
PERIOD_ROWS, CASE_ROWS, PAIR_ROWS = 1.8, 1.5, 2.0  # for each of them
UNNAMED_ROWS = 3.5  # for each pair of labels that are not named as units
FEWEST_CASES, LONGEST = 15, 200_000
ALIKE = "rows alike"
CENTRES = {"center", "centre", "site", "study", "school", "class", "hospital", "clinic"}


def each_period(table: Table, time: str | None) -> list[Derived]:
    """The time column once more, so that a shock to one date's rows can be absorbed beside the trend."""
    if time is None or (name := f"each {time}") in table.columns:
        return []
    when, most = table.frame[time], len(table.rows) / PERIOD_ROWS
    if FEWEST_UNITS <= (dates := when.nunique()) <= most:
        return [Derived(name, "period", (time,))]
    if when.dtype.kind != "M" or dates <= most:
        return []
    # Events are stamped with any moment, and share the day. Readings by the clock have their hour's season.
    gaps = np.diff(np.unique(glance(when.dropna().to_numpy())))
    by_day = np.mean(gaps == np.median(gaps)) < 0.5 and FEWEST_UNITS <= when.dt.normalize().nunique() <= most
    return [Derived(name, "period", (time,), ("day",))] * bool(by_day)


def pairs_of_labels(table: Table, names: Sequence[str], time: str | None) -> list[Derived]:
    """A product in a store, or a patient whose number starts again in each centre.

    A pair can only falsify the effect of a number that differs by it, so those come first. The target plays
    no part.
    """
    frame, kinds = table.frame, {name: table.columns[name].kind for name in names}
    labels = [
        n
        for n in names
        if kinds[n] == "text" or (kinds[n] == "number" and (is_named_as_code(n) or _is_unit(n)))
    ]
    if len(frame) > LONGEST or len(labels) < 2:
        return []
    codes = {name: level_codes(frame[name])[0] for name in labels}
    codes = {name: own for name, own in codes.items() if 0 < own.max() < len(frame) / PAIR_ROWS}
    if time:  # a month or a holiday belongs to the calendar, and names no unit
        dates = level_codes(frame[time])[0]
        codes = {name: own for name, own in codes.items() if not is_constant_within(own, dates)}
    likeliest = sorted(codes, key=lambda name: (not _is_unit(name), -codes[name].max(), name))[:PAIRED_LABELS]
    numbers, found = (
        [n for n in sorted(names) if kinds[n] == "number" and n not in labels][:PAIRED_NUMBERS],
        {},
    )
    for pair in combinations([name for name in labels if name in likeliest], 2):
        first, second = (codes[name] for name in pair)
        cells = pd.factorize(first * (second.max() + 1) + second)[0]
        if max(1.5 * max(first.max(), second.max()), DENSE_LEVELS) <= cells.max() < len(frame) / PAIR_ROWS:
            share = max(
                (_share_of_pair(as_numbers(frame[n]), first, second, cells) for n in numbers), default=0
            )
            is_telling = share > PAIRS_SHARE and len(frame) >= UNNAMED_ROWS * cells.max()
            if (is_telling or any(map(_is_unit, pair))) and " and ".join(pair) not in table.columns:
                found[pair] = share
    return [
        Derived(" and ".join(pair), "pair", pair)
        for pair in sorted(found, key=lambda p: (-found[p], p))[:MOST_PAIRS]
    ]


def _share_of_pair(values: np.ndarray, first: np.ndarray, second: np.ndarray, cells: np.ndarray) -> float:
    """Of the variance that each label alone leaves: the share between their cells, beyond chance."""
    is_known = np.isfinite(values)
    if np.count_nonzero(is_known) < PAIR_ROWS * cells.max():
        return 0.0
    left, squares, counts = values[is_known] / (np.abs(values[is_known]).max() or 1), [], []
    for codes in (own[is_known] for own in (first, second, first, second, cells)):
        rows = np.bincount(codes)
        left = left - (np.bincount(codes, left) / np.maximum(rows, 1))[codes]
        squares.append(left @ left)
        counts.append(int(np.count_nonzero(rows)))
    spare, df = len(left) - counts[-1], max(counts[-1] - counts[0] - counts[1], 1)
    by_chance = squares[-1] / max(spare, 1) * (df + 3 * (2 * df) ** 0.5)
    return float((squares[-2] - squares[-1] - by_chance) / squares[-2]) if squares[-2] > 1e-20 else 0.0


def _is_unit(name: str) -> bool:
    return is_named_as_unit(name) or name.casefold() in (*CENTRES, "id")


def rows_alike(table: Table, names: Sequence[str]) -> list[Derived]:
    """Repeated measurements of cases that only their own figures tell apart.

    The cells of a designed experiment repeat too, but there no one column comes near to naming the cell.
    """
    frame, predictors, counts = table.frame, [], []
    for name in names if len(frame) <= LONGEST and ALIKE not in table.columns else ():
        if reason_to_leave_out(name, frame[name], table.columns[name].kind, keeps_blanks=True):
            continue
        predictors.append(name)
        if frame[name].dtype == float:
            counts.append(frame[name].nunique())
            if counts[-1] > len(frame) / CASE_ROWS:
                return []
    if len(counts) < 2 or sorted(counts)[-2] < FEWEST_CASES / 3:
        return []
    cases = len(frame) - int(frame.duplicated(predictors).sum())
    is_alike = FEWEST_CASES <= cases <= len(frame) / CASE_ROWS and sorted(counts)[-2] >= cases / 3
    return [Derived(ALIKE, "case", tuple(predictors))] * is_alike
