"""A search in progress: its model, its steps, and the one judge of an edit."""

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from reportgen.errors import ReportgenError
from reportgen.refine.bench import Bench, Trial
from reportgen.refine.history import Reason, Refinement, Step
from reportgen.refine.shapes import Number
from reportgen.spec import ModelSpec
from reportgen.study import Study

FEWEST_SPARE_ROWS = 12  # beyond the terms; with fewer, no fold can judge anything
SHAPE_ROWS = 40  # with fewer training rows, a curve cannot be told from chance
# Share of the folds' loss that an edit must remove to be worth a reader's attention.
SHAPE_GAIN, INTERACTION_GAIN, SIMPLER = 0.005, 0.01, 0.004
YES_OR_NO = 0.6  # a yes or no is mostly noise, so these shares of its loss are harder to come by
GAIN_ERRORS = 0.9  # a true pattern's gain is about half as many standard errors as its own t
STEADY = 0.6  # share of forward folds that must gain, since neighbouring dates miss alike
CUTS = 8.0  # the evidence that a threshold gains from being chosen among many
CLIP_EVIDENCE = 4.0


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


class Walk:
    def __init__(self, study: Study, spec: ModelSpec, scope: Scope, like: "Walk | None" = None) -> None:
        """It shares what the walk that it is `like` has seen of the same columns."""
        if (
            not study.split.folds
            or len(study) < len(spec.terms) + FEWEST_SPARE_ROWS
            or not np.ptp(study.actual)
        ):
            raise ReportgenError("The training rows are too few to search.")
        self.study, self.scope, self.bench, self.steps = study, scope, Bench(study, spec), list[Step]()
        self._numbers: dict[str, Number] = like._numbers if like else {}
        if self.bench.spare < FEWEST_SPARE_ROWS:
            raise ReportgenError("The training rows are too few to search.")
        self.start, self.lenience = self.bench.score(), YES_OR_NO if spec.family == "binomial" else 1.0

    def so_far(self) -> Refinement:
        return Refinement(self.bench.spec, self.start, self.steps)

    def with_fresh_estimates(self) -> Bench:
        if self.bench.is_stale:
            with suppress(ReportgenError):
                self.bench = Bench(self.study, self.bench.spec)
        return self.bench

    def free_columns(self) -> list[str]:
        live = {part.column for term, span in self.bench.spans.items() if span for part in term}
        return [name for name in self.bench.spec.columns if name in live and name not in self.scope.frozen]

    def choose(self, trials: list[Trial], rivals: int) -> None:
        needed = self.lenience * SHAPE_GAIN
        if best := self.gainer(trials, rivals):
            self.keep(best, "gain", needed)
        elif trials:
            self.steps.append(self.step(max(trials, key=lambda trial: trial.gain), None, needed))

    def gainer(self, trials: list[Trial], rivals: int) -> Trial | None:
        needed = self.lenience * SHAPE_GAIN
        gaining = [trial for trial in trials if self.is_gain(trial, needed, rivals)]
        # A threshold is told as a fact, so a curve that fits as well is the more honest.
        best = max((trial.evidence for trial in trials if trial.edit.kind != "step"), default=-np.inf)
        gaining = [trial for trial in gaining if trial.edit.kind != "step" or trial.evidence - CUTS >= best]
        # A curve that has to pass through every value is no curve, and one that need not is easier to read.
        if any(trial.edit.kind == "code" and trial.evidence == best for trial in gaining):
            gaining = [trial for trial in gaining if trial.edit.kind != "curve"]
        return self.simplest(gaining) if gaining else None

    def simplest(self, trials: list[Trial]) -> Trial:
        """The first that the folds cannot tell from the best."""
        best = max(trials, key=lambda trial: trial.gain)

        def is_as_good(trial: Trial) -> bool:
            lost = trial.losses - best.losses
            margin = max(self.lenience * SIMPLER * best.losses.sum(), 0.5 * lost.std() * len(lost) ** 0.5)
            return trial is best or bool(lost.sum() <= margin and trial.gain > 0)

        return next(filter(is_as_good, trials))

    def is_gain(self, trial: Trial, needed: float, rivals: int) -> bool:
        """The one judge of an edit: it must gain enough, beyond chance, and allowing for its rivals."""
        if not trial.gain >= needed:
            return False
        if trial.edit.kind == "clip":  # it guards against a few rows, so its gain never looks steady
            return trial.evidence >= CLIP_EVIDENCE
        is_steady = (trial.wins >= STEADY and trial.forecasts_better) or self.study.split.kind != "time"
        cuts = CUTS if trial.edit.kind == "step" else 0.0
        return is_steady and trial.errors >= GAIN_ERRORS and trial.evidence >= 1 + 2 * np.log(rivals) + cuts

    def keep(self, trial: Trial, reason: Reason, needed: float = 0.0) -> None:
        self.bench.accept(trial)
        self.steps.append(self.step(trial, reason, needed))

    def rebuild(self, trial: Trial, reason: Reason | None, least_gain: float = -np.inf) -> None:
        """An edit that a trial can only estimate, since the whole model must be fitted again for it."""
        before = self.bench
        try:
            after = Bench(self.study, trial.edit.apply(before.spec)) if trial.edit.kind == "group" else before
        except ReportgenError:
            if reason == "structure":
                raise
            self.steps.append(self.step(trial, None))
            return
        gain = float(1 - after.losses.sum() / (before.losses.sum() or 1))
        self.bench, reason = (after, reason) if gain >= least_gain else (before, None)
        self.steps.append(self.step(replace(trial, gain=gain), reason))

    def step(self, trial: Trial, reason: Reason | None, needed: float = 0.0) -> Step:
        needed = needed and max(needed, 6 / len(self.study))  # about what the evidence asks for
        return Step(
            trial.edit, trial.gain, reason, self.bench.score() if reason else None, trial.p_value, needed
        )

    def number(self, name: str) -> Number:
        if name not in self._numbers or name in self.bench.design.recipe.estimated:
            self._numbers[name] = Number.of(self.bench, name)
        return self._numbers[name]

    def numbers(self) -> list[str]:
        """The free columns that can take a shape."""
        names, variable = self.free_columns(), self.study.columns.variable
        return [
            n for n in names if n != self.study.time and variable(n, self.bench.spec.view(n)).kind == "number"
        ]
