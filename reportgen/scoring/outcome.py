"""Actual against expected: over all rows, in each period, and in each segment."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from reportgen.scoring.decay import limits
from reportgen.scoring.observed import Observed
from reportgen.settings import Settings
from reportgen.spec.variables import BLANK, UNSEEN

SURPRISE = 0.01  # chance, over all columns, of finding an even gap uneven
UNEVEN = 0.5  # share of the overall gap by which segments must differ; a gap that all have is no one's
SEGMENTS, BREAKDOWNS = 8, 3
FEWEST_DAYS = 14  # each weekday twice
NEW = "(new)"


@dataclass(frozen=True)
class Outcome:
    """Averages for a row. For a yes or no they are shares, and the totals are counts of yes."""

    rows: int
    actual: float
    expected: float
    gap: float
    share: float | None  # the gap over `expected`, for a target that starts at zero
    margin: float  # chance alone keeps the gap within this, 95 times in 100
    actual_total: float
    expected_total: float
    within_range: float | None  # share of rows inside their 95% range; a chance's range holds no row


@dataclass(frozen=True)
class Period:
    period: Any
    rows: int
    rmse: float
    limit: float  # of the RMSE
    actual: float
    expected: float
    low: float  # the 95% range of `actual`, if the model holds
    high: float


@dataclass(frozen=True)
class Segment:
    """A level, or the values of a number above `low` and up to `high`. With neither, all the others."""

    level: str | None
    low: float | None
    high: float | None
    rows: int
    actual: float
    expected: float
    share: float | None
    total_gap: float


@dataclass(frozen=True)
class Breakdown:
    column: str
    is_weekday: bool  # of the date in that column; its levels count from "0" for Monday
    is_uneven: bool  # the segments' gaps differ beyond chance, both as amounts and as percentages
    segments: list[Segment]  # the largest part of the gap first


Label = tuple[str | None, float | None, float | None]


def outcome(seen: Observed) -> Outcome:
    actual, expected, total = (
        seen.average(seen.actual),
        seen.average(seen.predicted),
        float(seen.weights.sum()),
    )
    low, high = seen.found.low[seen.positions], seen.found.high[seen.positions]
    slack = 1e-5 * seen.usual_miss if seen.model.baseline.mae else seen.usual_miss  # for rounding
    is_inside = (seen.actual >= low - slack) & (seen.actual <= high + slack)
    return Outcome(
        rows=len(seen),
        actual=actual,
        expected=expected,
        gap=actual - expected,
        share=seen.share_of(actual - expected, expected),
        margin=float(seen.leans.margin(0, seen.leans.count)) * seen.average(seen.usual_miss),
        actual_total=actual * total,
        expected_total=expected * total,
        within_range=None if seen.model.recipe.spec.family == "binomial" else float(is_inside.mean()),
    )


def periods(seen: Observed, settings: Settings) -> list[Period]:
    if seen.periods is None:
        return []
    starts, expected, unit = (
        np.arange(len(seen.moments)),
        seen.by_period(seen.predicted),
        seen.usual_miss.mean(),
    )
    margin = seen.leans.margin(starts, starts + 1) * seen.by_period(seen.usual_miss)
    floor, ceiling = seen.model.bounds
    columns = (
        np.bincount(seen.periods),
        unit * seen.by_period(((seen.actual - seen.predicted) / unit) ** 2) ** 0.5,
        limits(seen, settings),
        seen.by_period(seen.actual),
        expected,
        np.maximum(expected - margin, -np.inf if floor is None else np.minimum(floor, expected)),
        np.minimum(expected + margin, np.inf if ceiling is None else np.maximum(ceiling, expected)),
    )
    return [Period(*own) for own in zip(seen.moments, *(column.tolist() for column in columns), strict=True)]


def breakdowns(seen: Observed, time: str | None, hidden: set[str]) -> list[Breakdown]:
    """By the columns whose segments differ the most. If none do, by the category that matters most."""
    found = [own for own in _divisions(seen, time) if own[0] not in hidden and own[2].min() < own[2].max()]
    surprises = [_evenness(seen, codes) * len(found) for _, _, codes, _ in found]
    order = [i for i in np.argsort(surprises, kind="stable")[:BREAKDOWNS] if surprises[i] < SURPRISE]
    return [
        Breakdown(found[i][0], found[i][1], bool(order), _segments(seen, *found[i][2:]))
        for i in order or range(len(found))[:1]
    ]


def _divisions(seen: Observed, time: str | None) -> Iterator[tuple[str, bool, np.ndarray, list[Label]]]:
    """Each way to divide the rows: its column, whether by weekday, a code for each row, and their labels."""
    model, variables = seen.model, seen.model.recipe.variables
    for name in sorted(seen.found.values, key=lambda n: (not variables[n].levels, -model.spreads[n])):
        variable, values = variables[name], seen.found.values[name][seen.positions]
        if name in model.training.calendar or variable.kind == "date":
            continue
        if variable.levels:
            codes = np.where(values == UNSEEN, len(variable.levels), values)
            yield name, False, codes, [(level, None, None) for level in (*variable.levels, NEW)]
        elif variable.is_flag and np.isin(values, (0, 1)).all():
            yield name, False, values.astype(int), [("0", None, None), ("1", None, None)]
        else:
            cuts = sorted(set(variable.quartiles))
            codes = np.where(np.isnan(values), len(cuts) + 1, np.searchsorted(cuts, values))
            bands: list[Label] = [(None, a, b) for a, b in zip([None, *cuts], [*cuts, None], strict=True)]
            yield name, False, codes, [*bands, (BLANK, None, None)]
    is_long = seen.moments.dtype.kind == "M" and len(seen.moments) >= FEWEST_DAYS
    if time and is_long and (seen.moments[-1] - seen.moments[0]).days < 2 * len(seen.moments):  # daily
        days = seen.moments.to_series().dt.day_of_week.to_numpy()[seen.periods]
        yield time, True, days, [(str(day), None, None) for day in range(7)]


def _evenness(seen: Observed, codes: np.ndarray) -> float:
    """The p-value of one gap for all segments, be it the same amount or the same percentage."""
    codes = np.unique(codes, return_inverse=True)[1]
    groups, spare = codes.max() + 1, len(codes) - codes.max() - 1
    if spare < groups:
        return 1.0
    p_values, misses = [], seen.actual - seen.predicted
    for shape in (np.ones(len(seen)), seen.predicted):
        rest = (misses - shape * seen.average(misses) / (seen.average(shape) or 1)) / seen.usual_miss
        weights = np.bincount(codes, seen.weights)
        means = np.bincount(codes, seen.weights * rest) / weights
        within = seen.weights @ (rest - means[codes]) ** 2 / spare
        between = weights @ (means - seen.average(rest)) ** 2 / (groups - 1)
        spread = np.average((means - seen.average(rest)) ** 2, weights=weights) ** 0.5
        matters = spread > UNEVEN * abs(seen.average(misses / seen.usual_miss))
        p_values.append(special.fdtrc(groups - 1, spare, between / (within + 1e-12)) if matters else 1)
    return float(max(p_values))


def _segments(seen: Observed, codes: np.ndarray, labels: list[Label]) -> list[Segment]:
    each = (None, seen.weights, seen.weights * seen.actual, seen.weights * seen.predicted)
    sums = np.array([np.bincount(codes, own) for own in each]).T

    def segment(label: Label, rows: float, weight: float, actual: float, expected: float) -> Segment:
        share = seen.share_of(actual - expected, expected)
        return Segment(*label, int(rows), actual / weight, expected / weight, share, actual - expected)

    order = [i for i in np.argsort(-np.abs(sums[:, 2] - sums[:, 3]), kind="stable").tolist() if sums[i, 0]]
    shown = order if len(order) <= SEGMENTS else order[: SEGMENTS - 1]
    rest = (
        [segment((None, None, None), *sums[order[len(shown) :]].sum(axis=0).tolist())]
        if shown != order
        else []
    )
    return [segment(labels[i], *sums[i].tolist()) for i in shown] + rest
