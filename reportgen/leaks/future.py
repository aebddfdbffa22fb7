"""Columns made from the target's neighbours in time: running totals, differences, leads and windows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from reportgen.leaks.columns import Columns
from reportgen.leaks.leak import CLOSE_SHARE, Leak, needed_share, strength_of
from reportgen.leaks.measures import FEWEST_ROWS, NEGLIGIBLE, Line, commonest, correlation, fit_line, spread
from reportgen.leaks.timelines import Timeline, timeline

STEPS = (1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 24, 28, 30, 52)  # short spans, and the calendar's
WIDTHS = (2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 20, 21, 24, 28, 30)
AGREEMENT = 0.7  # a screen only: a true match turns the same way on nearly every row, chance scores 0
TELLING_ROWS = 12  # many recipes are tried, so a match needs more rows than a copy does
LAG_ROWS = 10_000  # a status that seldom changes needs a long stretch to change at all
LAG_MISFIT = 0.5  # where the target seldom changes, any column fits the previous row about as well as its own
RECIPES_TRIED = 3  # neighbouring windows score alike on a smooth series
FINEST_STEP = 0.25  # a tolerance near a series' own step from row to row would fit any smooth series


@dataclass(frozen=True)
class Recipe:
    """A way to make a column from the target `first` to `last` steps ahead (behind, if negative)."""

    method: str
    first: int = 0
    last: int = 0

    @property
    def is_past(self) -> bool:
        return self.last < 0

    @property
    def how(self) -> str:
        names = {"change": "difference", "growth": "difference", "log_growth": "difference", "shift": "lead"}
        return (
            "running_total" if self.method in ("total", "running_mean") else names.get(self.method, "window")
        )

    @property
    def facts(self) -> dict[str, Any]:
        steps = {
            "lead": self.last,
            "difference": self.last - self.first,
            "window": self.last - self.first + 1,
        }
        span = (
            {"steps": steps[self.how], "first": self.first, "last": self.last} if self not in RUNNING else {}
        )
        return {"method": self.method, "steps": None, **span}


RUNNING = [Recipe("total"), Recipe("running_mean"), Recipe("smoothed")]
RECIPES = [
    *(Recipe("shift", sign * k, sign * k) for sign in (-1, 1) for k in STEPS),
    *(Recipe("change", -k, 0) for k in STEPS),
    *(Recipe(method, -k, 0) for method in ("growth", "log_growth") for k in (1, 4, 7, 12, 52)),
    *(Recipe(method, 0, 1) for method in ("change", "growth", "log_growth")),
    *dict.fromkeys(
        Recipe("mean", first, first + width - 1)
        for width in WIDTHS
        for first in (-width, 1 - width, -(width // 2), 0, 1)
    ),
    *(
        Recipe(method, first, first + width - 1)
        for method in ("median", "max", "min")
        for width in (3, 5, 7)
        for first in (1 - width, -(width // 2))
    ),
]


class Neighbours:
    """The target along one timeline, and what each recipe makes of it."""

    def __init__(self, line: Timeline, columns: Columns) -> None:
        self.line, self.y = line, columns.y[line.rows]
        self._shifted: dict[int, np.ndarray] = {0: self.y}

    def at(self, steps: int) -> np.ndarray:
        if steps not in self._shifted:
            self._shifted[steps] = self.line.shift(self.y, steps)
        return self._shifted[steps]

    @cached_property
    def _running(self) -> tuple[np.ndarray, np.ndarray]:
        """The sum of the target so far, and the count of its blanks."""
        return np.nancumsum(self.y), np.isnan(self.y).cumsum()

    def make(self, recipe: Recipe) -> np.ndarray:
        first, last = self.at(recipe.first), self.at(recipe.last)
        match recipe.method:
            case "shift":
                return last
            case "change":
                return last - first
            case "growth":
                return last / first
            case "log_growth":
                return np.log(last / first)
            case "mean":  # by running sums, so that a wide window costs no more than a narrow one
                totals, blanks = self._running
                reach = recipe.last - recipe.first
                inside = np.full(len(first), np.nan)
                inside[reach:] = np.where(
                    blanks[reach:] == blanks[:-reach], totals[reach:] - totals[:-reach], np.nan
                )
                return (np.roll(inside, -recipe.last) + first + 0 * last) / (reach + 1)
        window = np.sort([self.at(steps) for steps in range(recipe.first, recipe.last + 1)], axis=0)
        return window[{"min": 0, "median": len(window) // 2, "max": -1}[recipe.method]] + 0 * window[-1]

    def pair(self, recipe: Recipe, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Two series that lie on a line if the recipe made `x`. A running recipe takes many columns too."""
        if recipe not in RUNNING:
            return self.make(recipe), x
        before = self.line.shift(x, -1)
        added = self.y if recipe.method == "total" else self.y - before.T
        if recipe.method == "running_mean":
            added = added / (self.line.place + 1)
        return np.broadcast_to(added, x.T.shape).T, x - before


def find_future(columns: Columns, names: Sequence[str], lines: list[Timeline]) -> tuple[list[Leak], set[str]]:
    """The leaks, and the columns that are true lags of the target."""
    leaks: list[Leak] = []
    lags: set[str] = set()
    left = [name for name in names if columns.is_number(name)]
    for line in lines:
        if not left or len(line.rows) < FEWEST_ROWS:
            continue
        near = Neighbours(line, columns)
        for name, recipe in _likely(near, columns, list(left)):
            fit = _fit(near, columns, name, recipe) if name in left else None
            if fit and recipe.is_past:
                lags.add(name)
                left.remove(name)
            elif fit and (leak := _confirm(columns, line, name, recipe, fit)):
                leaks.append(leak)
                left.remove(name)
    return leaks, lags


def follows_the_past(columns: Columns, name: str, lines: list[Timeline]) -> bool:
    """Whether the column is more like the previous row's target than its own, as last month's status is."""
    for stretch in lines:
        line = timeline(columns, stretch.time, stretch.key, LAG_ROWS)
        y = columns.y[line.rows]
        before = line.shift(y, -1)
        x = columns.values(name, line.rows) + 0 * (y + before)  # both are judged on the same rows
        if 1 - abs(correlation(x, before)) < LAG_MISFIT * (1 - abs(correlation(x, y))) - NEGLIGIBLE:
            return True
    return False


def _turns(series: np.ndarray) -> np.ndarray:
    """Which way each series moves and bends: alike for two series on a line, whatever the bad rows hold."""
    step = series[1:] - series[:-1]
    moves = np.concatenate([step, series[2:] - series[:-2], step[1:] - step[:-1]])
    return (moves > 0).astype(np.float32) - (moves < 0)


def _likely(near: Neighbours, columns: Columns, names: list[str]) -> Iterator[tuple[str, Recipe]]:
    x = np.column_stack([columns.values(name, near.line.rows) for name in names])
    own, made = _turns(x), _turns(np.column_stack([near.make(recipe) for recipe in RECIPES]))
    scores = [np.abs(own.T @ made) / (np.abs(own).T @ np.abs(made) + FEWEST_ROWS)]
    for recipe in RUNNING:
        source, change = near.pair(recipe, x)
        together = _turns(source) * _turns(change)
        scores.append(np.abs(together.sum(axis=0)) / (np.abs(together).sum(axis=0) + FEWEST_ROWS))
    for name, score in zip(names, np.column_stack(scores), strict=True):
        if score.max() >= AGREEMENT:
            best = np.argsort(-score[: len(RECIPES)], kind="stable")[:RECIPES_TRIED]
            places = [*best, *range(len(RECIPES), len(score))]
            yield from ((name, (RECIPES + RUNNING)[i]) for i in places if score[i] >= AGREEMENT)


def _fit(near: Neighbours, columns: Columns, name: str, recipe: Recipe) -> Line | None:
    source, x = near.pair(recipe, columns.values(name, near.line.rows))
    both = np.isfinite(source + x)
    if both.sum() < TELLING_ROWS:
        return None
    fit = fit_line(source, x, columns.unit(name) * (2 if recipe in RUNNING else 1))
    finest = FINEST_STEP * abs(fit.slope) * spread(np.diff(source[both]))
    fit = replace(fit, tolerance=min(fit.tolerance, finest))
    if recipe.method == "smoothed" and not 0 < fit.slope < 0.9:  # near 1 it is a copy, not an average
        return None
    # Rows on which a series stands still or equals the target fit many recipes, so they are no evidence.
    telling = both & (near.y != near.at(-1)) & (x != commonest(x[both]))
    telling &= (source != near.y) | (recipe in RUNNING)
    share, rows = fit.share(source[telling], x[telling])
    varied = len(np.unique(x[telling])) > 2 and len(np.unique(near.y[telling])) > 1
    return fit if varied and rows >= TELLING_ROWS and share >= needed_share(rows) else None


def _confirm(columns: Columns, stretch: Timeline, name: str, recipe: Recipe, fit: Line) -> Leak | None:
    line = timeline(columns, stretch.time, stretch.key)
    share, rows = fit.share(*Neighbours(line, columns).pair(recipe, columns.values(name, line.rows)))
    if share < CLOSE_SHARE:
        return None
    # With no time column the file may run newest first, and then what looks like a lead is a lag.
    may_be_past = line.time is None and recipe.first > 0
    strength = "close" if may_be_past else strength_of(share)
    facts = recipe.facts | {"time": line.time, "group": line.key}
    return Leak(
        "future", strength, [name], [line.key] if line.key else [], recipe.how, None, share, rows, None, facts
    )
