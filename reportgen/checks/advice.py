"""Join the remedies of all alarms into one set of options."""

from typing import Any

from reportgen.findings import Finding

# Their remedies answer a question that only the user can: they are offered, but not in the one command.
THE_USERS_CALL = ("data.dates", "data.left_out", "data.separation")


def joined_remedies(findings: list[Finding]) -> dict[str, Any]:
    """A leak is settled first, since it makes the other checks meaningless."""
    alarms = [f for f in findings if f.is_alarm and f.facts.get("remedy") and "caused_by" not in f.facts]
    leaks = [finding for finding in alarms if finding.check.startswith("leakage.")]
    options: dict[str, Any] = {}
    for finding in leaks if any(leak.status == "critical" for leak in leaks) else alarms:
        name, value = finding.facts["remedy"]["name"], finding.facts["remedy"]["value"]
        if finding.check in THE_USERS_CALL:
            continue
        if isinstance(value, list):
            options[name] = list(dict.fromkeys([*options.get(name, []), *value]))
        elif name not in options or finding.check == "accuracy.impossible":  # its formula holds the others'
            options[name] = value
    return options
