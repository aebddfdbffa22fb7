"""Do the new rows still look like the training rows?"""

import numpy as np
from scipy import special

from reportgen.findings import Finding, Status, graded, not_run
from reportgen.scoring.bins import Bins
from reportgen.scoring.predict import Predictions
from reportgen.scoring.saved import SavedModel
from reportgen.spec.variables import UNSEEN, as_levels
from reportgen.table import Table

PSI_NOTE, PSI_WARNING = 0.1, 0.25  # the customary limits, applied to the PSI beyond chance
SURPRISE = 0.01  # chance, over all columns, of a finding on rows from the same source
MIN_ROWS = 10
SHIFT_NOTE, SHIFT_WARNING = 0.25, 0.5  # standard deviations of the training predictions


def predictors(
    model: SavedModel, table: Table, found: Predictions, window: np.ndarray, seed: int
) -> list[Finding]:
    names = [name for name in model.bins if name not in model.training.calendar]
    if window.sum() < MIN_ROWS or not names:
        return [not_run("drift.predictor", "few_rows" if names else "no_numbers")]
    findings = []
    for name in names:
        values, variable = found.values[name][window], model.recipe.variables[name]
        status, facts = _stability(model.bins[name], values, SURPRISE / (len(names) + 1), seed)
        if variable.kind == "category":
            codes, levels = as_levels(table.frame[table.find(name, "model")][window][values == UNSEEN])
            commonest = np.argsort(-np.bincount(codes), kind="stable")[: min(len(np.unique(codes)), 5)]
            facts |= {"levels": list(variable.levels), "new_levels": [levels[code] for code in commonest]}
        elif np.isfinite(values).any():
            known = values[np.isfinite(values) & ((values != 0) | (variable.kind != "year"))]
            facts |= {"mean_before": variable.mean, "mean_now": float(known.mean()) if len(known) else None}
        findings.append(Finding("drift.predictor", status, [name], facts=facts))
    return sorted(findings, key=lambda finding: -finding.facts["psi"])


def predictions(model: SavedModel, found: Predictions, window: np.ndarray, seed: int) -> list[Finding]:
    predicted = found.predicted[window & ~np.isnan(found.predicted)]
    if len(predicted) < MIN_ROWS:
        return [not_run("drift.predictions", "few_rows"), not_run("drift.mean", "few_rows")]
    surprise = SURPRISE / (len(model.bins) + 1)
    status, facts = _stability(model.prediction_bins, predicted, surprise, seed)
    shift = (predicted.mean() - model.prediction_mean) / (model.prediction_sd or 1)
    real = abs(shift) > -special.ndtri(surprise / 2) * (1 / len(predicted) + 1 / model.training.rows) ** 0.5
    moved = graded(abs(shift), SHIFT_NOTE, SHIFT_WARNING) if real else "passed"
    means = {"mean_before": model.prediction_mean, "mean_now": float(predicted.mean()), "shift": float(shift)}
    if model.training.calendar:
        # The model moves its predictions with the date on purpose.
        status, moved = ("note" if raised == "warning" else raised for raised in (status, moved))
    facts["follows_time"] = means["follows_time"] = bool(model.training.calendar)
    return [
        Finding("drift.predictions", status, facts=facts, cause="predictions"),
        Finding("drift.mean", moved, facts=means, cause="predictions"),
    ]


def _stability(bins: Bins, values: np.ndarray, surprise: float, seed: int) -> tuple[Status, dict]:
    counts = bins.count(values)
    psi, (usual, unusual) = bins.psi(counts), bins.chance(len(values), surprise, seed)
    facts = {
        "psi": psi,
        "by_chance": usual,
        "edges": bins.edges,
        "before": (np.array(bins.counts) / sum(bins.counts)).tolist(),
        "now": (counts / counts.sum()).tolist(),
    }
    return graded(psi - usual, PSI_NOTE, PSI_WARNING) if psi > unusual else "passed", facts
