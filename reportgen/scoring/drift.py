"""Do the new rows still look like the training rows, and does it matter to the predictions?"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from reportgen.findings import Finding, Status, graded, not_run
from reportgen.scoring.bins import MIN_ROWS, PSI_NOTE, PSI_WARNING, Bins
from reportgen.scoring.predict import LOOK_AHEAD, Predictions
from reportgen.scoring.saved import SavedModel
from reportgen.spec.basis import take
from reportgen.spec.variables import UNSEEN, as_levels, glance, root_mean_square
from reportgen.table import Table

SURPRISE = 0.01  # chance, over all columns, of a finding on rows from the same source
SHIFT_NOTE, SHIFT_WARNING = 0.25, 0.5  # standard deviations of the training predictions
MATTERS = 0.2  # share of the usual RMSE, or if less of the predictions' spread, by which a column moves them
UNSCORED_WARNING = 0.2  # share of rows with no prediction, beyond the training table's
NOTICEABLE = 0.01  # rise in the share of blanks or new levels
ROUNDING = 1e-9
SHOWN_LEVELS = 5


@dataclass(frozen=True, eq=False)
class Window:
    """The latest rows, which are compared with the training rows."""

    model: SavedModel
    table: Table
    found: Predictions
    rows: np.ndarray  # their places in the table
    hidden: set[str]  # columns whose values must not be shown
    is_harmless: bool  # their outcomes show that the model still holds
    rmse: float  # of the new rows, or 0 without outcomes
    seed: int

    @property
    def surprise(self) -> float:
        return SURPRISE / (len(self.model.bins) + 1)

    @cached_property
    def contributions(self) -> dict[str, np.ndarray]:
        with np.errstate(all="ignore"):
            return self.model.fitted.contributions(take(self.found.complete, glance(self.rows)))


def predictors(window: Window) -> list[Finding]:
    """Those that move the predictions most come first."""
    names = [name for name in window.model.bins if name not in window.model.training.calendar]
    if len(window.rows) < MIN_ROWS or not names:
        return [not_run("drift.predictor", "few_rows" if names else "no_numbers")]
    return sorted((_predictor(window, name) for name in names), key=lambda finding: -finding.facts["impact"])


def _predictor(window: Window, name: str) -> Finding:
    model, values = window.model, window.found.values[name][window.rows]
    is_group = name in model.recipe.spec.absorbed  # its two bins are the known levels and the new ones
    status, facts = _stability(window, model.bins[name], np.minimum(values, 0) if is_group else values)
    unknown = max(facts["now"][-1] - facts["before"][-1], 0)
    if is_group and not unknown:
        status = "passed"
    impact = _impact(window, name, unknown)
    # Beside a failure, a shift that is too small to have caused it would only distract.
    usual = min(model.prediction_sd, model.baseline.rmse or np.inf)
    matters = impact >= MATTERS * max(usual, 0 if window.is_harmless else window.rmse)
    facts |= _described(window, name, values) | {"impact": impact, "matters": bool(matters)}
    follows_time = name in model.training.moving and not _has_broken(model, name, facts, unknown)
    facts |= {"follows_time": follows_time, "is_harmless": window.is_harmless}
    facts["has_unknown"] = unknown > NOTICEABLE
    if status == "warning" and (follows_time or window.is_harmless or not matters):
        status = "note"
    # Drift that always happens shares one card.
    return Finding("drift.predictor", status, [name], facts=facts, cause="calendar" * follows_time)


def _impact(window: Window, name: str, unknown: float) -> float:
    """How far the column moves a prediction: by its average, its spread and its unknown values."""
    model, own = window.model, window.contributions[name]
    own, spread = own[np.isfinite(own)], model.spreads[name]
    moved = [spread * unknown**0.5]
    if len(own):
        moved.append(own.mean() - model.averages.contributions.get(name, 0))
        moved.append(max(root_mean_square(own - own.mean()) - spread, 0))
    size = float(np.hypot.reduce(moved))
    return size * model.averages.slope * (size > ROUNDING * spread)


def _has_broken(model: SavedModel, name: str, facts: dict[str, Any], unknown: float) -> bool:
    """The calendar explains neither blanks nor values far from all that were seen."""
    variable, mean = model.recipe.variables[name], facts.get("mean_now")
    slack = LOOK_AHEAD * (variable.high - variable.low)
    is_far = mean is not None and not variable.low - slack <= mean <= variable.high + slack
    return is_far or unknown >= UNSCORED_WARNING


def _described(window: Window, name: str, values: np.ndarray) -> dict[str, Any]:
    variable, column = window.model.recipe.variables[name], window.table.match(name)
    if variable.kind != "category":
        known = values[np.isfinite(values) & ((values != 0) | (variable.kind != "year"))]
        return {"mean_before": variable.mean, "mean_now": float(known.mean()) if len(known) else None}
    is_listed = name not in window.hidden and name not in window.model.recipe.spec.absorbed
    facts: dict[str, Any] = {"levels": list(variable.levels) * is_listed, "new_levels": []}
    if column and name not in window.hidden:
        codes, levels = as_levels(window.table.frame[column].iloc[window.rows[values == UNSEEN]])
        commonest = np.argsort(-np.bincount(codes), kind="stable")[: min(len(np.unique(codes)), SHOWN_LEVELS)]
        facts["new_levels"] = [levels[code] for code in commonest]
    return facts


def predictions(window: Window) -> list[Finding]:
    model, predicted = window.model, window.found.predicted[window.rows]
    predicted = predicted[~np.isnan(predicted)]
    if len(predicted) < MIN_ROWS:
        return [not_run("drift.predictions", "few_rows"), not_run("drift.mean", "few_rows")]
    status, facts = _stability(window, model.prediction_bins, predicted)
    shift = (predicted.mean() - model.prediction_mean) / (model.prediction_sd or 1)
    # With their own variance, one giant among the new rows cannot move the average beyond chance.
    variance = max(predicted.std(ddof=1) / (model.prediction_sd or 1), 1) ** 2
    error = (variance / len(predicted) + 1 / model.training.rows) ** 0.5
    is_real = abs(shift) > -special.ndtri(window.surprise / 2) * error
    moved = graded(abs(shift), SHIFT_NOTE, SHIFT_WARNING) if is_real else "passed"
    means = {"mean_before": model.prediction_mean, "mean_now": float(predicted.mean()), "shift": float(shift)}
    # Such a model moves its predictions with the date on purpose.
    follows_time = bool(model.training.calendar or model.training.moving)
    if follows_time or window.is_harmless:
        status, moved = ("note" if raised == "warning" else raised for raised in (status, moved))
    shared = {"follows_time": follows_time, "is_harmless": window.is_harmless}
    return [
        Finding("drift.predictions", status, facts=facts | shared, cause="predictions"),
        Finding("drift.mean", moved, facts=means | shared, cause="predictions"),
    ]


def unscored(model: SavedModel, found: Predictions) -> Finding:
    """A model that drops rows with blanks has always left some out."""
    count, rows = int(np.isnan(found.predicted).sum()), len(found.predicted)
    dropping = [
        own
        for name, own in model.bins.items()
        if own.edges is not None and name not in model.recipe.estimated
    ]
    usual = max((1 - model.training.rows / sum(own.counts) for own in dropping if own.counts[-1]), default=0)
    chance = 3 * (max(usual * (1 - usual), 0) / rows) ** 0.5
    is_alarming = count == rows or count / rows - usual >= max(UNSCORED_WARNING, chance)
    status: Status = "warning" if is_alarming else "note" if count else "passed"
    columns = [column for mark, column in found.marks if mark == "blank"]
    return Finding("drift.blanks", status, columns, facts={"share": count / rows, "count": count})


def _stability(window: Window, bins: Bins, values: np.ndarray) -> tuple[Status, dict[str, Any]]:
    counts = bins.count(values)
    psi, (usual, unusual) = bins.psi(counts), bins.chance(len(values), window.surprise, window.seed)
    facts = {
        "psi": psi,
        "by_chance": usual,
        "edges": bins.edges,
        "before": (np.array(bins.counts) / sum(bins.counts)).tolist(),
        "now": (counts / counts.sum()).tolist(),
    }
    return graded(psi - usual, PSI_NOTE, PSI_WARNING) if psi > unusual else "passed", facts
