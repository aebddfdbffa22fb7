"""What a check concludes: an id, a status and facts. The wording comes later, in any language."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict

Status = Literal["critical", "warning", "note", "passed", "not_run"]
Verdict = Literal["sound", "caution", "unreliable"]
WORST_FIRST: tuple[Status, ...] = ("critical", "warning", "note", "passed", "not_run")
ALARMS, RAISED = WORST_FIRST[:2], WORST_FIRST[:3]


class Remedy(TypedDict):
    """An option, and the value that would settle a finding."""

    name: str
    value: Any


@dataclass(frozen=True)
class Finding:
    """The outcome of one check.

    `facts` holds plain JSON values. Findings with the same non-empty `cause` share a card in the
    report. `message` is empty until a report words the finding.
    """

    check: str
    status: Status
    columns: list[str] = field(default_factory=list)
    rows: list[Hashable] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)
    cause: str = ""
    message: str = ""

    @property
    def is_alarm(self) -> bool:
        return self.status in ALARMS

    @property
    def is_raised(self) -> bool:
        return self.status in RAISED


def not_run(check: str, reason: str) -> Finding:
    return Finding(check, "not_run", facts={"reason": reason})


def graded(size: float, note: float, warning: float) -> Status:
    """The status of an effect whose size is judged against two thresholds."""
    return "warning" if size >= warning else "note" if size >= note else "passed"


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda finding: WORST_FIRST.index(finding.status))


def verdict_of(findings: Iterable[Finding]) -> Verdict:
    statuses = {finding.status for finding in findings}
    return "unreliable" if "critical" in statuses else "caution" if "warning" in statuses else "sound"
