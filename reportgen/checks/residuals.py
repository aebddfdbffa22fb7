"""Are the misses even, ordinary and independent of each other?"""

import numpy as np
import pandas as pd
from scipy import special

from reportgen.checks.evidence import MIN_ROWS, SURPRISE, Evidence
from reportgen.findings import Finding, Remedy, Status, graded, not_run
from reportgen.fit import Fit
from reportgen.leaks import measures
from reportgen.spec.terms import LOGS

# Typical miss in one third of the rows over that in another. From the second, classical errors mislead.
UNEVEN, MISLEADS = 1.5, 2.2
SPREAD_COLUMNS = 5
SIMPLER = 1.25  # the prediction is the simpler story, so a column must part the misses this much better
# Standard deviation over what the middle half of the misses implies; 1 for a bell curve.
TAILS_NOTE, TAILS_WARNING = 1.25, 2.5
# Correlation of neighbouring misses. At 0.5 the rows hold a third of the information they seem to.
STICKY_NOTE, STICKY_WARNING = 0.25, 0.5
# A level's typical miss over that of all other rows.
SEGMENT_NOTE, SEGMENT_WARNING = 2.0, 4.0
SEGMENT_ROWS, SEGMENT_SHARE = 20, 0.02  # the least that makes a level a segment
SEGMENT_ERRORS = 4  # standard errors, since the worst of many levels is picked
FEW_DATES = 10
SORTED = 0.85  # share of the target's steps from row to row that go one way


def spread(evidence: Evidence) -> list[Finding]:
    fit = evidence.fit
    if fit.df_resid < MIN_ROWS:
        return [not_run("residuals.spread", "few_rows")]
    numbers = [name for name in evidence.drivers.each if fit.recipe.variables[name].kind == "number"]
    tried: list[dict] = [_thirds(fit, fit.rows.linear) | {"along": None}]
    tried += [
        _thirds(fit, evidence.fit.design.column(name)) | {"along": name} for name in numbers[:SPREAD_COLUMNS]
    ]
    real = [facts for facts in tried if facts["p_value"] < SURPRISE] or tried[:1]
    facts = max(real, key=lambda facts: facts["ratio"] * (1 if facts["along"] else SIMPLER))
    is_real = facts["p_value"] < SURPRISE
    # Robust errors and the prediction ranges allow for it; classical errors do not.
    status = graded(facts["ratio"], UNEVEN, MISLEADS if fit.errors == "classical" else np.inf)
    facts |= {"breusch_pagan_p": _breusch_pagan(fit), "is_relative": _is_relative(fit)}
    if fit.errors == "classical":
        facts["remedy"] = Remedy(name="errors", value="robust")
    columns = [facts["along"]] if facts["along"] else []
    return [
        Finding("residuals.spread", status if is_real else "passed", columns, facts=facts, cause="misses")
    ]


def _is_relative(fit: Fit) -> bool:
    return fit.spec.scale in LOGS


def _unit(fit: Fit) -> float:
    """One residual SD as a reader is told it, for a row of average weight: a share, or the target's units."""
    slope = 1 if _is_relative(fit) else fit.model.family.slope(fit.rows.linear, fit.model.correction).mean()
    weight = 1 if fit.study.weights is None else fit.study.weights.mean()
    return float(fit.residual_sd * slope / weight**0.5)


def _thirds(fit: Fit, along: np.ndarray) -> dict:
    """The typical miss in the lowest and highest third of the rows."""
    low, high = np.quantile(along[fit.study.sample], [1 / 3, 2 / 3])
    sizes = np.abs(fit.rows.residuals) / fit.residual_sd
    ends = sizes[along <= low], sizes[along >= high if low < high else along > high]
    if min(map(len, ends)) < MIN_ROWS / 3 or not all(end.any() for end in ends):
        return {"ratio": 1.0, "p_value": 1.0}
    first, last = (float(end.mean()) for end in ends)
    error = sum(end.var() / len(end) for end in ends) ** 0.5
    p_value = 2 * special.stdtr(min(map(len, ends)), -abs(last - first) / error) if error else 0
    return {
        "low": first * _unit(fit),
        "high": last * _unit(fit),
        "ratio": max(first / last, last / first),
        "p_value": float(p_value),
    }


def _breusch_pagan(fit: Fit) -> float:
    """Koenker's form, against the fitted values."""
    residuals, fitted = fit.rows.residuals / fit.residual_sd, fit.rows.linear / fit.residual_sd
    return float(special.chdtrc(1, len(fitted) * measures.correlation(residuals**2, fitted) ** 2))


def tails(evidence: Evidence) -> list[Finding]:
    fit = evidence.fit
    if fit.df_resid < MIN_ROWS:
        return [not_run("residuals.tails", "few_rows")]
    z = (fit.rows.residuals - fit.rows.residuals.mean()) / fit.residual_sd
    z /= z.std()
    squares = z * z
    skew, kurtosis = float(np.mean(squares * z)), float(np.mean(squares * squares) - 3)
    p_value = float(special.chdtrc(2, len(z) / 6 * (skew**2 + kurtosis**2 / 4)))
    low, high = np.quantile(z, [0.25, 0.75])
    ratio = float(1.349 / max(high - low, 0.01))
    worst = np.partition(squares, -max(1, len(z) // 20))[-max(1, len(z) // 20) :]
    status = graded(ratio, TAILS_NOTE, TAILS_WARNING) if p_value < SURPRISE and kurtosis > 1 else "passed"
    facts = {"ratio": ratio, "skew": skew, "kurtosis": kurtosis, "jarque_bera_p": p_value}
    facts |= {"worst_share": float(worst.sum() / squares.sum())}
    return [Finding("residuals.tails", _at_most_a_note(status, evidence), facts=facts, cause="misses")]


def _at_most_a_note(status: Status, evidence: Evidence) -> Status:
    """A refined model's ranges come from its own misses, and no other terms would remove these."""
    return "note" if status == "warning" and evidence.is_refined else status


def segment(evidence: Evidence) -> list[Finding]:
    study, sizes = evidence.study, np.abs(evidence.fit.rows.residuals) / evidence.fit.residual_sd
    named = [name for name in evidence.spec.columns if evidence.may_quote(name)]
    categories = [name for name in named if evidence.fit.recipe.variables[name].levels]
    if not categories or len(study) < 2 * SEGMENT_ROWS:
        return [not_run("residuals.segment", "few_rows" if categories else "no_categories")]
    found = []
    for name in categories:
        codes = evidence.fit.design.column(name)
        counts, sums, squares = (np.bincount(codes, weights) for weights in (None, sizes, sizes**2))
        large = np.minimum(counts, len(sizes) - counts) >= max(SEGMENT_ROWS, SEGMENT_SHARE * len(sizes))
        for i in np.flatnonzero(large):
            own, rest = sums[i] / counts[i], (sums.sum() - sums[i]) / (len(sizes) - counts[i])
            error = (max(squares[i] / counts[i] - own**2, 0) / counts[i]) ** 0.5
            if rest > 0 and own - rest > SEGMENT_ERRORS * error:
                found.append(
                    (own / rest, name, evidence.fit.recipe.variables[name].levels[i], own, rest, counts[i])
                )
    ratio, name, level, own, rest, count = max(found, default=(1, "", "", 0, 0, 0))
    status = graded(ratio, SEGMENT_NOTE, SEGMENT_WARNING)
    if status == "passed":
        return [Finding("residuals.segment", status)]
    facts = {
        "level": level,
        "ratio": float(ratio),
        "miss": float(own * _unit(evidence.fit)),
        "others": float(rest * _unit(evidence.fit)),
        "count": int(count),
        "is_relative": _is_relative(evidence.fit),
    }
    return [
        Finding("residuals.segment", _at_most_a_note(status, evidence), [name], facts=facts, cause="misses")
    ]


def autocorrelation(evidence: Evidence) -> list[Finding]:
    study, residuals = evidence.study, evidence.fit.rows.residuals / evidence.fit.residual_sd
    if study.time is None or study.periods is None:
        return [_in_file_order(evidence)]
    if study.periods.max() < FEW_DATES:
        return [not_run("residuals.autocorrelation", "few_dates")]
    series, within = _series(evidence)
    # One figure per series and date, so that the order of rows within a date changes nothing.
    dates = study.periods.max() + 1
    keys, cell = np.unique(series * dates + study.periods, return_inverse=True)
    counts = np.bincount(cell)
    means = np.bincount(cell, residuals) / counts
    follows = np.diff(keys // dates) == 0
    pairs = np.sqrt(counts[1:] * counts[:-1]) * follows
    correlation = float(np.sum(pairs * means[1:] * means[:-1]) / (residuals @ residuals))
    status: Status = "passed"
    if correlation * follows.sum() ** 0.5 > -special.ndtri(SURPRISE):
        status = graded(correlation, STICKY_NOTE, STICKY_WARNING)
    durbin_watson = float(np.sum(np.diff(means)[follows] ** 2) / (means @ means))
    facts = {"correlation": correlation, "within": within, "durbin_watson": durbin_watson}
    facts |= {"allowed_for": "time" in evidence.fit.covariances.chosen}
    status = _at_most_a_note(status, evidence) if facts["allowed_for"] else status
    return [Finding("residuals.autocorrelation", status, [study.time], facts=facts, cause="time")]


def _series(evidence: Evidence) -> tuple[np.ndarray, str | None]:
    """Which series each row belongs to: that of its store or customer, where the table is a panel."""
    study = evidence.study
    assert study.periods is not None
    dates = study.periods.max() + 1
    if study.group and study.groups is not None and len(study) >= 5 * (study.groups.max() + 1):
        return study.groups, study.group
    for name in evidence.spec.columns if len(study) > dates else ():
        if len(study) <= dates * len(evidence.fit.recipe.variables[name].levels):
            codes = evidence.fit.design.column(name).astype(np.intp)
            if pd.Series(codes * dates + study.periods).is_unique:
                return codes, name
    return np.zeros(len(study), dtype=int), None


def _in_file_order(evidence: Evidence) -> Finding:
    """With no time column, alike neighbours still hint that the rows run in time."""
    study, residuals = evidence.study, evidence.fit.rows.residuals / evidence.fit.residual_sd
    correlation = measures.correlation(residuals[1:], residuals[:-1])
    steps = np.diff(study.actual)
    steps = steps[steps != 0] if steps.any() else steps
    sorted_by_target = max(np.mean(steps >= 0), np.mean(steps <= 0)) > SORTED or (
        study.target.is_flag and np.count_nonzero(steps) < 5
    )
    if len(study) < MIN_ROWS or sorted_by_target or correlation < STICKY_WARNING:
        return not_run("residuals.autocorrelation", "no_time")
    is_grouped = study.groups is not None and np.mean(np.diff(study.groups) == 0) > 0.5
    if is_grouped and "cluster" in evidence.fit.covariances.chosen:  # the errors allow for that
        return not_run("residuals.autocorrelation", "no_time")
    status: Status = "warning" if correlation * len(study) ** 0.5 > -special.ndtri(SURPRISE) else "note"
    return Finding("residuals.autocorrelation", status, facts={"correlation": correlation})
