"""A model as fitted on a study's rows, and any estimate or test that follows from it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special
from scipy.linalg import solve_triangular

from reportgen.fit.absorption import LevelEffects
from reportgen.fit.covariance import ALONE, Covariance, Covariances, Scores
from reportgen.fit.design import Design
from reportgen.fit.fitted_model import FittedModel
from reportgen.fit.moments import Moments
from reportgen.fit.rank import Dependency
from reportgen.fit.row_pass import Rows
from reportgen.fit.solver import Solver
from reportgen.spec import ModelSpec, Recipe
from reportgen.study import Study

CLEAR = 0.05
BLUNT = 3  # times as many slots in all as in a column's own terms
EXACT = 1e-12  # misses this small beside the target's size are rounding, so tests on them are noise


@dataclass(frozen=True)
class Estimate:
    """A figure with its 95% interval. An exact fit has no `p_value`."""

    value: float
    std_error: float
    p_value: float | None
    low: float
    high: float
    is_clear: bool


@dataclass(frozen=True, eq=False)
class Fit:
    solver: Solver
    model: FittedModel
    parts: list[Moments]  # of each part of the split, at the final working response
    whole: Moments
    beta: np.ndarray  # (kept,) on the scale of `Design.matrix`
    levels: list[LevelEffects]  # for each absorbed column
    scores: Scores
    rows: Rows
    errors: str
    covariances: Covariances
    dependencies: list[Dependency]
    separated: tuple[int, ...]  # slots that a weak prior keeps finite
    stated: dict[str, Any] = field(default_factory=dict)  # a fitted result's own figures, which outrank ours

    @property
    def design(self) -> Design:
        return self.solver.design

    @property
    def study(self) -> Study:
        return self.design.study

    @property
    def recipe(self) -> Recipe:
        return self.design.recipe

    @property
    def spec(self) -> ModelSpec:
        return self.design.spec

    @property
    def kept(self) -> list[int]:
        """The slots in the fit."""
        return self.solver.kept

    @cached_property
    def columns(self) -> list[str]:
        """The spec's columns, less those that follow from others."""
        return [name for name in self.spec.columns if name in self.spec.absorbed or self.slots_of(name)]

    @property
    def df_resid(self) -> int:
        return max(round(self.scores.df), 1)

    @property
    def terms(self) -> float:
        """How many free coefficients the model amounts to."""
        return self.study.size - self.scores.df

    @property
    def df_model(self) -> int:
        return self.stated.get("df_model", self.study.size - self.df_resid - self.spec.intercept)

    @property
    def residual_sd(self) -> float:
        return float(self.scores.variance**0.5 * self.design.scaling[1][-1])

    @cached_property
    def predicted(self) -> np.ndarray:
        """(rows,): the fitted values in the target's own units."""
        return self.model.predict(self.rows.linear)

    @cached_property
    def centred_gram(self) -> np.ndarray:
        """(slots + 1, slots + 1): that of [1 X z] about the columns' averages."""
        gram = self.whole.gram
        return gram - np.outer(gram[0], gram[0]) / gram[0, 0]

    @cached_property
    def is_exact(self) -> bool:
        spread = self.design.scaling[1][-1] * (self.whole.gram[0, 0] / self.study.size) ** 0.5
        # Absorbed columns are solved from sums of squares, which keep half of the digits.
        tolerance = EXACT**0.5 if self.spec.absorbed else EXACT
        return self.model.family.is_linear and self.residual_sd <= max(tolerance * spread, self._rounding)

    @cached_property
    def _rounding(self) -> float:
        return float(4 * np.finfo(float).eps * np.abs(self.rows.linear).max())

    @cached_property
    def standardized(self) -> np.ndarray:
        if self.is_exact:
            return np.zeros(len(self.study))
        return self.rows.residuals / self.residual_sd / np.sqrt(self._room)

    @cached_property
    def cooks(self) -> np.ndarray:
        return self.standardized**2 * self.rows.leverage / self._room / self.terms

    @cached_property
    def _room(self) -> np.ndarray:
        return np.where(self.rows.leverage > ALONE, np.inf, 1 - self.rows.leverage)

    def directions(self, gradients: np.ndarray) -> np.ndarray:
        """(estimates, kept): gradients in the coefficients, carried to the basis of the covariances.

        They are in units of `Design.scaling`'s target scale.
        """
        return self._carried(gradients, self.scores.back)

    def _carried(self, gradients: np.ndarray, onto: np.ndarray) -> np.ndarray:
        """Most effects touch few slots, so the others' rows of `onto` are not read."""
        centre, scale = self.design.scaling
        scaled = ((gradients - gradients[:, :1] * centre[:-1]) / scale[:-1])[:, self.kept]
        touched = np.flatnonzero(scaled.any(axis=0))
        if 4 * len(touched) < len(onto):
            scaled, onto = scaled[:, touched], onto[touched]
        # BLAS copies the whole of `onto` before a matrix product, which a row or two do not repay.
        return (scaled[:, None] @ onto)[:, 0] if len(scaled) <= 2 else scaled @ onto

    @cached_property
    def _backs(self) -> np.ndarray:
        return self._backs_for(self.covariances.chosen.values())

    def _backs_for(self, covariances: Iterable[Covariance]) -> np.ndarray:
        """(kept, maps × kept): the map to the basis, and it times each covariance and the shrinkage."""
        back, shrinkage = self.scores.back, self.scores.shrinkage
        further = [] if shrinkage is None else [self.scores.variance * shrinkage]
        return np.hstack([back, *(back @ own for own in (*(c.matrix for c in covariances), *further))])

    def estimates(
        self,
        gradients: np.ndarray,
        values: np.ndarray | None = None,
        covariance: Covariance | None = None,
        further_error: np.ndarray | float = 0.0,
    ) -> list[Estimate]:
        """One for each row of (estimates, slots) gradients, with the widest interval of the covariances.

        Without `values`, each estimate is its gradient times the coefficients.
        """
        covariances = [covariance] if covariance else list(self.covariances.chosen.values())
        values = gradients @ self.model.coefficients if values is None else np.array(values, dtype=float)
        carried = self._carried(gradients, self._backs_for([covariance]) if covariance else self._backs)
        carried, unit = (
            carried.reshape(len(gradients), carried.shape[1] // len(self.kept), len(self.kept)),
            self.design.scaling[1][-1],
        )
        directions = carried[:, 0]
        sizes = np.abs(directions).max(axis=1, initial=1e-300)  # keeps the squares of extreme units finite
        directions = directions / sizes[:, None]
        if self.is_exact:  # what the arithmetic's rounding could have made is no effect
            rounding = 10 * max(self.residual_sd, self._rounding) * self.study.size**0.5
            values[np.abs(values) <= rounding * sizes * np.linalg.norm(directions, axis=1)] = 0
        variances = np.einsum("ikj,ij->ki", carried[:, 1:] / sizes[:, None, None], directions)
        # Beyond the covariances comes the bias that the penalties may have caused.
        variances = variances[: len(covariances)] + variances[len(covariances) :].sum(axis=0)
        errors = np.hypot(np.sqrt(np.abs(variances)) * (sizes * unit), further_error)
        dfs = np.array([c.df for c in covariances], dtype=float)
        critical = special.stdtrit(dfs, 1 - CLEAR / 2)
        widest = np.argmax(errors * critical[:, None], axis=0)
        error = errors[widest, np.arange(len(values))]
        ratios = np.divide(np.abs(values), error, out=np.zeros(len(values)), where=error > 0)
        p_values = 2 * special.stdtr(dfs[widest], -ratios)
        return [
            Estimate(v, e, None if self.is_exact else p, v - m, v + m, is_clear=abs(v) > m)
            for v, e, p, m in np.column_stack([values, error, p_values, error * critical[widest]]).tolist()
        ]

    def joint_p_value(self, slots: Sequence[int]) -> float | None:
        """The test that all these slots have no effect.

        A robust Wald test of many slots is far too eager. This is the classical statistic, scaled to each
        robust covariance by Satterthwaite's rule; for one slot the two are the same.
        """
        if self.is_exact or not (places := self.places(slots)):
            return None
        basis, lengths = np.linalg.qr(self.scores.back[places].T)
        # A penalty on another term leaves some of its work to these slots, as a level for each year does.
        others = self.solver.penalty.copy()
        others[places] = 0
        bias = (basis.T @ self.scores.whiten[others > 0].T) * np.sqrt(
            self.scores.variance * others[others > 0]
        )
        backs = self._backs[places].reshape(len(places), -1, len(self.kept))[
            :, 1 : 1 + len(self.covariances.chosen)
        ]
        along = [solve_triangular(lengths, own @ basis, trans="T") for own in backs.transpose(1, 0, 2)]
        distance = solve_triangular(lengths, self.beta[places], trans="T")
        return self._least_rare([own + bias @ bias.T for own in along], distance)

    def cautious_p_value(self, directions: np.ndarray, distance: np.ndarray) -> float:
        """That a `distance` along these directions is chance, by the covariance that finds it least rare."""
        chosen = self.covariances.chosen.values()
        return self._least_rare([directions @ own.matrix @ directions.T for own in chosen], distance)

    def _least_rare(self, matrices: list[np.ndarray], distance: np.ndarray) -> float:
        p_values = []
        for covariance, own in zip(self.covariances.chosen.values(), matrices, strict=True):
            if (total := np.trace(own)) > 0:
                df = total**2 / np.sum(own**2)
                spare = min(covariance.df * df, max(covariance.df, self.scores.df))
                p_values.append(special.fdtrc(df, spare, distance @ distance / total))
        return float(max(p_values, default=1.0))

    def p_value_of(self, column: str) -> float | None:
        """The test that the column has no effect at all."""
        if column in self.spec.absorbed:
            return None if self.is_exact else self.levels[self.spec.absorbed.index(column)].p_value
        slots = self.slots_of(column)
        values = [slot for slot in slots if not self.recipe.slots[slot].is_blank]
        whole = self.joint_p_value(values or slots)
        mains = [i for i in values if len(self.recipe.slots[i].term) == 1]
        if whole is None or not 0 < BLUNT * len(mains) <= len(values):
            return whole
        # The many vague pieces of a surface blunt that test, so the column's own terms get another.
        return min(2 * whole, 2 * (self.joint_p_value(mains) or 0), 1)

    def gain(self, slots: Sequence[int]) -> float:
        """The share of the working response's variation that these slots explain beyond all the others."""
        if not (places := self.places(slots)):
            return 0.0
        lengths = np.linalg.qr(self.scores.back[places].T, mode="r")
        distance = solve_triangular(lengths, self.beta[places], trans="T")
        return float(distance @ distance / (self.centred_gram[-1, -1] or 1))

    def edf(self, slots: Sequence[int]) -> float:
        """How many free coefficients these slots amount to."""
        places = self.places(slots)
        return len(places) - float(
            self.solver.penalty[places] @ np.sum(self.scores.whiten[places] ** 2, axis=1)
        )

    def places(self, slots: Iterable[int]) -> list[int]:
        """Where these slots stand among the kept ones; a dropped slot has no place."""
        return [self._place[slot] for slot in slots if slot in self._place]

    def slots_of(self, column: str) -> list[int]:
        """The kept slots of every term that holds the column."""
        terms = [basis.term for basis in self.recipe.bases_with[column]]
        return [slot for slot in self.recipe.positions(terms) if slot in self._place]

    @cached_property
    def _place(self) -> dict[int, int]:
        return {slot: place for place, slot in enumerate(self.kept)}
