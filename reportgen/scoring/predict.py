"""Predictions with 95% intervals for new rows, and a mark on each row that needs one."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from reportgen.design import Variable
from reportgen.design.design import BLOCK_CELLS
from reportgen.design.variables import UNSEEN
from reportgen.errors import ReportgenError, nearest
from reportgen.fit.accuracy import unlog
from reportgen.scoring.saved import SavedModel
from reportgen.settings import Settings
from reportgen.table import Table, load_table

LOOK_AHEAD = 0.5  # share of the training period beyond which a trend is an extrapolation


@dataclass(frozen=True)
class Predictions:
    """Arrays are (rows,). A row with a blank number has NaN for its prediction."""

    values: dict[str, np.ndarray]
    predicted: np.ndarray
    low: np.ndarray
    high: np.ndarray
    marks: dict[tuple[str, str], np.ndarray]  # (mark, column) -> the rows that carry it

    def notes(self) -> pd.Categorical:
        """Each row's marks as text, such as "blank: area; unseen level: city"."""
        codes, texts = np.zeros(len(self.predicted), dtype=np.intp), [""]
        for (mark, column), rows in self.marks.items():
            before, after = np.unique(codes[rows], return_inverse=True)
            codes[rows] = len(texts) + after
            text = f"{mark}: {column}" if column else mark
            texts += [f"{texts[code]}; {text}".removeprefix("; ") for code in before]
        return pd.Categorical.from_codes(codes, texts)


def load_new_rows(
    models: list[SavedModel], data: Any, settings: Settings, source_cells: bool = False
) -> Table:
    """Read a table as the models' own tables were read."""
    training = models[0].training
    missing = (*training.missing, *settings.missing)
    day_first = training.day_first if settings.day_first is None else settings.day_first
    wanted = [name for model in models for name in model.recipe.columns]
    table = load_table(
        data,
        replace(settings, target=None, missing=missing, day_first=day_first),
        as_text=[name for model in models for name in model.training.text_columns],
        wanted=wanted,
        source_cells=source_cells,
    )
    for name in wanted:
        refuse_unsure_dates(table, table.match(name))
    return table


def refuse_unsure_dates(table: Table, name: str | None) -> None:
    """A table of predictions has no place for a warning about all of its dates."""
    if name and table.columns[name].order_assumed:
        raise ReportgenError(
            f"The dates in {name!r} fit both day first and month first. "
            "Say which with --day-first or --no-day-first."
        )


def predict(model: SavedModel, table: Table) -> Predictions:
    recipe, interval, rows = model.recipe, model.interval, len(table.frame)
    values = {name: read_column(model, table, recipe.variables[name]) for name in recipe.columns}
    centre, scale = np.array(interval.centre), np.array(interval.scale)
    weights = np.zeros((len(centre), len(interval.slots)))
    weights[interval.slots] = np.array(interval.inverse) / scale[interval.slots, None]
    coefficients, size = np.array(model.coefficients), max(BLOCK_CELLS // len(centre), 1000)
    fitted, variance = np.empty((2, rows))
    with np.errstate(all="ignore"):
        for start in range(0, rows, size):
            block = slice(start, start + size)
            matrix = recipe.encode(values, np.arange(start, min(start + size, rows)))
            # Not a matrix product, whose last digit depends on the rows around.
            fitted[block] = np.einsum("ij,j->i", matrix, coefficients)
            matrix -= centre
            q = matrix @ weights
            variance[block] = interval.residual_sd**2 * (1 + np.einsum("ij,ij->i", q, q))
        marks = _marks(model, values)
        for (mark, name), marked in marks.items():
            if mark == "unseen level":
                variance[marked] += _variance_between_levels(model, recipe.variables[name])
        fitted[~np.isfinite(fitted)] = np.nan
        margin = special.stdtrit(interval.df, 0.975) * np.sqrt(variance)
        predicted, low, high = fitted, fitted - margin, fitted + margin
    if recipe.target.function:
        predicted, low, high = model.smearing * unlog(predicted), unlog(low), unlog(high)
    floor, ceiling = model.bounds
    blanks = [marked for (mark, _), marked in marks.items() if mark == "blank"]
    marks["cannot be computed", ""] = np.isnan(predicted) & ~np.any(blanks, axis=0)
    marks["impossible prediction", ""] = (predicted < (-np.inf if floor is None else floor)) | (
        predicted > (np.inf if ceiling is None else ceiling)
    )
    return Predictions(
        values, predicted, low, high, {key: marked for key, marked in marks.items() if marked.any()}
    )


def read_column(model: SavedModel, table: Table, variable: Variable) -> np.ndarray:
    name = table.match(variable.name)
    if name is None:
        raise ReportgenError(
            f"The model needs the column {variable.name!r}, and the table has none. "
            f"{nearest(variable.name, table.columns)}"
        )
    column, cells = table.columns[name], table.frame[name]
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


def _marks(model: SavedModel, values: dict[str, np.ndarray]) -> dict[tuple[str, str], np.ndarray]:
    marks = {}
    for name, column in values.items():
        variable = model.recipe.variables[name]
        if variable.kind == "category":
            marks["unseen level", name] = column == UNSEEN
            continue
        slack = LOOK_AHEAD * (variable.high - variable.low) if name == model.training.time else 0
        outside = (column < variable.low) | (column > variable.high + slack)
        marks["blank", name] = np.isnan(column)
        marks["outside training range", name] = (
            outside & (column != 0) if variable.kind == "year" else outside
        )
    return {key: marked for key, marked in marks.items() if marked.any()}


def _variance_between_levels(model: SavedModel, variable: Variable) -> float:
    """An unseen level is given the average effect, but it could be like any of the others."""
    effects = model.recipe.at(variable.name, np.arange(len(variable.levels))) @ np.array(model.coefficients)
    return float(
        np.average((effects - np.average(effects, weights=variable.shares)) ** 2, weights=variable.shares)
    )
