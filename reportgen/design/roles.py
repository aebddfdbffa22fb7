"""Give each column its role, and the reason for it."""

from dataclasses import dataclass, field
from typing import Literal

import pandas as pd

from reportgen.design.formula import Formula, parse_formula
from reportgen.design.kinds import is_code, reason_to_leave_out
from reportgen.design.terms import Part, Term, columns_of
from reportgen.errors import ReportgenError, nearest
from reportgen.settings import Settings
from reportgen.table import Table

DATED_SHARE = 0.9  # a date column with more blanks, such as "cancelled on", does not order the table
ROWS_PER_GROUP = 1.25  # with fewer repeats, an identifier hardly links rows
MIN_GROUPS = 5  # fewer cannot fill the validation folds


@dataclass(frozen=True)
class Role:
    role: Literal["target", "predictor", "time", "group", "id", "left_out"]
    reason: str
    others: tuple[str, ...] = ()  # the columns that the reason speaks of


@dataclass
class Casting:
    """The user's options matched to the table's columns, and what follows for the rest."""

    target: Part
    terms: list[Term]
    intercept: bool
    categories: set[str]
    automatic: bool  # the predictors were chosen here, not listed by the user
    roles: dict[str, Role] = field(default_factory=dict)
    typed: list[str] = field(default_factory=list)  # named in the formula, so used as they stand
    time: str | None = None
    group: str | None = None
    id: str | None = None

    def leave_out(self, column: str, reason: str, others: tuple[str, ...] = ()) -> None:
        self.terms = [term for term in self.terms if column not in columns_of([term])]
        self.roles[column] = Role("time" if column == self.time else "left_out", reason, others)


def target_of(table: Table, settings: Settings) -> tuple[Part, Formula]:
    formula = parse_formula(settings.formula, table) if settings.formula else Formula()
    named = table.find(settings.target, "target") if settings.target else None
    target = formula.target or (Part(named) if named else None)
    if target is None:
        numbers = [name for name, column in table.columns.items() if column.kind == "number"]
        raise ReportgenError(
            f"Name the column to explain with --target. {nearest('', numbers or table.columns)}"
        )
    if named and named != target.column:
        raise ReportgenError(
            f"The target is {named!r}, but the formula explains {target.column!r}. Keep one."
        )
    kind = table.columns[target.column].kind
    if kind in ("text", "date"):
        cells = ", ".join(repr(str(cell)) for cell in table.frame[target.column].dropna().unique()[:3])
        raise ReportgenError(
            f"The target {target.column!r} holds {'dates' if kind == 'date' else 'text'} ({cells}), and "
            "regression explains a number. Choose a number column, or name the words that mean a blank "
            "with --missing."
        )
    return target, formula


def cast(table: Table, frame: pd.DataFrame, settings: Settings, target: Part, formula: Formula) -> Casting:
    """`frame` holds the rows that have a target."""
    features = table.find_all(settings.features, "features")
    excluded = table.find_all(settings.exclude, "exclude")
    listed = [(Part(name),) for name in features] + formula.terms
    if target.column in columns_of(listed) + excluded:
        raise ReportgenError(
            f"{target.column!r} is the target, so it cannot also be a predictor or excluded."
        )
    forced = {*table.find_all(settings.categorical, "categorical"), *formula.categorical}
    texts = {name for name, column in table.columns.items() if column.kind in ("text", "boolean")}
    automatic = not features and (formula.has_dot or not formula.terms)
    casting = Casting(target, [], settings.intercept and formula.intercept, forced | texts, automatic)
    casting.typed = columns_of([term for term in formula.terms if not all(part.is_plain for part in term)])
    casting.id = table.find(settings.id, "id") if settings.id else None
    casting.time = _time_column(table, frame, settings, target.column)

    reasons = {
        name: reason_to_leave_out(name, frame[name], "text" if name in forced else column.kind)
        for name, column in table.columns.items()
        if automatic and name != target.column
    }
    in_listed = set(columns_of(listed))
    casting.group = _group_column(table, frame, settings, reasons, taken={target.column, *in_listed, *forced})
    if casting.group == target.column:
        raise ReportgenError(f"The target {target.column!r} cannot also be the group. Name another column.")
    held_out = casting.group and (
        settings.split == "group" or (settings.split == "auto" and not casting.time)
    )
    numbers = [
        name
        for name in reasons
        if table.columns[name].kind == "number" and name not in (casting.time, *casting.typed)
    ]
    codes = {name for name in numbers if name == casting.group or is_code(name, frame[name])}
    for name in table.columns:
        reason = reasons.get(name)
        if name == target.column:
            role = Role("target", "target")
        elif name in excluded or (Part(name),) in formula.removed:
            role = Role("left_out", "excluded")
        elif name in in_listed:
            role = Role("predictor", "listed")
        elif name == casting.id:
            role = Role("id", "id")
        elif not automatic:
            role = Role("left_out", "not_listed")
        elif name == casting.time:
            role = Role("predictor", "trend")
        elif name == casting.group and (held_out or reason):
            role = Role("group", "group")
        elif reason and not (name in forced and reason != "empty"):
            role = Role("left_out", reason)
        elif name in casting.categories:
            role = Role("predictor", "category")
        elif name in codes:
            role = Role("predictor", "code")
        else:
            role = Role("predictor", "number")
        casting.roles[name] = role
    casting.categories |= codes
    _settle(casting, listed, formula)
    return casting


def _settle(casting: Casting, listed: list[Term], formula: Formula) -> None:
    """Turn the roles into terms."""
    roles = casting.roles
    if not any(role.role == "predictor" for role in roles.values()):
        # In a table of x = 1, 2, 3 and y, the counter is the point.
        roles |= {name: Role("predictor", "number") for name, r in roles.items() if r.reason == "row_counter"}
    for name, job in ((casting.time, "time"), (casting.group, "group")):
        if name and roles[name].role == "left_out":
            roles[name] = Role("time" if job == "time" else "group", roles[name].reason)
    used = [name for name, role in roles.items() if role.role == "predictor"]
    transformed = {term[0].column for term in listed if len(term) == 1 and term[0].function}
    # Beside ".", log(x) takes the place of x unless x is named too.
    chosen = [(Part(name),) for name in used if casting.automatic and name not in transformed]
    removed = set(map(frozenset, formula.removed))
    unique: dict[frozenset[Part], Term] = {}
    for term in chosen + listed:
        if frozenset(term) not in removed and set(columns_of([term])) <= set(used):
            unique.setdefault(frozenset(term), term)
    casting.terms = list(unique.values())


def _named(table: Table, name: str, option: str) -> str | None:
    return None if name.lower() == "none" and not table.match(name) else table.find(name, option)


def _time_column(table: Table, frame: pd.DataFrame, settings: Settings, target: str) -> str | None:
    if settings.time is None:
        dates = [name for name, column in table.columns.items() if column.kind == "date"]
        filled = [name for name in dates if frame[name].notna().mean() >= DATED_SHARE]
        return next((name for name in filled if frame[name].min() < frame[name].max()), None)
    time = _named(table, settings.time, "time")
    if time and (time == target or table.columns[time].kind not in ("date", "number")):
        raise ReportgenError(
            f"The time column {time!r} must hold dates or numbers, and not be the target. "
            "`reportgen inspect` shows how each column was read."
        )
    return time


def _group_column(
    table: Table, frame: pd.DataFrame, settings: Settings, reasons: dict[str, str | None], taken: set[str]
) -> str | None:
    if settings.group is not None:
        return _named(table, settings.group, "group")
    if not reasons:  # with listed predictors, an identifier still links rows
        texts = [
            n
            for n, c in table.columns.items()
            if c.kind == "text" or (c.kind == "number" and is_code(n, frame[n]))
        ]
        reasons = {name: reason_to_leave_out(name, frame[name], table.columns[name].kind) for name in texts}
    taken = taken | {name for name, column in table.columns.items() if column.mixed_units}
    counts = {
        name: frame[name].nunique()
        for name, reason in reasons.items()
        if reason == "identifier" and name not in taken and not _is_clock(frame[name])
    }
    repeating = [
        name for name, n in counts.items() if MIN_GROUPS <= n <= frame[name].count() / ROWS_PER_GROUP
    ]
    return min(repeating, key=lambda name: (counts[name], name), default=None)


def _is_clock(cells: pd.Series) -> bool:
    """Times of day repeat, but rows that share one do not belong together."""
    return bool(
        cells.dropna().iloc[:50].astype(str).str.fullmatch(r"\d\d?[:.]\d\d([:.]\d\d)?( ?[AaPp][Mm])?").all()
    )
