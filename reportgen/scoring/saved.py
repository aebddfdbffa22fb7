"""Everything that prediction and monitoring need of a model. It holds no training row."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import solve_triangular

from reportgen.analysis import Analysis
from reportgen.design import Design, Recipe
from reportgen.fit import Score
from reportgen.fit.accuracy import smearing, unlog
from reportgen.fit.triangles import triangle
from reportgen.scoring.bins import Bins


@dataclass(frozen=True)
class Interval:
    """A row's leverage is |((x - centre) / scale)[slots] @ inverse|²."""

    slots: list[int]
    centre: list[float]
    scale: list[float]
    inverse: list[list[float]]
    residual_sd: float
    df: int


@dataclass(frozen=True)
class Training:
    """What the model was trained on, and how that table was read."""

    rows: int
    checksum: str | None
    verdict: str
    time: str | None
    first: str | float | None
    last: str | float | None
    calendar: list[str]  # columns that move with the date, and so always drift
    text_columns: list[str]
    missing: list[str]
    day_first: bool | None
    units: dict[str, str]
    labels: dict[str, str]


@dataclass(frozen=True)
class SavedModel:
    name: str
    tuning: dict[str, Any]
    recipe: Recipe
    coefficients: list[float]  # one for each slot of the recipe
    smearing: float  # 1 unless the target is logged
    interval: Interval
    bounds: tuple[float | None, float | None]
    baseline: Score  # on rows that the model had not seen
    bins: dict[str, Bins]
    prediction_bins: Bins
    prediction_mean: float
    prediction_sd: float
    training: Training


def freeze(analysis: Analysis) -> SavedModel:
    chosen, factors = analysis.chosen, analysis.chosen.factors
    design, kept = factors.design, factors.independent
    fitted = np.concatenate([design.encode(rows) @ chosen.coefficients for rows in design.blocks()])
    residuals, df = design.y - fitted, max(len(design) - len(kept), 1)
    factor = smearing(residuals) if design.recipe.target.function else 1.0
    predictions = factor * unlog(fitted) if design.recipe.target.function else fitted
    centre, scale = design.scaling
    inverse = solve_triangular(triangle(factors.whole[:, kept]), np.eye(len(kept)))
    residual_sd = float((residuals @ residuals / df) ** 0.5)
    variables = {name: design.recipe.variables[name] for name in design.recipe.columns}
    return SavedModel(
        name=chosen.method.name,
        tuning=chosen.method.tuning,
        recipe=replace(design.recipe, variables=variables),
        coefficients=chosen.coefficients.tolist(),
        smearing=factor,
        interval=Interval(kept, centre[:-1].tolist(), scale[:-1].tolist(), inverse.tolist(), residual_sd, df),
        bounds=design.bounds,
        baseline=chosen.accuracy.headline,
        bins={name: _bins(design, name) for name, variable in variables.items() if variable.kind != "date"},
        prediction_bins=Bins.of_numbers(predictions),
        prediction_mean=float(predictions.mean()),
        prediction_sd=float(predictions.std()),
        training=_training(analysis),
    )


def _bins(design: Design, name: str) -> Bins:
    if levels := design.recipe.variables[name].levels:
        return Bins.of_levels(design.column(name), len(levels))
    # Rows that a blank kept out of the fit count too, or every blank in new data would look like drift.
    return Bins.of_numbers(np.delete(design.values[name], design.dropped))


def _training(analysis: Analysis) -> Training:
    design, settings = analysis.evidence.design, analysis.evidence.settings
    columns = [design.table.columns[name] for name in (design.target.name, *design.recipe.columns)]
    when = design.cells(design.time) if design.time else None
    first, last = (None, None) if when is None else (_plain(when.min()), _plain(when.max()))
    pattern = (design.table.columns[design.time].date_format or "") if design.time else ""
    has_order = "%d" in pattern and "%m" in pattern and not pattern.startswith("%Y")
    return Training(
        rows=len(design),
        checksum=design.table.source.checksum,
        verdict=analysis.verdict,
        time=design.time,
        first=first,
        last=last,
        calendar=design.calendar,
        text_columns=[column.name for column in columns if column.kind == "text"],
        missing=list(settings.missing),
        day_first=pattern.index("%d") < pattern.index("%m") if has_order else settings.day_first,
        units={column.name: column.unit for column in columns if column.unit},
        labels={column.name: column.label for column in columns if column.label},
    )


def _plain(moment: Any) -> str | float:
    return str(moment) if isinstance(moment, pd.Timestamp) else float(moment)
