"""Is the model better than guessing, and does it hold on unseen rows?"""

from dataclasses import asdict, replace

import numpy as np

from reportgen.checks.evidence import MIN_ROWS, Evidence, miss
from reportgen.findings import WORST_FIRST, Finding, Remedy, Status, graded, not_run
from reportgen.fit.summary import summarize
from reportgen.spec import Edit
from reportgen.study import Study
from reportgen.validate import Accuracy, Score
from reportgen.validate.baselines import simple_rules
from reportgen.validate.scores import BEYOND_CHANCE, WORTH_IT

USEFUL = 0.05  # share of the squared miss of guessing that a model must remove to be of any use
RELATED = 0.01  # p-value of all the predictors together
RULE_NOTE, RULE_WARNING = 0.02, 0.2  # share by which a rule cuts the typical miss
# RMSE on unseen rows over that on training rows.
GAP_NOTE, GAP_WARNING = 1.15, 1.35
# The gap as a share of the target's variance. A near-perfect model can double a miss that matters to no one.
LOST_NOTE, LOST_WARNING = 0.03, 0.08
SWING = 2.0  # the worst fold's typical miss over the best fold's
LOPSIDED = 1.6  # RMSE over MAE; it is 1.25 for a bell curve
IMPOSSIBLE_NOTE, IMPOSSIBLE_WARNING = 0.005, 0.1  # share of rows
HAIR = 0.01  # of the target's SD; so little below zero reads as zero
OFF_TOTAL = 0.05  # a model whose predictions add up to this much more or less than the target is no remedy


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
        is_luck = not test_counts and split.kind != "time" and _beats_guessing(accuracy)
        status, case = "note" if is_luck else "warning", "fails_test"
    elif (accuracy.expected.r2 or 0) <= 0:
        status, case = "warning", "unexplained"
    else:
        status, case = "passed", "useful"
    model, guessing = headline if case == "fails_test" else overall
    facts: dict = {"case": case, "skill": _skill(*overall), "p_value": p_value, "r2": accuracy.expected.r2}
    facts |= {"model": asdict(model), "guessing": asdict(guessing)}
    return Finding("accuracy.baseline", status, facts=facts)


def _skill(model: Score, guessing: Score) -> float:
    """The share of guessing's squared miss, or for a yes or no of its log loss, that the model removes."""
    if model.log_loss is not None and guessing.log_loss:
        return 1 - model.log_loss / guessing.log_loss
    return 1 - (model.rmse / guessing.rmse) ** 2 if guessing.rmse else 0.0


def _beats_guessing(accuracy: Accuracy) -> bool:
    """Beyond chance, over all held-out rows."""
    study, rows = accuracy.study, accuracy.is_held_out
    saved = (_squares(study, accuracy.guess) - _squares(study, accuracy.unseen))[rows]
    return _is_beyond_chance(saved)


def _squares(study: Study, predicted: np.ndarray) -> np.ndarray:
    """(rows,): the weighted squared misses, as shares of the target's variance."""
    return _weights(study) * ((study.actual - predicted) / study.target.sd) ** 2


def _weights(study: Study) -> np.ndarray:
    return np.ones(len(study)) if study.weights is None else study.weights / study.weights.mean()


def _is_beyond_chance(gains: np.ndarray) -> bool:
    return bool(gains.mean() > BEYOND_CHANCE * gains.std() / len(gains) ** 0.5)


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
    tried = [] if evidence.is_chance or study.exposure is not None else simple_rules(evidence.fit.design)
    if not tried:
        return [not_run("accuracy.rule", "no_rule")]
    actual, weights = study.actual[test], _weights(study)[test]
    ours, winners = Score.of(actual, accuracy.split_unseen[test], weights), []
    for found in tried:
        theirs = Score.of(actual, found.predicted, weights)
        saved = weights * (np.abs(actual - accuracy.split_unseen[test]) - np.abs(actual - found.predicted))
        # A rule that is mostly right about zeros can have the smaller typical miss, and miss the total.
        is_sound = theirs.rmse < ours.rmse and _is_useful(theirs, accuracy.baseline)
        is_ahead = theirs.mae < (1 - RULE_NOTE) * ours.mae and _is_beyond_chance(saved / study.target.sd)
        if is_sound and is_ahead:
            winners.append((theirs.mae, found))
    winners.sort(key=lambda pair: pair[0])
    rules = [{"rule": found.name, "column": found.column, "mae": mae} for mae, found in winners[:3]]
    status = graded(1 - winners[0][0] / ours.mae, RULE_NOTE, RULE_WARNING) if winners else "passed"
    columns = list(dict.fromkeys(found.column for _, found in winners if found.column))
    facts = {"rules": rules, "mae": ours.mae, "tried": len(tried)}
    return [Finding("accuracy.rule", status, columns, facts=facts)]


def overfit(evidence: Evidence) -> list[Finding]:
    study, accuracy = evidence.study, evidence.accuracy
    # Later rows are the question in a time split; otherwise every held-out row is evidence.
    held_out = study.split.is_test if study.split.kind == "time" else accuracy.is_held_out
    seen = _squares(study, accuracy.learned)[~study.split.is_test]
    unseen, score = _squares(study, accuracy.unseen)[held_out], accuracy.score(accuracy.unseen, held_out)
    gap = unseen.mean() - seen.mean()
    ratio = float((unseen.mean() / seen.mean()) ** 0.5) if seen.any() else np.inf
    grades = graded(ratio, GAP_NOTE, GAP_WARNING), graded(gap, LOST_NOTE, LOST_WARNING)
    status = max(grades, key=WORST_FIRST.index) if _is_beyond_chance(unseen - seen.mean()) else "passed"
    if study.split.kind == "time":  # the stated miss is itself that of forecasts
        is_stated = score.mae < GAP_WARNING * accuracy.expected.mae
    else:  # small groups and smooth terms always fit their own rows better
        is_stated = bool(evidence.spec.absorbed) or evidence.is_refined
    facts = {
        "ratio": ratio,
        "train_mae": accuracy.train.mae,
        "unseen_mae": score.mae,
        "train": asdict(accuracy.train),
        "unseen": asdict(score),
        "split": study.split.kind,
        "rows_per_term": len(study) / evidence.terms,
        "bias": float(np.mean((accuracy.unseen - study.actual)[held_out])),
    }
    return [Finding("accuracy.overfit", "note" if status == "warning" and is_stated else status, facts=facts)]


def stability(evidence: Evidence) -> list[Finding]:
    folds = evidence.accuracy.folds
    if len(folds) < 3 or min(fold.rows for fold in folds) < MIN_ROWS:
        return [not_run("accuracy.stability", "few_rows")]
    misses = list(map(miss, folds))
    best, worst = min(misses), max(misses)
    status: Status = "note" if worst > SWING * best else "passed"
    return [Finding("accuracy.stability", status, facts={"best": best, "worst": worst, "folds": len(folds)})]


def large_misses(evidence: Evidence) -> list[Finding]:
    score = evidence.accuracy.overall
    if evidence.is_chance or score.rows < MIN_ROWS:
        return [not_run("accuracy.large_misses", "not_a_number" if evidence.is_chance else "few_rows")]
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
    slack = HAIR * study.target.sd
    below, above = predicted < low - slack, predicted > (np.inf if high is None else high + slack)
    rows = np.flatnonzero(below | above)
    status = graded(len(rows) / len(study), IMPOSSIBLE_NOTE, IMPOSSIBLE_WARNING)
    facts: dict = {"count": len(rows), "share": len(rows) / len(study), "low": low, "high": high}
    facts["extreme"] = float(predicted.min() if below.any() else predicted.max())
    if evidence.is_refined:  # the folds have preferred this scale, so nothing is left for the user to settle
        status = max(status, "note", key=WORST_FIRST.index)
    elif status != "passed" and not above.any():
        facts |= _log_link(evidence)
    return [Finding("accuracy.impossible", status, rows=evidence.labels(rows), facts=facts)]


def _log_link(evidence: Evidence) -> dict:
    """A scale on which predictions stay positive, if it predicts as well and adds up to the total."""
    if evidence.spec.scale or evidence.spec.family != "gaussian":
        return {}
    edits = [Edit("scale", scale="log")] * (evidence.study.target.low > 0) + [Edit("scale", family="poisson")]
    for edit in edits:
        trial, cut = evidence.trial(edit), evidence.miss_cut(edit)
        weights = _weights(trial.study)
        is_whole = abs(weights @ trial.predicted / (weights @ trial.study.actual) - 1) < OFF_TOTAL
        if is_whole and (cut or 0) > -WORTH_IT:
            if edit.scale:
                return {"remedy": replace(evidence, fit=trial).formula_with(), "miss_cut": cut}
            return {"remedy": Remedy(name="family", value=edit.family), "miss_cut": cut}
    return {}
