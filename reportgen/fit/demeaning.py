"""Take the levels of absorbed columns out of some moments, without a dummy column for any of them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.linalg import cho_solve

from reportgen.fit.moments import Moments
from reportgen.fit.qr import cholesky

DIRECT_LEVELS = 1_000  # beyond this, the levels of further absorbed columns are solved by iteration


@dataclass(frozen=True)
class Demeaned:
    """Each column regressed on the levels. The absorbed column with the most is eliminated exactly."""

    moments: Moments
    order: list[int]  # of the absorbed columns, from the most levels to the fewest
    inverse: np.ndarray  # (its levels, 1): one over each one's weight and ridge
    link: sparse.csr_array | None  # (its levels, the others' levels)
    right: np.ndarray  # (the others' levels, slots + 1): their sums, beside the first column
    solved: np.ndarray  # likewise, their parts

    @classmethod
    def of(cls, moments: Moments, ridges: tuple[float, ...] | None = None) -> "Demeaned":
        """Without `ridges` the levels take all that they can."""
        ridges = ridges or (0.0,) * len(moments.levels)
        counts = [sums[:, 0] + ridge for sums, ridge in zip(moments.levels, ridges, strict=True)]
        first, *rest = order = np.argsort([-len(count) for count in counts], kind="stable").tolist()
        inverse = np.divide(1, counts[first], out=np.zeros(len(counts[first])), where=counts[first] > 0)[
            :, None
        ]
        if not rest:
            return cls(moments, order, inverse, None, moments.gram[:0], moments.gram[:0])
        link = sparse.hstack([moments.crossed(first, k) for k in rest], format="csr")
        among = sparse.block_array(
            [[sparse.diags_array(counts[j]) if j == k else moments.crossed(j, k) for k in rest] for j in rest]
        ).tocsr()
        right = np.vstack([moments.levels[k] for k in rest]) - (link * inverse).T @ moments.levels[first]
        return cls(moments, order, inverse, link, right, _solve_levels(among, link, inverse, right))

    @cached_property
    def gram(self) -> np.ndarray:
        """What is left beside the groups."""
        sums = self.moments.levels[self.order[0]]
        is_seen = sums[:, 0] != 0
        scaled = sums[is_seen]
        scaled *= np.sqrt(self.inverse[is_seen])
        return self.moments.gram - scaled.T @ scaled - self.right.T @ self.solved

    def rows(self, slots: np.ndarray) -> np.ndarray:
        """Those rows of `gram`, at a part of its cost."""
        sums = self.moments.levels[self.order[0]]
        taken = (sums[:, slots] * self.inverse).T @ sums + self.right[:, slots].T @ self.solved
        return self.moments.gram[slots] - taken

    @cached_property
    def means(self) -> list[np.ndarray]:
        """(levels, slots + 1) for each absorbed column: the parts that were taken out."""
        (first, *rest), levels = self.order, self.moments.levels
        means = {
            first: self.inverse * (levels[first] - (0 if self.link is None else self.link @ self.solved))
        }
        ends = np.cumsum([len(levels[k]) for k in rest[:-1]], dtype=int)
        means |= dict(zip(rest, np.split(self.solved, ends), strict=False))
        return [means[k] for k in range(len(levels))]


def _solve_levels(
    among: sparse.csr_array, link: sparse.csr_array, inverse: np.ndarray, right: np.ndarray
) -> np.ndarray:
    diagonal = among.diagonal() + among.diagonal().mean() * 1e-6
    if len(right) <= DIRECT_LEVELS:
        schur = (among - link.T @ (link * inverse)).toarray() + np.diag(1e-11 * diagonal)
        return cho_solve((cholesky(schur, 1e-14), False), right)
    from scipy.sparse.linalg import LinearOperator, cg

    root = diagonal[:, None] ** -0.5

    def product(flat: np.ndarray) -> np.ndarray:
        x = root * flat.reshape(right.shape)
        return (root * (among @ x - link.T @ (inverse * (link @ x)))).ravel() + 1e-10 * flat

    operator = LinearOperator((right.size, right.size), product, dtype=float)
    flat = cg(operator, (root * right).ravel(), rtol=0, atol=1e-5 * diagonal.sum() ** 0.5, maxiter=300)[0]
    return root * flat.reshape(right.shape)
