"""Is the table itself fit for the job?"""

import numpy as np

from reportgen.checks.evidence import LISTED_ROWS, Evidence, or_passed
from reportgen.findings import Finding, Remedy, Status, graded, not_run
from reportgen.spec.variables import RARE_ROWS, as_levels, as_numbers, glance

# Share of rows lost to blanks. Fewer are a warning too if their target differs.
LOST_WARNING, LOST_AND_DIFFERENT = 0.2, 0.05
DIFFERENT = 0.3  # standard deviations of the target between the lost rows and the kept
STRAYS_WARNING = 0.05  # share of a column; this many unreadable cells are no slip
# Share of rows at the target's very end, where neighbouring values are far rarer.
CAPPED_NOTE, CAPPED_WARNING = 0.02, 0.1
# Rows for each term. With fewer, effects are mostly chance.
ROWS_NOTE, ROWS_WARNING = 10, 4
FEW_ROWS = 20
LIMITS_WARNING = 0.4  # share of a column; so many guessed values can tilt its slope
UNSEEN_WARNING = 0.2  # share of test rows


def blanks(evidence: Evidence) -> list[Finding]:
    study, frame = evidence.study, evidence.study.table.frame
    lost = np.ones(len(frame), dtype=bool)
    lost[study.positions] = lost[study.dropped] = False
    numbers = [
        name for name, variable in evidence.fit.recipe.variables.items() if variable.kind != "category"
    ]
    filled = {name: evidence.fit.recipe.variables[name].blanks for name in evidence.fit.recipe.fills}
    if not lost.any():
        return [Finding("data.blanks", "passed", facts={"filled": filled})]
    names = [study.target.name, *filter(None, map(study.column_for, ("weights", "exposure"))), *numbers]
    counts = {name: int(frame[name][lost].isna().sum()) for name in names if name not in filled}
    counts = {name: n for name, n in sorted(counts.items(), key=lambda item: -item[1]) if n}
    # A row without a target could never be used, so it is only the others that a blank costs.
    target = as_numbers(frame[study.target.name])
    costly = lost & np.isfinite(target)
    theirs = target[costly]
    share = len(theirs) / (len(theirs) + len(study))
    gap = abs(theirs.mean() - study.target.mean) / study.target.sd if len(theirs) else 0
    differ = bool(gap >= max(DIFFERENT, 3 / max(len(theirs), 1) ** 0.5))
    vanished = _vanished(evidence, costly)
    many = share >= LOST_WARNING or (differ and share >= LOST_AND_DIFFERENT) or bool(vanished)
    can_keep = len(theirs) and not evidence.spec.keeps_blanks
    facts = {
        "count": int(lost.sum()),
        "share": float(lost.mean()),
        "by_column": counts,
        "filled": filled,
        "differ": differ,
        "lost_mean": float(theirs.mean()) if len(theirs) else None,
        "kept_mean": study.target.mean,
        "vanished": vanished,
        "remedy": Remedy(name="blanks", value="keep") if can_keep else None,
    }
    rows = study.table.rows[np.flatnonzero(lost)[:LISTED_ROWS]].tolist()
    return [Finding("data.blanks", "warning" if many else "note", list(counts), rows, facts, cause="blanks")]


def _vanished(evidence: Evidence, lost: np.ndarray) -> list[dict]:
    """The segments that lose every row."""
    study, found = evidence.study, []
    for name, column in study.table.columns.items() if lost.any() else ():
        is_label = column.kind in ("text", "boolean") or name in study.start.categorical
        if is_label and not column.is_personal and study.roles[name].reason not in ("excluded", "id"):
            codes, levels = as_levels(study.table.frame[name])
            gone = np.bincount(codes[lost], minlength=len(levels))
            gone[codes[study.positions]] = 0
            whole = np.argsort(-gone, kind="stable")[: np.count_nonzero(gone >= RARE_ROWS)]
            if len(whole):
                found.append(
                    {
                        "column": name,
                        "levels": [levels[i] for i in whole[:10]],
                        "count": len(whole),
                        "rows": int(gone[whole].sum()),
                    }
                )
    return sorted(found, key=lambda own: -own["rows"])[:3]


def limits(evidence: Evidence) -> list[Finding]:
    """Cells such as <5 say only on which side of a limit the value lies."""
    study, findings = evidence.study, []
    for column in (study.table.columns[name] for name in (study.target.name, *evidence.spec.columns)):
        if count := column.below_limit + column.above_limit:
            facts = {
                "below": column.below_limit,
                "above": column.above_limit,
                "share": count / len(study.table.rows),
            }
            status = graded(facts["share"], 0, LIMITS_WARNING)
            findings.append(Finding("data.limits", status, [column.name], facts=facts))
    return or_passed("data.limits", findings)


def strays(evidence: Evidence) -> list[Finding]:
    study, findings = evidence.study, []
    for name in dict.fromkeys([study.target.name, *evidence.spec.columns, *filter(None, [study.time])]):
        if cells := study.table.columns[name].strays:
            rows = [row for rows in cells.values() for row in rows]
            status: Status = (
                "warning" if len(rows) >= max(STRAYS_WARNING * len(study.table.rows), 5) else "note"
            )
            facts = {"count": len(rows), "cells": list(cells)[:5]}
            findings.append(Finding("data.strays", status, [name], rows[:LISTED_ROWS], facts, cause="blanks"))
    return or_passed("data.strays", findings)


def dates(evidence: Evidence) -> list[Finding]:
    study = evidence.study
    columns = [study.table.columns[name] for name in {study.time, *evidence.spec.columns} if name]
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
    study, findings = evidence.study, []
    for name, column in study.table.columns.items():
        role = study.roles[name]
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
    study = evidence.study
    found: dict[float, dict[str, np.ndarray]] = {}
    for name, values in study.placeholders.items():
        for value in values:
            found.setdefault(value, {})[name] = as_numbers(study.cells(name)) == value
    findings = []
    for value, columns in found.items():
        rows = np.flatnonzero(np.any(list(columns.values()), axis=0))
        facts = {"value": value, "count": len(rows), "remedy": evidence.adding("missing", [f"{value:.15g}"])}
        findings.append(Finding("data.placeholder", "warning", list(columns), evidence.labels(rows), facts))
    return or_passed("data.placeholder", findings)


def two_values(evidence: Evidence) -> list[Finding]:
    target, actual = evidence.study.target, evidence.study.actual
    if evidence.spec.family != "gaussian" or np.any((actual > target.low) & (actual < target.high)):
        return [Finding("data.target", "passed")]
    facts = {"low": target.low, "high": target.high, "remedy": Remedy(name="family", value="binomial")}
    return [Finding("data.target", "warning", [target.name], facts=facts)]


def capped(evidence: Evidence) -> list[Finding]:
    study, actual = evidence.study, evidence.study.actual
    values, counts = np.unique(glance(actual), return_counts=True)
    if len(values) < FEW_ROWS:
        return [not_run("data.capped", "few_values")]
    findings = []
    for end, value, beside in (
        ("top", study.target.high, counts[-6:-1]),
        ("bottom", study.target.low, counts[1:6]),
    ):
        count = int(np.count_nonzero(actual == value))
        status = graded(count / len(actual), CAPPED_NOTE, CAPPED_WARNING)
        is_none = end == "bottom" and value == 0  # nothing was sold, which is no cap
        if (
            status != "passed"
            and not is_none
            and count >= 5
            and count / len(actual) >= 4 * beside.max() / counts.sum()
        ):
            facts = {"end": end, "value": value, "count": count, "share": count / len(actual)}
            findings.append(Finding("data.capped", status, [study.target.name], facts=facts))
    return or_passed("data.capped", findings)


def size(evidence: Evidence) -> list[Finding]:
    study, terms = evidence.study, max(round(evidence.fit.scores.edf) - evidence.spec.intercept, 1)
    status: Status = "passed"
    if len(study) < max(ROWS_WARNING * terms, FEW_ROWS) and evidence.fit.df_resid < 10 * FEW_ROWS:
        status = "warning"
    elif len(study) < ROWS_NOTE * terms:
        status = "note"
    facts = {"rows": len(study), "terms": terms, "wanted": max(ROWS_NOTE * terms, FEW_ROWS)}
    return [Finding("data.size", status, facts=facts | {"has_test": study.split.has_test})]


def unseen_levels(evidence: Evidence) -> list[Finding]:
    study, test = evidence.study, evidence.study.split.is_test
    variables = evidence.fit.recipe.variables
    categories = [v for name, v in variables.items() if v.levels and name not in evidence.spec.absorbed]
    if not categories or not study.split.has_test:
        return [not_run("data.unseen_levels", "no_test" if categories else "no_categories")]
    findings = []
    for variable in categories:
        codes = evidence.fit.design.column(variable.name)
        new = np.bincount(codes[~test], minlength=len(variable.levels)) == 0
        if new.any():
            rows = np.flatnonzero(new[codes])
            facts = {"levels": [variable.levels[i] for i in np.flatnonzero(new)][:20], "count": len(rows)}
            status: Status = "warning" if len(rows) >= max(UNSEEN_WARNING * test.sum(), 5) else "note"
            findings.append(
                Finding("data.unseen_levels", status, [variable.name], evidence.labels(rows), facts, "unseen")
            )
    return or_passed("data.unseen_levels", findings)
