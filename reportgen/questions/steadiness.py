"""Does the effect stand without the odd rows, in each period, and in the plain fit?"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from reportgen.explain.effects import Effect
from reportgen.explain.influence import MOST, pulling_rows
from reportgen.fit import Fit
from reportgen.questions.changes import Change, figure_of
from reportgen.questions.refits import refit
from reportgen.questions.segments import by_segment

CLOSE = 0.25  # share of the effect; a figure this near leads to the same decision


@dataclass(frozen=True)
class Variant:
    kind: Literal["odd_rows", "period", "plain"]
    effect: Effect
    agrees: bool
    rows: int | None = None  # how many odd ones were left out
    period: str | None = None


@dataclass(frozen=True)
class Steadiness:
    variants: list[Variant]
    low: float  # the least and the greatest figure, as a share if the focus is told in percent
    high: float
    holds: bool


def steadiness(
    fit: Fit, change: Change, effect: Effect, plain: Fit | None, in_percent: bool
) -> Steadiness | None:
    main = figure_of(effect, in_percent)

    def is_close(other: Effect) -> bool:
        return abs(figure_of(other, in_percent).value - main.value) <= max(
            CLOSE * abs(main.value), main.std_error
        )

    variants, odd = [], _oddest(fit)
    calm = refit(fit.study.without(odd), fit.spec, fit.errors) if len(odd) else None
    if calm and (found := change.effect(calm)):
        variants.append(Variant("odd_rows", found, is_close(found), rows=len(odd)))
    if (time := fit.study.time) and time != change.column and change.kind != "scheme":
        periods = by_segment(fit, change, time, in_percent)
        # One period has few rows, so only a difference beyond chance counts against it.
        variants += [
            Variant("period", own.effect, not periods.differs or is_close(own.effect), period=own.name)
            for own in periods.segments
            if own.effect and periods.p_value is not None
        ]
    # A fit that lacks the season differs because it is confounded, which casts no doubt on this one.
    has_season = any(part.function == "season" for term in fit.spec.terms for part in term)
    if plain and plain is not fit and not has_season and (found := change.effect(plain)):
        variants.append(Variant("plain", found, is_close(found)))
    variants = [variant for variant in variants if variant.effect.relative or not in_percent]
    values = [main.value, *(figure_of(variant.effect, in_percent).value for variant in variants)]
    return (
        Steadiness(variants, min(values), max(values), all(v.agrees for v in variants)) if variants else None
    )


def _oddest(fit: Fit) -> np.ndarray:
    """The rows that may decide the fit, and up to 1 in 100 that pull on it most."""
    if fit.is_exact:
        return np.zeros(0, dtype=int)
    count = min(max(len(fit.study) // 100, 1), MOST)
    return np.union1d(pulling_rows(fit), np.argpartition(-fit.cooks, count)[:count])
