"""The index of a batch: a page for people and a CSV file for machines."""

from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd

from reportgen.batch.differences import Difference, differences
from reportgen.batch.jobs import Outcome
from reportgen.batch.ledger import INDEX_FILES
from reportgen.output import write_bytes
from reportgen.render.charts.shapes import Chart, Guide, Ranges
from reportgen.render.page import compose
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


def summary_table(outcomes: list[Outcome]) -> pd.DataFrame:
    lines = [vars(outcome) | {"files": " ".join(outcome.files)} for outcome in outcomes]
    return pd.DataFrame(lines, columns=COLUMNS).astype(
        {"rows": "Int64", "r2": float, "rmse": float, "mae": float}
    )


def write_index(outcomes: list[Outcome], folder: Path, settings: Settings, by: str | None) -> None:
    words = Words(settings, next((outcome.target for outcome in outcomes if outcome.target), ""))
    charts = {str(i): _chart(words, found) for i, found in enumerate(differences(outcomes))}
    counts = Counter(outcome.verdict for outcome in outcomes)
    page = compose("index.html", words, charts, outcomes=outcomes, counts=counts, by=by)
    write_bytes(folder / INDEX_FILES[0], page.html().encode())
    write_rows(summary_table(outcomes), folder / INDEX_FILES[1])


def _chart(words: Words, found: Difference) -> Chart:
    count, half = len(found.names), CHART_SEGMENTS // 2
    shown = np.arange(count) if count <= CHART_SEGMENTS else np.r_[:half, count - half : count]
    values, margins = found.values[shown], found.margins[shown]
    names = [printable(found.names[i]) for i in shown]
    ranges = Ranges(names, values, values - margins, values + margins, np.abs(values) > margins)
    caption = words.text("batch.caption", d=found, e=found.effect, shown=len(shown), of=count)
    axis = words.text("batch.axis", d=found, e=found.effect)
    return Chart(caption, axis, "", [ranges, Guide("upright", found.pooled)], "wide")
