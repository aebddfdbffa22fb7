"""The index of a batch: a page for people and a CSV file for machines."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reportgen.batch.differences import Difference, differences, effects_by_change
from reportgen.batch.jobs import Outcome
from reportgen.batch.ledger import INDEX_FILES
from reportgen.output import write_bytes
from reportgen.questions.changes import Change
from reportgen.render.charts.shapes import Chart, Guide, Ranges
from reportgen.render.page import compose
from reportgen.render.questions import Answers
from reportgen.render.rows import write_rows
from reportgen.render.text import printable
from reportgen.render.wording import Words
from reportgen.settings import Settings

COLUMNS = [
    "name",
    "verdict",
    "target",
    "rows",
    "r2",
    "rmse",
    "mae",
    "top_driver",
    "chief_warning",
    "error",
    "files",
]
CHART_SEGMENTS = 30
EFFECT_COLUMNS = 3  # what fits in the table beside the verdicts
LISTED_EFFECTS = 100  # in summary.csv


def summary_table(outcomes: list[Outcome]) -> pd.DataFrame:
    """After the fixed columns come the effects, the focus first, each with the ends of its range."""
    lines = [vars(outcome) | {"files": " ".join(outcome.files)} for outcome in outcomes]
    fixed = pd.DataFrame(lines, columns=COLUMNS)
    effects = {
        f"{_heading(change)}{ending}": [own.get(outcome.name, {}).get(key, np.nan) for outcome in outcomes]
        for change, own in list(effects_by_change(outcomes).items())[:LISTED_EFFECTS]
        for key, ending in (("value", ""), ("low", " low"), ("high", " high"))
    }
    typed = fixed.astype({"rows": "Int64", "r2": float, "rmse": float, "mae": float})
    return pd.concat([typed, pd.DataFrame(effects, index=typed.index)], axis=1)


def _heading(change: Change) -> str:
    if change.level is not None:
        return f"effect of {change.column}: {change.level} vs {change.reference}"
    unit = {"percent": "%", "days": " days"}.get(change.kind, "")
    return f"effect of {change.column}" + (f" +{change.step:g}{unit}" if change.step else "")


def write_index(outcomes: list[Outcome], folder: Path, settings: Settings, by: list[str]) -> None:
    first = next((outcome for outcome in outcomes if outcome.target), Outcome("", "failed"))
    # Tables of their own may differ in target and units.
    columns = [{"name": name, "unit": unit} for name, unit in first.units.items()] if by else []
    words = Words(settings, first.target or "", columns, "chance" if by and first.is_chance else "units")
    answers = Answers.of(words, None)
    found = sorted(differences(outcomes) if by else [], key=lambda own: (not own.is_focus, not own.differs))
    shown = [own for own in found if own.is_focus or own.differs][:EFFECT_COLUMNS] or found[:1]
    page = compose(
        "index.html",
        words,
        {str(i): _chart(words, own) for i, own in enumerate(found)},
        outcomes=outcomes,
        counts=Counter(outcome.verdict for outcome in outcomes),
        by=by,
        where=settings.where,
        attention=[outcome.name for outcome in outcomes if outcome.verdict != "sound" or outcome.error],
        differences=found,
        differing=[own for own in found if own.differs],
        effects=[(own, _cells(answers, own)) for own in shown],
    )
    write_bytes(folder / INDEX_FILES[0], page.html().encode())
    write_rows(summary_table(outcomes), folder / INDEX_FILES[1])


def _cells(answers: Answers, found: Difference) -> dict[str, dict[str, Any]]:
    """For each segment: its effect as text, and the side on which it stands apart from the others."""
    sides = dict.fromkeys(found.higher, "higher") | dict.fromkeys(found.lower, "lower")
    return {
        name: answers.told({"estimate": {"value": value, "low": low, "high": high}})
        | {"side": sides.get(name)}
        for name, value, low, high in zip(found.names, found.values, found.low, found.high, strict=True)
    }


def _chart(words: Words, found: Difference) -> Chart:
    count, half = len(found.names), CHART_SEGMENTS // 2
    shown = np.arange(count) if count <= CHART_SEGMENTS else np.r_[:half, count - half : count]
    scale = 100 if words.told_in == "chance" else 1
    values, low, high = (scale * own[shown] for own in (found.values, found.low, found.high))
    ranges = Ranges([printable(found.names[i]) for i in shown], values, low, high, (low > 0) | (high < 0))
    caption = words.text("batch.caption", d=found, shown=len(shown), of=count)
    axis = words.text("batch.axis", c=found.change)
    return Chart(caption, axis, "", [ranges, Guide("upright", scale * found.pooled)], "wide")
