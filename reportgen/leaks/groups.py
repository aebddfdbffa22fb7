"""Averages and totals of the target over a group that includes the row itself.

Such a column is its own key: the rows that share one of its values have that value as their average.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from reportgen.leaks.columns import Columns
from reportgen.leaks.leak import CLOSE_SHARE, Leak, strength_of
from reportgen.leaks.measures import NEGLIGIBLE, explained_by, level_means, present, spread

PROBES = 12  # values tried before every group is computed
MISSED_PROBES = 3  # a probe reads the whole column, so give up early
EVIDENCE = 12.0  # minus the log of the chance that so many groups match by luck: about 1 in 160,000
KEY_ROWS = 20_000  # enough to tell which column names the groups
STATISTICS = {"mean": np.mean, "sum": np.sum, "median": np.median, "max": np.max, "min": np.min}


def find_group_averages(columns: Columns, names: Sequence[str]) -> list[Leak]:
    floor = NEGLIGIBLE * spread(columns.sample[columns.target])
    leaks = []
    for name in filter(columns.is_number, names):
        tolerance = 0.501 * columns.unit(name) + floor
        found = (
            _confirm(columns, name, statistic, tolerance) for statistic in _probe(columns, name, tolerance)
        )
        if leak := next(filter(None, found), None):
            leaks.append(leak)
    return leaks


def _probe(columns: Columns, name: str, tolerance: float) -> list[str]:
    """The statistics that fit most of a few groups."""
    x, seen = columns.stored(name), present(columns.sample[name])
    misses, alone, groups = dict.fromkeys(STATISTICS, 0), 0, 0
    for value in dict.fromkeys(seen[:: max(len(seen) // PROBES, 1)]):
        y = present(columns.y[x == value])
        if len(y) == 1 and abs(y[0] - value) <= tolerance:
            alone += 1
            continue
        groups += 1
        within = len(y) > 1 and y.min() - tolerance <= value <= y.max() + tolerance
        for statistic in list(misses):
            possible = within or (statistic == "sum" and len(y) > 1)
            misses[statistic] += not possible or abs(STATISTICS[statistic](y) - value) > tolerance
        if min(misses.values()) >= MISSED_PROBES + 2 * (len(y) > 1 and len(x) <= KEY_ROWS):
            return []
    return [statistic for statistic, missed in misses.items() if 2 * missed <= groups and groups + alone > 1]


def _confirm(columns: Columns, name: str, statistic: str, tolerance: float) -> Leak | None:
    x = columns.values(name)
    rows = np.flatnonzero(columns.has_target & ~np.isnan(x))
    x, y = x[rows], columns.y[rows]
    key = _key(columns, name, rows)
    # Two groups can share a value, so a key that is present tells them apart.
    group = pd.factorize(x if key is None else columns.values(key, rows), use_na_sentinel=False)[0]
    grouped = pd.Series(y).groupby(group)
    made, sizes, scatter = grouped.agg(statistic).to_numpy(), np.bincount(group), grouped.std().to_numpy()
    holds = np.abs(made[group] - x) <= tolerance
    telling = scatter > tolerance  # a group of one, or of equal targets, matches any statistic
    if not telling.any() or min(holds.mean(), holds[telling[group]].mean()) < CLOSE_SHARE:
        return None
    luck = scatter * np.sqrt(sizes) if statistic == "sum" else scatter / np.sqrt(sizes)
    matched = telling & (np.bincount(group, holds) > sizes / 2)
    if np.log(np.maximum(luck[matched] / tolerance, 1)).sum() < EVIDENCE:
        return None
    if statistic in ("max", "min") and key is None:  # a plain limit on the target looks the same
        return None
    share = float(holds.mean())
    how = "total" if statistic == "sum" else "mean"
    facts = {"statistic": statistic, "groups": len(sizes), "group": key}
    explained = explained_by(level_means(group, y), y)
    inputs = [key] if key else []
    return Leak(
        "group_average", strength_of(share), [name], inputs, how, None, share, len(y), explained, facts
    )


def _key(columns: Columns, name: str, rows: np.ndarray) -> str | None:
    """The column with the fewest levels within which `name` is constant, if it is about as fine."""
    x = columns.values(name, rows)
    if len(rows) > KEY_ROWS:
        cut = np.partition(x, KEY_ROWS)[KEY_ROWS]
        kept = np.flatnonzero(x <= cut)[:: max(int((x <= cut).sum()) // (4 * KEY_ROWS), 1)]
        kept = np.union1d(kept, np.flatnonzero(x > cut)[:: len(x) // 10 + 1][:2])
        rows, x = rows[kept], x[kept]
    levels = {}
    for key in columns.names:
        if key != name and columns.could_be_key(key):
            _, first, level = np.unique(columns.values(key, rows), return_index=True, return_inverse=True)
            repeats = len(rows) - len(first)
            if repeats >= len(rows) / 4 and (x != x[first][level]).sum() <= 0.1 * repeats:
                levels[key] = len(first)
    return min(levels, key=levels.__getitem__, default=None)
