"""Numbers as people write them: 2.310,75, $1,200, (4,533.75), 12%, 380万."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.table.text import spread
from reportgen.table.units import CURRENCY, is_unit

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
_BARE_NUMBER = re.compile(r"(-?)([0-9]+(?:\.[0-9]+)?)")
_LAKHS = r"[1-9]\d?(?:,\d\d)+,\d{3}"
_DIGITS = {
    ".": re.compile(rf"(?:\d*|[1-9]\d?\d?(?:[,' ]\d{{3}})+|{_LAKHS})(?:\.\d*)?"),
    ",": re.compile(r"(?:\d*|[1-9]\d?\d?(?:[.' ]\d{3})+)(?:,\d*)?"),
}
_BARE = {".": str.maketrans("", "", ",' "), ",": str.maketrans(",", ".", ".' ")}
# 2nd, 5G, 12A, 6240-EURKS
_CODE_ENDING = re.compile(r"\d(?:st|nd|rd|th|[ACDEFGHIJNOPQRSTUXYZ]|-[A-Za-z]+)$")
_YEAR_AND_MONTH = re.compile(r"\d{4} (?:Jan|Feb|Ma[ry]|Apr|Ju[nl]|Aug|Sep|Oct|Nov|Dec)[a-z]*")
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
        return float(self.sign + self.digits.translate(_BARE[self.decimal(mark)]) + self.exponent)

    def decimal(self, mark: str) -> str:
        return self.marks[0] if self.exponent or mark not in self.marks else mark

    @property
    def is_ambiguous(self) -> bool:
        return len(self.marks) == 2 and not self.exponent and ("," in self.digits or "." in self.digits)


def split_number(text: str) -> Written | None:
    if bare := _BARE_NUMBER.fullmatch(text):  # most cells, and quickly told
        return Written(bare[1], bare[2], "", "", _marks(bare[2]))
    if text.lower().lstrip("+-") in ("inf", "infinity", "∞"):
        return Written("-" * text.startswith("-"), "inf", "", "", ".,")
    found = _NUMBER.fullmatch(text if text.isascii() else text.translate(_TO_ASCII))
    if not found or _CODE_ENDING.search(text) or _YEAR_AND_MONTH.fullmatch(text):
        return None
    before, currency, digits, exponent, inner, suffix, outer = found.groups("")
    if suffix and not suffix.rstrip(".").isalpha() and not is_unit(suffix):  # "12 Elm St", "3/A"
        return None
    signs, unit = before + inner + outer, f"{currency} {suffix}".strip()
    if signs.count("(") != signs.count(")") or signs.count("-") > 1:
        return None
    if digits == "-":  # the accountant's zero
        return Written("", "0", "", unit, ".,") if unit else None
    marks = _marks(digits)
    if exponent and len(marks) == 2 and "," in digits:
        marks = ","
    return Written("-" * ("-" in signs or "(" in signs), digits, exponent, unit, marks) if marks else None


def _marks(digits: str) -> str:
    if digits.isdigit():
        return ".,"
    return "." * bool(_DIGITS["."].fullmatch(digits)) + "," * bool(_DIGITS[","].fullmatch(digits))


def shown_mark(numbers: Iterable[Written | None]) -> str | None:
    votes = Counter(n.marks for n in numbers if n and len(n.marks) == 1 and not n.exponent)
    return max(".,", key=votes.__getitem__) if votes else None


def decimal_mark(columns: Iterable[Iterable[Any]]) -> str | None:
    """The mark that number columns show beyond doubt, for those that hold only the likes of 1,234."""
    votes: Counter[str | None] = Counter()
    for column in columns:
        texts = [cell.strip() for cell in column if isinstance(cell, str) and cell.strip()]
        numbers = [split_number(text) for text in spread(texts, 20)]
        if 2 * numbers.count(None) < len(numbers):
            votes[shown_mark(numbers)] += 1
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
