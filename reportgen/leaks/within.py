"""Copies whose scale differs from group to group: a share of the store's total, a price in local money."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from reportgen.leaks.columns import Columns
from reportgen.leaks.leak import PROVEN_SHARE, Leak
from reportgen.leaks.measures import COARSEST_ROUNDING, NEGLIGIBLE, explained_by
from reportgen.leaks.standings import find_standing
from reportgen.leaks.timelines import Timeline

IN_STEP = 0.9  # a screen only: such a copy moves with the target on nearly every row of a group
SPARE_ROWS = 30  # beyond the two in each group that any line passes through


def find_copies_within(columns: Columns, names: Sequence[str], lines: list[Timeline]) -> Iterator[Leak]:
    left = [name for name in names if columns.is_number(name)]
    for line in lines:
        if line.key is None or not left or len(line.rows) < SPARE_ROWS:
            continue
        x, y = np.column_stack([columns.values(name, line.rows) for name in left]), columns.y[line.rows]
        moves = np.nan_to_num(np.sign(x - line.shift(x, -1)) * np.sign(y - line.shift(y, -1))[:, None])
        in_step = np.abs(moves.sum(axis=0)) / (np.abs(moves).sum(axis=0) + 1)
        for name in [name for name, score in zip(left, in_step, strict=True) if score >= IN_STEP]:
            if name != line.time and (
                leak := _confirm(columns, name, line.key) or find_standing(columns, name, line)
            ):
                left.remove(name)
                yield leak


def _confirm(columns: Columns, name: str, key: str) -> Leak | None:
    x, y, keys = columns.values(name), columns.y, columns.values(key)
    rows = np.isfinite(x + y + keys)
    x, y, group = x[rows], y[rows], pd.factorize(keys[rows])[0]
    sizes = np.bincount(group)[group]

    def mean(values: np.ndarray) -> np.ndarray:
        return np.bincount(group, values)[group] / sizes

    dx, dy = x - mean(x), y - mean(y)
    size, slope = np.sqrt(mean(dx * dx)), mean(dx * dy) / mean(dy * dy)
    tolerance = np.clip(columns.unit(name), NEGLIGIBLE * size, COARSEST_ROUNDING * size)
    holds = np.abs(dx - slope * dy) <= tolerance
    telling = (sizes > 2) & (size > 0) & np.isfinite(slope)
    # Two counters, such as age and year, also lie on a line within each person.
    counts_up = len(np.unique(dy[telling][:1000].round(6))) < SPARE_ROWS
    if (1 - 2 / sizes[telling]).sum() < SPARE_ROWS or holds[telling].mean() < PROVEN_SHARE or counts_up:
        return None
    share, explained = float(holds[telling].mean()), explained_by(y - np.nan_to_num(dy - dx / slope), y)
    facts = {"group": key}
    return Leak(
        "copy", "proven", [name], [key], "rescaled", None, share, int(telling.sum()), explained, facts
    )
