"""Which effects have changed? The new rows refit the size of each, and the saved model keeps its shape."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from reportgen.findings import Finding, not_run
from reportgen.fit.family import Family
from reportgen.scoring.observed import Observed
from reportgen.scoring.reference import Effect, curve
from reportgen.spec.variables import UNSEEN

SURPRISE = 0.01  # chance, over all effects, of calling an unchanged one changed
WORTH_TELLING = 0.2  # share of the effect
ROWS_EACH, FEWEST_ROWS = 5, 20  # for each effect, and in all
OWN_SHAPE = 0.5  # a step's effect below this share of the column's spread does not stand for its curve
SEPARABLE = 0.01  # share of a column's variation that the others must leave
FEWEST_CLUSTERS = 10
NEWTON_STEPS = 8


@dataclass(frozen=True)
class Refitted:
    """The effect of going from `low` to `high`, which are a category's levels or a number's values.

    It is in the target's units, at the new rows' average slope.
    """

    column: str
    low: str | float
    high: str | float
    before: float
    now: float
    now_low: float
    now_high: float
    has_changed: bool


def refit(seen: Observed, hidden: set[str]) -> list[Refitted]:
    """The changed ones first. Columns that move with time are allowed for, but not judged."""
    model, family, values = seen.model, seen.model.fitted.family, seen.sample_values
    actual, linear = seen.actual[seen.sample], seen.found.linear[seen.positions[seen.sample]]
    with np.errstate(all="ignore"):
        usable = np.isfinite(family.working(actual, linear)[0])
        columns = [_direction(seen, effect)[usable] for effect in model.effects]
    picked = _separable(columns)[: usable.sum() // ROWS_EACH]
    if usable.sum() < FEWEST_ROWS or not picked:
        return []
    effects = [model.effects[i] for i in picked]
    # A level that the model never saw is not the reference level.
    strangers = [values[name][usable] == UNSEEN for name, v in model.recipe.variables.items() if v.levels]
    matrix = np.column_stack(
        [*(columns[i] for i in picked), np.ones(usable.sum()), *filter(np.any, strangers)]
    )
    clusters = [values[name][usable] + 1 for name in model.recipe.spec.absorbed]
    periods = None if seen.periods is None else seen.periods[seen.sample][usable]
    clusters += [] if periods is None else [periods]
    weights = seen.weights[seen.sample][usable]
    solved = _solve(family, matrix, actual[usable], linear[usable], weights / weights.mean(), clusters)
    changes, errors, influence, df = solved
    slope = float(np.average(family.slope(linear[usable], model.fitted.correction), weights=weights))
    if periods is not None and slope:
        # A few dates cannot show what their rows share, but the held-out rows did.
        shared = model.yardstick.lean.period**0.5 * seen.usual_miss.mean() / slope
        errors = np.hypot(errors, [shared * np.linalg.norm(np.bincount(periods, own)) for own in influence])
    margin, critical = (-special.stdtrit(df, tail / 2) for tail in (0.05, SURPRISE / len(effects)))
    found = []
    for effect, change, error in zip(effects, changes.tolist(), errors.tolist(), strict=False):
        if effect.column in {*hidden, *model.training.calendar, *model.training.moving}:
            continue
        levels, now = model.recipe.variables[effect.column].levels, effect.value + change
        low, high = (levels[int(end)] if levels else end for end in (effect.low, effect.high))
        least = max(critical * np.hypot(error, effect.std_error), WORTH_TELLING * abs(effect.value))
        figures = slope * np.array([effect.value, now, now - margin * error, now + margin * error])
        is_real = abs(change) > least and abs(slope * change) > 1e-3 * seen.usual_miss.mean()
        found.append(Refitted(effect.column, low, high, *figures.tolist(), has_changed=bool(is_real)))  # type: ignore[misc]
    return sorted(found, key=lambda own: (not own.has_changed, -abs(own.now - own.before * own.has_changed)))


def changed_effects(effects: list[Refitted]) -> Finding:
    """A note: whether the change costs accuracy is for the other checks to say."""
    if not effects:
        return not_run("drift.effects", "few_rows")
    changed: dict[str, Refitted] = {}
    for effect in effects:
        if effect.has_changed:
            changed.setdefault(effect.column, effect)
    facts = {"changed": [vars(effect) for effect in changed.values()]}
    return Finding("drift.effects", "note" if changed else "passed", list(changed), facts=facts)


def _direction(seen: Observed, effect: Effect) -> np.ndarray:
    """A column of the refit, which rises by one over the effect's step."""
    model, values = seen.model, seen.sample_values[effect.column]
    if model.recipe.variables[effect.column].levels:
        return (values == effect.high).astype(float)
    if abs(effect.value) > OWN_SHAPE * model.spreads[effect.column] > 0:
        return curve(model.fitted, effect.column, values) / effect.value
    return (values - effect.low) / (effect.high - effect.low)


def _separable(columns: list[np.ndarray]) -> list[int]:
    """Those that vary in these rows, and not merely in step with earlier ones."""
    picked: list[int] = []
    basis: list[np.ndarray] = []
    for i, column in enumerate(columns):
        if len(column) and np.isfinite(column).all() and np.ptp(column) > 1e-9:
            rest = (column - column.mean()) / np.linalg.norm(column - column.mean())
            for earlier in basis:
                rest = rest - earlier * (earlier @ rest)
            if rest @ rest > SEPARABLE:
                picked.append(i)
                basis.append(rest / np.linalg.norm(rest))
    return picked


def _solve(
    family: Family,
    matrix: np.ndarray,
    actual: np.ndarray,
    offset: np.ndarray,
    weights: np.ndarray,
    clusters: list[np.ndarray],
) -> tuple[np.ndarray, np.ndarray, np.ndarray, int]:
    """The coefficients, their errors, each row's influence on them, and the degrees of freedom.

    An error is the widest of the classical, the HC3 and the clustered ones.
    """
    matrix = matrix - matrix.mean(axis=0) * (np.ptp(matrix, axis=0) > 0)
    beta = np.zeros(matrix.shape[1])
    for _ in range(1 if family.is_linear else NEWTON_STEPS):
        linear = offset + matrix @ beta
        response, working = family.working(actual, linear)
        root = np.sqrt(weights if working is None else weights * working)
        inverse = np.linalg.pinv(matrix * root[:, None])
        step = inverse @ (root * (response - linear))
        # A full Newton step can overshoot without end where the saved model is far off.
        beta += step if family.is_linear else step / max(np.abs(step).max(), 1)
    df = max(len(actual) - len(beta), 1)
    residuals, room = (
        root * (response - linear - matrix @ step),
        1 - np.einsum("ij,ji->i", matrix, inverse) * root,
    )
    unit = float(np.abs(residuals).max()) or 1.0
    residuals = residuals / unit
    pulls = inverse * (residuals / np.maximum(room, 0.05))
    scale = residuals @ residuals / df if family.is_linear else max(residuals @ residuals / df, unit**-2)
    variances = [np.sum(pulls**2, axis=1), np.sum(inverse**2, axis=1) * scale]
    for codes in clusters:
        if len(np.unique(codes)) >= FEWEST_CLUSTERS:
            variances.append(np.array([np.sum(np.bincount(codes, own) ** 2) for own in pulls]))
    return beta, unit * np.sqrt(np.max(variances, axis=0)), inverse * root, df
