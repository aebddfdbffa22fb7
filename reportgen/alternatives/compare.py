"""Score the other models beside OLS on the same validation folds, without the test rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from reportgen.alternatives.huber import huber
from reportgen.alternatives.method import Method
from reportgen.alternatives.reshaped import logged, plain, polynomial
from reportgen.alternatives.shrunk import PATHS, shrunk
from reportgen.design import Design
from reportgen.errors import ReportgenError
from reportgen.fit import Fit, Score, fit_ols
from reportgen.fit.accuracy import is_really_better

MIN_ROWS = 20
MOVED_SHARE, MOVED_ERRORS = 0.2, 2.0  # an effect that moves less than either has not moved

TUNERS: dict[str, Callable[[Fit], Method]] = {
    "ols": plain,
    **{name: partial(shrunk, name) for name in PATHS},
    "huber": huber,
    "polynomial": polynomial,
    "log": logged,
}


@dataclass(frozen=True)
class Candidate:
    method: Method
    score: Score
    cut: float  # the share of OLS's typical miss that it removes
    is_better: bool
    facts: dict[str, Any]


@dataclass(frozen=True)
class Comparison:
    candidates: list[Candidate]  # OLS first
    rows: int
    without: list[str]

    @property
    def best(self) -> Candidate:
        """Within noise, the plain model wins."""
        better = [candidate for candidate in self.candidates if candidate.is_better]
        return min(better, key=lambda c: c.score.rmse * c.score.mae, default=self.candidates[0])


def compare(design: Design, without: Sequence[str]) -> Comparison | None:
    """None where there are too few rows, or nothing is left to improve."""
    terms = tuple(design.recipe.terms_without(without))
    fit = training_fit(design.with_recipe(terms=terms)) if terms else None
    if fit is None or fit.is_exact or len(fit.design) < MIN_ROWS or not fit.design.split.folds:
        return None
    training = fit.design
    can_log = design.target.low > 0 and not design.recipe.target.function
    methods = [tune(fit) for name, tune in TUNERS.items() if name != "log" or can_log]
    results = [method.assess(method.factors_for(fit)) for method in methods]
    reference = results[0]
    rows, candidates = reference.is_validation, []
    for method, accuracy in zip(methods, results, strict=True):
        better = is_really_better(
            training.actual[rows], accuracy.unseen[rows], reference.unseen[rows], training.split.parts[rows]
        )
        cut = 1 - accuracy.headline.mae / (reference.headline.mae or 1)
        facts = _kept(fit, accuracy.coefficients) if method.name == "lasso" else {}
        facts |= _moved(fit, accuracy.coefficients) if method.name == "huber" else {}
        candidates.append(Candidate(method, accuracy.headline, cut, better, facts))
    return Comparison(candidates, int(rows.sum()), list(without))


def training_fit(design: Design) -> Fit | None:
    """OLS on the sampled training rows, which is all that tuning may see. None if they support no fit."""
    training = design.training_sample()
    if len(training) <= len(design.recipe.slots):
        return None
    try:
        fit = fit_ols(training, "hc3")
    except ReportgenError:
        return None
    return fit if fit.df_model else None


def _kept(fit: Fit, coefficients: np.ndarray) -> dict[str, Any]:
    columns = [name for name in fit.design.recipe.columns if fit.slots_of(name)]
    kept = [name for name in columns if coefficients[fit.slots_of(name)].any()]
    return {"kept": kept, "dropped": [name for name in columns if name not in kept]}


def _moved(fit: Fit, coefficients: np.ndarray) -> dict[str, Any]:
    moves: dict[str, float] = {}
    estimates = fit.estimates(np.eye(len(coefficients)))
    for name in fit.design.recipe.columns:
        # A category is judged by its clearest level.
        for slot in sorted(fit.slots_of(name), key=lambda slot: estimates[slot].p_value or 0)[:1]:
            before, gap = estimates[slot], coefficients[slot] - estimates[slot].value
            if before.is_clear and abs(gap) >= max(
                MOVED_SHARE * abs(before.value), MOVED_ERRORS * before.std_error
            ):
                moves[name] = float(gap / before.value)
    return {
        "moved": [
            {"column": name, "change": moves[name]} for name in sorted(moves, key=lambda n: -abs(moves[n]))
        ]
    }
