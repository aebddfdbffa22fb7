"""Effects that a reader can picture: per round step, per level, and at stated values of a partner."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from reportgen.design import Variable
from reportgen.fit.importance import shares
from reportgen.fit.ols import CLEAR, Estimate, Fit

LITTLE = 0.002  # share of the variation; a column that adds less than this changes no forecast
COMMON_LEVEL = 0.02  # share of rows; the effect of a rarer level is no conclusion of the report
MOST_TOLD = 4
PERCENT_STEP = 10
PARTNER_LEVELS = 12
PARTNER_LINES = 3
CURVE_POINTS = 40


@dataclass(frozen=True)
class Effect:
    """The difference in the target, on the model's scale, that goes with one change in a column."""

    change: Literal["step", "percent", "days", "flag", "level", "never"]
    estimate: Estimate
    step: float | None = None
    start: float | None = None  # where on a curve the step begins
    level: str | None = None
    reference: str | None = None
    partner: str | None = None  # the column that it interacts with
    partner_value: float | str | None = None


@dataclass(frozen=True)
class Driver:
    column: str
    share: float  # of the explained variation
    unique: float  # share of the target's variation that no other column explains
    p_value: float | None  # of all its terms together
    effects: list[Effect]
    telling: list[Effect]  # the few of them that a sentence should give

    @property
    def is_clear(self) -> bool:
        if self.p_value is None:  # an exact fit
            return any(effect.estimate.is_clear for effect in self.effects)
        return self.p_value < CLEAR

    @property
    def adds_little(self) -> bool:
        return self.unique < LITTLE


def find_drivers(fit: Fit) -> list[Driver]:
    """Every column in the fit, the largest share first."""
    total = fit.design.y.var() * len(fit.design) or 1
    drivers = []
    for column, share in shares(fit).items():
        slots, effects = fit.slots_of(column), effects_of(fit, column)
        # With one slot all effects share its test, except those that are zero by construction.
        widest = max(effects, key=lambda effect: effect.estimate.std_error).estimate
        p_value = widest.p_value if len(slots) == 1 else fit.joint_p_value(slots)
        drivers.append(
            Driver(column, share, fit.gain(slots) / total, p_value, effects, telling(fit, column, effects))
        )
    return sorted(drivers, key=lambda driver: (-round(driver.share, 12), driver.column))


def telling(fit: Fit, column: str, effects: list[Effect]) -> list[Effect]:
    """The extremes: a category's highest and lowest clear level, or the partner values that differ most."""
    variable = fit.design.recipe.variables[column]
    if variable.levels:
        share = dict(zip(variable.levels, variable.shares, strict=True))
        clear = [effect for effect in effects if effect.estimate.is_clear]
        common = [e for e in clear if share[str(e.level)] >= min(COMMON_LEVEL, 0.5 / len(share))]
        ranked = sorted(common or clear or effects, key=lambda effect: -abs(effect.estimate.value))
        if not ranked[0].partner:
            opposite = [effect for effect in ranked if effect.estimate.value * ranked[0].estimate.value < 0]
            return ranked[:1] + opposite[: bool(clear)]
        effects = [effect for effect in effects if effect.level == ranked[0].level]
    ends = [pick(effects, key=lambda effect: effect.estimate.value).partner_value for pick in (min, max)]
    return (
        [effect for effect in effects if effect.partner_value in ends]
        if ends[0] != ends[1]
        else effects[:MOST_TOLD]
    )


def round_step(variable: Variable) -> float:
    """The power of ten that is an ordinary difference between two rows."""
    if variable.kind == "date":
        return next((days for days in (365, 30, 7) if variable.high - variable.low >= 1.5 * days), 1)
    # Quartiles ignore a wild row, but say nothing about a column that is mostly one value.
    spread = min(variable.sd, 2 * (variable.quartiles[2] - variable.quartiles[0])) or variable.sd
    step = 10.0 ** np.floor(np.log10(1.4 * spread))
    return float(max(step, 1) if variable.whole else step)


def effects_of(fit: Fit, column: str, partner: str | None = None) -> list[Effect]:
    recipe = fit.design.recipe
    changes = _changes(fit, column)
    partner = partner or recipe.partner_of(column)
    effects = []
    for shown, value in _settings(recipe.variables[partner]) if partner else [(None, 0.0)]:
        given = {partner: value} if partner else {}
        before, after = (recipe.at(column, np.array([c[end] for c in changes]), given) for end in (0, 1))
        effects += [
            Effect(estimate=estimate, partner=partner, partner_value=shown, **change[2])
            for change, estimate in zip(changes, fit.estimates(after - before), strict=True)
        ]
    return effects


def partial_effect(fit: Fit, column: str) -> list[tuple[float | str | None, np.ndarray, list[Estimate]]]:
    """The target as the column varies and the others stay average, with a line per partner value.

    The points are numbers or, for a category, positions in its levels.
    """
    design, recipe = fit.design, fit.design.recipe
    variable = recipe.variables[column]
    if variable.kind == "category":
        points: np.ndarray = np.arange(len(variable.levels))
    elif variable.is_flag:
        points = np.array([0.0, 1.0])
    else:
        values = design.column(column)[design.sample]
        low, high = np.quantile(values[values != 0] if variable.kind == "year" else values, [0.01, 0.99])
        low, high = (low, high) if low < high else (variable.low, variable.high)
        points = np.linspace(low, high, CURVE_POINTS)
    average, partner = fit.factors.means(fit.factors.whole), recipe.partner_of(column)
    lines = []
    settings = _settings(recipe.variables[partner]) if partner else [(None, 0.0)]
    told = {effect.partner_value for effect in telling(fit, column, effects_of(fit, column))}
    for shown, value in sorted(settings, key=lambda setting: setting[0] not in told)[:PARTNER_LINES]:
        weights, given = np.tile(average, (len(points), 1)), {partner: value} if partner else {}
        for name, at in (*((name, np.full(len(points), value)) for name in given), (column, points)):
            slots = recipe.positions(recipe.terms_with[name])
            weights[:, slots] = recipe.at(name, at, given)[:, slots]
        lines.append((shown, points, fit.estimates(weights)))
    return lines


def _changes(fit: Fit, column: str) -> list[tuple[float, float, dict]]:
    """From which value to which, and how that change is described."""
    recipe = fit.design.recipe
    variable = recipe.variables[column]
    if variable.kind == "category":
        return [
            (0, i, {"change": "level", "level": level, "reference": variable.levels[0]})
            for i, level in enumerate(variable.levels)
            if i
        ]
    if variable.is_flag:
        return [(0, 1, {"change": "flag"})]
    step = round_step(variable)
    words = {"change": "days" if variable.kind == "date" else "step", "step": step}
    if variable.kind == "year":
        year = round(variable.mean)
        return [(year, year + step, words), (year, 0, {"change": "never", "start": year})]
    parts = {part for term in recipe.terms_with[column] for part in term if part.column == column}
    if all(part.is_plain for part in parts):
        return [(0, step, words)]
    if all(part.function in ("log", "log10", "log2") and part.power == 1 for part in parts):
        return [(1, 1 + PERCENT_STEP / 100, {"change": "percent", "step": PERCENT_STEP})]
    return [(start, start + step, words | {"start": start}) for start in _low_and_high(variable)]


def _settings(partner: Variable) -> list[tuple[float | str | None, float]]:
    """The values of an interaction's partner at which an effect is read, as shown and as encoded."""
    if partner.kind == "category":
        commonest = np.argsort(-np.array(partner.shares), kind="stable")[:PARTNER_LEVELS]
        return [(partner.levels[i], int(i)) for i in commonest]
    return [(value, value) for value in ([0.0, 1.0] if partner.is_flag else _low_and_high(partner))]


def _low_and_high(variable: Variable) -> list[float]:
    """The quartiles, rounded to figures that a person would name."""
    low, _, high = variable.quartiles
    if low == high:
        return [variable.low, variable.high]
    digits = 0 if variable.whole and high - low < 10 else -int(np.floor(np.log10((high - low) / 3)))
    rounded = [float(np.clip(round(value, digits), variable.low, variable.high)) for value in (low, high)]
    return rounded if rounded[0] < rounded[1] else [low, high]
