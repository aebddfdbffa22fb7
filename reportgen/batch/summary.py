"""Boil a report down to its line in the index."""

from reportgen.batch.jobs import Job, Outcome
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
    )
