"""Scores of predictions, and the one rule for calling a model better than another."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from reportgen.spec.variables import root_mean_square

ROUNDING = 1e-13  # misses this small beside the target are the arithmetic's own
SURE = 1e-12  # a stated chance is kept this far from 0 and 1, where a wrong one would cost without limit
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
    brier: float | None = None  # these three are for a yes or no
    log_loss: float | None = None
    auc: float | None = None

    @classmethod
    def of(
        cls,
        actual: np.ndarray,
        predicted: np.ndarray,
        weights: np.ndarray | None = None,
        is_chance: bool = False,
    ) -> "Score":
        misses = actual - predicted
        if np.abs(misses).max() <= ROUNDING * np.abs(actual).max():
            misses = 0 * misses
        rmse, mae = root_mean_square(misses, weights), float(np.average(np.abs(misses), weights=weights))
        spread = root_mean_square(actual - np.average(actual, weights=weights), weights)
        r2 = 1 - (rmse / spread) ** 2 if actual.min() < actual.max() else None
        if not is_chance:
            return cls(len(actual), r2, rmse, mae)
        loss = float(np.average(log_losses(actual, predicted), weights=weights))
        return cls(len(actual), r2, rmse, mae, rmse**2, loss, _auc(actual, predicted, weights))


def log_losses(actual: np.ndarray, chance: np.ndarray) -> np.ndarray:
    chance = np.clip(chance, SURE, 1 - SURE)
    return -special.xlogy(actual, chance) - special.xlog1py(1 - actual, -chance)


def _auc(actual: np.ndarray, chance: np.ndarray, weights: np.ndarray | None) -> float | None:
    """How often a yes is given a higher chance than a no; a tie counts half."""
    ranks, weights = (
        np.unique(chance, return_inverse=True)[1],
        np.ones(len(actual)) if weights is None else weights,
    )
    yes, no = np.bincount(ranks, weights * actual), np.bincount(ranks, weights * (1 - actual))
    return float(yes @ (np.cumsum(no) - no / 2) / (yes.sum() * no.sum())) if yes.any() and no.any() else None


def is_really_better(
    actual: np.ndarray,
    new: np.ndarray,
    old: np.ndarray,
    batches: np.ndarray,
    weights: np.ndarray | None = None,
    is_chance: bool = False,
) -> bool:
    """Whether `new` beats `old` on one of two measures by more than noise, without losing on the other.

    They are the MAE and the RMSE, or for a yes or no the log loss and the Brier score. Rows of one fold or
    period miss alike, so it must also win in most of the `batches`.
    """
    unit, weight = np.abs(actual).max() or 1, 1 if weights is None else weights / weights.mean()
    first = [log_losses(actual, own) if is_chance else np.abs(actual - own) / unit for own in (new, old)]
    second = [((actual - own) / unit) ** 2 for own in (new, old)]
    wins, loses = [], []
    for power, (ours, theirs) in enumerate((first, second), 1):
        saved, before = weight * (theirs - ours), np.mean(weight * theirs)
        steady = np.mean(np.bincount(batches, saved)[np.unique(batches)] > 0) > MOST_BATCHES
        margin = max(power * WORTH_IT * before, BEYOND_CHANCE * saved.std() / len(saved) ** 0.5)
        wins.append(steady and saved.mean() > margin)
        loses.append(saved.mean() < -power * TOLERATED * before)
    return any(wins) and not any(loses)
