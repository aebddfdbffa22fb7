"""Is the table itself fit for the job?"""

import re

import numpy as np

from reportgen.checks.evidence import LISTED_ROWS, Evidence, or_passed
from reportgen.design.variables import as_numbers, glance
from reportgen.findings import Finding, Status, graded, not_run

# Share of rows lost to blanks. Fewer are a warning too if their target differs.
LOST_WARNING, LOST_AND_DIFFERENT = 0.2, 0.05
DIFFERENT = 0.3  # standard deviations of the target between the lost rows and the kept
STRAYS_WARNING = 0.05  # share of a column; this many unreadable cells are no slip
PLACEHOLDER = re.compile(r"-(1|9+[0-9]?|[1-9]00+|([1-9])\2\2+)|9{2,}[78]?|8{3,}|7{3,}")
# Share of rows at the target's very end, where neighbouring values are far rarer.
CAPPED_NOTE, CAPPED_WARNING = 0.02, 0.1
# Rows for each term. With fewer, effects are mostly chance.
ROWS_NOTE, ROWS_WARNING = 10, 4
FEW_ROWS = 20
UNSEEN_WARNING = 0.2  # share of test rows


def blanks(evidence: Evidence) -> list[Finding]:
    design, frame = evidence.design, evidence.design.table.frame
    target = as_numbers(frame[design.target.name])
    lost = np.ones(len(frame), dtype=bool)
    lost[design.positions] = lost[design.dropped] = False
    if not lost.any():
        return [Finding("data.blanks", "passed")]
    names = [design.target.name, *(n for n, v in design.recipe.variables.items() if v.kind != "category")]
    counts = {name: int(frame[name][lost].isna().sum()) for name in names}
    counts = {name: n for name, n in sorted(counts.items(), key=lambda item: -item[1]) if n}
    # A row without a target could never be used, so it is only the others that a blank costs.
    theirs = target[lost & np.isfinite(target)]
    share = len(theirs) / (len(theirs) + len(design))
    gap = abs(theirs.mean() - design.target.mean) / design.target.sd if len(theirs) else 0
    differ = bool(gap >= max(DIFFERENT, 3 / max(len(theirs), 1) ** 0.5))
    many = share >= LOST_WARNING or (differ and share >= LOST_AND_DIFFERENT)
    worst = next((name for name in counts if name != design.target.name), None)
    facts = {
        "count": int(lost.sum()),
        "share": float(lost.mean()),
        "by_column": counts,
        "differ": differ,
        "lost_mean": float(theirs.mean()) if len(theirs) else None,
        "kept_mean": design.target.mean,
        "remedy": evidence.adding("exclude", [worst]) if worst else None,
    }
    rows = design.table.rows[np.flatnonzero(lost)[:LISTED_ROWS]].tolist()
    return [Finding("data.blanks", "warning" if many else "note", list(counts), rows, facts, cause="blanks")]


def strays(evidence: Evidence) -> list[Finding]:
    design, findings = evidence.design, []
    for name in dict.fromkeys([design.target.name, *design.recipe.columns, *filter(None, [design.time])]):
        if cells := design.table.columns[name].strays:
            rows = [row for rows in cells.values() for row in rows]
            status: Status = (
                "warning" if len(rows) >= max(STRAYS_WARNING * len(design.table.rows), 5) else "note"
            )
            facts = {"count": len(rows), "cells": list(cells)[:5]}
            findings.append(Finding("data.strays", status, [name], rows[:LISTED_ROWS], facts, cause="blanks"))
    return or_passed("data.strays", findings)


def dates(evidence: Evidence) -> list[Finding]:
    design = evidence.design
    columns = [design.table.columns[name] for name in {design.time, *design.recipe.columns} if name]
    if not any(column.kind == "date" for column in columns):
        return [not_run("data.dates", "no_time")]
    findings = []
    for column in sorted(
        (column for column in columns if column.order_assumed), key=lambda column: column.name
    ):
        pattern = column.date_format or ""
        day_first = pattern.find("%d") < pattern.find("%m")
        facts = {"day_first": day_first, "remedy": {"name": "day_first", "value": not day_first}}
        findings.append(Finding("data.dates", "warning", [column.name], facts=facts))
    return or_passed("data.dates", findings)


def numbers(evidence: Evidence) -> list[Finding]:
    """What the reader could not settle about a column that the user has not left out."""
    design, findings = evidence.design, []
    for name, column in design.table.columns.items():
        role = design.roles[name]
        if column.mixed_units and role.reason not in ("excluded", "not_listed", "id"):
            facts = {
                "cells": list(column.mixed_units.values())[:3],
                "remedy": evidence.adding("exclude", [name]),
            }
            findings.append(Finding("data.units", "warning", [name], facts=facts))
        elif column.decimal_assumed and role.role in ("target", "predictor"):
            findings.append(
                Finding(
                    "data.units", "note", [name], facts={"assumed": column.decimal_assumed}, cause="marks"
                )
            )
    return or_passed("data.units", findings)


def placeholders(evidence: Evidence) -> list[Finding]:
    design = evidence.design
    found: dict[float, dict[str, np.ndarray]] = {}
    for variable in [design.target, *design.recipe.variables.values()]:
        for value in (variable.low, variable.high) if variable.kind == "number" else ():
            if PLACEHOLDER.fullmatch(f"{value:.15g}"):
                cells = as_numbers(design.cells(variable.name))
                if _stands_apart(value, cells):
                    found.setdefault(value, {})[variable.name] = cells == value
    findings = []
    for value, columns in found.items():
        rows = np.flatnonzero(np.any(list(columns.values()), axis=0))
        facts = {"value": value, "count": len(rows), "remedy": evidence.adding("missing", [f"{value:.15g}"])}
        findings.append(Finding("data.placeholder", "warning", list(columns), evidence.labels(rows), facts))
    return or_passed("data.placeholder", findings)


def _stands_apart(value: float, cells: np.ndarray) -> bool:
    others, count = cells[cells != value], np.count_nonzero(cells == value)
    if len(np.unique(glance(others))) < 4:
        return False
    low, high = others.min(), others.max()
    gap = max(low - value, value - high)
    on_a_scale = value == -1 and low == 0 and (high <= 10 or 3 * np.count_nonzero(others == 0) + 5 >= count)
    if value < 0 <= low and count > 1 and not on_a_scale:
        return True  # the only negative value in a column of amounts
    return bool(gap > (high - low) * (0.5 if count > 2 else 2))


def two_values(evidence: Evidence) -> list[Finding]:
    target, actual = evidence.design.target, evidence.design.actual
    if np.any((actual > target.low) & (actual < target.high)):
        return [Finding("data.target", "passed")]
    return [Finding("data.target", "warning", [target.name], facts={"low": target.low, "high": target.high})]


def capped(evidence: Evidence) -> list[Finding]:
    design, actual = evidence.design, evidence.design.actual
    values, counts = np.unique(glance(actual), return_counts=True)
    if len(values) < FEW_ROWS:
        return [not_run("data.capped", "few_values")]
    findings = []
    for end, value, beside in (
        ("top", design.target.high, counts[-6:-1]),
        ("bottom", design.target.low, counts[1:6]),
    ):
        count = int(np.count_nonzero(actual == value))
        status = graded(count / len(actual), CAPPED_NOTE, CAPPED_WARNING)
        if status != "passed" and count >= 5 and count / len(actual) >= 4 * beside.max() / counts.sum():
            facts = {"end": end, "value": value, "count": count, "share": count / len(actual)}
            findings.append(Finding("data.capped", status, [design.target.name], facts=facts))
    return or_passed("data.capped", findings)


def size(evidence: Evidence) -> list[Finding]:
    design, terms = evidence.design, max(evidence.fit.df_model, 1)
    status: Status = "passed"
    if len(design) < max(ROWS_WARNING * terms, FEW_ROWS) and evidence.fit.df_resid < 10 * FEW_ROWS:
        status = "warning"
    elif len(design) < ROWS_NOTE * terms:
        status = "note"
    facts = {"rows": len(design), "terms": terms, "wanted": max(ROWS_NOTE * terms, FEW_ROWS)}
    return [Finding("data.size", status, facts=facts | {"has_test": design.split.has_test})]


def unseen_levels(evidence: Evidence) -> list[Finding]:
    design, test = evidence.design, evidence.design.split.is_test
    categories = [variable for variable in design.recipe.variables.values() if variable.levels]
    if not categories or not design.split.has_test:
        return [not_run("data.unseen_levels", "no_test" if categories else "no_categories")]
    findings = []
    for variable in categories:
        codes = design.column(variable.name)
        new = np.bincount(codes[~test], minlength=len(variable.levels)) == 0
        if new.any():
            rows = np.flatnonzero(new[codes])
            facts = {"levels": [variable.levels[i] for i in np.flatnonzero(new)], "count": len(rows)}
            status: Status = "warning" if len(rows) >= max(UNSEEN_WARNING * test.sum(), 5) else "note"
            findings.append(
                Finding("data.unseen_levels", status, [variable.name], evidence.labels(rows), facts, "unseen")
            )
    return or_passed("data.unseen_levels", findings)
