"""Days that stand out in every year, such as those before Christmas. A smooth season blurs their edges."""

from collections.abc import Callable
from copy import copy

import numpy as np
import pandas as pd

from reportgen.fit.moments import add_by_code
from reportgen.fit.qr import cholesky, inverse_of
from reportgen.refine.bench import Bench
from reportgen.refine.confounders import Shift, influence_of
from reportgen.refine.shapes import trends
from reportgen.spec import Edit, Part
from reportgen.spec.seasons import DAYS_OF_YEAR, day_of_year, ends_of, position_in_cycle, window

YEAR = len(DAYS_OF_YEAR)
LONGEST, MOST = 31, 4  # days of a window, and windows
HARMONICS = 4  # of the smooth season that a window must stand out from
SURE = 5.0  # standard errors; some ten thousand windows are tried
VISIBLE = 0.005  # share of the squared miss
DOMINANT = 0.3  # likewise; so large a window bends the smooth season, and all the others stand out
AGAIN = 0.4  # of its strongest year's effect, which the other years must show


def holidays(bench: Bench, time: str, seasons: list[Edit]) -> list[Edit]:
    """The windows that stand out beside the trend and those seasons, the plainest first."""
    variable, days = bench.study.columns.variable(time), bench.study.values(time)
    dates = np.unique(np.floor(days[~np.isnan(days)]))
    if variable.kind != "date" or len(dates) <= YEAR or np.median(np.diff(dates)) > 1:
        return []
    scout, found = copy(bench), list[str]()
    short = [edit for edit in seasons if edit.added[0][0].argument in ("hour", "weekday")]
    for edit in short + trends(bench, time)[:1]:
        scout.accept(scout.trial(edit))

    def edit_of(cycle: str) -> Edit:
        return Edit("season", (time,), ((Part(time, "season", argument=cycle),),))

    def is_confounder(cycle: str) -> bool:
        return influence_of(bench, bench.trial(edit_of(cycle))).shift >= Shift.SURELY_MOVES

    calendar = Calendar(scout, time)
    while len(found) < MOST and (cycle := calendar.plainest_window(found, is_confounder)):
        found.append(cycle)
    for cycle in found[:-1]:  # the days beside a large holiday stand out too, until it is found
        if not calendar.stands_out(cycle, [other for other in found if other != cycle]):
            found.remove(cycle)
    return list(map(edit_of, found))


class Calendar:
    """A model's rows by their day of the year."""

    def __init__(self, bench: Bench, time: str) -> None:
        self.bench, self.variable, days = bench, bench.study.columns.variable(time), bench.study.values(time)
        self.is_dated, self.days = ~np.isnan(days), np.nan_to_num(days)
        self.places, self.weights = day_of_year(self.variable, self.days), bench.weights * self.is_dated
        angles = np.outer(self.places, np.arange(1, HARMONICS + 1)) * (2 * np.pi / YEAR)
        self.smooth = np.hstack([np.sin(angles), np.cos(angles)])

    def plainest_window(self, found: list[str], is_confounder: Callable[[str], bool]) -> str | None:
        """One that these rows hold in a single year may never come back, so it must be a confounder."""
        # Beside a level for each month, a holiday and the rest of its month cannot be told apart.
        # Without those levels, any month or payday looks like a holiday. So a window must show both ways.
        scores, misses = self._scores(found)
        sizes = np.abs(scores) * (scores**2 > VISIBLE * self.bench.spare)
        if sizes.any():
            sizes *= scores * self._scores([*found, "month", "day"])[0] > 0
        while sizes.any():
            further, first = map(int, np.unravel_index(np.argmax(sizes), sizes.shape))
            cycle = window(first, (first + further) % YEAR)
            recurs = self._recurs(cycle, misses * np.sign(scores[further, first]))
            if cycle not in found and (is_confounder(cycle) if recurs is None else recurs):
                return cycle
            # One bad spell must not hide a true holiday, so every window that touches it is passed over.
            since = (first + further - np.arange(YEAR)) % YEAR
            sizes[since <= further + np.arange(LONGEST)[:, None]] = 0
        return None

    def stands_out(self, cycle: str, others: list[str]) -> bool:
        first, last = ends_of(cycle)
        return bool(self._scores(others)[0][(last - first) % YEAR, first])

    def _scores(self, cycles: list[str]) -> tuple[np.ndarray, np.ndarray]:
        """Beside the smooth season and those cycles: the t of each window's flag, and each row's pull.

        The first is (further days, first day), and zero where it may be chance.
        """
        bench, positions = self.bench, (position_in_cycle(self.variable, self.days, own) for own in cycles)
        added = np.hstack([self.smooth, *(own[:, None] == np.unique(own)[1:] for own in positions)])
        x = np.hstack([bench.x[:, bench.live], bench.whiten(added * self.is_dated[:, None])])
        penalty = np.pad(bench.penalty[bench.live], (0, added.shape[1]))
        root = inverse_of(cholesky(x.T @ x + np.diag(penalty), 1e-9))
        residuals = bench.z - x @ (root @ (root.T @ (bench.z @ x)))
        sums = np.zeros((YEAR, x.shape[1] + 2))
        add_by_code(
            sums, self.places, np.sqrt(self.weights), np.column_stack([x, self.weights**0.5, residuals])
        )
        # Running totals, round the year's end, give each window's sums as a difference.
        totals = np.cumsum(sums[np.arange(-1, YEAR + LONGEST) % YEAR], axis=0)
        start, whitened = np.arange(YEAR), totals[:, :-2] @ root
        end, explained = start + np.arange(1, LONGEST + 1)[:, None], whitened @ whitened.T
        sizes, pulls = (totals[end, column] - totals[start, column] for column in (-2, -1))
        left = sizes - (explained[end, end] - 2 * explained[start, end] + explained[start, start])
        noise = residuals @ residuals / bench.spare * bench.design_effect + 1e-300
        scores = pulls / np.sqrt(noise) / np.sqrt(np.maximum(left, 0.01 * sizes + 1e-9 * self.weights.mean()))
        # Neighbouring days, and the rows of one day, miss alike. The other windows show by how much.
        usual = np.maximum(1.48 * np.median(np.abs(scores), axis=1, keepdims=True), 1)
        is_sure = np.abs(scores) > SURE * usual * self._noisiness(residuals)
        return scores * (is_sure | (scores**2 > DOMINANT * bench.spare)), residuals * np.sqrt(self.weights)

    def _noisiness(self, residuals: np.ndarray) -> np.ndarray:
        """(days of the year,): how much larger the misses are than usual in the months around."""
        sizes = pd.Series(np.abs(residuals)).groupby(self.places).mean().reindex(range(YEAR)).to_numpy()
        around = sizes[(np.arange(YEAR)[:, None] + np.arange(-LONGEST, 2 * LONGEST)) % YEAR]
        return np.fmax(pd.DataFrame(around).median(axis=1).to_numpy() / (np.nanmedian(sizes) or 1), 1)

    def _recurs(self, cycle: str, pulls: np.ndarray) -> bool | None:
        """Whether the window's other years bear out its strongest. None if it has no other."""
        inside = (position_in_cycle(self.variable, self.days, cycle) == 1) & (self.weights > 0)
        rows = pd.DataFrame({"pulls": pulls, "weights": self.weights})[inside]
        by_day = rows.groupby(np.floor(self.days[inside])).sum()
        years = (by_day.pulls / by_day.weights).groupby(
            np.round((by_day.index - by_day.index.min()) / 365.25)
        )
        if len(years) < 2:
            return None
        return bool(years.median().drop(years.mean().idxmax()).mean() > AGAIN * years.mean().max())
