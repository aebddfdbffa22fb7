"""Boil a report down to its line in the index."""

from typing import Any

import numpy as np

from reportgen.batch.jobs import Job, Outcome
from reportgen.checks import Evidence
from reportgen.fit.effects import round_step
from reportgen.render.text import as_text
from reportgen.report import Report

COMPARED_LEVELS = 8


def summarize(job: Job, report: Report) -> Outcome:
    evidence = report._analysis.evidence
    score, trusted = evidence.accuracy.headline, report.verdict != "unreliable"
    leader = next((story for story in evidence.stories if story.is_clear and trusted), None)
    return Outcome(
        name=job.name,
        verdict=report.verdict,
        target=evidence.design.target.name,
        rows=len(evidence.design),
        r2=score.r2,
        rmse=score.rmse,
        mae=score.mae,
        top_driver=", ".join(leader.columns) if leader else None,
        chief_warning=next((as_text(card.title) for card in report.cards if card.is_alarm), None),
        effects=_effects(evidence, job.references) if job.references is not None and trusted else [],
    )


def _effects(evidence: Evidence, references: dict[str, str]) -> list[dict[str, Any]]:
    """Effects that mean the same in every segment: per unit of a number, or against a common level."""
    fit, recipe, found = evidence.fit, evidence.design.recipe, []
    changes: list[tuple[float, float, dict[str, Any]]]
    for driver in evidence.drivers:
        name, variable = driver.column, recipe.variables[driver.column]
        shared = {"column": name, "share": driver.share, "logged": bool(recipe.target.function)}
        if evidence.collinearity.is_number(name):
            changes = [
                (0.0, 1.0, {"level": None, "step": round_step(variable), "days": variable.kind == "date"})
            ]
        elif references.get(name) in variable.levels and len(variable.levels) <= COMPARED_LEVELS:
            start = variable.levels.index(references[name])
            changes = [
                (start, end, {"level": level, "reference": references[name], "step": 1})
                for end, level in enumerate(variable.levels)
                if end != start
            ]
        else:
            continue
        before, after = (recipe.at(name, np.array([change[side] for change in changes])) for side in (0, 1))
        for change, estimate in zip(changes, fit.estimates(after - before), strict=True):
            found.append(
                shared | change[2] | {"value": estimate.value, "margin": estimate.high - estimate.value}
            )
    return found
