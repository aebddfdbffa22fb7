"""From a table and the options to a design, refusing what cannot be fitted."""

from collections.abc import Sequence
from math import prod

import numpy as np
import pandas as pd

from reportgen.design.design import Design, ranks
from reportgen.design.kinds import carriers_of_time, is_constant
from reportgen.design.recipe import Recipe
from reportgen.design.roles import Casting, Role, cast, target_of
from reportgen.design.split import choose_split
from reportgen.design.terms import Part, columns_of
from reportgen.design.variables import Variable, as_numbers, glance, learn_category, learn_number, level_codes
from reportgen.errors import ReportgenError
from reportgen.settings import Settings
from reportgen.table import Table

MAX_TERMS = 2_000  # the fit costs the cube of this, and no reader takes in more
LARGEST = 1e150  # squares of larger values overflow


def build_design(table: Table, settings: Settings, as_typed: bool = False) -> Design:
    """With `as_typed`, even a column of years and zeros is one plain slope."""
    target, formula = target_of(table, settings)
    dropped = dropped_rows(table, settings.drop_rows)
    usable = table.frame[target.column].notna().to_numpy(copy=True)
    usable[dropped] = False
    if not usable.any():
        raise ReportgenError(f"The target {target.column!r} has no values. Choose another column.")
    casting = cast(table, table.frame if usable.all() else table.frame[usable], settings, target, formula)
    casting.typed += columns_of(casting.terms) * as_typed
    _drop_needless_trend(casting, table.frame, usable)

    numbers = [name for name in columns_of(casting.terms) if name not in casting.categories]
    blanks = {name: table.frame[name].isna().to_numpy() & usable for name in numbers}
    for blank in blanks.values():
        usable &= ~blank
    positions = np.flatnonzero(usable)
    if len(positions) < 3:
        raise _too_few_rows(len(positions), len(casting.terms) + 1, blanks)

    def cells(name: str) -> pd.Series:
        return table.frame[name] if len(positions) == len(usable) else table.frame[name].iloc[positions]

    for name in columns_of(casting.terms):
        if is_constant(cells(name)):
            casting.leave_out(name, "constant")
    for part in {target, *(part for term in casting.terms for part in term)}:
        _refuse_undefined(part, cells(part.column), casting, table)
    if is_constant(cells(target.column)):
        raise ReportgenError(
            f"The target {target.column!r} is the same in every usable row, so there is nothing to explain. "
            "Choose another column."
        )
    recipe = _learn_recipe(casting, {name: cells(name) for name in columns_of(casting.terms)})
    terms = len(recipe.slots) - (not recipe.intercept)
    if len(positions) <= terms:
        raise _too_few_rows(len(positions), terms, blanks)

    periods = ranks(cells(casting.time)) if casting.time else None
    groups = _group_codes(cells(casting.group)) if casting.group else None
    split = choose_split(
        settings.split, len(positions), terms, periods, groups, settings.test_size, settings.seed
    )
    return Design(
        table=table,
        roles=casting.roles,
        recipe=recipe,
        values=recipe.read(table.frame),
        target=learn_number(target.column, cells(target.column)),
        positions=positions,
        actual=as_numbers(cells(target.column)),
        split=split,
        time=casting.time,
        group=casting.group,
        id=casting.id,
        periods=periods,
        groups=groups,
        dropped=dropped,
        seed=settings.seed,
    )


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


def _drop_needless_trend(casting: Casting, frame: pd.DataFrame, usable: np.ndarray) -> None:
    time = casting.time
    if not time or casting.roles[time].reason != "trend":
        return
    others = [name for name in columns_of(casting.terms) if name != time]
    numbers = [name for name in others if frame[name].dtype == float and name not in casting.categories]
    sample = frame.iloc[glance(np.flatnonzero(usable))].dropna(subset=[time, *numbers])
    categories = [name for name in others if name in casting.categories]
    if len(sample) and (carriers := carriers_of_time(sample, time, numbers, categories)):
        casting.leave_out(time, "carried", tuple(carriers))


def _learn_recipe(casting: Casting, cells: dict[str, pd.Series]) -> Recipe:
    if not casting.terms:
        left_out = [f"{name} ({role.reason.replace('_', ' ')})" for name, role in casting.roles.items()]
        raise ReportgenError(
            f"No column is left to explain {casting.target.column!r} with: {', '.join(left_out[:10])}. "
            "Add a column that varies, or name one with --features."
        )
    variables: dict[str, Variable] = {}
    for name, column in cells.items():
        if name in casting.categories:
            variables[name] = learn_category(name, column)
        else:
            variables[name] = learn_number(name, column, may_be_never=name not in casting.typed)
        if variables[name].kind == "year":
            casting.roles[name] = Role("predictor", "year")
    widths = {
        term: prod(max(len(variables[part.column].levels) - 1, 1) for part in term) for term in casting.terms
    }
    if sum(widths.values()) > MAX_TERMS:
        widest = max(widths, key=widths.__getitem__)
        raise ReportgenError(
            f"The model would have {sum(widths.values()):,} terms, and the limit is {MAX_TERMS:,}. "
            + (
                f"{' and '.join(columns_of([widest]))} alone takes {widths[widest]:,}. "
                if widths[widest] > 1
                else ""
            )
            + "Choose fewer columns with --features or --exclude."
        )
    return Recipe(casting.target, tuple(casting.terms), variables, casting.intercept)


def _refuse_undefined(part: Part, cells: pd.Series, casting: Casting, table: Table) -> None:
    is_category = part.column in casting.categories and part != casting.target
    if is_category and not part.is_plain:
        raise ReportgenError(
            f"The formula asks for {part.spell()}, but {part.column!r} is a category. Use it plain."
        )
    if is_category or pd.api.types.is_datetime64_any_dtype(cells):
        if part.function or part.power < 1:
            raise ReportgenError(f"The formula asks for {part.spell()}, but a date takes only whole powers.")
        return
    values = as_numbers(cells)
    bad = np.flatnonzero(~(np.abs(part.apply(values)) < LARGEST))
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


def _too_few_rows(rows: int, terms: int, blanks: dict[str, np.ndarray]) -> ReportgenError:
    counts = sorted(((int(blank.sum()), name) for name, blank in blanks.items() if blank.any()), reverse=True)
    worst = ", ".join(f"{name} ({count:,})" for count, name in counts[:3])
    return ReportgenError(
        f"Too few rows: {rows:,} usable for {terms:,} terms, and a fit needs at least {max(terms + 1, 3):,}. "
        + (f"Rows with a blank number are left out, most of them for {worst}. " if counts else "")
        + "Add rows, or choose fewer columns with --features or --exclude."
    )


def _group_codes(cells: pd.Series) -> np.ndarray:
    """Groups in the order of their names. A row with no group stands alone."""
    codes, values = level_codes(cells)
    return ranks(codes + (codes == len(values)) * np.arange(len(codes)))
