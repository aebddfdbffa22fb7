"""Plain functions from evidence to findings, listed with the most pressing first."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Literal, get_args

from reportgen.checks import (
    accuracy,
    blanks,
    chances,
    collinearity,
    data,
    leakage,
    left_out,
    outliers,
    residuals,
    shapes,
    splits,
    totals,
    trends,
    weights,
)
from reportgen.checks.evidence import Evidence
from reportgen.errors import ReportgenError, nearest
from reportgen.findings import Finding, not_run
from reportgen.leaks.leak import Kind

# What a check needs, each with all before it: the table, a model free of proven leaks, misses that are not
# zero, and misses that are meant to be of one size, which those of a count or of a yes or no are not.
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
    "data.events": (chances.events, "table"),
    "data.separation": (chances.separation, "honest"),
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
    "data.blanks": (blanks.lost_rows, "table"),
    "data.strays": (data.strays, "table"),
    "data.limits": (data.limits, "table"),
    "data.weights": (weights.suggested, "sizes"),
    "data.capped": (data.capped, "table"),
    "data.unseen_levels": (data.unseen_levels, "table"),
    "residuals.trend": (shapes.trend, "misses"),
    "residuals.autocorrelation": (residuals.autocorrelation, "misses"),
    "residuals.spread": (residuals.spread, "sizes"),
    "residuals.segment": (residuals.segment, "sizes"),
    "residuals.tails": (residuals.tails, "sizes"),
    "accuracy.large_misses": (accuracy.large_misses, "misses"),
    "accuracy.calibration": (chances.calibrated, "misses"),
    "accuracy.stability": (accuracy.stability, "misses"),
    "accuracy.impossible": (accuracy.impossible, "honest"),
    "outliers.residual": (outliers.residual, "sizes"),
    "outliers.values": (outliers.values, "table"),
}
# The checks that a few wild rows can set off.
SWAYED_BY_ROWS = ("accuracy.", "residuals.", "confounding.", "collinearity.", "data.codes", "data.left_out")


def run_checks(evidence: Evidence) -> list[Finding]:
    findings = []
    for check, (run, needs) in CHECKS.items():
        if is_ignored(check, evidence.settings.ignore):
            findings.append(not_run(check, "ignored"))
        elif needs != "table" and evidence.has_proven_leak:
            findings.append(not_run(check, "leak"))
        elif needs in ("misses", "sizes") and evidence.fit.is_exact:
            findings.append(not_run(check, "exact"))
        elif needs == "sizes" and not evidence.fit.model.family.is_linear:
            findings.append(not_run(check, "not_a_number"))
        else:
            findings += run(evidence)
    return _traced_to_placeholders(_traced_to_odd_rows(findings, evidence))


def _traced_to_odd_rows(findings: list[Finding], evidence: Evidence) -> list[Finding]:
    """An alarm that goes away without a few wild rows is their doing, and joins their card."""
    alarms = {finding.check for finding in findings if finding.is_alarm}
    if "outliers.influence" not in alarms or (calm := evidence.without_pulling) is None:
        return findings
    doubted = {check for check in alarms if check.startswith(SWAYED_BY_ROWS)}
    remaining = set()
    if not calm.fit.is_exact:
        again = (finding for check in doubted for finding in CHECKS[check][0](calm))
        remaining = {(finding.check, frozenset(finding.columns)) for finding in again if finding.is_raised}
    return [
        _caused_by(finding, "outliers.influence")
        if finding.check in doubted and (finding.check, frozenset(finding.columns)) not in remaining
        else finding
        for finding in findings
    ]


def _traced_to_placeholders(findings: list[Finding]) -> list[Finding]:
    """A row that is wild for its placeholder needs that cell blanked, and not the row dropped."""
    held = {row for finding in findings if finding.check == "data.placeholder" for row in finding.rows}
    return [
        _caused_by(finding, "data.placeholder")
        if finding.check == "outliers.influence" and finding.is_raised and finding.rows[0] in held
        else finding
        for finding in findings
    ]


def _caused_by(finding: Finding, check: str) -> Finding:
    return replace(finding, cause="rows", facts=finding.facts | {"caused_by": check})


def is_ignored(check: str, ignore: Iterable[str]) -> bool:
    return any(name.removesuffix(".*") in (check, check.partition(".")[0]) for name in ignore)


def refuse_unknown(ignore: Iterable[str]) -> None:
    known = [*CHECKS, *(f"leakage.{kind}" for kind in get_args(Kind))]
    for name in ignore:
        # Drift ids pass, so that one settings file serves a report and its monitoring.
        if not name.startswith("drift") and not any(is_ignored(check, [name]) for check in known):
            raise ReportgenError(f"There is no check {name!r} to ignore. {nearest(name, known)}")
