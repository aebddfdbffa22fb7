"""Groups, time and shapes that are kept even without a gain, because an effect is wrong without them."""

from collections.abc import Sequence

import numpy as np

from reportgen.refine import labels, pairs, shapes
from reportgen.refine.bench import Trial
from reportgen.refine.confounders import Influence, Shift, group_trial, influence_of, stand_ins
from reportgen.refine.history import Reason
from reportgen.refine.holidays import holidays
from reportgen.refine.walk import GAIN_ERRORS, INTERACTION_GAIN, SHAPE_GAIN, SHAPE_ROWS, Walk
from reportgen.spec import Edit, Part

SIGNIFICANT = 0.01
MOST_GROUPS = 3
PANEL_ROWS = 3  # for each date
# Shares of the folds' loss: what earns a pair of labels its levels, and what levels or own trends may cost.
PAIR_GAIN, HARMLESS, OWN_TREND_COST = 0.05, 0.02, 0.15
OWN_SEASONS = 24  # groups that may get a pattern of months each
DRIFTING_COLUMNS = 6  # the weightiest, which are tried for own trends
MOST_CONFOUNDERS, WIDEST_SHAPE = 2, 24  # curves that are kept without a gain, and the columns of such a shape


def allow_for_groups(walk: Walk) -> None:
    names = [n for n in labels.possible_groups(walk.study, walk.bench.spec) if n not in walk.scope.frozen]
    for _ in range(MOST_GROUPS):
        tried = sorted((group_trial(walk.bench, name) for name in names), key=lambda own: -own[0].gain)
        reasons = [(trial, _group_reason(walk, trial, influence, len(names))) for trial, influence in tried]
        best = next((own for own in reasons if own[1]), None)
        if best is None:
            walk.steps += [walk.step(trial, None) for trial, _ in tried]
            return
        names.remove(best[0].edit.columns[0])
        walk.rebuild(*best)


def allow_for_pairs(walk: Walk) -> None:
    """Only a plain need earns a level for each pair of two labels, which no reader takes in."""
    study = walk.study
    for pair in (own for own in study.derived if own.kind == "pair"):
        reasons = {study.roles[name].reason for name in (pair.name, *pair.sources)}
        is_spared = "excluded" in reasons or walk.scope.frozen.intersection(pair.sources)
        if is_spared or pair.name in walk.bench.spec.columns:
            continue
        trial, influence = group_trial(walk.bench, pair.name)
        if trial.losses.size and walk.scope.restructures and labels.is_own_unit(study, walk.bench.spec, pair):
            walk.rebuild(trial, "structure")
        elif _is_real(trial) and (influence.shift >= Shift.OVERTURNS or trial.gain >= PAIR_GAIN):
            walk.rebuild(trial, "gain" if trial.gain >= PAIR_GAIN else "allowance", -HARMLESS)
        if pair.name in walk.bench.spec.columns:
            return


def _is_real(trial: Trial, cost: float = HARMLESS) -> bool:
    """What truly belongs to a unit goes on in its unseen rows, so it costs the folds next to nothing."""
    return trial.p_value < SIGNIFICANT and trial.gain > -cost


def _group_reason(walk: Walk, trial: Trial, influence: Influence, rivals: int) -> Reason | None:
    is_real = trial.p_value * rivals < SIGNIFICANT
    if is_real and trial.gain >= INTERACTION_GAIN and trial.errors >= GAIN_ERRORS:
        return "gain"
    if trial.edit.columns[0] == walk.study.group:
        is_needed = walk.study.time or influence.shift >= Shift.SURELY_MOVES or trial.p_value < SIGNIFICANT
        return "allowance" if is_needed and trial.losses.size else None
    return "allowance" if influence.shift >= Shift.SURELY_MOVES and is_real else None


def allow_for_time(walk: Walk) -> None:
    """Time is allowed for if it helps to forecast, or if leaving it out could falsify an effect."""
    study, time, bench = walk.study, walk.study.time, walk.bench
    if (
        not time
        or bench.spec.view(time) != "own"
        or time in walk.scope.frozen
        or (walk.scope.restructures and study.roles[time].reason == "excluded")
    ):
        return
    if time not in bench.spec.columns and study.roles[time].reason != "carried":
        _allow(walk, [Edit("trend", (time,), ((Part(time),),))])
    offered = [edit for edit in shapes.seasons(bench, time) if edit.added[0] not in bench.spec.terms]
    for edit in holidays(bench, time, offered):
        if edit.added[0] not in bench.spec.terms:
            trial = bench.trial(edit)  # few folds hold a holiday, so they cannot be asked to agree
            walk.keep(trial, "gain" if trial.gain > 0 else "allowance")
    for cycles in shapes.RIVAL_CYCLES:
        _allow(walk, [edit for edit in offered if edit.added[0][0].argument in cycles])
    # Any run of dates differs by the day of the month, so that pattern must show in the forecasts.
    walk.choose([bench.trial(edit) for edit in offered if edit.added[0][0].argument == "day"], rivals=4)
    if not any(Part(time, shape) in term for term in bench.spec.terms for shape in shapes.TRENDS):
        _allow(walk, shapes.trends(bench, time))
    bench = walk.with_fresh_estimates()
    # No forecast gains from a level for each date, but a shock that moved a driver too is a confounder.
    if (
        (name := study.each_period)
        and name not in bench.spec.columns
        and study.roles[name].reason != "excluded"
    ):
        trial, influence = group_trial(bench, name)
        is_confounder = influence.shift >= Shift.MISLEADS or (
            influence.shift >= Shift.SURELY_MOVES and influence.overlaps
        )
        if is_confounder and trial.p_value < SIGNIFICANT:
            walk.rebuild(trial, "allowance")


def _allow(walk: Walk, alternatives: list[Edit]) -> None:
    if not alternatives:
        return
    study, trials = walk.study, [walk.bench.trial(edit) for edit in alternatives]
    best, needed = walk.simplest(trials), walk.lenience * SHAPE_GAIN
    if walk.is_gain(best, needed, rivals=4):
        walk.keep(best, "gain", needed)
        return
    # In a panel each date's own level is a confounder, and so is a season that is plainly there.
    is_panel = (
        study.group and study.periods is not None and len(study) >= PANEL_ROWS * (study.periods.max() + 1)
    )
    for trial in sorted(trials, key=lambda trial: -trial.gain):
        influence = influence_of(walk.bench, trial)
        is_plain = is_panel if trial.edit.kind == "trend" else trial.gain > -needed
        if influence.overlaps or (
            trial.p_value < SIGNIFICANT and (influence.shift >= Shift.MOVES or is_plain)
        ):
            walk.keep(trial, "allowance")
            return
    walk.steps.append(walk.step(best, None, needed))


def allow_for_own_trends(walk: Walk) -> None:
    """Stores that grow also spend more and more, whether or not the spending is why."""
    study, bench, time = walk.study, walk.bench, walk.study.time
    if (
        not time
        or time in walk.scope.frozen
        or study.roles[time].reason == "excluded"
        or bench.spec.view(time) != "own"
    ):
        return
    made, numbers = bench.importance(), walk.numbers()
    leading = [name for name in numbers if not study.columns.variable(name).is_flag]
    leading = sorted(leading, key=lambda name: -made.get(name, 0))[:DRIFTING_COLUMNS]
    months = [
        own.added[0] for own in shapes.seasons(bench, time) if own.added[0][0].argument in ("month", "12")
    ]
    for group, levels in labels.lasting_units(study, bench.spec, walk.scope.frozen).items():
        edits = [
            Edit("trend", (time, group), ((Part(group, "drift", argument=n), Part(time)),)) for n in leading
        ]
        for season in months if group == study.group and levels <= OWN_SEASONS else ():
            shared = [season] * (season not in bench.spec.terms)
            edits.append(Edit("season", (time, group), (*shared, (Part(group, "shrunk"), *season))))
        for trial in (bench.trial(edit) for edit in edits if edit.added[-1] not in bench.spec.terms):
            # The column that stood in for these trends forecast them as well, so the folds may lose a little.
            if _is_real(trial, OWN_TREND_COST) and influence_of(bench, trial).shift >= Shift.MISLEADS:
                walk.keep(trial, "allowance")


def allow_for_curves(walk: Walk, numbers: list[shapes.Number]) -> list[shapes.Number]:
    """First of all, or the column that stands in for one would be bent to fit. Gives the others."""
    for _ in range(MOST_CONFOUNDERS):
        bent = [own for own in numbers if own.bins.max() > 1]
        bends = np.array([own.bend for own in bent]).reshape(len(bent), len(walk.study)).T
        if not (found := stand_ins(walk.bench, bends, [(own.name,) for own in bent])):
            break
        number = bent[found[0]]
        square = shapes.powers(walk.bench, number.name)[:1]  # no penalty leaves a part of it to the other
        if not _choose_or_allow(walk, shapes.alternatives(walk.bench, number, False), len(numbers), square):
            break
        numbers = [other for other in numbers if other is not number]
    walk.with_fresh_estimates()
    return numbers


def allow_for_products(walk: Walk) -> None:
    paired = [{part.column for part in term} for term in walk.bench.spec.terms]
    sides = pairs.sides_of(walk.bench, walk.free_columns(), walk.number)
    products = pairs.leading_products(sides)
    owners = {(i, j): (sides[i].line.column, sides[j].line.column) for i, j in products}
    offered = [pair for pair in products if set(owners[pair]) not in paired]
    if offered:
        columns = np.column_stack([products[pair] for pair in offered])
        for place in stand_ins(walk.bench, columns, [owners[pair] for pair in offered])[:1]:
            a, b = (sides[i] for i in offered[place])
            _choose_or_allow(walk, pairs.alternatives(a, b, walk.scope.polynomial), len(offered))
            walk.with_fresh_estimates()


def _choose_or_allow(walk: Walk, edits: list[Edit], rivals: int, further: Sequence[Edit] = ()) -> bool:
    """Whether one was kept: for its gain, or else because an effect is wrong without it."""
    bench, trials = walk.bench, [walk.bench.trial(edit) for edit in edits]
    needed = walk.lenience * SHAPE_GAIN
    if len(walk.study) >= SHAPE_ROWS and (best := walk.gainer(trials, rivals)):
        walk.keep(best, "gain", needed)
        return True
    trials += map(bench.trial, further)
    trials = [own for own in trials if own.edit.kind not in ("step", "clip", "code") and own.gain > -needed]
    trials = [
        own for own in trials if own.width <= WIDEST_SHAPE and influence_of(bench, own).shift >= Shift.MOVES
    ]
    if trials:
        walk.keep(max(trials, key=lambda trial: trial.evidence), "allowance")
    return bool(trials)
