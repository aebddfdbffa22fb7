"""The drivers as a report may tell them: overlapping columns together, and surprising signs explained."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from scipy import special

from reportgen.explain.collinearity import Collinearity, Overlap
from reportgen.explain.curves import Profile, Shape, profile, shape_of
from reportgen.explain.effects import Effect, Effects, Form
from reportgen.explain.importance import contributions, covariance_of, shares
from reportgen.fit.fit import CLEAR

LITTLE = 0.002  # share of the variation; a column that adds less than this changes no forecast
DETAILED = 8  # drivers that get a curve and a partner's ends
VISIBLE_TREND = 0.1  # correlation with the target below which a column has no direction of its own


@dataclass(frozen=True)
class Driver:
    """One column, or several that cannot be told apart. For several, the effect is of all moving together."""

    columns: list[str]
    form: Form | Literal["overlap"]
    share: float  # of the explained variation
    p_value: float | None  # of all its terms together, as if it were the only one tried
    effects: list[Effect]
    is_clear: bool = False  # allowing for how many columns were tried
    is_borderline: bool = False  # clear only if that is not allowed for
    unique: float | None = None  # share of the target's variation that no other column explains
    adds_little: bool = False
    held_fixed: str | None = None  # the column that explains an effect against the raw figures
    raw_trend: float | None = None  # its correlation with the target, where the effect runs against that
    overlaps_with: list[str] = field(default_factory=list)
    partner: str | None = None  # the column that its effect depends on most
    # Only the leading drivers have these.
    by_partner: list[Effect] = field(default_factory=list)
    shape: Shape | None = None
    spans: list[Effect] = field(default_factory=list)  # the stretches of that shape
    profiles: list[Profile] = field(
        default_factory=list
    )  # the average one, then one for each end of the partner


@dataclass(frozen=True)
class Drivers:
    each: dict[str, Driver]  # every column on its own, the largest share first
    overlaps: list[Overlap]
    told: list[Driver]  # the clear ones first, and among them the largest share


def find_drivers(effects: Effects, collinearity: Collinearity, detailed: int = DETAILED) -> Drivers:
    fit, made = effects.fit, contributions(effects.population)
    covariance = covariance_of(made, fit)
    share = shares(effects.population, covariance)
    each = {}
    for name in sorted(share, key=lambda name: (-round(share[name], 12), name)):
        found, slots, place = effects.of(name), fit.slots_of(name), fit.columns.index(name)
        unique = (
            fit.gain(slots)
            if name not in fit.spec.absorbed
            else covariance[place, place] * fit.whole.gram[0, 0] / fit.centred_gram[-1, -1]
        )
        driver = Driver(
            [name], effects.form(name), share[name], fit.p_value_of(name), found, unique=float(unique)
        )
        each[name] = replace(driver, adds_little=bool(unique < LITTLE), partner=effects.partner_of(name))
    each = {name: _against_the_raw(effects, collinearity, driver, made) for name, driver in each.items()}

    overlaps = collinearity.groups(share)
    joined = [
        Driver(overlap.columns, "overlap", overlap.share, overlap.p_value, [overlap.effect])
        for overlap in overlaps
        if overlap.effect and fit.study.focus not in overlap.columns
    ]
    twins = {name: overlap.columns + overlap.partners for overlap in overlaps for name in overlap.columns}
    each = {n: replace(d, overlaps_with=[o for o in twins.get(n, ()) if o != n]) for n, d in each.items()}
    alone = [driver for name, driver in each.items() if not any(name in own.columns for own in joined)]
    told = sorted(
        _with_clarity(joined + alone, fit.study.focus),
        key=lambda d: (not d.is_clear, not d.is_borderline, -round(d.share, 12)),
    )
    told = [
        in_detail(effects, d)
        if (i < detailed and (d.is_clear or not i)) or fit.study.focus in d.columns
        else d
        for i, d in enumerate(told)
    ]
    clarity = {name: driver for driver in told for name in driver.columns}
    each = {
        n: clarity[n] if len(clarity[n].columns) == 1 else replace(d, is_clear=clarity[n].is_clear)
        for n, d in each.items()
    }
    return Drivers(each, overlaps, told)


def _with_clarity(drivers: list[Driver], focus: str | None) -> list[Driver]:
    """Holm's rule keeps the chance of any false driver at 5%. The focus was not searched for."""
    judged, passes = [], True
    for rank, driver in enumerate(sorted(drivers, key=lambda driver: driver.p_value or 0)):
        if driver.p_value is None:  # an exact fit
            judged.append(
                replace(
                    driver, is_clear=any(e.estimate.is_clear for e in driver.effects) or not driver.effects
                )
            )
            continue
        passes &= driver.p_value * (len(drivers) - rank) < CLEAR
        is_clear = driver.p_value < CLEAR if focus in driver.columns else passes
        judged.append(
            replace(driver, is_clear=is_clear, is_borderline=not is_clear and driver.p_value < CLEAR)
        )
    return judged


def in_detail(effects: Effects, driver: Driver) -> Driver:
    column, partner = driver.columns[0], driver.partner
    if driver.form in ("overlap", "unnamed"):
        return driver
    if partner and driver.form != "time":
        driver = replace(driver, by_partner=effects.by_partner(column, partner))
    if driver.form in ("flag", "levels") or all(effect.change == "season" for effect in driver.effects):
        return driver
    line = profile(effects, column)
    if driver.form == "curve" and len(line.points) > 1:
        shape, spans = shape_of(effects, column, line)
        driver = replace(driver, shape=shape, spans=spans)
    ends = [effect.partner_value for effect in driver.by_partner]
    lines = (
        [profile(effects, column, own) for own in effects.settings_of(partner) if own[0] in ends]
        if partner
        else []
    )
    return replace(driver, profiles=[line, *lines])


def _against_the_raw(
    effects: Effects, collinearity: Collinearity, driver: Driver, made: np.ndarray
) -> Driver:
    """If a clear effect runs against the rows as they are, name the column that accounts for most of that."""
    fit, name, values = effects.fit, driver.columns[0], effects.population.block.values[driver.columns[0]]
    trend = None
    if len(fit.columns) < 2 or not driver.effects:
        return driver
    if driver.form in ("flag", "levels"):
        reversed_ = [e for e in driver.effects if e.estimate.is_clear and (e.raw or 0) * e.estimate.value < 0]
        if not reversed_:
            return driver
        effect, levels = (
            max(reversed_, key=lambda e: abs(e.estimate.value)),
            fit.recipe.variables[name].levels,
        )
        values = values == (levels.index(str(effect.level)) if levels else 1)
        if not levels:
            trend = float(collinearity.correlations([name])[0, 1]) if name in collinearity.slots else None
    elif driver.form == "slope" and collinearity.is_number(name):
        effect, trend = driver.effects[0], float(collinearity.correlations([name])[0, 1])
        is_real = (
            special.betainc((len(fit.study) - 2) / 2, 0.5, 1 - trend**2) < CLEAR
            and abs(trend) >= VISIBLE_TREND
        )
        if not (is_real and effect.estimate.is_clear and effect.estimate.value * trend < 0):
            return driver
    else:
        return driver
    weights = np.sqrt(effects.population.weights)
    through = -np.sign(effect.estimate.value) * ((values / (np.abs(values).max() or 1) * weights) @ made)
    through[fit.columns.index(name)] = -np.inf
    return replace(driver, held_fixed=fit.columns[int(np.argmax(through))], raw_trend=trend)
