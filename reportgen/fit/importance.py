"""Each column's share of the explained variation, by Johnson's relative weights.

The predictors are replaced by the nearest uncorrelated set, the explained variation is split among
those, and each piece goes back to the predictors in proportion to their likeness. Overlapping
columns thus share what they have in common, in whatever order they stand.
"""

import numpy as np
from scipy.linalg import block_diag, orth

from reportgen.design.terms import columns_of
from reportgen.fit.ols import Fit


def shares(fit: Fit) -> dict[str, float]:
    """They add up to 1. Columns in an interaction split its share evenly."""
    centred, recipe = fit.factors.whole[1:], fit.design.recipe
    slots: dict[frozenset[str], list[int]] = {}
    for slot in fit.kept:
        if slot:
            slots.setdefault(frozenset(columns_of([recipe.slots[slot].term])), []).append(slot)
    if not slots:
        return {}
    bases = [_own_basis(centred, columns, slots) for columns in slots]
    left, lengths, right = np.linalg.svd(np.hstack(bases), full_matrices=False)
    likeness = (right.T * lengths) @ right
    pieces = right.T @ (left.T @ centred[:, -1] * (lengths > 1e-12))
    # Summing a block's pieces makes a category's share independent of its reference level.
    member = block_diag(*(np.ones((1, basis.shape[1])) for basis in bases))
    overlap = member @ likeness**2 @ member.T
    weights = overlap @ (member @ pieces**2 / np.maximum(overlap.sum(axis=0), 1e-300))
    found = dict.fromkeys((column for column in recipe.columns if fit.slots_of(column)), 0.0)
    for columns, weight in zip(slots, weights / max(weights.sum(), 1e-300), strict=True):
        for column in columns:
            found[column] += float(weight) / len(columns)
    return found


def _own_basis(
    centred: np.ndarray, columns: frozenset[str], slots: dict[frozenset[str], list[int]]
) -> np.ndarray:
    """An orthonormal basis of a block; for an interaction, of what it adds to its columns."""
    block = centred[:, slots[columns]]
    parents = (
        [slot for other in slots if other < columns for slot in slots[other]] if len(columns) > 1 else []
    )
    if parents:
        block = block - centred[:, parents] @ np.linalg.lstsq(centred[:, parents], block)[0]
    if block.shape[1] == 1:
        return block / max(float(np.linalg.norm(block)), 1e-300)
    return orth(block)
