"""Score other models beside the report's on the same validation folds, without the test rows."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from reportgen.alternatives.boosting import boosted_predictions
from reportgen.alternatives.huber import huber
from reportgen.alternatives.method import Lines, Method
from reportgen.alternatives.penalized import PATHS, penalized
from reportgen.errors import ReportgenError
from reportgen.fit import FittedModel, fit_model
from reportgen.fit.encoding import make_design
from reportgen.spec import ModelSpec
from reportgen.study import Study
from reportgen.validate import Accuracy, Score, assess, is_really_better

MIN_ROWS = 20
MOST_TERMS = 400  # with more, the comparison would take longer than the report, so it waits to be asked for
MOVED_SHARE, MOVED_ERRORS = 0.2, 2.0  # an effect that moves less than either has not moved
TOTAL_MISSED = 0.02  # a model whose predictions add up to this much less, or more, is never advised

TUNERS: dict[str, Callable[[Lines], Method]] = {
    **{name: partial(penalized, name) for name in PATHS},
    "huber": huber,
}


@dataclass(frozen=True)
class Candidate:
    name: str
    score: Score
    cut: float  # the share of the report's own miss that it removes: the MAE, or for a yes or no the log loss
    is_better: bool
    facts: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Comparison:
    candidates: list[Candidate]  # the report's own model first, as "ols"
    rows: int
    without: list[str]

    @property
    def best(self) -> Candidate:
        """Within noise, the report's model wins. A black box is only a yardstick."""
        better = [own for own in self.candidates if own.is_better and own.name != "boosting"]
        return min(better, key=lambda c: c.score.rmse * c.score.mae, default=self.candidates[0])


def compare(
    own: Accuracy, straight: ModelSpec, reshaped: dict[str, ModelSpec], without: list[str], is_asked: bool
) -> Comparison | None:
    """`own` is the report's accuracy without the suspects, and `straight` its columns as straight lines.

    None where there are too few rows, or nothing is left to improve.
    """
    study, spec = own.study.training_sample, own.trained.spec
    if len(study) < MIN_ROWS or not study.split.folds or not own.overall.rmse or not spec.columns:
        return None
    found: dict[str, tuple[np.ndarray, dict[str, Any]]] = {}
    lines = training_lines(own.study, straight, None if is_asked else MOST_TERMS)
    ours = own.split_unseen[np.searchsorted(own.study.positions, study.positions)]
    if lines:
        plain = Method("plain", lambda problem: problem.solver.refit(problem.moments)).assess(lines)
        if spec == straight:
            ours = plain.split_unseen
        else:
            found["plain"] = plain.split_unseen, {}
        for name, tune in TUNERS.items():
            accuracy = (method := tune(lines)).assess(lines)
            facts = _kept(lines, accuracy.trained) if name == "lasso" else {}
            facts |= _moved(lines, accuracy.trained) if name == "huber" else {}
            found[name] = accuracy.split_unseen, method.tuning | facts
    for name, other in reshaped.items():
        found[name] = assess(fit_model(study, other)).split_unseen, {}
    if is_asked:
        found["boosting"] = boosted_predictions(study, spec), {}
    if not found:
        return None

    rows = np.isin(study.split.parts, [part for _, part in study.split.folds]) & ~np.isnan(ours)
    actual, weights = study.actual[rows], None if study.weights is None else study.weights[rows]
    reference = Score.of(actual, ours[rows], weights, own.is_chance)
    candidates = [Candidate("ols", reference, 0.0, False)]
    for name, (predicted, facts) in found.items():
        score = Score.of(actual, predicted[rows], weights, own.is_chance)
        is_better = is_really_better(
            actual, predicted[rows], ours[rows], study.split.parts[rows], weights, own.is_chance
        )
        gaps = [abs(np.average(own[rows] - actual, weights=weights)) for own in (predicted, ours)]
        misses_total = gaps[0] - gaps[1] > TOTAL_MISSED * np.average(np.abs(actual), weights=weights)
        cut = 1 - (score.log_loss or score.mae) / (reference.log_loss or reference.mae or 1)
        candidates.append(Candidate(name, score, cut, bool(is_better and not misses_total), facts))
    return Comparison(candidates, int(rows.sum()), without)


def training_lines(whole: Study, spec: ModelSpec, most_terms: int | None = None) -> Lines | None:
    """The sampled training rows, which are all that tuning may see. None if they support no such fit."""
    if spec.family != "gaussian" or spec.absorbed or not spec.terms:
        return None
    design = make_design(whole.training_sample, spec)
    if len(design.recipe.slots) >= min(len(design), most_terms or len(design)):
        return None
    try:
        lines = Lines(design)
    except ReportgenError:
        return None
    return lines if len(lines.solution.solver.kept) > spec.intercept else None


def _slots_by_column(lines: Lines) -> dict[str, list[int]]:
    recipe, kept = lines.design.recipe, set(lines.solution.solver.kept)
    found = {
        name: sorted(kept.intersection(recipe.positions(recipe.terms_with(name))))
        for name in recipe.spec.columns
    }
    return {name: slots for name, slots in found.items() if slots}


def _kept(lines: Lines, model: FittedModel) -> dict[str, Any]:
    slots = _slots_by_column(lines)
    kept = [name for name in slots if model.coefficients[slots[name]].any()]
    return {"kept": kept, "dropped": [name for name in slots if name not in kept]}


def _moved(lines: Lines, model: FittedModel) -> dict[str, Any]:
    problem, (_, scale) = lines.problem(range(len(lines.solution.parts))), lines.design.scaling
    variances, axes, _ = problem.components
    errors = np.zeros(len(model.coefficients))
    noise = max(problem.loss(problem.least_squares), 0) / max(len(lines.design) - len(variances), 1)
    errors[problem.slots] = np.sqrt(axes**2 @ (noise / variances)) * problem.sds[-1] / problem.sds[:-1]
    errors, before = errors * (scale[-1] / scale[:-1]), lines.solution.model.coefficients
    moves = {}
    for name, slots in _slots_by_column(lines).items():
        slot = max(
            slots, key=lambda own: abs(before[own]) / (errors[own] or np.inf)
        )  # a category's clearest level
        gap = model.coefficients[slot] - before[slot]
        if abs(before[slot]) > 2 * errors[slot] and abs(gap) >= max(
            MOVED_SHARE * abs(before[slot]), MOVED_ERRORS * errors[slot]
        ):
            moves[name] = float(gap / before[slot])
    return {"moved": [{"column": n, "change": moves[n]} for n in sorted(moves, key=lambda n: -abs(moves[n]))]}
