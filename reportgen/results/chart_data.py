"""The figures behind the charts, thinned so that a million rows draw like a thousand."""

import numpy as np
import pandas as pd
from scipy import special

from reportgen.design.variables import RARE_ROWS
from reportgen.fit.accuracy import Accuracy
from reportgen.fit.ols import Fit

POINTS = 1_500
FLAGGED = 100
TIME_POINTS = 200
BANDS = 12


def thinned(rows: np.ndarray, flagged: np.ndarray, seed: int) -> np.ndarray:
    """A seeded choice of these rows, with the first of the `flagged` that are among them."""
    if len(rows) <= POINTS:
        return rows
    chosen = np.random.default_rng(seed).choice(rows, POINTS, replace=False)
    return np.union1d(chosen, flagged[:FLAGGED][np.isin(flagged[:FLAGGED], rows, kind="table")])


def quantile_pairs(fit: Fit) -> tuple[np.ndarray, np.ndarray]:
    """Bell-curve and observed quantiles of the standardized residuals, dense in the tails."""
    observed = np.sort(fit.standardized)
    reach = special.ndtri(1 - 0.5 / len(observed))
    ranks = np.arange(len(observed))
    if len(observed) > POINTS / 4:
        ranks = np.unique((special.ndtr(np.linspace(-reach, reach, POINTS // 4)) * len(observed)).astype(int))
    return special.ndtri((ranks + 0.5) / len(observed)), observed[ranks]


def banded(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The average of y in bands of x that hold about equally many rows."""
    few = len(np.unique(x)) <= 2 * BANDS + 7
    bands = x if few else np.searchsorted(np.quantile(x, np.arange(1, BANDS) / BANDS), x)
    means = pd.DataFrame({"x": x, "y": y}).groupby(bands).mean()
    return means["x"].to_numpy(), means["y"].to_numpy()


def over_time(accuracy: Accuracy) -> pd.DataFrame:
    """Average actual and predicted values by date; neighbouring dates are joined if there are many."""
    design = accuracy.design
    assert design.time is not None and design.periods is not None
    dates = design.periods.max() + 1
    rows = {"when": design.cells(design.time), "actual": design.actual, "predicted": accuracy.learned}
    frame = pd.DataFrame(rows | {"test": design.split.is_test})
    return frame.groupby(design.periods * min(dates, TIME_POINTS) // dates).mean().dropna()


def plane(fit: Fit, names: list[str], size: int = 8) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The fit over a grid of its two predictors, as three (size, size) arrays."""
    variables = [fit.design.recipe.variables[name] for name in names]
    x, y = np.meshgrid(*(np.linspace(variable.low, variable.high, size) for variable in variables))
    matrix = fit.design.recipe.encode(
        dict(zip(names, (x.ravel(), y.ravel()), strict=True)), np.arange(x.size)
    )
    return x, y, (matrix @ fit.coefficients).reshape(x.shape)


def spans(codes: np.ndarray, values: np.ndarray, most: int) -> pd.DataFrame:
    """The least, middle and greatest value in each of the commonest levels that hold several rows."""
    found = pd.Series(values).groupby(codes).agg(["min", "median", "max", "count"])
    return found[found["count"] >= RARE_ROWS].nlargest(most, "count").sort_values("median")
