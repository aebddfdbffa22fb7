"""The few rows that may decide the fit."""

import numpy as np

from reportgen.fit import Fit

MOST = 20  # more rows than this, or than 1 in 100, are a part of the data and not a slip
MOST_APART = 50
APART = 4  # times as far from the median as every other row; a skewed tail has no such gap


def pulling_rows(fit: Fit) -> np.ndarray:
    """The study's rows, the strongest first: those that pull alone, and those that hide each other's pull."""
    # From here on, a row alone moves some estimate by a standard error.
    alone = np.flatnonzero(fit.cooks * fit.terms >= 1)
    most = min(MOST, max(len(fit.design) // 100, 3), max(fit.df_resid // 8, 1))
    alone = alone[np.argsort(-fit.cooks[alone], kind="stable")][:most]
    # Rows that pull far less than the worst are not part of its story.
    rows = np.union1d(alone[fit.cooks[alone] >= fit.cooks.max() / 20], _apart(fit))
    return rows[np.argsort(-fit.cooks[rows], kind="stable")][: max(fit.df_resid // 4, 1)]


def _apart(fit: Fit) -> np.ndarray:
    """Rows beyond a wide gap in some number, as a slipped decimal point leaves them."""
    design, found = fit.design, [np.zeros(0, dtype=int)]
    most = min(MOST_APART, len(design) // 15)
    for name, variable in design.recipe.variables.items():
        if variable.kind != "number" or not most:
            continue
        low, median, high = variable.quartiles
        if low < high and max(variable.high - median, median - variable.low) > APART * (high - low):
            distances = np.abs(design.column(name) - median)
            farthest = np.argpartition(-distances, most)[: most + 1]
            farthest = farthest[np.argsort(-distances[farthest])]
            gaps = np.flatnonzero(distances[farthest[:-1]] > APART * distances[farthest[1:]])
            found.append(farthest[: gaps[-1] + 1 if len(gaps) else 0])
    return np.concatenate(found)
