"""What is to be explained: the target's column, its family, and for a yes or no, which value is the event."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from reportgen.errors import ReportgenError, nearest
from reportgen.settings import Settings
from reportgen.spec.formula import Formula, parse_formula
from reportgen.spec.model_spec import FamilyName
from reportgen.spec.terms import Part
from reportgen.spec.variables import as_levels, as_numbers, glance
from reportgen.table import Table, fold
from reportgen.table.table import assigned

TWO_VALUES_ROWS = 20  # in fewer rows, a quantity can have just two values by chance
SAME_AS = {"1": "yes", "true": "yes", "0": "no", "false": "no"}


@dataclass(frozen=True)
class Event:
    """The values of a yes-or-no target that count as 1, and those that count as 0."""

    values: tuple[str, ...]
    others: tuple[str, ...]

    def read(self, cells: pd.Series) -> np.ndarray:
        """NaN for a blank, and for a value that is neither."""
        codes, names = as_levels(cells)
        known = dict.fromkeys(map(_plainly, self.others), 0.0) | dict.fromkeys(
            map(_plainly, self.values), 1.0
        )
        return np.array([known.get(_plainly(name), np.nan) for name in names])[codes]


def _plainly(value: str) -> str:
    return SAME_AS.get(fold(value), fold(value))


def target_of(table: Table, settings: Settings) -> Part:
    left = (settings.formula or "").rpartition("~")[0]
    formula = parse_formula(f"{left.strip()} ~ 1", table) if left.strip() else Formula()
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
    return target


def event_of(table: Table, target: Part, settings: Settings) -> Event | None:
    """None if the target is a quantity."""
    name, cells, kind = target.column, table.frame[target.column].dropna(), table.columns[target.column].kind
    if kind == "date":
        raise ReportgenError(f"The target {name!r} holds dates. Choose a number, or a yes or no.")
    if kind in ("number", "empty") and not settings.event:
        first = {*glance(as_numbers(cells)), *([cells.min(), cells.max()] if len(cells) else [])}
        is_pair = len(first) == 2 and (first == {0, 1} or len(cells) >= TWO_VALUES_ROWS)
        is_asked = settings.family == "auto" and not (target.function or settings.exposure)
        if not (is_pair and (is_asked or settings.family == "binomial") and cells.isin(first).all()):
            return None
    codes, names = as_levels(cells)
    counts = {names[code]: rows for code, rows in enumerate(np.bincount(codes).tolist()) if rows}
    if settings.event:
        values = _named_events(settings.event, list(counts), name)
    elif len(counts) > 2:
        shown = sorted(counts, key=lambda value: -counts[value])
        raise ReportgenError(
            f"The target {name!r} holds text with {len(counts):,} values "
            f"({', '.join(map(repr, shown[:4]))}), "
            "and regression explains a number or a yes or no. To ask what makes some of them likely, name "
            f'those, as in --event "{shown[1]}". If some words mean a blank, name them with --missing.'
        )
    else:
        is_flag = {_plainly(value) for value in counts} == {"yes", "no"}
        values = [min(counts, key=lambda v: (_plainly(v) != "yes") if is_flag else (counts[v], v))]
    return Event(tuple(values), tuple(value for value in counts if value not in values))


def _named_events(given: tuple[str, ...], levels: list[str], target: str) -> list[str]:
    known = {_plainly(level): level for level in levels}
    wanted = [part for text in given for part in ([text] if _plainly(text) in known else text.split(","))]
    for value in wanted:
        if _plainly(value) not in known:
            raise ReportgenError(f"The target {target!r} is never {value!r}. {nearest(value, levels)}")
    return [known[_plainly(value)] for value in wanted]


def with_event(table: Table, target: str, event: Event) -> Table:
    """The target as 1 and 0."""
    column = replace(table.columns[target], kind="boolean", unit=None, cell_units=None)
    frame = assigned(table.frame, {target: event.read(table.frame[target])})
    return replace(table, frame=frame, columns=table.columns | {target: column})


def family_of(settings: Settings, target: Part, event: Event | None, actual: np.ndarray) -> FamilyName:
    implied = "poisson" if settings.exposure else "binomial" if event else "gaussian"
    family = implied if settings.family == "auto" else settings.family
    if settings.exposure and family != "poisson":
        raise ReportgenError(f"--exposure belongs to counts, so it cannot go with --family {family}.")
    if target.function and family != "gaussian":
        raise ReportgenError(
            f"The {family} family has its own scale, so write the target without a function."
        )
    top = 1 if family == "binomial" else np.inf
    if family != "gaussian" and not 0 <= actual.min() <= actual.max() <= top:
        raise ReportgenError(
            f"The {family} family needs a target {'from 0 to 1' if top == 1 else 'that is never negative'}, "
            f"but {target.column!r} runs from {actual.min():g} to {actual.max():g}."
        )
    return family  # type: ignore[return-value]
