"""The least-squares fit on all usable rows, and any estimate that follows from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special
from scipy.linalg import solve_triangular
from statsmodels.regression.linear_model import OLS

from reportgen.design import Design
from reportgen.errors import ReportgenError
from reportgen.fit.factors import Factors
from reportgen.fit.spreads import ALONE, Spread, SpreadSums
from reportgen.fit.triangles import triangle

CLEAR = 0.05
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


@dataclass(frozen=True)
class Fit:
    """`beta`, `inverse` and the spreads are on the scale of `Design.matrix`; rows are on that of `y`."""

    factors: Factors
    beta: np.ndarray  # (kept,)
    inverse: np.ndarray  # (kept, kept): R⁻¹
    residual_sd: float
    residuals: np.ndarray  # (rows,)
    leverage: np.ndarray  # (rows,)
    errors: str
    spreads: dict[str, Spread]
    classical: Spread
    joint: Spread  # for tests of several terms, which need a covariance of full rank

    @property
    def design(self) -> Design:
        return self.factors.design

    @property
    def kept(self) -> list[int]:
        """The slots in the fit."""
        return self.factors.independent

    @property
    def df_resid(self) -> int:
        return len(self.design) - len(self.kept)

    @property
    def df_model(self) -> int:
        return len(self.kept) - self.design.recipe.intercept

    @cached_property
    def coefficients(self) -> np.ndarray:
        """(slots,) in the data's own units; zero for a slot that is not in the fit."""
        beta = np.zeros(len(self.design.recipe.slots))
        beta[self.kept] = self.beta
        return self.design.unscaled(beta)

    @cached_property
    def sds(self) -> np.ndarray:
        """(slots,): the standard deviation of each column of the matrix."""
        lengths = np.linalg.norm(self.factors.whole[1:, :-1], axis=0)
        return lengths * self.design.scaling[1][:-1] / (len(self.design) - 1) ** 0.5

    @cached_property
    def fitted(self) -> np.ndarray:
        return self.design.y - self.residuals

    @cached_property
    def is_exact(self) -> bool:
        return bool(self.residual_sd <= max(EXACT * self.design.y.std(), self._rounding))

    @cached_property
    def _rounding(self) -> float:
        return float(4 * np.finfo(float).eps * np.abs(self.design.y).max())

    @cached_property
    def standardized(self) -> np.ndarray:
        if self.is_exact:
            return np.zeros(len(self.design))
        return self.residuals / self.residual_sd / np.sqrt(self._room)

    @cached_property
    def cooks(self) -> np.ndarray:
        return self.standardized**2 * self.leverage / self._room / len(self.kept)

    @cached_property
    def _room(self) -> np.ndarray:
        return np.where(self.leverage > ALONE, np.inf, 1 - self.leverage)

    @cached_property
    def summary(self) -> dict[str, float | None]:
        """Whole-model figures as statsmodels and R define them; without a constant, R² is uncentred."""
        rows, intercept = len(self.design), self.design.recipe.intercept
        missed = self.residual_sd**2 * self.df_resid
        total = float(np.sum((self.factors.whole[int(intercept) :, -1] * self.design.scaling[1][-1]) ** 2))
        r_squared = 1 - missed / total if total else 1.0
        figures: dict[str, float | None] = {
            "r_squared": r_squared,
            "adj_r_squared": 1 - (1 - r_squared) * (rows - intercept) / self.df_resid,
            "residual_sd": self.residual_sd,
        }
        if self.is_exact or not self.df_model:
            return figures | dict.fromkeys(["f_statistic", "f_p_value", "log_likelihood", "aic", "bic"])
        f = max(total - missed, 0) / self.df_model / self.residual_sd**2
        likelihood = -rows / 2 * (np.log(2 * np.pi * missed / rows) + 1)
        return figures | {
            "f_statistic": f,
            "f_p_value": float(special.fdtrc(self.df_model, self.df_resid, f)),
            "log_likelihood": float(likelihood),
            "aic": float(2 * len(self.kept) - 2 * likelihood),
            "bic": float(np.log(rows) * len(self.kept) - 2 * likelihood),
        }

    def directions(self, weights: np.ndarray) -> np.ndarray:
        """(estimates, kept): weights on the coefficients, carried to the basis of the spreads."""
        centre, scale = self.design.scaling
        scaled = (weights - weights[:, :1] * centre[:-1]) * (scale[-1] / scale[:-1])
        return scaled[:, self.kept] @ self.inverse

    def estimates(self, weights: np.ndarray, spreads: Sequence[Spread] = ()) -> list[Estimate]:
        """One for each row of (estimates, slots) weights, with the widest interval of the spreads."""
        spreads = spreads or list(self.spreads.values())
        values, directions = weights @ self.coefficients, self.directions(weights)
        if self.is_exact:  # what the arithmetic's rounding could have made is no effect
            rounding = (
                10
                * max(self.residual_sd, self._rounding)
                / self.design.scaling[1][-1]
                * len(self.design) ** 0.5
            )
            values[np.abs(values) <= rounding * np.linalg.norm(directions, axis=1)] = 0
        errors = np.sqrt([np.abs(np.sum(directions @ s.covariance * directions, axis=1)) for s in spreads])
        dfs = np.array([min(spread.df, 1e12) for spread in spreads], dtype=float)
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
        """The Wald test that all these slots have no effect."""
        places = self.places(slots)
        if self.is_exact or not places:
            return None
        basis, lengths = np.linalg.qr(self.inverse[places].T)
        distance = np.linalg.solve(lengths.T, self.beta[places])
        covariance = basis.T @ self.joint.covariance @ basis
        f = distance @ np.linalg.lstsq(covariance, distance)[0] / len(places)
        return float(special.fdtrc(len(places), self.df_resid, max(f, 0)))

    def gain(self, slots: Sequence[int]) -> float:
        """The sum of squares, on the scale of `y`, that these slots explain beyond all the others."""
        places = self.places(slots)
        if not places:
            return 0.0
        distance = np.linalg.solve(triangle(self.inverse[places].T).T, self.beta[places])
        return float(distance @ distance * self.design.scaling[1][-1] ** 2)

    def places(self, slots: Sequence[int]) -> list[int]:
        """Where these slots stand among the kept ones; a dropped slot has no place."""
        return [self._place[slot] for slot in slots if slot in self._place]

    def slots_of(self, column: str) -> list[int]:
        """The kept slots of every term that holds the column."""
        recipe = self.design.recipe
        return [slot for slot in recipe.positions(recipe.terms_with[column]) if slot in self._place]

    @cached_property
    def _place(self) -> dict[int, int]:
        return {slot: place for place, slot in enumerate(self.kept)}


def fit_ols(design: Design, errors: str = "robust") -> Fit:
    factors = Factors.of(design)
    kept = factors.independent
    if not kept:
        raise ReportgenError(
            "Every term of the model is zero in every row. Choose other columns or keep the constant."
        )
    reduced = triangle(factors.whole[:, [*kept, -1]])
    beta, variance = _least_squares(reduced, len(design))
    inverse = solve_triangular(reduced[:-1, :-1], np.eye(len(kept)))

    sums = SpreadSums(design, len(kept), variance, errors)
    residuals, leverage = np.empty((2, len(design)))
    padded = np.zeros((len(factors.whole), len(kept) + 1))  # one product gives Q and the residuals
    padded[kept, :-1], padded[kept, -1], padded[-1, -1] = inverse, -beta, 1
    for rows in design.blocks():
        product = design.matrix(rows) @ padded
        q, residuals[rows] = product[:, :-1], product[:, -1]
        leverage[rows] = np.einsum("ij,ij->i", q, q)
        sums.add(rows, q, residuals[rows], leverage[rows])
    unit = design.scaling[1][-1]
    return Fit(
        factors=factors,
        beta=beta,
        inverse=inverse,
        residual_sd=float(variance**0.5 * unit),
        residuals=residuals * unit,
        leverage=np.minimum(leverage, 1),
        errors=errors,
        spreads=sums.chosen(),
        classical=sums.classical,
        joint=sums.classical if errors == "classical" else sums.hc3,
    )


def _least_squares(reduced: np.ndarray, rows: int) -> tuple[np.ndarray, float]:
    """Coefficients and residual variance. The factor stands in for the rows that it came from."""
    model = OLS(reduced[:, -1], reduced[:, :-1], hasconst=False)
    model.df_resid = rows - (len(reduced) - 1)
    result = model.fit()
    return result.params, float(reduced[-1, -1] ** 2 / result.df_resid)
