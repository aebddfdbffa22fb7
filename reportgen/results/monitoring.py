"""The record of a monitoring run, which is also its JSON."""

from dataclasses import dataclass
from typing import Any, Literal

from reportgen.findings import Finding, Status, Verdict
from reportgen.results.columns import source_record
from reportgen.results.plain import FORMAT
from reportgen.results.summary import PLAIN_EVENTS
from reportgen.scoring.change import Change
from reportgen.scoring.monitor import Monitoring
from reportgen.scoring.outcome import Breakdown, Outcome, Period
from reportgen.scoring.refit import Refitted
from reportgen.scoring.saved import SavedModel
from reportgen.table.table import Skipped
from reportgen.validate import Score
from reportgen.version import VERSION

ROUNDING = 0.0005  # a gap below this share is told as none

Headline = Literal[
    "bias", "accuracy", "drift", "predictions", "blanks", "usual", "outcome", "unjudged", "few_rows"
]
Advice = Literal["retrain", "distrust", "watch", "keep", "wait"]
# The first of these to be a warning gives the headline.
LEADS: dict[str, Headline] = {
    "drift.bias": "bias",
    "drift.accuracy": "accuracy",
    "drift.blanks": "blanks",
    "drift.predictor": "drift",
    "drift.mean": "predictions",
    "drift.predictions": "predictions",
}


@dataclass(frozen=True)
class MonitorSummary:
    """What page 1 says."""

    headline: Headline
    facts: dict[str, Any]  # that the headline quotes
    columns: list[str]  # that it names
    advice: Advice
    event: dict[str, list[str]] | None  # for a yes or no; "named" holds values that its name does not say
    has_total: bool  # whether the target is an amount that adds up
    shifted: int  # drivers, other than with the calendar


@dataclass(frozen=True)
class NewRowsRecord:
    source: dict[str, Any]
    rows_read: int
    skipped: list[Skipped]
    period: tuple | None
    window_rows: int
    window: tuple | None


@dataclass(frozen=True)
class MonitoredModel:
    name: str
    rows: int
    first: str | float | None
    last: str | float | None
    event: tuple[str, ...] | None  # the values whose chance a yes-or-no model gives
    columns: list[dict[str, Any]]  # the target and each driver: name, unit, label, and a number's range


@dataclass(frozen=True)
class AccuracyNow:
    now: Score | None
    baseline: Score
    periods: list[Period]


@dataclass(frozen=True)
class DriftRecord:
    """Without a column, it describes the predictions."""

    column: str | None
    psi: float
    by_chance: float
    status: Status
    impact: float | None  # how far the column's drift moves a prediction, in the target's units
    follows_time: bool


@dataclass(frozen=True)
class MonitorRecord:
    format: int
    verdict: Verdict
    retrain: bool
    target: str
    summary: MonitorSummary
    data: NewRowsRecord
    model: MonitoredModel
    outcome: Outcome | None
    accuracy: AccuracyNow
    segments: list[Breakdown]
    change: Change | None
    effects: list[Refitted]
    drift: list[DriftRecord]  # what moves the predictions most comes first
    findings: list[Finding]
    versions: dict[str, str]


def monitor_record(monitoring: Monitoring) -> MonitorRecord:
    model, training = monitoring.model, monitoring.model.training
    columns = [_column(model, name) for name in (model.target, *model.recipe.spec.columns)]
    drift = [_drift(finding) for finding in monitoring.findings if "psi" in finding.facts]
    event = model.event.values if model.event else None
    summary = _summary(monitoring, drift)
    return MonitorRecord(
        format=FORMAT,
        verdict=monitoring.verdict,
        retrain=summary.advice == "retrain",
        summary=summary,
        target=model.target,
        data=NewRowsRecord(
            **source_record(monitoring.table),
            period=monitoring.span,
            window_rows=monitoring.window_rows,
            window=monitoring.window_span,
        ),
        model=MonitoredModel(model.name, training.rows, training.first, training.last, event, columns),
        outcome=monitoring.outcome,
        accuracy=AccuracyNow(monitoring.score, model.baseline, monitoring.periods),
        segments=monitoring.breakdowns,
        change=monitoring.change,
        effects=monitoring.effects,
        drift=sorted(drift, key=lambda own: (own.impact is None, -(own.impact or 0))),
        findings=monitoring.findings,
        versions={"reportgen": VERSION},
    )


def _column(model: SavedModel, name: str) -> dict[str, Any]:
    told = {"name": name, "unit": model.training.units.get(name), "label": model.training.labels.get(name)}
    own = model.recipe.variables.get(name)
    return told | ({"whole": own.whole, "low": own.low, "high": own.high} if own and not own.levels else {})


def _summary(monitoring: Monitoring, drift: list[DriftRecord]) -> MonitorSummary:
    model, outcome = monitoring.model, monitoring.outcome
    alarms = [f for check in LEADS for f in monitoring.findings if f.check == check and f.is_alarm]
    headline: Headline = "unjudged" if drift else "few_rows"
    facts: dict[str, Any] = {}
    if alarms:
        headline, facts = LEADS[alarms[0].check], alarms[0].facts
    elif outcome:
        headline, facts = "usual" if abs(outcome.gap) <= outcome.margin else "outcome", dict(vars(outcome))
        facts["gap"] *= abs(outcome.gap) > ROUNDING * abs(outcome.expected)
    advice: Advice = "watch" if monitoring.verdict != "sound" else "keep" if outcome else "wait"
    if headline in ("bias", "accuracy"):
        advice = "retrain" if any(finding.facts.get("retrain") for finding in alarms) else "distrust"
    event = model.event and {"named": [v for v in model.event.values if v.lower() not in PLAIN_EVENTS]}
    return MonitorSummary(
        headline=headline,
        facts=facts,
        columns=[name for f in alarms if f.check == alarms[0].check for name in f.columns],
        advice=advice,
        event=event or None,
        has_total=bool(event) or model.bounds == (0, None),
        shifted=sum(bool(own.column) and own.status != "passed" and not own.follows_time for own in drift),
    )


def _drift(finding: Finding) -> DriftRecord:
    column, facts = next(iter(finding.columns), None), finding.facts
    return DriftRecord(
        column, facts["psi"], facts["by_chance"], finding.status, facts.get("impact"), facts["follows_time"]
    )
