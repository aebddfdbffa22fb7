"""A column of written numbers, with its decimal mark, its units and its limits."""

import re
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.table.conversion import scaled
from reportgen.table.mixtures import settle_units
from reportgen.table.numbers import LONGEST_WHOLE, Written, shown_mark, split_number
from reportgen.table.text import Spellings, few
from reportgen.table.units import is_currency

_LIMIT = re.compile(r"^[<≤＜>≥＞]=? *")
_BELOW, _ABOVE = tuple("<≤＜"), tuple(">≥＞")
_MANY = 50  # cells of one shape, from which Arrow is faster than Python


@dataclass(frozen=True)
class Numbers:
    """One value for each spelling of a column, NaN where there is none."""

    values: np.ndarray
    unit: str | None = None
    ambiguous: str | None = None  # a cell that would be another number under the other decimal mark
    mixed_units: dict[str, str] = field(default_factory=dict)
    is_converted: bool = False
    is_clock: bool = False
    cell_units: pd.Categorical | None = None
    limits: np.ndarray | None = None  # -1 for <5, 1 for >100, otherwise 0


@dataclass(frozen=True)
class _Shape:
    """Spellings that differ only in their digits, so that one of them tells how all are written."""

    places: np.ndarray
    first: str
    number: Written


def read_numbers(
    cells: Spellings, blank: np.ndarray, usual_mark: str | None, forced: bool, bare_is_scaled: bool
) -> Numbers | None:
    """None for a column of text. Its own cells choose the decimal mark unless `usual_mark` is `forced`."""
    if (~blank).sum() > 200 and sum(bool(_split(text)) for text in cells.sample(blank, 100)) < 10:
        return None
    shapes = _shapes(cells, np.flatnonzero(~blank))
    doubts = [shape for shape in shapes if shape.number.is_ambiguous]
    if usual_mark == "," and not forced and any(map(_is_money_with_comma, doubts)):
        usual_mark = None  # money seldom has three decimals, so other columns cannot settle $1,200
    shown = shown_mark(shape.number for shape in shapes for _ in shape.places[:_MANY])
    mark = usual_mark if forced else shown or usual_mark

    values, limits = np.full(len(blank), np.nan), np.zeros(len(blank), np.int8)
    rows: Counter[str] = Counter()
    variety: Counter[str] = Counter()
    example: dict[str, str] = {}
    for shape in shapes:
        places, unit = shape.places, shape.number.unit
        values[places] = _values(cells, shape, mark or ".")
        limits[places] = shape.first.startswith(_ABOVE) - shape.first.startswith(_BELOW)
        if len(telling := places if unit else places[values[places] != 0]):  # a bare zero fits any unit
            rows[unit] += int(cells.counts[telling].sum())
            variety[unit] += len(telling)
            example.setdefault(unit, cells.at(telling[:1])[0])
    if not _mostly_read(values, cells, blank) or _are_codes(shapes, values):
        return None

    mixture = settle_units(rows, variety, bare_is_scaled)
    if mixture.clashing:
        return Numbers(values, mixed_units={unit: example[unit] for unit in mixture.clashing})
    factors, units = np.full(len(blank), np.nan), np.full(len(blank), None)
    for shape in shapes:
        factors[shape.places] = mixture.factors.get(shape.number.unit, np.nan)
        units[shape.places] = mixture.kept_apart.get(shape.number.unit)
    values = scaled(values, factors) if mixture.is_converted else values * factors
    if not _mostly_read(values, cells, blank):
        return None
    limits[np.isnan(values)] = 0
    return Numbers(
        np.where((limits < 0) & (values > 0), values / 2, values),
        mixture.unit,
        doubts[0].first if doubts and not mark else None,
        is_converted=mixture.is_converted,
        cell_units=pd.Categorical(units) if mixture.kept_apart else None,
        limits=limits if limits.any() else None,
    )


def are_levels(numbers: Numbers, cells: Spellings, blank: np.ndarray) -> bool:
    """Whether these are small codes with one more answer, such as "other" or ">3", or only bands."""
    unread = np.isnan(numbers.values) & ~blank
    is_limit = np.zeros_like(blank) if numbers.limits is None else numbers.limits != 0
    if not unread.any() and not is_limit.any():
        return False
    codes = np.unique(numbers.values[~unread & ~blank & ~is_limit])
    if len(codes) > 11 or not np.isin(codes, range(13)).all():
        return False
    is_one_word = len(cells.folded.filter(unread).unique()) == 1 and cells.counts[unread].sum() > 1
    return bool(is_one_word or is_limit.any())


def _split(text: str) -> Written | None:
    return split_number(_LIMIT.sub("", text))


def _shapes(cells: Spellings, places: np.ndarray) -> list[_Shape]:
    """The shapes that are numbers, in the order of their first cells."""
    shape = _mask_digits(cells.texts.take(places)).dictionary_encode().indices.to_numpy()
    groups = np.split(places[np.argsort(shape, kind="stable")], np.cumsum(np.bincount(shape))[:-1])
    firsts = cells.at(np.array([group[0] for group in groups]))
    return [
        _Shape(group, first, number)
        for group, first in zip(groups, firsts, strict=True)
        if (number := _split(first))
    ]


def _mask_digits(texts: pa.Array) -> pa.Array:
    """Every digit as 1, but for those that change the reading: a leading zero, and the 2 of m2."""
    _, offsets, data = texts.buffers()
    starts, letters = np.frombuffer(offsets, np.int64)[: len(texts)], np.frombuffer(data, np.uint8)
    before = np.roll(letters, 1)
    before[starts[starts < len(letters)]] = 0
    is_inside = (before >= ord(",")) & (before <= ord("9")) & (before != ord("-"))
    is_kept = ((letters == ord("0")) & ~is_inside) | (before == ord("m")) | (before == ord("t"))
    masked = np.where((letters >= ord("0")) & (letters <= ord("9")) & ~is_kept, np.uint8(ord("1")), letters)
    return pa.Array.from_buffers(texts.type, len(texts), [None, offsets, pa.py_buffer(masked)])


def _values(cells: Spellings, shape: _Shape, mark: str) -> np.ndarray:
    number = shape.number
    figures = number.digits + number.exponent
    start = shape.first.find(figures)
    if len(shape.places) < _MANY or start < 0:
        return np.array([n.value(mark) if (n := _split(text)) else np.nan for text in cells.at(shape.places)])
    texts = pc.utf8_slice_codeunits(cells.texts.take(shape.places), start, start + len(figures))
    for sign in sorted(set(figures) & set(".,' "), key=number.decimal(mark).__eq__):  # the decimal mark last
        texts = pc.replace_substring(texts, sign, "." if sign == number.decimal(mark) else "")
    return texts.cast(pa.float64()).to_numpy() * (-1 if number.sign else 1)


def _is_money_with_comma(shape: _Shape) -> bool:
    return is_currency(shape.number.unit) and "," in shape.number.digits


def _are_codes(shapes: list[_Shape], values: np.ndarray) -> bool:
    """Bare digits, of which some begin with a zero or are too many for a float."""
    numbers = [shape.number for shape in shapes]
    if any(number.exponent or number.unit or not number.digits.isdigit() for number in numbers):
        return False
    has_zero_first = any(len(number.digits) > 1 and number.digits[0] == "0" for number in numbers)
    return has_zero_first or bool((np.abs(values) >= LONGEST_WHOLE).any())


def _mostly_read(values: np.ndarray, cells: Spellings, blank: np.ndarray) -> bool:
    """A word such as "pending" may be common among many numbers; "3+" beside 0, 1 and 2 is a level."""
    read, counts = ~np.isnan(values[~blank]), cells.counts[~blank]
    varied = read.sum() >= max(10, 4 * (~read).sum())
    return bool(varied or few(counts[~read].sum(), counts[read].sum()))
