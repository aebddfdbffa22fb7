"""Boil a report down to its line in the index."""

from dataclasses import asdict
from typing import Any

from reportgen.batch.jobs import Job, Outcome
from reportgen.explain import Effect
from reportgen.questions.changes import Change
from reportgen.render.text import as_text
from reportgen.report import Report


def summarize(job: Job, report: Report) -> Outcome:
    results, trusted = report.results, report.verdict != "unreliable"
    score = results.accuracy.expected
    leader = next((driver for driver in results.drivers if driver.is_clear and trusted), None)
    return Outcome(
        name=job.name,
        verdict=report.verdict,
        target=results.target,
        rows=results.data.rows_used,
        r2=score.r2,
        rmse=score.rmse,
        mae=score.mae,
        top_driver=", ".join(leader.columns) if leader else None,
        chief_warning=next((as_text(card.title) for card in report.cards if card.is_alarm), None),
        effects=_effects(job, report) if trusted else [],
        is_chance=results.model.family == "binomial",
        units={column.name: column.unit or "" for column in results.data.columns},
    )


def _effects(job: Job, report: Report) -> list[dict[str, Any]]:
    """Of the changes that all segments share. A scheme, or a table on its own, has its report's focus."""
    evidence, focus, lines = report._analysis.evidence, report.results.focus, []
    fit, drivers, changes = evidence.fit, evidence.drivers.each, job.changes
    if focus and (focus.scheme or not changes):
        own = focus.effect
        change = Change(focus.column, own.change, own.step, own.level, own.reference)  # type: ignore[arg-type]
        lines.append(_line(change, own, 1.0, is_focus=True))
        changes = tuple(other for other in changes if other.column != focus.column)
    population = evidence.effects.population
    for change in changes:
        # A step means nothing to a code, such as a store's number.
        is_code = change.step and change.column in (*fit.study.start.categorical, *fit.spec.absorbed)
        if (
            not is_code
            and (moves := change.moves(fit))
            and (effect := change.effect(fit, population.totals(*moves)))
        ):
            lines.append(
                _line(change, effect, drivers[change.column].share, change.column == fit.study.focus)
            )
    return lines


def _line(change: Change, effect: Effect, share: float, is_focus: bool) -> dict[str, Any]:
    """Plain values, which the ledger keeps as JSON."""
    estimate = effect.estimate
    figures = {"value": estimate.value, "low": estimate.low, "high": estimate.high}
    return {"change": asdict(change), "share": share, "is_focus": is_focus, **figures}
