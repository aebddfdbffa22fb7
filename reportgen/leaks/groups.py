"""Averages and totals of the target over a group that includes the row itself.

Such a column is its own key: the rows that share one of its values have that value as their average.
"""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from scipy.special import bdtrc

from reportgen.leaks.columns import Columns
from reportgen.leaks.leak import CLOSE_SHARE, Leak, strength_of
from reportgen.leaks.measures import (
    NEGLIGIBLE,
    commonest,
    correlation,
    explained_by,
    fit_line,
    level_means,
    present,
    spread,
)

PROBES = 12  # values tried before every group is computed
MISSED_PROBES = 4  # a probe reads the whole column, so give up early
SCREEN_ROWS = 30_000  # few enough to read at once, yet each value of a coarse column is a large group
LARGE_GROUP = 10  # sampled rows; enough to rule a statistic out
SAMPLE_DOUBT = 4.0  # standard errors by which the sampled part of a group may differ from the whole
EVIDENCE = 12.0  # minus the log of the chance that so many groups match by luck: about 1 in 160,000
FEWEST_MEDIANS = 4  # a median is one of the values, so a few can match a code or a flag by chance
REPEATING = 0.9  # a column with more distinct values than this share of its rows names no groups
ENCODINGS_TRIED = 5  # each is read in full, so only those most correlated with the target
ENCODED_GROUPS = 12  # fewer cannot reach the evidence
ENCODED_FIT = 0.95  # correlation with the group means; shrinking bends the line a little
ENCODED_MISS = 0.25  # standard errors
ENCODED_CHANCE = 0.2  # how often an honest column comes that near to a group's mean
KEY_ROWS = 20_000  # enough to tell which column names the groups
STATISTICS: dict[str, Callable[[np.ndarray], float]] = {"mean": np.mean, "sum": np.sum, "median": np.median}


def find_group_averages(columns: Columns, names: Sequence[str]) -> list[Leak]:
    y = columns.sample[columns.target]
    floor = NEGLIGIBLE * spread(y)
    numbers = [name for name in names if columns.is_number(name)]
    fits = {name: abs(correlation(columns.sample[name], y)) for name in numbers if _repeats(columns, name)}
    encodings = sorted(fits, key=fits.__getitem__, reverse=True)[:ENCODINGS_TRIED]
    leaks, screened = [], columns.draw(columns.has_target, SCREEN_ROWS)
    for name in numbers:
        tolerance = 0.501 * columns.unit(name) + floor
        found = (
            _confirm(columns, name, own, tolerance) for own in _probe(columns, name, tolerance, screened)
        )
        if leak := next(filter(None, found), None) or (
            _encoded(columns, name) if name in encodings else None
        ):
            leaks.append(leak)
    return leaks


def _repeats(columns: Columns, name: str) -> bool:
    """Whether the column could hold one computed fraction for each of many groups."""
    seen = present(columns.sample[name])
    return not columns.could_be_key(name) and ENCODED_GROUPS <= len(np.unique(seen)) <= REPEATING * len(seen)


def _probe(columns: Columns, name: str, tolerance: float, screened: np.ndarray) -> list[str]:
    """The statistics that fit most of a few groups."""
    seen = present(columns.sample[name])
    misses, groups = dict.fromkeys(STATISTICS, 0), 0
    values = dict.fromkeys(seen[:: max(len(seen) // PROBES, 1)])
    x, scale = columns.stored(name)[screened], columns.target_rows / len(screened)
    for value in values if len(values) > 1 else ():
        y = columns.y[screened[x == value]]
        possible = _possible(columns, name, value, y, scale, tolerance)
        # Where rounding is wider than the standard error, an honest driver matches the average too.
        if possible and "sum" not in possible and y.std() < tolerance * np.sqrt(scale * len(y)):
            continue
        if possible and scale > 1:
            y = present(columns.y[np.flatnonzero(columns.stored(name) == value)])
        if len(y) == 1 and abs(y[0] - value) <= tolerance:
            continue
        groups += 1
        for statistic, compute in STATISTICS.items():
            fits = statistic in possible and len(y) > 1 and abs(compute(y) - value) <= tolerance
            misses[statistic] += not fits
        if min(misses.values()) >= MISSED_PROBES:
            return []
    return [statistic for statistic, missed in misses.items() if 2 * missed < groups]


def _possible(
    columns: Columns, name: str, value: float, y: np.ndarray, scale: float, tolerance: float
) -> list[str]:
    """The statistics left open by `y`, one in `scale` of a group's rows. This spares reading the rest."""
    if len(y) < LARGE_GROUP:
        return list(STATISTICS)
    doubt = SAMPLE_DOUBT * np.sqrt(len(y))
    above, below = (y > value + tolerance).sum(), (y < value - tolerance).sum()
    # Totals of rows with both signs could be anything, but they would differ by their standard error.
    could_be_totals = SAMPLE_DOUBT * spread(columns.sample[name]) >= y.std() * np.sqrt(scale * len(y))
    is_open = {
        "mean": abs(y.mean() - value) <= doubt * y.std() / len(y) + tolerance,
        "sum": could_be_totals
        and abs(y.sum() * scale - value) <= doubt * np.sqrt(np.mean(y**2)) * scale + tolerance,
        "median": abs(above - below) <= doubt + len(y) - above - below and not columns.unit(name) > y.std(),
    }
    return [statistic for statistic in STATISTICS if is_open[statistic]]


def _confirm(columns: Columns, name: str, statistic: str, tolerance: float) -> Leak | None:
    if statistic == "median" and len(np.unique(present(columns.sample[name]))) < FEWEST_MEDIANS:
        return None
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
    informative = telling[group] & ((x != commonest(present(columns.sample[name]))) | (statistic != "median"))
    if not informative.any() or min(holds.mean(), holds[informative].mean()) < CLOSE_SHARE:
        return None
    luck = scatter * np.sqrt(sizes) if statistic == "sum" else scatter / np.sqrt(sizes)
    matched = np.flatnonzero(telling & (np.bincount(group, holds) > sizes / 2))
    matched = matched[np.unique(made[matched], return_index=True)[1]]  # many medians of 0 count once
    evidence = np.log(np.maximum(luck[matched] / tolerance, 1)).sum()
    if evidence < EVIDENCE or (statistic == "median" and len(matched) < FEWEST_MEDIANS):
        return None
    share = float(holds.mean())
    how = "total" if statistic == "sum" else "mean"
    facts = {"statistic": statistic, "groups": len(sizes), "group": key}
    explained = explained_by(level_means(group, y), y)
    inputs = [key] if key else []
    return Leak(
        "group_average", strength_of(share), [name], inputs, how, None, share, len(y), explained, facts
    )


def _encoded(columns: Columns, name: str) -> Leak | None:
    """A group mean that was rescaled or shrunk towards the overall mean, as in target encoding.

    An honest trait of the group misses the group's mean by about its standard error. This misses by far less.
    """
    x = columns.values(name)
    rows = np.flatnonzero(columns.has_target & ~np.isnan(x))
    (group, values), y = pd.factorize(x[rows]), columns.y[rows]
    sizes = np.bincount(group)
    means = np.bincount(group, y) / sizes
    errors = np.sqrt(np.bincount(group, (y - means[group]) ** 2) / (sizes - 1) / sizes)
    telling = errors > NEGLIGIBLE * spread(means)
    # Groups of one size shrink alike, and in a balanced panel the standard errors are far too wide.
    needed = ENCODED_FIT if sizes.std() > 0.1 * sizes.mean() else 1 - NEGLIGIBLE
    if telling.sum() < ENCODED_GROUPS or abs(correlation(values[telling], means[telling])) < needed:
        return None
    holds = np.abs(fit_line(values[telling], means[telling]).misses(values, means)) <= ENCODED_MISS * errors
    hits, groups = holds[telling].sum(), telling.sum()
    if 2 * hits < groups or bdtrc(hits - 1, groups, ENCODED_CHANCE) > np.exp(-EVIDENCE):
        return None
    key, share = _key(columns, name, rows), float(np.average(holds[telling], weights=sizes[telling]))
    facts = {"statistic": "encoded", "groups": len(sizes), "group": key}
    inputs, explained = [key] if key else [], explained_by(means[group], y)
    return Leak("group_average", "close", [name], inputs, "mean", None, share, len(y), explained, facts)


def _key(columns: Columns, name: str, rows: np.ndarray) -> str | None:
    """The column with the fewest levels within which `name` is constant."""
    x = columns.values(name, rows)
    if len(rows) > KEY_ROWS:  # the rows of a few values, since scattered rows may share no group
        kept = np.flatnonzero(np.isin(x, x[:: len(x) // 100]))
        kept = kept[:: len(kept) // KEY_ROWS + 1]
        rows, x = rows[kept], x[kept]
    levels = {}
    for key in columns.names:
        if key != name and columns.could_be_key(key):
            _, first, level = np.unique(columns.values(key, rows), return_index=True, return_inverse=True)
            repeats = len(rows) - len(first)
            if repeats >= len(rows) / 4 and (x != x[first][level]).sum() <= 0.1 * repeats:
                levels[key] = len(first)
    return min(levels, key=levels.__getitem__, default=None)
