"""Is the model still as accurate as when it was saved, and is a challenger better?"""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from reportgen.findings import Finding, Status, not_run
from reportgen.scoring.course import SURPRISE, Course, Losses, Stretch, course_of, runs
from reportgen.scoring.observed import Observed
from reportgen.scoring.saved import SavedModel
from reportgen.settings import Settings
from reportgen.validate import Score, is_really_better

MIN_ROWS = 10
BATCHES = 5
LARGE = 4  # times the usual miss over all rows; a rise that did this was no mere spike
STATUS: dict[str, Status] = {"holds": "passed", "spike": "note", "recovered": "note", "slight": "note"}


def accuracy(seen: Observed, settings: Settings) -> Finding:
    """Have the misses grown?"""
    baseline, score, needed = seen.model.baseline, seen.score(), settings.retrain_periods
    losses = seen.losses(settings.retrain_ratio)
    course = course_of(losses, needed)
    if course.case in ("holds", "ended", "running"):
        course = _long_run(seen, losses, settings, course)
    case: str = course.case
    if case == "ended" and _times_usual(seen, losses, None) >= LARGE:
        case = "large"
    elif course.stretch and case == "ended":
        case = "recovered" if len(course.stretch) >= needed else "spike"
    elif course.stretch and case == "running" and len(course.stretch) >= needed:
        case = "retrain"
    facts = {
        "case": case,
        "retrain": case in ("retrain", "recurring"),
        "now": asdict(score),
        "baseline": asdict(baseline),
        "limit": settings.retrain_ratio * baseline.rmse,
        "ratio": score.rmse / baseline.rmse if baseline.rmse else None,
        "needed": needed,
        "times": _times_usual(seen, losses, course.stretch),
        "rises": course.rises,
        "is_chance": seen.is_chance,
    }
    return Finding("drift.accuracy", STATUS.get(case, "warning"), facts=facts | _run(seen, course.stretch))


def bias(seen: Observed, settings: Settings) -> Finding:
    """Do the misses lean to one side?"""
    leans = seen.leans
    course = course_of(leans, settings.retrain_periods)
    case: str = "spike" if course.case == "ended" else course.case
    if case == "holds" and leans.p_value(0, leans.count) < SURPRISE:
        case = "slight"
    stretch = course.stretch
    if stretch and case == "running" and _is_throughout(seen, stretch):
        stretch = Stretch(0, leans.count)
    actual, expected = (seen.average(own, stretch) for own in (seen.actual, seen.predicted))
    facts = {
        "case": case,
        "actual": actual,
        "expected": expected,
        "gap": actual - expected,
        "share": seen.share_of(actual - expected, expected),
        "is_throughout": stretch is None or len(stretch) == leans.count,
        "rises": course.rises,
        "is_chance": seen.is_chance,
    }
    return Finding("drift.bias", STATUS.get(case, "warning"), facts=facts | _run(seen, stretch))


def limits(seen: Observed, settings: Settings) -> np.ndarray:
    """The RMSE that is too high in each period. One with high predictions is allowed its larger misses."""
    baseline = seen.model.baseline
    allowance = np.maximum(seen.by_period(seen.usual_miss), baseline.mae)
    return settings.retrain_ratio * allowance * (baseline.rmse / baseline.mae if baseline.mae else 1)


def _long_run(seen: Observed, losses: Losses, settings: Settings, course: Course) -> Course:
    """The rule of so many periods in a row above the limit. One yes or no a day passes it by chance."""
    if seen.periods is None or seen.is_chance:
        return course
    is_high = seen.by_period(((seen.actual - seen.predicted) / limits(seen, settings)[seen.periods]) ** 2) > 1
    needed = settings.retrain_periods
    lasting = [run for run in runs(is_high) if len(run) >= needed]
    if not lasting:
        return course
    after = is_high[lasting[-1].end :]
    if len(after) >= needed and after.mean() < 0.5:
        return Course("ended", lasting[-1], 1) if course.case == "holds" else course
    if course.case == "running" and course.stretch and len(course.stretch) >= needed:
        return course
    return Course("running", Stretch(lasting[-1].start, losses.count), 1)


def _is_throughout(seen: Observed, stretch: Stretch) -> bool:
    """Whether the periods before a stretch lean so alike that its start is only the search's pick."""
    leans = seen.leans
    if not stretch.start:
        return True
    before, during = leans.mean(0, stretch.start), leans.mean(stretch.start, stretch.end)
    return bool(before / during > 0.5 or abs(during - before) < 2 * leans.error(0, stretch.start, False)[0])


def _times_usual(seen: Observed, losses: Losses, stretch: Stretch | None) -> float:
    """The typical miss, or for a yes or no the log loss, over that to expect of these rows."""
    if seen.is_chance:
        stretch = stretch or Stretch(0, losses.count)
        return float(losses.mean(stretch.start, stretch.end) / losses.usual.mean)
    return seen.average(np.abs(seen.actual - seen.predicted), stretch) / seen.average(
        seen.usual_miss, stretch
    )


def _run(seen: Observed, stretch: Stretch | None) -> dict[str, Any]:
    if stretch is None or seen.periods is None:
        return {}
    score, first, last = seen.score(stretch), seen.moments[stretch.start], seen.moments[stretch.end - 1]
    run = {"first": first, "last": last, "periods": len(stretch), "since": len(seen.moments) - stretch.end}
    return {
        "run": run | {"rows": score.rows, "rmse": score.rmse, "mae": score.mae, "log_loss": score.log_loss}
    }


def challenger(seen: Observed, rival: np.ndarray) -> Finding:
    """`rival` holds its prediction for each row of the table. A win must hold in most stretches of time."""
    new = rival[seen.positions]
    order = np.arange(len(seen)) if seen.periods is None else np.argsort(seen.periods, kind="stable")
    rows = order[np.isfinite(new[order])]
    if len(rows) < MIN_ROWS:
        return not_run("drift.challenger", "few_rows")
    actual, old, new, weights = seen.actual[rows], seen.predicted[rows], new[rows], seen.weights[rows]
    judged = (np.arange(len(rows)) * BATCHES // len(rows), weights, seen.is_chance)
    case = "better" if is_really_better(actual, new, old, *judged) else "same"
    case = "worse" if is_really_better(actual, old, new, *judged) else case
    facts = {
        "case": case,
        "current": asdict(Score.of(actual, old, weights, seen.is_chance)),
        "challenger": asdict(Score.of(actual, new, weights, seen.is_chance)),
    }
    return Finding("drift.challenger", "note", facts=facts)


def seen_before(
    models: dict[str, SavedModel], when: pd.Series | None, checksum: str | None, rows: int
) -> list[Finding]:
    """Rows from a model's training period flatter it."""
    findings = []
    for role, model in models.items():
        training = model.training
        count = rows if checksum and checksum == training.checksum else 0
        if not count and when is not None and training.last is not None:
            dated = pd.api.types.is_datetime64_any_dtype(when)
            if dated == isinstance(training.last, str):
                count = int(when.between(training.first, training.last).sum())
        if count:
            facts = {"model": role, "count": count, "share": count / rows}
            status: Status = "warning" if len(models) > 1 else "note"
            findings.append(Finding("drift.overlap", status, facts=facts, cause="overlap"))
    if not findings and (when is None or any(model.training.last is None for model in models.values())):
        return [not_run("drift.overlap", "no_time")]
    return findings or [Finding("drift.overlap", "passed")]
