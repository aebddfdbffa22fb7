"""Transforms: each learns from a column's training values, and then turns any values into matrix columns."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reportgen.spec.seasons import SMOOTH_CYCLES, names_in, position_in_cycle
from reportgen.spec.terms import COMPARISONS, FUNCTIONS, Part
from reportgen.spec.variables import BLANK, Variable

NEVER = "(never)"
OWN_SLOPE_ROWS = 10  # blanks from which their rows can carry an intercept and a slope of their own
OWN_CURVE_ROWS, BENDS = 100, (-1, -0.3, 0.3, 1)  # likewise for a curve along a standardized score
ROWS_PER_KNOT, FEWEST_KNOTS, MOST_KNOTS = 25, 6, 20
PERIOD_KNOTS = 40  # a panel of years gets one for each
MEMORY = 0.04  # share of the period over which a passing level fades to a third
PRODUCT_COLUMNS = 120
FAR = 3  # times as far from the median as the next value; a skewed tail has no such gap
WAVE = 0.4  # share of a column's range over which a curve is expected to keep its direction
# In a product, Monday to Thursday are alike. The sizes say which differences to expect.
WEEKENDS = np.array([[0, 0, 0]] * 4 + [[0, 0, 0.6], [1, 0.4, 0], [1, -0.4, 0]])
Names = tuple[str | None, ...]


@dataclass(frozen=True)
class Context:
    """What a transform may learn from, and its place in the model."""

    part: Part
    variable: Variable
    values: np.ndarray  # a sample of the training rows
    has_reference: bool  # a category gives up its first level
    smooth_partners: int | None  # in a penalized product, how many of the other parts are curves
    partner_width: int  # and how many columns the others have
    has_line: bool  # the column's own line is a term too
    is_time: bool
    averages_blanks: bool = False  # a category's blank rows get the average of its levels
    drifts: np.ndarray | None = None  # for each level


class Transform:
    """`names` tells its columns apart. In a smooth term, the first `free` of them escape the penalty."""

    names: Names
    free = 0

    def apply(self, values: np.ndarray) -> np.ndarray:
        """(rows, names)."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Function(Transform):
    """Arithmetic that needs no learning. It gives NaN or infinity where it is not defined."""

    part: Part
    names: Names = (None,)

    def apply(self, values: np.ndarray) -> np.ndarray:
        part = self.part
        if part.function in COMPARISONS:
            holds = COMPARISONS[part.function](values, part.cut)
            return np.where(np.isnan(values), np.nan, holds)[:, None]
        with np.errstate(all="ignore"):
            shown = FUNCTIONS[part.function](values) if part.function else values
            return (shown if part.power == 1 else shown**part.power)[:, None]


@dataclass(frozen=True, eq=False)
class Never(Transform):
    """A year that is 0 for "never": a slope from the average year, and a flag."""

    year: float
    names: Names = (None, NEVER)

    def apply(self, values: np.ndarray) -> np.ndarray:
        return np.column_stack([np.where(values == 0, 0, values - self.year), values == 0])


@dataclass(frozen=True, eq=False)
class Blank(Transform):
    """Takes the estimates that stand in for blanks, and NaN for known values: a flag, and its own slope."""

    centre: float
    names: Names

    def apply(self, values: np.ndarray) -> np.ndarray:
        is_blank = ~np.isnan(values)
        bends = [np.fmax(values - bend, 0) for bend in BENDS[: max(len(self.names) - 2, 0)]]
        columns = [is_blank, np.where(is_blank, values - self.centre, 0), *bends]
        return np.column_stack(columns[: len(self.names)])


@dataclass(frozen=True, eq=False)
class Levels(Transform):
    """A flag for each of the last `names` levels. An unseen level is the average of all."""

    names: Names
    shares: tuple[float, ...]

    @cached_property
    def _flags(self) -> np.ndarray:
        return np.vstack([np.eye(len(self.shares)), self.shares])[:, len(self.shares) - len(self.names) :]

    def apply(self, values: np.ndarray) -> np.ndarray:
        return self._flags.T.take(values, axis=1).T  # column by column, as the matrix is laid out


@dataclass(frozen=True, eq=False)
class Lookup(Transform):
    """A row of `table` for each level, and a last one for an unseen level."""

    table: np.ndarray
    names: Names = (None,)

    def apply(self, values: np.ndarray) -> np.ndarray:
        return self.table.T.take(values, axis=1).T


@dataclass(frozen=True, eq=False)
class Season(Transform):
    """A row of `basis` for each position in the cycle."""

    variable: Variable
    cycle: str
    basis: np.ndarray
    names: Names

    def apply(self, values: np.ndarray) -> np.ndarray:
        columns = self.basis[position_in_cycle(self.variable, np.nan_to_num(values), self.cycle)]
        columns[np.isnan(values)] = np.nan
        return columns


@dataclass(frozen=True, eq=False)
class Curve(Transform):
    """Straight between the rows of `basis` at neighbouring knots, and flat beyond the outer ones."""

    knots: np.ndarray
    basis: np.ndarray
    names: Names
    free: int = 0

    def apply(self, values: np.ndarray) -> np.ndarray:
        left = np.clip(np.searchsorted(self.knots, values) - 1, 0, len(self.knots) - 2)
        along = np.clip((values - self.knots[left]) / np.diff(self.knots)[left], 0, 1)
        columns = np.diff(self.basis, axis=0).T.take(left, axis=1)
        columns *= along
        columns += self.basis.T.take(left, axis=1)
        return columns.T


def usual_range(values: np.ndarray) -> tuple[float, float]:
    """The lowest and highest value, apart from a few that lie far beyond all others."""
    ordered = np.sort(values)
    spare, middle = min(max(2, len(ordered) // 300), (len(ordered) - 1) // 4), ordered[len(ordered) // 2]
    low, high = ordered[[spare, -1 - spare]]
    reach = 0.5 * max(high - middle, middle - low)
    if not reach:
        return float(ordered[0]), float(ordered[-1])
    # A larger batch of slips hides from that rule, but leaves a wide gap behind.
    distances = np.sort(np.abs(ordered - middle))[-2 - len(ordered) // 50 :]
    gaps = np.flatnonzero((distances[1:] > FAR * distances[:-1]) & (distances[:-1] > 0))
    is_near = np.abs(ordered - middle) <= (distances[gaps[0]] if len(gaps) else np.inf)
    usual = ordered[is_near & (ordered >= low - reach) & (ordered <= high + reach)]
    return float(usual[0]), float(usual[-1])


def _plain(context: Context) -> Transform:
    variable = context.variable
    if variable.kind == "category":
        skips = context.has_reference and (context.smooth_partners is None or len(variable.levels) == 2)
        return _levels(context, skips)
    return Never(round(variable.mean)) if variable.kind == "year" else Function(context.part)


def _levels(context: Context, skips: bool) -> Transform:
    levels, shares = context.variable.levels, np.array(context.variable.shares)
    if not (
        context.averages_blanks and BLANK in levels and len(levels) > 2 and shares[levels.index(BLANK)] < 0.5
    ):
        return Levels(levels[skips:], context.variable.shares)
    # Unknown levels are a mixture, whose own slope could not be told from the effect of the mixture.
    known = [place for place, level in enumerate(levels) if level != BLANK]
    table = np.tile(shares[known] / shares[known].sum(), (len(levels) + 1, 1))
    table[known] = np.eye(len(known))
    return Lookup(table[:, int(skips) :], tuple(levels[place] for place in known[skips:]))


def _shrunk(context: Context) -> Transform:
    """A penalized effect for each level, or for each stretch of time. Those pass, so the future has none."""
    if context.variable.levels:
        return _levels(context, skips=False)
    knots = _period_knots(context)
    memory = MEMORY * np.ptp(knots)
    levels = _root(np.exp(-np.abs(knots - knots[:, None]) / memory), len(knots))
    return Curve(
        np.append(knots, knots[-1] + 2 * memory), np.vstack([levels, 0 * levels[0]]), _numbered(levels)
    )


def _blank(context: Context) -> Transform:
    if context.variable.levels:  # its flag repeats the level (blank), and is dropped
        bends = BENDS if np.count_nonzero(~np.isnan(context.values)) >= OWN_CURVE_ROWS else ()
        return Blank(0.0, ("(flag)", "(estimate)", *(f"(estimate > {bend})" for bend in bends)))
    has_slope = context.variable.blanks >= OWN_SLOPE_ROWS
    return Blank(context.variable.mean, (BLANK, "(estimate)") if has_slope else (BLANK,))


def _clip(context: Context) -> Transform:
    ends = np.array(_ends(context, usual_range(context.values)))
    return Curve(ends, ends[:, None], (None,))


def _spline(context: Context) -> Transform:
    """A line, and penalized departures from it that are as smooth as a Matérn process."""
    values, partners = context.values, context.smooth_partners
    if context.is_time and partners is None:
        return _periods(context)
    count = int(np.clip(len(values) // ROWS_PER_KNOT, FEWEST_KNOTS, MOST_KNOTS))
    if partners is not None:  # a product has as many columns as its parts' counts multiplied
        count = int(np.clip(len(values) ** 0.25, 4, 9)) if partners else min(count, 12)
        count = int(np.clip(PRODUCT_COLUMNS // context.partner_width, 4, count))
    low, high = _ends(context, usual_range(values))
    knots = _knots(np.append(values, [low, high]).clip(low, high), count)
    # Halfway between ranks and values, so that neither a long tail nor a crowd takes all the bends.
    place = (np.linspace(0, 1, len(knots)) + (knots - low) / (high - low)) / 2
    apart = 3**0.5 * np.abs(place - place[:, None]) / WAVE
    prior = (1 + apart) * np.exp(-apart) + 0.02 * np.exp(-3 * apart)
    known = np.column_stack([np.ones(len(knots)), (knots - low) / (high - low)])
    # Two knots make no bend, so beside the column's own line they keep theirs.
    keeps_line = partners is not None or (context.has_line and len(knots) < 3)
    known = np.linalg.qr(known[:, :1] if keeps_line else known)[0]
    rest = np.eye(len(knots)) - known @ known.T
    bends = _root(rest @ prior @ rest, len(knots) - known.shape[1])
    if partners is not None or context.has_line:
        return Curve(knots, bends, _numbered(bends))
    return Curve(knots, np.column_stack([knots, bends]), (None, *_numbered(bends)), free=1)


def _periods(context: Context) -> Transform:
    """A level that wanders with time. Each column is one move, so the future keeps the last level."""
    knots = _period_knots(context)
    moves = np.tri(len(knots), len(knots) - 1, -1) * np.sqrt(np.diff(knots) / np.ptp(knots))
    return Curve(knots, moves, _numbered(moves))


def _period_knots(context: Context) -> np.ndarray:
    values = context.values
    count = int(np.clip(len(values) // 5, FEWEST_KNOTS, PERIOD_KNOTS))
    return _knots(np.append(values, _ends(context, (values.min(), values.max()))), count)


def _season(context: Context) -> Transform:
    cycle, variable = str(context.part.argument), context.variable
    names = names_in(cycle)
    if cycle in SMOOTH_CYCLES:  # a random walk around the year, so that neighbouring weeks inform each other
        steps = np.eye(len(names)) - np.roll(np.eye(len(names)), 1, axis=0)
        basis = _root(np.linalg.pinv(steps.T @ steps), 12 if context.smooth_partners is not None else 51)
        return Season(variable, cycle, basis, _numbered(basis))
    if cycle == "weekday" and context.smooth_partners is not None:
        return Season(variable, cycle, WEEKENDS, ("weekend", "Sat-Sun", "Fri"))
    counts = np.bincount(position_in_cycle(variable, context.values, cycle), minlength=len(names))
    seen = np.flatnonzero(counts)
    # A lone position keeps its column, which the fit then drops as constant.
    seen = seen[1:] if context.has_reference and context.smooth_partners is None and len(seen) > 1 else seen
    basis = np.where(counts[:, None] > 0, np.eye(len(names)), counts / counts.sum())
    return Season(variable, cycle, basis[:, seen], tuple(names[i] for i in seen))


def _ends(context: Context, ends: tuple[float, float]) -> tuple[float, float]:
    """A sample may hold one value of a column that has more."""
    return ends if ends[0] < ends[1] else (context.variable.low, context.variable.high)


def _knots(values: np.ndarray, count: int) -> np.ndarray:
    """Each value if they are few; else quantiles that lie closer in the tails, and skip a pile of ties."""
    distinct, rows = np.unique(values, return_counts=True)
    if len(distinct) <= count:
        return distinct
    reach = np.cumsum(np.minimum(rows, len(values) / count))
    even = np.linspace(0, 1, count)
    shares = (even + (1 - np.cos(np.pi * even)) / 2) / 2
    return np.unique([*distinct[np.searchsorted(reach, shares[:-1] * reach[-1])], distinct[-1]])


def _root(covariance: np.ndarray, rank: int) -> np.ndarray:
    """Columns whose independent standard coefficients give this covariance, at an average variance of 1."""
    variances, axes = np.linalg.eigh(covariance)
    root = (axes * np.sqrt(np.abs(variances)))[:, ::-1][:, :rank]
    return root / np.sqrt(np.sum(root**2) / len(root) or 1)


def _numbered(basis: np.ndarray) -> Names:
    return tuple(str(i) for i in range(1, basis.shape[1] + 1))


# A function's name in a formula, and what learns it. Any other name is arithmetic.
LEARNERS: dict[str, Callable[[Context], Transform]] = {
    "": _plain,
    "blank": _blank,
    "clip": _clip,
    "drift": lambda context: Lookup(np.append(np.asarray(context.drifts), 0)[:, None]),
    "season": _season,
    "shrunk": _shrunk,
    "spline": _spline,
}


def learn_transform(context: Context) -> Transform:
    learner = LEARNERS.get(context.part.function)
    return learner(context) if learner else Function(context.part)
