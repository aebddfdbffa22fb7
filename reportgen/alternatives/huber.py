"""Huber regression, in which rows with large misses count for less."""

import warnings
from collections.abc import Sequence

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import HuberRegressor

from reportgen.alternatives.method import Method, Standardized
from reportgen.fit import Factors, Fit

EPSILON = 1.35  # keeps 95% of OLS's precision when the misses follow a bell curve


def huber(fit: Fit) -> Method:
    return Method("huber", fit.design.recipe, _solve, {"epsilon": EPSILON})


def _solve(factors: Factors, parts: Sequence[int]) -> np.ndarray:
    problem = Standardized.of(factors, parts)
    # On uncorrelated columns, and starting from OLS, the solver needs a few steps instead of hundreds.
    variances, axes, pulls = problem.components
    whiten, start = axes / np.sqrt(variances), axes @ (pulls / variances)
    spread = np.linalg.norm(problem.y - problem.x @ start)
    if not problem.slots or spread < 1e-9:
        return problem.coefficients(start)
    x, y = problem.rows()
    model = HuberRegressor(
        epsilon=EPSILON, alpha=0, fit_intercept=factors.design.recipe.intercept, max_iter=200
    )
    with warnings.catch_warnings(category=ConvergenceWarning, action="ignore"):
        try:
            model.fit(x @ whiten, (y - x @ start) / spread)
        except ValueError:  # its line search fails where most rows fit exactly
            return problem.coefficients(start)
    return problem.coefficients(start + spread * whiten @ model.coef_, spread * model.intercept_)
