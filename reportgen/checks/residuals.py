"""Are the misses even, ordinary and independent of each other?"""

import numpy as np
import pandas as pd
from scipy import special

from reportgen.checks.evidence import Evidence
from reportgen.findings import Finding, Status, graded, not_run
from reportgen.fit import Fit
from reportgen.leaks import measures

MIN_ROWS = 30
SURPRISE = 0.001  # several of these checks run on every table, and each must rarely cry wolf
# Typical miss in one third of the rows over that in another. From the second, one figure misleads.
SPREAD_NOTE, SPREAD_WARNING = 1.5, 2.2
SPREAD_COLUMNS = 5
EVENS_OUT = 0.75  # a log target is offered if it leaves at most this much of that ratio
# Standard deviation over what the middle half of the misses implies; 1 for a bell curve.
TAILS_NOTE, TAILS_WARNING = 1.25, 2.5
# Correlation of neighbouring misses. At 0.5 the rows hold a third of the information they seem to.
STICKY_NOTE, STICKY_WARNING = 0.25, 0.5
# A level's typical miss over that of all other rows.
SEGMENT_NOTE, SEGMENT_WARNING = 2.0, 4.0
SEGMENT_ROWS, SEGMENT_SHARE = 20, 0.02


def spread(evidence: Evidence) -> list[Finding]:
    fit, design = evidence.fit, evidence.design
    if fit.df_resid < MIN_ROWS:
        return [not_run("residuals.spread", "few_rows")]
    numbers = [d.column for d in evidence.drivers if design.recipe.variables[d.column].kind == "number"]
    tried: list[dict] = [_thirds(fit, fit.fitted) | {"along": None}]
    tried += [_thirds(fit, design.column(name)) | {"along": name} for name in numbers[:SPREAD_COLUMNS]]
    real = [facts for facts in tried if facts["p_value"] < SURPRISE] or tried[:1]
    # The prediction is the simpler story, so a column must do clearly better.
    facts = max(real, key=lambda facts: facts["ratio"] * (1 if facts["along"] else 1.25))
    status = graded(facts["ratio"], SPREAD_NOTE, SPREAD_WARNING) if facts["p_value"] < SURPRISE else "passed"
    if status != "passed" and evidence.logged:
        logged, remedy = evidence.logged
        along = logged.design.column(facts["along"]) if facts["along"] else logged.fitted
        facts |= remedy if _thirds(logged, along)["ratio"] < EVENS_OUT * facts["ratio"] else {}
    facts["breusch_pagan_p"] = _breusch_pagan(fit)
    return [
        Finding(
            "residuals.spread",
            status,
            [facts["along"]] if facts["along"] else [],
            facts=facts,
            cause="misses",
        )
    ]


def _thirds(fit: Fit, along: np.ndarray) -> dict:
    """The typical miss in the lowest and highest third of the rows."""
    low, high = np.quantile(along[fit.design.sample], [1 / 3, 2 / 3])
    sizes = np.abs(fit.residuals)
    ends = sizes[along <= low], sizes[along >= high if low < high else along > high]
    if min(map(len, ends)) < MIN_ROWS / 3 or not all(end.any() for end in ends):
        return {"ratio": 1.0, "p_value": 1.0}
    first, last = (float(end.mean()) for end in ends)
    error = sum(end.var() / len(end) for end in ends) ** 0.5
    p_value = 2 * special.stdtr(min(map(len, ends)), -abs(last - first) / error) if error else 0
    return {"low": first, "high": last, "ratio": max(first / last, last / first), "p_value": float(p_value)}


def _breusch_pagan(fit: Fit) -> float:
    """Koenker's form, against the fitted values."""
    return float(special.chdtrc(1, len(fit.design) * measures.correlation(fit.residuals**2, fit.fitted) ** 2))


def tails(evidence: Evidence) -> list[Finding]:
    fit = evidence.fit
    if fit.df_resid < MIN_ROWS:
        return [not_run("residuals.tails", "few_rows")]
    z = (fit.residuals - fit.residuals.mean()) / fit.residuals.std()
    squares = z * z
    skew, kurtosis = float(np.mean(squares * z)), float(np.mean(squares * squares) - 3)
    p_value = float(special.chdtrc(2, len(z) / 6 * (skew**2 + kurtosis**2 / 4)))
    low, high = np.quantile(z, [0.25, 0.75])
    ratio = float(1.349 / max(high - low, 0.01))
    worst = np.partition(squares, -max(1, len(z) // 20))[-max(1, len(z) // 20) :]
    status = graded(ratio, TAILS_NOTE, TAILS_WARNING) if p_value < SURPRISE and kurtosis > 1 else "passed"
    facts = {"ratio": ratio, "skew": skew, "kurtosis": kurtosis, "jarque_bera_p": p_value}
    facts |= {"worst_share": float(worst.sum() / squares.sum())}
    remedy = {"remedy": {"name": "model", "value": "huber"}}
    return [Finding("residuals.tails", status, facts=facts | remedy, cause="misses")]


def segment(evidence: Evidence) -> list[Finding]:
    design, sizes = evidence.design, np.abs(evidence.fit.residuals)
    categories = [name for name in design.recipe.columns if design.recipe.variables[name].kind == "category"]
    if not categories or len(design) < 2 * SEGMENT_ROWS:
        return [not_run("residuals.segment", "few_rows" if categories else "no_categories")]
    found = []
    for name in categories:
        codes = design.column(name)
        counts, sums, squares = (np.bincount(codes, weights) for weights in (None, sizes, sizes**2))
        large = np.minimum(counts, len(sizes) - counts) >= max(SEGMENT_ROWS, SEGMENT_SHARE * len(sizes))
        for i in np.flatnonzero(large):
            own, rest = sums[i] / counts[i], (sums.sum() - sums[i]) / (len(sizes) - counts[i])
            error = (max(squares[i] / counts[i] - own**2, 0) / counts[i]) ** 0.5
            if rest > 0 and own - rest > 4 * error:
                found.append(
                    (own / rest, name, design.recipe.variables[name].levels[i], own, rest, counts[i])
                )
    ratio, name, level, own, rest, count = max(found, default=(1, "", "", 0, 0, 0))
    status = graded(ratio, SEGMENT_NOTE, SEGMENT_WARNING)
    if status == "passed":
        return [Finding("residuals.segment", status)]
    facts = {
        "level": level,
        "ratio": float(ratio),
        "miss": float(own),
        "others": float(rest),
        "count": int(count),
    }
    return [Finding("residuals.segment", status, [name], facts=facts, cause="misses")]


def autocorrelation(evidence: Evidence) -> list[Finding]:
    design, residuals = evidence.design, evidence.fit.residuals
    if design.time is None or design.periods is None:
        return [_in_file_order(evidence)]
    if design.periods.max() < 10:
        return [not_run("residuals.autocorrelation", "few_dates")]
    series, within = _series(evidence)
    # One figure per series and date, so that the order of rows within a date changes nothing.
    dates = design.periods.max() + 1
    keys, cell = np.unique(series * dates + design.periods, return_inverse=True)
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
    facts |= {"allowed_for": "time" in evidence.fit.spreads}
    return [Finding("residuals.autocorrelation", status, [design.time], facts=facts, cause="time")]


def _series(evidence: Evidence) -> tuple[np.ndarray, str | None]:
    """Which series each row belongs to: that of its store or customer, where the table is a panel."""
    design = evidence.design
    assert design.periods is not None
    dates = design.periods.max() + 1
    if design.group and design.groups is not None and len(design) >= 5 * (design.groups.max() + 1):
        return design.groups, design.group
    for name in design.recipe.columns if len(design) > dates else ():
        if len(design) <= dates * len(design.recipe.variables[name].levels):
            codes = design.column(name).astype(np.intp)
            if pd.Series(codes * dates + design.periods).is_unique:
                return codes, name
    return np.zeros(len(design), dtype=int), None


def _in_file_order(evidence: Evidence) -> Finding:
    """With no time column, alike neighbours still hint that the rows run in time."""
    design, residuals = evidence.design, evidence.fit.residuals
    correlation = measures.correlation(residuals[1:], residuals[:-1])
    steps = np.diff(design.actual)
    sorted_by_target = max(np.mean(steps >= 0), np.mean(steps <= 0)) > 0.85
    if len(design) < MIN_ROWS or sorted_by_target or correlation < STICKY_WARNING:
        return not_run("residuals.autocorrelation", "no_time")
    return Finding("residuals.autocorrelation", "note", facts={"correlation": correlation})
