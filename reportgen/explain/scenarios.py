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

CHANGE = re.compile(
    r"(\+|-|−|\*|<=|>=|=|)\s*([-−]?(?:\d[\d,]*\.?\d*|\.\d+)(?:e[+-]?\d+)?)\s*(%?)", re.IGNORECASE
)
OPERATORS: dict[str, Operation] = {
    "+": "add",
    "-": "add",
    "*": "scale",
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
    table: pd.DataFrame | None = field(default=None, repr=False, compare=False)  # a row for each segment

    @classmethod
    def of(cls, contrast: Contrast, table: pd.DataFrame | None = None) -> "Outcome":
        change, rows = contrast.change, contrast.weight
        figures = change.value, change.low, change.high
        relative = contrast.relative.value if contrast.relative else None
        return cls(
            *figures,
            *(rows * own for own in figures),
            rows,
            change.std_error,
            contrast.before,
            relative,
            table,
        )  # type: ignore[call-arg]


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
    codes, names = (
        as_levels(fit.study.cells(fit.study.table.find(by, "by"))) if by else (np.zeros(len(rows), int), [""])
    )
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
    variable, kind = fit.recipe.variables[column], fit.study.table.columns[column].kind
    is_text = isinstance(change, str)
    found = CHANGE.fullmatch(
        change.strip() if is_text else f"={float(change)!r}" if pd.api.types.is_number(change) else ""
    )
    operation = OPERATORS[found[1].replace("−", "-")] if found else "set"
    if variable.levels and (operation == "set" or kind != "number"):
        return Move(column, "set", _level(fit, column, change))
    if kind == "date" and operation == "set":
        when = pd.to_datetime(pd.Series([change]), errors="coerce")
        if when.notna().all() and not found:
            return Move(column, "set", float(variable.read(when)[0]))
    elif found:
        value = float(found[2].replace(",", "").replace("−", "-")) * (-1 if found[1] in ("-", "−") else 1)
        if found[3] and operation == "add":
            return Move(column, "scale", 1 + value / 100)
        is_share = found[3] and (operation == "scale" or fit.study.table.columns[column].unit != "%")
        return Move(column, operation, value / 100 if is_share else value)
    raise ReportgenError(
        f"Cannot read {change!r} as a change to {column!r}. Give a value to set, or text such as "
        '"+10", "-5%", "*2", "<=0.2" or ">=100".'
    )


def _level(fit: Fit, column: str, value: Any) -> int:
    variable = fit.recipe.variables[column]
    name = (
        {"1": "yes", "0": "no", "true": "yes", "false": "no"}.get(str(value).lower(), value)
        if variable.boolean
        else value
    )
    name = (
        name.removeprefix("=").strip()
        if isinstance(name, str)
        else float(name)
        if pd.api.types.is_number(name)
        else name
    )
    if (code := int(variable.read(pd.Series([name], dtype=object))[0])) == UNSEEN:
        offer = "" if fit.study.table.columns[column].is_personal else nearest(str(value), variable.levels)
        raise ReportgenError(f"{column!r} has no level {value!r}. {offer}".strip())
    return code
