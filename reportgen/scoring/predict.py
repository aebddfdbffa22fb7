"""Predictions with 95% ranges for new rows, and a mark on each row that needs one."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.fit.design import BLOCK_CELLS
from reportgen.scoring.new_rows import read_column, read_values
from reportgen.scoring.saved import SavedModel
from reportgen.spec import Variable
from reportgen.spec.basis import estimates_key, take
from reportgen.spec.recipe import fenced
from reportgen.spec.variables import UNSEEN
from reportgen.table import Table

LOOK_AHEAD = 0.5  # share of the training period beyond which a trend is an extrapolation

Marks = dict[tuple[str, str], np.ndarray]  # (mark, column) -> the rows that carry it


@dataclass(frozen=True)
class Predictions:
    """Arrays are (rows,). A row that the model cannot take has NaN for its prediction."""

    values: dict[str, np.ndarray]  # as they were read
    complete: dict[str, np.ndarray]  # and as the model took them
    linear: np.ndarray  # with any exposure
    predicted: np.ndarray
    low: np.ndarray
    high: np.ndarray
    marks: Marks

    def notes(self) -> pd.Categorical:
        """Each row's marks as text, such as "blank: area; unseen level: city"."""
        codes, texts = np.zeros(len(self.predicted), dtype=np.intp), [""]
        for (mark, column), rows in self.marks.items():
            before, after = np.unique(codes[rows], return_inverse=True)
            codes[rows] = len(texts) + after
            text = f"{mark}: {column}" if column else mark
            texts += [f"{texts[code]}; {text}".removeprefix("; ") for code in before]
        return pd.Categorical.from_codes(codes, texts)


def predict(model: SavedModel, table: Table) -> Predictions:
    recipe, fitted, rows = model.recipe, model.fitted, len(table.frame)
    values, absent = read_values(model, table)
    complete, marks = _filled(model, values, absent), _marks(model, values, absent)
    ends = {
        name: (recipe.variables[name].low, recipe.variables[name].high)
        for name in fitted.fenced_columns(model.training.time)
    }
    complete = fenced(complete, ends)
    offset, further, ahead = (
        _offset(model, table, marks),
        _further_error(model, values, marks),
        _ahead(model, complete),
    )
    known = complete | _as_known(model, table, values)
    linear, low, high = np.empty((3, rows))
    size = max(BLOCK_CELLS // len(recipe.slots), 1000)
    with np.errstate(all="ignore"):
        for start in range(0, rows, size):
            block = slice(start, min(start + size, rows))
            own = take(complete, block)
            matrix = recipe.encode(own, block.stop - start)
            # Not a matrix product, whose last digit depends on the rows around.
            linear[block] = sum(map(np.multiply, matrix.T, fitted.coefficients)) + offset[block]
            linear[block] += sum(group.of(own[group.column], matrix) for group in fitted.groups)
            linear[block][~np.isfinite(linear[block])] = np.nan
            low[block], high[block] = model.ranges.around(
                fitted,
                linear[block],
                matrix,
                take(known, block),
                further[block],
                None if ahead is None else ahead[block],
            )
        predicted = fitted.predict(linear)
    floor, ceiling = (
        end if end is not None else side * np.inf for end, side in zip(model.bounds, (-1, 1), strict=True)
    )
    if model.ranges.misses or recipe.spec.is_guarded:
        low, high = (
            np.minimum(np.clip(low, floor, ceiling), predicted),
            np.maximum(np.clip(high, floor, ceiling), predicted),
        )
    blanks = [marked for (mark, _), marked in marks.items() if mark == "blank"]
    marks["cannot be computed", ""] = np.isnan(predicted) & ~np.any(blanks, axis=0)
    marks["held at the model's limit", ""] = (
        np.isin(predicted, fitted.limits) & (floor < predicted) & (predicted < ceiling)
    )
    marks["impossible prediction", ""] = (predicted < floor) | (predicted > ceiling)
    return Predictions(
        values, complete, linear, predicted, low, high, {key: own for key, own in marks.items() if own.any()}
    )


def explain(model: SavedModel, found: Predictions) -> dict[str, np.ndarray]:
    """Each column's part in each prediction, in the target's units. With "base" they add up to it."""
    fitted, recipe = model.fitted, model.recipe
    with np.errstate(all="ignore"):
        parts = fitted.contributions(found.complete)
        if fitted.groups:  # a new level is credited with what its row's columns suggest
            matrix = recipe.encode(found.complete, len(found.linear))
            parts |= {group.column: group.of(found.complete[group.column], matrix) for group in fitted.groups}
        moved = sum(parts.values())
        start = found.linear - moved
        base = fitted.predict(start)
        # On a curved scale, the way from the base to the prediction is shared out in proportion.
        is_near = np.abs(moved) <= 1e-7 * np.abs(start)
        rate = np.where(
            is_near, fitted.family.slope(start, fitted.correction), (found.predicted - base) / moved
        )
    return {"base": base} | {name: own * rate for name, own in parts.items()}


def _filled(model: SavedModel, values: dict[str, np.ndarray], absent: list[str]) -> dict[str, np.ndarray]:
    """A blank may mean "none", so an absent column is taken as most of its training rows were."""
    recipe, complete = model.recipe, model.recipe.filled(values)
    scored = {own.own.column for own in recipe.imputation.equations if own.is_score}
    for name in (recipe.estimated.keys() & absent) - scored:
        if 2 * recipe.variables[name].blanks < model.training.rows:
            complete[estimates_key(name)] = np.full(len(values[name]), np.nan)
    return complete


def _marks(model: SavedModel, values: dict[str, np.ndarray], absent: list[str]) -> Marks:
    marks = {}
    # Every forecast is for a new period, and the held-out misses allow for that.
    periods = {own.name for own in model.derived if own.kind == "period"}
    for name, column in ((name, own) for name, own in values.items() if name not in periods):
        variable = model.recipe.variables[name]
        if name in absent:
            marks["missing column", name] = np.ones(len(column), dtype=bool)
        elif variable.kind == "category":
            marks["unseen level", name] = column == UNSEEN
        else:
            slack = LOOK_AHEAD * (variable.high - variable.low) if name == model.training.time else 0
            outside = (column < variable.low) | (column > variable.high + slack)
            marks["estimated" if name in model.recipe.estimated else "blank", name] = np.isnan(column)
            marks["outside training range", name] = (
                outside & (column != 0) if variable.kind == "year" else outside
            )
    return {key: marked for key, marked in marks.items() if marked.any()}


def _offset(model: SavedModel, table: Table, marks: Marks) -> np.ndarray:
    if not model.exposure:
        return np.zeros(len(table.frame))
    exposure = read_column(model, table, Variable(model.exposure, "number"))
    marks["blank", model.exposure] = np.isnan(exposure)
    return np.log(np.where(exposure < 0, np.nan, np.maximum(exposure, 1e-300)))


def _as_known(model: SavedModel, table: Table, values: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """What a range may depend on, and no estimate stands in for: a row's date and its weight."""
    known = {name: own for name, own in values.items() if name == model.training.time}
    if name := model.weights:
        is_given = table.match(name)
        known[name] = (
            read_column(model, table, Variable(name, "number"))
            if is_given
            else np.full(len(table.frame), np.nan)
        )
    return known


def _further_error(model: SavedModel, values: dict[str, np.ndarray], marks: Marks) -> np.ndarray:
    """An unknown value is given the average effect, but it could be like any of the known ones."""
    groups = {group.column: group for group in model.fitted.groups}
    error = np.zeros(len(next(iter(values.values()))))
    for (mark, name), marked in marks.items():
        if mark in ("unseen level", "estimated", "missing column"):
            spread = groups[name].variance ** 0.5 if name in groups else model.spreads[name]
            if name in model.recipe.estimated and not model.recipe.variables[name].levels:
                # The held-out misses already hold this error for the share of rows that were blank.
                usual = model.recipe.variables[name].blanks / model.training.rows
                left = (1 - model.recipe.estimated[name]) * max(1 - usual, 0)
                # Nothing tells whether a missing column would have been blank.
                spread *= min(left + 2 * usual * (mark == "missing column"), 1) ** 0.5
            error[marked] = np.hypot(error[marked], spread)
    # The range of a chance holds no miss of its own that would cover a known level's uncertainty.
    for name, group in groups.items() if model.ranges.misses is None else ():
        error = np.hypot(error, np.sqrt(np.append(group.variances, 0))[values[name]])
    return error


def _ahead(model: SavedModel, values: dict[str, np.ndarray]) -> np.ndarray | None:
    time = model.training.time
    return values[time] - model.recipe.variables[time].high if time in values else None
