"""Run the monitoring checks on new rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.checks import is_ignored
from reportgen.errors import ReportgenError
from reportgen.findings import Finding, Status, Verdict, not_run, verdict_of, worst_first
from reportgen.scoring import decay, drift
from reportgen.scoring.new_rows import read_column, refuse_unsure_dates
from reportgen.scoring.predict import Predictions, predict
from reportgen.scoring.saved import SavedModel
from reportgen.settings import Settings
from reportgen.spec import Variable
from reportgen.table import Table
from reportgen.validate import Score

WINDOW_DAYS = 30
UNSCORED_WARNING = 0.2  # share of rows with no prediction


@dataclass(frozen=True)
class Monitoring:
    model: SavedModel
    table: Table
    settings: Settings
    window_rows: int
    window_span: tuple | None  # first and last moment in the window
    score: Score | None
    periods: pd.DataFrame | None
    findings: list[Finding]

    @property
    def verdict(self) -> Verdict:
        return verdict_of(self.findings)


def monitor(model: SavedModel, table: Table, settings: Settings, challenger: SavedModel | None) -> Monitoring:
    found, when, actual = predict(model, table), _moments(model, table, settings), _actual(model, table)
    window = _window(when, settings, len(table.frame))
    findings = [
        *drift.predictors(model, table, found, window, settings.seed),
        *drift.predictions(model, found, window, settings.seed),
        _unscored(found),
    ]
    scored = np.isfinite(actual + found.predicted)
    score = Score.of(actual[scored], found.predicted[scored]) if scored.any() else None
    periods = (
        decay.by_period(np.where(scored, actual, np.nan), found.predicted, when)
        if score and when is not None
        else None
    )
    findings.insert(
        0,
        decay.accuracy(model, score, periods, settings) if score else not_run("drift.accuracy", "no_target"),
    )
    models = {"current": model}
    if challenger:
        _refuse_unfair(model, challenger, score)
        order = np.arange(len(actual)) if when is None else np.argsort(when.to_numpy(), kind="stable")
        findings.insert(
            0, decay.challenger(actual, found.predicted, predict(challenger, table).predicted, order)
        )
        models["challenger"] = challenger
    findings += decay.seen_before(models, when, table.source.checksum, len(actual))
    findings = [not_run(f.check, "ignored") if is_ignored(f.check, settings.ignore) else f for f in findings]
    span = None if when is None else (when[window].min(), when[window].max())
    return Monitoring(model, table, settings, int(window.sum()), span, score, periods, worst_first(findings))


def _moments(model: SavedModel, table: Table, settings: Settings) -> pd.Series | None:
    name = table.find(settings.time, "time") if settings.time else table.match(model.training.time or "")
    if name and table.columns[name].kind not in ("date", "number"):
        raise ReportgenError(
            f"The time column {name!r} must hold dates or numbers. Check it with `reportgen inspect`."
        )
    dates = (name for name, column in table.columns.items() if column.kind == "date")
    name = name or next(dates, None)
    refuse_unsure_dates(table, name)
    return table.frame[name] if name else None


def _actual(model: SavedModel, table: Table) -> np.ndarray:
    target = model.target
    return (
        read_column(model, table, Variable(target, "number"))
        if table.match(target)
        else np.full(len(table.frame), np.nan)
    )


def _window(when: pd.Series | None, settings: Settings, rows: int) -> np.ndarray:
    if when is None or not pd.api.types.is_datetime64_any_dtype(when):
        if settings.window:
            raise ReportgenError("--window counts days, so it needs a date column. Name one with --time.")
        return np.ones(rows, dtype=bool)
    days = (when.max().normalize() - when.dt.normalize()).dt.days
    return (days < (settings.window or WINDOW_DAYS)).to_numpy()


def _unscored(found: Predictions) -> Finding:
    share = float(np.isnan(found.predicted).mean())
    status: Status = "warning" if share >= UNSCORED_WARNING else "note" if share else "passed"
    columns = [column for mark, column in found.marks if mark == "blank"]
    return Finding(
        "drift.blanks", status, columns, facts={"share": share, "count": int(np.isnan(found.predicted).sum())}
    )


def _refuse_unfair(model: SavedModel, challenger: SavedModel, score: Score | None) -> None:
    ours, theirs = model.target, challenger.target
    if ours != theirs:
        raise ReportgenError(
            f"The model predicts {ours!r} and the challenger {theirs!r}. Compare models of one target."
        )
    if score is None:
        raise ReportgenError(
            f"A challenger is judged on real outcomes, so the table needs values in {ours!r}."
        )
