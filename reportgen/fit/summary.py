"""Whole-model figures as statsmodels and R define them."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from reportgen.fit.family import Generalized
from reportgen.fit.fit import Fit


@dataclass(frozen=True)
class Summary:
    """Without a constant, R² is uncentred. For a generalized model it is the share of deviance explained."""

    r_squared: float
    adj_r_squared: float
    residual_sd: float
    f_statistic: float | None = None
    f_p_value: float | None = None
    log_likelihood: float | None = None
    aic: float | None = None
    bic: float | None = None
    deviance: float | None = None


def summarize(fit: Fit) -> Summary:
    stated = {name: value for name, value in fit.stated.items() if name != "df_model" and not fit.is_exact}
    return replace(_computed(fit), **stated)


def _computed(fit: Fit) -> Summary:
    study, family, rows, intercept = fit.study, fit.model.family, fit.study.size, fit.spec.intercept
    weights = np.ones(len(study)) if study.weights is None else study.weights
    if isinstance(family, Generalized):
        exposure = np.ones(len(study)) if study.exposure is None else study.exposure
        with np.errstate(divide="ignore"):  # a refit's rows may all have one outcome
            null = family.link(exposure * (weights @ study.actual) / (weights @ exposure)).clip(-700, 700)
        missed, total = (
            float(weights @ family.deviance(study.actual, own)) for own in (fit.rows.linear, null)
        )
        likelihood = family.log_likelihood(study.actual, family.unlink(fit.rows.linear), study.weights)
        missed, total, likelihood = (own * study.stands_for for own in (missed, total, likelihood))
    else:
        missed = fit.scores.variance * fit.scores.df
        total = float((fit.centred_gram if intercept else fit.whole.gram)[-1, -1])
        spread = fit.residual_sd * (fit.scores.df / rows) ** 0.5 or 1
        likelihood = (
            float(np.log(weights).mean() * rows - rows * (np.log(2 * np.pi) + 2 * np.log(spread) + 1)) / 2
        )
    r_squared = 1 - missed / total if total else 1.0
    adjusted = 1 - (1 - r_squared) * (rows - intercept) / fit.scores.df
    if fit.is_exact or fit.df_model < 1 or not fit.scores.variance:
        return Summary(r_squared, adjusted, fit.residual_sd)
    f, terms = max(total - missed, 0) / fit.df_model / fit.scores.variance, rows - fit.scores.df
    return Summary(
        r_squared=r_squared,
        adj_r_squared=adjusted,
        residual_sd=fit.residual_sd,
        f_statistic=f,
        f_p_value=float(special.fdtrc(fit.df_model, fit.df_resid, f)),
        log_likelihood=likelihood,
        aic=float(2 * terms - 2 * likelihood),
        bic=float(np.log(rows) * terms - 2 * likelihood),
        deviance=None if family.is_linear else missed,
    )
