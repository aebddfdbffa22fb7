"""Ridge, lasso, elastic net and principal components: one path each, with its stop chosen on the folds."""

import warnings
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import enet_path

from reportgen.alternatives.method import Method, Standardized
from reportgen.fit import Factors, Fit

PENALTIES = np.geomspace(1, 1e-4, 17)  # on standardized columns and target; at 1 lasso keeps nothing
RIDGE_PENALTIES = np.geomspace(100, 1e-5, 22)
L1_SHARE = 0.5  # of the elastic net's penalty

# From a problem and its stops to (columns, stops) weights.
Path = Callable[[Standardized, np.ndarray], np.ndarray]


def _ridge(problem: Standardized, penalties: np.ndarray) -> np.ndarray:
    """Ridge damps each principal component, where the next function keeps or drops it."""
    variances, axes, pulls = problem.components
    return axes @ (pulls[:, None] / (variances[:, None] + penalties))


def _components(problem: Standardized, counts: np.ndarray) -> np.ndarray:
    variances, axes, pulls = problem.components
    return np.cumsum(axes * (pulls / variances), axis=1)[:, np.minimum(counts, len(variances)) - 1]


def _net(l1_share: float, problem: Standardized, penalties: np.ndarray) -> np.ndarray:
    # scikit-learn divides the squared miss by the number of rows, which the factor has already done.
    size = len(problem.y)
    x, y = (np.asfortranarray(side * size**0.5) for side in (problem.x, problem.y))
    effort = {"tol": 1e-8, "max_iter": 2000} if len(penalties) == 1 else {"tol": 1e-4, "max_iter": 200}
    # Without a seed of its own it draws on numpy's global random state, though it never uses the draw.
    with warnings.catch_warnings(category=ConvergenceWarning, action="ignore"):
        gram = {"precompute": size * problem.gram, "Xy": x.T @ y, "check_input": False}
        return enet_path(x, y, l1_ratio=l1_share, alphas=penalties, random_state=0, **gram, **effort)[1]


PATHS: dict[str, Path] = {
    "ridge": _ridge,
    "lasso": partial(_net, 1.0),
    "elastic_net": partial(_net, L1_SHARE),
    "pca": _components,
}


def shrunk(name: str, fit: Fit) -> Method:
    stops = {"ridge": RIDGE_PENALTIES, "pca": np.arange(1, fit.df_model + 1)}.get(name, PENALTIES)

    def walk(problem: Standardized, stops: np.ndarray) -> np.ndarray:
        return PATHS[name](problem, stops) if problem.slots else np.zeros((0, len(stops)))

    misses = np.zeros(len(stops))
    for learned, scored in fit.design.split.folds:
        problem, factor = Standardized.of(fit.factors, learned), fit.factors.parts[scored]
        misses += np.sum(
            (factor[:, :-1] @ problem.scaled(walk(problem, stops)) - factor[:, -1:]) ** 2, axis=0
        )
    best = stops[[int(np.argmin(misses)) if misses.any() else -1]]

    def solve(factors: Factors, parts: Sequence[int]) -> np.ndarray:
        problem = Standardized.of(factors, parts)
        return problem.coefficients(walk(problem, best)[:, 0])

    return Method(name, fit.design.recipe, solve, {"components" if name == "pca" else "penalty": best.item()})
