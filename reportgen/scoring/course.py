"""Did a figure leave its usual level in some stretch of the new rows, and has that ended?"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Literal

import numpy as np
from scipy import special

from reportgen.scoring.yardstick import SPELLS, Scatter, softened

SURPRISE = 0.002  # chance of a false alarm on all rows together, and again on any stretch of them
MOST_CUTS = 120  # places at which a stretch may start or end
RECURRING = 3  # separate rises; two can be two holidays
LARGE_SHARE = 1 / 3  # of the rows; a rise that held more was no spike, though it has ended
FEWEST_ROWS = 10  # in a stretch whose average miss is taken for normal
CLEAR_FALL = 3.5  # standard errors; the search would find a smaller one at the end of any long rise
LINGERING = 0.02  # the p-value at which the rows around a rise that is already proven count as high too
TINY = 1e-12

Case = Literal["holds", "worse", "running", "recurring", "large", "ended"]
Ends = np.ndarray | int


@dataclass(frozen=True)
class Stretch:
    """The periods from `start` up to, and without, `end`."""

    start: int
    end: int

    def __len__(self) -> int:
        return self.end - self.start


@dataclass(frozen=True, eq=False)
class Series(ABC):
    """A figure for each row, to be averaged over any stretches. `periods` is None without dates."""

    values: np.ndarray
    weights: np.ndarray
    periods: np.ndarray | None
    usual: Scatter

    @cached_property
    def count(self) -> int:
        return 1 if self.periods is None else int(self.periods.max()) + 1

    @cached_property
    def _sums(self) -> np.ndarray:
        codes = np.zeros(len(self.values), dtype=int) if self.periods is None else self.periods
        w, x = self.weights, self.values
        sums = [np.bincount(codes, own) for own in (None, w, w * x, w**2, w**2 * x, (w * x) ** 2)]
        return np.cumsum(np.pad(sums, ((0, 0), (1, 0))), axis=1)

    def rows(self, start: Ends, end: Ends) -> np.ndarray:
        return self._sums[0, end] - self._sums[0, start]

    def mean(self, start: Ends, end: Ends) -> np.ndarray:
        return (self._sums[2, end] - self._sums[2, start]) / (self._sums[1, end] - self._sums[1, start])

    def variances(self, start: Ends, end: Ends) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Of the mean: from its rows as the held-out ones varied, as these vary, and from its periods."""
        rows, total, _, square, product, spread = self._sums[:, end] - self._sums[:, start]
        mean, usual = self.mean(start, end), self.usual
        own = np.maximum(spread - 2 * mean * product + mean**2 * square, 0) * rows / np.maximum(rows - 1, 1)
        periods = np.maximum(rows * usual.periods / usual.rows, 1) if self.periods is None else end - start
        return usual.row * square / total**2, own / total**2, np.divide(usual.period, periods)

    def is_raised(self, start: Ends, end: Ends) -> np.ndarray:
        """Large enough to matter, and beyond chance for so many stretches of that length."""
        lengths = np.log2(self.count) + 1
        tries = lengths * np.where(end == self.count, 1, 2 * self.count / (end - start))
        tries = np.where(end - start == self.count, 1, tries)
        return (self.p_value(start, end) * tries < SURPRISE) & self.matters(start, end)

    def strength(self, start: Ends, end: Ends) -> np.ndarray:
        """Greatest for the stretch that holds all of a change and no more."""
        return np.abs(self.mean(start, end) - self.usual.mean) * np.sqrt(self.rows(start, end))

    @abstractmethod
    def p_value(self, start: Ends, end: Ends) -> np.ndarray: ...

    @abstractmethod
    def matters(self, start: Ends, end: Ends) -> np.ndarray: ...

    @abstractmethod
    def fall(self, rise: Stretch) -> float:
        """From a rise to the periods after it, in standard errors."""


@dataclass(frozen=True, eq=False)
class Losses(Series):
    """The sizes of the misses."""

    limit: float  # times the usual size

    def p_value(self, start: Ends, end: Ends) -> np.ndarray:
        """Both averages are skewed like a gamma variable, so their ratio is taken for an F."""
        usual = self.usual
        now = self._relative_variance(start, end) + usual.spell / usual.mean**2
        before = usual.own_variance / usual.mean**2 + TINY
        return special.fdtrc(2 / now, 2 / before, self.mean(start, end) / usual.mean)

    def matters(self, start: Ends, end: Ends) -> np.ndarray:
        """Some stretch of a rise just short of the limit will pass it, so a stretch must pass it clearly."""
        doubt = np.sqrt(self.variances(start, end)[0]) * (end - start < self.count)
        return self.mean(start, end) - 2 * doubt > softened(np.array(self.limit * self.usual.mean))

    def fall(self, rise: Stretch) -> float:
        ratio = self.mean(rise.start, rise.end) / max(float(self.mean(rise.end, self.count)), TINY)
        return float(np.log(ratio) / np.sqrt(self._relative_variance(rise.end, self.count)))

    def _relative_variance(self, start: Ends, end: Ends) -> np.ndarray:
        (rows, own, periods), usual = self.variances(start, end), self.usual.mean**2
        own = own / np.maximum(self.mean(start, end), TINY) ** 2
        return np.maximum(rows / usual, own) + periods / usual + TINY


@dataclass(frozen=True, eq=False)
class Leans(Series):
    """The misses with their signs."""

    limit: float
    gross: float  # a lean of this size is not excused by forecasts that were as far off before
    model_variance: float  # of the average prediction for these rows

    def error(
        self, start: Ends, end: Ends, has_spell: np.ndarray | bool, as_held_out: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """The mean's standard error, and its degrees of freedom by Satterthwaite's rule."""
        usual, (rows, own, periods) = self.usual, self.variances(start, end)
        rows = rows if as_held_out else np.maximum(rows, own)
        parts = [
            (rows + usual.row / usual.rows + self.model_variance, max(usual.rows - 1, 2)),
            (periods + usual.period / usual.periods, max(usual.periods - 1, 2)),
            (usual.spell * has_spell + TINY, SPELLS),
        ]
        total = sum(part for part, _ in parts)
        return np.sqrt(total), np.square(total) / sum(part**2 / df for part, df in parts)

    def margin(self, start: Ends, end: Ends) -> np.ndarray:
        """What the mean stays within 95 times in 100, if the model holds."""
        errors = (self.error(start, end, has_spell, as_held_out=True) for has_spell in (False, True))
        narrow, wide = (special.stdtrit(df, 0.975) * error for error, df in errors)
        return np.minimum(wide, np.maximum(narrow, self.gross))

    def fall(self, rise: Stretch) -> float:
        gap = self.mean(rise.start, rise.end) - self.mean(rise.end, self.count)
        return float(abs(gap) / self.error(rise.end, self.count, has_spell=False)[0])

    def excess(self, start: Ends, end: Ends) -> np.ndarray:
        """The final fit may have kept the held-out rows' lean or lost it, so anything between is no news."""
        mean = self.mean(start, end)
        return np.abs(mean - np.clip(mean, min(self.usual.mean, 0), max(self.usual.mean, 0)))

    def p_value(self, start: Ends, end: Ends) -> np.ndarray:
        error, df = self.error(start, end, np.abs(self.mean(start, end)) < self.gross)
        is_testable = (self.rows(start, end) >= FEWEST_ROWS) | (end - start == self.count)
        return np.where(is_testable, 2 * special.stdtr(df, -self.excess(start, end) / error), 1)

    def matters(self, start: Ends, end: Ends) -> np.ndarray:
        return self.excess(start, end) > self.limit


@dataclass(frozen=True)
class Course:
    case: Case
    stretch: Stretch | None = None  # the latest rise; of recurring ones, from the first to the last
    rises: int = 0


def course_of(series: Series, needed: int) -> Course:
    """`needed` periods back at the usual level end even a long rise."""
    count = series.count
    if count == 1:
        return Course("worse", Stretch(0, 1), 1) if series.is_raised(0, 1) else Course("holds")
    spread = np.linspace(0, count, min(count, MOST_CUTS) + 1).round().astype(int)
    cuts = np.union1d(spread, np.arange(max(count - needed, count - MOST_CUTS, 0), count))
    starts, ends = (cuts[own] for own in np.triu_indices(len(cuts), 1))
    raised = series.is_raised(starts, ends)
    starts, ends = starts[raised], ends[raised]
    if not raised.any():
        return Course("holds")
    strength = series.strength(starts, ends)

    def strongest(since: int) -> Stretch:
        best = np.argmax(np.where(starts >= since, strength, -1))
        return Stretch(int(starts[best]), int(ends[best]))

    worst = latest = strongest(0)
    while (starts >= latest.end).any():
        latest = strongest(latest.end)
    rises = [
        own for own in runs(_is_like(series, worst, *np.add.outer([0, 1], np.arange(count))))
        if series.is_raised(own.start, own.end)
    ]  # fmt: skip
    is_calm = _has_ended(series, latest, needed)
    if len(rises) >= RECURRING and (is_calm or _has_lulls(series, rises)):
        return Course("recurring", Stretch(rises[0].start, rises[-1].end), len(rises))
    if not is_calm:
        return Course("running", Stretch(latest.start, count), 1)
    if _is_only_a_peak(series, worst):
        is_over = not _is_like(series, Stretch(0, count), latest.end, count)
        return Course("large" if is_over else "running", Stretch(0, latest.end if is_over else count), 1)
    is_large = series.rows(worst.start, worst.end) > LARGE_SHARE * len(series.values)
    return Course("large" if is_large else "ended", worst, 1)


def runs(is_high: np.ndarray) -> list[Stretch]:
    turns = np.flatnonzero(np.diff(np.pad(is_high, 1).astype(int))).tolist()
    return [Stretch(start, end) for start, end in zip(turns[::2], turns[1::2], strict=True)]


def _is_only_a_peak(series: Series, rise: Stretch) -> bool:
    """Whether the other rows are high too. The worst days of a general rise are no spike."""
    assert series.periods is not None
    others = (series.periods < rise.start) | (series.periods >= rise.end)
    rest = replace(series, values=series.values[others], weights=series.weights[others], periods=None)
    return bool(rest.p_value(0, 1) < LINGERING and rest.matters(0, 1))


def _has_ended(series: Series, rise: Stretch, needed: int) -> bool:
    after = series.count - rise.end
    if after < min(needed, len(rise) / 2) or _is_like(series, rise, rise.end, series.count):
        return False
    return after >= len(rise) or series.fall(rise) > CLEAR_FALL


def _is_like(series: Series, rise: Stretch, start: Ends, end: Ends) -> np.ndarray:
    """Whether a stretch is nearer to the rise than to the usual level."""
    mean = series.mean(start, end)
    return np.abs(mean - series.mean(rise.start, rise.end)) < np.abs(mean - series.usual.mean)


def _has_lulls(series: Series, rises: list[Stretch]) -> bool:
    """Whether the figure is back to usual between the rises. If not, they are one rise with ups and downs."""
    starts, ends = np.array([(a.end, b.start) for a, b in pairwise(rises)]).T
    lull = np.average(series.mean(starts, ends), weights=series.rows(starts, ends))
    rise = np.mean([series.mean(own.start, own.end) for own in rises])
    return bool(4 * abs(lull - series.usual.mean) < abs(rise - series.usual.mean))
