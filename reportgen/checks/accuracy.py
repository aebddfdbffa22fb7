"""Is the model better than guessing, and does it hold on unseen rows?"""

from dataclasses import asdict

import numpy as np

from reportgen.checks.evidence import Evidence
from reportgen.findings import WORST_FIRST, Finding, Status, graded, not_run
from reportgen.fit.summary import summarize
from reportgen.spec import Edit
from reportgen.validate import Accuracy, Score
from reportgen.validate.baselines import simple_rules
from reportgen.validate.scores import BEYOND_CHANCE, WORTH_IT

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
    return [against_guessing(evidence, evidence.accuracy)]


def against_guessing(evidence: Evidence, accuracy: Accuracy) -> Finding:
    fit, split, summary = evidence.fit, evidence.study.split, summarize(evidence.fit)
    overall = accuracy.overall, accuracy.score(accuracy.guess, accuracy.is_held_out)
    headline, p_value = (accuracy.test or accuracy.overall, accuracy.baseline), summary.f_p_value
    related = fit.is_exact or (p_value is not None and p_value < RELATED)
    # A handful of random test rows proves nothing, but the latest rows are what a forecast will meet.
    test_counts = headline[0].rows >= MIN_ROWS
    status: Status
    if not related and not _skill(*overall) >= USEFUL:
        status, case = "critical", "unrelated"
    elif not _is_useful(*overall) and not (split.kind == "time" and test_counts and _is_useful(*headline)):
        case = "weak" if summary.r_squared < 2 * USEFUL or _skill(*overall) > 0 else "fails"
        status = "critical" if case == "fails" and not _is_useful(*headline) else "warning"
    elif _skill(*headline) <= 0 and not _is_useful(*headline):
        status, case = "warning" if test_counts or split.kind == "time" else "note", "fails_test"
    elif (accuracy.expected.r2 or 0) <= 0 and split.kind != "time":  # its large misses undo its typical one
        status, case = "warning", "fails"
    else:
        status, case = "passed", "useful"
    model, guessing = headline if case == "fails_test" else overall
    facts: dict = {"case": case, "skill": _skill(*overall), "p_value": p_value}
    facts |= {"model": asdict(model), "guessing": asdict(guessing)}
    return Finding("accuracy.baseline", status, facts=facts)


def _skill(model: Score, guessing: Score) -> float:
    """The share of guessing's squared miss, or for a yes or no of its log loss, that the model removes."""
    if model.log_loss is not None and guessing.log_loss:
        return 1 - model.log_loss / guessing.log_loss
    return 1 - (model.rmse / guessing.rmse) ** 2 if guessing.rmse else 0.0


def _is_useful(model: Score, guessing: Score) -> bool:
    """One wild row can sink the squared miss of a model that serves every other row well."""
    if model.log_loss is not None:  # even a chance that ranks well removes little of the log loss
        return _skill(model, guessing) >= USEFUL / 2
    return _skill(model, guessing) >= USEFUL or model.mae < (1 - 2 * USEFUL) * guessing.mae


def rule(evidence: Evidence) -> list[Finding]:
    study, accuracy = evidence.study, evidence.accuracy
    test = study.split.is_test
    if test.sum() < MIN_ROWS:
        return [not_run("accuracy.rule", "few_rows" if study.split.has_test else "no_test")]
    if accuracy.is_chance or study.exposure is not None:
        return [not_run("accuracy.rule", "no_rule")]
    weights = 1 if study.weights is None else study.weights[test] / study.weights[test].mean()
    ours, tried = weights * np.abs(study.actual - accuracy.unseen)[test], simple_rules(evidence.fit.design)
    if not tried:
        return [not_run("accuracy.rule", "no_rule")]
    savings = [(found, ours - weights * np.abs(study.actual[test] - found.predicted)) for found in tried]
    savings.sort(key=lambda pair: -pair[1].mean())
    unit = ours.mean() or 1
    # A rule that is mostly right about zeros can have the smaller typical miss and be far worse in all.
    wins = any(
        saved.mean() / unit > max(RULE_WINS, BEYOND_CHANCE * (saved / unit).std() / len(saved) ** 0.5)
        and np.mean(weights * ((study.actual[test] - found.predicted) / unit) ** 2)
        < np.mean((ours / unit) ** 2 / weights)
        for found, saved in savings
    )
    ahead = [(found, float(ours.mean() - saved.mean())) for found, saved in savings[:3] if saved.mean() > 0]
    rules = [{"rule": found.name, "column": found.column, "mae": mae} for found, mae in ahead]
    columns = list(dict.fromkeys(found.column for found, _ in ahead if found.column and wins))
    facts = {"rules": rules, "mae": float(ours.mean()), "tried": len(tried)}
    return [Finding("accuracy.rule", "warning" if wins else "passed", columns, facts=facts)]


def overfit(evidence: Evidence) -> list[Finding]:
    study, accuracy = evidence.study, evidence.accuracy
    weights = np.ones(len(study)) if study.weights is None else study.weights / study.weights.mean()
    # Later rows are the question in a time split; otherwise every held-out row is evidence.
    held_out = study.split.is_test if study.split.kind == "time" else accuracy.is_held_out
    seen, unseen = (
        (weights * ((study.actual - predicted) / study.target.sd) ** 2)[rows]
        for predicted, rows in ((accuracy.learned, ~study.split.is_test), (accuracy.unseen, held_out))
    )
    gap, error = unseen.mean() - seen.mean(), unseen.std() / len(unseen) ** 0.5
    ratio = float((unseen.mean() / seen.mean()) ** 0.5) if seen.any() else np.inf
    grades = graded(ratio, GAP_NOTE, GAP_WARNING), graded(gap, LOST_NOTE, LOST_WARNING)
    status = max(grades, key=WORST_FIRST.index) if gap > BEYOND_CHANCE * error else "passed"
    # Small groups and smooth terms always fit their own rows better, and the stated miss allows for that.
    is_expected = study.split.kind != "time" and (evidence.spec.absorbed or evidence.is_refined)
    facts = {
        "ratio": ratio,
        "train_mae": accuracy.train.mae,
        "unseen_mae": accuracy.score(accuracy.unseen, held_out).mae,
        "split": study.split.kind,
        "rows_per_term": len(study) / max(evidence.fit.df_model, 1),
        "bias": float(np.mean((accuracy.unseen - study.actual)[held_out])),
    }
    return [
        Finding("accuracy.overfit", "note" if status == "warning" and is_expected else status, facts=facts)
    ]


def stability(evidence: Evidence) -> list[Finding]:
    folds = evidence.accuracy.folds
    if len(folds) < 3 or min(fold.rows for fold in folds) < MIN_ROWS:
        return [not_run("accuracy.stability", "few_rows")]
    misses = [fold.log_loss or fold.mae for fold in folds]
    best, worst = min(misses), max(misses)
    status: Status = "note" if worst >= SWING * best else "passed"
    return [Finding("accuracy.stability", status, facts={"best": best, "worst": worst, "folds": len(folds)})]


def large_misses(evidence: Evidence) -> list[Finding]:
    score = evidence.accuracy.overall
    if score.rows < MIN_ROWS:
        return [not_run("accuracy.large_misses", "few_rows")]
    status: Status = "note" if score.rmse >= LOPSIDED * score.mae > 0 else "passed"
    return [
        Finding("accuracy.large_misses", status, facts={"rmse": score.rmse, "mae": score.mae}, cause="misses")
    ]


def impossible(evidence: Evidence) -> list[Finding]:
    study = evidence.study
    low, high = study.bounds
    if low is None:
        return [not_run("accuracy.impossible", "no_bounds")]
    predicted = evidence.fit.predicted
    slack = 0.01 * study.target.sd  # a hair below zero reads as zero
    below, above = predicted < low - slack, predicted > (np.inf if high is None else high + slack)
    rows = np.flatnonzero(below | above)
    status = graded(len(rows) / len(study), IMPOSSIBLE_NOTE, IMPOSSIBLE_WARNING)
    facts: dict = {"count": len(rows), "share": len(rows) / len(study), "low": low, "high": high}
    facts["extreme"] = float(predicted.min() if below.any() else predicted.max())
    remedy, log = {}, Edit("scale", scale="log")
    can_log = status != "passed" and not above.any() and study.target.low > 0 and not evidence.spec.scale
    if can_log and ((cut := evidence.miss_cut(log)) or 0) > -WORTH_IT:
        remedy = {"remedy": evidence.formula_with(log), "miss_cut": cut}
    return [Finding("accuracy.impossible", status, rows=evidence.labels(rows), facts=facts | remedy)]
