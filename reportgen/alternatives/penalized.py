"""Ridge, lasso, elastic net and principal components: one path each, with its stop chosen on the folds."""

from collections.abc import Callable
from functools import partial

import numpy as np

from reportgen.alternatives.method import Lines, Method, Standardized
from reportgen.fit import FittedModel

PENALTIES = np.geomspace(1, 1e-4, 17)  # on standardized columns and target; at 1 lasso keeps nothing
RIDGE_PENALTIES = np.geomspace(100, 1e-5, 22)
L1_SHARE = 0.5  # of the elastic net's penalty
# Steps, and the move that ends them. Choosing a stop needs far fewer digits than the model at that stop.
ROUGH, FINE = (60, 1e-3), (20_000, 1e-9)

# From a problem and its stops to (columns, stops) weights.
Path = Callable[[Standardized, np.ndarray, tuple[int, float]], np.ndarray]


def _ridge(problem: Standardized, penalties: np.ndarray, effort: tuple[int, float]) -> np.ndarray:
    """Ridge damps each principal component, where the next function keeps or drops it."""
    variances, axes, pulls = problem.components
    return axes @ (pulls[:, None] / (variances[:, None] + penalties))


def _components(problem: Standardized, counts: np.ndarray, effort: tuple[int, float]) -> np.ndarray:
    variances, axes, pulls = problem.components
    return np.cumsum(axes * (pulls / variances), axis=1)[:, np.minimum(counts, len(variances)) - 1]


def _net(
    l1_share: float, problem: Standardized, penalties: np.ndarray, effort: tuple[int, float]
) -> np.ndarray:
    """All stops at once, by alternating a ridge solve with a soft threshold (ADMM)."""
    variances, axes, pulls = problem.components
    tie = np.sqrt(penalties)  # how firmly the two halves are held together
    damping, cut = 1 / (variances[:, None] + (1 - l1_share) * penalties + tie), l1_share * penalties / tie
    sparse, dual = _ridge(problem, penalties, effort), np.zeros((len(axes), len(penalties)))
    for _ in range(effort[0]):
        wanted = sparse - dual
        along = axes.T @ wanted
        unspanned = (
            (wanted - axes @ along) * tie / (tie + (1 - l1_share) * penalties)
            if len(variances) < len(axes)
            else 0
        )
        smooth = axes @ ((pulls[:, None] + tie * along) * damping) + unspanned + dual
        dual, before = np.clip(smooth, -cut, cut), (sparse, dual)
        sparse = smooth - dual
        if max(np.abs(sparse - before[0]).max(), np.abs(dual - before[1]).max()) < effort[1]:
            break
    return sparse


PATHS: dict[str, Path] = {
    "ridge": _ridge,
    "lasso": partial(_net, 1.0),
    "elastic_net": partial(_net, L1_SHARE),
    "pca": _components,
}


def penalized(name: str, lines: Lines) -> Method:
    columns = max(len(lines.solution.solver.kept) - lines.design.spec.intercept, 1)
    stops = {"ridge": RIDGE_PENALTIES, "pca": np.arange(1, columns + 1)}.get(name, PENALTIES)
    misses = np.zeros(len(stops))
    for learned, scored in lines.design.study.split.folds:
        problem = lines.problem(learned)
        weights = np.vstack([-problem.scaled(_walk(name, problem, stops, ROUGH)), np.ones(len(stops))])
        misses += np.sum(weights * (lines.solution.parts[scored].gram @ weights), axis=0)
    best = stops[[int(np.argmin(misses)) if misses.any() else -1]]
    return Method(
        name, partial(_solve, name, best), {"components" if name == "pca" else "penalty": best.item()}
    )


def _walk(name: str, problem: Standardized, stops: np.ndarray, effort: tuple[int, float]) -> np.ndarray:
    return PATHS[name](problem, stops, effort) if problem.slots else np.zeros((0, len(stops)))


def _solve(name: str, stop: np.ndarray, problem: Standardized) -> FittedModel:
    return problem.model(_walk(name, problem, stop, FINE if problem.is_final else ROUGH)[:, 0])
