"""Each column's share of the explained variation.

The columns' contributions are replaced by the nearest uncorrelated set, and each gets what its own stand-in
explains. Overlapping columns thus share what they have in common, in whatever order they stand. Nearness is
measured in the target's units, so a column with no effect gets no share for merely resembling another.
"""

import numpy as np

from reportgen.explain.contrasts import Population
from reportgen.fit import Fit


def contributions(population: Population) -> np.ndarray:
    """(rows, the fit's columns): centred, weighted, and on the scale of `Design.matrix`."""
    fit, weights = population.fit, population.weights / population.weights.sum()
    found = fit.model.contributions(population.block.values)
    matrix = (
        np.array([found[name] for name in fit.columns]).reshape(-1, len(weights)).T
        / fit.design.scaling[1][-1]
    )
    return (matrix - weights @ matrix) * np.sqrt(weights)[:, None]


def covariance_of(made: np.ndarray, fit: Fit) -> np.ndarray:
    """Of the contributions. A sample misjudges a rare level, so variances come from all rows if they can."""
    covariance, gram = made.T @ made, fit.centred_gram / fit.whole.gram[0, 0]
    variances = np.diag(covariance).copy()
    for place, name in enumerate(
        fit.columns if len(made) < fit.study.size and fit.model.family.is_linear else ()
    ):
        if (slots := fit.slots_of(name)) and all(len(fit.recipe.slots[slot].term) == 1 for slot in slots):
            beta = fit.beta[fit.places(slots)]
            variances[place] = max(beta @ gram[np.ix_(slots, slots)] @ beta, 0)
    stretch = np.sqrt(variances / np.maximum(np.diag(covariance), 1e-300)) * (np.diag(covariance) > 0)
    covariance *= np.outer(stretch, stretch)
    np.fill_diagonal(covariance, variances)
    return covariance


def shares(population: Population, covariance: np.ndarray) -> dict[str, float]:
    """They add up to 1. `covariance` is that of the contributions."""
    fit = population.fit
    if not covariance.any():
        return dict.fromkeys(fit.columns, 0.0)
    variances, axes = np.linalg.eigh(covariance)
    weights = (axes @ (np.sqrt(np.maximum(variances, 0)) * axes.sum(axis=0))) ** 2
    # Each further coefficient of a column explains some noise, whatever the column is.
    noise = fit.scores.variance / fit.whole.gram[0, 0]
    chance = [
        0 if name in fit.spec.absorbed else max(fit.edf(fit.slots_of(name)) - 1, 0) * noise
        for name in fit.columns
    ]
    beyond = np.maximum(weights - chance, 0)
    weights = beyond if beyond.any() else weights
    return dict(zip(fit.columns, (weights / weights.sum()).tolist(), strict=True))
