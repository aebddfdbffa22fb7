"""Give one column its kind: number, boolean, date, text or empty."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types

from reportgen.table.dates import numbered_dates, read_dates
from reportgen.table.numbers import LONGEST_WHOLE, plain_numbers, read_numbers, split_number
from reportgen.table.table import Column
from reportgen.table.text import (
    BLANKS,
    TEXT_BLANKS,
    Spellings,
    fold,
    read_booleans,
    read_levels,
    strings,
)

Typed = tuple[Any, Column]  # a column's values, and how they were read


@dataclass(frozen=True)
class ColumnReader:
    """The rules that all columns of one table share."""

    rows: pd.Index
    decimal: str | None = None
    decimal_forced: bool = False
    day_first: bool | None = None
    missing: tuple[str, ...] = ()

    def read(self, name: str, column: pd.Series, may_be_date: bool = True) -> Typed:
        dtype = column.dtype
        if isinstance(dtype, pd.CategoricalDtype):
            return self.read_text(name, column)
        if types.is_bool_dtype(dtype):
            return column.astype("boolean"), Column(name, "boolean")
        if types.is_datetime64_any_dtype(dtype):
            return column.dt.tz_localize(None).astype("datetime64[us]"), Column(name, "date")
        if isinstance(dtype, pd.PeriodDtype):
            return self.read(name, column.dt.start_time)
        if types.is_float_dtype(dtype) or types.is_integer_dtype(dtype):
            values = column.astype("float64")
            if dtype.kind != "f" and (np.abs(values.to_numpy()) >= LONGEST_WHOLE).any():
                return self.read_text(name, column)
            return self._numbers(values, Column(name, "number"), may_be_date)
        return self._read_cells(name, column, may_be_date)

    def read_text(self, name: str, column: pd.Series) -> Typed:
        return self._levels(Spellings.of(strings(column)), Column(name, "text"))

    def _read_cells(self, name: str, column: pd.Series, may_be_date: bool) -> Typed:
        texts = strings(column)
        exact = _mark_true_numbers(column, texts) if column.dtype == object else texts
        if (plain := plain_numbers(exact, self.decimal)) is not None:
            return self._numbers(plain, Column(name, "number"), may_be_date)

        cells = Spellings.of(exact)
        blank = cells.among(BLANKS | self._missing_words)
        if blank.all():
            levels, described = self._levels(cells, Column(name, "text"))
            if len(levels.categories) > 1:
                return levels, described
            return np.full(len(column), np.nan), Column(name, "empty")
        if (booleans := read_booleans(cells, blank)) is not None:
            return booleans, Column(name, "boolean")

        numbers = read_numbers(cells, blank, self.decimal, self.decimal_forced)
        if numbers and not numbers.mixed_units:
            strays = self._strays(cells, np.isnan(numbers.values) & ~blank)
            described = Column(
                name, "number", unit=numbers.unit, strays=strays, decimal_assumed=numbers.ambiguous
            )
            return self._numbers(numbers.values[cells.codes], described, may_be_date and not numbers.unit)
        if dates := read_dates(cells, blank, self.day_first):
            strays = self._strays(cells, np.isnat(dates.values) & ~blank)
            return dates.values[cells.codes], Column(
                name, "date", strays=strays, date_format=dates.format, order_assumed=dates.order_assumed
            )
        described = Column(name, "text", mixed_units=numbers.mixed_units if numbers else {})
        return self._levels(cells if exact is texts else Spellings.of(texts), described)

    def _numbers(self, values: Any, described: Column, may_be_date: bool) -> Typed:
        if self._missing_numbers:
            values = np.where(np.isin(values, self._missing_numbers), np.nan, values)
        if may_be_date and (dates := numbered_dates(described.name, np.asarray(values))):
            return dates.values, replace(described, kind="date", date_format=dates.format)
        return values, described

    def _levels(self, cells: Spellings, described: Column) -> Typed:
        return read_levels(cells, cells.among(TEXT_BLANKS | self._missing_words)), described

    def _strays(self, cells: Spellings, unread: np.ndarray) -> dict[str, list[Hashable]]:
        strays: dict[str, list[Hashable]] = {}
        if unread.any():
            places = np.flatnonzero(unread[cells.codes])
            for text, row in zip(cells.at(cells.codes[places]), self.rows[places].tolist(), strict=True):
                strays.setdefault(text, []).append(row)
        return strays

    @cached_property
    def _missing_words(self) -> set[str]:
        return set(map(fold, self.missing))

    @cached_property
    def _missing_numbers(self) -> list[float]:
        return [number.value(".") for number in map(split_number, self.missing) if number]


def _mark_true_numbers(column: pd.Series, texts: pa.Array) -> pa.Array:
    """Spell a stored 1.234 as 1.234e0, which no rule about thousands marks can touch."""
    cells = column.to_numpy()
    if all(isinstance(cell, str) or cell is None for cell in cells):
        return texts
    spelled = [
        text + "e0" if text and "." in text and "e" not in text.lower() and types.is_number(cell) else text
        for cell, text in zip(cells, texts.to_pylist(), strict=True)
    ]
    return pa.array(spelled, texts.type)
