"""Give one column its kind: number, boolean, date, text or empty."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.api import types

from reportgen.table.amounts import Numbers, are_levels, read_numbers
from reportgen.table.conversion import factor_between, scaled
from reportgen.table.dates import Dates, read_dates
from reportgen.table.durations import HOURS, read_durations
from reportgen.table.levels import find_slips, read_levels
from reportgen.table.numbered_dates import numbered_dates
from reportgen.table.numbers import LONGEST_WHOLE, plain_numbers, split_number
from reportgen.table.periods import period_of, read_periods
from reportgen.table.table import Column
from reportgen.table.text import BLANKS, TEXT_BLANKS, Spellings, fold, read_booleans, spell, strings
from reportgen.table.units import header_unit, is_scale
from reportgen.table.years import settle_century, without_far_dates

Typed = tuple[Any, Column]  # a column's values, and how they were read


@dataclass(frozen=True)
class ColumnReader:
    """The rules that all columns of one table share, and what is known of the one to be read."""

    rows: pd.Index
    decimal: str | None = None
    decimal_forced: bool = False
    day_first: bool | None = None
    missing: tuple[str, ...] = ()
    in_use: np.ndarray | None = None  # the rows that count, unless all do
    is_target: bool = False
    is_category: bool = False  # listed as one, so its labels stay labels
    like: Column | None = None  # how the column was read in a model's own table

    def read(self, name: str, column: pd.Series) -> Typed:
        dtype = column.dtype
        if isinstance(dtype, pd.CategoricalDtype):
            return self.read_text(name, column)
        if types.is_bool_dtype(dtype):
            return column.astype("boolean"), Column(name, "boolean")
        if types.is_datetime64_any_dtype(dtype):
            dates = column.dt.tz_localize(None).astype("datetime64[us]").to_numpy()
            return self._stored_dates(name, Dates(dates, None), column)
        if isinstance(dtype, pd.PeriodDtype):
            starts = column.dt.start_time.astype("datetime64[us]")
            return starts, Column(name, "date", period=period_of(dtype))
        if types.is_timedelta64_dtype(dtype):
            hours = (column / pd.Timedelta(hours=1)).to_numpy()
            return self._numbers(hours, Column(name, "number", unit=HOURS))
        if types.is_float_dtype(dtype) or types.is_integer_dtype(dtype):
            values = column.astype("float64")
            if dtype.kind != "f" and (np.abs(values.to_numpy()) >= LONGEST_WHOLE).any():
                return self.read_text(name, column)
            return self._numbers(values, Column(name, "number"))
        return self._read_cells(name, column)

    def read_text(self, name: str, column: pd.Series) -> Typed:
        """Every spelling as a level of its own."""
        return self._levels(Spellings.of(strings(column)), Column(name, "text"), merge=False)

    def _read_cells(self, name: str, column: pd.Series) -> Typed:
        texts = strings(column)
        exact = _mark_true_numbers(column, texts) if column.dtype == object else texts
        if (plain := plain_numbers(exact, self.decimal)) is not None:
            return self._numbers(plain, Column(name, "number"))

        cells = Spellings.of(exact)
        blank = cells.among(BLANKS | self._missing_words)
        if blank.all():
            levels, described = self._levels(cells, Column(name, "text"), merge=True)
            if len(levels.categories) > 1:
                return levels, described
            return np.full(len(column), np.nan), Column(name, "empty")
        values, described = self._typed(name, cells, blank, blank)
        if described.kind == "text" and (typed := self._typed_by_rows_in_use(name, cells, blank)):
            return typed
        if described.kind == "text" and self.like and self.like.kind == "number":
            # A word that was a stray in the training rows may be commoner in these.
            words = ~pc.match_substring_regex(cells.folded, r"\d").to_numpy(zero_copy_only=False)
            if np.count_nonzero(words & ~blank) == 1 and not (words | blank).all():
                values, described = self._typed(name, cells, blank, blank | words)
        if described.kind == "text":
            cells = cells if exact is texts else Spellings.of(texts)
            return self._levels(cells, described, merge=not self.is_category)
        return values, described

    def _typed_by_rows_in_use(self, name: str, cells: Spellings, blank: np.ndarray) -> Typed | None:
        if self.in_use is None:
            return None
        cells = replace(cells, counts=np.bincount(cells.codes[self.in_use], minlength=len(blank)))
        idle = cells.counts == 0
        if (blank | idle).all() or (typed := self._typed(name, cells, blank, blank | idle))[1].kind == "text":
            return None
        # The other rows keep those of their cells that look like the ones in use.
        looks = pc.replace_substring_regex(cells.folded, r"^-|[0-9.,]+", "")
        junk = ~pc.is_in(looks, looks.filter(~idle & ~blank)).to_numpy(zero_copy_only=False)
        fuller = self._typed(name, cells, blank, blank | junk)
        return fuller if fuller[1].kind == typed[1].kind else typed

    def _typed(self, name: str, cells: Spellings, blank: np.ndarray, skipped: np.ndarray) -> Typed:
        """The column without its `skipped` spellings. Text comes back without values."""
        if (booleans := read_booleans(cells, skipped)) is not None:
            return booleans, Column(name, "boolean", strays=self._strays(cells, skipped & ~blank))
        period = self.like.period if self.like else None
        may_be_period = self._may_be_date and not self.is_category and (period or not self.like)
        dates = read_periods(cells, skipped, period) if may_be_period else None
        numbers = None if dates else self._read_numbers(name, cells, skipped)
        if numbers and not numbers.mixed_units:
            return self._amounts(name, numbers, cells, blank)
        if dates := dates or read_dates(cells, skipped, self.day_first):
            return self._written_dates(name, dates, cells, blank)
        return None, Column(name, "text", mixed_units=numbers.mixed_units if numbers else {})

    def _read_numbers(self, name: str, cells: Spellings, blank: np.ndarray) -> Numbers | None:
        bare_is_scaled = is_scale(header_unit(name) or "")
        numbers = read_durations(name, cells, blank) or read_numbers(
            cells, blank, self.decimal, self.decimal_forced, bare_is_scaled
        )
        if not numbers or numbers.mixed_units or self.like or self.is_target:
            return numbers
        is_reworked = numbers.is_converted or numbers.limits is not None
        return None if (self.is_category and is_reworked) or are_levels(numbers, cells, blank) else numbers

    def _amounts(self, name: str, numbers: Numbers, cells: Spellings, blank: np.ndarray) -> Typed:
        limits = np.zeros(0) if numbers.limits is None else numbers.limits[cells.codes]
        described = Column(
            name,
            "number",
            unit=numbers.unit,
            strays=self._strays(cells, np.isnan(numbers.values) & ~blank),
            decimal_assumed=numbers.ambiguous,
            is_clock=numbers.is_clock,
            cell_units=None if numbers.cell_units is None else numbers.cell_units[cells.codes],
            below_limit=int((limits < 0).sum()),
            above_limit=int((limits > 0).sum()),
        )
        return self._numbers(numbers.values[cells.codes], described)

    def _numbers(self, values: Any, described: Column) -> Typed:
        if self._missing_numbers:
            values = np.where(np.isin(values, self._missing_numbers), np.nan, values)
        if described.unit is not None:
            wanted = self.like.unit if self.like else None
            if wanted is not None and (factor := factor_between(described.unit, wanted)):
                return values if factor == 1 else scaled(values, factor), replace(described, unit=wanted)
        elif self._may_be_date:
            dates = numbered_dates(described.name, np.asarray(values), self.like)
            if dates and not (dates.period and self.is_category):
                days, dated = self._stored_dates(described.name, dates, pd.Series(values))
                return days, replace(dated, strays=described.strays | dated.strays)
        return values, described

    def _stored_dates(self, name: str, dates: Dates, source: pd.Series) -> Typed:
        values = without_far_dates(dates.values)
        places = np.flatnonzero(np.isnat(values) & source.notna().to_numpy())
        return values, _dated(name, dates, self._by_cell(map(spell, source.iloc[places]), places))

    def _written_dates(self, name: str, dates: Dates, cells: Spellings, blank: np.ndarray) -> Typed:
        days = settle_century(name, dates.values) if "%y" in (dates.format or "") else dates.values
        values = without_far_dates(days[cells.codes])
        places = np.flatnonzero(np.isnat(values) & ~blank[cells.codes])
        return values, _dated(name, dates, self._by_cell(cells.at(cells.codes[places]), places))

    def _levels(self, cells: Spellings, described: Column, merge: bool) -> Typed:
        blank = cells.among(TEXT_BLANKS | self._missing_words)
        slips = find_slips(cells, blank) if merge else {}
        return read_levels(cells, blank, slips), replace(described, merged=slips)

    def _strays(self, cells: Spellings, unread: np.ndarray) -> dict[str, list[Hashable]]:
        if not unread.any():
            return {}
        places = np.flatnonzero(unread[cells.codes])
        return self._by_cell(cells.at(cells.codes[places]), places)

    def _by_cell(self, texts: Iterable[str], places: np.ndarray) -> dict[str, list[Hashable]]:
        rows: dict[str, list[Hashable]] = {}
        for text, row in zip(texts, self.rows[places].tolist(), strict=True):
            rows.setdefault(text, []).append(row)
        return rows

    @property
    def _may_be_date(self) -> bool:
        return self.like.kind == "date" if self.like else not self.is_target

    @cached_property
    def _missing_words(self) -> set[str]:
        return set(map(fold, self.missing))

    @cached_property
    def _missing_numbers(self) -> list[float]:
        return [number.value(".") for number in map(split_number, self.missing) if number]


def _dated(name: str, dates: Dates, strays: dict[str, list[Hashable]]) -> Column:
    column = Column(name, "date", strays=strays, date_format=dates.format, period=dates.period)
    return replace(column, order_assumed=dates.order_assumed)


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
