"""Find the units that rows share though no column names them: a day, a case, or a pair of labels."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from reportgen.spec.variables import glance, level_codes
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
MOST_PAIRS = 3
PERIOD_ROWS, CASE_ROWS, PAIR_ROWS = 1.8, 1.5, 2.0  # for each of them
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
    """A product in a store, or a patient whose number starts again in each centre."""
    frame = table.frame
    if len(frame) > LONGEST:
        return []
    kinds = {name: table.columns[name].kind for name in names}
    labels = [
        n
        for n in names
        if kinds[n] == "text" or (kinds[n] == "number" and (is_named_as_code(n) or _is_unit(n)))
    ]
    if time and any(map(_is_unit, labels)):  # a month or a holiday belongs to the calendar, and names no unit
        dates = level_codes(frame[time])[0]
        labels = [n for n in labels if _is_unit(n) or not is_constant_within(level_codes(frame[n])[0], dates)]
    units, found = [name for name in labels if _is_unit(name)], list[Derived]()
    for outer, inner in combinations([*units, *(name for name in labels if name not in units)], 2):
        if outer not in units or len(found) == MOST_PAIRS:
            break
        first, second = (level_codes(frame[name])[0] for name in (outer, inner))
        cells = len(pd.unique(first * (second.max() + 1) + second))
        is_finer = max(1.5 * max(first.max(), second.max()), DENSE_LEVELS) < cells <= len(frame) / PAIR_ROWS
        if is_finer and f"{outer} and {inner}" not in table.columns:
            found.append(Derived(f"{outer} and {inner}", "pair", (outer, inner)))
    return found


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
