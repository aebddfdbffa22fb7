"""How each driver is told: the kind of its one sentence, and the effects that the sentence quotes."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from reportgen.explain import Driver
from reportgen.explain.contrasts import Move, Question
from reportgen.explain.curves import Shape
from reportgen.explain.effects import Effect, Effects
from reportgen.spec.seasons import HOLIDAY
from reportgen.spec.variables import BLANK, OTHER
from reportgen.study import Study

UNEQUAL = 1.5  # times as large at one end of its partner as at the other, for one figure to mislead
FORMS_BY_CLARITY = ("slope", "curve", "flag", "levels")  # in which an interaction is easiest to picture

Kind = Shape | Literal["slope", "average", "flag", "levels", "interaction", "time", "overlap", "unnamed"]


@dataclass(frozen=True)
class Reversal:
    """The rows as they are point against the effect."""

    raw: float  # the same difference, allowing for nothing
    level: str | None
    through: str  # the column that most of the gap comes through


@dataclass(frozen=True)
class Point:
    columns: list[str]
    share: float
    kind: Kind
    effects: list[Effect]
    is_borderline: bool
    reversal: Reversal | None
    partner: str | None  # the column that its effect depends on most

    @property
    def has_figure(self) -> bool:
        """A column that acts only through its partner has no effect of its own to quote."""
        return self.kind in ("levels", "overlap", "unnamed") or any(e.estimate.is_clear for e in self.effects)


def points_of(drivers: list[Driver], effects: Effects, is_relative: bool) -> list[Point]:
    """An interacting pair is told once; the other of the two gives its average effect."""
    drivers = [_over_its_span(driver, effects) for driver in drivers]
    dependent = [driver for driver in drivers if _depends_on_partner(driver, is_relative)]
    tellers: dict[frozenset[str | None], Driver] = {}
    for driver in sorted(dependent, key=lambda d: (FORMS_BY_CLARITY.index(d.form), d.share)):
        tellers.setdefault(frozenset([*driver.columns, driver.partner]), driver)
    points = []
    for driver in drivers:
        kind, quoted = _alone(driver)
        reversal = _reversal(driver, quoted, effects.study)
        point = Point(
            driver.columns, driver.share, kind, quoted, driver.is_borderline, reversal, driver.partner
        )
        if any(driver is teller for teller in tellers.values()):
            point = replace(point, kind="interaction", effects=driver.by_partner, reversal=None)
        points.append(point)
    return points


def _over_its_span(driver: Driver, effects: Effects) -> Driver:
    """A curve has no one slope, so at its partner's two ends it is told by its whole rise, or by its jump."""
    if not (driver.spans and driver.by_partner and driver.partner):
        return driver
    if driver.shape in ("peak", "trough"):  # its turn is the news
        return replace(driver, by_partner=[])
    column, first, last = driver.columns[0], driver.spans[0], driver.spans[-1]
    after, before = ([Move(column, "set", value or 0)] for value in (last.end, first.start))
    words = {"change": "span", "start": first.start, "end": last.end, "step": first.step}
    ends = [
        effects.answer(
            Question(after, before, words | {"partner": driver.partner, "partner_value": value}), given=[move]
        )
        for value, move in effects.settings_of(driver.partner)
        if value in [end.partner_value for end in driver.by_partner]
    ]
    whole = effects.answer(Question(after, before, words))
    by_partner = sorted(filter(None, ends), key=lambda effect: -abs(effect.estimate.value))
    return replace(driver, effects=[whole], by_partner=by_partner) if whole else driver


def _depends_on_partner(driver: Driver, is_relative: bool) -> bool:
    """The ends must differ visibly, and lie on both sides of the average, or they describe no real rows."""
    if len(driver.by_partner) != 2 or driver.form not in FORMS_BY_CLARITY:
        return False
    average = next((e for e in driver.effects if e.level == driver.by_partner[0].level), None)
    if average is None or average.level in (BLANK, OTHER) or not driver.by_partner[0].estimate.is_clear:
        return False
    first, second, middle = (
        (e.relative if is_relative and e.relative else e.estimate).value
        for e in (*driver.by_partner, average)
    )
    is_unequal = first * second <= 0 or max(first / second, second / first) > UNEQUAL
    return is_unequal and (middle - first) * (middle - second) <= 0


def _alone(driver: Driver) -> tuple[Kind, list[Effect]]:
    effects = driver.effects
    if not effects:
        return "unnamed", []
    if driver.form == "levels":
        return "levels", _extremes([e for e in effects if e.level not in (BLANK, OTHER)] or effects)
    if driver.form == "time":
        return "time", _in_time(effects)
    if driver.form == "curve":
        return (driver.shape, driver.spans) if driver.shape and driver.spans else ("average", effects[:1])
    return driver.form, effects[:1]


def _extremes(effects: list[Effect]) -> list[Effect]:
    """The highest and the lowest, among those that are clear if any is."""
    clear = [effect for effect in effects if effect.estimate.is_clear] or effects
    ordered = sorted(clear, key=lambda effect: -effect.estimate.value)
    return ordered[:1] + ordered[1:][-1:]


def _in_time(effects: list[Effect]) -> list[Effect]:
    """The trend and the strongest season's two ends, whichever moves the target more coming first."""
    trend = [effect for effect in effects if effect.change != "season"][:1]
    cycles = dict.fromkeys(effect.cycle for effect in effects if effect.cycle)
    ends = [
        [pick(own, key=lambda e: e.estimate.value) for pick in (max, min)]
        for own in ([e for e in effects if e.cycle == cycle] for cycle in cycles)
    ]
    if not ends:
        return trend
    swing, season = max(((_swing(a, b), [a, b]) for a, b in ends), key=lambda p: p[0])
    trend = [effect for effect in trend if effect.estimate.is_clear]
    return trend + season if trend and abs(trend[0].estimate.value) > swing else season + trend


def _swing(highest: Effect, lowest: Effect) -> float:
    if highest.cycle != HOLIDAY:
        return highest.estimate.value - lowest.estimate.value
    # A few days a year count as the swing between two halves of it that would explain as much.
    return max(2 * abs(own.estimate.value) * (own.rows or 0) ** 0.5 for own in (highest, lowest))


def _reversal(driver: Driver, quoted: list[Effect], study: Study) -> Reversal | None:
    """Only of an effect that the sentence quotes, so that the reader has both figures."""
    if driver.held_fixed is None:
        return None
    for effect in quoted:
        raw = effect.raw if effect.raw is not None else _raw_slope(study, driver.columns[0], effect)
        if effect.estimate.is_clear and raw * effect.estimate.value < 0:
            return Reversal(raw, effect.level if driver.form == "levels" else None, driver.held_fixed)
    return None


def _raw_slope(study: Study, column: str, effect: Effect) -> float:
    x, step = study.values(column), effect.step or 1
    rows = np.flatnonzero(x > 0 if effect.change == "percent" else ~np.isnan(x))
    x, step = (np.log(x[rows]), np.log1p(step / 100)) if effect.change == "percent" else (x[rows], step)
    both = np.cov(x, study.rates[0][rows], aweights=study.rates[1][rows])
    return float(step * both[0, 1] / both[0, 0])
