"""The levels of a category, and which of their spellings are slips."""

import re
import unicodedata
from collections import defaultdict

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from reportgen.table.text import Spellings, fold

_DOUBLED_LETTERS = re.compile(r"(?:([a-z])\1+)+")  # genotypes and credit ratings: Aa, AaBb, Aaa
_RARE = 0.05  # of the usual spelling's rows


def find_slips(cells: Spellings, blank: np.ndarray) -> dict[str, list[str]]:
    """Each commonest spelling, ties by name, with the others that mean the same."""
    group = cells.folded.dictionary_encode().indices.to_numpy()
    places = np.flatnonzero((np.bincount(group)[group] > 1) & ~blank)
    alike: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(int))
    for text, count in zip(cells.at(places), cells.counts[places].tolist(), strict=True):
        alike[fold(text)][text] += count
    # Case may tell ab from AB, but not in a column that has both North and NORTH.
    is_careless = any(_is_word(folded) and len(set(map(_cased, uses))) > 1 for folded, uses in alike.items())

    slips: dict[str, list[str]] = defaultdict(list)
    for folded, uses in alike.items():
        ranked = sorted(sorted(uses), key=uses.__getitem__, reverse=True)
        kept: dict[str, str] = {}
        for text in ranked:
            is_slip = is_careless or uses[text] <= _RARE * uses[ranked[0]]
            meant = ranked[0] if is_slip and not _DOUBLED_LETTERS.fullmatch(folded) else text
            if (level := kept.setdefault(_cased(meant), text)) != text:
                slips[level].append(text)
    return dict(slips)


def _is_word(folded: str) -> bool:
    return bool(re.search(r"[^\W\d_]{3}", folded)) and not _DOUBLED_LETTERS.fullmatch(folded)


def _cased(text: str) -> str:
    """As `fold`, but with its case."""
    return " ".join(unicodedata.normalize("NFKC", text).split()).rstrip(".")


def read_levels(cells: Spellings, blank: np.ndarray, slips: dict[str, list[str]]) -> pd.Categorical:
    """Sorted levels, with each slip read as the level that was meant."""
    texts = pc.if_else(blank, None, cells.texts)
    if meant := {slip: level for level, others in slips.items() for slip in others}:
        found = pc.index_in(texts, pa.array(list(meant), texts.type))
        texts = pc.coalesce(pa.array(meant.values(), texts.type).take(found), texts)
    distinct = texts.dictionary_encode()
    by_name = pc.array_sort_indices(distinct.dictionary).to_numpy()
    level = np.full(len(by_name) + 1, -1, np.int32)  # the last is for blanks
    level[by_name] = np.arange(len(by_name))
    codes = level[distinct.indices.fill_null(-1).to_numpy()][cells.codes]
    levels = pd.CategoricalDtype(pd.Index(pd.array(distinct.dictionary.take(by_name), dtype="str")))
    return pd.Categorical.from_codes(codes, dtype=levels, validate=False)
