"""Find the column that orders the rows in time, and the columns that only restate it."""

import re

import numpy as np
import pandas as pd

from reportgen.errors import ReportgenError
from reportgen.settings import Settings
from reportgen.spec.seasons import MONTHS
from reportgen.spec.variables import YEARS, as_levels, as_numbers, glance, is_whole, level_codes
from reportgen.study.kinds import words_of
from reportgen.table import Table

# A date column with more blanks, such as "cancelled on", orders the table only for want of a fuller one.
DATED_SHARE, MOSTLY_DATED = 0.9, 0.7
CARRIED = 0.8  # share of time that other columns explain; a trend beside them would have VIF over 5
EVEN = 0.6  # of the periods that a table was gathered over, most hold this share of the fullest one's rows

BIRTH = re.compile(
    r"birth|\bdob\b|\bborn\b|出生|生日", re.IGNORECASE
)  # it describes a person, not when a row arose

# What each unit of time is called, and how many of it make the next one.
UNITS = {
    "year": (("year", "yr", "fy", "年", "年份", "年度", "jahr", "année", "año"), 0),
    "month": (("month", "mon", "mnth", "mo", "月", "月份", "monat", "mois", "mes"), 12),
    "quarter": (("quarter", "qtr", "q", "季度"), 4),
    "week": (("week", "wk", "周", "woche", "semaine", "semana"), 53),
    "day": (("day", "日"), 31),
    "period": (("period", "time", "t", "wave", "期"), 0),
}
QUALIFIERS = {"fiscal", "financial", "calendar", "iso", "report", "reporting", "sales", "order", "survey"}
QUALIFIERS |= {"no", "nr", "num", "number", "index", "id", "name", "#"}


def unit_named(name: str) -> str | None:
    """The unit of time that a name is no more than: fiscal_year is one, year_built is none."""
    rest = " ".join(word for word in words_of(name) if word not in QUALIFIERS)
    return next((unit for unit, (names, _) in UNITS.items() if {rest, name.casefold()} & set(names)), None)


def time_columns(table: Table, settings: Settings, target: str) -> list[str]:
    """One column, or several that spell a date together, or none."""
    if settings.time is not None:
        return _named_time(table, settings.time, target)
    frame = table.frame
    dates = [
        name for name, column in table.columns.items() if column.kind == "date" and not BIRTH.search(name)
    ]
    shares = {name: frame[name].notna().mean() for name in dates if frame[name].min() < frame[name].max()}
    for least in (DATED_SHARE, MOSTLY_DATED):
        if dated := [name for name, share in shares.items() if share >= least]:
            return dated[:1]
    units = {unit_named(name): name for name in reversed(table.columns) if name != target}
    parts = {u: n for u, n in units.items() if u and u != "period" and _can_be(u, frame[n])}
    for spelling in (("month", "day"), ("month",), ("week",), ("quarter",)):
        if {"year", *spelling} <= set(parts):
            return [parts[unit] for unit in ("year", *spelling)]
    return [name for unit, name in units.items() if unit and _counts_periods(unit, frame[name])][:1]


def _named_time(table: Table, given: str, target: str) -> list[str]:
    if given.lower() == "none" and not table.match(given):
        return []
    names = table.find_all([given], "time")
    if len(names) == 1:
        fits = table.columns[names[0]].kind in ("date", "number")
    else:
        units = [unit_named(name) or "" for name in names]
        fits = "year" in units and all(
            unit in UNITS and _can_be(unit, table.frame[n]) for unit, n in zip(units, names, strict=True)
        )
    if not fits or target in names:
        raise ReportgenError(
            f"The time column {given!r} must hold dates or numbers, or name a year with its month, quarter "
            "or week, and not be the target. `reportgen inspect` shows how each column was read."
        )
    return names


def part_numbers(cells: pd.Series) -> np.ndarray:
    """3 for March, Mar, Q3 or "Week 3"."""
    if cells.dtype == float:
        return as_numbers(cells)
    codes, names = as_levels(cells)
    levels = pd.Series(names, dtype=str)
    months = levels.str[:3].str.title().map({name: i for i, name in enumerate(MONTHS, 1)})
    return months.fillna(levels.str.extract(r"^\D*(\d+)\D*$")[0].astype(float)).to_numpy(float)[codes]


def _can_be(unit: str, cells: pd.Series) -> bool:
    if cells.dtype.kind == "M" or cells.iloc[:5000].nunique() > YEARS[1] - YEARS[0]:
        return False
    values = part_numbers(cells)
    low, high = YEARS if unit == "year" else (1, UNITS[unit][1])
    return is_whole(values) and bool(np.mean((values >= low) & (values <= high)) >= DATED_SHARE)


def _counts_periods(unit: str, cells: pd.Series) -> bool:
    """Whether the table was gathered period by period. A car's year or a month of any year is no time."""
    if cells.dtype != float or cells.notna().mean() < DATED_SHARE or not is_whole(as_numbers(cells)):
        return False
    values = cells.dropna().to_numpy()
    periods, rows = np.unique(values, return_counts=True)
    if len(periods) < 3 or (unit == "year" and not _can_be(unit, cells)):
        return False
    steps, in_order = np.diff(periods), bool(np.all(np.diff(values) >= 0))
    is_regular = np.mean(steps == np.median(steps)) >= 0.8 or (unit == "year" and in_order)
    may_repeat = periods[-1] <= UNITS[unit][1] and unit != "week"
    return bool(is_regular and (in_order or (np.median(rows) >= EVEN * rows.max() and not may_repeat)))


def carriers_of_time(frame: pd.DataFrame, time: str, numbers: list[str], categories: list[str]) -> list[str]:
    """The columns that already stand for the passing of time, such as a year beside a month.

    A measurement that merely grows does not count: it is the reason that a trend is needed.
    """
    clock = _clock(frame[time])
    clock = clock - clock.mean()
    if not clock.any():
        return []
    for name in categories:
        means = pd.Series(clock).groupby(level_codes(frame[name])[0]).transform("mean")
        if means.var(ddof=0) >= CARRIED * clock.var():
            return [name]
    calendar = calendar_columns(frame, time, numbers)
    if not calendar:
        return []
    basis = (frame[calendar] - frame[calendar].mean()).fillna(0).to_numpy(float)
    explained = basis @ np.linalg.lstsq(basis, clock)[0]
    return calendar if explained.var() >= CARRIED * clock.var() else []


def calendar_fields(when: pd.Series) -> dict[str, np.ndarray]:
    """The parts of a date that tables often hold beside it."""
    if when.dtype.kind != "M":
        return {"clock": _clock(when)}
    year, month, quarter = when.dt.year, when.dt.month, when.dt.quarter
    fields = {"clock": _clock(when), "year": year, "month": month, "quarter": quarter}
    fields |= {
        "week": when.dt.isocalendar().week,
        "months": 12 * year + month,
        "quarters": 4 * year + quarter,
    }
    return {name: pd.Series(field).to_numpy(float, na_value=np.nan) for name, field in fields.items()}


def calendar_columns(frame: pd.DataFrame, time: str, names: list[str]) -> list[str]:
    """Those that only restate a part of the date."""
    frame = frame[[time, *names]].iloc[glance(np.flatnonzero(frame[time].notna()))]
    fields = [*calendar_fields(frame[time]).values(), frame[time].rank(method="dense").to_numpy()]

    def restates(cells: pd.Series) -> bool:
        if cells.dtype == float:
            return any(_in_step(cells.to_numpy(), field) for field in fields)
        # Levels numbered by first appearance match exactly when they divide the rows alike.
        codes = pd.factorize(cells)[0]
        return any(np.array_equal(codes, pd.factorize(field)[0]) for field in fields)

    return [name for name in names if restates(frame[name])]


def _clock(when: pd.Series) -> np.ndarray:
    return (when - when.min()).to_numpy().astype(float)


def _in_step(a: np.ndarray, b: np.ndarray) -> bool:
    a, b = a - a.mean(), b - b.mean()
    return bool((a @ b) ** 2 > 0.99999 * (a @ a) * (b @ b) > 0)
