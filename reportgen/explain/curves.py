"""The expected target along a number, and the few words that tell its shape."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

import numpy as np

from reportgen.explain.contrasts import Move, Question
from reportgen.explain.effects import Effect, Effects, rounded_within
from reportgen.spec.terms import COMPARISONS

POINTS = 21
TURN = 0.15  # share of a curve's whole height that it must come back by, to have turned
BEND = 2.5  # times as steep on one side as on the other, to have levelled off or steepened

Shape = Literal["steady", "peak", "trough", "levels_off", "steepens", "step"]


@dataclass(frozen=True)
class Profile:
    """The average prediction if every row had each value. Its band is that of the gap to today's average."""

    points: list[float]  # for dates, in days from the column's origin
    values: list[float]
    low: list[float]
    high: list[float]
    partner_value: float | str | None = None


def profile(effects: Effects, column: str, partner: tuple[float | str, Move] | None = None) -> Profile:
    variable, terms = effects.recipe.variables[column], effects.recipe.terms_with(column)
    values = effects.known_values(column)
    low, high = (
        (variable.low, variable.high) if column == effects.study.time else np.quantile(values, [0.01, 0.99])
    )
    low, high = (low, high) if low < high else (variable.low, variable.high)
    points = np.unique(values[(values >= low) & (values <= high)])
    if len(points) > POINTS:
        # Halfway between even steps and quantiles, so that a crowded stretch shows its bends.
        points = (np.linspace(low, high, POINTS) + np.quantile(points, np.linspace(0, 1, POINTS))) / 2
        cuts = [p.cut for t in terms for p in t if p.column == column and p.function in COMPARISONS]
        points = np.unique(
            [*points, *(np.nextafter(cut, side) for cut in cuts if low < cut < high for side in (low, high))]
        )
    trend = (
        [term for term in terms if all(p.function != "season" for p in term)]
        if column == effects.study.time or variable.kind == "date"
        else None
    )
    given, average = (
        [partner[1]] if partner else [],
        float(np.average(effects.fit.predicted, weights=effects.study.weights)),
    )
    found = [
        (point, effects.thin.contrast([*given, Move(column, "set", point, trend)]))
        for point in points.tolist()
    ]
    # The thin rows' own average is off by chance, so their gaps are carried over to the table's.
    scales = not effects.fit.model.family.is_additive and effects.fit.spec.family != "binomial"
    lines = [
        [
            point,
            *(
                average + gap * (average / c.before if scales else 1)
                for gap in (c.change.value, c.change.low, c.change.high)
            ),
        ]
        for point, c in found
        if c
    ]
    x, *ys = np.array(lines).reshape(-1, 4).T
    limits = (0, 1) if effects.fit.spec.family == "binomial" else effects.fit.model.limits
    middle, lower, upper = np.clip(ys, *limits).tolist()
    return Profile(x.tolist(), middle, lower, upper, partner[0] if partner else None)


def shape_of(effects: Effects, column: str, line: Profile) -> tuple[Shape, list[Effect]]:
    """The curve's shape, and its effect over each of the stretches that the shape divides it into."""
    variable = effects.recipe.variables[column]
    first, last = effects.round_quantiles(column, [0.04, 0.96])
    x = np.linspace(first, last, 61)
    y = np.interp(x, line.points, line.values)

    def spans(*ends: float) -> list[Effect]:
        questions = (
            Question(
                [Move(column, "set", b)], [Move(column, "set", a)], {"change": "span", "start": a, "end": b}
            )
            for a, b in pairwise(ends)
        )
        return [effect for question in questions if (effect := effects.answer(question))]

    def split_at(place: int) -> list[Effect]:
        turn = rounded_within(x[place], last - first, variable)
        return spans(first, turn, last) if first < turn < last else []

    height = np.ptp(y)
    for sign, shape in sorted([(1, "peak"), (-1, "trough")], key=lambda own: -_return(own[0] * y)):
        if _return(sign * y) > TURN * height:
            found = split_at(int(np.argmax(sign * y)))
            if len(found) == 2 and all(effect.estimate.is_clear for effect in found):
                return shape, found  # type: ignore[return-value]
    for (part,) in (term for term in effects.recipe.terms_with(column) if len(term) == 1):
        if part.function in (">=", ">") and isinstance(cut := part.argument, float):
            values = effects.known_values(column)
            below = values[~COMPARISONS[part.function](values, cut)]
            above = values[COMPARISONS[part.function](values, cut)]
            found = spans(float(below.max()), float(above.min())) if len(below) and len(above) else []
            if found and abs(found[0].estimate.value) > 0.3 * height:
                return "step", [replace(found[0], step=cut)]
    knee = int(np.argmax(np.abs(y - np.linspace(y[0], y[-1], len(y)))))
    if 3 <= knee < len(x) - 3 and len(found := split_at(knee)) == 2:
        before, after = abs(y[knee] - y[0]) / knee, abs(y[-1] - y[knee]) / (len(x) - 1 - knee)
        if max(before, after) > BEND * min(before, after):
            return "levels_off" if before > after else "steepens", found
    return "steady", spans(first, last)


def _return(y: np.ndarray) -> float:
    """How far a curve lies below its highest point at the nearer of its two ends."""
    return float(y.max() - max(y[0], y[-1]))
