"""The edits worth trying on one column: seasons, trends and shapes. Alternatives come simplest first."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from reportgen.refine.bench import Bench
from reportgen.spec import Edit, Part, Term
from reportgen.spec.model_spec import EditKind
from reportgen.spec.seasons import SMOOTH_CYCLES, names_in, position_in_cycle
from reportgen.spec.terms import COMPARISONS
from reportgen.spec.transforms import usual_range
from reportgen.spec.variables import YEARS
from reportgen.study.kinds import DENSE_LEVELS, is_constant_within
from reportgen.study.periods import unit_named

BINS, PAIR_BINS = 12, 4
ROWS_PER_LEVEL = 10
SIDE_ROWS = 10  # on each side of a threshold
AS_GOOD = 3.0  # a threshold whose chi-square is this much lower than the best one's fits as well
MAX_DEGREE = 4
EXPONENTS, LONG_TAIL = np.arange(10, 31) / 10, 4  # and a column's largest value over its average
VISIBLE = 0.002  # share of the squared miss that a pattern in the residuals must promise
TRENDS = ("spline", "shrunk")
# The days that a table must span before a cycle can be told from a trend.
SPANS = {"hour": 2, "weekday": 14, "month": 500, "week": 500, "day": 120}
COUNTED = {"day": "7", "week": "52", "month": "12", "quarter": "4"}  # the cycle of a period with that name
TURNS = 1.4  # of a counted cycle, likewise
RIVAL_CYCLES = (["hour"], ["weekday"], ["month", "week"], ["4", "7", "12", "52"])


def seasons(bench: Bench, time: str) -> list[Edit]:
    variable, days, found = bench.study.columns.variable(time), bench.study.values(time), []
    is_dated = ~np.isnan(days)
    days = days[is_dated]
    levels = [
        bench.column(name)[is_dated]
        for name in bench.spec.columns
        if 0 < len(bench.study.columns.variable(name, bench.spec.view(name)).levels) <= DENSE_LEVELS
    ]
    spans: dict[str, float] = dict(SPANS)
    if variable.kind != "date":
        unit = unit_named(time)
        cycles = ["4", "7", "12"] if unit == "period" else [COUNTED[unit]] if unit in COUNTED else []
        spans = {cycle: max(TURNS * int(cycle), 12) for cycle in cycles if variable.whole}
    for cycle, span in spans.items():
        positions = position_in_cycle(variable, days, cycle)
        if not len(days) or any(is_constant_within(positions, codes) for codes in levels):
            continue  # a column of the table already tells it
        seen = len(np.unique(positions))
        fewest = 0.75 * len(names_in(cycle)) if cycle in SMOOTH_CYCLES else 2
        # Weeks, months and quarters begin on any day, which says nothing about them.
        is_coarse = cycle in ("weekday", "day") and np.median(np.diff(np.unique(days))) > 6
        if np.ptp(days) >= span and fewest <= seen <= bench.spare / 2 and not is_coarse:
            found.append(Edit("season", (time,), ((Part(time, "season", argument=cycle),),)))
    return found


def trends(bench: Bench, time: str) -> list[Edit]:
    """A level that wanders or passes: beside the line, which the future then follows, or in its place."""
    line = (Part(time),)
    if len(np.unique(bench.column(time))) < 3:
        return []
    removals: list[tuple[Term, ...]] = [(), (line,)] if line in bench.spec.terms else [()]
    return [Edit("trend", (time,), ((Part(time, shape),),), gone) for shape in TRENDS for gone in removals]


@dataclass(frozen=True)
class Number:
    """A number column, prepared for screening."""

    name: str
    bins: np.ndarray
    quarters: np.ndarray  # coarser bins, for pairs
    score: np.ndarray  # standardized, without its extremes
    bend: np.ndarray  # its square, less what its line explains
    has_extremes: bool
    is_flag: bool

    @classmethod
    def of(cls, bench: Bench, name: str) -> "Number":
        values = bench.column(name)
        ordered = np.sort(values)
        low, high = usual_range(ordered)
        z = standardized(values.clip(low, high))
        fine = 2 * BINS if bench.study.columns.variable(name).whole else BINS
        bins, quarters = (np.searchsorted(_edges(ordered, count), values) for count in (fine, PAIR_BINS))
        bend = standardized(z**2 - z * (z @ z**2) / len(z))
        is_flag = bool(np.count_nonzero(np.diff(ordered)) < 2)
        return cls(name, bins, quarters, z, bend, bool(ordered[0] < low or ordered[-1] > high), is_flag)

    def p_value(self, residuals: np.ndarray) -> float:
        """That the residuals are level along the column."""
        squares = residuals**2
        sums, spreads = np.bincount(self.bins, residuals), np.bincount(self.bins, squares)
        stepped, df = (
            np.sum(sums**2 / (0.5 * spreads + 0.5 * squares.mean() * np.bincount(self.bins))),
            len(sums) - 2,
        )
        bent = (self.bend @ residuals) ** 2 / (squares.sum() or 1)
        if max(stepped - df, bent) < VISIBLE * len(residuals):
            return 1.0
        return float(min(special.chdtrc(max(df, 1), stepped), special.chdtrc(1, bent)))


def _edges(ordered: np.ndarray, count: int) -> np.ndarray:
    """Of a bin for each value if they are few, else of stretches with about equally many rows."""
    edges = ordered[np.flatnonzero(np.diff(ordered))]
    if len(edges) >= count:
        edges = np.unique(ordered[np.arange(1, count) * len(ordered) // count])
        edges = edges[edges < ordered[-1]] if edges[0] < ordered[-1] else ordered[ordered < ordered[-1]][-1:]
    return edges


def alternatives(bench: Bench, number: Number, only_extremes: bool) -> list[Edit]:
    name, spec, values = number.name, bench.spec, bench.column(number.name)
    own = [term for term in spec.terms if any(part.column == name for part in term)]
    lines = [term for term in own if len(term) == 1 and term[0].function in ("", "log", "clip")]
    # Beside other terms of the column its line stays, since they are read against it.
    old = (
        tuple(lines)
        if all(term in lines or term[0].function in COMPARISONS for term in own) and len(lines) == 1
        else ()
    )
    is_plain, variable = old == ((Part(name),),), bench.study.columns.variable(name)

    def as_(kind: EditKind, function: str) -> Edit:
        return Edit(kind, (name,), ((Part(name, function),),), old)

    found = [as_("clip", "clip")] * (is_plain and number.has_extremes)
    found += [as_("log", "log")] * (is_plain and variable.low > 0 and variable.high > 2 * variable.low)
    if is_plain and (exponent := _best_exponent(bench, name)):
        found.append(Edit("power", (name,), ((Part(name, power=exponent),),), old))
    if only_extremes:
        return found
    has_step = any(term[0].function in COMPARISONS for term in own)
    if not has_step and (cut := _best_threshold(values, bench.residuals)) is not None:
        found.append(Edit("step", (name,), ((Part(name, ">=", argument=cut),),)))
    found.append(as_("curve", "spline"))
    levels = len(np.unique(values))
    is_year = YEARS[0] <= variable.low and variable.high <= YEARS[1]
    if (
        variable.whole
        and not is_year
        and own == list(old)
        and levels <= min(DENSE_LEVELS + 1, len(values) / ROWS_PER_LEVEL)
    ):
        found.append(as_("code", ""))
    return [edit for edit in found if edit.kind == "code" or edit.added[0] not in spec.terms]


def powers(bench: Bench, name: str) -> list[Edit]:
    variable, levels = bench.study.columns.variable(name), len(np.unique(bench.column(name)))
    if (Part(name),) not in bench.spec.terms or max(-variable.low, variable.high) > 1e30:
        return []
    terms = [(Part(name, power=power),) for power in range(2, min(MAX_DEGREE, levels - 1) + 1)]
    terms = [term for term in terms if term not in bench.spec.terms]
    return [Edit("power", (name,), tuple(terms[:count])) for count in range(1, len(terms) + 1)]


def _best_exponent(bench: Bench, name: str) -> float | None:
    """Of a long-tailed column, where a curve has too few rows to follow an effect that keeps steepening."""
    variable, span = bench.study.columns.variable(name), bench.spans.get((Part(name),))
    if not span or variable.low < 0 or not LONG_TAIL * variable.mean < variable.high < 1e30:
        return None
    fit = bench.fit.without(span)
    powers = (bench.column(name) / variable.high)[:, None] ** EXPONENTS
    slopes, sizes, _ = bench.added_variable_fits(powers, fit)
    best = int(np.argmax(slopes**2 * sizes))
    return float(EXPONENTS[best]) if best > 1 else None


def _best_threshold(values: np.ndarray, residuals: np.ndarray) -> float | None:
    """Where a step beside the line fits the residuals best, as the roundest number that cuts there."""
    order = np.argsort(values, kind="stable")
    ordered, rows = values[order], len(values)
    cuts = np.flatnonzero(np.diff(ordered)) + 1
    cuts = cuts[np.minimum(cuts, rows - cuts) >= max(SIDE_ROWS, rows / 100)]
    if not len(cuts):
        return None
    own = cuts * (1 - cuts / rows) - np.cumsum(standardized(ordered))[cuts - 1] ** 2 / rows
    fits = np.cumsum(residuals[order] / residuals.std())[cuts - 1] ** 2 / np.maximum(own, 1)
    is_near, best = fits >= fits.max() - AS_GOOD, int(np.argmax(fits))
    first = best - int(np.argmin(np.append(is_near[best::-1], False))) + 1
    last = best + int(np.argmin(np.append(is_near[best:], False))) - 1
    below, above = ordered[cuts[first] - 1], ordered[cuts[last]]
    coarsest = -int(np.log10(max(abs(below), abs(above)))) - 1
    middle = float(ordered[cuts[best] - 1] + ordered[cuts[best]]) / 2
    rounded = (
        round(near, digits) for digits in range(coarsest, coarsest + 16) for near in (middle, float(above))
    )
    return next((cut for cut in rounded if below < cut <= above), float(ordered[cuts[best]]))


def standardized(values: np.ndarray) -> np.ndarray:
    centred = values - values.mean()
    centred = centred / (np.abs(centred).max() or 1)
    return centred / (centred.std() or 1)
