"""Fit a design: settle its slots and penalties, solve, and repeat until the working response stands still."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np
from scipy.linalg import solve_triangular

from reportgen.errors import ReportgenError
from reportgen.fit.absorption import LevelEffects, equations, plan_absorption, solve_within
from reportgen.fit.covariance import Scores
from reportgen.fit.demeaning import Demeaned
from reportgen.fit.design import Design, Start
from reportgen.fit.encoding import make_design
from reportgen.fit.family import Generalized
from reportgen.fit.fit import Fit
from reportgen.fit.fitted_model import FittedModel
from reportgen.fit.moments import Moments, moments_by_part, union
from reportgen.fit.qr import cholesky, exact_factor, inverse_of, solve_normal, triangle
from reportgen.fit.rank import Dependency, independent
from reportgen.fit.row_pass import row_pass
from reportgen.fit.smoothing import smoothing_penalty
from reportgen.fit.solver import Solver
from reportgen.spec import ModelSpec, columns_of
from reportgen.spec.basis import blank_term
from reportgen.study import Study

MOST_ITERATIONS = 40
# The last step's squared length, in standard errors. Each further pass costs more as the rows grow.
SETTLED, NEARLY, SETTLED_FOR_EACH_ROW = 1e-16, 0.05, 1e-6
CLOSE = 3.0  # after a step this short the penalties stand, or they and the fit would chase each other
LOST = 100.0  # a last step this long is heading nowhere
OUTCOMES_PER_SLOT = 5  # a sample with fewer gives a start that may lie far out
MANY_ROWS = 100_000
ROUGHLY = 0.5  # enough for a start, or for a search
# A coefficient's move on the linear scale, and the step's squared length, that show it to have no limit.
DRIFTING = (0.7, 0.05), (0.1, 1e-3)
LEAP = 1e3  # a move this far has already passed every row's limit
NEAR_ROWS = 5  # a one-sided level with about this many rows ends near the usual start
PRIOR_ROWS = 0.1  # what the belief that blank rows need no slope of their own is worth
PRIOR_SD = 2.5  # for such a coefficient, over its column's range, as Gelman and others (2008) advise


@dataclass(frozen=True)
class Solution:
    solver: Solver
    parts: list[Moments]
    beta: np.ndarray  # (kept,)
    levels: list[LevelEffects]
    model: FittedModel
    factor: np.ndarray | None  # of the kept slots and the response, where least squares needs no more
    fixed: Demeaned | None  # with absorbed columns, the kept slots within their levels
    dependencies: list[Dependency]
    separated: tuple[int, ...] = ()


def fit_model(study: Study, spec: ModelSpec, errors: str = "robust") -> Fit:
    return fit_design(make_design(study, spec), errors)


def fit_design(design: Design, errors: str = "robust", near: Fit | None = None) -> Fit:
    """A generalized model starts from the fit that it is `near`, which must have all of its rows."""
    solution = solve_design(design, near=near)
    whole = union(solution.parts, range(len(solution.parts)))
    scores = _scores(solution, whole.of_slots(solution.solver.kept))
    rows, covariances = row_pass(
        solution.solver, solution.model, solution.beta, solution.levels, scores, errors
    )
    correction = design.family.correction(rows.unseen_residuals, design.study.weights)
    return Fit(
        solver=solution.solver,
        model=replace(solution.model, correction=correction),
        parts=solution.parts,
        whole=whole,
        beta=solution.beta,
        levels=solution.levels,
        scores=scores,
        rows=rows,
        errors=errors,
        covariances=covariances,
        dependencies=solution.dependencies,
        separated=solution.separated,
    )


def solve_design(design: Design, tolerance: float | None = None, near: Fit | None = None) -> Solution:
    """A generalized model ends with a step whose squared length is under `tolerance`."""
    if design.family.is_linear:
        return _step(design, None, None, ())
    study, (separated, level_rows), length = design.study, _one_sided_levels(design), np.inf
    start: Start = _far_out(design, level_rows) if separated else None
    if near and not study.stream and near.spec.family == design.spec.family:
        start, tolerance = near.rows.linear[np.searchsorted(near.study.positions, study.positions)], NEARLY
        length = 0.0  # it has come close already
    elif len(design) > 2 * len(study.sample) and _rarer_outcomes(study) >= OUTCOMES_PER_SLOT * len(
        design.recipe.slots
    ):
        start = solve_design(design.take(study.sample), ROUGHLY).model
    if tolerance is None:
        tolerance = NEARLY if design.penalized or design.spec.absorbed else SETTLED
        tolerance = max(tolerance, SETTLED_FOR_EACH_ROW * study.size * (study.size > MANY_ROWS))
    now, ranges = _step(design, start, None, separated), _ranges(design)
    at, swings = now.model, 0
    for _ in range(MOST_ITERATIONS):
        before, last, now = now, length, _step(design, at, now, now.separated, is_settled=length < CLOSE)
        kept, step = now.solver.kept, now.beta - before.beta
        length = (
            step
            @ union(now.parts, range(len(now.parts))).gram[np.ix_(kept, kept)]
            @ step
            / _usual_weight(design)
        )
        moves = np.abs(step) * ranges[kept] * (now.solver.penalty == 0) * (np.array(kept) > 0)
        # The levels' shrinkage and the fit can drive each other to and fro. Shorter steps calm that.
        swings += bool(design.spec.absorbed) and length > last > 0
        at = _towards(at, now.model, 1 / (1 + swings)) if swings else now.model
        # A large move that hardly improves the fit heads for infinity: those slots separate the outcomes.
        has_leapt = moves.max() > LEAP and design.spec.family == "binomial"
        if has_leapt or any(moves.max() > move and length < gain for move, gain in DRIFTING):
            separated = (*now.separated, *np.array(kept)[moves > DRIFTING[-1][0]].tolist())
            now = _step(design, None, now, separated)  # from so far out, Newton's steps would swing
            at, length = now.model, CLOSE if has_leapt else max(length, CLOSE)
        elif length < tolerance and moves.max() <= DRIFTING[-1][0]:
            return now
        if not length < LOST**4:
            break
    if not length < LOST:
        raise ReportgenError(
            f"The {design.spec.family} fit does not settle. "
            "Choose fewer columns, or leave out rows with extreme values."
        )
    return now


def _towards(start: FittedModel, end: FittedModel, share: float) -> FittedModel:
    def between(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return a + share * (b - a)

    pairs = zip(start.groups, end.groups, strict=True)
    groups = tuple(replace(b, effects=between(a.effects, b.effects)) for a, b in pairs)
    return replace(end, coefficients=between(start.coefficients, end.coefficients), groups=groups)


def _rarer_outcomes(study: Study) -> int:
    """The sample's rows that are not at the target's lowest value, or those that are not at its highest."""
    actual = study.actual[study.sample]
    return int(min(np.count_nonzero(actual > actual.min()), np.count_nonzero(actual < actual.max())))


def _far_out(design: Design, level_rows: np.ndarray) -> np.ndarray:
    """A start with the rows of one-sided levels near their end, since each step moves them by only 1."""
    actual = design.study.actual
    reach = np.log1p(level_rows / NEAR_ROWS * np.clip(actual.mean(), 1, 100))
    usual = design.family.link(cast(Generalized, design.family).start(actual))
    return usual + np.where(actual > 0, reach, -reach)


def _one_sided_levels(design: Design) -> tuple[tuple[int, ...], np.ndarray]:
    """The slots of levels whose rows all say no, or all yes, and for each row the size of such a level."""
    study, found, level_rows = design.study, list[int](), np.zeros(len(design))
    sides = [study.actual, 1 - study.actual] if design.spec.family == "binomial" else [study.actual]
    for term, span in () if study.stream else design.recipe.spans.items():
        levels = design.recipe.variables[term[0].column].levels
        if len(term) == 1 and span.stop - span.start == len(levels) - 1:
            codes = design.column(term[0].column)
            is_seen = np.bincount(codes, minlength=len(levels)) > 0
            is_one_sided = is_seen & np.any(
                [np.bincount(codes, own, len(levels)) == 0 for own in sides], axis=0
            )
            found += (span.start + np.flatnonzero(is_one_sided[1:] | is_one_sided[0])).tolist()
            level_rows = np.maximum(level_rows, (is_one_sided * np.bincount(codes, None, len(levels)))[codes])
    return tuple(found), level_rows


def _step(
    design: Design,
    model: Start,
    before: Solution | None,
    separated: tuple[int, ...],
    is_settled: bool = False,
) -> Solution:
    parts = moments_by_part(design, model)
    whole, slots = union(parts, range(len(parts))), design.recipe.slots
    factor = None
    if before:
        kept, dependencies = before.solver.kept, before.dependencies
    else:
        free = [i for i, slot in enumerate(slots) if not slot.is_penalized and (i or design.spec.intercept)]
        factor = exact_factor(design, model, whole.gram, free)
        kept, dependencies = independent(design, factor, free) if free else ([], [])
        factor = triangle(factor[:, [*np.searchsorted(free, kept), -1]]) if dependencies else factor
        kept = sorted([*kept, *(slot for block in design.penalized for slot in block)])
    if not kept:
        raise ReportgenError(
            "Every term of the model is zero in every row. Choose other columns or keep the constant."
        )
    own, separated = whole.of_slots(kept), tuple(slot for slot in separated if slot in kept)
    fixed = Demeaned.of(own) if design.spec.absorbed else None
    solver = before.solver if before and is_settled else _settle(design, own, fixed, kept, separated)
    if solver.absorption and fixed:
        beta, factor = solve_within(own, solver.absorption, solver.penalty, fixed.gram), None
    elif solver.penalty.any():
        beta, factor = solve_normal(own.gram[:-1, :-1] + np.diag(solver.penalty), own.gram[:-1, -1]), None
    else:
        factor = exact_factor(design, model, whole.gram, kept) if factor is None else factor
        beta = solve_triangular(factor[:-1, :-1], factor[:-1, -1])
    levels = solver.level_effects(own, beta)
    return Solution(
        solver, parts, beta, levels, solver.model(beta, levels), factor, fixed, dependencies, separated
    )


def _settle(
    design: Design, own: Moments, fixed: Demeaned | None, kept: list[int], separated: tuple[int, ...]
) -> Solver:
    variance = 1.0 if _has_unit_variance(design) else None
    absorption = None if fixed is None else plan_absorption(design, own, fixed.gram, kept, bool(variance))
    blocks = [np.searchsorted(kept, block).tolist() for block in design.penalized]
    gram = Demeaned.of(own, absorption.ridges).gram if absorption and blocks else own.gram
    penalty = smoothing_penalty(
        gram, blocks, own.rows - len(kept) + sum(map(len, blocks)), variance, _watched(design, kept)
    )
    penalty += _usual_weight(design) * _priors_of_estimates(design)[kept]
    if separated:
        prior = _one_event(design) * (_ranges(design)[kept] / PRIOR_SD) ** 2
        penalty += np.isin(kept, separated) * prior
    return Solver(design, kept, penalty, absorption)


def _priors_of_estimates(design: Design) -> np.ndarray:
    """(slots,): estimates are made of other terms, so in a few blank rows they can all but repeat them."""
    recipe, units = design.recipe, np.zeros(len(design.recipe.slots))
    for name in (own.own.column for own in recipe.imputation.equations):
        span = recipe.spans[blank_term(name)]
        units[span.start + 1 : span.stop] = recipe.variables[name].sd or 1
    return PRIOR_ROWS * (units / design.scaling[1][:-1]) ** 2


def _watched(design: Design, kept: list[int]) -> np.ndarray:
    """(kept, penalized terms): whether the slot is the plain effect of a column that the term lacks."""
    slots, time = design.recipe.slots, design.study.time
    owners = [None if len(slots[i].term) != 1 or slots[i].is_blank else slots[i].term[0].column for i in kept]
    terms = [{None, time, *columns_of([slots[block[0]].term])} for block in design.penalized]
    return np.array([[owner not in term for term in terms] for owner in owners], dtype=bool)


def _has_unit_variance(design: Design) -> bool:
    """A single yes or no cannot be overdispersed."""
    return design.spec.family == "binomial" and design.study.weights is None and design.study.target.whole


def _usual_weight(design: Design) -> float:
    """What one row's evidence counts for, where the units of the weights or of an amount are arbitrary."""
    study = design.study
    dispersion = max(study.target.sd**2 / study.target.mean, study.target.whole) if study.target.mean else 1
    amount = dispersion if design.spec.family == "poisson" else 1
    return amount * (1.0 if study.weights is None else float(np.mean(study.weights)))


def _one_event(design: Design) -> float:
    """The least evidence that tells: a weightier prior would give a level without events a visible total."""
    study = design.study
    amount = max(study.target.mean / 100, study.target.whole) if design.spec.family == "poisson" else 1
    return (amount or 1) * (1.0 if study.weights is None else float(np.mean(study.weights)))


def _ranges(design: Design) -> np.ndarray:
    """(slots,): how far each column of `Design.matrix` reaches. A rare flag may look constant here."""
    low, high = design.glimpse[1].min(axis=0), design.glimpse[1].max(axis=0)
    reach = np.where((low == 0) & (high == 1), 1, 2 * design.glimpse[1].std(axis=0))
    return np.where(reach > 0, reach, 1) / design.scaling[1][:-1]


def _scores(solution: Solution, own: Moments) -> Scores:
    solver, factor, weights = solution.solver, solution.factor, np.append(-solution.beta, 1)
    plan, penalty, means = solver.absorption, np.diag(solver.penalty), []
    if factor is not None:
        whiten = back = inverse_of(factor[:-1, :-1])
        missed = float(factor[-1, -1] ** 2)
    elif plan is None or (fixed := solution.fixed) is None:
        whiten = back = inverse_of(cholesky(own.gram[:-1, :-1] + penalty))
        missed = max(float(weights @ own.gram @ weights), 0)
    else:
        random = Demeaned.of(own, plan.ridges)
        system = equations(plan, fixed.gram, random)[:, :-1] + penalty
        root = cholesky(system * np.equal.outer(plan.within, plan.within))
        whiten, back = inverse_of(root), np.linalg.solve(system, root.T)
        instrumented = np.append(plan.within, True)
        means = [
            (np.where(instrumented, a, b)[:, :-1], a @ weights)
            for a, b in zip(fixed.means, random.means, strict=True)
        ]
        missed = max(float(weights @ fixed.gram @ weights), 0)
    shrinkage = (whiten.T * solver.penalty) @ whiten if solver.penalty.any() else None
    edf = len(solver.kept) - (0 if shrinkage is None else float(np.trace(shrinkage)))
    df = own.rows - edf
    if plan:
        free = int(np.count_nonzero(solver.penalty == 0))
        df = plan.spare - max(edf - free, 0)
    if df <= 0:
        raise ReportgenError(
            f"Too few rows: {own.rows:,} for {len(solver.kept):,} terms. Add rows, choose fewer columns with "
            "--features or --exclude, or leave rows with blanks out with --blanks drop."
        )
    variance = 1.0 if _has_unit_variance(solver.design) else missed / df
    return Scores(whiten, back, means, shrinkage, edf, df, variance)
