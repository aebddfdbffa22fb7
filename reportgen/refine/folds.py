"""Penalized least squares on every fold at once, to which columns are added and from which they are removed.

Each fold keeps the inverse of its normal equations. Columns come in by a Schur complement and go by a
downdate, so a trial costs one thin matrix product. The first axis of each array has the folds, and last the
fit on all rows.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from reportgen.fit.qr import cholesky, inverse_of
from reportgen.study import Split

STEADYING = 1e-7  # a ridge that lets a fold lack a level
PENALTIES = np.geomspace(1e-6, 10, 29)  # tried for a smooth term, as shares of its columns' information


class Folds:
    """The rows must stand in the order of their parts."""

    def __init__(self, split: Split) -> None:
        ends = np.searchsorted(split.parts, np.arange(split.count + 1))
        self.parts = [slice(a, b) for a, b in pairwise(ends)]
        self.scored = [self.parts[part] for _, part in split.folds]
        self.rows = slice(self.scored[0].start, None)  # all that are scored
        self.starts = [rows.start - self.rows.start for rows in self.scored]  # of each fold among those
        learned = [*(parts for parts, _ in split.folds), range(split.count)]
        self._learns = np.array([[part in parts for part in range(split.count)] for parts in learned], float)
        self.learning = self._learns[:-1, split.parts]  # (folds, rows): 1 where the fold learns from the row

    def crossed(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """(fits, left's columns, right's columns), over the rows that each fit learns from."""
        each = np.array([left[rows].T @ right[rows] for rows in self.parts])
        return (self._learns @ each.reshape(len(each), -1)).reshape(len(self._learns), *each.shape[1:])

    def fitted(self, beta: np.ndarray, old: np.ndarray, new: np.ndarray) -> np.ndarray:
        """Of the scored rows, each by the fold that is scored on it."""
        width, fits = old.shape[1], zip(self.scored, beta, strict=False)
        return np.concatenate([old[rows] @ own[:width] + new[rows] @ own[width:] for rows, own in fits])


@dataclass(frozen=True)
class Solved:
    inverse: np.ndarray  # (fits, columns, columns); zero for a column that has been removed
    beta: np.ndarray  # (fits, columns)
    missed: float  # the penalized sum of squares on all rows

    @classmethod
    def of(cls, folds: Folds, x: np.ndarray, z: np.ndarray, penalty: np.ndarray) -> "Solved":
        grams, right = folds.crossed(x, x), folds.crossed(x, z[:, None])
        sizes = np.diag(grams[-1])
        # The constant is spared, or a column that a fold holds constant would take a share of it.
        ridge = np.diag(penalty + np.append(0, STEADYING * sizes[1:] + 1e-12 * sizes.max()))
        roots = np.array([inverse_of(cholesky(gram + ridge, 1e-14)) for gram in grams])
        inverse = roots @ roots.mT
        beta = (inverse @ right)[:, :, 0]
        return cls(inverse, beta, max(float(z @ z - beta[-1] @ right[-1, :, 0]), 1e-300))

    def without(self, columns: list[int]) -> "Solved":
        if not columns:
            return self
        side = self.inverse[:, :, columns]
        pull = np.linalg.solve(side[:, columns], np.dstack([side.mT, self.beta[:, columns, None]]))
        missed = self.missed + float(self.beta[-1, columns] @ pull[-1, :, -1])
        return Solved(
            self.inverse - side @ pull[:, :, :-1], self.beta - (side @ pull[:, :, -1:])[:, :, 0], missed
        )

    def extended(self, cross: np.ndarray, own: np.ndarray, is_free: np.ndarray, spare: int) -> "Extension":
        """`cross` has the old columns' products with the new, and `own` those of the new with [new z]."""
        pull, sizes = self.inverse @ cross, np.diag(own[-1, :, :-1])
        schur = own[:, :, :-1] - cross.mT @ pull + np.diag(10 * STEADYING * sizes + 1e-300)
        right = own[:, :, -1] - (self.beta[:, None] @ cross)[:, 0]
        penalty, charge = _best_penalty(schur[-1], right[-1], is_free, sizes, self.missed, spare)
        inverse = np.linalg.inv(schur + np.diag(penalty))
        gamma = (inverse @ right[:, :, None])[:, :, 0]
        beta = np.hstack([self.beta - (pull @ gamma[:, :, None])[:, :, 0], gamma])
        missed = max(self.missed - float(gamma[-1] @ right[-1]), 1e-12 * self.missed)
        return Extension(self, pull, inverse, beta, missed, penalty, charge)


@dataclass(frozen=True)
class Extension:
    """A fit with more columns. Its inverse is only formed if it is kept."""

    base: Solved
    pull: np.ndarray  # (fits, old, new)
    own_inverse: np.ndarray  # (fits, new, new)
    beta: np.ndarray  # (fits, old + new)
    missed: float
    penalty: np.ndarray  # (new,)
    charge: float  # what the marginal likelihood charges for the penalized columns

    @property
    def old_variances(self) -> np.ndarray:
        """(old,): of the old coefficients in the fit on all rows, in residual variances."""
        return np.diag(self.base.inverse[-1]) + np.sum(
            self.pull[-1] @ self.own_inverse[-1] * self.pull[-1], axis=1
        )

    def solved(self) -> Solved:
        side = self.pull @ self.own_inverse
        inverse = np.block([[self.base.inverse + side @ self.pull.mT, -side], [-side.mT, self.own_inverse]])
        return Solved(inverse, self.beta, self.missed)


def _best_penalty(
    schur: np.ndarray, right: np.ndarray, is_free: np.ndarray, sizes: np.ndarray, missed: float, spare: int
) -> tuple[np.ndarray, float]:
    """The penalty with the highest marginal likelihood, and what that likelihood charges for it."""
    if is_free.all():
        return np.zeros(len(is_free)), 0.0
    free, smooth = np.flatnonzero(is_free), np.flatnonzero(~is_free)
    solved = np.linalg.solve(
        schur[np.ix_(free, free)], np.column_stack([schur[np.ix_(free, smooth)], right[free]])
    )
    across = schur[np.ix_(smooth, free)] @ solved
    variances, axes = np.linalg.eigh(schur[np.ix_(smooth, smooth)] - across[:, :-1])
    pulls, variances = axes.T @ (right[smooth] - across[:, -1]), np.maximum(variances, 0)
    strengths = PENALTIES[:, None] * (sizes[smooth].mean() + 1e-300)
    left = missed - right[free] @ solved[:, -1] - np.sum(pulls**2 / (variances + strengths), axis=1)
    charges = np.log1p(variances / strengths).sum(axis=1)
    best = np.argmin(spare * np.log(np.maximum(left, 1e-12 * missed)) + charges)
    return ~is_free * strengths[best], float(charges[best])
