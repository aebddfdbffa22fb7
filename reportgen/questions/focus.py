"""Everything that a report says about the column that it was asked about."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from reportgen.errors import ReportgenError
from reportgen.explain import Drivers, Effect, Effects
from reportgen.explain.curves import Profile
from reportgen.fit import Estimate, Fit
from reportgen.questions.allowances import Allowance, allowances, chief_allowance, raw_fit
from reportgen.questions.changes import Change, changes_to, is_price
from reportgen.questions.scheme import Panel, Scheme
from reportgen.questions.segments import Segmentation, chosen_segmentation, named_segmentation
from reportgen.questions.sensitivity import Sensitivity, sensitivity
from reportgen.questions.steadiness import Steadiness, steadiness
from reportgen.settings import Settings

MOST_LEVELS = 30  # of the focus that are compared: the commonest
NUDGE = 1.0  # percent; small enough to give the elasticity at today's values

Standing = Literal["drifts", "chance", "shifts", "fragile", "unchecked", "holds"]


@dataclass(frozen=True)
class BreakEven:
    value: float
    loses_above: bool  # the expected target is below zero above this value, and not below it
    rows: float  # the share on the losing side


@dataclass(frozen=True)
class Focus:
    column: str
    effect: Effect  # for several levels, that of the one furthest from the reference
    is_clear: bool
    in_percent: bool  # the model takes it for the same percentage everywhere, so `relative` tells it best
    levels: list[Effect]  # each against the reference, if there are more than two
    raw: Effect | None  # the same comparison, allowing for nothing
    allowed_for: list[str]
    allowances: list[Allowance]
    chief_allowance: Allowance | None
    elasticity: Estimate | None
    break_even: BreakEven | None
    scheme: Scheme | None
    segments: list[Segmentation]
    steadiness: Steadiness | None
    sensitivity: Sensitivity | None
    standing: Standing = "holds"  # the chief doubt about the effect, if there is one


def focus_of(effects: Effects, drivers: Drivers, plain: Fit | None, settings: Settings) -> Focus | None:
    fit, column = effects.fit, effects.study.focus
    if column is None:
        return None
    if panel := Panel.of(fit, settings.after):
        assert panel.fit is not None
        plain = panel.fit_like(replace(fit.study.start, is_guarded=False)) if settings.refines else None
        fit, changes, groups = panel.fit, [panel.change], panel.fit.spec.absorbed[:2]
    else:
        changes, groups = _changes(effects, column), ()
    answers = {change: effect for change in changes if (effect := change.effect(fit))}
    if not answers:
        raise ReportgenError(f"The rows cannot tell the effect of {column!r}. Choose another focus.")
    change = max(answers, key=lambda change: _surely_at_least(answers[change].estimate))
    effect, has_levels = answers[change], len(answers) > 1
    in_percent = bool(effect.relative) and (
        fit.model.family.is_multiplicative or (change.kind == "percent" and is_price(column))
    )

    alone = raw_fit(fit, change, groups)
    raw = change.effect(alone) if alone else None
    parts = (
        allowances(fit, alone, change, raw.estimate.value - effect.estimate.value) if alone and raw else []
    )
    ranked = [name for name in drivers.each if name in fit.columns and name != column]
    is_clear = effect.estimate.is_clear and (not has_levels or drivers.each[column].is_clear)
    profiles = [] if panel else drivers.each[column].profiles
    focus = Focus(
        column=column,
        effect=effect,
        is_clear=is_clear,
        in_percent=in_percent,
        levels=sorted(answers.values(), key=lambda own: -own.estimate.value) if has_levels else [],
        raw=raw,
        allowed_for=ranked,
        allowances=parts,
        chief_allowance=chief_allowance(parts, raw, effect) if raw else None,
        elasticity=_elasticity(fit, column) if change.kind == "percent" else None,
        break_even=_break_even(effects, column, profiles[0]) if profiles and change.kind != "days" else None,
        scheme=panel.record() if panel else None,
        segments=_segments(fit, change, [] if panel else ranked, settings, in_percent),
        steadiness=steadiness(fit, change, effect, plain, in_percent),
        sensitivity=sensitivity(fit, change) if is_clear else None,
    )
    return replace(focus, standing=_standing(focus))


def _standing(focus: Focus) -> Standing:
    scheme = focus.scheme
    doubts: dict[Standing, object] = {
        "drifts": scheme and scheme.moved_together is False,
        "chance": not focus.is_clear,
        "shifts": focus.steadiness and not focus.steadiness.holds,
        "fragile": focus.sensitivity and focus.sensitivity.is_fragile,
        "unchecked": (scheme and scheme.moved_together is None) or not focus.steadiness,
    }
    return next((doubt for doubt, is_there in doubts.items() if is_there), "holds")


def _changes(effects: Effects, column: str) -> list[Change]:
    fit = effects.fit
    if column not in fit.columns:
        role = fit.study.roles[column]
        reason = "follows from the other columns" if column in fit.spec.columns else "does not vary"
        if role.role == "time" or role.reason == "excluded":
            raise ReportgenError(
                f"The focus {column!r} is not in the model. Add it to features or the formula."
            )
        raise ReportgenError(f"The focus {column!r} {reason}, so it has no effect to give. Choose another.")
    if effects.form(column) == "unnamed":
        raise ReportgenError(f"The focus {column!r} identifies people, whom no report names. Choose another.")
    variable = fit.recipe.variables[column]
    is_logged = not variable.levels and any(q.words["change"] == "percent" for q in effects.questions(column))
    if variable.levels and is_price(column) and fit.study.table.columns[column].kind == "number":
        variable = fit.study.columns.variable(column)  # a few price points are still a price
    changes = changes_to(variable, is_logged or is_price(column), column in fit.study.columns.references)
    shares = dict(zip(variable.levels, variable.shares, strict=True))
    return sorted(changes, key=lambda change: -shares.get(change.level or "", 0))[:MOST_LEVELS]


def _surely_at_least(estimate: Estimate) -> float:
    """So that a rare level does not lead by luck."""
    return abs(estimate.value) - estimate.std_error


def _segments(
    fit: Fit, change: Change, ranked: list[str], settings: Settings, in_percent: bool
) -> list[Segmentation]:
    table = fit.study.table
    if not settings.segments:
        return chosen_segmentation(fit, change, ranked, in_percent)
    if settings.segments == ("none",) and not table.match("none"):
        return []
    return [
        named_segmentation(fit, change, n, in_percent) for n in table.find_all(settings.segments, "segments")
    ]


def _elasticity(fit: Fit, column: str) -> Estimate | None:
    """The percentage by which the target's total moves with each percent of the column."""
    nudge = 10 * NUDGE if fit.recipe.variables[column].levels else NUDGE
    contrast = Change(column, "percent", nudge).contrast(fit)
    if not contrast or not (relative := contrast.relative):
        return None
    step = np.log1p(nudge / 100)
    value, low, high = (np.log1p([relative.value, relative.low, relative.high]) / step).tolist()
    error = float(relative.std_error / (1 + relative.value) / step)
    return replace(relative, value=value, low=low, high=high, std_error=error)


def _break_even(effects: Effects, column: str, line: Profile) -> BreakEven | None:
    """Where the expected target crosses zero, if it does so once and is surely on either side of it."""
    x, y = np.array(line.points), np.array(line.values)
    crossings = np.flatnonzero(np.diff(y < 0))
    if effects.study.target.low >= 0 or len(crossings) != 1 or not min(line.high) < 0 < max(line.low):
        return None
    i = int(crossings[0])
    value, loses_above = float(x[i] + (x[i + 1] - x[i]) * y[i] / (y[i] - y[i + 1])), bool(y[-1] < 0)
    return BreakEven(
        value, loses_above, float(np.mean((effects.known_values(column) > value) == loses_above))
    )
