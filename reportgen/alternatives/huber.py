"""Huber regression, in which rows with large misses count for less."""

import numpy as np

from reportgen.alternatives.method import Lines, Method, Standardized
from reportgen.fit import FittedModel

EPSILON = 1.35  # misses beyond this many times their scale are clipped, as in scikit-learn
MOST_STEPS, SETTLED = 200, 1e-4
QUICK_STEPS = 12  # enough for a fold, whose model is only scored


def huber(lines: Lines) -> Method:
    return Method("huber", _solve, {"epsilon": EPSILON})


def _solve(problem: Standardized) -> FittedModel:
    """Huber's own iteration: clip the misses, fit them by least squares, and update their scale with it."""
    weights, offset = problem.least_squares, 0.0
    scale = max(problem.loss(weights), 0) ** 0.5
    if not problem.slots or scale < 1e-7:
        return problem.model(weights)
    x, y, row_weights = problem.rows()
    variances, axes, _ = problem.components
    for _ in range(MOST_STEPS if problem.is_final else QUICK_STEPS):
        misses = y - x @ weights - offset
        clipped = np.clip(misses, -EPSILON * scale, EPSILON * scale)
        scale = float(np.sqrt(row_weights @ clipped**2 / len(y)))
        pulls = row_weights * clipped / len(y) / max(np.mean(clipped == misses), 0.6)
        step, shift = axes @ (axes.T @ (pulls @ x) / variances), pulls.sum() * problem.design.spec.intercept
        weights, offset = weights + step, offset + shift
        if step @ problem.gram @ step + shift**2 < (SETTLED * scale) ** 2:
            break
    return problem.model(weights, offset)
