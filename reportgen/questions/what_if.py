"""A scenario's outcome, and where it asks more of the data than they have seen."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from reportgen.errors import ReportgenError
from reportgen.explain import Drivers, Move
from reportgen.explain.scenarios import Outcome, read_moves, what_if
from reportgen.fit import Estimate, Fit
from reportgen.questions.focus import Focus
from reportgen.questions.rollout import find_rollout
from reportgen.questions.scenario_text import TypedScenario
from reportgen.questions.where import matching, picker
from reportgen.spec import columns_of
from reportgen.table import Table

FEW_ROWS = 0.01  # share of a scenario's rows; fewer cannot move its average


@dataclass(frozen=True)
class Note:
    """`rows` is the share of the scenario's rows that it concerns."""

    kind: Literal["outside", "negative", "twin", "skipped"]
    column: str | None
    rows: float
    low: float | None = None  # what the data has seen
    high: float | None = None
    twin: str | None = None


@dataclass(frozen=True)
class Step:
    """One change of a scenario, as a report words it."""

    column: str
    operation: str
    value: float | str


@dataclass(frozen=True)
class WhatIf:
    """`Outcome` describes the figures."""

    scenario: str
    name: str | None
    changes: list[Step]
    against: list[Step]
    where: str | None
    change: float
    low: float
    high: float
    total: float
    total_low: float
    total_high: float
    rows: float
    std_error: float
    before: float
    relative: float | None
    is_clear: bool
    notes: list[Note]


def ask(
    fit: Fit,
    drivers: Drivers,
    table: Table,
    typed: TypedScenario,
    by: str | None = None,
    focus: Focus | None = None,
) -> tuple[Outcome, list[Note]]:
    """`table` has the study's rows as they were read."""
    study = fit.study
    rows = matching(table, typed.where)[study.positions] if typed.where else np.ones(len(study), dtype=bool)
    if not len(chosen := np.flatnonzero(rows)):
        raise ReportgenError(f"No row of the model meets {typed.where!r}. Loosen the condition.")
    design = fit.design.take(chosen) if typed.where else fit.design
    if study.stream and typed.where:
        stream = replace(study.stream, selects=(*study.stream.selects, picker(table, typed.where)))
        design = replace(fit.design, study=replace(study, stream=stream))
    outcome = what_if(fit, typed.changes, typed.against, design, by)
    if focus and focus.scheme and not by:
        outcome = _by_the_scheme(fit, typed, chosen, focus.effect.estimate, outcome)
    chosen = chosen[:: 1 + len(chosen) // len(study.sample) // 2]
    after, before = read_moves(fit, typed.changes), read_moves(fit, typed.against)
    notes = [note for move in after + before for note in _outside(fit, move, chosen)]
    notes += _parted_twins(fit, drivers, after, before, chosen)
    skipped = 1 - outcome.rows / study.stands_for / float(
        rows.sum() if study.weights is None else study.weights @ rows
    )
    notes += [Note("skipped", None, skipped)] * (skipped >= FEW_ROWS and not (study.stream and typed.where))
    return outcome, list(dict.fromkeys(notes))


def _by_the_scheme(
    fit: Fit, typed: TypedScenario, rows: np.ndarray, effect: Estimate, outcome: Outcome
) -> Outcome:
    """Switching a scheme on or off has the effect that its own comparison found, and not the forecast's."""
    name, sides = str(fit.study.focus), [read_moves(fit, own) for own in (typed.changes, typed.against)]
    if {move.column for side in sides for move in side} != {name} or not (rollout := find_rollout(fit.study)):
        return outcome
    values = fit.design.column(name)
    on = np.unique(values[rollout.is_on])
    if len(on) > 1 or np.any(values[~rollout.is_on] == on[0]):
        return outcome  # the focus marks the groups, and not the rows in which the scheme was on
    new, old = (side[0].apply(values, fit.recipe.variables[name]) if side else values for side in sides)
    if not np.isin([new, old], values).all():
        return outcome
    weights = None if fit.study.weights is None else fit.study.weights[rows]
    share = float(np.average((1.0 * (new == on[0]) - (old == on[0]))[rows], weights=weights))
    low, high = sorted([share * effect.low, share * effect.high])
    figures = {"change": share * effect.value, "low": low, "high": high}
    totals = {"total": figures["change"], "total_low": low, "total_high": high}
    return replace(
        outcome,
        **figures | {key: outcome.rows * value for key, value in totals.items()},  # type: ignore[arg-type]
        std_error=abs(share) * effect.std_error,
        relative=outcome.relative and figures["change"] / outcome.before,
    )


def what_if_record(
    fit: Fit, drivers: Drivers, table: Table, typed: TypedScenario, focus: Focus | None
) -> WhatIf:
    outcome, notes = ask(fit, drivers, table, typed, focus=focus)
    changes, against = (
        [_step(fit, m) for m in read_moves(fit, own)] for own in (typed.changes, typed.against)
    )
    figures = {name: value for name, value in vars(outcome).items() if name not in ("table", "notes")}
    is_clear = outcome.low > 0 or outcome.high < 0
    return WhatIf(
        typed.text, typed.name, changes, against, typed.where, **figures, is_clear=is_clear, notes=notes
    )


def _step(fit: Fit, move: Move) -> Step:
    variable, step = fit.recipe.variables[move.column], Step(move.column, move.operation, move.value)
    if move.operation == "set" and variable.levels:
        return replace(step, value=variable.levels[int(move.value)])
    if variable.kind == "date" and move.operation in ("set", "cap", "floor"):
        return replace(step, value=str(variable.moments(np.array([move.value]))[0].astype("M8[D]")))
    return step


def _outside(fit: Fit, move: Move, rows: np.ndarray) -> Iterator[Note]:
    variable = fit.study.columns.variable(move.column)  # a number, even if the model reads it as levels
    if variable.levels or (move.operation == "set" and fit.recipe.variables[move.column].levels):
        return
    old = fit.study.values(move.column)[rows]
    new = move.apply(old, variable)
    is_moved = (new != old) & ((old != 0) | (variable.kind != "year") | (move.operation == "set"))
    is_negative = is_moved & (new < 0) & (variable.low >= 0) & (variable.kind == "number")
    is_outside = is_moved & ((new < variable.low) | (new > variable.high)) & ~is_negative
    seen = (variable.low, variable.high) if variable.kind != "date" else (None, None)
    if is_negative.mean() >= FEW_ROWS:
        yield Note("negative", move.column, float(is_negative.mean()), *seen)
    if is_outside.mean() >= FEW_ROWS:
        yield Note("outside", move.column, float(is_outside.mean()), *seen)


def _parted_twins(
    fit: Fit, drivers: Drivers, after: list[Move], before: list[Move], rows: np.ndarray
) -> list[Note]:
    """A twin that is moved too must move as it usually does."""
    notes, names = [], [move.column for move in after]
    for place, name in enumerate(names):
        twins = dict.fromkeys([*drivers.each[name].overlaps_with, *_exact_twins(fit, name)])
        if twins and not any(
            twin in names and _in_step(fit, name, twin, after, before, rows) for twin in twins
        ):
            notes += [Note("twin", name, 1.0, twin=twin) for twin in twins if twin not in names[:place]][:1]
    return notes


def _exact_twins(fit: Fit, column: str) -> list[str]:
    """The columns that were left out because they follow from this one."""
    slots, own = fit.recipe.slots, set(fit.slots_of(column))
    dropped = [slots[d.dropped].term for d in fit.dependencies if own & set(d.others)]
    return [name for name in columns_of(dropped) if name not in fit.columns]


def _in_step(fit: Fit, name: str, twin: str, after: list[Move], before: list[Move], rows: np.ndarray) -> bool:
    """Whether the two move along their usual line, within its scatter."""
    variables = fit.recipe.variables
    if variables[name].levels or variables[twin].levels:
        return True

    def moved(column: str, moves: list[Move]) -> np.ndarray:
        values = fit.design.column(column)[rows]
        return next(
            (move.apply(values, variables[column]) for move in moves if move.column == column), values
        )

    first, second = ((moved(n, after) - moved(n, before)) / variables[n].sd for n in (name, twin))
    r = np.corrcoef(*(fit.design.column(n)[fit.study.sample] for n in (name, twin)))[0, 1]
    return bool(np.mean((first - np.sign(r) * second) ** 2) <= max(2 * (1 - abs(r)), np.mean(first**2) / 4))
