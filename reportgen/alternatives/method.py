"""What the other estimators have in common: straight lines, standardized, and a way to solve for them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from reportgen.fit import Design, FittedModel
from reportgen.fit.estimation import solve_design
from reportgen.fit.moments import union
from reportgen.validate import Accuracy, assess_refits, with_fine_folds


class Lines:
    """A design's least-squares problem, which any parts of the split can be asked for."""

    def __init__(self, design: Design) -> None:
        self.design, self.solution = design, solve_design(design)
        self._problems: dict[tuple[int, ...], Standardized] = {}

    def problem(self, parts: Sequence[int]) -> "Standardized":
        if tuple(parts) not in self._problems:
            self._problems[tuple(parts)] = Standardized(self, list(parts))
        return self._problems[tuple(parts)]


@dataclass(frozen=True)
class Method:
    name: str
    solve: Callable[["Standardized"], FittedModel]
    tuning: dict[str, Any] = field(default_factory=dict)

    def assess(self, lines: Lines) -> Accuracy:
        accuracy = assess_refits(lines.design, lambda parts: self.solve(lines.problem(parts)))
        return with_fine_folds(accuracy, lines.design, lambda design: self.assess(Lines(design)))


class Standardized:
    """`gram` is the columns' correlation matrix, and `pull` their correlations with the target."""

    def __init__(self, lines: Lines, parts: list[int]) -> None:
        self.design, self.solver, self.parts = lines.design, lines.solution.solver, parts
        self.moments = union(lines.solution.parts, parts)
        raw = self.moments.gram / self.moments.gram[0, 0]
        means = raw[0] * self.design.spec.intercept
        covariance = raw - np.outer(means, means)
        varies = np.diag(covariance) > 1e-12 * np.diag(raw)
        self.slots = [slot for slot in self.solver.kept if slot and varies[slot]]
        columns = [*self.slots, -1]
        self.means, self.sds = means[columns], np.sqrt(np.where(varies, np.diag(covariance), 1))[columns]
        correlation = covariance[np.ix_(columns, columns)] / np.outer(self.sds, self.sds)
        self.gram, self.pull = correlation[:-1, :-1], correlation[:-1, -1]

    @property
    def is_final(self) -> bool:
        """The model that may be saved, and not one that is only scored."""
        study = self.design.study
        return len(self.parts) == study.split.count and len(study) == len(study.columns.positions)

    @cached_property
    def components(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each principal component's variance, axis and covariance with the target, the largest first."""
        variances, axes = np.linalg.eigh(self.gram)
        real = np.flatnonzero(variances > 1e-12)[::-1]
        return variances[real], axes[:, real], axes[:, real].T @ self.pull

    @cached_property
    def least_squares(self) -> np.ndarray:
        variances, axes, pulls = self.components
        return axes @ (pulls / variances)

    def loss(self, weights: np.ndarray) -> float:
        """The mean squared miss, in variances of the target."""
        return float(1 - 2 * weights @ self.pull + weights @ self.gram @ weights)

    def rows(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The standardized rows themselves and their weights, for solvers that sums cannot serve."""
        rows = np.count_nonzero(np.isin(self.design.study.split.parts, self.parts))
        table, weights, start = np.empty((rows, len(self.means))), np.ones(rows), 0
        for block in self.design.blocks():
            chosen, (matrix, own) = np.isin(block.parts, self.parts), self.design.matrix(block, None)
            end = start + int(chosen.sum())
            table[start:end] = (matrix[:, [*self.slots, -1]][chosen] - self.means) / self.sds
            weights[start:end], start = 1 if own is None else own[chosen], end
        return table[:, :-1], table[:, -1], weights / weights.mean()

    def scaled(self, weights: np.ndarray) -> np.ndarray:
        """(slots, k) coefficients of `Design.matrix` from (standardized columns, k) weights."""
        beta = np.zeros((len(self.design.recipe.slots), weights.shape[1]))
        beta[self.slots] = weights * (self.sds[-1] / self.sds[:-1, None])
        beta[0] = self.means[-1] - self.means[:-1] @ beta[self.slots]
        return beta

    def model(self, weights: np.ndarray, offset: float = 0.0) -> FittedModel:
        """`offset` is a constant fitted on the standardized target."""
        beta = self.scaled(weights[:, None])[:, 0]
        beta[0] += offset * self.sds[-1]
        model = self.solver.model(beta[self.solver.kept], [])
        return replace(
            model, coefficients=self.solver.average_absent_levels(model.coefficients, self.moments.gram)
        )
