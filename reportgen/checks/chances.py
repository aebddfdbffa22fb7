"""The faults of a yes or no: too few events, certain outcomes, and chances that do not come true."""

import numpy as np
from scipy import special

from reportgen.checks.evidence import SURPRISE, Evidence
from reportgen.findings import Finding, Status, graded, not_run
from reportgen.spec import columns_of
from reportgen.validate.chances import calibration

# Rows with the rarer outcome for each term. With fewer, odds ratios are exaggerated.
EVENTS_NOTE, EVENTS_WARNING = 10, 3
FEW_EVENTS, AMPLE_EVENTS = 15, 200  # too few for any model, and enough to find the leading effects of any
# The average gap between a stated chance and the share that came true: in points, or over the base rate.
OFF_BY, OFF_BY_SHARE = 0.1, 0.5
FEWEST_BANDS = 3
SHOWN = 5


def events(evidence: Evidence) -> list[Finding]:
    study, terms = evidence.study, evidence.terms
    if not evidence.is_chance:
        return [not_run("data.events", "not_yes_or_no")]
    # The weight of a share counts its cases; that of a single yes or no adds no evidence.
    cases = np.ones(len(study)) if study.target.whole or study.weights is None else study.weights
    count = round(min(cases @ study.actual, cases @ (1 - study.actual)))
    wanted = max(EVENTS_NOTE * terms, FEW_EVENTS)
    is_short = count < min(max(EVENTS_WARNING * terms, FEW_EVENTS), AMPLE_EVENTS)
    status: Status = "warning" if is_short else "note" if count < wanted else "passed"
    return [Finding("data.events", status, facts={"count": count, "terms": terms, "wanted": wanted})]


def separation(evidence: Evidence) -> list[Finding]:
    """Rows whose outcome some terms give without fail. A weak prior has kept those effects finite."""
    fit = evidence.fit
    if fit.model.family.is_linear:
        return [not_run("data.separation", "not_yes_or_no")]
    slots = [fit.recipe.slots[slot] for slot in fit.separated]
    if not slots:
        return [Finding("data.separation", "passed")]
    columns, is_yes = columns_of(slot.term for slot in slots), fit.study.actual > 0
    levels = [level for name in columns for level in _certain_levels(evidence, name)]
    # A level that never says yes is told rightly. If every row is certain, no effect has a size.
    is_complete = evidence.is_chance and fit.predicted[is_yes].min() > fit.predicted[~is_yes].max(initial=0)
    facts = {
        "levels": sorted(levels, key=lambda level: -level["rows"])[:SHOWN],
        "is_complete": bool(is_complete),
        "remedy": evidence.excluding(columns),
    }
    return [Finding("data.separation", "warning" if is_complete else "note", columns, facts=facts)]


def _certain_levels(evidence: Evidence, name: str) -> list[dict]:
    variable = evidence.fit.recipe.variables[name]
    if not (variable.levels or variable.is_flag) or not evidence.may_quote(name):
        return []
    codes = evidence.fit.design.column(name).round().clip(0, len(variable.levels or "01") - 1).astype(int)
    rows, yes = np.bincount(codes), np.bincount(codes, evidence.study.actual)
    is_certain = (rows > 0) & ((yes == 0) | ((yes == rows) & evidence.is_chance))
    names = variable.levels or (0, 1)
    return [
        {"column": name, "level": names[i], "rows": int(rows[i]), "always": bool(yes[i])}
        for i in np.flatnonzero(is_certain)
    ]


def calibrated(evidence: Evidence) -> list[Finding]:
    if not evidence.is_chance:
        return [not_run("accuracy.calibration", "not_yes_or_no")]
    bands = calibration(evidence.accuracy)
    if len(bands) < FEWEST_BANDS:
        return [not_run("accuracy.calibration", "few_rows")]
    rows, stated, actual = np.array([(band.rows, band.predicted, band.actual) for band in bands]).T
    # A band whose chance is near 0 or 1 is allowed one surprise.
    errors = np.sqrt(np.maximum(stated * (1 - stated), 1 / rows) / rows)
    distances, rate = np.abs(actual - stated) / errors, np.average(actual, weights=rows)
    gap = float(np.average(np.abs(actual - stated), weights=rows))
    limit = min(OFF_BY, OFF_BY_SHARE * min(rate, 1 - rate))
    is_real = special.chdtrc(len(bands), distances @ distances) < SURPRISE
    worst = bands[int(np.argmax(distances))]
    facts = {"gap": gap, "predicted": worst.predicted, "actual": worst.actual}
    return [
        Finding("accuracy.calibration", graded(gap, limit / 3, limit) if is_real else "passed", facts=facts)
    ]
