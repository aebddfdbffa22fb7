"""Join the remedies of all alarms into one set of options."""

from typing import Any

from reportgen.findings import Finding

# Their remedies answer a question that only the user can: they are offered, but not in the one command.
THE_USERS_CALL = ("data.dates", "data.left_out", "data.separation", "data.strays")
RESCALING = ("accuracy.impossible", "data.target")
# What looks like a curve or a wild row on one scale of the target may be nothing of the kind on another.
BOUND_TO_THE_SCALE = ("formula", "drop_rows")


def joined_remedies(findings: list[Finding], has_dropped: bool) -> dict[str, Any]:
    """A proven leak is settled first, since it makes the other checks meaningless.

    Rows are dropped only once, or the next worst would take their place without end.
    """
    alarms = [
        finding
        for finding in findings
        if finding.is_alarm
        and finding.facts.get("remedy")
        and "caused_by" not in finding.facts
        and finding.check not in THE_USERS_CALL
        and not (has_dropped and finding.check == "outliers.influence")
    ]
    leaks = [finding for finding in alarms if finding.check.startswith("leakage.")]
    if any(leak.status == "critical" for leak in leaks):
        alarms = leaks
    elif any(finding.check in RESCALING for finding in alarms):
        alarms = [
            f for f in alarms if f.check in RESCALING or f.facts["remedy"]["name"] not in BOUND_TO_THE_SCALE
        ]
    options: dict[str, Any] = {}
    for finding in alarms:
        name, value = finding.facts["remedy"]["name"], finding.facts["remedy"]["value"]
        if isinstance(value, list):
            options[name] = list(dict.fromkeys([*options.get(name, []), *value]))
        else:
            options.setdefault(name, value)
    return options
