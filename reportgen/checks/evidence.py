"""Everything that the checks may look at, and the remedies that they may offer."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from reportgen.design import Design, Part, Term
from reportgen.design.terms import quoted, spell
from reportgen.findings import Finding
from reportgen.fit import (
    Accuracy,
    Collinearity,
    Driver,
    Fit,
    Overlap,
    Pattern,
    assess,
    find_drivers,
    find_patterns,
    fit_ols,
)
from reportgen.fit.accuracy import WORTH_IT, smearing, unlog
from reportgen.fit.influence import pulling_rows
from reportgen.fit.stories import Story, reversed_signs, tell
from reportgen.leaks import Leak
from reportgen.settings import Settings

LISTED_ROWS = 1_000  # a finding names no more rows than this; its facts count them all
FAR = 3  # standardized residuals beyond this occur in 3 of 1,000 sound rows
LEADING = 0.05  # share of the explained variation from which a driver is a conclusion of the report


@dataclass(frozen=True)
class Evidence:
    settings: Settings
    fit: Fit
    accuracy: Accuracy
    drivers: list[Driver]
    collinearity: Collinearity
    patterns: list[Pattern] | None
    leaks: list[Leak]

    @classmethod
    def of(cls, fit: Fit, settings: Settings, leaks: list[Leak]) -> "Evidence":
        drivers = find_drivers(fit)
        return cls(settings, fit, assess(fit), drivers, Collinearity(fit), find_patterns(fit, drivers), leaks)

    @property
    def design(self) -> Design:
        return self.fit.design

    @cached_property
    def predicted(self) -> np.ndarray:
        """(rows,): the fitted values in the target's own units."""
        fit = self.fit
        return (
            smearing(fit.residuals) * unlog(fit.fitted) if fit.design.recipe.target.function else fit.fitted
        )

    @cached_property
    def shares(self) -> dict[str, float]:
        return {driver.column: driver.share for driver in self.drivers}

    @cached_property
    def overlaps(self) -> list[Overlap]:
        return self.collinearity.groups(self.shares)

    @cached_property
    def stories(self) -> list[Story]:
        return tell(self.drivers, self.overlaps, self.held_fixed)

    @cached_property
    def held_fixed(self) -> dict[str, tuple[str, float]]:
        return reversed_signs(self.fit, self.drivers, self.collinearity)

    @cached_property
    def pulling(self) -> np.ndarray:
        return pulling_rows(self.fit)

    @cached_property
    def without_pulling(self) -> Fit | None:
        others = np.delete(np.arange(len(self.design)), self.pulling)
        return self.refit(self.design.take(others)) if len(self.pulling) else None

    @cached_property
    def is_odd(self) -> np.ndarray:
        """(rows,): whether the row is missed by far or pulls the fit."""
        odd = np.abs(self.fit.standardized) > FAR
        odd[self.pulling] |= (self.fit.cooks[self.pulling] > 0.5) | (self.fit.leverage[self.pulling] > 0.2)
        return odd

    @cached_property
    def suspects(self) -> list[str]:
        """The columns in the model that seem to give the target away."""
        accused = (name for leak in self.leaks if leak.strength != "dominant" for name in leak.suspects)
        return [name for name in dict.fromkeys(accused) if name in self.design.recipe.columns]

    @cached_property
    def has_proven_leak(self) -> bool:
        return any(
            leak.strength == "proven" and set(leak.suspects) & set(self.suspects) for leak in self.leaks
        )

    @cached_property
    def honest(self) -> Accuracy:
        """Accuracy without the suspects."""
        return assess(self.fit, self.suspects) if self.suspects else self.accuracy

    @cached_property
    def sampled(self) -> Design:
        return self.design.take(self.design.sample)

    def refit(self, design: Design) -> Fit:
        """Fewer rows may not support one named estimator, so those that still apply are used."""
        errors = self.settings.errors
        return fit_ols(design, "robust" if errors in ("cluster", "time") else errors)

    def trial(self, terms: Iterable[Term] = (), log: bool = False) -> Fit:
        """The model on the sample, with more terms or a log target."""
        recipe = self.design.recipe
        target = Part(recipe.target.column, "log") if log else recipe.target
        more = tuple(dict.fromkeys([*recipe.terms, *terms]))
        return self.refit(self.sampled.with_recipe(target=target, terms=more))

    def miss_cut(self, trial: Fit) -> float | None:
        """By what share a trial model cuts the typical miss on the validation folds."""
        before, after = self._sampled_accuracy.cv, assess(trial).cv
        return 1 - after.mae / before.mae if before and after and before.mae else None

    @cached_property
    def logged(self) -> tuple[Fit, dict[str, Any]] | None:
        """The model of the target's log and the facts of that remedy, unless it would predict worse."""
        if self.design.target.low <= 0 or self.design.recipe.target.function:
            return None
        trial = self.trial(log=True)
        cut = self.miss_cut(trial)
        return (
            (trial, {"remedy": self.formula_with(log=True), "miss_cut": cut})
            if (cut or 0) > -WORTH_IT
            else None
        )

    @cached_property
    def _sampled_accuracy(self) -> Accuracy:
        return self.accuracy if len(self.sampled) == len(self.design) else assess(self.trial())

    def labels(self, rows: np.ndarray) -> list:
        return self.design.labels(rows[:LISTED_ROWS])

    def adding(self, option: str, values: Iterable[Any]) -> dict[str, Any]:
        """A list option as it must stand to keep what the user gave and add these values."""
        given = getattr(self.settings, option)
        if option in ("exclude", "known", "categorical"):
            given = self.design.table.find_all(given, option)
        return {"name": option, "value": list(dict.fromkeys(map(str, [*given, *values])))}

    def formula_with(self, terms: Iterable[Term] = (), log: bool = False) -> dict[str, Any]:
        """The formula option that adds terms to this model, or takes the log of its target."""
        left, _, right = (self.settings.formula or ".").rpartition("~")
        left = f"log({quoted(self.design.target.name)})" if log else left.strip()
        right = " + ".join([right.strip(), *(spell(term, quoted) for term in terms)])
        return {"name": "formula", "value": f"{left} ~ {right}" if left else right}


def or_passed(check: str, findings: list[Finding], **facts: Any) -> list[Finding]:
    return findings or [Finding(check, "passed", facts=facts)]
