"""The usable rows of a table, ready to be encoded block by block."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from reportgen.design.kinds import calendar_columns
from reportgen.design.recipe import Recipe, Values
from reportgen.design.roles import Role
from reportgen.design.split import Split
from reportgen.design.variables import Variable, glance
from reportgen.table import Table

BLOCK_CELLS = 400_000  # a block of this size stays in the processor's cache
SAMPLE_ROWS = 20_000  # searches and pictures see no more, unless there are very many terms


@dataclass(frozen=True)
class Design:
    """A design row i is row `positions[i]` of the table. `values` spans the whole table."""

    table: Table
    roles: dict[str, Role]
    recipe: Recipe
    values: Values
    target: Variable
    positions: np.ndarray
    actual: np.ndarray  # the target in its own units
    split: Split
    time: str | None
    group: str | None
    id: str | None
    periods: np.ndarray | None  # rank of each row's date
    groups: np.ndarray | None
    dropped: np.ndarray  # table positions that the user dropped
    seed: int

    def __len__(self) -> int:
        return len(self.positions)

    @cached_property
    def y(self) -> np.ndarray:
        """The target on the model's scale."""
        return self.recipe.target.apply(self.actual)

    @property
    def calendar(self) -> list[str]:
        """The predictors that the date alone decides: the trend, a year, a month's name."""
        if self.time is None:
            return []
        sample = self.table.frame.iloc[self.positions[self.sample]].dropna(subset=self.time)
        others = [name for name in self.recipe.columns if name != self.time]
        trend = [self.time] if self.time in self.recipe.columns else []
        return trend + calendar_columns(sample, self.time, others)

    @property
    def bounds(self) -> tuple[float | None, float | None]:
        """What the target cannot pass, judged from its values: zero, and 1 or 100 for a share."""
        if self.target.low < 0:
            return None, None
        top = 100.0 if self.table.columns[self.target.name].unit == "%" else 1.0
        return 0.0, top if 0.8 * top <= self.target.high <= top else None

    @cached_property
    def scaling(self) -> tuple[np.ndarray, np.ndarray]:
        """Centre and scale of [1 X y]. They only condition the arithmetic, so near is enough."""
        rows = glance(np.arange(len(self)))[
            :: max(1, len(self.recipe.slots) // 50 if len(self) > 2000 else 1)
        ]
        raw = self._raw(rows)
        centre = raw.mean(axis=0) * self.recipe.intercept
        centre[0] = 0
        spread = np.abs(raw - centre).mean(axis=0)
        spread = np.where(spread > 1e-14 * np.abs(centre), spread, np.abs(centre))
        return centre, 2.0 ** np.round(np.log2(np.where(spread > 0, spread, 1)))

    def matrix(self, rows: np.ndarray) -> np.ndarray:
        """(rows, slots + 1): [1 X y], centred and scaled."""
        centre, scale = self.scaling
        block = self._raw(rows)
        block -= centre
        block /= scale
        return block

    def unscaled(self, beta: np.ndarray) -> np.ndarray:
        """(slots,): coefficients of `matrix` turned into the data's own units."""
        centre, scale = self.scaling
        coefficients = beta * scale[-1] / scale[:-1]
        coefficients[0] += centre[-1] - centre[:-1] @ coefficients
        return coefficients

    def encode(self, rows: np.ndarray) -> np.ndarray:
        """(rows, slots): [1 X] in the data's own units."""
        return self.recipe.encode(self.values, self.positions[rows])

    def blocks(self, rows: np.ndarray | None = None) -> Iterator[np.ndarray]:
        """Design rows, a few thousand at a time."""
        rows = np.arange(len(self)) if rows is None else rows
        width = len(self.recipe.slots)
        size = max(BLOCK_CELLS // width, 4 * width)
        for start in range(0, max(len(rows), 1), size):
            yield rows[start : start + size]

    def column(self, name: str) -> np.ndarray:
        """A predictor's numbers, or its level codes, on the design rows."""
        values = self.values[name]
        return values if self._has_all_rows else values[self.positions]

    def cells(self, name: str) -> pd.Series:
        """Any column of the table on the design rows."""
        cells = self.table.frame[name]
        return cells if self._has_all_rows else cells.iloc[self.positions].reset_index(drop=True)

    def labels(self, rows: np.ndarray) -> list:
        """What the user calls these design rows."""
        return self.table.rows[self.positions[rows]].tolist()

    @cached_property
    def sample(self) -> np.ndarray:
        """The design rows, in order, that searches and pictures use."""
        size = max(SAMPLE_ROWS, 10 * len(self.recipe.slots))
        if len(self) <= size:
            return np.arange(len(self))
        return np.sort(np.random.default_rng(self.seed).choice(len(self), size, replace=False))

    def take(self, rows: np.ndarray) -> "Design":
        """The same recipe on some of the rows, given in order."""
        return replace(
            self,
            positions=self.positions[rows],
            actual=self.actual[rows],
            split=self.split.take(rows),
            periods=None if self.periods is None else ranks(self.periods[rows]),
            groups=None if self.groups is None else ranks(self.groups[rows]),
        )

    def training_sample(self) -> "Design":
        """The sample without its test rows, so that nothing fitted on it can see them."""
        return self.take(self.sample[~self.split.is_test[self.sample]])

    def with_recipe(self, **changes: Any) -> "Design":
        """The same rows, with other terms of the same columns or another scale of the target."""
        return replace(self, recipe=replace(self.recipe, **changes))

    @property
    def _has_all_rows(self) -> bool:
        return len(self) == len(self.table.frame)

    def _raw(self, rows: np.ndarray) -> np.ndarray:
        block = self.recipe.encode(self.values, self.positions[rows], spare=1)
        block[:, -1] = self.y[rows]
        return block


def ranks(values: np.ndarray | pd.Series) -> np.ndarray:
    """Dense ranks from 0. A blank ranks with the lowest."""
    return np.maximum(pd.factorize(values, sort=True)[0], 0)
