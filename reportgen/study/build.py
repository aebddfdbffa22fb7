"""From a table and the options to a study."""

import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pandas as pd

from reportgen.errors import ReportgenError
from reportgen.processes import LONG
from reportgen.settings import Settings
from reportgen.spec import ModelSpec, columns_of
from reportgen.spec.formula import Formula, parse_formula
from reportgen.spec.variables import as_numbers, glance, learn, level_codes
from reportgen.study import refusals
from reportgen.study.derived import (
    Derived,
    date_from,
    derive,
    gaps_between_dates,
    hidden_in_cells,
    pseudonym,
    pseudonyms,
)
from reportgen.study.kinds import DENSE_LEVELS, is_constant, is_constant_within
from reportgen.study.periods import calendar_columns, carriers_of_time, time_columns
from reportgen.study.roles import ROWS_PER_GROUP, Casting, Role
from reportgen.study.split import MIN_PERIODS, choose_split
from reportgen.study.streaming import streamed
from reportgen.study.study import Columns, Study, ranks
from reportgen.study.target import event_of, family_of, target_of, with_event
from reportgen.study.units import ALIKE, each_period, pairs_of_labels, rows_alike
from reportgen.table import Table


def make_study(table: Table, settings: Settings, as_typed: bool = False, like: Study | None = None) -> Study:
    """With `as_typed`, even a column of years and zeros is one plain slope.

    What a study of the same table has learned of its columns is kept, if the rows are the same.
    """
    study = _of_held_rows(table, settings, as_typed, like)
    return streamed(study, table.partitions, settings) if table.partitions else study


def _of_held_rows(table: Table, settings: Settings, as_typed: bool, like: Study | None) -> Study:
    target = target_of(table, settings)
    table, derived, time = _with_derived_columns(table, settings, target.column)
    formula = parse_formula(settings.formula, table) if settings.formula else Formula()
    if event := event_of(table, target, settings):
        table = with_event(table, target.column, event)
    duties = {
        table.find(name, job): Role(job, job)
        for job in ("id", "weights", "exposure")
        if (name := getattr(settings, job))
    }
    duties |= {
        own.name: Role("id", "id")
        for own in derived
        if own.kind == "pseudonym" and own.name not in own.sources
    }
    dropped = dropped_rows(table, settings.drop_rows)
    usable = _rows_with_a_target(table, target.column, duties, dropped)
    frame = table.frame if usable.all() else table.frame[usable]
    casting = Casting(table, frame, settings, formula, target, time, derived, duties)
    roles, spec = dict(casting.roles), casting.spec
    spec = _leave_out(spec, roles, _restating_time(casting, spec), time)

    numbers = [n for n in spec.columns if spec.view(n) == "own" and table.frame[n].dtype.kind in "fM"]
    blanks = {n: table.frame[n].isna().to_numpy() & usable for n in numbers if table.columns[n].blanks}
    for blank in () if spec.keeps_blanks else blanks.values():
        usable &= ~blank
    positions, blanks = np.flatnonzero(usable), {} if spec.keeps_blanks else blanks
    if len(positions) < 3:
        raise refusals.too_few_rows(len(positions), len(spec.terms) + 1, blanks)

    def cells(name: str) -> pd.Series:
        return table.frame[name] if len(positions) == len(usable) else table.frame[name].iloc[positions]

    def amounts(job: str) -> np.ndarray | None:
        return next((as_numbers(cells(name)) for name, role in duties.items() if role.role == job), None)

    constant = {name: Role("left_out", "constant") for name in spec.columns if is_constant(cells(name))}
    spec = _leave_out(spec, roles, constant, time)
    refusals.refuse_undefined(spec, table, cells, time)
    refusals.refuse_empty(
        spec, roles, cells(target.column), can_grow=settings.refines and bool(casting.repeating)
    )
    actual = as_numbers(cells(target.column))
    spec = replace(spec, family=family_of(settings, target, event, actual))
    shaped = columns_of([term for term in formula.terms if as_typed or not all(p.is_plain for p in term)])
    references = {table.find(name, "reference"): level for name, level in settings.reference.items()}
    for name in references.keys() & set(numbers):
        raise ReportgenError(f"{name!r} is a number, so it has no reference level. List it in --categorical.")
    columns = Columns(table, positions, frozenset(shaped), references)
    if like and not like.stream and np.array_equal(like.columns.positions, positions):
        columns = columns.knowing(like.columns)
    if len(positions) > LONG:  # numpy lets other threads run
        with ThreadPoolExecutor(2) as threads:
            list(threads.map(columns.variable, spec.columns, map(spec.view, spec.columns)))
    roles |= {
        n: Role("predictor", "year") for n in spec.columns if columns.variable(n, spec.view(n)).kind == "year"
    }
    terms = refusals.count_terms(spec, columns, DENSE_LEVELS if settings.refines else None, blanks)

    group = casting.group
    periods = ranks(cells(time)) if time else None
    groups = _group_codes(cells(group)) if group else None
    # A model that learns each group is judged on groups that it knows, and on new ones beside that.
    learns_groups = settings.split == "auto" and (settings.refines or group in spec.absorbed)
    learns_groups &= not (group and roles[group].reason == "alike")
    if group and groups is not None and group not in casting.listed and is_constant_within(actual, groups):
        # The target belongs to the group, so to know the group is to know the answer.
        twins = [
            name
            for name in casting.repeating
            if name not in casting.listed and _divides_alike(cells(name), groups)
        ]
        reasons = dict.fromkeys(twins, Role("left_out", "repeats", (group,))) | {
            group: Role("group", "group")
        }
        spec, learns_groups = _leave_out(spec, roles, reasons, time), False
        periods = periods if settings.split == "time" else None
    strata = actual > 0.5 if spec.family == "binomial" else None
    split = choose_split(
        settings.split, len(positions), terms, periods, None if learns_groups else groups,
        settings.test_size, settings.seed, strata,
    )  # fmt: skip
    return Study(
        columns=columns,
        roles=roles,
        start=spec,
        is_typed=not (casting.is_automatic or settings.refines),
        dot=None
        if settings.formula
        or (settings.refines and (time or group or _is_read_for_refinement(spec, table, derived)))
        else spec,
        derived=tuple(derived),
        repeating=tuple(name for name in casting.repeating if roles[name].reason != "list"),
        target=learn(target.column, cells(target.column)),
        event=event,
        focus=casting.focus,
        time=time,
        group=group,
        id=next((name for name, role in duties.items() if role.role == "id"), None),
        dropped=dropped,
        seed=settings.seed,
        positions=positions,
        actual=actual,
        weights=amounts("weights"),
        exposure=amounts("exposure"),
        periods=periods,
        groups=groups,
        split=split,
    )


def _is_read_for_refinement(spec: ModelSpec, table: Table, derived: list[Derived]) -> bool:
    """Whether the model has a column that "." in a typed formula would leave out."""
    made = {own.name for own in derived if own.kind == "item"}
    return any(name in made or table.columns[name].kind == "date" for name in spec.columns)


def _with_derived_columns(
    table: Table, settings: Settings, target: str
) -> tuple[Table, list[Derived], str | None]:
    """Also gives the time column, which may be one of them."""
    parts = time_columns(table, settings, target)
    named = " ".join([settings.formula or "", *settings.features, *settings.exclude, settings.group or ""])
    # An id names rows as the user asked, but as a term it would put all its values in the model file.
    in_model = " ".join(
        [settings.formula or "", *settings.features, settings.group or "", settings.focus or ""]
    ).casefold()
    is_id_alone = not re.search(
        rf"(?<!\w)(?<!each ){re.escape((settings.id or '').strip().casefold())}(?!\w)", in_model
    )
    spared = [target, table.match(settings.id or "") if is_id_alone else None, *parts]
    time = date_from(parts).name if len(parts) > 1 else next(iter(parts), None)
    derived = pseudonyms(table, spared) + [date_from(parts)] * (len(parts) > 1)
    excluded = {table.match(part) for entry in settings.exclude for part in (entry, *entry.split(","))}
    if is_id_alone and (named_id := table.match(settings.id or "")) and named_id not in excluded:
        derived += _people_behind(table, named_id)
    table = derive(table, derived)
    others = [name for name in table.columns if name not in {*spared, *excluded, time}]
    hidden = hidden_in_cells(table, others) + gaps_between_dates(table, others, time)
    if settings.group == ALIKE or (settings.refines and not (time or settings.group or table.partitions)):
        hidden += rows_alike(table, others)
    named_id = _id_to_group_by(table, settings)  # it may repeat, and be half of a pair
    paired = [name for name in table.columns if name in (*others, named_id)]
    reserve = each_period(table, time) + ([] if table.partitions else pairs_of_labels(table, paired, time))
    hidden = [
        own
        for own in hidden
        if settings.refines or own.name in named or (own.kind == "unit" and not settings.features)
    ]
    return derive(table, hidden + reserve), derived + hidden + reserve, time


def _people_behind(table: Table, name: str) -> list[Derived]:
    """Names that repeat may be a confounder, so a copy of them that names no one can be the group."""
    if not table.columns[name].is_personal or (copy := f"each {name}") in table.columns:
        return []
    repeats = table.frame[name].nunique() <= table.frame[name].count() / ROWS_PER_GROUP
    return [pseudonym(table, name, copy)] * bool(repeats)


def _id_to_group_by(table: Table, settings: Settings) -> str | None:
    name = table.match(settings.id or "")
    return name if name and not table.columns[name].is_personal else None


def _rows_with_a_target(
    table: Table, target: str, duties: dict[str, Role], dropped: np.ndarray
) -> np.ndarray:
    """A row that stands for no case, or covers no time, tells nothing either."""
    usable = table.frame[target].notna().to_numpy(copy=True)
    usable[dropped] = False
    for name, role in duties.items():
        if role.role != "id":
            refusals.refuse_bad_amounts(table, name, role.role, target, usable)
            usable &= as_numbers(table.frame[name]) > 0
    if not usable.any():
        raise ReportgenError(f"The target {target!r} has no values. Choose another column.")
    return usable


def _restating_time(casting: Casting, spec: ModelSpec) -> dict[str, Role]:
    """Time enters the model once: as refinement's trend and seasons, or by the table's own columns."""
    time, frame = casting.time, casting.frame
    if not time or casting.roles[time].reason != "trend":
        return {}
    others = [name for name in spec.columns if name != time]
    sample = frame.iloc[glance(np.arange(len(frame)))].dropna(subset=time)
    if casting.settings.refines and sample[time].nunique() >= MIN_PERIODS:
        # A flag may mark a change that merely began with a year.
        chosen = [
            name
            for name in others
            if name not in (*casting.listed, casting.focus) and sample[name].nunique() > 2
        ]
        parts = [name for derived in casting.derived if derived.name == time for name in derived.sources]
        restating = [name for name in parts if name in others and name != casting.focus] + calendar_columns(
            sample, time, chosen
        )
        return dict.fromkeys(restating, Role("left_out", "restates_time", (time,)))
    numbers = [name for name in others if frame[name].dtype == float and spec.view(name) == "own"]
    categories = [name for name in others if name not in numbers and frame[name].dtype.kind != "M"]
    carriers = carriers_of_time(sample, time, numbers, categories) if len(sample) else []
    return {time: Role("time", "carried", tuple(carriers))} if carriers and time != casting.focus else {}


def _leave_out(
    spec: ModelSpec, roles: dict[str, Role], reasons: dict[str, Role], time: str | None
) -> ModelSpec:
    roles |= {name: replace(role, role="time") if name == time else role for name, role in reasons.items()}
    return spec.without(reasons)


def dropped_rows(table: Table, labels: Sequence[object]) -> np.ndarray:
    dropped = np.zeros(len(table.rows), dtype=bool)
    # The command line gives text, so labels are compared as the report prints them.
    printed = table.rows.to_flat_index().astype(str) if labels else pd.Index([])
    for label in labels:
        found = (printed == str(label)) | (printed == str(label).removesuffix(" 00:00:00"))
        if found.sum() != 1:
            fault = (
                "several rows have that label, so reset the index" if found.any() else "there is no such row"
            )
            raise ReportgenError(
                f"Cannot drop row {label}: {fault}. The rows run from {printed[0]} to {printed[-1]}."
            )
        dropped |= found
    return np.flatnonzero(dropped)


def _divides_alike(cells: pd.Series, groups: np.ndarray) -> bool:
    """As a store's name and its number do."""
    codes = level_codes(cells)[0]
    return is_constant_within(codes, groups) and is_constant_within(groups, codes)


def _group_codes(cells: pd.Series) -> np.ndarray:
    """Groups in the order of their names. A row with no group stands alone."""
    codes, values = level_codes(cells)
    return ranks(codes + (codes == len(values)) * np.arange(len(codes)))
