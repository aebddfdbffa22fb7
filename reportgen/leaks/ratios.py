"""Propose a ratio of two sums, such as (clicks + calls) ÷ (visits + letters)."""

from collections.abc import Mapping, Sequence
from functools import cache
from itertools import combinations

import numpy as np

from reportgen.leaks.formula import Sum
from reportgen.leaks.measures import spread

NEAR = 0.05  # of the spread: a typical miss that a few bad rows can cause, and an honest fit seldom reaches


def likeliest_divisor(y: np.ndarray, x: Mapping[str, np.ndarray], names: Sequence[str]) -> Sum | None:
    """The sum that turns the target into a sum when multiplied by it. One projection tries them all."""
    terms = np.array([np.ones(len(y)), *(x[name] for name in names)])
    complete = np.isfinite(terms).all(axis=0)
    if len(names) < 3 or complete.sum() < 3 * len(terms):
        return None
    y, terms, signs = y[complete], terms[:, complete], _signs(len(names))
    basis = np.linalg.qr((terms / np.abs(terms).max(axis=1, keepdims=True).clip(1e-300)).T)[0]
    above = y * terms[1:]
    left = above - above @ basis @ basis.T
    misses = np.sort(np.abs(signs @ left / (signs @ terms[1:])), axis=1)[:, len(y) // 2]
    if not (misses <= NEAR * spread(y)).any():
        return None
    best = signs[np.nanargmin(misses)]
    return tuple((float(sign), ((name, 1),)) for sign, name in zip(best, names, strict=True) if sign)


@cache
def _signs(count: int) -> np.ndarray:
    """A row of weights for each divisor: a + b, a − b and a + b + c."""
    one = np.eye(count)
    pairs = [one[a] + sign * one[b] for sign in (1, -1) for a, b in combinations(range(count), 2)]
    return np.array(pairs + [one[list(three)].sum(axis=0) for three in combinations(range(count), 3)])
