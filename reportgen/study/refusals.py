"""The tables and models that cannot be fitted, each with a message that names the way out."""

from collections.abc import Callable
from math import prod

import numpy as np
import pandas as pd

from reportgen.errors import ReportgenError
from reportgen.spec import ModelSpec, Part, columns_of
from reportgen.spec.formula import MAX_TERMS, SHAPES
from reportgen.spec.seasons import COUNTED_CYCLES, CYCLES
from reportgen.spec.terms import COMPARISONS, is_smooth
from reportgen.spec.transforms import LEARNERS, Function
from reportgen.spec.variables import as_numbers
from reportgen.study.kinds import is_constant
from reportgen.study.roles import Role
from reportgen.study.study import Columns
from reportgen.table import Table

LARGEST = 1e150  # squares of larger values overflow
SMOOTH_TERMS = 8  # about as many as a curve or a season takes


def refuse_empty(spec: ModelSpec, roles: dict[str, Role], target: pd.Series, can_grow: bool) -> None:
    if is_constant(target):
        raise ReportgenError(
            f"The target {spec.target!r} is the same in every usable row, so there is nothing to explain. "
            "Choose another column."
        )
    if not spec.columns and not can_grow:
        left_out = [f"{name} ({role.reason.replace('_', ' ')})" for name, role in roles.items()]
        raise ReportgenError(
            f"No column is left to explain {spec.target!r} with: {', '.join(left_out[:10])}. "
            "Add a column that varies, or name one with --features."
        )


def count_terms(
    spec: ModelSpec, columns: Columns, most_levels: int | None, blanks: dict[str, np.ndarray]
) -> int:
    """About how many the fit will have. A category with more than `most_levels` will be absorbed."""

    def width(part: Part) -> int:
        levels = len(columns.variable(part.column, spec.view(part.column)).levels)
        is_absorbed = most_levels is not None and levels > most_levels
        return (
            SMOOTH_TERMS
            if part.function in ("spline", "season")
            else 1
            if is_absorbed or part.function == "drift"
            else max(levels - 1, 1)
        )

    widths = {term: prod(map(width, term)) for term in spec.terms}
    terms = sum(widths.values()) + spec.intercept
    if terms > MAX_TERMS + 1:
        widest = max(widths, key=widths.__getitem__)
        blame = f"{' and '.join(columns_of([widest]))} alone takes {widths[widest]:,}. "
        raise ReportgenError(
            f"The model would have {terms - 1:,} terms, and the limit is {MAX_TERMS:,}. "
            f"{blame if widths[widest] > 1 else ''}Choose fewer columns with --features or --exclude, "
            "or write a category with many levels as absorb(COLUMN)."
        )
    # A penalized term costs far fewer rows than it has columns.
    terms -= sum(max(width - SMOOTH_TERMS, 0) for term, width in widths.items() if is_smooth(term))
    if len(columns.positions) <= terms:
        raise too_few_rows(len(columns.positions), terms, blanks)
    return terms


def too_few_rows(rows: int, terms: int, blanks: dict[str, np.ndarray]) -> ReportgenError:
    counts = sorted(((int(blank.sum()), name) for name, blank in blanks.items() if blank.any()), reverse=True)
    worst = ", ".join(f"{name} ({count:,})" for count, name in counts[:3])
    return ReportgenError(
        f"Too few rows: {rows:,} usable for {terms:,} terms, and a fit needs at least {max(terms + 1, 3):,}. "
        + (f"Rows with a blank number are left out, most of them for {worst}. " if counts else "")
        + "Add rows, or choose fewer columns with --features or --exclude."
    )


def refuse_bad_amounts(table: Table, name: str, option: str, target: str, rows: np.ndarray) -> None:
    if table.columns[name].kind != "number" or name == target:
        raise ReportgenError(f"The {option} column {name!r} must hold numbers, and not be the target.")
    values = as_numbers(table.frame[name])
    if (bad := np.flatnonzero(rows & ((values < 0) | np.isinf(values)))).size:
        raise ReportgenError(
            f"The {option} column {name!r} is {values[bad[0]]:g} in row {table.rows[bad[0]]}, but must be a "
            "finite number from 0. Correct it, or leave the row out with --drop-rows."
        )


def refuse_undefined(
    spec: ModelSpec, table: Table, cells: Callable[[str], pd.Series], time: str | None
) -> None:
    for part in dict.fromkeys(
        [Part(spec.target, spec.scale), *(part for term in spec.terms for part in term)]
    ):
        column = cells(part.column)
        kind = "number" if column.dtype == float else "date" if column.dtype.kind == "M" else "category"
        kind = kind if spec.view(part.column) == "own" else "category"
        takes = {
            "category": ("shrunk",),
            "date": ("spline", "shrunk", "season", "clip"),
            "number": (*SHAPES, *COMPARISONS),
        }[kind]
        if part.function == "drift":
            if kind == "category" and time and table.columns[str(part.argument)].kind == "number":
                continue
            raise ReportgenError(
                f"The formula asks for {part.spell()}, which needs a group, a number and a time column."
            )
        if part.function == "season" and kind != "category":
            if (kind == "number") == (part.argument in COUNTED_CYCLES):
                continue
            cycles = [cycle for cycle in CYCLES if (kind == "number") == (cycle in COUNTED_CYCLES)]
            raise ReportgenError(
                f"The formula asks for {part.spell()}, but {part.column!r} is a {kind}. Its seasons are "
                f"{', '.join(cycles)}."
            )
        has_bad_power = part.power != 1 and (kind == "category" or (kind == "date" and part.power < 1))
        if part.function not in ("", *takes) or has_bad_power:
            raise ReportgenError(
                f"The formula asks for {part.spell()}, but {part.column!r} is a {kind}. Use it plain, or in "
                f"{', '.join(f'{name}()' for name in takes if name not in COMPARISONS)}."
            )
        if kind == "number":
            _refuse_infinite(
                Part(part.column) if part.function in LEARNERS and part.function else part, column, table
            )


def _refuse_infinite(part: Part, cells: pd.Series, table: Table) -> None:
    values = as_numbers(cells)
    shown = Function(part).apply(values)[:, 0]
    if shown.min() > -LARGEST and shown.max() < LARGEST:
        return
    bad = np.flatnonzero(~(np.abs(shown) < LARGEST) & ~np.isnan(values))
    if not len(bad):
        return
    rows = ", ".join(map(str, table.rows[cells.index[bad[:5]]])) + (" and more" if len(bad) > 5 else "")
    value = values[bad[0]]
    if abs(value) >= LARGEST:
        raise ReportgenError(
            f"{part.column!r} is infinite or too large ({value:g}) in row {rows}, often from a "
            "division by zero. Blank those cells, or leave the rows out with --drop-rows."
        )
    raise ReportgenError(
        f"{part.spell()} does not exist for the value {value:g} (row {rows}). Use the plain column, "
        "or leave the rows out with --drop-rows."
    )
