"""Effects that a reader can picture: per round step, per level, along a curve, or at a partner's ends."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from reportgen.explain.contrasts import Contrast, Move, Population, Question, Scenario
from reportgen.explain.time_questions import seasons, span_of_time
from reportgen.fit import Estimate, Fit
from reportgen.fit.absorption import between_variance
from reportgen.fit.qr import solve_normal
from reportgen.spec import Variable, columns_of
from reportgen.spec.terms import LOGS, is_smooth
from reportgen.spec.variables import OTHER, RARE_ROWS, UNSEEN

PERCENT_STEP = 10
THIN_ROWS = 600  # enough to average a chart's many points over
MANY_LEVELS = 10  # from here the highest and lowest level are partly luck, and are shrunken
MOST_ON_ALL_ROWS = 100  # effects of one column
NAMED_LEVELS = 4  # of an absorbed column, at each end
PARTNER_LEVELS = 8

Form = Literal["slope", "curve", "flag", "levels", "time", "unnamed"]


@dataclass(frozen=True)
class Effect:
    """The average difference in the target that goes with one change in a column, all else as it is."""

    change: Literal["step", "percent", "days", "flag", "level", "never", "span", "season"]
    estimate: Estimate  # in the target's units; for a yes or no, in probability
    relative: Estimate | None  # as a share of `before`
    before: float  # the average prediction without the change
    step: float | None = None
    start: float | None = None  # a span runs from `start` to `end`
    end: float | None = None
    level: str | None = None
    reference: str | None = None  # None: the level is compared with the average row
    cycle: str | None = None  # of a season
    rows: float | None = None  # the share of rows at that level
    raw: float | None = None  # the same difference between the rows as they are, allowing for nothing
    partner: str | None = None  # the column that it interacts with
    partner_value: float | str | None = None


class Effects:
    """Asks a fit about each of its columns, on the study's sample."""

    def __init__(self, fit: Fit) -> None:
        self.fit, self.study, self.recipe = fit, fit.study, fit.recipe

    @cached_property
    def population(self) -> Population:
        return Population.of(self.fit, self.study.sample)

    @cached_property
    def thin(self) -> Population:
        sample = self.study.sample
        if len(sample) <= THIN_ROWS:
            return self.population
        return Population.of(self.fit, np.random.default_rng(0).choice(sample, THIN_ROWS, replace=False))

    def form(self, column: str) -> Form:
        variable = self.recipe.variables[column]
        if variable.levels:
            is_personal = self.study.table.columns[column].is_personal and column != self.study.id
            return "unnamed" if is_personal else "flag" if len(variable.levels) == 2 else "levels"
        if column == self.study.time:
            return "time"
        mains = [term[0] for term in self.recipe.terms_with(column) if len(term) == 1]
        is_straight = len(mains) <= 1 and all(
            p.power == 1 and p.function in ("", "clip", *LOGS) for p in mains
        )
        return "flag" if variable.is_flag else "slope" if is_straight else "curve"

    def of(self, column: str) -> list[Effect]:
        """A number's average slope, a flag's effect, or each level's from the highest to the lowest."""
        form, questions = self.form(column), self.questions(column)
        is_long = len(questions) > MANY_LEVELS
        is_exact = all(question.before for question in questions) and self._is_plain(column)
        population = (
            self.thin if is_long and (is_exact or len(questions) > MOST_ON_ALL_ROWS) else self.population
        )
        effects = [effect for question in questions if (effect := self.answer(question, population))]
        if form != "levels":
            return effects
        if len(effects) >= MANY_LEVELS and column not in (*self.fit.spec.absorbed, self.study.focus):
            effects = _shrunken(effects)
        return sorted(effects, key=lambda effect: -effect.estimate.value)

    def _is_plain(self, column: str) -> bool:
        """Whether its effect is the same amount in every row."""
        return len(self.recipe.terms_with(column)) < 2 and self.fit.model.family.is_additive

    def answer(
        self, question: Question, population: Population | None = None, given: Scenario = ()
    ) -> Effect | None:
        contrast = (population or self.population).contrast(
            [*given, *question.after], [*given, *question.before]
        )
        return as_effect(contrast, **question.words) if contrast else None

    def questions(self, column: str) -> list[Question]:
        form, variable = self.form(column), self.recipe.variables[column]
        if variable.levels:
            return [] if form == "unnamed" else self._levels(variable)
        if form == "flag":
            raw = self._raw_averages(np.nan_to_num(self.study.values(column), nan=2).astype(int), 3)
            words = {"change": "flag", "raw": raw[1] - raw[0]}
            return [Question([Move(column, "set", 1)], [Move(column, "set", 0)], words)]
        terms, step = self.recipe.terms_with(column), round_step(variable)
        parts = [part for term in terms for part in term if part.column == column]
        trend = [term for term in terms if all(part.function != "season" for part in term)]
        if form == "time" and is_smooth(tuple(parts)):
            return span_of_time(variable, trend) + seasons(variable, self.known_values(column), terms)
        if variable.kind == "date" or any(part.function == "season" for part in parts):
            unit = "days" if variable.kind == "date" else "step"
            days = Question([Move(column, "add", step, trend)], [], {"change": unit, "step": step})
            return [days] * bool(trend) + seasons(variable, self.known_values(column), terms)
        mains = [term[0] for term in terms if len(term) == 1] or parts
        if all(part.function in LOGS and part.power == 1 for part in mains):
            words = {"change": "percent", "step": PERCENT_STEP}
            return [Question([Move(column, "scale", 1 + PERCENT_STEP / 100)], [], words)]
        questions = [Question([Move(column, "add", step)], [], {"change": "step", "step": step})]
        if variable.kind == "year":
            year = round(variable.mean)
            questions.append(
                Question(
                    [Move(column, "set", 0)], [Move(column, "set", year)], {"change": "never", "start": year}
                )
            )
        return questions

    def partner_of(self, column: str) -> str | None:
        """The column of its weightiest interaction."""
        products = [term for term in self.recipe.terms_with(column) if len(columns_of([term])) > 1]
        if not products:
            return None
        weightiest = max(products, key=lambda term: self.fit.gain(self.recipe.positions([term])))
        return next(name for name in columns_of([weightiest]) if name != column)

    def settings_of(self, partner: str) -> list[tuple[float | str, Move]]:
        """The values of a partner at which an effect is read: as shown, and as set."""
        variable, form = self.recipe.variables[partner], self.form(partner)
        if form in ("unnamed", "time"):
            return []
        if variable.levels:
            commonest = np.argsort(-np.array(variable.shares), kind="stable")[:PARTNER_LEVELS].tolist()
            return [
                (variable.levels[i], Move(partner, "set", i))
                for i in commonest
                if variable.levels[i] != OTHER
            ]
        ends = [0.0, 1.0] if variable.is_flag else self.round_quantiles(partner, [0.15, 0.85])
        return [(value, Move(partner, "set", value)) for value in ends]

    def by_partner(self, column: str, partner: str) -> list[Effect]:
        """The column's leading effect at the two values of its partner where it differs most."""
        questions = self.questions(column)
        if self.form(column) == "levels":
            found = [(question, self.answer(question, self.thin)) for question in questions]
            questions = (
                [max(found, key=lambda pair: abs(pair[1].estimate.value) if pair[1] else 0)[0]]
                if found
                else []
            )
        effects = [
            replace(effect, partner=partner, partner_value=shown, raw=None)
            for question in questions[:1]
            for shown, move in self.settings_of(partner)
            if (effect := self.answer(question, given=[move]))
        ]
        effects.sort(key=lambda effect: -abs(effect.estimate.value))
        ends = (
            [pick(effects, key=lambda e: e.estimate.value) for pick in (min, max)] if len(effects) > 1 else []
        )
        return [effect for effect in effects if effect in ends]

    def round_quantiles(self, column: str, shares: list[float]) -> list[float]:
        """Rounded to figures that a person would name."""
        variable, values = self.recipe.variables[column], self.known_values(column)
        low, high = np.quantile(values, [shares[0], shares[-1]], method="nearest")
        if low == high:
            return [variable.low, variable.high]
        found = np.quantile(values, shares, method="nearest")
        rounded = [rounded_within(value, high - low, variable) for value in found]
        return rounded if rounded[0] < rounded[-1] else found.tolist()

    def known_values(self, column: str) -> np.ndarray:
        values = self.study.values(column)[self.study.sample]
        values = values[~np.isnan(values) & ((values != 0) | (self.recipe.variables[column].kind != "year"))]
        return values if len(values) else np.array([self.recipe.variables[column].mean])

    def _levels(self, variable: Variable) -> list[Question]:
        name, levels = variable.name, variable.levels
        raw = self._raw_averages(self.fit.design.column(name), len(levels))
        codes, reference = list(range(len(levels))), None
        if name in self.fit.spec.absorbed:
            codes = self._extreme_levels(variable)
        elif (connected := self._connected_levels(variable)) is not None:
            reference, *codes = connected
        if len(levels) == 2:
            reference, codes = 0, [1]
        before = [] if reference is None else [Move(name, "set", reference)]
        if (
            reference is None
            and self._is_plain(name)
            and self.study.weights is None
            and name not in self.fit.spec.absorbed
        ):
            before = [Move(name, "set", UNSEEN)]  # the exact average of the levels, which no sample gives
        base = (
            np.average(self.study.actual, weights=self.study.weights) if reference is None else raw[reference]
        )
        shared = {"change": "level", "reference": None if reference is None else levels[reference]}
        return [
            Question(
                [Move(name, "set", i)],
                before,
                shared | {"level": levels[i], "rows": variable.shares[i], "raw": raw[i] - base},
            )
            for i in codes
        ]

    def _extreme_levels(self, variable: Variable) -> list[int]:
        effects = self.fit.model.groups[self.fit.spec.absorbed.index(variable.name)].effects
        rows = np.array(variable.shares) * self.study.size
        common = np.flatnonzero(
            rows >= min(max(RARE_ROWS, self.study.size / 1000), np.sort(rows)[-min(len(rows), 10)])
        )
        order = [
            i for i in common[np.argsort(-effects[common], kind="stable")].tolist() if np.isfinite(effects[i])
        ]
        return order if len(order) <= 2 * NAMED_LEVELS else order[:NAMED_LEVELS] + order[-NAMED_LEVELS:]

    def _connected_levels(self, variable: Variable) -> list[int] | None:
        """Where some levels follow from other columns: those that rows can compare, the commonest first."""
        fit, mains = self.fit, [term for term in self.recipe.terms_with(variable.name) if len(term) == 1]
        slots = self.recipe.positions(mains[:1])
        dropped = [slot for slot in slots if slot not in fit.kept]
        if not dropped or len(slots) != len(variable.levels) - 1:
            return None
        gram, scale = fit.whole.gram, fit.design.scaling[1]
        null = np.zeros((len(scale) - 1, len(dropped)))
        null[fit.kept] = solve_normal(gram[np.ix_(fit.kept, fit.kept)], gram[np.ix_(fit.kept, dropped)])
        null[dropped, range(len(dropped))] = -1
        # Two levels can be compared if no free direction of the coefficients tells them apart.
        marks = np.vstack([0 * null[0], null[slots] / scale[slots, None] * scale[dropped]]).round(4) + 0.0
        classes = np.unique(marks, axis=0, return_inverse=True)[1]
        best = np.argmax(np.bincount(classes, variable.shares) * (np.bincount(classes) > 1))
        return sorted(np.flatnonzero(classes == best).tolist(), key=lambda i: -variable.shares[i])

    def _raw_averages(self, codes: np.ndarray, count: int) -> list[float]:
        actual, weights = self.study.rates
        sizes = np.bincount(codes, weights, count)
        return (np.bincount(codes, weights * actual, count) / np.where(sizes > 0, sizes, np.nan)).tolist()


def as_effect(contrast: Contrast, **words: Any) -> Effect:
    return Effect(estimate=contrast.change, relative=contrast.relative, before=contrast.before, **words)


def round_step(variable: Variable) -> float:
    """The power of ten that is an ordinary difference between two rows."""
    if variable.kind == "date":
        return next((days for days in (365, 30, 7) if variable.high - variable.low >= 1.5 * days), 1)
    # Quartiles ignore a wild row, but say nothing about a column that is mostly one value.
    spread = min(variable.sd, 2 * (variable.quartiles[2] - variable.quartiles[0])) or variable.sd
    step = 10.0 ** np.floor(np.log10(1.4 * spread or 1))
    return float(max(step, 1) if variable.whole else step)


def rounded_within(value: float, width: float, variable: Variable) -> float:
    """With no more digits than matter in a stretch of that width."""
    digits = -int(np.floor(np.log10(width / 8)))
    return float(
        np.clip(
            round(float(value), min(digits, 0) if variable.whole else digits), variable.low, variable.high
        )
    )


def _shrunken(effects: list[Effect]) -> list[Effect]:
    values, errors = (
        np.array([getattr(e.estimate, name) for e in effects]) for name in ("value", "std_error")
    )
    unit = errors.max()
    if not errors.all() or effects[0].reference is not None:
        return effects
    variance = between_variance(values / unit, (errors / unit) ** 2)

    def shrunken(estimate: Estimate, share: float) -> Estimate:
        value, margin = share * estimate.value, max(share, 0.1) ** 0.5 * (estimate.high - estimate.low) / 2
        return replace(
            estimate, value=value, low=value - margin, high=value + margin, is_clear=abs(value) > margin
        )

    return [
        replace(e, estimate=shrunken(e.estimate, share), relative=e.relative and shrunken(e.relative, share))
        for e, share in zip(effects, (variance / (variance + (errors / unit) ** 2)).tolist(), strict=True)
    ]
