"""How a model missed on its held-out rows, and how much such misses vary by chance."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import special

from reportgen.study.study import ranks
from reportgen.validate import Accuracy, Score
from reportgen.validate.scores import log_losses

FAR = 4  # typical misses; beyond this a miss counts by its logarithm, so that no one row decides
SURE = 0.001  # a chance is kept this far from 0 and 1, where one surprise would outweigh all else
BELL = np.pi / 2  # the mean square of normal misses over their squared mean size; real ones have more
CLEAR_GROWTH = 3  # standard errors by which misses must grow with the prediction
MOST_GROWTH = 0.9  # share of the typical miss that may be proportional to the prediction
REACH = 2  # times the highest prediction seen; a wilder one earns no further allowance
CLEAR_SPELL = 3  # times the variance that so few spells show by chance, and by their refits' own errors
SPELLS = 6  # as many as there are forecasts among the held-out rows: five folds and the test
ASSUMED_SHARE = 0.1  # of the variance, taken as common to a date's rows where that was not measured
SHARED_FOLDS = 0.5  # what a held-out row counts for where folds learn from each other, and so miss alike
FEWEST_SPARE = 10  # rows beyond one a period, to tell a row's own variance from its period's


@dataclass(frozen=True)
class Scatter:
    """A figure's average on the held-out rows, and its variance by what shares it."""

    mean: float
    row: float
    period: float  # common to the rows of one date
    spell: float  # common to a long run of dates; more rows do not average it away
    rows: float  # their effective number, if they have weights
    periods: int

    @classmethod
    def of(cls, values: np.ndarray, weights: np.ndarray) -> "Scatter":
        """Of rows that have nothing in common."""
        mean = float(np.average(values, weights=weights))
        row = _variance(values - mean, weights) * len(values) / max(len(values) - 1, 1)
        return cls(mean, row, 0.0, 0.0, effective_rows(weights), 1)

    @classmethod
    def of_forecasts(
        cls,
        values: np.ndarray,
        weights: np.ndarray,
        periods: np.ndarray,
        spells: np.ndarray,
        aim: float | None,
    ) -> "Scatter":
        """Each spell is one refit's forecast. They vary about `aim`, or else about their average."""
        whole, (means, sizes) = cls.of(values, weights), _means(values, weights, periods)
        long_means, long_sizes = _means(values, weights, spells)
        spell_of = np.zeros(len(means), dtype=int)
        spell_of[periods] = spells
        row, period, centre = whole.row, 0.0, whole.mean if aim is None else aim
        if (spare := len(values) - len(means)) >= FEWEST_SPARE:
            row = _variance(values - means[periods], weights) * len(values) / spare
            # From the gaps' sizes and not their squares, or one Christmas would excuse every other week.
            within = BELL * np.mean(np.abs(means - long_means[spell_of])) ** 2
            within *= len(means) / max(len(means) - len(long_means), 1)
            period = max(float(within - np.mean(row / sizes)), 0)
        noise = row / long_sizes + period / np.maximum(np.bincount(spell_of, minlength=len(long_means)), 1)
        spell = max(float(np.mean((long_means - centre) ** 2 - CLEAR_SPELL * noise)), 0)
        return cls(centre, row, period, spell, whole.rows, len(means))

    @property
    def own_variance(self) -> float:
        """That of `mean`."""
        return self.row / self.rows + self.period / self.periods + self.spell / SPELLS

    def assuming_dates(self) -> "Scatter":
        return replace(self, period=ASSUMED_SHARE * self.row, periods=max(round(self.rows**0.5), SPELLS))


@dataclass(frozen=True)
class Gauge:
    """The typical miss to expect at each prediction. Busy days and dear houses miss by more."""

    is_chance: bool
    floor: float
    growth: float = 0.0
    top: float = 0.0  # the highest prediction that it was learned on

    def expected(self, predicted: np.ndarray) -> np.ndarray:
        if self.is_chance:
            chance = np.clip(predicted, SURE, 1 - SURE)
            return np.sqrt(chance * (1 - chance))
        return self.floor + self.growth * np.clip(predicted, 0, REACH * self.top)

    def leans(
        self, actual: np.ndarray, predicted: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Signed misses in typical misses, and the weights that make their average that of the total."""
        expected = self.expected(predicted)
        return (actual - predicted) / expected, weights * expected / expected.mean()

    def losses(
        self, actual: np.ndarray, predicted: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each miss's size over the expected one, with its weight. A yes or no has its log loss."""
        if not self.is_chance:
            return softened(np.abs(actual - predicted) / self.expected(predicted)), weights
        chance = np.clip(predicted, SURE, 1 - SURE)
        entropy = special.entr(chance) + special.entr(1 - chance)
        return log_losses(actual, chance) / entropy, weights * entropy


@dataclass(frozen=True)
class Yardstick:
    gauge: Gauge
    lean: Scatter
    loss: Scatter

    @classmethod
    def of(cls, accuracy: Accuracy) -> "Yardstick":
        study, rows = accuracy.study, accuracy.is_held_out
        actual, predicted, is_chance = study.actual[rows], accuracy.unseen[rows], study.event is not None
        weights = (
            np.ones(len(actual)) if study.weights is None else study.weights[rows] / study.weights.mean()
        )
        if not is_chance:
            actual = predicted + (actual - predicted) * accuracy.inflation[rows]
            if np.abs(actual - predicted).mean() <= (rounding := least_miss(study.target.sd)):
                return cls.assumed(accuracy.overall, Gauge(False, rounding), is_dated=False)
        gauge = Gauge(True, 0.0) if is_chance else _gauge(np.abs(actual - predicted), predicted, weights)
        leans, losses = gauge.leans(actual, predicted, weights), gauge.losses(actual, predicted, weights)
        if study.time and study.split.kind == "time":
            periods, spells = ranks(period_of(study.cells(study.time)[rows])), ranks(study.split.parts[rows])
            # A forecast that ran high can as well run low next.
            lean = Scatter.of_forecasts(*leans, periods, spells, aim=0.0)
            loss = Scatter.of_forecasts(*losses, periods, spells, aim=None)
        else:
            lean, loss = Scatter.of(*leans), Scatter.of(*losses)
        if is_chance:  # a few held-out rows may hold no surprise at all
            lean = replace(lean, row=max(lean.row, 1))
        else:
            least = (BELL - 1) * loss.mean**2 - loss.period
            worth = 1 if study.split.kind == "time" else SHARED_FOLDS
            loss = replace(loss, row=max(loss.row, least), rows=loss.rows * worth)
        if study.time and study.split.kind != "time":
            lean, loss = lean.assuming_dates(), loss.assuming_dates()
        return cls(gauge, lean, loss)

    @classmethod
    def assumed(cls, score: Score, gauge: Gauge, is_dated: bool) -> "Yardstick":
        """From a held-out score alone."""
        square = max((score.rmse / score.mae) ** 2 if score.mae else 0, BELL)
        both = (
            Scatter(0.0, square, 0.0, 0.0, score.rows, 1),
            Scatter(1.0, square - 1, 0.0, 0.0, score.rows, 1),
        )
        return cls(gauge, *(own.assuming_dates() if is_dated else own for own in both))


def least_miss(spread: float) -> float:
    """An exact model still misses by the digits that its table was written with."""
    return 1e-6 * spread or 1e-300


def period_of(when: pd.Series) -> pd.Series:
    """Each day or, where the moments lie further apart, each moment."""
    return when.dt.normalize() if when.dtype.kind == "M" else when


def softened(sizes: np.ndarray) -> np.ndarray:
    return np.minimum(sizes, FAR) + FAR * np.log(np.maximum(sizes / FAR, 1))


def effective_rows(weights: np.ndarray) -> float:
    """Kish's count."""
    return float(weights.sum() ** 2 / (weights @ weights))


def _variance(gaps: np.ndarray, weights: np.ndarray) -> float:
    """Of one row, as it enters a weighted average."""
    return float(np.average(gaps**2, weights=weights**2))


def _means(values: np.ndarray, weights: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each code's average, and its effective number of rows."""
    totals = np.bincount(codes, weights)
    return np.bincount(codes, weights * values) / totals, totals**2 / np.bincount(codes, weights**2)


def _gauge(sizes: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> Gauge:
    typical, level = (float(np.average(own, weights=weights)) for own in (sizes, np.maximum(predicted, 0)))
    if not level:
        return Gauge(False, typical)
    x, y = np.maximum(predicted, 0) / level - 1, sizes / typical
    # Ranks, because the few largest misses would hide even a plain rise.
    order = [ranks(own) - ranks(own).mean() for own in (x, y)]
    if order[0] @ order[1] <= CLEAR_GROWTH * np.prod([np.linalg.norm(own) for own in order]) / len(x) ** 0.5:
        return Gauge(False, typical)
    share = float(np.clip((weights * x) @ y / ((weights * x) @ x), 0, MOST_GROWTH))
    return Gauge(False, typical * (1 - share), typical * share / level, float(predicted.max()))
