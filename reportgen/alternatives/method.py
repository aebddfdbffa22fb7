"""What every model has in common: a recipe, tuned settings, and a way to solve for coefficients."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from reportgen.design import Recipe
from reportgen.fit import Accuracy, Factors, Fit
from reportgen.fit.accuracy import assess_solver
from reportgen.fit.triangles import ALIASED, triangle

Solver = Callable[[Factors, Sequence[int]], np.ndarray]


@dataclass(frozen=True)
class Method:
    """`solve(factors, parts)` gives (slots,) coefficients in the data's units from those parts alone."""

    name: str
    recipe: Recipe
    solve: Solver
    tuning: dict[str, Any] = field(default_factory=dict)

    def factors_for(self, fit: Fit) -> Factors:
        """The fit's rows, encoded by this method's recipe."""
        return (
            fit.factors
            if self.recipe == fit.design.recipe
            else Factors.of(replace(fit.design, recipe=self.recipe))
        )

    def assess(self, factors: Factors) -> Accuracy:
        return assess_solver(factors.design, lambda parts: self.solve(factors, parts))


class Standardized:
    """Some parts of the split, as a small least-squares problem in standardized columns.

    `x` and `y` are rows of a factor, scaled so that x'x is the correlation matrix and
    |y - x b|² the mean squared miss, in standard deviations of the target.
    """

    @classmethod
    def of(cls, factors: Factors, parts: Sequence[int]) -> "Standardized":
        return factors.once((cls, *parts), lambda: cls(factors, parts))

    def __init__(self, factors: Factors, parts: Sequence[int]) -> None:
        self.factors, self.parts = factors, parts
        factor, intercept = factors.union(parts), factors.design.recipe.intercept
        spreads = np.linalg.norm(factor[int(intercept) :], axis=0)
        varies = spreads > ALIASED * np.linalg.norm(factor, axis=0)
        self.slots = [slot for slot in factors.independent if slot and varies[slot]]
        columns = [*self.slots, -1]
        spreads = np.where(varies, spreads, 1)[columns]
        reduced = triangle(factor[int(intercept) :, columns] / spreads)
        self.x, self.y = reduced[:, :-1], reduced[:, -1]
        self.means = factor[0, columns] / factor[0, 0] * intercept
        self.sds = spreads / abs(factor[0, 0])

    @cached_property
    def gram(self) -> np.ndarray:
        return self.x.T @ self.x

    @cached_property
    def components(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each principal component's variance, axis and covariance with the target, the largest first."""
        variances, axes = np.linalg.eigh(self.gram)
        real = np.flatnonzero(variances > 1e-12)[::-1]
        return variances[real], axes[:, real], axes[:, real].T @ (self.x.T @ self.y)

    def rows(self) -> tuple[np.ndarray, np.ndarray]:
        """The standardized rows themselves, for solvers that a factor cannot serve."""
        design = self.factors.design
        rows = np.flatnonzero(np.isin(design.split.parts, self.parts))
        table, start = np.empty((len(rows), len(self.means))), 0
        for block in design.blocks(rows):
            table[start : start + len(block)] = (
                design.matrix(block)[:, [*self.slots, -1]] - self.means
            ) / self.sds
            start += len(block)
        return table[:, :-1], table[:, -1]

    def scaled(self, weights: np.ndarray) -> np.ndarray:
        """(slots, k) coefficients of `Design.matrix` from (standardized columns, k) weights."""
        beta = np.zeros((len(self.factors.design.recipe.slots), weights.shape[1]))
        beta[self.slots] = weights * (self.sds[-1] / self.sds[:-1, None])
        beta[0] = self.means[-1] - self.means[:-1] @ beta[self.slots]
        return beta

    def coefficients(self, weights: np.ndarray, offset: float = 0.0) -> np.ndarray:
        """In the data's own units. `offset` is a constant fitted on the standardized target."""
        beta = self.scaled(weights[:, None])[:, 0]
        beta[0] += offset * self.sds[-1]
        return self.factors.average_absent_levels(self.factors.design.unscaled(beta), self.parts)
