"""The rows and roles that every model of a report is fitted on and judged by."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from reportgen.errors import ReportgenError, nearest
from reportgen.spec import ModelSpec, Variable
from reportgen.spec.variables import View, as_numbers, learn
from reportgen.study.derived import Derived
from reportgen.study.placeholders import placeholders_in
from reportgen.study.roles import Role
from reportgen.study.split import Split
from reportgen.study.target import Event
from reportgen.table import Table, fold

if TYPE_CHECKING:
    from reportgen.study.streaming import Stream

SAMPLE_ROWS = 20_000  # searches and pictures see no more, unless there are very many columns


@dataclass(frozen=True)
class Columns:
    """Each column as learned from the usable rows, and its values on every row of the table."""

    table: Table
    positions: np.ndarray
    as_typed: frozenset[str]  # their zeros are not taken for "never"
    references: dict[str, str]
    _variables: dict[tuple[str, View], Variable] = field(default_factory=dict)
    _values: dict[tuple[str, View], np.ndarray] = field(default_factory=dict)

    def variable(self, name: str, view: View = "own") -> Variable:
        if (name, view) not in self._variables:
            cells = self.table.frame[name]
            cells = cells if len(self.positions) == len(cells) else cells.iloc[self.positions]
            variable = learn(name, cells, view, may_be_never=name not in self.as_typed)
            self._variables[name, view] = self.with_reference(variable)
        return self._variables[name, view]

    def values(self, name: str, view: View = "own") -> np.ndarray:
        if (name, view) not in self._values:
            self._values[name, view] = self.variable(name, view).read(self.table.frame[name])
        return self._values[name, view]

    def knowing(self, other: "Columns") -> "Columns":
        is_alike = (other.as_typed, other.references) == (self.as_typed, self.references)
        return (
            replace(self, _variables=dict(other._variables), _values=dict(other._values))
            if is_alike
            else self
        )

    def with_reference(self, variable: Variable) -> Variable:
        if variable.name not in self.references or not variable.levels:
            return variable
        wanted, levels = self.references[variable.name], variable.levels
        first = [i for i, level in enumerate(levels) if fold(level) == fold(wanted)][:1]
        if not first:
            raise ReportgenError(f"{variable.name!r} has no level {wanted!r}. {nearest(wanted, levels)}")
        order = first + [i for i in range(len(levels)) if i not in first]
        return replace(
            variable, levels=tuple(levels[i] for i in order), shares=tuple(variable.shares[i] for i in order)
        )


@dataclass(frozen=True)
class Study:
    """A study's row i is row `positions[i]` of the table. Its arrays are (rows,)."""

    columns: Columns
    roles: dict[str, Role]
    start: ModelSpec  # as typed, or a straight line for each usable column
    is_typed: bool  # the user listed every term
    dot: ModelSpec | None  # what "." would stand for in a formula, where that is sure
    derived: tuple[Derived, ...]
    repeating: tuple[str, ...]  # columns of labels that could be groups, whether in `start` or not
    target: Variable
    event: Event | None
    focus: str | None  # the column that the report is about
    time: str | None
    group: str | None
    id: str | None
    dropped: np.ndarray  # table positions that the user dropped
    seed: int
    positions: np.ndarray
    actual: np.ndarray  # the target in its own units
    weights: np.ndarray | None
    exposure: np.ndarray | None
    periods: np.ndarray | None  # rank of each row's date
    groups: np.ndarray | None
    split: Split
    stream: "Stream | None" = None  # if the rows above are only a sample

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def size(self) -> int:
        """The rows that a fit sums over."""
        return self.stream.rows if self.stream else len(self)

    @property
    def stands_for(self) -> float:
        """What turns a total over the study's own rows into one over all that it stands for."""
        return (
            self.stream.weight / (len(self) if self.weights is None else self.weights.sum())
            if self.stream
            else 1
        )

    @cached_property
    def group_count(self) -> int:
        if self.stream and self.group:
            return len(self.columns.variable(self.group, "group").levels)
        return 0 if self.groups is None else int(self.groups.max()) + 1

    @property
    def table(self) -> Table:
        return self.columns.table

    def column_for(self, role: str) -> str | None:
        return next((name for name, own in self.roles.items() if own.role == role), None)

    @property
    def each_period(self) -> str | None:
        return next((own.name for own in self.derived if own.kind == "period"), None)

    @cached_property
    def in_reserve(self) -> set[str]:
        """Columns that were only made in case the search needs them. No one hears of them unless it does."""
        return {own.name for own in self.derived if own.kind in ("period", "case", "pair")} - {self.group}

    def values(self, name: str, view: View = "own") -> np.ndarray:
        """A column's numbers or level codes on the study's rows, with its blanks."""
        values = self.columns.values(name, view)
        return values if self.has_all_rows else values[self.positions]

    def cells(self, name: str) -> pd.Series:
        cells = self.table.frame[name]
        return cells if self.has_all_rows else cells.iloc[self.positions].reset_index(drop=True)

    def labels(self, rows: np.ndarray) -> list[Hashable]:
        """What the user calls these rows."""
        return self.table.rows[self.positions[rows]].tolist()

    @cached_property
    def has_all_rows(self) -> bool:
        return len(self) == len(self.table.frame) and bool(np.all(np.diff(self.positions) > 0))

    @property
    def bounds(self) -> tuple[float | None, float | None]:
        """What the target cannot pass, judged from its values: zero, and 1 or 100 for a share."""
        if self.target.low < 0:
            return None, None
        top = 100.0 if self.table.columns[self.target.name].unit == "%" else 1.0
        return 0.0, top if 0.8 * top <= self.target.high <= top else None

    @cached_property
    def placeholders(self) -> dict[str, list[float]]:
        """For each number in the model, and the target, the values that seem to stand for a blank."""
        numbers = [name for name in self.start.columns if self.start.view(name) == "own"]
        found = {name: placeholders_in(self.columns.variable(name), self.values(name)) for name in numbers}
        found[self.target.name] = placeholders_in(self.target, as_numbers(self.cells(self.target.name)))
        return {name: values for name, values in found.items() if values}

    @cached_property
    def sample(self) -> np.ndarray:
        """The rows, in order, that searches and pictures use."""
        size = max(SAMPLE_ROWS, 10 * len(self.start.columns))
        if len(self) <= size:
            return np.arange(len(self))
        return np.sort(np.random.default_rng(self.seed).choice(len(self), size, replace=False))

    def take(self, rows: np.ndarray) -> "Study":
        """Some of the rows, with the columns as learned from all."""
        return replace(
            self,
            positions=self.positions[rows],
            actual=self.actual[rows],
            weights=None if self.weights is None else self.weights[rows],
            exposure=None if self.exposure is None else self.exposure[rows],
            periods=None if self.periods is None else ranks(self.periods[rows]),
            groups=None if self.groups is None else ranks(self.groups[rows]),
            split=self.split.take(rows),
            stream=None,
        )

    def without(self, rows: np.ndarray) -> "Study":
        """Every row of the table but these few."""
        kept = np.delete(np.arange(len(self)), rows)
        if self.stream is None:
            return self.take(kept)
        stream = replace(
            self.stream, dropped=(*self.stream.dropped, *self.labels(rows)), rows=self.size - len(rows)
        )
        groups = None if self.groups is None else self.groups[kept]
        return replace(self.take(kept), stream=stream, groups=groups)

    @cached_property
    def rates(self) -> tuple[np.ndarray, np.ndarray]:
        """The target as it would be at the average exposure, and each row's weight in an average of that."""
        weights = np.ones(len(self)) if self.weights is None else self.weights
        if self.exposure is None:
            return self.actual, weights
        relative = self.exposure / np.average(self.exposure, weights=weights)
        return self.actual / relative, weights * relative

    @cached_property
    def training_sample(self) -> "Study":
        """The sample without its test rows, fold after fold. It is all that any choice may see."""
        rows = self.sample[~self.split.is_test[self.sample]]
        study = self.take(rows[np.argsort(self.split.parts[rows], kind="stable")])
        # Only the lowest value stays that of all rows, since it rules scales out.
        seen = learn(self.target.name, pd.Series(study.actual, dtype=float))
        return replace(study, target=replace(self.target, high=seen.high, mean=seen.mean, sd=seen.sd))


def ranks(values: np.ndarray | pd.Series) -> np.ndarray:
    """Dense ranks from 0. A blank ranks with the lowest."""
    return np.maximum(pd.factorize(values, sort=True)[0], 0)
