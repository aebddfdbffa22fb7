"""Numbers as people write them: 2.310,75, $1,200, (4,533.75), 12%, 380万."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.table.text import Spellings, few, spread
from reportgen.table.units import CURRENCY, is_currency, is_scale, is_unit, unit_key

LONGEST_WHOLE = 2**53  # past it float64 rounds, and two identifiers would become one

_TO_ASCII = {code + 0xFEE0: code for code in range(0x21, 0x7F)}  # full-width forms
_TO_ASCII |= str.maketrans("−–’\u00a0\u202f\u2009", "--'   ")
_NUMBER = re.compile(
    rf"""(?P<before>[-+(]?\ *(?P<currency>{CURRENCY})?\ *[-+(]?)\ *
    (?P<digits>[0-9]+(?:[.,'][0-9]+|\ [0-9]{{3}}(?![0-9]))*\.?|[.,][0-9]+|-(?=\ *(?:{CURRENCY})?$))
    (?P<exponent>[eE][-+]?[0-9]+)?(?P<inner>\ *[-)])?\ *
    (?P<suffix>[^-+().,\d\s][^-+(),\d]{{0,14}}(?:(?<=[mt])[23])?)?
    (?P<outer>[-)])?""",
    re.VERBOSE,
)
_LAKHS = r"[1-9]\d?(?:,\d\d)+,\d{3}"
_DIGITS = {
    ".": re.compile(rf"(?:\d*|[1-9]\d?\d?(?:[,' ]\d{{3}})+|{_LAKHS})(?:\.\d*)?"),
    ",": re.compile(r"(?:\d*|[1-9]\d?\d?(?:[.' ]\d{3})+)(?:,\d*)?"),
}
_BARE = {".": str.maketrans("", "", ",' "), ",": str.maketrans(",", ".", ".' ")}
_CODE_ENDING = re.compile(r"\d(?:st|nd|rd|th|[ACDEFGHIJNOPQRSTUXYZ])$")  # 2nd, 5G, 12A
_USUAL_BLANKS = pa.array(["", "NA", "N/A", "n/a", "NULL", "null", "#N/A", "-", "?", "."], pa.large_string())


class Written(NamedTuple):
    """A number's parts, before its decimal mark is known."""

    sign: str
    digits: str
    exponent: str
    unit: str
    marks: str  # the decimal marks under which the digits make sense

    def value(self, mark: str) -> float:
        """`mark` settles only what the digits leave open."""
        if self.exponent or mark not in self.marks:
            mark = self.marks[0]
        return float(self.sign + self.digits.translate(_BARE[mark]) + self.exponent)

    @property
    def is_ambiguous(self) -> bool:
        return len(self.marks) == 2 and not self.exponent and ("," in self.digits or "." in self.digits)

    @property
    def is_code(self) -> bool:
        if not self.digits.isdigit() or self.exponent:
            return False
        return (len(self.digits) > 1 and self.digits[0] == "0") or float(self.digits) >= LONGEST_WHOLE


@dataclass(frozen=True)
class Numbers:
    """One value for each spelling of a column, NaN where there is none."""

    values: np.ndarray
    unit: str | None = None
    ambiguous: str | None = None  # a cell that would be another number under the other decimal mark
    mixed_units: dict[str, str] = field(default_factory=dict)


def split_number(text: str) -> Written | None:
    if text.lower().lstrip("+-") in ("inf", "infinity", "∞"):
        return Written("-" * text.startswith("-"), "inf", "", "", ".,")
    found = _NUMBER.fullmatch(text if text.isascii() else text.translate(_TO_ASCII))
    if not found or _CODE_ENDING.search(text):
        return None
    before, currency, digits, exponent, inner, suffix, outer = found.groups("")
    if suffix and not suffix.rstrip(".").isalpha() and not is_unit(suffix):  # "12 Elm St", "3/A"
        return None
    signs, unit = before + inner + outer, f"{currency} {suffix}".strip()
    if signs.count("(") != signs.count(")") or signs.count("-") > 1:
        return None
    if digits == "-":  # the accountant's zero
        return Written("", "0", "", unit, ".,") if unit else None
    marks = ".," if digits.isdigit() else "".join(mark for mark in ".," if _DIGITS[mark].fullmatch(digits))
    if exponent and len(marks) == 2 and "," in digits:
        marks = ","
    return Written("-" * ("-" in signs or "(" in signs), digits, exponent, unit, marks) if marks else None


def _shown_mark(numbers: Iterable[Written | None]) -> str | None:
    votes = Counter(n.marks for n in numbers if n and len(n.marks) == 1 and not n.exponent)
    return max(".,", key=votes.__getitem__) if votes else None


def decimal_mark(columns: Iterable[Iterable[Any]]) -> str | None:
    """The mark that number columns show beyond doubt, for those that hold only the likes of 1,234."""
    votes: Counter[str | None] = Counter()
    for column in columns:
        texts = [cell.strip() for cell in column if isinstance(cell, str) and cell.strip()]
        numbers = [split_number(text) for text in spread(texts, 20)]
        if 2 * numbers.count(None) < len(numbers):
            votes[_shown_mark(numbers)] += 1
    return None if votes["."] == votes[","] else max(".,", key=votes.__getitem__)


def plain_numbers(cells: pa.Array, mark: str | None) -> np.ndarray | None:
    """The fast way, for a column of bare numbers and blanks. None when it needs a closer look."""
    if mark == ",":
        if pc.match_substring(cells, ".").true_count:
            return None
        cells = pc.replace_substring(cells, ",", ".")
    # A failing cast is slow, so a few cells go first.
    floats = _cast(cells[:32])
    if floats is not None and len(cells) > 32:
        floats = _cast(cells)
    if floats is None:
        return None
    values = floats.to_numpy(zero_copy_only=False)
    if not (values[:32] > np.floor(values[:32])).any():  # whole numbers may be codes
        zero_first = pc.starts_with(cells, "0").fill_null(False).to_numpy(zero_copy_only=False)
        if (zero_first & (values >= 1)).any() or (np.abs(values) >= LONGEST_WHOLE).any():
            return None
    return values


def _cast(cells: pa.Array) -> pa.Array | None:
    try:
        return cells.cast(pa.float64())
    except pa.ArrowInvalid:
        bare = pc.ascii_trim_whitespace(cells)
        blank = pc.is_in(bare, _USUAL_BLANKS)
        cleaned = pc.if_else(blank, None, bare)
        return None if blank.true_count == len(cells) or cleaned.equals(cells) else _cast(cleaned)


def read_numbers(cells: Spellings, blank: np.ndarray, usual_mark: str | None, forced: bool) -> Numbers | None:
    """None for a column of text. Its own cells choose the decimal mark unless `usual_mark` is `forced`."""
    places = np.flatnonzero(~blank)
    if len(places) > 200 and sum(bool(split_number(text)) for text in cells.at(spread(places, 100))) < 10:
        return None
    texts, counts = cells.at(places), cells.counts[places]
    numbers = [split_number(text) for text in texts]
    if not _mostly_read(np.array([bool(number) for number in numbers]), counts):
        return None
    if any(number.is_code for number in numbers if number) and not any(
        number.exponent or not number.digits.isdigit() or number.unit for number in numbers if number
    ):
        return None

    unit, accepted, mixed = _settle_unit(numbers, texts, counts)
    has_commas = any(n.is_ambiguous and "," in n.digits for n in numbers if n)
    if usual_mark == "," and not forced and is_currency(unit) and has_commas:
        usual_mark = None  # money seldom has three decimals, so other columns cannot settle $1,200
    mark = usual_mark if forced else _shown_mark(numbers) or usual_mark
    read = np.array([n.value(mark or ".") if n and n.unit in accepted else np.nan for n in numbers])
    values = np.full(len(blank), np.nan)
    values[places] = read
    if mixed:
        return Numbers(values, mixed_units=mixed)
    if not _mostly_read(~np.isnan(read), counts):
        return None
    doubts = (text for text, n in zip(texts, numbers, strict=True) if n and n.is_ambiguous)
    return Numbers(values, unit or None, None if mark else next(doubts, None))


def _mostly_read(read: np.ndarray, counts: np.ndarray) -> bool:
    """A word such as "pending" may be common among many numbers; "3+" beside 0, 1 and 2 is a level."""
    varied = read.sum() >= max(10, 4 * (~read).sum())
    return bool(varied or few(counts[~read].sum(), counts[read].sum()))


def _settle_unit(
    numbers: list[Written | None], texts: list[str], counts: np.ndarray
) -> tuple[str, set[str], dict[str, str]]:
    """The column's unit, the spellings that agree with it, and a cell of each unit if they clash."""
    uses: Counter[str] = Counter()
    example: dict[str, str] = {}
    for number, text, count in zip(numbers, texts, counts.tolist(), strict=True):
        if number and (number.unit or number.digits.strip("0.,")):  # a bare zero fits any unit
            uses[number.unit] += count
            example.setdefault(number.unit, text)
    ranked = [unit for unit, _ in uses.most_common()] or [""]
    known = {unit_key(unit): unit for unit in reversed(ranked) if unit and is_unit(unit)}
    unit = ranked[0] or next(filter(is_currency, ranked), "")
    accepted = {"", *(other for other in ranked if unit_key(other) == unit_key(unit))}
    others = sum(uses[other] for other in known.values() if other not in accepted)
    bare_clash = is_scale(unit) and "" in uses if unit else others and not few(others, uses[""])
    if len(known) > 1 or bare_clash:
        clashing = {"", *known.values()}
        return unit, accepted, {other: example[other] for other in ranked if other in clashing}
    return unit, accepted, {}
