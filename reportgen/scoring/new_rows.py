"""Read new rows as a model's own table was read."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from reportgen.errors import ReportgenError, nearest
from reportgen.scoring.saved import Reading, SavedModel
from reportgen.settings import Settings
from reportgen.spec import Variable
from reportgen.spec.variables import UNSEEN
from reportgen.study.derived import derive
from reportgen.table import Column, Table, load_table
from reportgen.table.conversion import scaled
from reportgen.table.table import assigned
from reportgen.table.units import header_unit

BEARABLE = 0.35  # share of the predictions' variation that missing columns may hold
LARGEST_FRACTION = 5  # bare numbers that pass it count percents, since shares of 500% are rare


def load_new_rows(
    models: list[SavedModel], data: Any, settings: Settings, source_cells: bool = False
) -> Table:
    training = models[0].training
    missing = (*training.missing, *settings.missing)
    day_first = training.day_first if settings.day_first is None else settings.day_first
    readings = [reading for model in models for reading in model.training.readings]
    wanted = [name for model in models for name in model.recipe.spec.columns]
    table = load_table(
        data,
        replace(settings, target=None, missing=missing, day_first=day_first),
        like=list(map(_as_column, readings)),
        wanted=wanted,
        source_cells=source_cells,
    )
    for name in wanted:
        refuse_unsure_dates(table, table.match(name))
    return table


def _as_column(reading: Reading) -> Column:
    stored: dict[str, Any] = {
        name: getattr(reading, name) for name in ("kind", "unit", "period", "filled_down")
    }
    return Column(reading.name, **stored)


def refuse_unsure_dates(table: Table, name: str | None) -> None:
    """A table of predictions has no place for a warning about all of its dates."""
    if name and table.columns[name].order_assumed:
        raise ReportgenError(
            f"The dates in {name!r} fit both day first and month first. "
            "Say which with --day-first or --no-day-first."
        )


def read_values(model: SavedModel, table: Table) -> tuple[dict[str, np.ndarray], list[str]]:
    """Each of the model's columns, with its blanks, and those that the table lacks and the model can bear."""
    table, variables = _with_calendar(model, derive(table, model.derived)), model.recipe.variables
    absent = [name for name in model.recipe.spec.columns if not table.match(name)]
    _refuse_unbearable(model, table, absent)
    values = {
        name: np.full(len(table.frame), UNSEEN if variable.levels else np.nan)
        if name in absent
        else read_column(model, table, variable)
        for name, variable in variables.items()
        if name in model.recipe.spec.columns
    }
    return values, absent


def _with_calendar(model: SavedModel, table: Table) -> Table:
    time = table.match(model.training.time or "")
    lacking = [part for part in model.training.calendar_parts if not table.match(part.name)]
    if not (time and lacking and table.columns[time].kind == "date"):
        return table
    refuse_unsure_dates(table, time)
    made = {part.name: part.make(table.frame[time]) for part in lacking}
    return replace(
        table,
        frame=assigned(table.frame, {name: cells for name, (cells, _) in made.items()}),
        columns=table.columns | {name: column for name, (_, column) in made.items()},
    )


def _refuse_unbearable(model: SavedModel, table: Table, absent: list[str]) -> None:
    unit = max(model.spreads.values(), default=0) or 1
    variances = {name: (spread / unit) ** 2 for name, spread in model.spreads.items()}
    is_bearable = model.recipe.spec.keeps_blanks and sum(variances[n] for n in absent) <= BEARABLE * sum(
        variances.values()
    )
    needed = [] if is_bearable else sorted(absent, key=lambda name: -variances[name])
    needed += [model.exposure] if model.exposure and not table.match(model.exposure) else []
    sources = {derived.name: derived.sources for derived in model.derived}
    names = list(
        dict.fromkeys(own for name in needed for own in sources.get(name, [name]) if not table.match(own))
    )
    if names:
        raise ReportgenError(
            f"The model needs the column{'s' * (len(names) > 1)} {', '.join(map(repr, names))}, and the "
            f"table has none. {nearest(names[0], table.columns)}"
        )


def read_column(model: SavedModel, table: Table, variable: Variable) -> np.ndarray:
    name = table.find(variable.name, "model")
    column = table.columns[name]
    cells = _in_trained_percents(model, variable, column, table.frame[name])
    if variable.kind == "category":
        # A yes/no column often comes back from a database as 1 and 0.
        as_flags = variable.boolean and column.kind == "number"
        return variable.read(cells.replace({1: True, 0: False}).astype(object) if as_flags else cells)
    if column.kind == "empty":
        return np.full(len(cells), np.nan)
    if column.kind not in (("date",) if variable.kind == "date" else ("number", "boolean")):
        raise ReportgenError(
            f"The model needs {'dates' if variable.kind == 'date' else 'numbers'} in {name!r}, but it holds "
            f"values such as {str(cells.dropna().iloc[0])!r}. Correct them, or name blanks with --missing."
        )
    trained = model.training.units.get(variable.name)
    if trained and column.unit and trained != column.unit:
        raise ReportgenError(
            f"The model learned {name!r} in {trained}, but the table has {column.unit}. Convert it."
        )
    return variable.read(cells)


def _in_trained_percents(
    model: SavedModel, variable: Variable, column: Column, cells: pd.Series
) -> pd.Series:
    """A text file's 20% is read as 20, and a workbook's as 0.2. The model may have learned either."""
    reading = next((own for own in model.training.readings if own.name == variable.name), None)
    whole = _whole_in_training(reading, variable) if reading else None
    if column.shown_as_percent and whole == 100:
        return pd.Series(scaled(cells.to_numpy(), 100), cells.index)
    return cells / 100 if column.unit == "%" and column.unit_in_cells and whole == 1 else cells


def _whole_in_training(reading: Reading, variable: Variable) -> int | None:
    """What stood for 100%, if that is sure. Where the cells did not say, their size may."""
    reach = max(abs(variable.low), abs(variable.high))
    if reading.shown_as_percent:
        return 1
    if reading.unit == "%":  # fractions stand under a header such as "share (%)" too
        return 100 if reach > 1 or header_unit(reading.name) != "%" else None
    if reading.unit or not reach:
        return None
    return 1 if reach <= 1 else 100 if reach > LARGEST_FRACTION else None
