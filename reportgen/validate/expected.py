"""The headline: the miss to expect on new rows, and how sure that figure is."""

from dataclasses import dataclass

import numpy as np

from reportgen.spec.variables import root_mean_square
from reportgen.study import Study

SPELLS = 30  # that a period is cut into
IN_PERCENT = 1.5  # misses that grow this much from low predictions to high ones are better told in percent


@dataclass(frozen=True)
class Expected:
    """From every held-out row, with the search's optimism added back."""

    rows: int
    r2: float | None
    rmse: float
    mae: float
    mae_low: float  # its 95% range
    mae_high: float
    percent: float | None  # the typical miss as a share of the prediction, where misses grow with size
    baseline_mae: float
    optimism: float  # the share by which the folds' misses were raised


def relative_error(study: Study, rows: np.ndarray, sizes: np.ndarray) -> float:
    """The standard error of the average of those rows' misses, as a share of it."""
    weights = np.ones(len(sizes)) if study.weights is None else study.weights[rows]
    pulls = weights * sizes / (weights @ sizes or 1) - weights / weights.sum() * sizes.any()
    # Rows of one spell of time, or of one group, miss alike, so they count as one.
    if study.split.kind == "time" and study.periods is not None:
        pulls = np.bincount(study.periods[rows] * SPELLS // (study.periods.max() + 1), pulls)
    elif study.groups is not None:
        pulls = np.bincount(study.groups[rows], pulls)
    return root_mean_square(pulls) * len(pulls) ** 0.5


def in_percent(
    actual: np.ndarray, predicted: np.ndarray, sizes: np.ndarray, weights: np.ndarray | None
) -> float | None:
    if actual.min() <= 0 or len(actual) < 30:
        return None
    low, high = np.quantile(predicted, [1 / 3, 2 / 3])
    ends = [predicted <= low, predicted >= high]
    growth, rise = (own[ends[1]].mean() / (own[ends[0]].mean() or np.inf) for own in (sizes, predicted))
    if growth < max(IN_PERCENT, max(rise, 0) ** 0.5):
        return None
    return float(np.average(sizes / np.maximum(predicted, actual.min()), weights=weights))
