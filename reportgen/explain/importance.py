"""Each column's share of the explained variation, by Johnson's relative weights.

The columns' contributions are replaced by the nearest uncorrelated set, the explained variation is split
among those, and each piece goes back to the columns in proportion to their likeness. Overlapping columns thus
share what they have in common, in whatever order they stand.
"""

import numpy as np

from reportgen.explain.contrasts import Population


def contributions(population: Population) -> np.ndarray:
    """(rows, the fit's columns): centred, weighted, and on the scale of `Design.matrix`."""
    fit, weights = population.fit, population.weights / population.weights.sum()
    found = fit.model.contributions(population.block.values)
    matrix = (
        np.array([found[name] for name in fit.columns]).reshape(-1, len(weights)).T
        / fit.design.scaling[1][-1]
    )
    return (matrix - weights @ matrix) * np.sqrt(weights)[:, None]


def shares(population: Population, covariance: np.ndarray) -> dict[str, float]:
    """They add up to 1. `covariance` is that of the contributions."""
    fit, sds = population.fit, np.sqrt(np.diag(covariance))
    if not sds.any():
        return dict.fromkeys(fit.columns, 0.0)
    variances, axes = np.linalg.eigh(covariance / np.outer(*[np.where(sds > 0, sds, 1)] * 2))
    likeness = (axes * np.sqrt(np.maximum(variances, 0))) @ axes.T
    weights = (
        likeness**2 @ (likeness @ sds) ** 2 / np.maximum(np.sum(likeness**2, axis=1), 1e-300) * (sds > 0)
    )
    # Each further coefficient of a column explains some noise, whatever the column is.
    noise = fit.scores.variance / fit.whole.gram[0, 0]
    chance = [
        0 if name in fit.spec.absorbed else max(fit.edf(fit.slots_of(name)) - 1, 0) * noise
        for name in fit.columns
    ]
    beyond = np.maximum(weights - chance, 0)
    weights = beyond if beyond.any() else weights
    return dict(zip(fit.columns, (weights / weights.sum()).tolist(), strict=True))
