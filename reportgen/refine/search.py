"""Walk from straight lines to the finished model on one scale: groups, time, shapes, then interactions."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from reportgen.errors import ReportgenError
from reportgen.refine import labels, pairs, shapes
from reportgen.refine.bench import Bench, Trial
from reportgen.refine.confounders import Influence, group_trial, influence_of, stand_ins
from reportgen.refine.history import Reason, Refinement, Step
from reportgen.spec import Edit, ModelSpec, Part
from reportgen.study import Study

FEWEST_SPARE_ROWS = 12  # beyond the terms; with fewer, no fold can judge anything
CONFOUNDER_ROWS = 24  # from here, a curve that another column stands in for is looked for
SHAPE_ROWS = 40  # with fewer training rows, a curve cannot be told from chance
# Share of the folds' loss that an edit must remove to be worth a reader's attention.
SHAPE_GAIN, INTERACTION_GAIN, SIMPLER = 0.005, 0.01, 0.004
YES_OR_NO = 0.6  # a yes or no is mostly noise, so these shares of its loss are harder to come by
GAIN_ERRORS = 0.9  # a true pattern's gain is about half as many standard errors as its own t
STEADY = 0.6  # share of forward folds that must gain, since neighbouring dates miss alike
CUTS = 8.0  # the evidence that a threshold gains from being chosen among many
CLIP_EVIDENCE = 4.0
SIGNIFICANT = 0.01
MOST_TRENDS, TREND_ROWS = 200, 5  # groups that may get a trend each, and the rows that each needs
PANEL_ROWS = 3  # for each date
MOST_GROUPS, MOST_SHAPES, PAIR_ROUNDS = 3, 25, 3
MOST_CONFOUNDERS, CONFOUNDING_COLUMNS = 2, 10
FEW_INTERACTIONS, MOST_INTERACTIONS, LARGE_GAIN = 4, 7, 0.025  # past a few, only a large gain earns another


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


class Search:
    def __init__(self, study: Study, spec: ModelSpec, scope: Scope) -> None:
        if (
            not study.split.folds
            or len(study) < len(spec.terms) + FEWEST_SPARE_ROWS
            or not np.ptp(study.actual)
        ):
            raise ReportgenError("The training rows are too few to search.")
        self.study, self.scope, self.bench, self.steps = study, scope, Bench(study, spec), list[Step]()
        if self.bench.spare < FEWEST_SPARE_ROWS:
            raise ReportgenError("The training rows are too few to search.")
        self.start, self.lenience = self.bench.score(), YES_OR_NO if spec.family == "binomial" else 1.0

    def add_structure(self, settled: list[Edit]) -> None:
        for edit in settled:
            self._rebuild(Trial(edit), "structure")
        if self.scope.allows and not self.bench.is_exact:
            self._groups()
            self._time()
            self._own_trends()

    def add_shapes(self, is_first: bool = True) -> None:
        """Each number once, the one whose residuals bend most first."""
        if len(self.study) < CONFOUNDER_ROWS or self.bench.is_exact:
            return
        numbers = self._numbers()
        if is_first and not self.scope.polynomial:
            numbers = self._confounding_curves(numbers)
        if len(self.study) < SHAPE_ROWS:
            return
        bench, rivals = self.bench, len(numbers)
        numbers = [own for own in numbers if own.bins.max() > 1 or own.has_extremes]
        level = min(0.1, 0.6 / max(len(numbers), 1))
        judged, p_values = None, {}
        for _ in range(MOST_SHAPES):
            if bench.residuals is not judged:
                judged, p_values = (
                    bench.residuals,
                    {own.name: own.p_value(bench.residuals) for own in numbers},
                )
            worth = [n for n in numbers if p_values[n.name] < level or (n.has_extremes and is_first)]
            if not worth:
                return
            number = min(worth, key=lambda number: p_values[number.name])
            numbers = [other for other in numbers if other is not number]
            if self.scope.polynomial:
                edits = shapes.powers(bench, number.name)
            else:
                edits = shapes.alternatives(bench, number, only_extremes=p_values[number.name] >= level)
            self._choose([bench.trial(edit) for edit in edits], rivals)

    def finish(self) -> Refinement:
        if len(self.study) >= SHAPE_ROWS and not self.bench.is_exact:
            self._with_fresh_estimates()
            self._interactions()
            self._confounding_products()
            if any(step.is_kept for step in self.steps):
                self.add_shapes(is_first=False)
                self._prune()
        return self.so_far()

    def so_far(self) -> Refinement:
        return Refinement(self.bench.spec, self.start, self.steps)

    def _with_fresh_estimates(self) -> Bench:
        if self.bench.is_stale:
            with suppress(ReportgenError):
                self.bench = Bench(self.study, self.bench.spec)
        return self.bench

    def _groups(self) -> None:
        names = [n for n in labels.possible_groups(self.study, self.bench.spec) if n not in self.scope.frozen]
        for _ in range(MOST_GROUPS):
            tried = sorted((group_trial(self.bench, name) for name in names), key=lambda own: -own[0].gain)
            reasons = [
                (trial, self._group_reason(trial, influence, len(names))) for trial, influence in tried
            ]
            best = next((own for own in reasons if own[1]), None)
            if best is None:
                self.steps += [self._step(trial, None) for trial, _ in tried]
                return
            names.remove(best[0].edit.columns[0])
            self._rebuild(*best)

    def _group_reason(self, trial: Trial, influence: Influence, rivals: int) -> Reason | None:
        is_real = trial.p_value * rivals < SIGNIFICANT
        if is_real and trial.gain >= INTERACTION_GAIN and trial.errors >= GAIN_ERRORS:
            return "gain"
        if trial.edit.columns[0] == self.study.group:
            return "allowance" if influence.surely_moves or trial.p_value < SIGNIFICANT else None
        return "allowance" if influence.surely_moves and is_real else None

    def _time(self) -> None:
        """Time is allowed for if it helps to forecast, or if leaving it out could falsify an effect."""
        study, time, bench = self.study, self.study.time, self.bench
        if (
            not time
            or bench.spec.view(time) != "own"
            or time in self.scope.frozen
            or (self.scope.restructures and study.roles[time].reason == "excluded")
        ):
            return
        if time not in bench.spec.columns and study.roles[time].reason != "carried":
            self._allow([Edit("trend", (time,), ((Part(time),),))])
        offered = [edit for edit in shapes.seasons(bench, time) if edit.added[0] not in bench.spec.terms]
        for cycles in shapes.RIVAL_CYCLES:
            self._allow([edit for edit in offered if edit.added[0][0].argument in cycles])
        # Any run of dates differs by the day of the month, so that pattern must show in the forecasts.
        self._choose([bench.trial(edit) for edit in offered if edit.added[0][0].argument == "day"], rivals=4)
        if not any(Part(time, shape) in term for term in bench.spec.terms for shape in shapes.TRENDS):
            self._allow(shapes.trends(bench, time))
        bench = self._with_fresh_estimates()
        # No forecast gains from a level for each date, but a shock that moved a driver too is a confounder.
        if (
            (name := study.each_period)
            and name not in bench.spec.columns
            and study.roles[name].reason != "excluded"
        ):
            trial, influence = group_trial(bench, name)
            is_confounder = influence.overturns or (influence.surely_moves and influence.overlaps)
            if is_confounder and trial.p_value < SIGNIFICANT:
                self._rebuild(trial, "allowance")

    def _own_trends(self) -> None:
        """Stores that grow also spend more and more, whether or not the spending is why."""
        study, bench, group, time = self.study, self.bench, self.study.group, self.study.time
        if (
            group not in bench.spec.columns
            or time not in bench.spec.columns
            or {group, time} & self.scope.frozen
        ):
            return
        assert group and time and study.periods is not None
        levels = len(study.columns.variable(group, bench.spec.view(group)).levels)
        if not 2 < levels <= min(MOST_TRENDS, len(study) / TREND_ROWS) or bench.spec.view(time) != "own":
            return
        trial = bench.trial(Edit("interaction", (time, group), ((Part(group, "shrunk"), Part(time)),)))
        if trial.p_value < SIGNIFICANT and influence_of(bench, trial).overturns:
            self._keep(trial, "allowance")
        elif self._is_gain(trial, LARGE_GAIN, 1):
            self._keep(trial, "gain", LARGE_GAIN)

    def _allow(self, alternatives: list[Edit]) -> None:
        if not alternatives:
            return
        study, trials = self.study, [self.bench.trial(edit) for edit in alternatives]
        best, needed = self._simplest(trials), self.lenience * SHAPE_GAIN
        if self._is_gain(best, needed, rivals=4):
            self._keep(best, "gain", needed)
            return
        # In a panel each date's own level is a confounder, and so is a season that is plainly there.
        is_panel = (
            study.group and study.periods is not None and len(study) >= PANEL_ROWS * (study.periods.max() + 1)
        )
        for trial in sorted(trials, key=lambda trial: -trial.gain):
            influence = influence_of(self.bench, trial)
            is_plain = is_panel if trial.edit.kind == "trend" else trial.gain > -needed
            if influence.overlaps or (trial.p_value < SIGNIFICANT and (influence.moves or is_plain)):
                self._keep(trial, "allowance")
                return
        self.steps.append(self._step(best, None, needed))

    def _numbers(self) -> list[shapes.Number]:
        bench, variable = self.bench, self.study.columns.variable
        names = [name for name in self._free_columns() if name != self.study.time]
        return [shapes.Number.of(bench, n) for n in names if variable(n, bench.spec.view(n)).kind == "number"]

    def _confounding_curves(self, numbers: list[shapes.Number]) -> list[shapes.Number]:
        """First of all, or the column that stands in for one would be bent to fit. Gives the others."""
        for _ in range(MOST_CONFOUNDERS):
            bent = [own for own in numbers if own.bins.max() > 1]
            bends = np.array([own.bend for own in bent]).reshape(len(bent), len(self.study)).T
            if not (found := stand_ins(self.bench, bends, [(own.name,) for own in bent])):
                break
            number = bent[found[0]]
            square = shapes.powers(self.bench, number.name)[:1]  # no penalty leaves a part of it to the other
            if not self._choose_or_allow(
                shapes.alternatives(self.bench, number, False), len(numbers), square
            ):
                break
            numbers = [other for other in numbers if other is not number]
        self._with_fresh_estimates()
        return numbers

    def _confounding_products(self) -> None:
        paired = [{part.column for part in term} for term in self.bench.spec.terms]
        sides = [side for side in pairs.sides_of(self.bench, self._free_columns()) if side.score is not None]
        offered = [
            (a, b)
            for a, b in combinations(sides[:CONFOUNDING_COLUMNS], 2)
            if {a.line.column, b.line.column} not in paired
        ]
        if offered:
            products = np.column_stack([np.multiply(a.score, b.score) for a, b in offered])  # type: ignore[arg-type]
            for i in stand_ins(self.bench, products, [(a.line.column, b.line.column) for a, b in offered])[
                :1
            ]:
                self._choose_or_allow(pairs.alternatives(*offered[i], plain=True), len(offered))

    def _choose_or_allow(self, edits: list[Edit], rivals: int, further: Sequence[Edit] = ()) -> bool:
        """Whether one was kept: for its gain, or else because an effect is wrong without it."""
        bench, trials = self.bench, [self.bench.trial(edit) for edit in edits]
        needed = self.lenience * SHAPE_GAIN
        if len(self.study) >= SHAPE_ROWS and (best := self._gainer(trials, rivals)):
            self._keep(best, "gain", needed)
            return True
        trials += map(bench.trial, further)
        trials = [
            own for own in trials if own.edit.kind not in ("step", "clip", "code") and own.gain > -needed
        ]
        trials = [own for own in trials if influence_of(bench, own).moves]
        if trials:
            self._keep(max(trials, key=lambda trial: trial.evidence), "allowance")
        return bool(trials)

    def _interactions(self) -> None:
        sides, tried = pairs.sides_of(self.bench, self._free_columns()), set[frozenset[Part]]()
        rivals, needed, kept = len(sides) * (len(sides) - 1) // 2, self.lenience * INTERACTION_GAIN, 0
        for _ in range(PAIR_ROUNDS if rivals else 0):
            offered = pairs.interactions(self.bench, sides, tried, self.scope.polynomial)
            queue = [(self._simplest([self.bench.trial(edit) for edit in edits]), kept) for edits in offered]
            before = kept
            # A gain seldom grows as other terms come in, so only the leader needs trying again.
            while queue:
                queue.sort(key=lambda own: (self._is_gain(own[0], needed, rivals), own[0].gain))
                leader, tried_at = queue.pop()
                least = needed if kept < FEW_INTERACTIONS else LARGE_GAIN if kept < MOST_INTERACTIONS else 1
                if not self._is_gain(leader, least, rivals):
                    self.steps.append(self._step(leader, None, least))
                elif tried_at == kept:
                    self._keep(leader, "gain", least)
                    kept += 1
                else:
                    queue.append((self.bench.trial(leader.edit), kept))
            if kept in (before, MOST_INTERACTIONS):
                return

    def _prune(self) -> None:
        """Undo each shape that later steps have made needless."""
        for step in [step for step in self.steps if step.reason == "gain"]:
            edit, terms = step.edit, self.bench.spec.terms
            if edit.kind not in ("curve", "step", "power") or not set(edit.added) <= set(terms):
                continue
            partners = [
                part for term in terms if len(term) > 1 for part in term if part.column == edit.columns[0]
            ]
            if edit.added[0][0] in partners if edit.kind == "step" else partners:
                continue  # an interaction is read against it
            undone = self.bench.trial(replace(edit, added=edit.removed, removed=edit.added))
            if -undone.gain < step.needed / 2:
                self.bench.accept(undone)
                self.steps[self.steps.index(step)] = replace(step, gain=-undone.gain, reason=None, score=None)
        if kept := [i for i, step in enumerate(self.steps) if step.is_kept]:
            self.steps[kept[-1]] = replace(self.steps[kept[-1]], score=self.bench.score())

    def _free_columns(self) -> list[str]:
        live = {part.column for term, span in self.bench.spans.items() if span for part in term}
        return [name for name in self.bench.spec.columns if name in live and name not in self.scope.frozen]

    def _choose(self, trials: list[Trial], rivals: int) -> None:
        needed = self.lenience * SHAPE_GAIN
        if best := self._gainer(trials, rivals):
            self._keep(best, "gain", needed)
        elif trials:
            self.steps.append(self._step(max(trials, key=lambda trial: trial.gain), None, needed))

    def _gainer(self, trials: list[Trial], rivals: int) -> Trial | None:
        needed = self.lenience * SHAPE_GAIN
        gaining = [trial for trial in trials if self._is_gain(trial, needed, rivals)]
        # A threshold is told as a fact, so a curve that fits as well is the more honest.
        best = max((trial.evidence for trial in trials if trial.edit.kind != "step"), default=-np.inf)
        gaining = [trial for trial in gaining if trial.edit.kind != "step" or trial.evidence - CUTS >= best]
        # A curve that has to pass through every value is no curve, and one that need not is easier to read.
        if any(trial.edit.kind == "code" and trial.evidence == best for trial in gaining):
            gaining = [trial for trial in gaining if trial.edit.kind != "curve"]
        return self._simplest(gaining) if gaining else None

    def _simplest(self, trials: list[Trial]) -> Trial:
        """The first that the folds cannot tell from the best."""
        best = max(trials, key=lambda trial: trial.gain)

        def is_as_good(trial: Trial) -> bool:
            lost = trial.losses - best.losses
            margin = max(self.lenience * SIMPLER * best.losses.sum(), 0.5 * lost.std() * len(lost) ** 0.5)
            return trial is best or bool(lost.sum() <= margin and trial.gain > 0)

        return next(filter(is_as_good, trials))

    def _is_gain(self, trial: Trial, needed: float, rivals: int) -> bool:
        """The one judge of an edit: it must gain enough, beyond chance, and allowing for its rivals."""
        if not trial.gain >= needed:
            return False
        if trial.edit.kind == "clip":  # it guards against a few rows, so its gain never looks steady
            return trial.evidence >= CLIP_EVIDENCE
        is_steady = (trial.wins >= STEADY and trial.forecasts_better) or self.study.split.kind != "time"
        cuts = CUTS if trial.edit.kind == "step" else 0.0
        return is_steady and trial.errors >= GAIN_ERRORS and trial.evidence >= 1 + 2 * np.log(rivals) + cuts

    def _keep(self, trial: Trial, reason: Reason, needed: float = 0.0) -> None:
        self.bench.accept(trial)
        self.steps.append(self._step(trial, reason, needed))

    def _rebuild(self, trial: Trial, reason: Reason | None) -> None:
        before = self.bench
        try:
            self.bench = (
                Bench(self.study, trial.edit.apply(before.spec)) if trial.edit.kind == "group" else before
            )
        except ReportgenError:
            if reason == "structure":
                raise
            self.steps.append(self._step(trial, None))
            return
        gain = 1 - self.bench.losses.sum() / (before.losses.sum() or 1)
        self.steps.append(self._step(replace(trial, gain=float(gain)), reason))

    def _step(self, trial: Trial, reason: Reason | None, needed: float = 0.0) -> Step:
        needed = needed and max(needed, 6 / len(self.study))  # about what the evidence asks for
        return Step(
            trial.edit, trial.gain, reason, self.bench.score() if reason else None, trial.p_value, needed
        )
