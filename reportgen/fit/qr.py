"""Triangular factors: by Cholesky where that loses few digits, and else by QR of the rows."""

from functools import partial, reduce

import numpy as np
from scipy.linalg import cho_solve, lapack

from reportgen.fit.design import Design, Start

ALIASED = 1e-11  # a column with this little of its own is a copy; NIST's Filip keeps 1e-8
WELL_APART = 3e-3  # with this much of its own in every column, Cholesky keeps ten digits
JITTER = 1e-11  # lets a refit pass over a column that its rows hold constant
PANEL = 16  # columns that LAPACK reduces at a time


def triangle(matrix: np.ndarray) -> np.ndarray:
    """(columns, columns): the R of a QR decomposition, so that R'R equals matrix'matrix."""
    width = matrix.shape[1]
    factor = np.zeros((width, width), order="F")
    if matrix.size:
        reduced = lapack.dgeqrt(min(PANEL, *matrix.shape), matrix)[0][:width]
        factor[: len(reduced)] = np.triu(reduced)
    return factor


def merged(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The factor of all the rows behind two factors."""
    return lapack.dtpqrt(len(first), min(PANEL, len(first)), first, second)[0]


def exact_factor(design: Design, model: Start, gram: np.ndarray, slots: list[int]) -> np.ndarray:
    """The factor of those slots and the response. `gram` is that of every slot."""
    chosen = [*slots, -1]
    gram = gram[np.ix_(chosen, chosen)]
    factor, failed = lapack.dpotrf(gram)
    if not failed and (np.diag(factor) > WELL_APART * np.sqrt(np.diag(gram))).all():
        return factor
    return design.total(partial(_factor_of_rows, model, chosen), merged)


def _factor_of_rows(model: Start, chosen: list[int], design: Design) -> np.ndarray:
    weighted = (design.matrix(block, model) for block in design.blocks())
    return reduce(
        merged, (triangle(x[:, chosen] * (1 if w is None else np.sqrt(w)[:, None])) for x, w in weighted)
    )


def cholesky(gram: np.ndarray, jitter: float = JITTER, sizes: np.ndarray | None = None) -> np.ndarray:
    """The upper factor of a Gram matrix that may be singular. Its rounding grows with `sizes`."""
    sizes = (
        np.maximum(np.diag(gram), np.diag(gram).mean() / 1000) + 1e-300 if sizes is None else sizes + 1e-300
    )
    factor, failed = lapack.dpotrf(gram + np.diag(jitter * sizes))
    return cholesky(gram, 100 * jitter, sizes) if failed and jitter < 1 else factor


def solve_normal(gram: np.ndarray, right: np.ndarray, sizes: np.ndarray | None = None) -> np.ndarray:
    """The second step takes back what the jitter cost."""
    factor = (cholesky(gram, JITTER, sizes), False)
    first = cho_solve(factor, right, check_finite=False)
    return first + cho_solve(factor, right - gram @ first, check_finite=False)


def inverse_of(factor: np.ndarray) -> np.ndarray:
    return lapack.dtrtri(factor)[0]
