"""Would refinement change a model that was left as typed? Its edits are these findings' remedies."""

from dataclasses import asdict

import numpy as np

from reportgen.checks.evidence import GAIN_NOTE, GAIN_WARNING, Evidence, or_passed, rmse_gain
from reportgen.explain import Driver, Effects
from reportgen.explain.drivers import in_detail
from reportgen.findings import Finding, graded, not_run
from reportgen.refine import Step
from reportgen.refine.walk import SHAPE_ROWS

MOST = 5  # findings of one check; each is tried out in a fit of its own


def curve(evidence: Evidence) -> list[Finding]:
    if not any(
        variable.kind == "number" and not variable.is_flag
        for variable in evidence.fit.recipe.variables.values()
    ):
        return [not_run("residuals.curve", "no_numbers")]
    return _findings(evidence, "residuals.curve", ("curve", "log", "step"))


def interaction(evidence: Evidence) -> list[Finding]:
    if len(evidence.fit.columns) < 2:
        return [not_run("residuals.interaction", "one_driver")]
    return _findings(evidence, "residuals.interaction", ("interaction",))


def trend(evidence: Evidence) -> list[Finding]:
    if evidence.study.time is None:
        return [not_run("residuals.trend", "no_time")]
    return _findings(evidence, "residuals.trend", ("trend", "season"))


def codes(evidence: Evidence) -> list[Finding]:
    return _findings(evidence, "data.codes", ("code",))


def group(evidence: Evidence) -> list[Finding]:
    if not (evidence.study.repeating or evidence.study.group):
        return [not_run("confounding.group", "no_group")]
    return _confounders(evidence, "confounding.group", ("group",))


def season(evidence: Evidence) -> list[Finding]:
    if evidence.study.time is None:
        return [not_run("confounding.season", "no_time")]
    return _confounders(evidence, "confounding.season", ("season", "trend"))


def _confounders(evidence: Evidence, check: str, kinds: tuple[str, ...]) -> list[Finding]:
    if evidence.steps is None:
        return [not_run(check, "few_rows")]
    found = []
    for step in (step for step in evidence.steps if step.edit.kind in kinds):
        if change := evidence.confounded(step):
            facts = change | {"cycle": _cycle(step), "remedy": evidence.formula_with()}
            cause = "" if step.edit.kind == "group" else "time"
            found.append(
                Finding(check, "warning", [change["column"], *step.edit.columns], facts=facts, cause=cause)
            )
    return or_passed(check, found, is_allowed_for=evidence.is_refined)


def _findings(evidence: Evidence, check: str, kinds: tuple[str, ...]) -> list[Finding]:
    if evidence.steps is None or np.count_nonzero(~evidence.study.split.is_test) < SHAPE_ROWS:
        return [not_run(check, "few_rows")]
    steps = [step for step in evidence.steps if step.edit.kind in kinds and rmse_gain(step) >= GAIN_NOTE]
    found = []
    for step in sorted(steps, key=lambda step: -step.gain)[:MOST]:
        facts = {"gain": rmse_gain(step), "p_value": step.p_value, "remedy": evidence.formula_with(step.edit)}
        columns, is_time = _slope_first(evidence, step), step.edit.kind in ("trend", "season")
        facts |= {"cycle": _cycle(step)} if is_time else _tried_out(evidence, step, columns)
        status = graded(rmse_gain(step), GAIN_NOTE, GAIN_WARNING)
        found.append(Finding(check, status, columns, facts=facts, cause="time" if is_time else ""))
    return or_passed(check, found, is_allowed_for=evidence.is_refined)


def _cycle(step: Step) -> str | None:
    return next(
        (str(part.argument) for term in step.edit.added for part in term if part.function == "season"), None
    )


def _slope_first(evidence: Evidence, step: Step) -> list[str]:
    """An interaction reads best as a number's slope within each level."""
    variables = evidence.fit.recipe.variables
    stepped = {name for name, variable in variables.items() if variable.levels or variable.is_flag}
    return sorted(step.edit.columns, key=lambda name: name in stepped or name == evidence.study.time)


def _tried_out(evidence: Evidence, step: Step, columns: list[str]) -> dict:
    """Fit the remedy, to say what the effects then are and what it gains on unseen rows."""
    effects, (column, *partner) = Effects(evidence.trial(step.edit)), columns
    driver = Driver(
        [column], effects.form(column), 0.0, None, effects.of(column), partner=next(iter(partner), None)
    )
    driver = in_detail(effects, driver)
    return {
        "effects": [asdict(effect) for effect in driver.by_partner or driver.spans or driver.effects],
        "profiles": [asdict(profile) for profile in driver.profiles],
        "miss_cut": evidence.miss_cut(step.edit),
    }
