"""Accuracy on rows that a refit never saw, in the target's own units."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reportgen.design import Design
from reportgen.fit.factors import Factors
from reportgen.fit.ols import Fit

LARGEST_LOG = 150  # keeps the powers of a wild extrapolation finite
ROUNDING = 1e-13  # misses this small beside the target are the arithmetic's own
WORTH_IT = 0.02  # share of the miss that another model must remove
TOLERATED = 0.005  # and that it may add on the other measure
BEYOND_CHANCE = 2.5  # standard errors
MOST_BATCHES = 0.6


@dataclass(frozen=True)
class Score:
    """`r2` is measured against these rows' own average, and is None where they all agree."""

    rows: int
    r2: float | None
    rmse: float
    mae: float

    @classmethod
    def of(cls, actual: np.ndarray, predicted: np.ndarray) -> "Score":
        misses, spread = actual - predicted, actual.var()
        if np.abs(misses).max() <= ROUNDING * np.abs(actual).max():
            misses = 0 * misses
        square = float(np.mean(misses**2))
        r2 = 1 - square / float(spread) if actual.min() < actual.max() else None
        return cls(len(actual), r2, square**0.5, float(np.abs(misses).mean()))


@dataclass(frozen=True)
class Accuracy:
    """Arrays are (rows,). A row that no fold is scored on is NaN in `unseen` and `guess`."""

    design: Design
    coefficients: np.ndarray  # (slots,) of the refit on the training rows
    learned: np.ndarray  # predictions of the refit on the training rows
    unseen: np.ndarray  # predictions of the refit that did not see the row
    guess: np.ndarray  # the average of the rows that this refit did see

    @cached_property
    def is_validation(self) -> np.ndarray:
        return ~np.isnan(self.unseen) & ~self.design.split.is_test

    @cached_property
    def is_headline(self) -> np.ndarray:
        """The rows behind the figures on the first page: the test rows, if there are any."""
        return self.design.split.is_test if self.design.split.has_test else self.is_validation

    @cached_property
    def train(self) -> Score:
        return self.score(self.learned, ~self.design.split.is_test)

    @cached_property
    def test(self) -> Score | None:
        return self.headline if self.design.split.has_test else None

    @cached_property
    def cv(self) -> Score | None:
        return self.score(self.unseen, self.is_validation) if self.is_validation.any() else None

    @cached_property
    def headline(self) -> Score:
        return self.score(self.unseen, self.is_headline)

    @cached_property
    def baseline(self) -> Score:
        return self.score(self.guess, self.is_headline)

    @cached_property
    def folds(self) -> list[Score]:
        split = self.design.split
        return [self.score(self.unseen, split.parts == part) for _, part in split.folds]

    def score(self, predicted: np.ndarray, rows: np.ndarray) -> Score:
        return Score.of(self.design.actual[rows], predicted[rows])


def assess(fit: Fit, without: Sequence[str] = ()) -> Accuracy:
    """Refit on each fold and on the training rows, leaving out the columns `without`."""
    # Once a part is left out, a total that was dropped beside it is of use again.
    return assess_slots(fit.factors, fit.design.recipe.model_slots(without) if without else fit.kept)


def assess_slots(factors: Factors, slots: Sequence[int]) -> Accuracy:
    return assess_solver(factors.design, lambda parts: factors.solve(parts, slots))


def assess_solver(design: Design, solve: Callable[[list[int]], np.ndarray]) -> Accuracy:
    """`solve` gives the coefficients that some parts of the split lead to."""
    split = design.split
    refits = [*split.folds, (split.training, split.count - 1 if split.has_test else -1)]
    coefficients = np.column_stack([solve(learned) for learned, _ in refits])
    refit_of = np.full(split.count + 1, -1)
    refit_of[[part for _, part in refits]] = range(len(refits))
    refit_of = refit_of[split.parts]

    learned, unseen = np.empty((2, len(design)))
    for rows in design.blocks():
        predictions = design.encode(rows) @ coefficients
        learned[rows], unseen[rows] = predictions[:, -1], predictions[np.arange(len(rows)), refit_of[rows]]
    unseen[refit_of < 0] = np.nan
    if design.recipe.target.function:
        factor = smearing((design.y - learned)[~split.is_test])
        learned, unseen = (factor * unlog(logs) for logs in (learned, unseen))

    sums, counts = np.bincount(split.parts, design.actual), np.bincount(split.parts)
    averages = [sums[parts].sum() / counts[parts].sum() for parts, _ in refits]
    return Accuracy(design, coefficients[:, -1], learned, unseen, np.array([*averages, np.nan])[refit_of])


def smearing(log_residuals: np.ndarray) -> float:
    """Duan's factor: undoing a log gives a median, and this lifts it to a mean."""
    return float(np.mean(unlog(log_residuals)))


def unlog(logs: np.ndarray) -> np.ndarray:
    return np.exp(np.minimum(logs, LARGEST_LOG))


def is_really_better(actual: np.ndarray, new: np.ndarray, old: np.ndarray, batches: np.ndarray) -> bool:
    """Whether `new` beats `old` on MAE or RMSE by more than noise, without losing on the other.

    Rows of one fold or period miss alike, so it must also win in most of the `batches`.
    """
    wins, loses = [], []
    for power in (1, 2):
        ours, theirs = np.abs(actual - new) ** power, np.abs(actual - old) ** power
        saved, margin = theirs - ours, power * WORTH_IT * theirs.mean()
        steady = np.mean(np.bincount(batches, saved)[np.unique(batches)] > 0) > MOST_BATCHES
        wins.append(steady and saved.mean() > max(margin, BEYOND_CHANCE * saved.std() / len(saved) ** 0.5))
        loses.append(saved.mean() < -power * TOLERATED * theirs.mean())
    return any(wins) and not any(loses)
