"""The faults of a yes or no, of a count, and of rows that stand for different numbers of cases."""

import re

import numpy as np
from scipy import special

from reportgen.checks.evidence import Evidence, or_passed
from reportgen.findings import Finding, Remedy, Status, not_run
from reportgen.spec import columns_of
from reportgen.spec.variables import as_numbers
from reportgen.validate.chances import calibration

# Rows with the rarer outcome for each term. With fewer, odds ratios are exaggerated.
EVENTS_NOTE, EVENTS_WARNING, FEW_EVENTS = 10, 3, 15
SEPARATED_SHARE = 0.1  # of the rows; a smaller level in which everyone agrees is ordinary luck
MISCALIBRATED = 0.05  # average gap between a stated chance and the share that came true
SURPRISE = 0.001
SHRINKS = 2.0  # typical miss of the rows with few cases over that of the rows with many
COUNT_NAME = re.compile(
    r"^n$|^n_|_n$|count|cases|size|number|num\b|sample|respond|visit|weight|pop|数", re.IGNORECASE
)


def events(evidence: Evidence) -> list[Finding]:
    study, terms = evidence.study, max(evidence.fit.df_model, 1)
    if evidence.spec.family != "binomial":
        return [not_run("data.events", "not_yes_or_no")]
    cases = np.ones(len(study)) if study.target.whole or study.weights is None else study.weights
    count = round(min(cases @ study.actual, cases @ (1 - study.actual)))
    status: Status = "passed"
    if count < max(EVENTS_WARNING * terms, FEW_EVENTS) and count < 200:
        status = "warning"
    elif count < EVENTS_NOTE * terms:
        status = "note"
    facts = {"count": count, "terms": terms, "wanted": max(EVENTS_NOTE * terms, FEW_EVENTS)}
    return [Finding("data.events", status, facts=facts)]


def separation(evidence: Evidence) -> list[Finding]:
    """Rows whose outcome some terms give without fail. A weak prior has kept those effects finite."""
    fit = evidence.fit
    if fit.model.family.is_linear:
        return [not_run("data.separation", "not_yes_or_no")]
    slots = [fit.recipe.slots[slot] for slot in fit.separated]
    if not slots:
        return [Finding("data.separation", "passed")]
    columns, levels, share = columns_of(slot.term for slot in slots), [], 0.0
    for name in columns:
        variable = fit.recipe.variables[name]
        if variable.levels or variable.is_flag:
            codes = fit.design.column(name).astype(int)
            rows, yes = np.bincount(codes), np.bincount(codes, fit.study.actual)
            sure = np.flatnonzero(
                (rows > 0) & ((yes == 0) | ((yes == rows) & (fit.spec.family == "binomial")))
            )
            names = variable.levels or ("0", "1")
            levels += [
                {"column": name, "level": names[i], "rows": int(rows[i]), "always": bool(yes[i])}
                for i in sure
            ]
            share = max(share, rows[sure].sum() / len(codes))
    is_large = fit.spec.family == "binomial" and (share >= SEPARATED_SHARE or not levels) and len(slots) > 0
    is_large &= bool(levels) or np.mean(np.abs(fit.study.actual - fit.predicted) < 0.5) > 0.98
    levels.sort(key=lambda level: -level["rows"])  # type: ignore[operator]
    facts = {"levels": levels[:5], "terms": [slot.name for slot in slots][:10], "share": float(share)}
    facts["remedy"] = evidence.adding("exclude", columns)
    return [Finding("data.separation", "warning" if is_large else "note", columns, facts=facts)]


def calibrated(evidence: Evidence) -> list[Finding]:
    if evidence.spec.family != "binomial":
        return [not_run("accuracy.calibration", "not_yes_or_no")]
    bands = calibration(evidence.accuracy)
    if len(bands) < 3:
        return [not_run("accuracy.calibration", "few_rows")]
    rows, stated, actual = np.array([(band.rows, band.predicted, band.actual) for band in bands]).T
    noise = np.maximum(stated * (1 - stated), 1 / rows) / rows
    gap = float(np.average(np.abs(actual - stated), weights=rows))
    is_real = special.chdtrc(len(bands), np.sum((actual - stated) ** 2 / noise)) < SURPRISE
    worst = bands[int(np.argmax(np.abs(actual - stated) / np.sqrt(noise)))]
    status: Status = "passed" if not is_real else "warning" if gap >= 2 * MISCALIBRATED else "note"
    return [
        Finding(
            "accuracy.calibration",
            status,
            facts={"gap": gap, "predicted": worst.predicted, "actual": worst.actual},
        )
    ]


def weights(evidence: Evidence) -> list[Finding]:
    """An average of many cases is missed by less than an average of few, by the root of their number."""
    study, rows = evidence.study, evidence.study.sample
    if study.weights is not None or not evidence.fit.model.family.is_linear or len(rows) < 30:
        return [
            not_run(
                "data.weights",
                "weighted" if study.weights is not None else "few_rows" if len(rows) < 30 else "not_a_number",
            )
        ]
    sizes, found = np.abs(evidence.fit.standardized[rows]), []
    for name, column in study.table.columns.items():
        if (
            column.kind != "number"
            or column.blanks
            or name == study.target.name
            or study.roles[name].reason == "excluded"
        ):
            continue
        counts = as_numbers(study.cells(name))[rows[:5000]]
        if counts.min() < 1 or counts.max() < 5 * counts.min() or np.any(counts % 1):
            continue
        few, many = (
            sizes[:5000][side]
            for side in (counts <= np.quantile(counts, 1 / 3), counts >= np.quantile(counts, 2 / 3))
        )
        ratio, error = (
            few.mean() / (many.mean() or np.inf),
            np.hypot(*(own.std() / len(own) ** 0.5 for own in (few, many))),
        )
        needed = SHRINKS if COUNT_NAME.search(name) else 1.5 * SHRINKS
        if ratio >= needed and few.mean() - many.mean() > -special.ndtri(SURPRISE) * error:
            facts = {"ratio": float(ratio), "remedy": Remedy(name="weights", value=name)}
            found.append(Finding("data.weights", "note", [name], facts=facts))
    return or_passed("data.weights", sorted(found, key=lambda finding: -finding.facts["ratio"])[:1])
