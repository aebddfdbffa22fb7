"""Is a straight line enough? Curves, codes, interactions and a trend left in the residuals."""

from collections.abc import Callable
from dataclasses import asdict

from reportgen.checks.evidence import Evidence, or_passed
from reportgen.findings import Finding, Status, not_run
from reportgen.fit import Pattern
from reportgen.fit.effects import effects_of, telling

GAIN_WARNING = 0.10  # if a better shape removes this share of the RMSE, one slope misleads


def curve(evidence: Evidence) -> list[Finding]:
    variables = evidence.design.recipe.variables.values()
    if not any(variable.kind == "number" and not variable.is_flag for variable in variables):
        return [not_run("residuals.curve", "no_numbers")]
    return _findings(evidence, "residuals.curve", "curve", _tried_out)


def interaction(evidence: Evidence) -> list[Finding]:
    if len(evidence.drivers) < 2:
        return [not_run("residuals.interaction", "one_driver")]
    return _findings(evidence, "residuals.interaction", "interaction", _tried_out)


def trend(evidence: Evidence) -> list[Finding]:
    if evidence.design.time is None:
        return [not_run("residuals.trend", "no_time")]
    return _findings(evidence, "residuals.trend", "trend", lambda e, p: {"remedy": e.formula_with(p.terms)})


def codes(evidence: Evidence) -> list[Finding]:
    return _findings(
        evidence, "data.codes", "code", lambda e, p: {"remedy": e.adding("categorical", p.columns)}
    )


def _findings(
    evidence: Evidence, check: str, kind: str, more: Callable[[Evidence, Pattern], dict]
) -> list[Finding]:
    if evidence.patterns is None:
        return [not_run(check, "few_rows")]
    found = []
    for pattern in (pattern for pattern in evidence.patterns if pattern.kind == kind):
        status: Status = "warning" if pattern.gain >= GAIN_WARNING else "note"
        facts = {"gain": pattern.gain, "p_value": pattern.p_value} | more(evidence, pattern)
        cause = "time" if kind == "trend" else ""
        found.append(Finding(check, status, _slope_first(evidence, pattern), facts=facts, cause=cause))
    return or_passed(check, found)


def _slope_first(evidence: Evidence, pattern: Pattern) -> list[str]:
    """An interaction reads best as a number's slope within each level."""
    variables = evidence.design.recipe.variables
    stepped = {name for name, variable in variables.items() if variable.levels or variable.is_flag}
    return sorted(pattern.columns, key=stepped.__contains__)


def _tried_out(evidence: Evidence, pattern: Pattern) -> dict:
    """Fit the remedy, to say what the slopes then are and what it gains on unseen rows."""
    trial = evidence.trial(pattern.terms)
    column, *partner = _slope_first(evidence, pattern)
    return {
        "effects": [asdict(effect) for effect in telling(trial, column, effects_of(trial, column, *partner))],
        "miss_cut": evidence.miss_cut(trial),
        "remedy": evidence.formula_with(pattern.terms),
    }
