"""Rules by which one column could mark the rows that have an answer."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from reportgen.leaks.crowding import crowds_at_cuts, sets_one_value_apart
from reportgen.leaks.formula import roundest_between
from reportgen.leaks.measures import FEWEST_ROWS, present
from reportgen.leaks.ordering import find_chain

PURE_LEVEL = 0.15  # a level stands for one answer when the other has at most this share of its base rate
MOST_STATUSES = 5  # one of the answers has few statuses; many levels on both sides name people or places
APART_ROWS = 100  # of each answer: a few dozen specimens can lie apart by nature, but so many seldom do
WRONG_MARK = 3  # times the cost of a miss, so that a cut stops where the answer stops being certain
CERTAIN = 0.9  # next to a fitted cut, which takes in a few rows from the other side
JUMP_ROWS = 30  # on each side of a cut: an honest driver never goes from always to under half so fast


@dataclass(frozen=True)
class Split:
    marked: np.ndarray
    cut: float | None = None


def _levels(x: np.ndarray, answer: np.ndarray) -> Split:
    """The few largest levels that hardly ever have the other answer."""
    level = pd.factorize(x, use_na_sentinel=False)[0]
    sizes, others = np.bincount(level), np.bincount(level, ~answer)
    pure = np.flatnonzero(others <= PURE_LEVEL * (1 - answer.mean()) * sizes)
    return Split(np.isin(level, pure[np.argsort(-sizes[pure], kind="stable")[:MOST_STATUSES]]))


def _beyond(sign: int, x: np.ndarray, answer: np.ndarray) -> Split:
    """The rows beyond the best cut."""
    filled = ~np.isnan(x)
    values, level = np.unique(sign * x[filled], return_inverse=True)
    if len(values) < 2:
        return Split(np.zeros_like(answer))
    last = np.bincount(level, np.where(answer[filled], -1, WRONG_MARK)).cumsum()[:-1].argmax()
    return Split(sign * x > values[last], sign * roundest_between(values[last], values[last + 1]) + 0.0)


RULES: dict[str, Callable[[np.ndarray, np.ndarray], Split]] = {
    "filled": lambda x, _: Split(~np.isnan(x)),
    "nonzero": lambda x, _: Split(np.abs(x) > 0),
    "levels": _levels,
    "above": partial(_beyond, 1),
    "below": partial(_beyond, -1),
}


def is_cut(x: np.ndarray, answer: np.ndarray) -> bool:
    """Whether the answer changes at one value. An honest driver, however strong, leaves a mixed stretch."""
    order = np.argsort(x)[: len(present(x))]
    chain = find_chain(answer[order].astype(float), x[order]) if len(order) >= FEWEST_ROWS else None
    return chain is not None and (
        chain.telling >= APART_ROWS or sets_one_value_apart(chain) or crowds_at_cuts(chain)
    )


def jumps(x: np.ndarray, answer: np.ndarray, split: Split) -> bool:
    """Whether the answer is certain right up to the cut and unlikely just past it: one of several causes."""
    if split.cut is None:
        return False
    order = np.argsort(np.abs(x - split.cut))[: len(present(x))]
    inside, outside = (answer[order[split.marked[order] == side][:JUMP_ROWS]] for side in (True, False))
    return bool(inside.sum() >= CERTAIN * JUMP_ROWS and outside.mean() < 0.5)
