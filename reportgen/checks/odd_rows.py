"""Which rows are in doubt, and whether it is worth fitting the model again without them."""

import numpy as np

from reportgen.checks.changes import LEADING, MOVED_SHARE
from reportgen.explain.influence import MOST_APART, pulling_rows
from reportgen.fit import Fit
from reportgen.fit.moments import Moments, MomentSums

SLIP = 5  # standard errors from the fit of the other rows; a nearer row is just an unusual case
GAP = 2  # times the worst miss of all other rows; a heavy tail thins out with no such gap
SOLE = 0.9  # leverage at which one row sets a slope, however unsure the other rows leave it
SPOILS = 2 / 3  # rows without which the residual SD falls to this share decide the accuracy
DIGITS_LEFT = 1e-6  # of a sum of squares, below which taking rows out of it leaves mostly rounding


def doubtful_rows(fit: Fit) -> np.ndarray:
    """The rows that pull the fit, the strongest first, then those missed by far more than the rest."""
    pulling, most = pulling_rows(fit), min(MOST_APART, len(fit.study) // 15)
    if not fit.model.family.is_linear or not most:
        return pulling
    sizes = np.abs(fit.standardized)
    worst = np.argpartition(-sizes, most)[: most + 1]
    worst = worst[np.argsort(-sizes[worst], kind="stable")]
    gaps = np.flatnonzero(sizes[worst[:-1]] > GAP * sizes[worst[1:]])
    apart = worst[: gaps[-1] + 1 if len(gaps) else 0]
    return np.append(pulling, apart[~np.isin(apart, pulling)])


def stirred_columns(fit: Fit, rows: np.ndarray, refit: Fit | None = None) -> list[str]:
    """Those whose effect could change without the rows, erring towards more.

    Before there is a `refit`, it takes the rows out of the fit's sums, at a small part of the cost.
    """
    squares = (fit.rows.residuals / fit.residual_sd) ** 2
    if squares[rows].sum() > (1 - SPOILS) * squares.sum():
        return fit.columns
    rest = _moments_without(fit, rows)
    if np.any(np.diag(rest.gram) < DIGITS_LEFT * np.diag(fit.whole.gram)):
        return fit.columns
    gram = rest.gram - np.outer(rest.gram[0], rest.gram[0]) / rest.gram[0, 0]
    scale = fit.design.scaling[1]
    models = fit.model, refit.model if refit else fit.solver.refit(rest)
    before, after = (model.coefficients * scale[:-1] / scale[-1] for model in models)

    def variation(beta: np.ndarray, slots: list[int]) -> float:
        return float(beta[slots] @ gram[np.ix_(slots, slots)] @ beta[slots])

    def is_stirred(name: str) -> bool:
        slots = fit.slots_of(name)
        size = max(variation(before, slots), variation(after, slots))
        is_told = size > least or name == fit.study.focus
        return is_told and variation(after - before, slots) > (MOVED_SHARE / 2) ** 2 * size

    least = LEADING / 4 * variation(after, fit.kept)
    return list(filter(is_stirred, fit.columns))


def slips(fit: Fit, refit: Fit, rows: np.ndarray) -> np.ndarray:
    """Whether each row is far from the fit without them all, since together they can hide each other."""
    block = fit.design.block(rows)
    matrix = fit.design.encode(block)
    linear = refit.model.linear(matrix, block.values) + block.offset
    errors = [own.std_error for own in refit.estimates(matrix, covariance=refit.covariances.classical)]
    response, working = fit.model.family.working(block.actual, linear)
    weights = (1 if working is None else working) * (1 if block.weights is None else block.weights)
    misses, usual = np.abs(response - linear), refit.residual_sd / np.sqrt(weights)
    is_apart = misses > GAP * np.abs(refit.standardized).max() * usual
    return is_apart & ((misses > SLIP * np.hypot(usual, errors)) | (fit.rows.leverage[rows] > SOLE))


def _moments_without(fit: Fit, rows: np.ndarray) -> Moments:
    sums, rest = MomentSums(fit.design), fit.whole
    block = fit.design.block(rows[np.argsort(fit.study.split.parts[rows], kind="stable")])
    sums.add(block, *fit.design.matrix(block, fit.model))
    for own in sums.by_part():
        rest += Moments(-own.rows, -own.gram, tuple(-s for s in own.levels), tuple(-s for s in own.pairs))
    return rest
