"""Do some rows stand for more cases than others?"""

import re

import numpy as np
from scipy import special

from reportgen.checks.evidence import MIN_ROWS, SURPRISE, Evidence, or_passed
from reportgen.findings import Finding, Remedy, not_run
from reportgen.spec.variables import as_numbers, glance

# Typical miss of the rows with few cases over that of the rows with many; less will do if the name agrees.
SHRINKS, SHRINKS_IF_NAMED = 3.0, 2.0
COUNT_NAME = re.compile(r"^n$|^n_|_n$|count|cases|size|num|sample|respond|visit|weight|pop|数", re.IGNORECASE)
WIDE = 5  # largest count over smallest; weights that differ less change little


def suggested(evidence: Evidence) -> list[Finding]:
    """An average of many cases is missed by less than an average of few, by the root of their number."""
    study, rows = evidence.study, glance(evidence.study.sample)
    if study.weights is not None or len(rows) < MIN_ROWS:
        return [not_run("data.weights", "few_rows" if study.weights is None else "weighted")]
    sizes, found = np.abs(evidence.fit.standardized[rows]), []
    for name, column in study.table.columns.items():
        role = study.roles[name]
        if column.kind != "number" or role.role not in ("predictor", "left_out") or role.reason == "excluded":
            continue
        counts = as_numbers(study.cells(name).iloc[rows])
        if not (counts.min() >= 1 and counts.max() >= WIDE * counts.min()) or np.any(counts % 1):
            continue
        low, high = np.quantile(counts, [1 / 3, 2 / 3])
        few, many = sizes[counts <= low], sizes[counts >= high]
        error = np.sqrt(few.var() / len(few) + many.var() / len(many))
        ratio = float(few.mean() / (many.mean() or np.inf))
        is_real = few.mean() - many.mean() > -special.ndtri(SURPRISE) * error
        if is_real and ratio >= (SHRINKS_IF_NAMED if COUNT_NAME.search(name) else SHRINKS):
            facts = {"ratio": ratio, "remedy": Remedy(name="weights", value=name)}
            found.append(Finding("data.weights", "note", [name], facts=facts))
    return or_passed("data.weights", sorted(found, key=lambda finding: -finding.facts["ratio"])[:1])
