"""Is one level the total of the others, as a national row among regions?"""

import re

import numpy as np
import pandas as pd

from reportgen.checks.evidence import Evidence, or_passed
from reportgen.findings import Finding, Remedy
from reportgen.questions.where import spelled
from reportgen.study import Study

NAMED_TOTAL = re.compile(
    r"total|\b(all|overall|national|nationwide|world|sum|gesamt|insgesamt)\b|全国|全省|全市|全部|合计|总计|总体",
    re.IGNORECASE,
)
MOST_LEVELS = 1_000
MOST_NUMBERS = (
    8  # columns that are added up; the target may be a rate, while a count beside it gives the total
)
ROUNDING = 0.005  # share of a total by which published parts may miss it
AGREEING = 0.9  # share of the dates, or other cells, in which the sum must hold
SURE_SUMS = 3  # fewer sums can hold by chance, so the level's name must agree
TOWERING = 2  # times the next level; parts that overlap or are incomplete add up to no total


def total_level(evidence: Evidence) -> list[Finding]:
    study, columns = evidence.study, evidence.study.table.columns
    labels = [name for name, own in columns.items() if own.kind == "text" and not own.is_personal]
    labels = [name for name in labels if 2 < len(study.table.frame[name].cat.categories) <= MOST_LEVELS]
    numbers = sorted(
        (n for n, c in columns.items() if c.kind == "number"), key=lambda n: n != study.target.name
    )
    found = {
        name: own for name in labels if (own := _total_among(study, name, labels, numbers[:MOST_NUMBERS]))
    }
    given = [f"({evidence.settings.where})"] if evidence.settings.where else []
    where = " and ".join(given + [spelled(name, "!=", level) for name, (level, _) in found.items()])
    findings = []
    for name, (level, summed) in found.items():
        rows = np.flatnonzero(study.cells(name) == level)
        facts = {
            "level": level,
            "count": len(rows),
            "summed": summed,
            "remedy": Remedy(name="where", value=where),
        }
        findings.append(Finding("data.total", "warning", [name], evidence.labels(rows), facts))
    return or_passed("data.total", findings)


def _total_among(
    study: Study, name: str, labels: list[str], numbers: list[str]
) -> tuple[str, str | None] | None:
    """The level, and the column in which the others add up to it."""
    cells = study.cells(name)
    codes, levels = cells.cat.codes.to_numpy().astype(np.intp) + 1, ["", *cells.cat.categories]
    counts = np.bincount(codes)
    if np.count_nonzero(counts[1:]) < 3:
        return None
    for number in numbers:
        values = np.nan_to_num(study.cells(number).to_numpy())
        sums = np.bincount(codes, values)
        top = 1 + int(np.argmax(sums[1:]))
        is_named, rest = bool(NAMED_TOTAL.search(levels[top])), sums[1:].sum() - sums[top]
        if (
            sums[top] <= 0 or counts[top] > counts[1:].sum() / 3 + 1
        ):  # a merely common level has a large sum too
            continue
        if abs(sums[top] - rest) < (1 - AGREEING) * sums[top]:
            others = [other for other in (study.time, *labels) if other and other != name]
            for keys in ([], others[:1], others):
                held = _sums_hold(
                    study, keys, values * (codes == top), values * ((codes != top) & (codes > 0))
                )
                if held.mean() >= AGREEING and (is_named or held.sum() >= SURE_SUMS):
                    return levels[top], number
        means = sums / np.maximum(counts, 1)
        if is_named and number == study.target.name and means[top] >= TOWERING * np.delete(means, top).max():
            return levels[top], None
    return None


def _sums_hold(study: Study, keys: list[str], total: np.ndarray, parts: np.ndarray) -> np.ndarray:
    """For each cell of the `keys` that has a total, whether its parts add up to it."""
    frame = pd.DataFrame({"total": total, "parts": parts})
    sums = frame.groupby([study.cells(key) for key in keys] or np.zeros(len(frame)), observed=True).sum()
    sums = sums[sums["total"] > 0]
    return np.atleast_1d(
        np.isclose(sums["parts"], sums["total"], rtol=ROUNDING, atol=0) if len(sums) else False
    )
