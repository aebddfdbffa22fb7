"""Sums of misses, from which scores follow. Those of a table's pieces add up."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from reportgen.study import Study
from reportgen.validate.scores import Score, log_losses


def miss_sums(study: Study, predicted: np.ndarray, is_chance: bool) -> np.ndarray:
    """(7, parts): rows, weight, the target and its square, the miss and its square, and the log loss."""
    is_scored, target = ~np.isnan(predicted), study.target
    weights = is_scored * (1.0 if study.weights is None else study.weights)
    predicted = np.where(is_scored, predicted, target.mean)
    centred, misses = (study.actual - target.mean) / target.sd, (study.actual - predicted) / target.sd
    losses = log_losses(study.actual, predicted) if is_chance else 0
    columns = [
        is_scored,
        weights,
        *(weights * own for own in (centred, centred**2, np.abs(misses), misses**2, losses)),
    ]
    return np.array([np.bincount(study.split.parts, own, study.split.count) for own in columns])


def with_sums(sampled: Score, sums: np.ndarray, parts: Sequence[int], unit: float) -> Score:
    """A score of every row of those parts. The AUC is no sum, and stays that of the sample."""
    rows, weight, *totals = sums[:, list(parts)].sum(axis=1).tolist()
    mean, square, size, missed, loss = (total / weight for total in totals)
    r2 = 1 - missed / (square - mean**2) if sampled.r2 is not None else None
    score = replace(sampled, rows=round(rows), r2=r2, rmse=unit * missed**0.5, mae=unit * size)
    return score if sampled.brier is None else replace(score, brier=score.rmse**2, log_loss=loss)
