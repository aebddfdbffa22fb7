"""One number column that is the target in disguise."""

from typing import Any

import numpy as np

from reportgen.leaks.columns import Columns
from reportgen.leaks.formula import Formula, tidy
from reportgen.leaks.leak import (
    CLOSE_SHARE,
    PROVEN_SHARE,
    Leak,
    Strength,
    needed_share,
    strength_of,
)
from reportgen.leaks.measures import (
    FEWEST_ROWS,
    Line,
    commonest,
    correlation,
    fit_line,
    median,
    ranks,
)
from reportgen.leaks.noisy import echoes, find_noisy_copy
from reportgen.leaks.ordering import CONCORDANCE, concordance, find_chain
from reportgen.leaks.pairs import Pair
from reportgen.leaks.timelines import Timeline

SHAPES = [
    ("rescaled", np.positive),
    ("log", np.log),
    ("log", np.log1p),
    ("monotone", np.exp),
    ("monotone", np.square),
    ("monotone", np.sqrt),
]
FEWEST_LEVELS = 5  # fewer distinct values can fall on a line by design
ORDER_LEVELS = 12  # with fewer distinct values, a column that keeps the order is a band
ORDER_ROWS = 30  # a smaller honest table can keep the order perfectly
RANK_FIT = 0.995  # correlation with the ranks; this only chooses the word for a copy already found


def find_copy(columns: Columns, pair: Pair, lines: list[Timeline]) -> Leak | None:
    if abs(concordance(pair.x, pair.y)) < CONCORDANCE:
        return _unsigned(columns, pair)
    exact = _on_a_curve(columns, pair)
    if exact and exact.strength == "proven":
        return exact
    found = _in_order(columns, pair) or exact or find_noisy_copy(pair)
    if found and found.strength == "close" and any(echoes(columns, pair.name, line) for line in lines):
        return None
    return found


def _copy(
    pair: Pair,
    how: str,
    strength: Strength,
    share: float,
    explained: float | None = None,
    formula: list[str] | None = None,
    **facts: Any,
) -> Leak:
    x, y = pair.everywhere
    explained = correlation(x, y) ** 2 if explained is None else explained
    return Leak("copy", strength, [pair.name], [], how, formula, share, len(y), explained, facts)


def _on_a_curve(columns: Columns, pair: Pair) -> Leak | None:
    """A straight line in the target, or in a plain function of it, exact but for rounding."""
    x, y = pair.x, pair.y
    telling = y != commonest(y)
    levels = min(len(np.unique(x)), len(np.unique(y)))
    if telling.sum() < FEWEST_ROWS - 1 or (levels < FEWEST_LEVELS and (x == y).mean() < PROVEN_SHARE):
        return None
    for how, shape in SHAPES:
        own_rounding = columns.unit(columns.target) if how == "rescaled" and levels > ORDER_ROWS else 0.0
        line = fit_line(shape(y), x, columns.unit(pair.name), own_rounding)
        share, rows = line.share(shape(y[telling]), x[telling])
        if share < needed_share(rows) or 2 * rows < telling.sum():
            continue
        all_x, all_y = pair.everywhere
        share = line.share(shape(all_y), all_x)[0]
        if share < CLOSE_SHARE or (pair.is_counter and not (x == y).all()):
            return None
        chain = find_chain(x, y)
        if chain and chain.is_clustered:  # set levels, such as round doses, are not rounded values
            return None
        if how != "rescaled":
            return _copy(
                pair, how, strength_of(share), share, explained=correlation(all_x, shape(all_y)) ** 2
            )
        if share < 1 and (capped := _in_order(columns, pair)) and capped.how == "capped":
            return capped
        return _rescaled(columns, pair, line, share)
    return None


def _rescaled(columns: Columns, pair: Pair, line: Line, share: float) -> Leak:
    size = max(abs(pair.y[0]), abs(pair.y[-1]))
    slope = tidy(line.slope, line.tolerance / size / 2)
    intercept = tidy(median(pair.x - slope * pair.y), line.tolerance)
    formula = Formula.sum([(slope, ((columns.target, 1),)), (intercept, ())]).tokens(pair.name)
    how = "same" if (slope, intercept) == (1, 0) else "rescaled"
    return _copy(pair, how, strength_of(share), share, formula=formula, slope=slope, intercept=intercept)


def _in_order(columns: Columns, pair: Pair) -> Leak | None:
    """Any other function that keeps the target's order."""
    chain = find_chain(pair.x, pair.y)
    if chain is None or min(len(chain.cuts), len(np.unique(chain.y))) < ORDER_LEVELS:
        return None
    # A counter on a sorted table looks like a rank, but only a rank gives ties one value.
    if pair.is_counter:
        return None
    x, y = chain.direction * chain.x, chain.y
    limits = _limits(x, y, columns.unit(pair.name))
    is_ranked = abs(correlation(x, ranks(y))) > max(RANK_FIT, abs(correlation(x, y)))
    is_plain_rank = is_ranked and x.min() == 1 and x.max() >= len(np.unique(y))
    if not (limits or is_plain_rank):
        only_grow_together = (pair.shares_a_trend or _is_period(x, y)) and not _is_smooth(x, y)
        if chain.telling < ORDER_ROWS or chain.is_clustered or only_grow_together:
            return None
    share = float(chain.holds(*pair.everywhere).mean())
    if share < CLOSE_SHARE:
        return None
    explained = correlation(ranks(pair.x), ranks(pair.y)) ** 2
    if limits:
        return _copy(pair, "capped", strength_of(share), share, limits=limits)
    return _copy(pair, "rank" if is_ranked else "monotone", strength_of(share), share, explained=explained)


def _limits(x: np.ndarray, y: np.ndarray, unit: float) -> list[float]:
    """The values at which an otherwise straight copy is cut off."""
    inner = (x > x.min()) & (x < x.max())
    is_straight = fit_line(y[inner], x[inner], unit).share(y[inner], x[inner])[0] >= CLOSE_SHARE
    return [float(end) for end in (x.min(), x.max()) if is_straight and len(np.unique(y[x == end])) > 2]


def _is_period(x: np.ndarray, y: np.ndarray) -> bool:
    """Consecutive whole numbers with one target each, like the years of a price index."""
    levels = np.unique(x)
    return bool(levels[0] > 1 and (np.diff(levels) == 1).all() and len(levels) == len(np.unique(y)))


def _is_smooth(x: np.ndarray, y: np.ndarray) -> bool:
    """Two series that only rise keep each other's order, but only a function has an even slope."""
    first = np.unique(y, return_index=True)[1]
    x_steps, y_steps = np.log(np.abs(np.diff(x[first]))), np.log(np.diff(y[first]))
    bends = np.nan_to_num(np.abs(np.diff(x_steps - y_steps, 2)), nan=np.inf)
    return correlation(np.diff(x_steps), np.diff(y_steps)) > 0.9 or median(bends) < 0.01


def _unsigned(columns: Columns, pair: Pair) -> Leak | None:
    """The size or the square of a target that has both signs."""
    if pair.y[0] >= 0 or pair.y[-1] <= 0:
        return None
    order = np.argsort(np.abs(pair.y))
    chain = find_chain(pair.x[order], np.abs(pair.y[order]))
    if chain is None or len(chain.cuts) < ORDER_ROWS:
        return None
    x, y = pair.everywhere
    share = float(chain.holds(x, np.abs(y)).mean())
    return _copy(pair, "monotone", strength_of(share), share, unsigned=True) if share >= CLOSE_SHARE else None
