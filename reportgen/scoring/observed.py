"""The new rows that have both an outcome and a prediction."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from reportgen.errors import ReportgenError
from reportgen.scoring.course import Leans, Losses, Stretch
from reportgen.scoring.new_rows import read_column
from reportgen.scoring.predict import Predictions
from reportgen.scoring.saved import SavedModel
from reportgen.scoring.yardstick import period_of
from reportgen.spec import Variable
from reportgen.spec.basis import take
from reportgen.spec.variables import glance
from reportgen.study.periods import DATED_SHARE
from reportgen.table import Table
from reportgen.validate import Score

# An average miss matters from this share of the usual RMSE, or of the expected total.
LEAN_OF_RMSE, LEAN_OF_TOTAL = 0.25, 0.1
GROSS_LEAN = 0.2  # share of the expected total that upsets any plan, however poor the past forecasts were


@dataclass(frozen=True, eq=False)
class Observed:
    """Row i is row `positions[i]` of the table. Arrays are (rows,)."""

    model: SavedModel
    found: Predictions  # for every row of the table
    positions: np.ndarray
    actual: np.ndarray
    predicted: np.ndarray
    weights: np.ndarray
    periods: np.ndarray | None  # places in `moments`; a row without a date counts with the first
    moments: pd.Index

    @classmethod
    def of(
        cls, model: SavedModel, table: Table, found: Predictions, when: pd.Series | None
    ) -> "Observed | None":
        actual, weights = _actual(model, table), weights_of(model, table)
        rows = np.flatnonzero(np.isfinite(actual + found.predicted) & (weights > 0))
        if not len(rows):
            return None
        periods, moments = None, pd.Index([])
        if when is not None and when.iloc[rows].notna().mean() >= DATED_SHARE:
            codes, moments = pd.factorize(period_of(when.iloc[rows]), sort=True)
            periods = np.maximum(codes, 0)
        return cls(model, found, rows, actual[rows], found.predicted[rows], weights[rows], periods, moments)

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def is_chance(self) -> bool:
        return self.model.event is not None

    def during(self, stretch: Stretch | None) -> np.ndarray | slice:
        if stretch is None or self.periods is None:
            return slice(None)
        return (self.periods >= stretch.start) & (self.periods < stretch.end)

    def score(self, stretch: Stretch | None = None) -> Score:
        rows = self.during(stretch)
        return Score.of(self.actual[rows], self.predicted[rows], self.weights[rows], self.is_chance)

    def average(self, values: np.ndarray, stretch: Stretch | None = None) -> float:
        rows = self.during(stretch)
        return float(np.average(values[rows], weights=self.weights[rows]))

    def by_period(self, values: np.ndarray) -> np.ndarray:
        assert self.periods is not None
        return np.bincount(self.periods, self.weights * values) / np.bincount(self.periods, self.weights)

    def share_of(self, gap: float, expected: float) -> float | None:
        """A percentage means something only for a target that starts at zero."""
        return gap / expected if self.model.bounds[0] == 0 and expected > 0 else None

    @cached_property
    def usual_miss(self) -> np.ndarray:
        return self.model.yardstick.gauge.expected(self.predicted)

    @cached_property
    def sample(self) -> np.ndarray:
        """The rows that are encoded again, for a refit."""
        return np.unique(glance(np.arange(len(self))))

    @cached_property
    def sample_values(self) -> dict[str, np.ndarray]:
        return take(self.found.complete, self.positions[self.sample])

    def losses(self, limit: float) -> Losses:
        stick, weights = self.model.yardstick, self.weights / self.weights.mean()
        return Losses(
            *stick.gauge.losses(self.actual, self.predicted, weights), self.periods, stick.loss, limit
        )

    @cached_property
    def leans(self) -> Leans:
        stick, unit = self.model.yardstick, self.average(self.usual_miss)
        limit = LEAN_OF_RMSE * (stick.lean.row + stick.lean.period) ** 0.5
        gross = np.inf
        if share := self.share_of(unit, self.average(self.predicted)):
            limit, gross = min(limit, LEAN_OF_TOTAL / share), GROSS_LEAN / share
        values, weights = stick.gauge.leans(self.actual, self.predicted, self.weights / self.weights.mean())
        return Leans(
            values, weights, self.periods, stick.lean, limit, gross, (self._model_error() / unit) ** 2
        )

    def _model_error(self) -> float:
        """What the errors of the slopes and the groups can make of the average prediction.

        The constant's is left to the held-out rows: beside absorbed groups it is large, and cancels out.
        """
        fitted, ranges, values = self.model.fitted, self.model.ranges, self.sample_values
        shares = self.weights[self.sample] / self.weights[self.sample].sum()
        middle = np.concatenate([[0], *(shares @ basis.apply(values) for basis in fitted.recipe.bases)])
        variance = ranges.leverage.at(middle[None])[0] * ranges.usual_weight
        error = ranges.residual_sd * variance**0.5
        for group in fitted.groups:
            levels = np.bincount(values[group.column] + 1, shares, len(group.variances) + 1)[1:]
            error = np.hypot(error, np.nansum(levels**2 * group.variances) ** 0.5)
        linear = self.found.linear[self.positions[self.sample]]
        return float(error * shares @ fitted.family.slope(linear, fitted.correction))


def weights_of(model: SavedModel, table: Table) -> np.ndarray:
    """Rows count alike if the table has no weights."""
    if not model.weights or not table.match(model.weights):
        return np.ones(len(table.frame))
    return np.maximum(np.nan_to_num(read_column(model, table, Variable(model.weights, "number"))), 0)


def _actual(model: SavedModel, table: Table) -> np.ndarray:
    if not (name := table.match(model.target)):
        return np.full(len(table.frame), np.nan)
    if not model.event:
        return read_column(model, table, Variable(model.target, "number"))
    actual, cells = model.event.read(table.frame[name]), table.frame[name]
    if 2 * np.isfinite(actual).sum() < cells.notna().sum():
        known = ", ".join(map(repr, (*model.event.values, *model.event.others)[:4]))
        raise ReportgenError(
            f"The model learned {name!r} with the values {known}, but most rows now hold others. "
            "Spell them alike, or name those that mean a blank with --missing."
        )
    return actual
