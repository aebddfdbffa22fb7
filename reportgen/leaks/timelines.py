"""The orders in which the rows may follow each other: by time or as filed, alone or within a key."""

from dataclasses import dataclass

import numpy as np

from reportgen.leaks.columns import Columns
from reportgen.leaks.measures import present

STRETCH_ROWS = 400  # holds a lead of 52 weeks several times over
KEYS_TRIED = 5  # a panel's key is among the columns whose levels are most even in size
KEY_ROWS = 5000  # enough to see a key repeat


@dataclass(frozen=True)
class Timeline:
    """`rows` in order, one group after another; `place` counts from 0 within each group."""

    time: str | None
    key: str | None
    rows: np.ndarray
    place: np.ndarray

    def shift(self, values: np.ndarray, steps: int) -> np.ndarray:
        """The value `steps` later (earlier, if negative) in the same group, or NaN."""
        shifted, reach = np.full(values.shape, np.nan), abs(steps)
        if reach < len(values):
            early, late = slice(len(values) - reach), slice(reach, None)
            here, there = (early, late) if steps > 0 else (late, early)
            shifted[here] = values[there]
            shifted[here][self.place[late] < reach] = np.nan
        return shifted


def timeline(columns: Columns, time: str | None, key: str | None, limit: int | None = None) -> Timeline:
    """All rows in order or, with a limit, an unbroken stretch of that many."""
    rows = np.arange(len(columns.y)) if key is None else _rows_of_groups(columns, key, limit)
    if time is not None:
        when = columns.values(time, rows)
        early = ~np.isnan(when) & columns.has_target[rows] if limit else ~np.isnan(when)
        if limit and early.any():  # start at the first target, and sort no more rows than are needed
            started = when >= when[early].min()
            last = min(10 * limit, started.sum() - 1)
            early = started & (when <= np.partition(when[started], last)[last])
        rows = rows[early][np.argsort(when[early], kind="stable")]
    if key is None:
        rows = rows[columns.has_target[rows].argmax() :][:limit] if limit and len(rows) else rows
        return Timeline(time, key, rows, np.arange(len(rows)))
    rows = rows[: limit and 10 * limit]
    rows = rows[np.argsort(columns.stored(key)[rows], kind="stable")][:limit]
    groups = columns.values(key, rows)
    starts = np.where(np.diff(groups, prepend=np.nan) != 0, np.arange(len(rows)), 0)
    return Timeline(time, key, rows, np.arange(len(rows)) - np.maximum.accumulate(starts))


def _rows_of_groups(columns: Columns, key: str, limit: int | None) -> np.ndarray:
    """Whole groups, and with a limit only about enough of them."""
    groups, seen = columns.values(key), present(columns.values(key, columns.sampled))
    if limit is None or not len(seen):
        return np.flatnonzero(~np.isnan(groups))
    return np.flatnonzero(groups <= np.sort(seen)[min(2 * limit * len(seen) // len(groups), len(seen) - 1)])


def stretches(columns: Columns, time: str | None, group: str | None) -> list[Timeline]:
    """A stretch of each order worth trying, the likeliest first."""
    keys = dict.fromkeys([group, None, *_likely_keys(columns, time)])
    return [timeline(columns, time, key, STRETCH_ROWS) for key in keys]


def _likely_keys(columns: Columns, time: str | None) -> list[str]:
    unevenness = {}
    for name in columns.names:
        if name != time and not columns.is_date(name) and columns.could_be_key(name):
            counts = np.unique(present(columns.values(name, slice(KEY_ROWS))), return_counts=True)[1]
            may_repeat_later = len(columns.y) > KEY_ROWS and columns.is_text(name)
            if len(counts) and (may_repeat_later or (len(counts) > 1 and counts.mean() >= 2)):
                # Among equally even columns, the one with more levels is likelier to name the units.
                unevenness[name] = (counts.std() / counts.mean() + 0.1) / np.log(len(counts) + 1)
    return sorted(unevenness, key=unevenness.__getitem__)[:KEYS_TRIED]
