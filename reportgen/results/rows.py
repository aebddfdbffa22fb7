"""Which rows stand out: those furthest from what unseen fits expected, or those most at risk, and why."""

from collections.abc import Collection, Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reportgen.analysis import Analysis
from reportgen.fit import Fit
from reportgen.questions.where import take_rows
from reportgen.scoring.predict import explain, predict
from reportgen.scoring.saved import SavedModel, freeze
from reportgen.spec import ModelSpec
from reportgen.spec.variables import as_levels
from reportgen.table import Table

LISTED = 5  # at each end; a list of risks has one end, and twice as many
REASONS = 4
SLIGHT = 0.1  # share of a row's leading reason; a smaller part is no reason
MOST_LEVERAGE = 0.9  # a row that the fit passes through says nothing of what the others expect


@dataclass(frozen=True)
class Reason:
    column: str
    value: float | str | None  # None: it is blank, or names a person
    amount: float  # how far it moves the prediction from the average row's


Reasons = Iterator[list[Reason]]  # a row's at a time, so that a long table's are never all held


@dataclass(frozen=True)
class Row:
    row: Hashable
    id: str
    actual: float
    expected: float  # for a yes or no, the chance
    low: float
    high: float
    gap: float
    relative_gap: float | None
    base: float  # with the reasons and `rest`, it adds up to `expected`
    reasons: list[Reason]
    rest: float


@dataclass(frozen=True)
class Standouts:
    in_percent: bool  # the rows are ranked by `relative_gap`
    below: list[Row]
    above: list[Row]
    risks: list[Row]  # for a yes or no: of the rows that are still a no


@dataclass(frozen=True, eq=False)
class Ranking:
    """Arrays are (rows,) of the study."""

    analysis: Analysis

    @property
    def fit(self) -> Fit:
        return self.analysis.chosen.fit

    @cached_property
    def saved(self) -> SavedModel:
        return freeze(self.analysis)

    @cached_property
    def expected(self) -> np.ndarray:
        """Under a time split no fold is scored on the earliest rows, so each is left out on its own."""
        unseen = self.analysis.chosen.accuracy.unseen
        return (
            np.where(np.isnan(unseen), left_one_out(self.fit), unseen) if np.isnan(unseen).any() else unseen
        )

    @cached_property
    def gap(self) -> np.ndarray:
        return self.fit.study.actual - self.expected

    @cached_property
    def relative_gap(self) -> np.ndarray:
        is_defined = (self.expected > 0) & (self.fit.study.target.low >= 0)
        return np.divide(self.gap, self.expected, out=np.full(len(self.gap), np.nan), where=is_defined)

    @property
    def is_chance(self) -> bool:
        return self.fit.spec.family == "binomial" and self.fit.study.target.whole

    @property
    def in_percent(self) -> bool:
        return self.analysis.chosen.accuracy.expected.percent is not None and self.expected.min() > 0

    @cached_property
    def order(self) -> np.ndarray:
        """From the highest risk, or from the furthest below expectation."""
        key = -self.expected if self.is_chance else self.relative_gap if self.in_percent else self.gap
        return np.argsort(key, kind="stable")

    def explained(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, Reasons]:
        """The range around what was expected of these rows, their base, and their reasons."""
        study, expected = self.fit.study, self.expected[rows]
        table = take_rows(study.table, study.positions[rows])
        found = predict(self.saved, table)
        family, ends = self.fit.model.family, np.array([found.low, found.high])
        with np.errstate(all="ignore"):
            moved = family.unlink(family.link(ends) + family.link(expected) - family.link(found.predicted))
        bounds = -np.inf if study.bounds[0] is None else study.bounds[0], study.bounds[1]
        low, high = np.clip(np.where(np.isfinite(moved), moved, ends), *bounds)
        parts = explain(self.saved, found)
        # Columns that cannot be told apart have large parts that cancel, so the first speaks for them all.
        for first, *twins in (overlap.columns for overlap in self.analysis.evidence.drivers.overlaps):
            if first in parts:
                parts[first] = parts[first] + sum(parts.pop(name, 0) for name in twins)
        return low, high, parts.pop("base"), leading_reasons(parts, table, self.fit.spec)

    def standouts(self) -> Standouts | None:
        """A leak would make every row look as expected."""
        if self.fit.study.id is None or self.fit.is_exact or self.analysis.evidence.suspects:
            return None
        study, order = self.fit.study, self.order
        if self.is_chance:
            return Standouts(False, [], [], self._records(order[study.actual[order] == 0][: 2 * LISTED]))
        below, above = order[:LISTED], order[::-1][:LISTED]
        ends = below[self.gap[below] < 0], above[self.gap[above] > 0]
        return Standouts(self.in_percent, self._records(ends[0]), self._records(ends[1]), [])

    def _records(self, rows: np.ndarray) -> list[Row]:
        if not len(rows):
            return []
        study = self.fit.study
        codes, names = as_levels(study.cells(study.id or "").iloc[rows])
        return [
            Row(
                label, names[code], float(study.actual[i]), float(self.expected[i]), float(low), float(high),
                float(self.gap[i]), None if self.is_chance else float(self.relative_gap[i]), float(base),
                reasons,
                rest=float(self.expected[i] - base - sum(reason.amount for reason in reasons)),
            )
            for i, label, code, low, high, base, reasons in zip(
                rows, study.labels(rows), codes, *self.explained(rows), strict=True
            )
        ]  # fmt: skip


def left_one_out(fit: Fit) -> np.ndarray:
    """Each row's prediction by the fit without it. It is exact for least squares, and else one step."""
    linear, leverage = fit.rows.linear, np.minimum(fit.rows.leverage, MOST_LEVERAGE)
    residuals = fit.model.family.working(fit.study.actual, linear)[0] - linear
    return fit.model.predict(linear - residuals * leverage / (1 - leverage))


def leading_reasons(parts: dict[str, np.ndarray], table: Table, spec: ModelSpec) -> Reasons:
    """For each row, the columns with the largest parts in its prediction."""
    names, amounts = list(parts), np.nan_to_num(np.column_stack(list(parts.values())))
    codes = {*spec.categorical, *spec.absorbed}
    places = np.argsort(-np.abs(amounts), axis=1, kind="stable")[:, :REASONS]
    amounts = np.take_along_axis(amounts, places, axis=1)
    values = {place: _shown(table, names[place], codes) for place in np.unique(places).tolist()}
    return (
        [
            Reason(names[place], values[place][row], amount)
            for place, amount in zip(own, sizes, strict=True)
            if abs(amount) > SLIGHT * abs(sizes[0])
        ]
        for row, (own, sizes) in enumerate(zip(places.tolist(), amounts.tolist(), strict=True))
    )


def _shown(table: Table, name: str, codes: Collection[str]) -> list[float | str | None]:
    column = table.match(name)
    if column is None or table.columns[column].is_personal:
        return [None] * len(table.frame)
    cells = table.frame[column]
    if cells.dtype == float and name not in codes:
        return cells.astype(object).where(cells.notna(), None).tolist()
    places, levels = as_levels(cells)
    return np.array([*levels[:-1], None], dtype=object)[places].tolist()
