"""Run the monitoring checks on new rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.checks import is_ignored
from reportgen.errors import ReportgenError
from reportgen.findings import Finding, Verdict, not_run, verdict_of, worst_first
from reportgen.scoring import decay, drift
from reportgen.scoring.bins import MIN_ROWS, WINDOW_DAYS
from reportgen.scoring.change import Change, change
from reportgen.scoring.new_rows import refuse_unsure_dates
from reportgen.scoring.observed import Observed
from reportgen.scoring.outcome import Breakdown, Outcome, Period, breakdowns, outcome, periods
from reportgen.scoring.predict import predict
from reportgen.scoring.refit import Refitted, changed_effects, refit
from reportgen.scoring.saved import SavedModel
from reportgen.settings import Settings
from reportgen.study.derived import derive
from reportgen.table import Table
from reportgen.validate import Score

JUDGED_SHARE = 0.5  # of the window's rows must have outcomes, to show that its drift is harmless
DOUBTFUL = 1.5  # times the usual miss; too few rows may leave this unproven, but it shows no harmlessness


@dataclass(frozen=True)
class Monitoring:
    model: SavedModel
    table: Table
    settings: Settings
    window_rows: int
    window_span: tuple | None  # first and last moment in the window
    span: tuple | None  # and in the table
    score: Score | None
    outcome: Outcome | None
    periods: list[Period]
    breakdowns: list[Breakdown]
    change: Change | None
    effects: list[Refitted]
    findings: list[Finding]

    @property
    def verdict(self) -> Verdict:
        return verdict_of(self.findings)


def monitor(model: SavedModel, table: Table, settings: Settings, challenger: SavedModel | None) -> Monitoring:
    found, derived = predict(model, table), derive(table, model.derived)
    time = _time_column(model, derived, settings)
    when = derived.frame[time] if time else None
    seen, hidden = Observed.of(model, table, found, when), _personal(model, table)
    effects = refit(seen, hidden) if seen else []
    if seen:
        findings = [decay.accuracy(seen, settings), decay.bias(seen, settings), changed_effects(effects)]
    else:
        findings = [not_run(f"drift.{check}", "no_target") for check in ("accuracy", "bias", "effects")]
    models = {"current": model}
    if challenger:
        rival = decay.challenger(_fair_rows(model, challenger, seen), predict(challenger, table).predicted)
        findings, models = [rival, *findings], models | {"challenger": challenger}

    rows = _window(when, settings, len(table.frame))
    score, holds = seen.score() if seen else None, _holds(seen, rows, findings)
    window = drift.Window(
        model, derived, found, rows, hidden, holds, score.rmse if score else 0, settings.seed
    )
    findings += [*drift.predictors(window), *drift.predictions(window), drift.unscored(model, found)]
    findings += decay.seen_before(models, when, table.source.checksum, len(table.frame))
    findings = [not_run(f.check, "ignored") if is_ignored(f.check, settings.ignore) else f for f in findings]
    return Monitoring(
        model=model,
        table=table,
        settings=settings,
        window_rows=len(rows),
        window_span=None if when is None else (when.iloc[rows].min(), when.iloc[rows].max()),
        span=None if when is None else (when.min(), when.max()),
        score=score,
        outcome=outcome(seen) if seen else None,
        periods=periods(seen, settings) if seen else [],
        breakdowns=breakdowns(seen, time, hidden) if seen else [],
        change=change(model, table, found, seen),
        effects=effects,
        findings=worst_first(findings),
    )


def _holds(seen: Observed | None, window: np.ndarray, findings: list[Finding]) -> bool:
    """Whether the outcomes show that the model is as accurate on the window's rows as ever."""
    if seen is None or np.isin(window, seen.positions).mean() < JUDGED_SHARE:
        return False
    is_doubtful = any(f.status == "passed" and f.facts.get("times", 0) > DOUBTFUL for f in findings)
    return not (is_doubtful or any(finding.is_alarm for finding in findings))


def _time_column(model: SavedModel, table: Table, settings: Settings) -> str | None:
    given, trained = settings.time, table.match(model.training.time or "")
    if given and not table.match(given):
        if given.lower() == "none":
            return None
        # One file of settings serves a report and its monitoring, so this may be "year,month".
        parts = table.find_all([given], "time")
        given = "-".join(parts) if table.match("-".join(parts)) else given
    name = table.find(given, "time") if given else trained
    if name and table.columns[name].kind not in ("date", "number", "empty"):
        raise ReportgenError(
            f"The time column {name!r} must hold dates or numbers. Check it with `reportgen inspect`."
        )
    # A date that the model uses as a driver, such as a birthday, does not order the rows.
    drivers = {table.match(column) for column in model.recipe.spec.columns}
    dates = (
        n for n, c in table.columns.items() if c.kind == "date" and not c.is_personal and n not in drivers
    )
    name = name or next(dates, None)
    refuse_unsure_dates(table, name)
    return name if name and table.frame[name].notna().any() else None


def _personal(model: SavedModel, table: Table) -> set[str]:
    names = {derived.name for derived in model.derived if derived.kind == "pseudonym"}
    matched = ((name, table.match(name)) for name in model.recipe.spec.columns)
    return names | {name for name, column in matched if column and table.columns[column].is_personal}


def _window(when: pd.Series | None, settings: Settings, rows: int) -> np.ndarray:
    """The places of the latest rows. Unless its length is set, it reaches back until it has enough."""
    if when is None or when.dtype.kind != "M":
        if settings.window:
            raise ReportgenError("--window counts days, so it needs a date column. Name one with --time.")
        return np.arange(rows)
    age = (when.max().normalize() - when.dt.normalize()).dt.days
    return np.flatnonzero(age < (settings.window or max(WINDOW_DAYS, age.nsmallest(MIN_ROWS).max() + 1)))


def _fair_rows(model: SavedModel, challenger: SavedModel, seen: Observed | None) -> Observed:
    ours, theirs = model.target, challenger.target
    if ours != theirs:
        raise ReportgenError(
            f"The model predicts {ours!r} and the challenger {theirs!r}. Compare models of one target."
        )
    if model.event and challenger.event and set(model.event.values) != set(challenger.event.values):
        raise ReportgenError(
            f"The model and the challenger give the chances of different values of {ours!r}. "
            "Fit both with the same --event."
        )
    if seen is None:
        raise ReportgenError(
            f"A challenger is judged on real outcomes, so the table needs values in {ours!r}."
        )
    return seen
