"""Were the groups that a scheme reached already drifting away from the others?"""

from reportgen.checks.evidence import Evidence
from reportgen.findings import Finding, not_run
from reportgen.questions.scheme import Panel

CHECK = "confounding.trend"


def earlier_trend(evidence: Evidence) -> list[Finding]:
    panel = Panel.of(evidence.fit, evidence.settings.after)
    if panel is None:
        return [not_run(CHECK, "no_scheme")]
    if not (panel.drift and panel.effect):
        return [not_run(CHECK, "one_period")]
    facts = {"drift": panel.drift.value, "effect": panel.effect.value}
    return [
        Finding(
            CHECK, "passed" if panel.moved_together else "warning", [evidence.study.focus or ""], facts=facts
        )
    ]
