"""Labels of weeks, months, quarters, halves and years, each read as its period's first day."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd

from reportgen.table.dates import NO_DATE, Dates
from reportgen.table.table import Period
from reportgen.table.text import Spellings, fold
from reportgen.table.years import full_years

PER_YEAR: dict[Period, int] = {"week": 53, "month": 12, "quarter": 4, "half": 2, "year": 1}
_MARKERS: dict[Period, str] = {
    "week": "week wk w cw kw 周",
    "month": "month m",
    "quarter": "quarter qtr q t 季度 季",
    "half": "half hy h s 半年",
}
_PERIOD_OF = {marker: period for period, markers in _MARKERS.items() for marker in markers.split()}
_FREQUENCIES: dict[str, Period] = {"W": "week", "M": "month", "Q": "quarter", "Y": "year"}
_CHINESE_NUMBERS = str.maketrans("一二三四上下", "123412", "第")

_MARKER = f"(?P<marker>{'|'.join(_PERIOD_OF)})"
_YEAR = (
    r"(?P<prefix>(?:fy|cy|ay|sy)[ -]?['’]?|['’])?(?P<year>(?:1[89]|2[01])?[0-9]{2})"
    r"(?: ?[-/–] ?(?P<next>(?:1[89]|2[01])?[0-9]{2}))?"
)
_NUMBER, _GAP = "(?P<number>[0-9]{1,2})", r"(?:[-/_.:, ]{0,3}| of )"
_LABELS = [
    re.compile(pattern)
    for pattern in (
        rf"{_YEAR}{_GAP}{_MARKER}[ .-]?{_NUMBER}",  # 2013 Q1
        rf"{_MARKER}[ .-]?{_NUMBER}(?:(?![0-9]){_GAP}|(?=[0-9]{{4}}$)){_YEAR}",  # Q1 FY13
        rf"{_NUMBER}(?:st|nd|rd|th)? ?{_MARKER}{_GAP}{_YEAR}",  # 1Q13
        rf"{_YEAR}(?:年|[- ]) ?{_NUMBER} ?{_MARKER}",  # 2013年第1季度
        rf"{_YEAR}(?P<suffix> ?fy|年度|财年)?",  # FY2013, 2013/14
    )
]
_WEEK_OF_PANDAS = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}/[0-9]{4}-[0-9]{2}-[0-9]{2}")


class _Label(NamedTuple):
    period: Period
    year: int  # below 100 if it has two digits
    number: int


def period_of(dtype: pd.PeriodDtype) -> Period | None:
    return _FREQUENCIES.get(dtype.name.removeprefix("period[").rstrip("]").partition("-")[0])


def first_days(period: Period, years: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """Weeks are ISO weeks. A fiscal year is taken for the calendar's, since no label says when it starts."""
    january = (years - 1970).astype("M8[Y]")
    if period == "week":
        monday = np.busday_offset(january.astype("M8[D]") + 3, 0, "backward", weekmask="Mon")
        return (monday + 7 * (numbers - 1)).astype("M8[us]")
    return (january.astype("M8[M]") + (numbers - 1) * (12 // PER_YEAR[period])).astype("M8[us]")


def read_periods(cells: Spellings, blank: np.ndarray, expected: Period | None) -> Dates | None:
    """One date for each spelling, or None for a column of something else."""
    sample = cells.sample(blank, 20)
    if 2 * sum(bool(_label(text)) for text in sample) < len(sample):
        return None
    places = np.flatnonzero(~blank)
    texts = cells.at(places)
    labels = {place: label for place, text in zip(places, texts, strict=True) if (label := _label(text))}
    period = Counter(label.period for label in labels.values()).most_common(1)[0][0]
    labels = {place: label for place, label in labels.items() if label.period == period}
    # 2011-12 is a season only beside other seasons.
    are_months = all(re.fullmatch(r"\d{4}[-/](?:0\d|1[0-2])", text) for text in texts)
    if are_months and expected != "year" and (expected or len(labels) < max(2, len(texts))):
        return None
    years, numbers = np.array([label[1:] for label in labels.values()]).T
    if (is_short := years < 100).any():
        years[is_short] = full_years(years[is_short])
    values = np.full(len(blank), NO_DATE)
    values[list(labels)] = first_days(period, years, numbers)
    return Dates(values, None, period=period) if cells.mostly(~np.isnat(values), blank) else None


def _label(text: str) -> _Label | None:
    if _WEEK_OF_PANDAS.fullmatch(text):
        first, last = pd.to_datetime(text.split("/"), format="%Y-%m-%d", errors="coerce")
        return _Label("week", *last.isocalendar()[:2]) if last - first == pd.Timedelta(days=6) else None
    plain = fold(text).translate(_CHINESE_NUMBERS)
    for pattern in _LABELS:
        if (found := pattern.fullmatch(plain)) and (label := _checked(found.groupdict(""), plain)):
            return label
    return None


def _checked(parts: dict[str, str], text: str) -> _Label | None:
    marker, year, number = parts.get("marker", ""), int(parts["year"]), int(parts.get("number", 1))
    period = _PERIOD_OF.get(marker, "year")
    if parts["next"] and (int(parts["next"]) - year) % 100 != 1:
        return None
    if period == "year" and not (parts["prefix"].strip("'’") or parts["suffix"] or parts["next"]):
        return None
    # Two bare digits make a year only in 1Q13 or H1 20: 10W30 is an oil, and Q1_10 a question.
    if year < 100 and not parts["prefix"] and (marker not in ("q", "h") or re.search("[_.]", text)):
        return None
    return _Label(period, year, number) if (period != "week") <= number <= PER_YEAR[period] else None
