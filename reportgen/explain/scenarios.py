"""A user's what-if: read the changes, and average their effect over every row."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from reportgen.errors import ReportgenError, nearest
from reportgen.explain.contrasts import Contrast, Move, Operation, Population, contrast_of
from reportgen.fit import Fit
from reportgen.spec.variables import UNSEEN, as_levels
from reportgen.table.text import spell

SIGN = re.compile(r"(<=|>=|[-+*/=]|)\s*(.*)", re.DOTALL)
NUMBER = re.compile(r"[$€£¥₹]?(-?(?:\d[\d,]*\.?\d*|\.\d+)(?:e[+-]?\d+)?)\s*(%?)", re.IGNORECASE)
YES_NO = {"yes": "1", "true": "1", "no": "0", "false": "0"}
LARGEST = 1e100  # the squares in a range overflow not far beyond
OPERATORS: dict[str, Operation] = {
    "+": "add",
    "-": "add",
    "*": "scale",
    "/": "scale",
    "<=": "cap",
    ">=": "floor",
    "=": "set",
    "": "set",
}
FIGURES = ("change", "low", "high", "total", "total_low", "total_high", "rows")


@dataclass(frozen=True)
class Outcome:
    """The change for an average row and in total, in the target's units, with 95% ranges."""

    change: float
    low: float
    high: float
    total: float
    total_low: float
    total_high: float
    rows: float  # that it applies to; with weights, the cases that they stand for
    std_error: float
    before: float  # the average prediction without the change
    relative: float | None  # the change as a share of that
    notes: tuple[str, ...] = ()  # where it asks more of the data than they have seen
    table: pd.DataFrame | None = field(default=None, repr=False, compare=False)  # a row for each segment

    @classmethod
    def of(cls, contrast: Contrast, table: pd.DataFrame | None = None) -> "Outcome":
        change, rows = contrast.change, contrast.weight
        return cls(
            change=change.value,
            low=change.low,
            high=change.high,
            total=rows * change.value,
            total_low=rows * change.low,
            total_high=rows * change.high,
            rows=rows,
            std_error=change.std_error,
            before=contrast.before,
            relative=contrast.relative.value if contrast.relative else None,
            table=table,
        )


def what_if(
    fit: Fit,
    changes: Mapping[str, Any],
    against: Mapping[str, Any] | None = None,
    rows: np.ndarray | None = None,
    by: str | None = None,
) -> Outcome:
    """`rows` marks the study's rows that the changes apply to."""
    after, before = read_moves(fit, changes), read_moves(fit, against or {})
    if not after:
        raise ReportgenError('Name a change, as in what_if({"price": "+5%"}).')
    rows = np.ones(len(fit.study), dtype=bool) if rows is None else rows
    by = by and fit.study.table.find(by, "by")
    codes, names = as_levels(fit.study.cells(by)) if by else (np.zeros(len(rows), int), [""])
    totals: dict[int, list] = {}
    for block in fit.design.blocks():
        population, chosen, own = Population(fit, block), rows[block.rows], codes[block.rows]
        for code in np.unique(own[chosen]).tolist():
            totals.setdefault(code, []).append(population.totals(after, before, chosen & (own == code)))
    whole = (
        contrast_of(fit, [pair for own in totals.values() for pair in own], after + before)
        if totals
        else None
    )
    if whole is None:
        raise ReportgenError("That change applies to no row, or leads to values that the model cannot take.")
    if not by:
        return Outcome.of(whole)
    segments = {names[code]: contrast_of(fit, totals[code], after + before) for code in sorted(totals)}
    lines = {name: vars(Outcome.of(contrast)) for name, contrast in segments.items() if contrast}
    return Outcome.of(whole, pd.DataFrame.from_dict(lines, orient="index")[list(FIGURES)].rename_axis(by))


def read_moves(fit: Fit, changes: Mapping[str, Any]) -> list[Move]:
    return [_move(fit, _column(fit, str(name)), change) for name, change in changes.items()]


def _column(fit: Fit, name: str) -> str:
    column = fit.study.table.find(name, "what_if")
    if column in fit.columns:
        return column
    reason = "it follows from other columns" if column in fit.spec.columns else fit.study.roles[column].reason
    raise ReportgenError(
        f"{column!r} is not in the model ({reason.replace('_', ' ')}), so it has no effect to give. "
        f"{nearest(column, fit.columns)}"
    )


def _move(fit: Fit, column: str, change: Any) -> Move:
    variable, own = fit.recipe.variables[column], fit.study.table.columns[column]
    text = f"={float(change)!r}" if pd.api.types.is_number(change) else str(change).strip().replace("−", "-")
    sign, rest = SIGN.fullmatch(text).groups()  # type: ignore[union-attr]
    operation = OPERATORS[sign]
    if variable.levels and (operation == "set" or own.kind != "number"):
        return Move(column, "set", _level(fit, column, change))
    if own.kind == "date" and operation in ("set", "cap", "floor"):
        when = pd.to_datetime(pd.Series([rest]), errors="coerce", format="ISO8601", utc=True)
        if when.notna().all():
            return Move(column, operation, float(variable.read(when.dt.tz_localize(None))[0]))
    elif found := NUMBER.fullmatch(YES_NO.get(rest.lower(), rest) if variable.is_flag else rest):
        value = float(found[1].replace(",", "")) * (-1 if sign == "-" else 1)
        if found[2] and operation == "add":
            operation, value = "scale", 1 + value / 100
        elif found[2] and (operation == "scale" or own.unit != "%"):
            value /= 100
        if abs(value) < LARGEST and (sign != "/" or value * LARGEST > 1):
            return Move(column, operation, 1 / value if sign == "/" else value)
    raise ReportgenError(
        f"Cannot read {change!r} as a change to {column!r}. Give a value to set, or text such as "
        '"+10", "-5%", "*2", "<=0.2" or ">=100".'
    )


def _level(fit: Fit, column: str, value: Any) -> int:
    variable = fit.recipe.variables[column]
    name = spell(value).strip()
    name = name if name in variable.levels else name.removeprefix("=").strip()
    if variable.boolean:
        name = {"1": "yes", "0": "no"}.get(YES_NO.get(name.lower(), name), name)
    if (code := int(variable.read(pd.Series([name], dtype=object))[0])) == UNSEEN:
        offer = "" if fit.study.table.columns[column].is_personal else nearest(name, variable.levels)
        raise ReportgenError(f"{column!r} has no level {name!r}. {offer}".strip())
    return code
