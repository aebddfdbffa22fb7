"""Is the model still as accurate as when it was saved, and is a challenger better?"""

from dataclasses import asdict
from itertools import groupby

import numpy as np
import pandas as pd
from scipy import special

from reportgen.findings import Finding, Status, not_run
from reportgen.scoring.saved import SavedModel
from reportgen.settings import Settings
from reportgen.validate import Score, is_really_better

SURPRISE = 0.001
MIN_ROWS = 10
BATCHES = 5


def by_period(actual: np.ndarray, predicted: np.ndarray, when: pd.Series) -> pd.DataFrame:
    """Rows and RMSE for each day or, where the dates lie further apart, for each date."""
    periods = when.dt.normalize() if pd.api.types.is_datetime64_any_dtype(when) else when
    squares = pd.Series((actual - predicted) ** 2, index=pd.Index(periods, name="period")).dropna()
    grouped = squares.groupby(level="period")
    return pd.DataFrame({"rows": grouped.size(), "rmse": grouped.mean() ** 0.5}).reset_index()


def accuracy(model: SavedModel, score: Score, periods: pd.DataFrame | None, settings: Settings) -> Finding:
    baseline, limit = model.baseline.rmse, settings.retrain_ratio * model.baseline.rmse
    facts = {"now": asdict(score), "baseline": asdict(model.baseline), "limit": limit}
    facts |= {"ratio": score.rmse / baseline if baseline else None, "needed": settings.retrain_periods}

    def beyond_chance(rmse: float, rows: float, tries: int = 1) -> bool:
        ratio = (rmse / baseline) ** 2 if baseline else np.inf
        return bool(rmse > limit and special.fdtrc(rows, model.baseline.rows, ratio) * tries < SURPRISE)

    worse = beyond_chance(score.rmse, score.rows)
    if periods is None or periods.empty:
        return _accuracy("warning" if worse else "passed", "worse" if worse else "holds", facts)
    runs = [
        list(run) for high, run in groupby(range(len(periods)), lambda i: periods.rmse.iat[i] > limit) if high
    ]

    def described(run: list[int]) -> dict:
        part = periods.iloc[run]
        rmse = float(np.average(part.rmse**2, weights=part.rows) ** 0.5)
        span = {"first": part.period.iloc[0], "last": part.period.iloc[-1], "periods": len(run)}
        return span | {"rmse": rmse, "rows": int(part.rows.sum()), "since": len(periods) - 1 - run[-1]}

    lasting = [described(run) for run in runs if len(run) >= settings.retrain_periods]
    if lasting:
        after = periods.rmse.iloc[len(periods) - lasting[-1]["since"] :]
        if len(after) >= settings.retrain_periods and (after <= limit).mean() > 0.5:
            return _accuracy("note", "recovered", facts | {"run": lasting[-1]})
        return _accuracy("warning", "retrain", facts | {"run": lasting[-1]})
    spikes = [run for run in map(described, runs) if beyond_chance(run["rmse"], run["rows"], len(periods))]
    if spikes:
        return _accuracy("note", "spike", facts | {"run": max(spikes, key=lambda run: run["rmse"])})
    return _accuracy("note", "uneven", facts) if worse else _accuracy("passed", "holds", facts)


def _accuracy(status: Status, case: str, facts: dict) -> Finding:
    return Finding("drift.accuracy", status, facts=facts | {"case": case, "retrain": case == "retrain"})


def challenger(actual: np.ndarray, old: np.ndarray, new: np.ndarray, order: np.ndarray) -> Finding:
    """`order` sorts the rows by time, so that a win must hold in most stretches."""
    rows = order[np.isfinite(actual + old + new)[order]]
    if len(rows) < MIN_ROWS:
        return not_run("drift.challenger", "few_rows")
    actual, old, new, batches = (
        actual[rows],
        old[rows],
        new[rows],
        np.arange(len(rows)) * BATCHES // len(rows),
    )
    case = "better" if is_really_better(actual, new, old, batches) else "same"
    case = "worse" if is_really_better(actual, old, new, batches) else case
    facts = {
        "case": case,
        "current": asdict(Score.of(actual, old)),
        "challenger": asdict(Score.of(actual, new)),
    }
    return Finding("drift.challenger", "note", facts=facts)


def seen_before(
    models: dict[str, SavedModel], when: pd.Series | None, checksum: str | None, rows: int
) -> list[Finding]:
    """Rows from a model's training period flatter it."""
    findings = []
    for role, model in models.items():
        training = model.training
        count = rows if checksum and checksum == training.checksum else 0
        if not count and when is not None and training.last is not None:
            dated = pd.api.types.is_datetime64_any_dtype(when)
            if dated == isinstance(training.last, str):
                count = int(when.between(training.first, training.last).sum())
        if count:
            facts = {"model": role, "count": count, "share": count / rows}
            status: Status = "warning" if len(models) > 1 else "note"
            findings.append(Finding("drift.overlap", status, facts=facts, cause="overlap"))
    if not findings and (when is None or any(model.training.last is None for model in models.values())):
        return [not_run("drift.overlap", "no_time")]
    return findings or [Finding("drift.overlap", "passed")]
