"""Everything that the checks may look at, and the remedies that they may offer."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from reportgen.checks.changes import overturned
from reportgen.checks.odd_rows import doubtful_rows, stirred_columns
from reportgen.explain import Collinearity, Drivers, Effects, find_drivers
from reportgen.findings import Finding, Remedy
from reportgen.fit import Design, Fit, fit_design
from reportgen.fit.encoding import make_design
from reportgen.leaks import Leak
from reportgen.refine import Scope, Step, refine
from reportgen.settings import Settings
from reportgen.spec import Edit, ModelSpec
from reportgen.study import Study
from reportgen.validate import Accuracy, Score, assess

LISTED_ROWS = 1_000  # a finding names no more rows than this; its facts count them all
SURPRISE = 0.001  # p-value; some forty checks run on every table, so each must rarely cry wolf
MIN_ROWS = 30  # fewer show no pattern in the misses
FAR = 3  # standardized residuals beyond this occur in 3 of 1,000 sound rows
# Cook's distance and leverage from which one row has a say of its own in the fit.
HIGH_COOKS, HIGH_LEVERAGE = 0.5, 0.2
# Share of the RMSE that a better shape removes. From the second, one slope misleads.
GAIN_NOTE, GAIN_WARNING = 0.03, 0.10


@dataclass(frozen=True, eq=False)
class Evidence:
    settings: Settings
    fit: Fit
    leaks: list[Leak]
    is_refined: bool  # the search has had its say, so what it could cure is cured
    optimism: float = 0.0  # of that search
    without_suspects: Fit | None = None  # the model, as it would be without the suspected leaks
    _trials: dict[Edit, Fit] = field(default_factory=dict, init=False, repr=False)
    _confounded: dict[Edit, dict[str, Any] | None] = field(default_factory=dict, init=False, repr=False)

    @property
    def study(self) -> Study:
        return self.fit.study

    @property
    def spec(self) -> ModelSpec:
        return self.fit.spec

    @property
    def is_chance(self) -> bool:
        return self.spec.family == "binomial"

    @property
    def terms(self) -> int:
        """How many effects the model estimates. A smoothed term counts as far as it bends."""
        return max(round(self.fit.scores.edf) - self.spec.intercept, 1)

    @cached_property
    def accuracy(self) -> Accuracy:
        return assess(self.fit, self.optimism)

    @cached_property
    def honest(self) -> Accuracy:
        return assess(self.without_suspects, self.optimism) if self.without_suspects else self.accuracy

    @cached_property
    def effects(self) -> Effects:
        return Effects(self.fit)

    @cached_property
    def collinearity(self) -> Collinearity:
        return Collinearity(self.effects)

    @cached_property
    def drivers(self) -> Drivers:
        return find_drivers(self.effects, self.collinearity)

    @cached_property
    def pulling(self) -> np.ndarray:
        return doubtful_rows(self.fit)

    @cached_property
    def without_pulling(self) -> "Evidence | None":
        """None if no conclusion could be different."""
        if not len(self.pulling) or not stirred_columns(self.fit, self.pulling):
            return None
        fit = self.refit(self.fit.design.without(self.pulling))
        return replace(self, fit=fit)

    @cached_property
    def is_odd(self) -> np.ndarray:
        """(rows,): whether the row is missed by far or pulls the fit."""
        fit, rows = self.fit, self.pulling
        odd = (np.abs(fit.standardized) > FAR) & fit.model.family.is_linear
        odd[rows] |= (fit.cooks[rows] > HIGH_COOKS) | (fit.rows.leverage[rows] > HIGH_LEVERAGE)
        return odd

    @cached_property
    def suspects(self) -> list[str]:
        """The columns in the model that seem to give the target away."""
        return [name for name in accused(self.leaks) if name in self.spec.columns]

    @cached_property
    def has_proven_leak(self) -> bool:
        return is_proven(self.leaks, self.spec)

    @cached_property
    def steps(self) -> list[Step] | None:
        """What refinement would do to a model that was left as typed. None if the rows are too few."""
        if self.is_refined:
            return [] if self.study.split.folds else None
        frozen = frozenset([*accused(self.leaks), *self.study.placeholders])
        scope = Scope(frozen, changes_scale=False, restructures=False)
        found = refine(self.study, replace(self.spec, intercept=True), scope)
        return found.kept if found.start else None

    @cached_property
    def advised(self) -> list[Edit]:
        """The edits worth a warning. Every formula on offer holds them all, so none undoes another."""
        steps = self.steps or []
        return [step.edit for step in steps if rmse_gain(step) >= GAIN_WARNING or self.confounded(step)]

    def confounded(self, step: Step) -> dict[str, Any] | None:
        """The leading effect that allowing for a group or for time would overturn, before and after."""
        if step.edit.kind not in ("group", "season", "trend"):
            return None
        if step.edit not in self._confounded:
            changes = overturned(self.drivers.each.values(), Effects(self.trial(step.edit)))
            self._confounded[step.edit] = next(changes, None)
        return self._confounded[step.edit]

    def refit(self, design: Design) -> Fit:
        """Fewer rows may not support one named estimator, so those that still apply are used."""
        errors = self.settings.errors
        return fit_design(design, "robust" if errors in ("cluster", "time") else errors, self.fit)

    def trial(self, edit: Edit) -> Fit:
        """The model on the sample, with one edit."""
        if edit not in self._trials:
            spec = edit.apply(replace(self.spec, intercept=self.spec.intercept or edit.kind == "group"))
            self._trials[edit] = self.refit(make_design(self.study.take(self.study.sample), spec))
        return self._trials[edit]

    def accuracy_without(self, columns: Iterable[str]) -> Accuracy:
        """On the sample. Once a part is left out, a total that was dropped beside it is of use again."""
        spec = replace(
            self.spec.without(list(columns)),
            intercept=self.spec.intercept or set(self.spec.columns) <= set(columns),
        )
        return assess(
            fit_design(make_design(self.study.take(self.study.sample), spec), "classical", self.fit),
            self.optimism,
        )

    def miss_cut(self, edit: Edit) -> float | None:
        """By what share an edit cuts the miss on the validation folds."""
        before, after = self._on_the_sample.cv, assess(self.trial(edit)).cv
        return 1 - miss(after) / miss(before) if before and after and miss(before) else None

    @cached_property
    def _on_the_sample(self) -> Accuracy:
        return self.accuracy if len(self.study.sample) == len(self.study) else self.accuracy_without(())

    def may_quote(self, column: str) -> bool:
        """Whether a finding may show the column's values."""
        return not self.study.table.columns[column].is_personal or column == self.study.id

    def labels(self, rows: np.ndarray) -> list:
        return self.study.labels(rows[:LISTED_ROWS])

    def adding(self, option: str, values: Iterable[Any]) -> Remedy:
        """A list option as it must stand to keep what the user gave and add these values."""
        given = getattr(self.settings, option)
        if option in ("exclude", "known", "categorical"):
            given = self.study.table.find_all(given, option)
        return Remedy(name=option, value=list(dict.fromkeys(map(str, [*given, *values]))))

    def excluding(self, columns: Iterable[str]) -> Remedy | None:
        """None if the run would then be refused: the focus must stay, and so must some predictor."""
        names = [name for name in columns if name != self.study.focus]
        return self.adding("exclude", names) if names and set(self.study.start.columns) - set(names) else None

    def dropping(self, rows: np.ndarray) -> Remedy | None:
        """None if labels cannot tell the rows apart."""
        return self.adding("drop_rows", self.labels(rows)) if self.study.table.rows.is_unique else None

    def formula_with(self, *edits: Edit) -> Remedy:
        """The formula of this model with these edits, and all that are advised."""
        spec, wanted = self.spec, {*self.advised, *edits}
        for step in self.steps or []:
            spec = step.edit.apply(spec) if step.edit in wanted else spec
        return Remedy(name="formula", value=spec.formula(self.study.dot))


def accused(leaks: list[Leak]) -> list[str]:
    return list(
        dict.fromkeys(name for leak in leaks if leak.strength != "dominant" for name in leak.suspects)
    )


def is_proven(leaks: list[Leak], spec: ModelSpec) -> bool:
    return any(leak.strength == "proven" and set(leak.suspects) & set(spec.columns) for leak in leaks)


def miss(score: Score) -> float:
    """The typical miss; for a yes or no the log loss, since the typical miss rewards false certainty."""
    return score.mae if score.log_loss is None else score.log_loss


def rmse_gain(step: Step) -> float:
    return float(1 - np.sqrt(1 - np.clip(step.gain, 0, 1)))


def or_passed(check: str, findings: list[Finding], **facts: Any) -> list[Finding]:
    return findings or [Finding(check, "passed", facts=facts)]
