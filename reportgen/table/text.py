"""Cells as text: their spelling, and the words for a blank, a yes and a no."""

import datetime
import re
import unicodedata
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_SHEET_ERRORS = {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
TEXT_BLANKS = frozenset({"", "n/a", "nan", "null", "<na>", "\\n", *_SHEET_ERRORS})
# Among words these can be real levels: North America, no discount.
BLANKS = TEXT_BLANKS | {"na", "n.a", "nat", "none", "nil", "missing", "?", ":", "-", "--", "–", "—", "无"}

_PADDING = " \t\r\n\0\u00a0\u202f\u3000\u200b\ufeff"
_FOLDS_AS_ASCII = r"^[ -~€£¥₹\x{4e00}-\x{9fff}]*$"  # these signs have no case and no other form
_YES_NO = ("yes", "no"), ("true", "false"), ("y", "n"), ("是", "否")


def fold(text: str) -> str:
    """What is left of a word without its case, width, spacing and final period."""
    return " ".join(unicodedata.normalize("NFKC", text).lower().split()).rstrip(".")


def name_words(name: str) -> str:
    """A column's name as words to search for a hint: "order date" for OrderDate or order_date."""
    return fold(re.sub(r"(?<=[a-z])(?=[A-Z\d])|[\W_]+", " ", name))


def spell(cell: Any) -> str:
    """A cell as a person would type it: 1 rather than 1.0, a date without midnight."""
    if isinstance(cell, str):
        return cell
    if cell is None or cell is pd.NA or cell is pd.NaT:
        return ""
    if isinstance(cell, float | np.floating):
        return "" if cell != cell else str(cell).removesuffix(".0")
    if isinstance(cell, datetime.datetime):
        return str(cell).removesuffix(" 00:00:00")
    return str(cell)


def tidy(cell: Any) -> str:
    return unicodedata.normalize("NFC", spell(cell).strip(_PADDING)).replace("\u00a0", " ")


def spread(items: Any, count: int) -> Any:
    """At most `count` items, from the first to the last."""
    return items[:: -(-len(items) // count) or 1]


def strings(column: pd.Series) -> pa.Array:
    """Any column as Arrow strings."""
    if isinstance(column.dtype, pd.StringDtype):
        cells = pa.array(column.array, pa.large_string())
        return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells
    if column.dtype == object:  # lists cannot be factorized, and True would merge with 1
        return pa.array([spell(cell) or None for cell in column.to_numpy()], pa.large_string())
    codes, distinct = pd.factorize(column)
    spelled = pa.array([spell(cell) for cell in distinct], pa.large_string())
    return spelled.take(pa.array(codes, mask=codes < 0))


@dataclass(frozen=True)
class Spellings:
    """A column by its distinct cells, so that each is read once. Row i holds `texts[codes[i]]`."""

    texts: pa.Array  # without outer spaces, so two may be equal
    folded: pa.Array
    codes: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, cells: pa.Array) -> "Spellings":
        encoded = (cells.fill_null("") if cells.null_count else cells).dictionary_encode()
        texts = pc.utf8_trim(encoded.dictionary, _PADDING)
        folded = pc.ascii_rtrim(pc.ascii_lower(texts), ".")
        # Arrow folds plain words at once; the rest take Python's Unicode tables.
        plain = pc.ascii_is_printable(texts)
        if plain.false_count > 1000:
            plain = pc.match_substring_regex(texts, _FOLDS_AS_ASCII)
        odd = pc.or_(pc.invert(plain), pc.match_substring(texts, "  "))
        if odd.true_count:
            words = texts.filter(odd).to_pylist()
            texts = pc.replace_with_mask(texts, odd, pa.array(map(tidy, words), texts.type))
            folded = pc.replace_with_mask(folded, odd, pa.array(map(fold, words), texts.type))
        codes = encoded.indices.to_numpy()
        return cls(texts, folded, codes, np.bincount(codes, minlength=len(texts)))

    def among(self, words: Any) -> np.ndarray:
        """Which spellings are one of the folded `words`."""
        found = pc.is_in(self.folded, pa.array(list(words), self.folded.type))
        return found.to_numpy(zero_copy_only=False)

    def at(self, places: np.ndarray) -> list[str]:
        return self.texts.take(places).to_pylist()

    def sample(self, blank: np.ndarray, count: int) -> list[str]:
        """A few spellings, which tell cheaply whether a reader need look at all of them."""
        return self.at(spread(np.flatnonzero(~blank), count))

    def mostly(self, read: np.ndarray, blank: np.ndarray) -> bool:
        """Whether all but a few of the filled cells were read."""
        return few(self.counts[~read & ~blank].sum(), self.counts[read & ~blank].sum())


def read_booleans(cells: Spellings, blank: np.ndarray) -> pd.arrays.BooleanArray | None:
    places = np.flatnonzero(~blank)
    words = set(cells.folded.take(places[:100]).to_pylist())  # two words have fewer spellings than that
    for yes, no in _YES_NO:
        if words <= {yes, no} and len(places) <= 100:
            return pd.arrays.BooleanArray(cells.among([yes])[cells.codes], blank[cells.codes])
    return None


def few(strays: int, readable: int) -> bool:
    """Whether unreadable cells are slips in a typed column, and not a sign that it is text."""
    return strays < readable and strays <= max(2, 0.05 * (strays + readable))
