"""Ridge, lasso, elastic net and principal components: one path each, with its stop chosen on the folds."""

import warnings
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import enet_path, ridge_regression

from reportgen.alternatives.method import Method, Standardized
from reportgen.fit import Factors, Fit

PENALTIES = np.geomspace(1, 1e-4, 17)  # on standardized columns and target; at 1 lasso keeps nothing
RIDGE_PENALTIES = np.geomspace(100, 1e-5, 22)
L1_SHARE = 0.5  # of the elastic net's penalty

# From a problem and its stops to (columns, stops) weights.
Path = Callable[[Standardized, np.ndarray], np.ndarray]


def _ridge(problem: Standardized, penalties: np.ndarray) -> np.ndarray:
    targets = np.tile(problem.y[:, None], len(penalties))
    weights = ridge_regression(problem.x, targets, penalties, solver="svd")
    return weights.reshape(len(penalties), -1).T


def _net(l1_share: float, problem: Standardized, penalties: np.ndarray) -> np.ndarray:
    # scikit-learn divides the squared miss by the number of rows, which the factor has already done.
    x, y = (np.asfortranarray(side * len(problem.y) ** 0.5) for side in (problem.x, problem.y))
    final = len(penalties) == 1
    with warnings.catch_warnings(category=ConvergenceWarning, action="ignore"):
        return enet_path(
            x,
            y,
            l1_ratio=l1_share,
            alphas=penalties,
            tol=1e-8 if final else 1e-4,
            max_iter=5000 if final else 200,
        )[1]


def _components(problem: Standardized, counts: np.ndarray) -> np.ndarray:
    variances, axes = (part[..., ::-1] for part in np.linalg.eigh(problem.x.T @ problem.x))
    real = variances > 1e-12
    steps = axes * np.divide(
        axes.T @ (problem.x.T @ problem.y), variances, out=np.zeros(len(real)), where=real
    )
    return np.cumsum(steps, axis=1)[:, np.minimum(counts, len(real)) - 1]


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
        problem, factor = Standardized(fit.factors, learned, fit.kept), fit.factors.parts[scored]
        misses += np.sum(
            (factor[:, :-1] @ problem.scaled(walk(problem, stops)) - factor[:, -1:]) ** 2, axis=0
        )
    best = stops[[int(np.argmin(misses)) if misses.any() else -1]]

    def solve(factors: Factors, parts: Sequence[int]) -> np.ndarray:
        problem = Standardized(factors, parts, factors.independent)
        return problem.coefficients(walk(problem, best)[:, 0])

    return Method(name, fit.design.recipe, solve, {"components" if name == "pca" else "penalty": best.item()})
