"""To and from full statsmodels results."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from statsmodels.regression.linear_model import OLS

from reportgen.design import build_design
from reportgen.errors import ReportgenError
from reportgen.fit.ols import Fit, fit_ols
from reportgen.fit.spreads import Spread
from reportgen.settings import Settings
from reportgen.table import load_table

FIXED_BY_THE_FIT = (
    "target",
    "features",
    "exclude",
    "categorical",
    "formula",
    "intercept",
    "errors",
    "drop_rows",
)


def is_statsmodels(data: Any) -> bool:
    return type(data).__module__.startswith("statsmodels.")


def adopt(result: Any, settings: Settings) -> tuple[Fit, Settings]:
    """The same fit on the result's own matrix, with the result's own choice of errors."""
    model: Any = getattr(result, "model", None)
    if type(model) is not OLS or not hasattr(result, "cov_type"):
        kind = type(model).__name__ if model is not None and type(model) is not OLS else type(result).__name__
        raise ReportgenError(
            f"Only the result of statsmodels' OLS(...).fit() can be reported, not {kind}. "
            "Pass the table instead."
        )
    if fixed := [name for name in FIXED_BY_THE_FIT if name in settings.changed()]:
        raise ReportgenError(
            f"A fitted result already settles {', '.join(fixed)}. Leave that out, or pass the table."
        )
    if model.exog is None:
        raise ReportgenError(
            "This result no longer holds its data. Pass one on which remove_data() was not called."
        )
    names, target = [str(name) for name in model.exog_names], str(model.endog_names)
    ones = np.flatnonzero((model.exog == 1).all(axis=0))[:1]
    frame = pd.DataFrame(model.exog, model.data.row_labels, names).drop(columns=[names[i] for i in ones])
    features = list(frame.columns)
    # The rows' dates, groups and ids are in the formula's table, if there was one.
    source = getattr(model.data, "frame", None)
    for name in (settings.time, settings.group, settings.id):
        if (
            isinstance(source, pd.DataFrame)
            and name in source
            and name not in frame
            and source.index.is_unique
        ):
            frame[name] = source[name]
    table = load_table(frame.assign(**{target: model.endog}), replace(settings, missing=()))
    table = replace(table, source=replace(table.source, is_fitted=True))
    settings = replace(settings, target=target, intercept=bool(len(ones)))
    formula = " + ".join(f"`{name.strip()}`" for name in features)
    fit = fit_ols(build_design(table, replace(settings, formula=formula), as_typed=True), "classical")
    if len(fit.kept) < len(names):
        raise ReportgenError(
            "This result has columns that are constant or follow exactly from the others, so its "
            "coefficients are arbitrary. Refit without them, or pass the table."
        )
    if result.cov_type == "nonrobust" and result.use_t:
        return fit, settings
    # Carry its covariance to the basis that all estimates are taken in.
    order = [*ones, *(i for i in range(len(names)) if i not in ones)]
    back = np.linalg.inv(fit.directions(np.eye(len(fit.coefficients))[fit.kept]))
    covariance = back @ np.asarray(result.cov_params())[np.ix_(order, order)] @ back.T
    spread = Spread(
        covariance, getattr(result, "df_resid_inference", result.df_resid) if result.use_t else np.inf
    )
    return replace(fit, errors=result.cov_type, spreads={"supplied": spread}, joint=spread), settings


def to_statsmodels(fit: Fit) -> Any:
    design = fit.design
    rows, names = design.table.rows[design.positions], [design.recipe.slots[slot].name for slot in fit.kept]
    x = pd.DataFrame(design.encode(np.arange(len(design)))[:, fit.kept], rows, names)
    y = pd.Series(design.y, rows, name=design.recipe.target.spell())
    return OLS(y, x).fit(
        method="qr", cov_type="nonrobust" if fit.errors == "classical" else "HC3", use_t=True
    )
