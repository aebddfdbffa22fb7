"""Lengths of time and times of day, in hours: 1:30, 01:30:00, 1h 30m, 1:30 PM."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.table.amounts import Numbers
from reportgen.table.text import Spellings, name_words

HOURS = "h"
_WITH_COLONS = (
    r"^(?:(?P<days>-?[0-9]+) days?,? \+?)?(?P<minus>-)?(?P<hours>[0-9]{1,5})"
    r"(?::(?P<minutes>[0-5][0-9]))?(?::(?P<seconds>[0-5][0-9]))?(?P<fraction>\.[0-9]+)?"
    r" ?(?i:(?P<half>[ap])\.?m\.?)?$"
)
_IS_COLON_FORM = r"^0$|:[0-9]|(?i:^(?:0?[1-9]|1[0-2]) ?[ap]\.?m\.?$)"
# Single letters must be small, since 3D and 5M are something else.
_WORDS = {
    "days": "d|(?i:days?)|天",
    "hours": "h|(?i:hrs?|hours?)|小时",
    "minutes": "m|(?i:mins?|minutes?)|分钟?",
    "seconds": "s|(?i:secs?|seconds?)|秒",
}
_AMOUNT = r"[0-9]+(?:\.[0-9]+)?"
_WITH_WORDS = "^(?:0|{})$".format(
    "".join(rf"(?:(?P<{part}>{_AMOUNT}) ?(?:{words})[.,]? ?)?" for part, words in _WORDS.items())
)
_ISO = rf"^P(?:(?P<days>{_AMOUNT})D)?T" + "{}$".format(
    "".join(rf"(?:(?P<{part}>{_AMOUNT}){part[0].upper()})?" for part in ("hours", "minutes", "seconds"))
)
_LENGTH_NAME = re.compile(
    r"dur[aé]|dauer|elapsed|length|spent|taken|worked|wait|delay|total|hours|时长|[用耗]时"
)
_CLOCK_NAME = re.compile(r"\b(?:start|begin|end|arriv|depart|clock|uhrzeit)|of day|\bat$|时刻")


def read_durations(name: str, cells: Spellings, blank: np.ndarray) -> Numbers | None:
    """None for any other column. One in a single unit, such as 90 min, is read as any number is."""
    sample = cells.sample(blank, 20)
    for pattern in _WITH_COLONS, _WITH_WORDS, _ISO:
        needed = _IS_COLON_FORM if pattern is _WITH_COLONS else "[0-9]"
        if 2 * sum(bool(re.match(pattern, text) and re.search(needed, text)) for text in sample) < len(
            sample
        ):
            continue
        parts = pc.extract_regex(cells.texts, pattern)
        read = _flags(pc.and_(parts.is_valid(), pc.match_substring_regex(cells.texts, needed))) & ~blank
        if not cells.mostly(read, blank):
            continue
        if pattern is _WITH_COLONS:
            return _from_colons(name, cells, parts, read)
        if pattern is _ISO or sum(_has(parts, part)[read].any() for part in _WORDS) > 1:
            days, hours, minutes, seconds = (_amount(parts, part) for part in _WORDS)
            total = days * 86_400 + hours * 3600 + minutes * 60 + seconds
            return Numbers(np.where(read, total / 3600, np.nan), HOURS, is_converted=True)
    return None


def _from_colons(name: str, cells: Spellings, parts: pa.StructArray, read: np.ndarray) -> Numbers | None:
    days, hours, minutes, seconds = (_amount(parts, part) for part in _WORDS)
    has_half, has_seconds = _has(parts, "half"), _has(parts, "seconds")
    is_lap = _has(parts, "fraction") & ~has_seconds  # 1:23.45 is minutes and seconds
    short, long = read & _has(parts, "minutes") & ~has_seconds & ~is_lap, read & has_seconds
    if not (read & (has_half | _has(parts, "minutes"))).any():
        return None
    if short.sum() > 2 and long.any() and hours[short].min() > hours[long].max():  # 59:30 beside 1:02:10
        examples = (cells.at(np.flatnonzero(shape)[:1])[0] for shape in (short, long))
        return Numbers(hours, mixed_units=dict(zip(("m:ss", "h:mm:ss"), examples, strict=True)))

    is_pm = _flags(pc.equal(pc.ascii_lower(parts.field("half")), "p"))
    hours = np.where(has_half, hours % 12 + 12 * is_pm, hours)
    total = np.where(is_lap, hours * 60 + minutes, hours * 3600 + minutes * 60 + seconds)
    total = days * 86_400 + (total + _amount(parts, "fraction")) * np.where(_has(parts, "minus"), -1, 1)
    values = np.where(read, total / 3600, np.nan)
    may_be_clock = not (_has(parts, "days") | is_lap)[read].any()
    is_clock = has_half[read].any() or (may_be_clock and _is_time_of_day(name, values[read]))
    return Numbers(values, HOURS, is_converted=True, is_clock=bool(is_clock))


def _is_time_of_day(name: str, hours: np.ndarray) -> bool:
    """Lengths are mostly short, while a clock reaches the afternoon. The number is the same either way."""
    words = name_words(name)
    if hours.min() < 0 or hours.max() > 24 or _LENGTH_NAME.search(words):
        return False
    return bool(_CLOCK_NAME.search(words) or (hours.max() >= 12 and np.median(hours) >= 7))


def _flags(found: pa.Array) -> np.ndarray:
    return found.fill_null(False).to_numpy(zero_copy_only=False)


def _has(parts: pa.StructArray, part: str) -> np.ndarray:
    return _flags(pc.not_equal(parts.field(part), ""))


def _amount(parts: pa.StructArray, part: str) -> np.ndarray:
    return pc.utf8_lpad(parts.field(part), 1, "0").cast(pa.float64()).to_numpy(zero_copy_only=False)
