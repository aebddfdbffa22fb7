"""The one model that is checked, explained, saved, and predicts."""

from dataclasses import dataclass

import numpy as np

from reportgen.fit.family import Family, family_of
from reportgen.spec import ModelSpec, Recipe, Values


@dataclass(frozen=True, eq=False)
class GroupEffects:
    """An intercept for each level of an absorbed column, on the linear scale."""

    column: str
    effects: np.ndarray  # (levels,), shrunken; NaN for a level that the fit had no row of
    variances: np.ndarray  # (levels,) of those estimates
    variance: float  # of a new level's effect, beyond what `if_new` says
    if_new: np.ndarray  # (slots,): what a row's own columns say about the effect of a new level

    def of(self, codes: np.ndarray, matrix: np.ndarray | None = None) -> np.ndarray:
        """Without the rows' `matrix`, a new level has no effect."""
        effects = np.append(self.effects, np.nan)[codes]
        if (is_new := np.isnan(effects)).any():
            effects[is_new] = 0 if matrix is None else matrix[is_new, : len(self.if_new)] @ self.if_new
        return effects


@dataclass(frozen=True, eq=False)
class FittedModel:
    recipe: Recipe
    coefficients: np.ndarray  # (slots,) in the data's own units; zero for a slot that is not in the fit
    groups: tuple[GroupEffects, ...] = ()
    correction: float = 0.0  # see `Family.mean`
    limits: tuple[float, float] = (-np.inf, np.inf)  # of a prediction

    @property
    def spec(self) -> ModelSpec:
        return self.recipe.spec

    @property
    def family(self) -> Family:
        return family_of(self.spec)

    def fenced_columns(self, time: str | None) -> list[str]:
        """Those that a guarded model does not follow far outside their training range."""
        numbers = [
            name for name, own in self.recipe.variables.items() if own.kind == "number" and name != time
        ]
        return numbers if self.spec.is_guarded else []

    def linear(self, matrix: np.ndarray, values: Values) -> np.ndarray:
        """(rows,): the linear predictor, without any exposure."""
        linear = matrix[:, : len(self.coefficients)] @ self.coefficients
        for group in self.groups:
            linear += group.of(values[group.column], matrix)
        return linear

    def mean(self, linear: np.ndarray) -> np.ndarray:
        return self.family.mean(linear, self.correction)

    def predict(self, linear: np.ndarray) -> np.ndarray:
        return np.clip(self.mean(linear), *self.limits)

    def contributions(self, values: Values) -> dict[str, np.ndarray]:
        """For each column, (rows,): how far it moves the linear predictor from the average row's."""
        found = {group.column: group.of(values[group.column]) for group in self.groups}
        for basis, span in zip(self.recipe.bases, self.recipe.spans.values(), strict=True):
            for part, own in zip(
                basis.term, basis.contributions(values, self.coefficients[span]), strict=True
            ):
                found[part.column] = found.get(part.column, 0) + own
        return {column: found[column] for column in self.spec.columns}
