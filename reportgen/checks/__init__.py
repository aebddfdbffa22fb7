"""Plain functions from evidence to findings, listed with the most pressing first."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Literal, get_args

from reportgen.checks import (
    accuracy,
    collinearity,
    data,
    events,
    leakage,
    left_out,
    outliers,
    residuals,
    shapes,
    splits,
    totals,
    trends,
)
from reportgen.checks.evidence import Evidence
from reportgen.errors import ReportgenError, nearest
from reportgen.findings import Finding, not_run
from reportgen.leaks.leak import Kind

# What a check needs, each with all before it: the table, a model free of proven leaks, misses that are not
# zero, and misses that have a size, which those of a yes or no do not.
Needs = Literal["table", "honest", "misses", "sizes"]
CHECKS: dict[str, tuple[Callable[[Evidence], list[Finding]], Needs]] = {
    "leakage.search": (leakage.leaks, "table"),
    "accuracy.baseline": (accuracy.baseline, "honest"),
    "data.placeholder": (data.placeholders, "table"),
    "data.total": (totals.total_level, "table"),
    "confounding.trend": (trends.earlier_trend, "misses"),
    "confounding.group": (shapes.group, "misses"),
    "confounding.season": (shapes.season, "misses"),
    "data.left_out": (left_out.left_out, "misses"),
    "data.dates": (data.dates, "table"),
    "data.units": (data.numbers, "table"),
    "data.target": (data.two_values, "table"),
    "accuracy.rule": (accuracy.rule, "misses"),
    "data.size": (data.size, "table"),
    "data.events": (events.events, "table"),
    "data.separation": (events.separation, "honest"),
    "outliers.influence": (outliers.influence, "misses"),
    "collinearity.vif": (collinearity.vif, "table"),
    "collinearity.sign_flip": (collinearity.sign_flip, "misses"),
    "collinearity.exact": (collinearity.exact, "table"),
    "residuals.interaction": (shapes.interaction, "misses"),
    "residuals.curve": (shapes.curve, "misses"),
    "data.codes": (shapes.codes, "misses"),
    "accuracy.overfit": (accuracy.overfit, "misses"),
    "split.duplicates": (splits.duplicates, "misses"),
    "split.groups": (splits.groups, "misses"),
    "split.time": (splits.time, "misses"),
    "split.scaled": (splits.scaled, "table"),
    "data.blanks": (data.blanks, "table"),
    "data.strays": (data.strays, "table"),
    "data.limits": (data.limits, "table"),
    "data.weights": (events.weights, "misses"),
    "data.capped": (data.capped, "table"),
    "data.unseen_levels": (data.unseen_levels, "table"),
    "residuals.trend": (shapes.trend, "misses"),
    "residuals.autocorrelation": (residuals.autocorrelation, "misses"),
    "residuals.spread": (residuals.spread, "sizes"),
    "residuals.segment": (residuals.segment, "sizes"),
    "residuals.tails": (residuals.tails, "sizes"),
    "accuracy.large_misses": (accuracy.large_misses, "sizes"),
    "accuracy.calibration": (events.calibrated, "misses"),
    "accuracy.stability": (accuracy.stability, "misses"),
    "accuracy.impossible": (accuracy.impossible, "honest"),
    "outliers.residual": (outliers.residual, "sizes"),
    "outliers.values": (outliers.values, "table"),
}


def run_checks(evidence: Evidence) -> list[Finding]:
    findings = []
    for check, (run, needs) in CHECKS.items():
        if is_ignored(check, evidence.settings.ignore):
            findings.append(not_run(check, "ignored"))
        elif needs != "table" and evidence.has_proven_leak:
            findings.append(not_run(check, "leak"))
        elif needs in ("misses", "sizes") and evidence.fit.is_exact:
            findings.append(not_run(check, "exact"))
        elif needs == "sizes" and evidence.spec.family == "binomial":
            findings.append(not_run(check, "not_a_number"))
        else:
            findings += run(evidence)
    return _traced_to_odd_rows(findings, evidence)


def _traced_to_odd_rows(findings: list[Finding], evidence: Evidence) -> list[Finding]:
    """An alarm that goes away without a few wild rows is their doing, and joins their card."""
    alarms = {finding.check for finding in findings if finding.is_alarm}
    doubted = {
        check
        for check in alarms
        if check.startswith(("accuracy.", "residuals.", "data.codes", "confounding."))
    }
    if "outliers.influence" not in alarms or not doubted or evidence.without_pulling is None:
        return findings
    remaining = set()
    if not (calm := evidence.without_pulling).fit.is_exact:
        again = (finding for check in doubted for finding in CHECKS[check][0](calm))
        remaining = {(finding.check, frozenset(finding.columns)) for finding in again if finding.is_raised}
    return [
        replace(finding, cause="rows", facts=finding.facts | {"caused_by": "outliers.influence"})
        if finding.check in doubted and (finding.check, frozenset(finding.columns)) not in remaining
        else finding
        for finding in findings
    ]


def is_ignored(check: str, ignore: Iterable[str]) -> bool:
    return any(name.removesuffix(".*") in (check, check.partition(".")[0]) for name in ignore)


def refuse_unknown(ignore: Iterable[str]) -> None:
    known = [*CHECKS, *(f"leakage.{kind}" for kind in get_args(Kind))]
    for name in ignore:
        # Drift ids pass, so that one settings file serves a report and its monitoring.
        if not name.startswith("drift") and not any(is_ignored(check, [name]) for check in known):
            raise ReportgenError(f"There is no check {name!r} to ignore. {nearest(name, known)}")
