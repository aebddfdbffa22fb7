"""Report a fitted statsmodels result: with its own figures, or not at all."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from reportgen.errors import ReportgenError
from reportgen.fit.covariance import NORMAL, Covariance, Covariances
from reportgen.fit.design import Design
from reportgen.fit.encoding import make_design
from reportgen.fit.estimation import fit_design
from reportgen.fit.fit import Fit
from reportgen.fit.statsmodels_export import to_statsmodels
from reportgen.fit.statsmodels_terms import Reading
from reportgen.settings import Settings
from reportgen.spec.variables import Variable, View
from reportgen.study import make_study
from reportgen.study.study import Columns
from reportgen.table import Column, load_table

__all__ = ["adopt", "is_statsmodels", "to_statsmodels"]

# By the model's class, or by a GLM's family and link.
FAMILIES = {
    "OLS": "gaussian",
    "WLS": "gaussian",
    "Logit": "binomial",
    "Poisson": "poisson",
    "GLM (Gaussian, identity)": "gaussian",
    "GLM (Binomial, logit)": "binomial",
    "GLM (Poisson, log)": "poisson",
}
SETTLED = (
    *("target", "features", "exclude", "categorical", "formula", "intercept", "reference", "refine", "model"),
    *("family", "event", "weights", "exposure", "errors", "drop_rows", "blanks", "where"),
)
SAME_FIT = 1e-4  # of the linear predictor's range; an optimizer that has converged comes this near


def is_statsmodels(data: Any) -> bool:
    return type(data).__module__.startswith("statsmodels.")


def adopt(result: Any, settings: Settings) -> tuple[Fit, Settings]:
    """The same fit on the result's own rows, with the result's own errors."""
    family = _family(result)
    if settled := [name for name in SETTLED if name in settings.changed() and not _agrees(name, settings)]:
        raise ReportgenError(
            f"A fitted result already settles {', '.join(settled)}. Leave that out, or pass the table."
        )
    model, source = result.model, _source(result.model)
    settings = replace(settings, family=family, refine=False)
    # A formula that cannot be rebuilt term by term is still its matrix, each column a plain number.
    for known in (source, source[[]]):
        try:
            design, typed = _design(model, known, source, settings)
        except ReportgenError:
            if known.columns.empty:
                raise
            continue
        if slots := _slots(design, model.exog):
            break
    if not slots or sorted(slots) != (fit := fit_design(design, "classical")).kept:
        raise ReportgenError(
            "This result has columns that are constant or follow exactly from the others, so its "
            "coefficients are arbitrary. Refit without them, or pass the table."
        )
    ours, theirs = (model.exog @ own for own in (fit.model.coefficients[slots], np.asarray(result.params)))
    if not np.allclose(ours, theirs, rtol=1e-9, atol=SAME_FIT * np.ptp(ours)):
        raise ReportgenError(
            "This result is not the plain fit of its model: it is penalized or constrained, has not "
            "converged, or has a term that separates the outcomes. Refit it, or pass the table."
        )
    return replace(_with_covariance(fit, result, slots), stated=_figures(result)), typed


def _agrees(option: str, settings: Settings) -> bool:
    """Another estimator leaves the described fit alone, and so does asking for no refinement."""
    return (option == "refine" and not settings.refine) or (
        option == "model" and settings.model not in ("log", "polynomial", "best")
    )


def _family(result: Any) -> str:
    model = getattr(result, "model", None)
    if model is None:
        raise ReportgenError(
            f"This {type(result).__name__} is no fitted result. Pass what its fit() returns."
        )
    kind = type(model).__name__
    if kind == "GLM":
        kind += f" ({type(model.family).__name__}, {type(model.family.link).__name__.lower()})"
    if kind not in FAMILIES:
        raise ReportgenError(
            f"A fitted result must come from {', '.join(FAMILIES)}, not {kind}. Pass the table instead."
        )
    if not hasattr(result, "cov_type"):
        raise ReportgenError(
            "A result of fit_regularized() has no standard errors to report. Pass that of fit(), or pass the "
            "table with model='lasso' or 'ridge'."
        )
    if model.exog is None:
        raise ReportgenError(
            "This result no longer holds its data. Pass one on which remove_data() was not called."
        )
    return FAMILIES[kind]


def _source(model: Any) -> pd.DataFrame:
    """The formula's table, on the rows of the fit. Without one, it has no columns."""
    frame, labels = getattr(model.data, "frame", None), model.data.row_labels
    labels = pd.RangeIndex(len(model.exog)) if labels is None else labels
    if isinstance(frame, pd.DataFrame) and frame.columns.is_unique:
        if frame.index.equals(labels):
            return frame
        if frame.index.is_unique and labels.isin(frame.index).all():
            return frame.loc[labels]
    return pd.DataFrame(index=labels)


def _design(
    model: Any, known: pd.DataFrame, source: pd.DataFrame, settings: Settings
) -> tuple[Design, Settings]:
    """Terms are read as made from the `known` columns. The rest of `source` has the dates, groups and ids."""
    reading, ones = Reading(), np.flatnonzero((model.exog == 1).all(axis=0))[:1].tolist()
    for i, name in enumerate(model.exog_names):
        if i not in ones:
            reading.add(str(name), model.exog[:, i], known)
    names = model.endog_names  # a binomial GLM may have successes and failures
    target = reading.target(str(names[0] if isinstance(names, list) else names), model.endog, known)
    amounts = {job: _named(job, values, source, reading) for job, values in _amounts(model, settings).items()}
    formula = f"{target} ~ {' + '.join(dict.fromkeys(reading.terms)) or 1}"
    settings = replace(settings, formula=formula, intercept=bool(ones), missing=(), **amounts)  # type: ignore[arg-type]

    asked = [
        part
        for name in (settings.time, settings.group, settings.id)
        if name
        for part in (name, *name.split(","))
    ]
    beside = {name: source[name].array for name in asked if name in source and name not in reading.columns}
    frame = pd.DataFrame(reading.columns | beside)
    numbers = [Column(name, "number") for name in reading.columns if name not in reading.levels]
    table = load_table(frame, settings, like=numbers)
    table = replace(table, rows=source.index, source=replace(table.source, is_fitted=True))

    study = make_study(table, settings, as_typed=True)
    rows = reading.reference_rows(known)
    references = {name.strip(): str(study.table.frame[name.strip()].iloc[row]) for name, row in rows.items()}
    columns = _Unpooled(study.table, study.positions, study.columns.as_typed, references)
    return make_design(replace(study, columns=columns), study.start), replace(
        settings, target=study.target.name
    )


class _Unpooled(Columns):
    """A rare level keeps the term that the result gave it."""

    def variable(self, name: str, view: View = "own") -> Variable:
        return super().variable(name, "group" if name in self.references else view)


def _amounts(model: Any, settings: Settings) -> dict[str, np.ndarray]:
    """The weights and the exposure, where there are any."""

    def given(*names: str) -> list[np.ndarray]:
        return [np.asarray(own) for name in names if (own := getattr(model, name, None)) is not None]

    # A GLM's `weights` are those of its last iteration.
    is_glm, weights = type(model).__name__ == "GLM", np.ones(len(model.exog))
    for factor in given("freq_weights", "var_weights", "n_trials") if is_glm else given("weights"):
        weights = weights * factor
    offset = sum(given("offset", "exposure"), np.zeros(len(weights)))  # statsmodels keeps the exposure's log
    if offset.any() and settings.family != "poisson":
        raise ReportgenError(
            "An offset can be reported only for a Poisson model. Make it a column, and refit."
        )
    if not (weights > 0).all():
        raise ReportgenError("This result counts rows whose weight is zero. Refit without those rows.")
    amounts = {"weights": weights, "exposure": np.exp(offset)}
    return {job: values for job, values in amounts.items() if (values != 1).any()}


def _named(job: str, values: np.ndarray, source: pd.DataFrame, reading: Reading) -> str:
    """Add the amounts as a column, under the name that they have in the source if they stand there."""
    numbers = source.select_dtypes("number").astype(float)
    alike = [str(name) for name in numbers if np.allclose(numbers[name], values, rtol=1e-12, atol=0)]
    name = next(name for name in (*alike, job, f"{job} of the fit") if name not in reading.columns)
    reading.columns[name] = values
    return name


def _slots(design: Design, exog: np.ndarray) -> list[int] | None:
    """The slot that holds each column of `exog`, if the two matrices are the same."""
    if len(design) != len(exog) or len(design.recipe.slots) != exog.shape[1] + (not design.spec.intercept):
        return None
    # One random combination of the rows tells the columns apart, without a second matrix in memory.
    probe = np.random.default_rng(0).random(len(exog))
    ours = sum(probe[block.rows] @ design.encode(block) for block in design.blocks())
    gaps = np.abs((probe @ exog)[:, None] - ours)
    is_same = gaps.min(axis=1) <= 1e-9 * (probe @ np.abs(exog))
    return gaps.argmin(axis=1).tolist() if is_same.all() else None


def _with_covariance(fit: Fit, result: Any, slots: list[int]) -> Fit:
    """Carry the result's covariance to the basis that all estimates are taken in."""
    is_classical = result.cov_type == "nonrobust"
    if is_classical and result.use_t and type(result.model).__name__ in ("OLS", "WLS"):
        return fit
    directions = fit.directions(np.eye(len(fit.recipe.slots))[slots]) * fit.design.scaling[1][-1]
    matrix = np.linalg.solve(directions, np.linalg.solve(directions, np.asarray(result.cov_params())).T)
    df = getattr(result, "df_resid_inference", result.df_resid) if result.use_t else NORMAL
    own = Covariance(matrix, float(df))
    covariances = Covariances({"supplied": own}, own if is_classical else fit.covariances.classical)
    return replace(fit, errors=result.cov_type, covariances=covariances)


def _figures(result: Any) -> dict[str, Any]:
    """The whole-model figures that depend on how the result was fitted."""
    kind = type(result.model).__name__
    names = {"log_likelihood": "llf", "aic": "aic", "bic": "bic_llf" if kind == "GLM" else "bic"}
    if kind in ("OLS", "WLS"):
        names |= {"r_squared": "rsquared", "adj_r_squared": "rsquared_adj"}
        names |= {"f_statistic": "fvalue", "f_p_value": "f_pvalue"}
    with (
        np.errstate(all="ignore"),
        warnings.catch_warnings(action="ignore"),
    ):  # what it cannot compute is None
        found = {ours: float(getattr(result, theirs)) for ours, theirs in names.items()}
    figures = {name: value if np.isfinite(value) else None for name, value in found.items()}
    return {"f_statistic": None, "f_p_value": None, "df_model": round(result.df_model)} | figures
