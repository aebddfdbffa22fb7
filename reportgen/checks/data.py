"""Is the table itself fit for the job?"""

import numpy as np

from reportgen.checks.evidence import LISTED_ROWS, Evidence, or_passed
from reportgen.findings import Finding, Remedy, Status, graded, not_run
from reportgen.spec.variables import as_numbers, glance

STRAYS_WARNING = 0.05  # share of a column; this many unreadable cells are no slip
# Share of rows at the target's very end, where neighbouring values are far rarer.
CAPPED_NOTE, CAPPED_WARNING = 0.02, 0.1
# Rows for each term. With fewer, effects are mostly chance.
ROWS_NOTE, ROWS_WARNING = 10, 4
FEW_ROWS, SPARE_ROWS = 20, 200  # too few for any model, and enough beyond the terms for any
FEW_CELLS = 5  # fewer are a slip in a table of any size
FEW_VALUES = 20  # a target with fewer is a scale, whose ends are common by nature
PILE = 4  # times the commonest of the neighbouring values
LIMITS_WARNING = 0.4  # share of a column; so many guessed values can tilt its slope
UNSEEN_WARNING = 0.2  # share of test rows
LISTED_LEVELS = 20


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
            # What lies below a limit has little room to vary. What lies above one has no bound.
            is_cut_off = column.above_limit >= CAPPED_WARNING * len(study.table.rows)
            status = "warning" if is_cut_off else graded(facts["share"], 0, LIMITS_WARNING)
            findings.append(Finding("data.limits", status, [column.name], facts=facts))
    return or_passed("data.limits", findings)


def strays(evidence: Evidence) -> list[Finding]:
    study, findings = evidence.study, []
    for name in dict.fromkeys([study.target.name, *evidence.spec.columns, *filter(None, [study.time])]):
        if cells := study.table.columns[name].strays:
            rows = [row for rows in cells.values() for row in rows]
            status: Status = (
                "warning" if len(rows) >= max(STRAYS_WARNING * len(study.table.rows), FEW_CELLS) else "note"
            )
            facts: dict = {"count": len(rows), "cells": list(cells)[:FEW_CELLS]}
            facts["remedy"] = evidence.adding("missing", list(cells)[:FEW_CELLS])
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
        is_wanted = role.reason not in ("excluded", "not_listed", "id") and not column.is_personal
        if column.mixed_units and is_wanted:
            facts = {
                "cells": list(column.mixed_units.values())[:3],
                "remedy": evidence.excluding([name]),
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
        findings.append(
            Finding("data.placeholder", "warning", list(columns), evidence.labels(rows), facts, "rows")
        )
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
    if len(values) < FEW_VALUES or evidence.is_chance:
        return [not_run("data.capped", "few_values" if len(values) < FEW_VALUES else "not_a_number")]
    column, findings = study.table.columns[study.target.name], []
    # A zero means that nothing was sold, which is no cap, and a written limit has a check of its own.
    for end, value, beside, is_explained in (
        ("top", study.target.high, counts[-6:-1], column.above_limit),
        ("bottom", study.target.low, counts[1:6], column.below_limit or study.target.low == 0),
    ):
        count = int(np.count_nonzero(actual == value))
        share = count / len(actual)
        is_pile = count >= FEW_CELLS and share >= max(CAPPED_NOTE, PILE * beside.max() / counts.sum())
        if is_pile and not is_explained:
            facts = {"end": end, "value": value, "count": count, "share": share}
            status = graded(share, CAPPED_NOTE, CAPPED_WARNING)
            findings.append(Finding("data.capped", status, [study.target.name], facts=facts))
    return or_passed("data.capped", findings)


def size(evidence: Evidence) -> list[Finding]:
    study, terms = evidence.study, evidence.terms
    status: Status = "passed"
    if len(study) < max(ROWS_WARNING * terms, FEW_ROWS) and evidence.fit.df_resid < SPARE_ROWS:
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
            levels = [variable.levels[i] for i in np.flatnonzero(new) if evidence.may_quote(variable.name)]
            facts = {"levels": levels[:LISTED_LEVELS], "count": len(rows)}
            status: Status = "warning" if len(rows) >= max(UNSEEN_WARNING * test.sum(), FEW_CELLS) else "note"
            findings.append(
                Finding("data.unseen_levels", status, [variable.name], evidence.labels(rows), facts, "unseen")
            )
    return or_passed("data.unseen_levels", findings)
