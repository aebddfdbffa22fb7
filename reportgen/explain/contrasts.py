"""The one way to compute an effect: the average change in the prediction, with a delta-method range."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import add
from typing import Any, Literal

import numpy as np

from reportgen.fit import Block, Estimate, Fit, FittedModel
from reportgen.spec import Term, Variable
from reportgen.spec.basis import Basis, estimates_key
from reportgen.spec.variables import BLANK, OTHER, root_mean_square

Operation = Literal["set", "add", "scale", "cap", "floor"]
OPERATIONS = {"add": np.add, "scale": np.multiply, "cap": np.minimum, "floor": np.maximum}


@dataclass(frozen=True)
class Move:
    """A change to one column. To set a category, `value` is a position in its levels."""

    column: str
    operation: Operation
    value: float
    terms: Collection[Term] | None = None  # only these follow it, so that a season can move without the trend

    def apply(self, values: np.ndarray, variable: Variable) -> np.ndarray:
        if self.operation == "set":
            return np.full(len(values), self.value, values.dtype)
        if not variable.levels:
            return OPERATIONS[self.operation](values, self.value)
        # Numbers that the model reads as levels move to the nearest one.
        numbers = np.array([np.nan if level in (BLANK, OTHER) else float(level) for level in variable.levels])
        gaps = np.abs(OPERATIONS[self.operation](numbers, self.value)[:, None] - numbers)
        nearest = np.where(
            np.isnan(numbers), np.arange(len(numbers)), np.nan_to_num(gaps, nan=np.inf).argmin(axis=1)
        )
        return nearest[values].astype(values.dtype)


Scenario = Sequence[Move]
Factors = dict[Term, list[np.ndarray]]  # the columns of each part of some terms


@dataclass(frozen=True)
class Question:
    """Two scenarios, and how the change between them is described."""

    after: Scenario
    before: Scenario
    words: dict[str, Any]


@dataclass(frozen=True)
class Total:
    """The weighted sum of some rows' predictions, and its gradient. Those of several blocks add up."""

    weight: float
    value: float
    gradient: np.ndarray  # (slots,)
    level_gradients: tuple[np.ndarray, ...]  # (levels,) for each absorbed column that a scenario moves
    rows: tuple[np.ndarray, np.ndarray] | None = None  # of one block: each row's part in `weight` and `value`

    def __add__(self, other: "Total") -> "Total":
        levels = tuple(map(add, self.level_gradients, other.level_gradients))
        return Total(
            self.weight + other.weight, self.value + other.value, self.gradient + other.gradient, levels
        )


@dataclass(frozen=True)
class Contrast:
    """What a change does to the average row that it applies to."""

    change: Estimate  # in the target's units
    relative: Estimate | None  # as a share of `before`, for a target that is never negative
    before: float
    weight: float  # the rows, or the cases that they stand for
    gradient: np.ndarray  # (slots,) of `change`


class Encoded:
    """Some rows under a model, ready to be changed."""

    def __init__(self, model: FittedModel, block: Block) -> None:
        self.model, self.block, self.matrix = model, block, model.recipe.encode(block.values, len(block))
        self.linear = model.linear(self.matrix, block.values) + block.offset
        self.weights = np.ones(len(block)) if block.weights is None else block.weights
        self._as_now: dict[Term, tuple[list[np.ndarray], np.ndarray]] = {}

    def totals(
        self, after: Scenario, before: Scenario, rows: np.ndarray | None = None
    ) -> tuple[Total, Total]:
        """Of the chosen `rows`, less those that the change means nothing for."""
        applies = np.ones(len(self.block), dtype=bool) if rows is None else rows.copy()
        for move in (move for move in (*after, *before) if move.operation != "set"):
            if (key := estimates_key(move.column)) in self.block.values:
                applies &= np.isnan(self.block.values[key])  # a blank stays blank
            if self.model.recipe.variables[move.column].kind == "year":
                applies &= self.block.values[move.column] != 0
        worlds = [self._moved(scenario) for scenario in (after, before)]
        applies &= np.isfinite(worlds[0][0] + worlds[1][0])
        moved = [
            name for name in self.model.spec.absorbed if any(m.column == name for m in (*after, *before))
        ]
        new, old = (self._total(*world, applies, moved) for world in worlds)
        return new, old

    def _moved(self, scenario: Scenario) -> tuple[np.ndarray, Factors, dict[str, np.ndarray]]:
        """The linear predictor, the terms whose columns have changed, and every column's values."""
        model, recipe, values = self.model, self.model.recipe, dict(self.block.values)
        linear, bases = self.linear, dict[Term, Basis]()
        for move in scenario:
            values[move.column] = move.apply(values[move.column], recipe.variables[move.column])
            if move.operation == "set" and move.terms is None and estimates_key(move.column) in values:
                values[estimates_key(move.column)] = np.full(len(linear), np.nan)
            bases |= {
                b.term: b
                for b in recipe.bases_with[move.column]
                if move.terms is None or b.term in move.terms
            }
        columns, names = {}, {move.column for move in scenario}
        with np.errstate(all="ignore"):
            for term, basis in bases.items():
                coefficients = model.coefficients[recipe.spans[term]]
                factors, before = self._term_as_now(basis, coefficients)
                columns[term] = [
                    basis.factor(i, values) if part.column in names else factors[i]
                    for i, part in enumerate(term)
                ]
                linear = linear + (basis.value(columns[term], coefficients) - before)
        for group in model.groups:
            if values[group.column] is not (old := self.block.values[group.column]):
                linear = linear + group.of(values[group.column]) - group.of(old)
        return linear, columns, values

    def _term_as_now(self, basis: Basis, coefficients: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
        if basis.term not in self._as_now:
            span = self.model.recipe.spans[basis.term]
            factors = basis.factors(self.block.values) if len(basis.term) > 1 else [self.matrix[:, span]]
            self._as_now[basis.term] = factors, basis.value(factors, coefficients)
        return self._as_now[basis.term]

    def _total(
        self,
        linear: np.ndarray,
        columns: Factors,
        values: dict,
        applies: np.ndarray,
        moved: list[str],
    ) -> Total:
        model, recipe, is_all = self.model, self.model.recipe, applies.all()
        weights, linear = (
            (self.weights, linear) if is_all else (self.weights * applies, np.where(applies, linear, 0))
        )
        pulls = weights * model.family.slope(linear, model.correction)
        is_as_now = is_all and (model.family.is_additive or linear is self.linear)
        gradient = self._gradient_now.copy() if is_as_now else pulls @ self.matrix
        for term, new in columns.items():
            gradient[recipe.spans[term]] = Basis.total(
                new if is_all else [np.where(applies[:, None], own, 0) for own in new], pulls
            )
        levels = tuple(np.bincount(values[name], pulls, len(recipe.variables[name].levels)) for name in moved)
        each = weights * model.mean(linear)
        return Total(float(weights.sum()), float(each.sum()), gradient, levels, (weights, each))

    @cached_property
    def _gradient_now(self) -> np.ndarray:
        model = self.model
        return (self.weights * model.family.slope(self.linear, model.correction)) @ self.matrix


class Population(Encoded):
    """Rows that effects are averaged over."""

    def __init__(self, fit: Fit, block: Block) -> None:
        super().__init__(fit.model, block)
        self.fit = fit

    @classmethod
    def of(cls, fit: Fit, rows: np.ndarray) -> "Population":
        return cls(fit, fit.design.block(rows))

    def contrast(
        self, after: Scenario, before: Scenario = (), rows: np.ndarray | None = None
    ) -> Contrast | None:
        (new, old), error = self.totals(after, before, rows), 0.0
        if new.weight and (unseen := 1 - len(self.block) / self.fit.study.size) > 0 and new.rows and old.rows:
            # These rows are a sample, so their average is itself a little off.
            gaps = new.rows[1] - old.rows[1] - new.rows[0] * (new.value - old.value) / new.weight
            error = root_mean_square(gaps) * (len(gaps) * unseen) ** 0.5
        return contrast_of(self.fit, [(new, old)], [*after, *before], error)


def contrast_of(
    fit: Fit, totals: list[tuple[Total, Total]], moves: Scenario, sampling_error: float = 0.0
) -> Contrast | None:
    """From each block's totals after and before the `moves`. None if they apply to no row."""
    after, before = (reduce(add, side) for side in zip(*totals, strict=True))
    if not before.weight:
        return None
    groups = [group for group in fit.model.groups if any(move.column == group.column for move in moves)]

    def figure(value: float, new: float, old: float) -> tuple[float, np.ndarray, float]:
        """With its gradient and further error, if it moves by `new` and `old` for each unit of the totals."""
        pairs = zip(groups, after.level_gradients, before.level_gradients, strict=True)
        levels = sum(float(group.variances @ (new * a - old * b) ** 2) for group, a, b in pairs)
        gradient = new * after.gradient - old * before.gradient
        return value, gradient, np.hypot(levels**0.5, new * sampling_error)

    share = 1 / before.weight
    figures = [figure((after.value - before.value) * share, share, share)]
    if fit.study.target.low >= 0 and min(after.value, before.value) > 0:
        figures.append(figure(np.log(after.value / before.value), 1 / after.value, 1 / before.value))
    values, gradients, errors = map(np.array, zip(*figures, strict=True))
    (change, *logs), relative = fit.estimates(gradients, values, further_error=errors), None
    for log in logs:
        value, low, high = np.expm1(np.minimum([log.value, log.low, log.high], 50)).tolist()
        relative = replace(log, value=value, low=low, high=high, std_error=log.std_error * (1 + value))
    return Contrast(
        change,
        relative,
        before.value * share,
        before.weight,
        (after.gradient - before.gradient) * share,
    )
