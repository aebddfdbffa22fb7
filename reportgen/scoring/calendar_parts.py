"""Columns that spell a part of the date. New rows that have the date may leave them out."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.study.periods import part_numbers, unit_named
from reportgen.table import Column

UNITS = ("year", "quarter", "month", "week", "weekday")
FEWEST_DATES = 21  # in fewer than three weeks, any column may follow the weekday by chance


@dataclass(frozen=True)
class CalendarPart:
    """How the training table spelled one unit of its dates."""

    name: str
    unit: str
    shift: float | None  # a number that is the unit's own plus this, as a year that counts from 2011
    spellings: dict[str, str | float]  # otherwise, the cell for each of the unit's numbers

    def make(self, dates: pd.Series) -> tuple[pd.Series, Column]:
        numbers = _numbers(dates, self.unit)
        if self.shift is not None:
            return numbers + self.shift, Column(self.name, "number")
        cells = numbers.map({float(number): cell for number, cell in self.spellings.items()})
        if any(isinstance(cell, str) for cell in self.spellings.values()):
            # A month that training never saw is an unseen level, and not a blank one.
            return cells.fillna(numbers.dropna().map("#{:g}".format)), Column(self.name, "text")
        return cells, Column(self.name, "number")


def calendar_parts(frame: pd.DataFrame, time: str | None, names: Iterable[str]) -> tuple[CalendarPart, ...]:
    if not time or frame[time].dtype.kind != "M":
        return ()
    frame = frame.dropna(subset=time)
    units = {unit: _numbers(frame[time], unit) for unit in UNITS}
    if frame[time].dt.normalize().nunique() < FEWEST_DATES:
        del units["weekday"]
    columns = (frame[name] for name in names if frame[name].dtype.kind in "fO")
    found = (
        next(filter(None, (_part(cells, unit, numbers) for unit, numbers in units.items())), None)
        for cells in columns
        if cells.notna().all() and cells.iloc[:200].nunique() <= 53
    )
    return tuple(filter(None, found))


def _part(cells: pd.Series, unit: str, numbers: pd.Series) -> CalendarPart | None:
    if not np.array_equal(pd.factorize(cells)[0], pd.factorize(numbers)[0]):
        return None
    name, is_first = str(cells.name), ~numbers.duplicated()
    cells, numbers = cells[is_first], numbers[is_first]
    shifts = np.unique(part_numbers(cells) - numbers.to_numpy())
    # A price that changed at New Year follows the year too, so the name or the cells must say what it is.
    if not (unit == "weekday" or unit_named(name) == unit or shifts.tolist() == [0]):
        return None
    if cells.dtype == float and len(shifts) == 1:
        return CalendarPart(name, unit, float(shifts[0]), {})
    return CalendarPart(name, unit, None, dict(zip(map("{:g}".format, numbers), cells.tolist(), strict=True)))


def _numbers(dates: pd.Series, unit: str) -> pd.Series:
    field = "day_of_week" if unit == "weekday" else unit
    numbers = dates.dt.isocalendar().week if unit == "week" else getattr(dates.dt, field)
    return pd.Series(numbers.to_numpy(float, na_value=np.nan), dates.index)
