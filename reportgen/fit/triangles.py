"""Reduce rows to a triangular factor by QR, and merge such factors."""

from collections.abc import Iterable
from functools import reduce

import numpy as np
from scipy.linalg import lapack

ALIASED = 1e-11  # a column with this little of its own is a copy; NIST's Filip keeps 1e-8
PANEL = 16  # columns that LAPACK reduces at a time


def triangle(matrix: np.ndarray) -> np.ndarray:
    """(columns, columns): the R of a QR decomposition, so that R'R equals matrix'matrix."""
    width = matrix.shape[1]
    factor = np.zeros((width, width), order="F")
    if matrix.size:
        reduced = lapack.dgeqrt(min(PANEL, *matrix.shape), matrix)[0][:width]
        factor[: len(reduced)] = np.triu(reduced)
    return factor


def merge(factors: Iterable[np.ndarray]) -> np.ndarray:
    """The factor of all the rows behind several factors."""
    return reduce(lambda a, b: lapack.dtpqrt(len(a), min(PANEL, len(a)), a, b)[0], factors)
