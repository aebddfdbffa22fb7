"""Huber regression, in which rows with large misses count for less."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from reportgen.alternatives.method import Lines, Method, Standardized
from reportgen.fit import Design, FittedModel

EPSILON = 1.35  # misses beyond this many times their scale are clipped, as in scikit-learn
MOST_STEPS, SETTLED = 200, 1e-4
QUICK_STEPS = 12  # enough for a fold, whose model is only scored

Rows = tuple[np.ndarray, np.ndarray]  # a block of `Design.matrix`, and its weights


def huber(lines: Lines) -> Method:
    """Sums cannot serve it, so the rows are encoded, once for all folds."""
    return Method("huber", partial(_solve, cache(_rows_of)), {"epsilon": EPSILON})


def _rows_of(design: Design, part: int) -> list[Rows]:
    members = np.flatnonzero(design.study.split.parts == part)
    encoded = (design.matrix(block, None) for block in design.blocks(members) if len(block))
    return [(matrix, np.ones(len(matrix)) if weights is None else weights) for matrix, weights in encoded]


def _solve(rows_of: Callable[[Design, int], list[Rows]], problem: Standardized) -> FittedModel:
    """Huber's own iteration: clip the misses, fit them by least squares, and update their scale with it."""
    weights, offset = problem.least_squares, 0.0
    scale = max(problem.loss(weights), 0) ** 0.5
    if not problem.slots or scale < 1e-7:
        return problem.model(weights)
    blocks = [rows for part in problem.parts for rows in rows_of(problem.design, part)]
    variances, axes, _ = problem.components
    for _ in range(MOST_STEPS if problem.is_final else QUICK_STEPS):
        to_miss = np.append(-problem.scaled(weights[:, None]), 1) / problem.sds[-1]
        to_miss[0] -= offset
        scale, pulls = _clipped(blocks, to_miss, EPSILON * scale)
        standardized = (pulls[problem.slots] - pulls[0] * problem.means[:-1]) / problem.sds[:-1]
        step, shift = axes @ (axes.T @ standardized / variances), pulls[0] * problem.design.spec.intercept
        weights, offset = weights + step, offset + shift
        if step @ problem.gram @ step + shift**2 < (SETTLED * scale) ** 2:
            break
    return problem.model(weights, offset)


def _clipped(blocks: list[Rows], to_miss: np.ndarray, limit: float) -> tuple[float, np.ndarray]:
    """The scale of the clipped misses, and their pull on each column. The first column is the constant."""
    pulls, squares, weight, rows, inside = np.zeros(len(to_miss)), 0.0, 0.0, 0, 0
    for matrix, weights in blocks:
        misses = matrix @ to_miss
        clipped = np.clip(misses, -limit, limit)
        weighted = weights * clipped
        pulls += weighted @ matrix
        squares += weighted @ clipped
        weight += weights.sum()
        rows += len(misses)
        inside += int(np.count_nonzero(clipped == misses))
    return float(np.sqrt(squares / weight)), pulls / weight / max(inside / rows, 0.6)
