"""Search on each scale that the target allows, and keep the one that predicts best in its own units."""

from dataclasses import replace

import numpy as np

from reportgen.errors import ReportgenError
from reportgen.refine import labels
from reportgen.refine.bench import Bench
from reportgen.refine.history import Refinement, Step
from reportgen.refine.search import Search
from reportgen.refine.walk import SHAPE_ROWS, Scope
from reportgen.spec import Edit, ModelSpec
from reportgen.spec.variables import root_mean_square
from reportgen.study import Study

SPREAD_OUT = 0.12  # a target that varies by less of its average looks the same on any scale
MANY_ZEROS = 0.15
STEP_COST, SCALE_COST = 0.003, 0.005  # share of the miss that a further step, or a change of scale, must save
# A change of scale cures what would take many interactions, so one this far ahead without them has won.
FAR_AHEAD = 0.1
CATCHING_UP = 0.25  # unless a single product promises the other this share of its squared miss
LIKELIER, TIE_ERRORS = 0.85, 1.5  # of `_spread_ratio`; and what is a tie
TIE_GROWTH = 3.0  # the likelier the log is, the more of those errors it takes to overrule it
# An effect is misstated if it is off by this share, by this much for a standard deviation, and beyond chance.
SHIFTED, VISIBLE_SHIFT, SURE_ERRORS = 0.3, 0.025, 4.0


def refine(whole: Study, spec: ModelSpec, scope: Scope) -> Refinement:
    """Every choice that looks at the target is made on the sampled training rows."""
    study, settled = whole.training_sample, _settled_by_the_table(whole, spec, scope)
    for edit in settled:
        spec = spec.without(edit.columns) if edit.kind == "group" else edit.apply(spec)
    try:
        own = _begun(study, spec, scope, settled)
    except ReportgenError:  # the fit on all rows has the last word on what is refused
        for edit in settled:
            spec = edit.apply(spec)
        return Refinement(spec, None, [Step(edit, 0.0, "structure") for edit in settled])
    if (scale := _other_scale(study, spec, scope)) is None:
        return own.finish()
    try:
        return _on_the_better_scale(study, spec, scope, settled, own, scale)
    except ReportgenError:  # a count model that does not settle is no rival
        return _begun(study, spec, scope, settled).finish()


def _on_the_better_scale(
    study: Study, spec: ModelSpec, scope: Scope, settled: list[Edit], own: Search, scale: Edit
) -> Refinement:
    other = _begun(study, scale.apply(spec), scope, settled, own)
    lead = _lead(study, own.so_far(), other.so_far())
    is_beaten = _is_out_of_reach(own, lead)
    may_win_a_tie = scale.scale != "log" or _spread_ratio(own.bench, other.bench) < 1
    same = own.so_far() if is_beaten else own.finish()
    changed = other.finish() if may_win_a_tie or not _is_out_of_reach(other, -lead) else other.so_far()
    is_better = _lead(study, same, changed) > 0
    if scale.scale == "log":
        is_better = _log_wins(own.bench, other.bench, is_better)
    if scale.scale == "log" and is_better and _misstates_averages(other.bench):
        scale = Edit("scale", family="poisson")
        same, changed = (
            own.finish() if is_beaten else same,
            _begun(study, scale.apply(spec), scope, settled, own).finish(),
        )
        is_better = _lead(study, same, changed) > 0
    gain = 1 - (changed.score.rmse / (same.score.rmse or 1)) ** 2
    if is_better:
        step = Step(scale, gain, "gain" if gain > 0 else "allowance", changed.start)
        return Refinement(changed.spec, same.start, [step, *changed.steps])
    return replace(same, steps=[*same.steps, Step(scale, gain, None)])


def _is_out_of_reach(search: Search, behind: float) -> bool:
    return behind > FAR_AHEAD and search.best_product() < CATCHING_UP


def _settled_by_the_table(whole: Study, spec: ModelSpec, scope: Scope) -> list[Edit]:
    """Codes that are numbers, and labels that are groups."""
    if not scope.restructures:
        return []
    study = whole.training_sample
    names = [n for n in spec.columns if n not in (*scope.frozen, study.time) and spec.has_only_its_line(n)]
    edits = labels.recoded(study, spec, names, scope.named_categories)
    for edit in edits:
        spec = edit.apply(spec)
    groups = labels.absorbed_at_once(whole.take(whole.sample), spec, names)
    if scope.group_is_asked and study.group in labels.possible_groups(study, spec):
        groups.append(str(study.group))
    return edits + [Edit("group", (name,)) for name in groups]


def _begun(
    study: Study, spec: ModelSpec, scope: Scope, settled: list[Edit], like: Search | None = None
) -> Search:
    search = Search(study, spec, scope, like)
    search.add_structure(settled)
    search.add_shapes()
    return search


def _other_scale(study: Study, spec: ModelSpec, scope: Scope) -> Edit | None:
    target, actual = study.target, study.actual
    is_free = (
        scope.changes_scale and spec.family == "gaussian" and not spec.scale and len(study) >= SHAPE_ROWS
    )
    if not is_free or target.low < 0 or root_mean_square(actual - actual.mean()) < SPREAD_OUT * actual.mean():
        return None
    return Edit("scale", scale="log") if target.low > 0 else Edit("scale", family="poisson")


def _log_wins(plain: Bench, logged: Bench, leads: bool) -> bool:
    """A few large values decide the misses in the target's units. Where they cannot, the likelihood does."""
    actual = plain.study.actual[plain.folds.rows]
    misses = [(actual - own.predicted()) / plain.study.target.sd for own in (plain, logged)]
    lost, ratio = misses[1] ** 2 - misses[0] ** 2, _spread_ratio(plain, logged)
    error = lost.std() * len(lost) ** 0.5
    if ratio >= 1:
        return leads and bool(lost.sum() < -TIE_ERRORS * error)
    tie = max(TIE_ERRORS, -TIE_GROWTH * np.log(ratio + 1e-300))
    return leads or bool(ratio < LIKELIER and lost.sum() < tie * error)


def _spread_ratio(plain: Bench, logged: Bench) -> float:
    """The log's misses over the target's own, in like units. Below 1 the log is the likelier scale."""
    actual = plain.study.actual[plain.folds.rows]
    spread = root_mean_square(np.log(actual) - logged.linear) * np.exp(np.log(actual).mean())
    return float(spread / (root_mean_square(actual - plain.linear) or 1e-300))


def _misstates_averages(bench: Bench) -> bool:
    """Whether a column changes the spread of the log so much that its effect on the average is another one.

    A log link models the average itself. This is the first step from the one fit to the other.
    """
    unit, root = bench.design.scaling[1][-1], np.sqrt(bench.weights)
    misses = unit * bench.residuals / bench.weights
    ratios = np.exp(misses - misses.max())
    gaps = (ratios / np.average(ratios, weights=bench.weights) - 1 - misses) * root
    lines = [i for term, span in bench.spans.items() for i in span if len(term) == 1 and not bench.penalty[i]]
    pulls = bench.x @ bench.fit.inverse[-1][:, lines] * gaps[:, None]
    shifts, effects = np.abs(pulls.sum(axis=0)), unit * np.abs(bench.fit.beta[-1, lines])
    is_large = (shifts > SHIFTED * effects) & (shifts * bench.raw[:, lines].std(axis=0) > VISIBLE_SHIFT)
    return bool(np.any(is_large & (shifts > SURE_ERRORS * np.linalg.norm(pulls, axis=0))))


def _lead(study: Study, same: Refinement, changed: Refinement) -> float:
    """How much less the changed scale misses in the target's units, as a log, less its steps' charge."""
    is_count = changed.spec.family == "poisson"
    rmse, mae = (
        np.log((getattr(same.score, name) + 1e-300) / (getattr(changed.score, name) + 1e-300))
        for name in ("rmse", "mae")
    )
    # Predictions near zero win on the typical miss even if they miss the total, so there it counts less.
    saved = (3 * rmse + mae) / 4 if is_count else (rmse + mae) / 2
    # With many zeros, only a log link keeps predictions positive and their total right, so it wins a tie.
    is_natural = is_count and np.mean(study.actual == 0) >= MANY_ZEROS
    steps = len(changed.kept) - len(same.kept)
    return float(saved - STEP_COST * steps - SCALE_COST * (-2 if is_natural else 1))
