"""A user's what-if: read the changes, and average their effect over every row."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd

from reportgen.errors import ReportgenError, nearest
from reportgen.explain.contrasts import Contrast, Encoded, Move, Operation, Total, contrast_of
from reportgen.fit import Design, Fit, FittedModel
from reportgen.spec.variables import UNSEEN, as_levels
from reportgen.table.text import spell

SIGN = re.compile(r"(<=|>=|[-+*/=]|)\s*(.*)", re.DOTALL)
NUMBER = re.compile(r"[$€£¥₹]?(-?(?:\d[\d,]*\.?\d*|\.\d+)(?:e[+-]?\d+)?)\s*(%?)", re.IGNORECASE)
YES_NO = dict.fromkeys(["yes", "true", "y", "1", "是"], "1") | dict.fromkeys(
    ["no", "false", "n", "0", "否"], "0"
)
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
Totals = dict[str, tuple[Total, Total]]  # of each segment, after and before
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
    design: Design | None = None,
    by: str | None = None,
) -> Outcome:
    """`design` has the rows that the changes apply to, if not all."""
    after, before = read_moves(fit, changes), read_moves(fit, against or {})
    if not after:
        raise ReportgenError('Name a change, as in what_if({"price": "+5%"}).')
    by = by and fit.study.table.find(by, "by")
    design = fit.design if design is None else design
    totals = design.total(partial(_totals, fit.model, after, before, by), _merged, [by] if by else [])
    if not totals or (whole := contrast_of(fit, list(totals.values()), after + before)) is None:
        raise ReportgenError("That change applies to no row, or leads to values that the model cannot take.")
    if not by:
        return Outcome.of(whole)
    order = dict.fromkeys([*as_levels(fit.study.cells(by))[1], *totals])
    segments = {name: contrast_of(fit, [totals[name]], after + before) for name in order if name in totals}
    lines = {name: vars(Outcome.of(contrast)) for name, contrast in segments.items() if contrast}
    return Outcome.of(whole, pd.DataFrame.from_dict(lines, orient="index")[list(FIGURES)].rename_axis(by))


def _totals(
    model: FittedModel, after: list[Move], before: list[Move], by: str | None, design: Design
) -> Totals:
    codes, names = as_levels(design.study.cells(by)) if by else (np.zeros(len(design), int), [""])
    return {
        names[code]: reduce(
            _added, (Encoded(model, block).totals(after, before) for block in design.blocks(rows))
        )
        for code, rows in pd.Series(codes).groupby(codes).indices.items()
    }


def _added(first: tuple[Total, Total], second: tuple[Total, Total]) -> tuple[Total, Total]:
    return first[0] + second[0], first[1] + second[1]


def _merged(first: Totals, second: Totals) -> Totals:
    return first | second | {name: _added(first[name], second[name]) for name in first.keys() & second}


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
