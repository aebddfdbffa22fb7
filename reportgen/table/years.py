"""Years that cannot be taken as written: two digits, placeholders and slips."""

import datetime
import re

import numpy as np
import pandas as pd

from reportgen.table.text import name_words

_YEAR = 365.25  # days
_BIRTH_NAME = re.compile(r"birth|\bborn|\bdob\b|\bbday|geburt|naissance|nacimiento|nascimento|出生|生日")
# What spreadsheets and databases write for "no date".
_PLACEHOLDERS = np.array(["0001-01-01", "1753-01-01", "1899-12-30", "1899-12-31", "1900-01-01"], "M8[D]")
_NEVER = np.datetime64("9000-01-01")


def full_years(short: np.ndarray) -> np.ndarray:
    """Two-digit years as one stretch: the latest that does not lie far in the future."""
    distinct = np.unique(short)
    first = distinct[np.argmax(np.diff(distinct, prepend=distinct[-1] - 100))]  # after the widest gap
    years, now = 2000 + first + (short - first) % 100, datetime.date.today().year
    while years.min() > now + 20 or years.max() > now + 45:
        years = years - 100
    return years


def settle_century(name: str, dates: np.ndarray) -> np.ndarray:
    """Dates whose years had two digits, each in its likeliest century."""
    known = ~np.isnat(dates)
    years = dates[known].astype("M8[Y]").astype(int) + 1970
    settled = dates.copy()
    settled[known] = _add_years(dates[known], full_years(years % 100) - years)
    if _BIRTH_NAME.search(name_words(name)):
        unborn = settled > np.datetime64(datetime.date.today())
        settled[unborn] = _add_years(settled[unborn], -100)
    return settled


def _add_years(dates: np.ndarray, years: np.ndarray | int) -> np.ndarray:
    months = dates.astype("M8[M]")
    return months + 12 * years + (dates - months)


def without_far_dates(dates: np.ndarray) -> np.ndarray:
    """The dates, with blanks for those that stand for "none" or have a mistyped year."""
    days = dates.astype("M8[D]")
    distinct = np.sort(pd.unique(days[~np.isnat(days)].view(np.int64))).view("M8[D]")
    is_placeholder = np.isin(distinct, _PLACEHOLDERS)
    rest = distinct[~is_placeholder & (distinct < _NEVER)]
    far = list(distinct[distinct >= _NEVER])
    if len(rest):  # a series of years or of censuses may truly hold 1900
        usual_gap = max(11 * _YEAR, np.diff(rest).astype(int).max(initial=0) + 1)
        far += [day for day in distinct[is_placeholder] if np.abs(rest - day).astype(int).min() > usual_gap]
    found = np.isin(days, np.array(far, "M8[D]"))
    if len(apart := _apart(rest)):
        slips = np.isin(days, apart)
        if slips.sum() <= max(2, 0.002 * len(days)):
            found |= slips
    return np.where(found, np.datetime64("NaT", "us"), dates)


def _apart(days: np.ndarray) -> np.ndarray:
    """Those of the sorted days that a gap much longer than the bulk's span parts from it."""
    if len(days) < 10:
        return days[:0]
    numbers, edge = days.astype(int), max(1, len(days) // 20)
    wide = max(5 * _YEAR, 2 * (numbers[-1 - edge] - numbers[edge]))
    stretch = np.cumsum(np.diff(numbers, prepend=numbers[0]) > wide)
    return days[stretch != stretch[edge]]
