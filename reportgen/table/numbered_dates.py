"""Dates that are stored as numbers: 45658, 20250101, 202501 or 2025.25."""

import re

import numpy as np
import pandas as pd

from reportgen.table.dates import NO_DATE, Dates, parse_days
from reportgen.table.periods import PER_YEAR, first_days
from reportgen.table.table import Column, Period
from reportgen.table.text import name_words, spread

_DATE_NAME = re.compile(
    r"\b(?<!\bto )(?:date|datum|fecha|dato|tarih|tanggal|дата)\b|日期|日付|날짜"
    r"|^(?:day|week|month|period|when)$"
)
_WEEK_NAME = re.compile(r"week|\bwk\b|woche|semaine|semana|周")
_MONTH_NAME = re.compile(
    r"^(?:year ?|calendar )?(?:month|monat|mois|mes|period|periode)$|yyyymm|^ym$|年月|月份"
)
_TIME_NAME = re.compile(r"^(?:decimal )?(?:time|date|year|period|quarter|month)$")
_OTHER_NAME = re.compile(r"zip|post|\bpin|\bplz\b|price|邮")
_SERIAL_ZERO = np.datetime64("1899-12-30", "us")
_SERIALS = 25_569, 55_000  # the years 1970 to 2050
_DAYS, _PERIODS = (1900_01_01, 2100_01_01), (1900_00, 2100_00)
_YEARS = 1700, 2100
_PROOF = 12  # different values, among which a calendar's pattern is no accident


def numbered_dates(name: str, values: np.ndarray, like: Column | None) -> Dates | None:
    """The values must follow the calendar, or else the column's name or `like` must say that they do."""
    sample = spread(values, 64)
    sample = sample[~np.isnan(sample)]
    if len(sample) and _YEARS[0] <= sample.min() and sample.max() < _YEARS[1]:
        return _decimal_years(values, like) if like or _TIME_NAME.search(name_words(name)) else None
    if len(sample) and not _SERIALS[0] <= np.sort(sample)[len(sample) // 2] < _DAYS[1]:
        return None
    words = name_words(name)
    is_named = bool(like or _DATE_NAME.search(words))
    if not is_named and ((sample != np.rint(sample)).any() or _OTHER_NAME.search(words)):
        return None
    for (low, high), share in (_SERIALS, 1), (_DAYS, 0.5), (_PERIODS, 0.5):
        if ((sample >= low) & (sample < high)).sum() >= share * len(sample):
            break
    else:
        return None

    codes, distinct = pd.factorize(values, sort=True)
    if not len(distinct):
        return None
    found = _serials(distinct, is_named) or _days(distinct, is_named) or _periods(distinct, words, like)
    return found and Dates(np.append(found.values, NO_DATE)[codes], found.format, period=found.period)


def _decimal_years(values: np.ndarray, like: Column | None) -> Dates | None:
    """As R writes the months or quarters of a time series."""
    known = ~np.isnan(values)
    months = np.rint(12 * values[known]).astype(np.int64)
    if np.abs(12 * values[known] - months).max() > 0.07:
        return None
    places = len(np.unique(months % 12))
    if (places < 4 and not like) or not 12 * _YEARS[0] <= months.min() <= months.max() < 12 * _YEARS[1]:
        return None
    dates = np.full(len(values), NO_DATE)
    dates[known] = (months - 12 * 1970).astype("M8[M]")
    return Dates(
        dates, "decimal year", period=like.period if like else "month" if (months % 3).any() else "quarter"
    )


def _serials(numbers: np.ndarray, is_named: bool) -> Dates | None:
    if numbers[0] < _SERIALS[0] or numbers[-1] >= _SERIALS[1]:
        return None
    dates = _SERIAL_ZERO + np.rint(numbers * 86_400).astype("timedelta64[s]")
    return Dates(dates, "serial number") if is_named or _follow_calendar(pd.DatetimeIndex(dates)) else None


def _follow_calendar(dates: pd.DatetimeIndex) -> bool:
    """Weeks, months or working days. A run of every day could as well be a run of invoice numbers."""
    if len(dates) < _PROOF:
        return False
    step = np.median(np.diff(dates) / np.timedelta64(1, "D"))
    is_weekly = step == 7 and dates.day_of_week.nunique() == 1
    is_working = step == 1 and len(dates) >= 3 * _PROOF and dates.day_of_week.max() < 5
    return bool(is_weekly or is_working or dates.is_month_start.all() or dates.is_month_end.all())


def _days(numbers: np.ndarray, is_named: bool) -> Dates | None:
    is_never = numbers == 9999_12_31
    days = numbers[~is_never]
    if len(days) < (1 if is_named else _PROOF) or days[0] < _DAYS[0] or days[-1] >= _DAYS[1]:
        return None
    if (days % 100 > 31).any() or (not is_named and days[0] // 100 == days[-1] // 100):
        return None
    dates = parse_days([f"{number:.10g}" for number in numbers], "%Y%m%d")
    return None if np.isnat(dates[~is_never]).any() else Dates(dates, "%Y%m%d")


def _periods(numbers: np.ndarray, words: str, like: Column | None) -> Dates | None:
    named: Period | None = (
        "week" if _WEEK_NAME.search(words) else "month" if _MONTH_NAME.search(words) else None
    )
    named = like.period if like else named
    in_range = (numbers >= _PERIODS[0]) & (numbers < _PERIODS[1]) & (numbers == np.rint(numbers))
    years, parts = np.divmod(np.where(in_range, numbers, 0).astype(int), 100)
    candidates: list[Period] = [named] if named else ["month", "week"]
    for period in candidates:
        valid = (parts >= 1) & (parts <= PER_YEAR[period])
        if valid.mean() < 0.9:
            continue
        dates = np.full(len(numbers), NO_DATE)
        dates[valid] = first_days(period, years[valid], parts[valid])
        if named or _run_on(dates[valid], period):
            return Dates(dates, "%Y%m" if period == "month" else "%G%V", period=period)
    return None


def _run_on(dates: np.ndarray, period: Period) -> bool:
    """Whether periods follow each other over a year's end or fill a year, as postal codes do not."""
    if len(dates) < _PROOF / 2:
        return False
    is_next = np.diff(dates) <= np.timedelta64(31 if period == "month" else 7, "D")
    turns_year = np.diff((dates + np.timedelta64(3, "D")).astype("M8[Y]")).astype(bool)
    fills_year = period == "month" and len(dates) == 12 and is_next.all()
    return bool(is_next.mean() >= 0.8 and (fills_year or (is_next & turns_year).any()))
