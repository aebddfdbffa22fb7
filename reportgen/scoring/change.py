"""Why the target's average has moved since training."""

from dataclasses import dataclass

import numpy as np

from reportgen.scoring.observed import Observed, weights_of
from reportgen.scoring.predict import Predictions
from reportgen.scoring.saved import SavedModel
from reportgen.spec.basis import take
from reportgen.spec.variables import glance
from reportgen.table import Table

MOST_ROWS = 200_000


@dataclass(frozen=True)
class Move:
    column: str
    amount: float  # in the target's units
    mean_before: float | None  # the column's own average, if it is a number
    mean_now: float | None
    is_time: bool  # it stands for the trend and the season


@dataclass(frozen=True)
class Change:
    """`before` plus the moves, `together` and `unexplained` is `now`. With no outcomes, of predictions."""

    before: float
    now: float
    moves: list[Move]  # the largest first
    together: float  # what the drivers do in combination, and through their spread on a curved scale
    unexplained: float | None


def change(model: SavedModel, table: Table, found: Predictions, seen: Observed | None) -> Change | None:
    weights, before, fitted = weights_of(model, table), model.averages, model.fitted
    every = seen.positions if seen else np.flatnonzero(np.isfinite(found.predicted) & (weights > 0))
    if not len(every):
        return None
    rows = every if len(every) <= MOST_ROWS else glance(every)

    def average(values: np.ndarray) -> float:
        return float(np.average(values, weights=weights[rows]))

    values, linear = take(found.complete, rows), found.linear[rows]
    parts = fitted.contributions(values)
    if model.exposure:
        parts[model.exposure] = linear - fitted.linear(model.recipe.encode(values, len(rows)), values)
    slope = _logarithmic_mean(before.slope, average(fitted.family.slope(linear, fitted.correction)))
    amounts = {name: slope * (average(parts[name]) - usual) for name, usual in before.contributions.items()}
    moves = [
        Move(name, amount, *_own_means(model, name, found, rows), is_time=False)
        for name, amount in amounts.items()
        if name not in model.training.calendar
    ]
    # A date, its month and its quarter trade off freely, so only their sum means anything.
    if calendar := [amounts[name] for name in model.training.calendar if name in amounts]:
        moves.append(Move(str(model.training.time), sum(calendar), None, None, is_time=True))
    predicted = float(np.average(found.predicted[every], weights=weights[every]))
    together = predicted - before.predicted - sum(move.amount for move in moves)
    moves.sort(key=lambda move: -abs(move.amount))
    if seen is None:
        return Change(before.predicted, predicted, moves, together, None)
    actual = seen.average(seen.actual)
    return Change(
        before.actual, actual, moves, together, actual - predicted - (before.actual - before.predicted)
    )


def _own_means(
    model: SavedModel, name: str, found: Predictions, rows: np.ndarray
) -> tuple[float | None, float | None]:
    variable = model.recipe.variables.get(name)
    if not variable or variable.kind != "number" or np.isnan(found.values[name][rows]).all():
        return None, None
    return variable.mean, float(np.nanmean(found.values[name][rows]))


def _logarithmic_mean(a: float, b: float) -> float:
    """The slope between two points of an exponential, which makes the moves of a logged model add up."""
    return (a + b) / 2 if min(a, b) <= 0 or np.isclose(a, b, atol=0) else float((b - a) / np.log(b / a))
