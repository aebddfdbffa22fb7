"""One number column that is the target in disguise."""

from typing import Any

import numpy as np

from reportgen.leaks.columns import Columns
from reportgen.leaks.formula import Formula, tidy
from reportgen.leaks.leak import CLOSE_SHARE, PROVEN_SHARE, Leak, Strength, strength_of
from reportgen.leaks.measures import FEWEST_ROWS, Line, commonest, correlation, fit_line, ranks, spread
from reportgen.leaks.ordering import CONCORDANCE, concordance, find_chain
from reportgen.leaks.pairs import Pair
from reportgen.leaks.timelines import Timeline

SHAPES = [("rescaled", np.positive), ("log", np.log), ("log", np.log1p)]
FEWEST_LEVELS = 5  # fewer distinct values can fall on a line by design
ORDER_LEVELS = 12  # with fewer distinct values, a column that keeps the order is a band
ORDER_ROWS = 30  # a smaller honest table can keep the order perfectly
NOISY_ROWS = 50  # a smaller table this tight is more often a calibration than a leak
NOISY_FIT = 0.995  # R² of a copy with 7% noise; honest drivers seldom reach it
NOISY_FIT_SAME_SCALE = 0.98  # 14% noise, when the column also has the target's own scale
ECHO = 0.4  # a copy's noise is unrelated to the rows before it; a lag's or a shared trend's is not


def find_copy(columns: Columns, pair: Pair, lines: list[Timeline]) -> Leak | None:
    if abs(concordance(pair.x, pair.y)) < CONCORDANCE:
        return _unsigned(columns, pair)
    exact = _on_a_curve(columns, pair)
    if exact and exact.strength == "proven":
        return exact
    found = _in_order(columns, pair) or exact or _noisy(columns, pair)
    if found and found.strength == "close" and any(_echoes(columns, pair.name, line) for line in lines):
        return None
    return found


def _copy(pair: Pair, how: str, strength: Strength, share: float, **more: Any) -> Leak:
    x, y = pair.everywhere
    explained = more.pop("explained", None) or correlation(x, y) ** 2
    return Leak(
        "copy", strength, [pair.name], [], how, more.pop("formula", None), share, len(y), explained, more
    )


def _on_a_curve(columns: Columns, pair: Pair) -> Leak | None:
    """A straight line in the target or its logarithm, exact but for rounding."""
    x, y = pair.x, pair.y
    telling = y != commonest(y)
    levels = min(len(np.unique(x)), len(np.unique(y)))
    if telling.sum() < FEWEST_ROWS - 1 or (levels < FEWEST_LEVELS and (x == y).mean() < PROVEN_SHARE):
        return None
    for how, shape in SHAPES:
        own_rounding = columns.unit(columns.target) if how == "rescaled" and levels > ORDER_ROWS else 0.0
        line = fit_line(shape(y), x, columns.unit(pair.name), own_rounding)
        share, rows = line.share(shape(y[telling]), x[telling])
        needed = CLOSE_SHARE if rows >= ORDER_ROWS else PROVEN_SHARE
        if share < needed or 2 * rows < telling.sum():
            continue
        all_x, all_y = pair.everywhere
        share = line.share(shape(all_y), all_x)[0]
        if share < CLOSE_SHARE or (pair.is_counter and not (x == y).all()):
            return None
        if how == "log":
            return _copy(
                pair, how, strength_of(share), share, explained=correlation(all_x, shape(all_y)) ** 2
            )
        if share < 1 and (capped := _in_order(columns, pair)) and capped.how == "capped":
            return capped
        return _rescaled(columns, pair, line, share)
    return None


def _rescaled(columns: Columns, pair: Pair, line: Line, share: float) -> Leak:
    slope = tidy(line.slope, line.tolerance / np.abs(pair.y - pair.y.mean()).max())
    intercept = tidy(line.intercept + (line.slope - slope) * pair.y.mean(), line.tolerance)
    formula = Formula.sum([(slope, ((columns.target, 1),)), (intercept, ())]).tokens(pair.name)
    how = "same" if (slope, intercept) == (1, 0) else "rescaled"
    return _copy(pair, how, strength_of(share), share, formula=formula, slope=slope, intercept=intercept)


def _in_order(columns: Columns, pair: Pair) -> Leak | None:
    """Any other function that keeps the target's order."""
    chain = find_chain(pair.x, pair.y)
    if chain is None or len(chain.cuts) < ORDER_LEVELS or len(np.unique(chain.y)) < ORDER_LEVELS:
        return None
    x, y = chain.direction * chain.x, chain.y
    inner = (x > x.min()) & (x < x.max())
    piled = [float(end) for end in (x.min(), x.max()) if len(np.unique(y[x == end])) > 2]
    facts: dict[str, Any] = {}
    if (
        piled
        and fit_line(y[inner], x[inner], columns.unit(pair.name)).share(y[inner], x[inner])[0] > CLOSE_SHARE
    ):
        how, facts = "capped", {"limits": piled}
    else:
        how = "rank" if abs(correlation(x, ranks(y))) > max(0.995, abs(correlation(x, y))) else "monotone"
        if how == "rank" and x.min() == 1 and x.max() >= len(np.unique(y)):
            # A counter on a sorted table looks like a rank, but only a rank gives ties one value.
            if pair.is_counter:
                return None
        elif chain.telling < ORDER_ROWS or chain.is_clustered or pair.is_counter:
            return None
        elif pair.shares_a_trend and not _is_smooth(x, y):
            return None
    share = float(chain.holds(*pair.everywhere).mean())
    if share < CLOSE_SHARE:
        return None
    explained = correlation(ranks(pair.x), ranks(pair.y)) ** 2
    return _copy(pair, how, strength_of(share), share, explained=explained, **facts)


def _is_smooth(x: np.ndarray, y: np.ndarray) -> bool:
    """Two series that only rise keep each other's order, but only a function repeats each uneven step."""
    steps = np.log(np.abs([np.diff(x), np.diff(y)]))
    return correlation(np.diff(steps[0]), np.diff(steps[1])) > 0.9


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


def _noisy(columns: Columns, pair: Pair) -> Leak | None:
    """Tight both in values and in ranks, so that a few giant rows cannot make it so."""
    if (
        (pair.y != commonest(pair.y)).sum() < NOISY_ROWS
        or pair.is_counter
        or len(np.unique(pair.x)) < ORDER_ROWS
    ):
        return None
    for how, shape in SHAPES[:2]:
        y = shape(pair.y)
        if not np.isfinite(y).all():
            break
        line = fit_line(y, pair.x)
        noise = spread(line.misses(y, pair.x))
        same_scale = how == "rescaled" and abs(line.slope - 1) < 0.03 and abs(np.mean(pair.x - y)) < noise / 2
        needed = NOISY_FIT_SAME_SCALE if same_scale else NOISY_FIT
        good = np.abs(line.misses(y, pair.x)) <= 5 * noise
        ranked = correlation(ranks(pair.x[good]), ranks(y[good])) ** 2
        fit = max(correlation(pair.x, y) ** 2, correlation(pair.x[good], y[good]) ** 2)
        if fit >= needed and good.mean() >= CLOSE_SHARE and ranked >= (0.8 if same_scale else 0.98):
            all_x, all_y = pair.everywhere
            share = Line(line.slope, line.intercept, 3 * noise).share(shape(all_y), all_x)[0]
            explained = correlation(all_x, shape(all_y)) ** 2
            return _copy(pair, "noisy", "close", share, explained=explained, noise=noise / abs(line.slope))
    return None


def _echoes(columns: Columns, name: str, line: Timeline) -> bool:
    """Whether the column differs from the target in a way that the previous row foretells."""
    x, y = columns.values(name, line.rows), columns.y[line.rows]
    misses = fit_line(y, x).misses(y, x)
    step = y - line.shift(y, -1)
    if np.isfinite(misses + step).sum() < ORDER_ROWS:
        return False
    limit = 3 * spread(misses)
    misses, step = misses.clip(-limit, limit), step.clip(-3 * spread(step), 3 * spread(step))
    return max(abs(correlation(misses, step)), correlation(misses, line.shift(misses, -1))) > ECHO
