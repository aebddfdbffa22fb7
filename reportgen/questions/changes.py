"""One change to one column, in the table's own terms, so that different fits can be asked the same thing."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from reportgen.explain.contrasts import Contrast, Move, Population, Scenario, Total, contrast_of
from reportgen.explain.effects import PERCENT_STEP, Effect, as_effect, round_step
from reportgen.fit import Estimate, Fit
from reportgen.spec import Variable
from reportgen.spec.variables import BLANK, OTHER
from reportgen.study.kinds import words_of
from reportgen.table import fold

AVERAGED_ROWS = 20_000  # an average over more rows is no different
FIGURES = ("value", "std_error", "low", "high")
PRICE_WORDS = ("price", "prices", "fare", "fee", "tariff", "preis", "prix", "precio", "价")
BASELINES = ("none", "no", "control", "baseline", "placebo", "standard", "无", "对照")


@dataclass(frozen=True)
class Change:
    """A "scheme" compares the rows that are off the `reference` level with how they would be at it."""

    column: str
    kind: Literal["step", "percent", "days", "flag", "level", "scheme"]
    step: float | None = None
    level: str | None = None
    reference: str | None = None

    def moves(self, fit: Fit) -> tuple[Scenario, Scenario] | None:
        """After and before. None if this fit cannot tell."""
        name = self.column
        if name not in fit.columns:
            return None
        levels = fit.recipe.variables[name].levels
        if self.kind == "percent":
            return [Move(name, "scale", 1 + (self.step or 0) / 100)], []
        if self.kind in ("step", "days"):
            trend = [t for t in fit.recipe.terms_with(name) if all(p.function != "season" for p in t)]
            return [Move(name, "add", self.step or 0, trend if self.kind == "days" else None)], []
        if not levels:
            return ([Move(name, "set", 1)], [Move(name, "set", 0)]) if self.kind == "flag" else None
        ends: list[str | None] = ["1", "0"] if self.kind == "flag" else [self.level, self.reference]
        ends = ends[1:] if self.kind == "scheme" else ends
        if not set(ends) <= set(levels):
            return None
        *after, before = (Move(name, "set", levels.index(end)) for end in ends)
        return after, [before]

    def totals(self, fit: Fit, rows: np.ndarray | None = None) -> tuple[Total, Total] | None:
        """Over the study's `rows`, by default all."""
        if not (moves := self.moves(fit)):
            return None
        rows = np.arange(len(fit.study)) if rows is None else rows
        if self.kind == "scheme":
            rows = rows[fit.design.column(self.column)[rows] != moves[1][0].value]
        if len(rows) > AVERAGED_ROWS:
            is_all = len(rows) == len(fit.study)
            rng = np.random.default_rng(fit.study.seed)
            rows = fit.study.sample if is_all else rng.choice(rows, AVERAGED_ROWS, replace=False)
        return Population.of(fit, rows).totals(*moves) if len(rows) else None

    def contrast(self, fit: Fit, totals: tuple[Total, Total] | None = None) -> Contrast | None:
        moves, totals = self.moves(fit), totals or self.totals(fit)
        return contrast_of(fit, [totals], [*moves[0], *moves[1]]) if moves and totals else None

    def effect(self, fit: Fit, totals: tuple[Total, Total] | None = None) -> Effect | None:
        if not (contrast := self.contrast(fit, totals)):
            return None
        if self.kind == "scheme":
            if contrast.relative and not fit.model.family.is_multiplicative:
                # The groups' levels are absorbed and have no error here, so the base counts as known.
                shares = {key: getattr(contrast.change, key) / contrast.before for key in FIGURES}
                contrast = replace(contrast, relative=replace(contrast.change, **shares))
            return as_effect(contrast, change="flag")
        return as_effect(
            contrast, change=self.kind, step=self.step, level=self.level, reference=self.reference
        )

    def is_seen(self, fit: Fit, rows: np.ndarray, least: int) -> bool:
        """Whether these rows lie on both sides of the change, `least` of them on each."""
        values, moves = fit.design.column(self.column)[rows], self.moves(fit)
        if not moves or not len(values):
            return False
        if self.kind == "scheme":
            return int(np.sum(values != moves[1][0].value)) >= least
        if self.kind in ("flag", "level"):
            return all(np.count_nonzero(values == side[0].value) >= least for side in moves)
        return len(values) >= 2 * least and int(np.sum(values != np.median(values))) >= least


def changes_to(variable: Variable, in_percent: bool = False, keeps_reference: bool = False) -> list[Change]:
    """A number's round step, or each level against the one that a reader would take for the base."""
    name = variable.name
    if variable.levels:
        levels = [level for level in variable.levels if level not in (BLANK, OTHER)]
        levels = levels if len(levels) > 1 else list(variable.levels)
        base = next(
            (level for level in levels if fold(level) in BASELINES and not keeps_reference), levels[0]
        )
        return [Change(name, "level", level=level, reference=base) for level in levels if level != base]
    if variable.is_flag:
        return [Change(name, "flag")]
    if in_percent and variable.kind == "number" and variable.low > 0:
        return [Change(name, "percent", PERCENT_STEP)]
    return [Change(name, "days" if variable.kind == "date" else "step", round_step(variable))]


def is_price(name: str) -> bool:
    return any(word in words_of(name) or (not word.isascii() and word in name) for word in PRICE_WORDS)


def figure_of(effect: Effect, in_percent: bool) -> Estimate:
    return effect.relative if in_percent and effect.relative else effect.estimate
