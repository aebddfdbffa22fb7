"""Dates, in one format for a whole column."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.table.table import Period
from reportgen.table.text import Spellings, few, spread

ISO = "%Y-%m-%d"
NO_DATE = np.datetime64("NaT", "us")
_FULL_MONTHS = "january february march april may june july august september october november december"
_MONTHS = {name for month in _FULL_MONTHS.split() for name in (month, month[:3])} | {"sept"}
_LENGTHS = {1: "n", 2: "n", 4: "Y"}
# A date's shape (Y: four digits, n: one or two, b: a month's name) -> the fields it may stand for.
_FIELDS = {
    "Ynn": ["Ymd"],
    "nnY": ["mdY", "dmY"],
    "nnn": ["mdy", "dmy"],
    "nbY": ["dbY"],
    "nbn": ["dby"],
    "bnY": ["bdY"],
    "Ybn": ["Ybd"],
    "Yn": ["Ym"],
    "nY": ["mY"],
    "bY": ["bY"],
    "Yb": ["Yb"],
    "bn": ["by"],
}
_PART = re.compile(r"[0-9]+|[A-Za-z]+")
# The time zone is dropped: a sale on Monday morning stays on Monday.
_DAY_AND_TIME = (
    r"(?s)^(?P<day>.*?)(?:(?:,? +|T)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))?"
    r" ?(?P<half>[AaPp][Mm])? ?(?:Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?)?$"
)
_COMPACT = r"^(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)"


@dataclass(frozen=True)
class Dates:
    values: np.ndarray  # NaT where there is none
    format: str | None
    order_assumed: bool = False
    period: Period | None = None


def date_formats(text: str) -> list[str]:
    """The formats that the day in `text` may be written in."""
    day = re.split(r"(?:,? +|T)\d\d?:", text)[0]
    parts, between = _PART.findall(day), _PART.split(day)
    if between[0] or not set("".join(between)) <= set("-/., 年月日"):
        return []
    shapes = [
        _LENGTHS.get(len(p), "?") if p.isdigit() else "b" if p.lower() in _MONTHS else "?" for p in parts
    ]
    shape = "".join(shapes)
    if shape == "bn" and between[1] != "-":  # "Jan-24" is a spreadsheet's month, "Jan 24" has no year
        return []
    return ["".join(map("%{}{}".format, fields, between[1:])) for fields in _FIELDS.get(shape, [])]


def read_dates(cells: Spellings, blank: np.ndarray, day_first: bool | None) -> Dates | None:
    """One date for each spelling, or None for a column of something else."""
    places, texts = np.flatnonzero(~blank), cells.texts
    sample = cells.at(spread(places, 12))
    if any(re.match(_COMPACT, text) for text in sample):
        texts = pc.replace_substring_regex(texts, _COMPACT, r"\1-\2-\3T\4:\5:\6")
        sample = texts.take(spread(places, 12)).to_pylist()
    formats = list(dict.fromkeys(found for text in sample for found in date_formats(text)))
    if not formats:
        return None
    if formats == [ISO] and (exact := _cast_iso(texts, blank)) is not None:
        return Dates(exact, ISO)

    parts = pc.extract_regex(texts, _DAY_AND_TIME)
    days = parts.field("day").dictionary_encode()
    codes, distinct = days.indices.to_numpy(), days.dictionary.to_pylist()
    iso = parse_days(distinct, ISO)  # a workbook's true dates, which may stand among typed ones
    readings = {found: np.fmax(iso, parse_days(distinct, found))[codes] for found in formats}
    read = {found: cells.counts[~np.isnat(values) & ~blank].sum() for found, values in readings.items()}
    most = max(read.values())
    if not few(cells.counts[places].sum() - most, most):
        return None

    best = [found for found in formats if read[found] == most]
    assumed = False
    if not np.array_equal(readings[best[0]], readings[best[-1]], equal_nan=True):
        assumed = day_first is None
        usual = "." in best[0] if day_first is None else day_first
        best.sort(key=lambda found: found.startswith("%d") != usual)
        if assumed:  # monthly dates, read the wrong way round, bunch up in each January
            best.sort(key=lambda found: _longest_gap(readings[found]))
    values = np.where(blank, NO_DATE, readings[best[0]] + _time_of_day(parts))
    return Dates(values, best[0], assumed, None if "%d" in best[0] else "month")


def _cast_iso(texts: pa.Array, blank: np.ndarray) -> np.ndarray | None:
    try:
        return pc.if_else(blank, None, texts).cast(pa.timestamp("us")).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None


def parse_days(days: list[str], date_format: str) -> np.ndarray:
    if "%b" in date_format:
        days = [re.sub("([A-Za-z]{3})[A-Za-z]+", r"\1", day) for day in days]
    days = ["" if day in ("now", "today") else day for day in days]  # pandas would read the clock
    return pd.to_datetime(days, format=date_format, errors="coerce").as_unit("us").to_numpy()


def _longest_gap(dates: np.ndarray) -> int:
    return int(np.diff(np.unique(dates[~np.isnat(dates)]).astype(np.int64)).max(initial=0))


def _time_of_day(parts: pa.StructArray) -> np.ndarray:
    hour, minute, second = (
        pc.utf8_lpad(parts.field(name), 1, "0").cast(pa.float64()).to_numpy()
        for name in ("hour", "minute", "second")
    )
    half = pc.ascii_lower(parts.field("half"))
    am, pm = (pc.equal(half, word).to_numpy(zero_copy_only=False) for word in ("am", "pm"))
    hour = np.where(am | pm, hour % 12 + 12 * pm, hour)
    return np.rint((hour * 3600 + minute * 60 + second) * 1e6).astype("timedelta64[us]")
