"""Everything that prediction and monitoring need of a model. It holds no training row."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from reportgen.analysis import Analysis
from reportgen.fit import Fit, FittedModel
from reportgen.fit.design import Block
from reportgen.scoring.bins import MIN_ROWS, WINDOW_DAYS, Bins
from reportgen.scoring.calendar_parts import CalendarPart, calendar_parts
from reportgen.scoring.ranges import Ranges
from reportgen.scoring.reference import Averages, Effect, steps
from reportgen.scoring.yardstick import Yardstick
from reportgen.spec import Recipe
from reportgen.spec.basis import take
from reportgen.spec.fills import learn_fills
from reportgen.spec.variables import root_mean_square
from reportgen.study.derived import Derived
from reportgen.study.periods import calendar_columns
from reportgen.study.target import Event
from reportgen.validate import Score

REPEATING_DAYS = 550  # a year and a half, in which every season has come round again
MOST_WINDOWS = 24  # of the training period, to see whether a column moves with time


@dataclass(frozen=True)
class Reading:
    """How one column of the training table was read, so that new rows are read alike."""

    name: str
    kind: str
    unit: str | None = None
    period: str | None = None
    filled_down: int = 0
    shown_as_percent: bool = False


@dataclass(frozen=True)
class Training:
    """What the model was trained on."""

    rows: int
    checksum: str | None
    verdict: str
    time: str | None
    first: str | float | None
    last: str | float | None
    calendar: tuple[str, ...]  # columns that move with the date, and so always drift
    moving: tuple[str, ...]  # others that drifted all through the training period, as a price index does
    readings: tuple[Reading, ...]
    missing: tuple[str, ...]
    day_first: bool | None
    labels: dict[str, str]
    calendar_parts: tuple[CalendarPart, ...] = ()

    @property
    def units(self) -> dict[str, str]:
        return {reading.name: reading.unit for reading in self.readings if reading.unit}


@dataclass(frozen=True, eq=False)
class SavedModel:
    name: str
    tuning: dict[str, Any]
    fitted: FittedModel
    kept: tuple[int, ...]  # the slots in the fit
    ranges: Ranges
    bounds: tuple[float | None, float | None]
    derived: tuple[Derived, ...]
    event: Event | None
    exposure: str | None
    weights: str | None
    spreads: dict[str, float]  # the standard deviation of each column's contribution, on the linear scale
    baseline: Score  # on rows that the model had not seen
    yardstick: Yardstick
    averages: Averages
    effects: tuple[Effect, ...]
    bins: dict[str, Bins]
    prediction_bins: Bins
    prediction_mean: float
    prediction_sd: float
    training: Training

    @property
    def recipe(self) -> Recipe:
        return self.fitted.recipe

    @property
    def target(self) -> str:
        return self.recipe.spec.target


def freeze(analysis: Analysis) -> SavedModel:
    chosen, fit = analysis.chosen, analysis.chosen.fit
    study, design, model = fit.study, fit.design, chosen.model
    sample = design.block(study.sample)
    linear = model.linear(design.encode(sample), sample.values) + sample.offset
    predictions, contributions = model.predict(linear), model.contributions(sample.values)
    spreads = {name: root_mean_square(own - own.mean()) for name, own in contributions.items()}
    if exposure := study.column_for("exposure"):
        contributions[exposure] = np.asarray(sample.offset)
    needed = {*model.spec.columns, study.time}
    bins = {
        name: _bins(fit, name)
        for name, v in model.recipe.variables.items()
        if v.kind != "date" and name != study.each_period
    }
    return SavedModel(
        name=chosen.name,
        tuning=chosen.tuning,
        fitted=replace(model, recipe=_with_every_fill(fit)),
        kept=tuple(fit.kept),
        ranges=Ranges.of(fit, model, chosen.accuracy),
        bounds=study.bounds,
        derived=tuple(derived for derived in study.derived if derived.name in needed),
        event=study.event,
        exposure=exposure,
        weights=study.column_for("weights"),
        spreads=spreads,
        baseline=chosen.accuracy.overall,
        yardstick=Yardstick.of(chosen.accuracy),
        averages=_averages(fit, model, sample, linear, contributions),
        effects=_effects(fit, model, spreads),
        bins=bins,
        prediction_bins=Bins.of_numbers(predictions),
        prediction_mean=float(predictions.mean()),
        prediction_sd=root_mean_square(predictions - predictions.mean()),
        training=_training(analysis, bins),
    )


def _with_every_fill(fit: Fit) -> Recipe:
    """New rows may have blanks where the training rows had none."""
    recipe, study = fit.recipe, fit.study
    if not recipe.spec.keeps_blanks:
        return recipe
    values = {name: study.columns.values(name, recipe.spec.view(name)) for name in recipe.variables}
    numbers = [
        name for name, variable in recipe.variables.items() if not (variable.levels or variable.blanks)
    ]
    fills = learn_fills(numbers, recipe.variables, take(values, study.positions[study.sample]))
    return replace(recipe, fills=fills)


def _averages(
    fit: Fit, model: FittedModel, sample: Block, linear: np.ndarray, contributions: dict[str, np.ndarray]
) -> Averages:
    def average(values: np.ndarray) -> float:
        return float(np.average(values, weights=sample.weights))

    actual, predicted = (
        float(np.average(own, weights=fit.study.weights)) for own in (fit.study.actual, fit.predicted)
    )
    # Another estimator's predictions are at hand only for the sample.
    predicted += average(model.predict(linear) - fit.predicted[sample.rows])
    slope = average(model.family.slope(linear, model.correction))
    return Averages(actual, predicted, slope, {name: average(own) for name, own in contributions.items()})


def _effects(fit: Fit, model: FittedModel, spreads: dict[str, float]) -> tuple[Effect, ...]:
    found, gradients = steps(model.recipe, spreads)
    estimates = fit.estimates(gradients, gradients @ model.coefficients) if found else []
    return tuple(Effect(*step, own.value, own.std_error) for step, own in zip(found, estimates, strict=True))


def _moving(fit: Fit, bins: dict[str, Bins]) -> tuple[str, ...]:
    study = fit.study
    if not study.time or study.periods is None:
        return ()
    when, order = study.cells(study.time), np.argsort(study.periods, kind="stable")
    count = min(len(study) // MIN_ROWS, int(study.periods.max()) + 1)
    if when.dtype.kind == "M":
        count = min(count, (when.max() - when.min()).days // WINDOW_DAYS)
    windows = np.array_split(order, max(count, 2))[:: 1 + count // MOST_WINDOWS]
    columns = {
        name: study.values(name, fit.spec.view(name)) for name in bins if name not in fit.spec.absorbed
    }
    return tuple(
        name for name, own in columns.items() if bins[name].always_drifts([own[rows] for rows in windows])
    )


def _bins(fit: Fit, name: str) -> Bins:
    if name in fit.spec.absorbed:
        return Bins.of_groups(fit.design.column(name))
    if levels := fit.recipe.variables[name].levels:
        return Bins.of_levels(fit.design.column(name), len(levels))
    # Rows that a blank kept out of the fit count too, or every blank in new data would look like drift.
    return Bins.of_numbers(np.delete(fit.study.columns.values(name), fit.study.dropped))


def _training(analysis: Analysis, bins: dict[str, Bins]) -> Training:
    fit, settings = analysis.chosen.fit, analysis.evidence.settings
    study, table, predictors = fit.study, fit.study.table, fit.spec.columns
    sources = {derived.name: derived.sources for derived in study.derived}
    read = [
        study.target.name,
        *predictors,
        study.time,
        study.column_for("exposure"),
        study.column_for("weights"),
    ]
    columns = [table.columns[source] for name in filter(None, read) for source in sources.get(name, [name])]
    when = study.cells(study.time) if study.time else None
    first, last = (None, None) if when is None else (_plain(when.min()), _plain(when.max()))
    pattern = (table.columns[study.time].date_format or "") if study.time else ""
    has_order = "%d" in pattern and "%m" in pattern and not pattern.startswith("%Y")
    others = [name for name in predictors if name != study.time]
    sample = table.frame.iloc[study.positions[study.sample]]
    calendar = _calendar(sample, study.time, others) if study.time else []
    return Training(
        rows=study.size,
        checksum=table.source.checksum,
        verdict=analysis.chosen_verdict,
        time=study.time,
        first=first,
        last=last,
        calendar=(*(name for name in predictors if name == study.time), *calendar),
        moving=_moving(fit, bins),
        readings=tuple(
            {
                c.name: Reading(c.name, c.kind, c.unit, c.period, c.filled_down, c.shown_as_percent)
                for c in columns
            }.values()
        ),
        missing=tuple(settings.missing),
        day_first=pattern.index("%d") < pattern.index("%m") if has_order else settings.day_first,
        labels={column.name: column.label for column in columns if column.label},
        calendar_parts=calendar_parts(sample, study.time, others),
    )


def _calendar(sample: pd.DataFrame, time: str, names: list[str]) -> list[str]:
    """Those that restate a part of the date, or that year after year follow the month, as a season does."""
    found, when = calendar_columns(sample, time, names), sample[time]
    if when.dtype.kind != "M" or (when.max() - when.min()).days < REPEATING_DAYS:
        return found
    values = sample[names].groupby(when.dt.month).nunique(dropna=False).max()
    return [name for name in names if name in found or values[name] == 1]


def _plain(moment: Any) -> str | float:
    return str(moment) if isinstance(moment, pd.Timestamp) else float(moment)
