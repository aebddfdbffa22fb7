"""The error that all of a column's blank rows share, because one learned equation estimated them.

A sandwich takes those rows' misses as independent. With half of a strong driver blank, it would make the
other columns' ranges a third too narrow.
"""

import numpy as np

from reportgen.fit.design import Design
from reportgen.fit.fitted_model import FittedModel
from reportgen.fit.imputer import learning_rows
from reportgen.spec.basis import estimates_key

NEGLIGIBLE = 0.01  # of the residual variance
OWN_DIRECTION = 0.97  # a direction that rests this much on the blank rows is one of their own terms


def shared_variances(design: Design, model: FittedModel, variance: float) -> dict[str, float]:
    """What an estimate's miss adds to a row's residual `variance`, for each column where it matters."""
    if not (equations := design.recipe.imputation.equations):
        return {}
    block, study, found = design.glimpse[0], design.study, {}
    contributions, weights = model.contributions(block.values), design.matrix(block, model)[1]
    for name, equation in {own.own.column: own for own in equations}.items():
        estimates, made = block.values[estimates_key(name)], contributions[name] / design.scaling[1][-1]
        is_blank = ~np.isnan(estimates)
        known = equation.known(block.values)
        # The blank rows' slope is zero where a blank means "none", but wild where estimates hardly vary.
        slope = _slope((estimates[is_blank] - equation.own.centre) / equation.spread, made[is_blank])
        slope = slope if equation.is_score else min(slope, _slope(known[~is_blank], made[~is_blank]))
        added = (slope * equation.noise) ** 2 * study.size / learning_rows(study, design.recipe)
        added *= 1 if weights is None or not slope else weights[is_blank].mean()
        if added * is_blank.mean() ** 2 > NEGLIGIBLE * variance * (1 - is_blank.mean()):
            found[name] = float(added)
    return found


def shared_covariance(blank_gram: np.ndarray, variance: float) -> np.ndarray:
    """From the blank rows' Gram matrix in the basis Q. The rest of the identity taught the equation."""
    shares, axes = np.linalg.eigh(blank_gram)
    shares = np.where(shares > OWN_DIRECTION, 0, shares)
    return (axes * (variance * shares**2 / (1 - shares))) @ axes.T


def _slope(x: np.ndarray, y: np.ndarray) -> float:
    return abs(float((x - x.mean()) @ y / len(x) / x.var())) if len(x) > 2 and x.var() > 1e-12 else 0.0
