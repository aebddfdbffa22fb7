"""Labels that are written only on their group's first row, as pivot tables write them."""

import re

import numpy as np
import pandas as pd

from reportgen.table.text import name_words

_REMARK_NAME = re.compile(r"\b(?:note|remark|comment|holiday|event)s?\b|备注|节")
_LONGEST_LABEL = 6  # words


def heads_groups(name: str, labels: pd.Categorical, is_first: bool, outer: np.ndarray | None) -> bool:
    """Whether each label stands for the blanks below it, and not for its own row as a holiday does.

    `outer` holds the rows where the groups of the column to the left begin, if that was filled down.
    """
    if labels.codes[0] < 0 or len(labels.categories) < 2 or _REMARK_NAME.search(name_words(name)):
        return False
    starts = np.flatnonzero(labels.codes >= 0)
    if len(starts) == len(labels):
        return False
    sizes = np.diff(starts, append=len(labels))
    if np.median(sizes) < 2 or labels.categories.str.count(" ").to_numpy().mean() >= _LONGEST_LABEL:
        return False
    if outer is not None and np.isin(outer, starts).all():
        return True
    is_even = len(sizes) > 2 and sizes.std() < 0.25 * sizes.mean()
    return len(starts) == len(labels.categories) and bool(is_first or is_even)


def fill_down(labels: pd.Categorical) -> pd.Categorical:
    return pd.Series(labels).ffill().array
