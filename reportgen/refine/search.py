"""Walk from straight lines to the finished model: groups, time, shapes, then interactions, on each scale."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from reportgen.errors import ReportgenError
from reportgen.refine import candidates, labels
from reportgen.refine.bench import Bench, Trial
from reportgen.refine.history import Reason, Refinement, Step
from reportgen.spec import Edit, ModelSpec, Part
from reportgen.study import Study

FEWEST_SPARE_ROWS = 12  # beyond the terms; with fewer, no fold can judge anything
SHAPE_ROWS = 40  # with fewer training rows, a curve cannot be told from chance
# Share of the folds' loss that an edit must remove to be worth a reader's attention.
SHAPE_GAIN, INTERACTION_GAIN, SIMPLER = 0.005, 0.01, 0.004
YES_OR_NO = 0.6  # a yes or no is mostly noise, so these shares of its loss are harder to come by
GAIN_ERRORS = 0.9  # a true pattern's gain is about half as many standard errors as its own t
STEADY = 0.6  # share of forward folds that must gain, since neighbouring dates miss alike
CUTS = 6.0  # the evidence that a threshold gains from being chosen among many
SIGNIFICANT = 0.01
MOST_GROUPS, MOST_SHAPES, PAIR_ROUNDS = 3, 25, 3
FEW_INTERACTIONS, MOST_INTERACTIONS, LARGE_GAIN = 4, 7, 0.025  # past a few, only a large gain earns another
SHAPES = ("clip", "log", "step", "curve", "power", "code")
SPREAD_OUT = 0.12  # a target that varies by less of its average looks the same on any scale
MANY_ZEROS = 0.15
STEP_COST, SCALE_COST = 0.003, 0.005  # share of the miss that a further step, or a change of scale, must save


@dataclass(frozen=True)
class Scope:
    """What a search may touch."""

    frozen: frozenset[str] = frozenset()  # columns that get no new term: suspected leaks and placeholders
    named_categories: frozenset[str] = frozenset()
    group_is_asked: bool = False
    changes_scale: bool = True
    restructures: bool = True  # may absorb a category that has terms, and overrule a code
    allows: bool = True  # may add groups and time
    polynomial: bool = False  # powers and plain products take the place of curves


def refine(whole: Study, spec: ModelSpec, scope: Scope) -> Refinement:
    """Every choice is made on the sampled training rows."""
    study = whole.training_sample
    open_columns = [
        n for n in spec.columns if n not in scope.frozen and spec.has_only_its_line(n) and n != study.time
    ]
    settled = labels.recoded(study, spec, open_columns, scope.named_categories) if scope.restructures else []
    for edit in (edit for edit in settled if edit.kind == "number"):
        spec = edit.apply(spec)
    groups = (
        labels.absorbed_at_once(whole.take(whole.sample), spec, open_columns) if scope.restructures else []
    )
    if scope.restructures and scope.group_is_asked and study.group in labels.possible_groups(study, spec):
        groups.append(str(study.group))
    settled += [Edit("group", (name,)) for name in groups]
    spec = spec.without([edit.columns[0] for edit in settled if edit.kind == "group"])

    searches = []
    for scale in _scales(whole, spec, scope):
        try:
            searches.append(Search(study, scale.apply(spec) if scale else spec, scope, settled).run())
        except (_TooFewRows, ReportgenError):  # the fit on all rows has the last word on what is refused
            break
    if not searches:
        for edit in settled:
            spec = edit.apply(spec)
        return Refinement(spec, None, [Step(edit, 0.0, "structure") for edit in settled])
    own, best = searches[0], min(searches, key=lambda search: _cost(whole, search, spec))
    steps = best.steps
    for other in searches[1:]:
        edit, score = Edit("scale", family=other.spec.family, scale=other.spec.scale), other.start
        gain = 1 - (other.score.rmse / (own.score.rmse or 1)) ** 2
        steps = (
            [Step(edit, gain, "gain", score), *steps] if other is best else [*steps, Step(edit, gain, None)]
        )
    return Refinement(best.spec, own.start, steps)


def _scales(study: Study, spec: ModelSpec, scope: Scope) -> list[Edit | None]:
    target = study.target
    is_free = scope.changes_scale and spec.family == "gaussian" and not spec.scale
    if not is_free or target.low < 0 or target.sd < SPREAD_OUT * target.mean or len(study) < SHAPE_ROWS:
        return [None]
    return [None, Edit("scale", scale="log") if target.low > 0 else Edit("scale", family="poisson")]


def _cost(study: Study, found: Refinement, start: ModelSpec) -> float:
    """The log of the miss in the target's own units, and a charge for all that a reader must take in."""
    score, is_changed = found.score, (found.spec.family, found.spec.scale) != (start.family, start.scale)
    # With many zeros, only a log link keeps predictions positive and their total right, so it wins a tie.
    is_natural = found.spec.family == "poisson" and np.mean(study.actual == 0) >= MANY_ZEROS
    charge = STEP_COST * len(found.kept) + SCALE_COST * is_changed * (-2 if is_natural else 1)
    return float(0.75 * np.log(score.rmse + 1e-300) + 0.25 * np.log(score.mae + 1e-300) + charge)


class _TooFewRows(Exception):
    pass


class Search:
    """One scale's search."""

    def __init__(self, study: Study, spec: ModelSpec, scope: Scope, settled: list[Edit]) -> None:
        if (
            not study.split.folds
            or len(study) < len(spec.terms) + FEWEST_SPARE_ROWS
            or np.ptp(study.actual) == 0
        ):
            raise _TooFewRows
        self.study, self.scope, self.settled = study, scope, settled
        self.bench, self.steps = Bench(study, spec), list[Step]()
        if self.bench.spare < FEWEST_SPARE_ROWS:
            raise _TooFewRows
        self.start = self.bench.score()
        self.lenience = YES_OR_NO if spec.family == "binomial" else 1.0

    def run(self) -> Refinement:
        for edit in self.settled:
            self._rebuild(edit, "structure")
        stages = [self._groups, self._time] * self.scope.allows
        stages += [self._shapes, self._interactions, self._shapes] * (len(self.study) >= SHAPE_ROWS)
        for stage in stages:
            before = self.bench.spec
            if not self.bench.is_exact:
                stage()
            if self.bench.spec != before and not self.bench.family.is_linear and stage != self._groups:
                self.bench = self.bench.with_spec(self.bench.spec)  # the working response has moved
        self._prune()
        return Refinement(self.bench.spec, self.start, self.steps)

    def _groups(self) -> None:
        names = [n for n in labels.possible_groups(self.study, self.bench.spec) if n not in self.scope.frozen]
        while names:
            trials = sorted(map(self.bench.group_trial, names), key=lambda trial: -trial.gain)
            reasons = [self._group_reason(trial, len(names)) for trial in trials]
            best = next((i for i, reason in enumerate(reasons) if reason), None)
            if best is None or len(self.bench.spec.absorbed) >= MOST_GROUPS + len(self.settled):
                self.steps += [self._step(trial, None) for trial in trials]
                return
            names.remove(trials[best].edit.columns[0])
            self._rebuild(trials[best].edit, reasons[best], trials[best])

    def _group_reason(self, trial: Trial, rivals: int) -> Reason | None:
        if (
            trial.p_value * rivals < SIGNIFICANT
            and trial.gain >= INTERACTION_GAIN
            and trial.errors >= GAIN_ERRORS
        ):
            return "gain"
        is_entity = trial.edit.columns[0] == self.study.group
        if is_entity and (trial.moves or trial.p_value < SIGNIFICANT):
            return "allowance"
        return "allowance" if trial.moves and trial.p_value * rivals < SIGNIFICANT else None

    def _time(self) -> None:
        """Time is allowed for if it helps to forecast, or if leaving it out could falsify an effect."""
        study, time = self.study, self.study.time
        if (
            not time
            or time in self.scope.frozen
            or (self.scope.restructures and study.roles[time].reason == "excluded")
        ):
            return
        if time not in self.bench.spec.columns and study.roles[time].reason != "carried":
            self._allow([Edit("trend", (time,), ((Part(time),),))])
        offered = [
            edit
            for edit in candidates.seasons(self.bench, time)
            if edit.added[0] not in self.bench.spec.terms
        ]
        for cycles in (["hour"], ["weekday"], ["month", "week"]):
            self._allow([edit for edit in offered if edit.added[0][0].argument in cycles])
        if all(
            part.function != "spline"
            for term in self.bench.spec.terms
            for part in term
            if part.column == time
        ):
            self._allow(candidates.trends(self.bench, time))

    def _allow(self, alternatives: list[Edit]) -> None:
        if not alternatives:
            return None
        trials = [self.bench.trial(edit) for edit in alternatives]
        best, needed = self._simplest(trials), self.lenience * SHAPE_GAIN
        if self._is_gain(best, needed, rivals=4):
            return self._keep(best, "gain", needed)
        # In a panel each date's own level is a confounder, and a season that is plainly there is one too.
        is_panel = self.study.group is not None and len(self.study) >= 3 * len(
            np.unique(self.bench.column(best.edit.columns[0]))
        )
        for trial in sorted(trials, key=lambda trial: -trial.gain):
            is_plain = is_panel if trial.edit.kind == "trend" else trial.gain > -needed
            if trial.overlaps or (trial.p_value < SIGNIFICANT and (trial.moves or is_plain)):
                return self._keep(trial, "allowance")
        self.steps.append(self._step(best, None, needed))
        return None

    def _shapes(self) -> None:
        bench, columns = self.bench, self.study.columns
        names = [
            name
            for name in self._free_columns()
            if name != self.study.time and columns.variable(name, bench.spec.view(name)).kind == "number"
        ]
        numbers = [
            number
            for name in names
            if (number := candidates.Number.of(bench, name)).bins.max() > 1 or number.has_extremes
        ]
        is_first = not any(step.edit.kind in SHAPES for step in self.steps)
        level = min(0.1, 0.6 / max(len(numbers), 1))
        for _ in range(MOST_SHAPES):
            p_values = {number.name: number.p_value(bench.residuals) for number in numbers}
            worth = [n for n in numbers if p_values[n.name] < level or (n.has_extremes and is_first)]
            if not worth:
                return
            number = min(worth, key=lambda number: p_values[number.name])
            numbers = [other for other in numbers if other is not number]
            if self.scope.polynomial:
                edits = candidates.powers(bench, number.name)
            else:
                edits = candidates.shapes(bench, number, only_extremes=p_values[number.name] >= level)
            self._choose(edits, SHAPE_GAIN, len(names))

    def _interactions(self) -> None:
        sides, tried = candidates.features(self.bench, self._free_columns()), set[frozenset[Part]]()
        pairs, needed, kept = len(sides) * (len(sides) - 1) // 2, self.lenience * INTERACTION_GAIN, 0
        for _ in range(PAIR_ROUNDS if pairs else 0):
            offered = candidates.interactions(self.bench, sides, tried, self.scope.polynomial)
            queue = [self._simplest([self.bench.trial(edit) for edit in edits]) for edits in offered]
            before, fresh = kept, {id(trial) for trial in queue}
            # A gain seldom grows as other terms come in, so only the leader needs trying again.
            while queue:
                queue.sort(key=lambda trial: (self._is_gain(trial, needed, pairs), trial.gain))
                leader = queue.pop()
                is_full = kept >= FEW_INTERACTIONS and leader.gain < LARGE_GAIN
                if is_full or kept == MOST_INTERACTIONS or not self._is_gain(leader, needed, pairs):
                    self.steps.append(self._step(leader, None, needed))
                elif id(leader) in fresh:
                    self._keep(leader, "gain", needed)
                    kept, fresh = kept + 1, set()
                else:
                    queue.append(self.bench.trial(leader.edit))
                    fresh.add(id(queue[-1]))
            if kept in (before, MOST_INTERACTIONS):
                return

    def _prune(self) -> None:
        """Undo each shape that later steps have made needless."""
        kept = [step for step in self.steps if step.reason == "gain"]
        for step in kept[:-1]:
            edit, terms = step.edit, self.bench.spec.terms
            is_built_on = any(
                len(term) > 1 and set(term) & set(edit.added[0]) for term in terms if edit.added
            )
            if edit.kind in ("curve", "step", "power") and not is_built_on and set(edit.added) <= set(terms):
                undone = self.bench.trial(replace(edit, added=edit.removed, removed=edit.added))
                if -undone.gain < step.needed / 2:
                    self.bench.accept(undone)
                    self.steps[self.steps.index(step)] = replace(
                        step, gain=-undone.gain, reason=None, score=None
                    )
        last = max((i for i, step in enumerate(self.steps) if step.is_kept), default=None)
        if last is not None:
            self.steps[last] = replace(self.steps[last], score=self.bench.score())

    def _free_columns(self) -> list[str]:
        live = {part.column for term, span in self.bench.spans.items() if span for part in term}
        return [name for name in self.bench.spec.columns if name in live and name not in self.scope.frozen]

    def _choose(self, alternatives: Iterable[Edit], needed: float, rivals: int) -> None:
        trials, needed = [self.bench.trial(edit) for edit in alternatives], self.lenience * needed
        gaining = [trial for trial in trials if self._is_gain(trial, needed, rivals)]
        # A threshold is told as a fact, so a curve that fits as well is the more honest.
        best = max((trial.evidence for trial in gaining if trial.edit.kind != "step"), default=-np.inf)
        gaining = [trial for trial in gaining if trial.edit.kind != "step" or trial.evidence - CUTS >= best]
        if gaining:
            self._keep(self._simplest(gaining), "gain", needed)
        elif trials:
            self.steps.append(self._step(max(trials, key=lambda trial: trial.gain), None, needed))

    def _simplest(self, trials: list[Trial]) -> Trial:
        """The first that the folds cannot tell from the best."""
        best = max(trials, key=lambda trial: trial.gain)

        def is_as_good(trial: Trial) -> bool:
            assert trial.change and best.change
            lost = trial.change.losses - best.change.losses
            margin = max(
                self.lenience * SIMPLER * best.change.losses.sum(), 0.5 * lost.std() * len(lost) ** 0.5
            )
            return bool(lost.sum() <= margin and (trial.gain > 0 or trial is best))

        return next(filter(is_as_good, trials))

    def _is_gain(self, trial: Trial, needed: float, rivals: int) -> bool:
        """The one judge of an edit: it must gain enough, beyond chance, and allowing for its rivals."""
        if trial.gain < needed:
            return False
        if trial.edit.kind == "clip":  # it guards against a few rows, so its gain never looks steady
            return True
        is_steady = trial.wins >= STEADY or self.study.split.kind != "time"
        cuts = CUTS if trial.edit.kind == "step" else 0.0
        return is_steady and trial.errors >= GAIN_ERRORS and trial.evidence >= 1 + 2 * np.log(rivals) + cuts

    def _keep(self, trial: Trial, reason: Reason, needed: float = 0.0) -> None:
        self.bench.accept(trial)
        self.steps.append(self._step(trial, reason, needed))

    def _rebuild(self, edit: Edit, reason: Reason | None, trial: Trial | None = None) -> None:
        before = self.bench
        self.bench = before.with_spec(edit.apply(before.spec)) if edit.kind == "group" else before
        gain = 1 - self.bench.losses.sum() / (before.losses.sum() or 1)
        self.steps.append(self._step(replace(trial or Trial(edit, 0, 0, 0, 0), gain=gain), reason))

    def _step(self, trial: Trial, reason: Reason | None, needed: float = 0.0) -> Step:
        needed = needed and max(needed, 6 / len(self.study))  # about what the evidence asks for
        return Step(
            trial.edit,
            trial.gain,
            reason,
            self.bench.score() if reason else None,
            trial.p_value,
            needed,
            trial.moves,
        )
