"""A report's fit as a full statsmodels result."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from reportgen.fit.covariance import NORMAL
from reportgen.fit.fit import Fit
from reportgen.spec import Part

COV_TYPES = {"classical": "nonrobust", "hc3": "HC3", "hc0": "HC0"}
HELD = (
    " The coefficients are the report's too, with its penalties, and any groups' intercepts are the offset."
    " Fitting this model again would give other ones."
)


def to_statsmodels(fit: Fit) -> Any:
    """OLS or WLS for least squares, and otherwise a GLM, with the report's coefficients and errors."""
    # statsmodels has neither the penalties nor absorbed groups, so there it is handed the solution.
    is_held = bool(fit.solver.penalty.any() or fit.spec.absorbed)
    model, coefficients = _model(fit), fit.model.coefficients[fit.kept]
    with warnings.catch_warnings(action="ignore" if is_held else None):
        if hasattr(model, "family"):
            result = model.fit(start_params=coefficients, maxiter=0 if is_held else 100, tol=1e-12)
        else:
            result = model.fit(method="pinv" if is_held else "qr")
    own = result._results  # the wrapper only adds labels
    if is_held:
        own.params, own.scale = coefficients, fit.residual_sd**2
        own.df_resid, own.df_model = model.df_resid, model.df_model = fit.df_resid, fit.df_model
    own.cov_params_default, df = _covariance(fit)
    own.use_t, own.df_resid_inference = df < NORMAL, df
    names = [
        fit.errors if name == "supplied" else COV_TYPES.get(name, name) for name in fit.covariances.chosen
    ]
    own.cov_type = " or ".join(names)
    own.cov_kwds = {"description": f"Standard errors are the report's ({own.cov_type})." + HELD * is_held}
    return result


def _model(fit: Fit) -> Any:
    with warnings.catch_warnings():  # statsmodels adds filters as it loads
        from statsmodels.genmod import families
        from statsmodels.genmod.generalized_linear_model import GLM
        from statsmodels.regression.linear_model import OLS, WLS

    study, spec, family = fit.study, fit.spec, fit.model.family
    block, rows = fit.design.block(np.arange(len(study))), study.table.rows[study.positions]
    matrix = fit.design.encode(block)
    x = pd.DataFrame(matrix[:, fit.kept], rows, [fit.recipe.slots[slot].name for slot in fit.kept])
    target = family.link(study.actual) if family.is_linear else study.actual
    y = pd.Series(target, rows, name=Part(spec.target, spec.scale).spell())
    if family.is_linear and not spec.absorbed:
        return OLS(y, x) if study.weights is None else WLS(y, x, study.weights)
    groups = [group.of(block.values[group.column], matrix) for group in fit.model.groups]
    return GLM(
        y,
        x,
        getattr(families, spec.family.title())(),
        offset=sum(groups) if groups else None,
        exposure=study.exposure,
        var_weights=study.weights,
    )


def _covariance(fit: Fit) -> tuple[np.ndarray, float]:
    """That of the coefficients, and its degrees of freedom.

    Each coefficient has the widest of several errors, and a result has room for one covariance. It gets the
    report's errors, with the correlations and degrees of freedom of the estimator that comes nearest to them.
    """
    gradients = np.eye(len(fit.recipe.slots))[fit.kept]

    def errors(covariance: Any = None) -> np.ndarray:
        return np.array([own.std_error for own in fit.estimates(gradients, covariance=covariance)])

    reported, directions = errors(), fit.directions(gradients)
    nearest = max(fit.covariances.chosen.values(), key=lambda own: np.sum(errors(own) == reported))
    bias = 0 if fit.scores.shrinkage is None else fit.scores.variance * fit.scores.shrinkage
    matrix = directions @ (nearest.matrix + bias) @ directions.T
    scale = reported / np.sqrt(np.maximum(np.diag(matrix), np.finfo(float).tiny))
    return matrix * scale * scale[:, None], nearest.df
