"""Is the model better than guessing, and does it hold on unseen rows?"""

from dataclasses import asdict

import numpy as np

from reportgen.checks.evidence import Evidence
from reportgen.findings import WORST_FIRST, Finding, Status, graded, not_run
from reportgen.fit.accuracy import BEYOND_CHANCE, Score
from reportgen.fit.rules import simple_rules

USEFUL = 0.05  # share of the squared miss of guessing that a model must remove to be of any use
RELATED = 0.01  # p-value of all the predictors together
RULE_WINS = 0.02  # share by which a rule must cut the typical miss
# RMSE on unseen rows over that on training rows.
GAP_NOTE, GAP_WARNING = 1.15, 1.35
# The gap as a share of the target's variance. A near-perfect model can double a miss that matters to no one.
LOST_NOTE, LOST_WARNING = 0.03, 0.08
SWING = 2.0  # the worst fold's typical miss over the best fold's
LOPSIDED = 1.6  # RMSE over MAE; it is 1.25 for a bell curve
IMPOSSIBLE_NOTE, IMPOSSIBLE_WARNING = 0.005, 0.1  # share of rows
MIN_ROWS = 30


def baseline(evidence: Evidence) -> list[Finding]:
    accuracy, fit, split = evidence.accuracy, evidence.fit, evidence.design.split
    held_out = ~np.isnan(accuracy.unseen)
    overall = accuracy.score(accuracy.unseen, held_out), accuracy.score(accuracy.guess, held_out)
    headline, p_value = (accuracy.headline, accuracy.baseline), fit.summary["f_p_value"]
    related = fit.is_exact or (p_value is not None and p_value < RELATED)
    # A handful of random test rows proves nothing, but the latest rows are what a forecast will meet.
    test_counts = accuracy.headline.rows >= MIN_ROWS
    status: Status
    if not related and _skill(*overall) < USEFUL:
        status, case = "critical", "unrelated"
    elif not _is_useful(*overall) and not (split.kind == "time" and test_counts and _is_useful(*headline)):
        case = "weak" if (fit.summary["r_squared"] or 0) < 2 * USEFUL or _skill(*overall) > 0 else "fails"
        status = "critical" if case == "fails" and not _is_useful(*headline) else "warning"
    elif _skill(*headline) <= 0 and not _is_useful(*headline):
        status, case = "warning" if test_counts or split.kind == "time" else "note", "fails_test"
    else:
        status, case = "passed", "useful"
    model, guessing = headline if case in ("useful", "fails_test") else overall
    facts = {"case": case, "skill": _skill(*overall), "p_value": p_value}
    return [
        Finding(
            "accuracy.baseline", status, facts=facts | {"model": asdict(model), "guessing": asdict(guessing)}
        )
    ]


def _skill(model: Score, guessing: Score) -> float:
    """The share of guessing's squared miss that the model removes."""
    return 1 - (model.rmse / guessing.rmse) ** 2 if guessing.rmse else 0.0


def _is_useful(model: Score, guessing: Score) -> bool:
    """One wild row can sink the squared miss of a model that serves every other row well."""
    return _skill(model, guessing) >= USEFUL or model.mae < (1 - 2 * USEFUL) * guessing.mae


def rule(evidence: Evidence) -> list[Finding]:
    design, accuracy = evidence.design, evidence.accuracy
    test = design.split.is_test
    if test.sum() < MIN_ROWS:
        return [not_run("accuracy.rule", "few_rows" if design.split.has_test else "no_test")]
    ours = np.abs(design.actual - accuracy.unseen)[test]
    tried = simple_rules(design)
    if not tried:
        return [not_run("accuracy.rule", "no_rule")]
    savings = [(found, ours - np.abs(design.actual[test] - found.predicted)) for found in tried]
    savings.sort(key=lambda pair: -pair[1].mean())
    wins = any(
        saved.mean() > max(RULE_WINS * ours.mean(), BEYOND_CHANCE * saved.std() / len(saved) ** 0.5)
        for _, saved in savings
    )
    ahead = [(found, float(ours.mean() - saved.mean())) for found, saved in savings[:3] if saved.mean() > 0]
    rules = [{"rule": found.name, "column": found.column, "mae": mae} for found, mae in ahead]
    columns = list(dict.fromkeys(found.column for found, _ in ahead if found.column and wins))
    facts = {"rules": rules, "mae": float(ours.mean()), "tried": len(tried)}
    return [Finding("accuracy.rule", "warning" if wins else "passed", columns, facts=facts)]


def overfit(evidence: Evidence) -> list[Finding]:
    design, accuracy = evidence.design, evidence.accuracy
    seen = (design.actual - accuracy.learned)[~design.split.is_test] ** 2
    # Later rows are the question in a time split; otherwise every held-out row is evidence.
    held_out = accuracy.is_headline if design.split.kind == "time" else ~np.isnan(accuracy.unseen)
    unseen = (design.actual - accuracy.unseen)[held_out] ** 2
    gap, error = unseen.mean() - seen.mean(), unseen.std() / len(unseen) ** 0.5
    ratio = float((unseen.mean() / seen.mean()) ** 0.5) if seen.any() else np.inf
    grades = graded(ratio, GAP_NOTE, GAP_WARNING), graded(gap / design.target.sd**2, LOST_NOTE, LOST_WARNING)
    facts = {
        "ratio": ratio,
        "train_mae": accuracy.train.mae,
        "unseen_mae": float(np.sqrt(unseen).mean()),
        "split": design.split.kind,
        "rows_per_term": len(design) / len(evidence.fit.kept),
        "bias": float(np.mean((accuracy.unseen - design.actual)[held_out])),
    }
    return [
        Finding(
            "accuracy.overfit",
            max(grades, key=WORST_FIRST.index) if gap > BEYOND_CHANCE * error else "passed",
            facts=facts,
        )
    ]


def stability(evidence: Evidence) -> list[Finding]:
    folds = evidence.accuracy.folds
    if len(folds) < 3 or min(fold.rows for fold in folds) < MIN_ROWS:
        return [not_run("accuracy.stability", "few_rows")]
    best, worst = min(fold.mae for fold in folds), max(fold.mae for fold in folds)
    status: Status = "note" if worst >= SWING * best else "passed"
    return [Finding("accuracy.stability", status, facts={"best": best, "worst": worst, "folds": len(folds)})]


def large_misses(evidence: Evidence) -> list[Finding]:
    score = evidence.accuracy.headline
    if score.rows < MIN_ROWS:
        return [not_run("accuracy.large_misses", "few_rows")]
    status: Status = "note" if score.rmse >= LOPSIDED * score.mae > 0 else "passed"
    return [
        Finding("accuracy.large_misses", status, facts={"rmse": score.rmse, "mae": score.mae}, cause="misses")
    ]


def impossible(evidence: Evidence) -> list[Finding]:
    design = evidence.design
    low, high = design.bounds
    if low is None:
        return [not_run("accuracy.impossible", "no_bounds")]
    predicted = evidence.predicted
    slack = 0.01 * design.target.sd  # a hair below zero reads as zero
    below, above = predicted < low - slack, predicted > (np.inf if high is None else high + slack)
    rows = np.flatnonzero(below | above)
    status = graded(len(rows) / len(design), IMPOSSIBLE_NOTE, IMPOSSIBLE_WARNING)
    facts = {"count": len(rows), "share": len(rows) / len(design), "low": low, "high": high}
    facts["extreme"] = float(predicted.min() if below.any() else predicted.max())
    remedy = evidence.logged[1] if status != "passed" and not above.any() and evidence.logged else {}
    return [Finding("accuracy.impossible", status, rows=evidence.labels(rows), facts=facts | remedy)]
