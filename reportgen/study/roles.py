"""Give each column its role, and the reason for it."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import Literal

import pandas as pd

from reportgen.errors import ReportgenError
from reportgen.settings import Settings
from reportgen.spec import ModelSpec, Part, Term, columns_of
from reportgen.spec.formula import Formula
from reportgen.spec.model_spec import replaced_columns
from reportgen.spec.variables import GLANCE_ROWS, as_numbers, is_whole, level_codes
from reportgen.study.derived import Derived
from reportgen.study.kinds import (
    is_code,
    is_constant_within,
    is_named_as_code,
    is_named_as_unit,
    names_entities,
    reason_to_leave_out,
)
from reportgen.table import Table

ROWS_PER_GROUP = 1.25  # with fewer repeats, an identifier hardly links rows
MIN_GROUPS = 5  # fewer cannot fill the validation folds
TIME_OF_DAY = r"\d\d?[:.]\d\d([:.]\d\d)?"  # it comes once a date too
HOURS = ("hour", "hr", "hour_of_day", "小时")
KEY_COLUMNS, NUMBERED_UNITS = 3, 15  # fewer values are as likely to be doses or ages
PANEL_PERIODS = 3  # rows for each level from which a category with one row a date is a panel's unit


@dataclass(frozen=True)
class Role:
    role: Literal["target", "predictor", "time", "group", "id", "weights", "exposure", "left_out"]
    reason: str
    others: tuple[str, ...] = ()  # the columns that the reason speaks of


@dataclass
class Casting:
    """The user's options matched to the table's columns, and what follows for the rest."""

    table: Table
    frame: pd.DataFrame  # the rows that have a target
    settings: Settings
    formula: Formula
    target: Part
    time: str | None
    derived: list[Derived]
    duties: dict[str, Role]  # the id, weights and exposure

    def __post_init__(self) -> None:
        table, settings, formula = self.table, self.settings, self.formula
        self.features = [(Part(name),) for name in table.find_all(settings.features, "features")]
        self.listed = {*columns_of(self.features + formula.terms), *formula.absorbed}
        self.excluded = set(table.find_all(settings.exclude, "exclude"))
        self.forced = {*table.find_all(settings.categorical, "categorical"), *formula.categorical}
        self.is_automatic = not self.features and (formula.has_dot or not self.listed)
        if (settings.formula or "").partition("~")[2].strip() == "1" and not self.features:
            raise ReportgenError("The formula names no column. Add some after the ~, or write . for all.")
        self._periods = [own.name for own in self.derived if own.kind == "period"]
        self._cases = [own.name for own in self.derived if own.kind == "case"]
        self._pairs = {own.name: own.sources for own in self.derived if own.kind == "pair"}
        self.focus = table.find(settings.focus, "focus") if settings.focus else None
        if self.focus in (*self.excluded, *self.duties):
            raise ReportgenError(
                f"{self.focus!r} is the focus, so it must stay a predictor. Keep one of the two options."
            )
        if self.target.column in {*self.listed, *self.excluded, self.focus}:
            raise ReportgenError(
                f"{self.target.column!r} is the target, so it cannot also be a predictor or excluded."
            )

    @cached_property
    def reasons(self) -> dict[str, str | None]:
        """Why a column is no automatic predictor. Beside listed ones, only labels need judging."""
        keeps = self.settings.keeps_blanks
        return {
            name: reason_to_leave_out(
                name, self.frame[name], "text" if name in self.forced else c.kind, keeps
            )
            for name, c in self.table.columns.items()
            if name != self.target.column
            and (self.is_automatic or c.kind == "text" or is_named_as_code(name))
        }

    @cached_property
    def codes(self) -> set[str]:
        """Number columns that are taken for labels."""
        shaped = columns_of([term for term in self.formula.terms if not all(p.is_plain for p in term)])
        numbers = [n for n in self.reasons if self.table.columns[n].kind == "number" and self.is_automatic]
        return {
            name
            for name in numbers
            if name not in (self.time, *shaped)
            and (name == self.group or is_code(name, self.frame[name]) or self._is_tick(name))
        }

    @cached_property
    def repeating(self) -> dict[str, int]:
        """The count of levels in each column of labels that could be a group."""
        labels = [
            name
            for name, reason in self.reasons.items()
            if reason in (None, "identifier")
            and name not in (*self.excluded, *self._periods, *self._pairs, self.time)
            and (name not in self.duties or self._is_open_id(name))
            and (self.table.columns[name].kind == "text" or name in self.forced or self._is_code(name))
        ]
        counts = {name: self.frame[name].nunique() for name in labels}
        return {n: k for n, k in counts.items() if MIN_GROUPS <= k <= self.frame[n].count() / ROWS_PER_GROUP}

    @cached_property
    def group(self) -> str | None:
        if (given := self.settings.group) is not None:
            is_none = given.lower() == "none" and not self.table.match(given)
            group = None if is_none else self.table.find(given, "group")
            if group == self.target.column:
                raise ReportgenError(f"The target {group!r} cannot also be the group. Name another column.")
            return group
        if absorbed := [name for name in self.formula.absorbed if name not in (*self._periods, *self._pairs)]:
            return absorbed[0]
        if owners := [name for name in self.repeating if self.settings.refines and self._owns_target(name)]:
            return min(owners, key=self.repeating.__getitem__)
        entities = [
            name
            for name in self.repeating
            if self.reasons[name] == "identifier"
            and name not in self.listed | self.forced
            and (self.table.columns[name].is_personal or names_entities(name, self.frame[name]))
        ]
        entities += [name for name in self.repeating if self.settings.refines and self._is_panel_unit(name)]
        if entities:
            return min(entities, key=lambda n: (not is_named_as_code(n), self.repeating[n], n))
        # A panel's unit may be a number under any name. It stands at the front, before what describes it.
        spared = (
            *self.excluded,
            *self.duties,
            *self._periods,
            *self.listed,
            self.time,
            self.target.column,
            self.focus,
        )
        front = [name for name in list(self.table.columns)[:KEY_COLUMNS] if name not in spared]
        numbers = [n for n in front if self.frame[n].dtype == float and is_whole(as_numbers(self.frame[n]))]
        units = (n for n in numbers if self._is_panel_unit(n) and self.frame[n].nunique() >= NUMBERED_UNITS)
        named = sorted(filter(is_named_as_unit, self.repeating), key=lambda n: (self.repeating[n], n))
        cases = self._cases if self.settings.split == "auto" and not self.repeating else []
        return next(chain(units, named, cases), None) if self.settings.refines else None

    @cached_property
    def roles(self) -> dict[str, Role]:
        roles = {name: self._role(name) for name in self.table.columns}
        if not any(role.role == "predictor" for role in roles.values()):
            # In a table of x = 1, 2, 3 and y, the counter is the point.
            roles |= {n: Role("predictor", "number") for n, r in roles.items() if r.reason == "row_counter"}
        for name, job in ((self.time, "time"), (self.group, "group")):
            if name and roles[name].role == "left_out":
                roles[name] = Role("time" if job == "time" else "group", roles[name].reason)
        return roles

    @cached_property
    def spec(self) -> ModelSpec:
        formula = self.formula
        used = [name for name, role in self.roles.items() if role.role == "predictor"]
        replaced = replaced_columns(formula.terms) | set(formula.absorbed)
        given = [(Part(name),) for name in used] if self.is_automatic else self.features
        if self.focus and self.focus not in self.listed and not self.is_automatic:
            given = [*given, (Part(self.focus),)]
        removed = set(map(frozenset, formula.removed))
        terms: dict[frozenset[Part], Term] = {}
        for term in [term for term in given if term[0].column not in replaced] + formula.terms:
            if frozenset(term) not in removed and set(columns_of([term])) <= set(used):
                terms.setdefault(frozenset(term), term)
        spec = ModelSpec(
            self.target.column,
            tuple(terms.values()),
            scale=self.target.function,  # type: ignore[arg-type]
            intercept=(self.settings.intercept and formula.intercept) or bool(formula.absorbed),
            absorbed=tuple(dict.fromkeys(name for name in formula.absorbed if name in used)),
            keeps_blanks=self.settings.keeps_blanks,
        )
        numbers = {name for name in spec.columns if self.table.columns[name].kind in ("number", "date")}
        return replace(spec, categorical=frozenset((self.forced | self.codes) & numbers))

    def _role(self, name: str) -> Role:
        reason, settings = self.reasons.get(name), self.settings
        holds_out_groups = settings.split == "group" or (settings.split == "auto" and not self.time)
        if name == self.target.column:
            return Role("target", "target")
        if name in self.excluded or ((Part(name),) in self.formula.removed and not self._is_retyped(name)):
            return Role("left_out", "excluded")
        if name in self.listed or (
            name == self.focus and (reason or not self.is_automatic) and name != self.time
        ):
            return Role("predictor", "listed")
        if name in self._periods:
            return Role("left_out", "restates_time", (str(self.time),))
        if name in self._cases:
            return Role("group", "alike") if name == self.group else Role("left_out", "repeats")
        if name in self._pairs:
            return Role("left_out", "repeats", self._pairs[name])
        if name in self.duties:
            return self.duties[name]
        if not self.is_automatic:
            return Role("left_out", "not_listed")
        if name == self.time:
            return Role("predictor", "trend")
        if items := tuple(d.name for d in self.derived if d.kind == "item" and d.sources == (name,)):
            return Role("left_out", "list", items)
        if gaps := tuple(d.name for d in self.derived if d.kind == "gap" and name in d.sources):
            return Role("left_out", "gap", gaps)
        if reason == "date" and settings.refines:
            return Role("predictor", "number")
        if name == self.group and (reason or (holds_out_groups and not settings.refines)):
            return Role("group", "group")
        if reason and not (name in self.forced and reason != "empty"):
            return Role("left_out", reason)
        if name in self.forced or self.table.columns[name].kind in ("text", "boolean"):
            return Role("predictor", "category")
        return Role("predictor", "code" if name in self.codes else "number")

    def _is_open_id(self, name: str) -> bool:
        """An id that repeats names a group. People's names stay out of the model file, but a hash may."""
        is_hashed = any(own.name == name and own.kind == "pseudonym" for own in self.derived)
        return self.duties[name].role == "id" and (is_hashed or not self.table.columns[name].is_personal)

    def _is_retyped(self, name: str) -> bool:
        """In ". - x + I(x > 3)" the line goes, and the column stays."""
        return name in columns_of([term for term in self.formula.terms if term != (Part(name),)])

    def _is_code(self, name: str) -> bool:
        return self.table.columns[name].kind == "number" and is_code(name, self.frame[name])

    def _is_tick(self, name: str) -> bool:
        """One value among blanks says yes or nothing."""
        cells = self.frame[name]
        return (
            self.settings.keeps_blanks and self.table.columns[name].blanks > 0 and cells.min() == cells.max()
        )

    def _owns_target(self, name: str) -> bool:
        """A store's yearly total stands on each of its rows."""
        cells, target = (
            self.frame[name][:GLANCE_ROWS],
            as_numbers(self.frame[self.target.column][:GLANCE_ROWS]),
        )
        is_shared = cells.nunique() <= len(cells) / 2 and is_constant_within(target, level_codes(cells)[0])
        return is_shared and name not in self.listed and names_entities(name, cells)

    def _is_panel_unit(self, name: str) -> bool:
        if not self.time or len(self.frame) < PANEL_PERIODS * (units := self.frame[name].nunique()):
            return False
        if name.casefold() in HOURS or self.frame[name][:50].astype(str).str.fullmatch(TIME_OF_DAY).all():
            return False
        dates = self.frame[self.time].nunique()
        is_full = dates * units <= 3 * len(self.frame) <= 3 * dates * units
        return is_full and len(self.frame) >= 2 * dates and not self.frame.duplicated([name, self.time]).any()
