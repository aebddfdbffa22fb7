"""Cells that list several items, as a survey's several answers do."""

from collections import Counter

import pandas as pd

from reportgen.table.text import spread

_SEPARATORS = ";|\n；、,，"


def split_items(cell: str, separator: str) -> list[str]:
    """The different items of a cell, in its order."""
    return list(dict.fromkeys(filter(None, map(str.strip, cell.split(separator)))))


def list_separator(levels: pd.Index) -> str | None:
    cells = spread(levels, 1000).tolist()
    text = "".join(cells)
    return next((mark for mark in _SEPARATORS if mark in text and _are_lists(cells, mark)), None)


def _are_lists(cells: list[str], separator: str) -> bool:
    """Items recur, and in any place. Those of an address or a name keep theirs; a sentence's do not recur."""
    lists = [split_items(cell, separator) for cell in cells]
    several = [items for items in lists if len(items) > 1]
    if len(several) < max(3, 0.2 * len(cells)) or all(cell.count(separator) == 1 for cell in cells):
        return False
    uses = Counter(item for items in several for item in items)
    roaming = {items[0] for items in several} & {items[-1] for items in several}
    return uses.total() >= 2 * len(uses) and sum(uses[item] for item in roaming) >= 0.2 * uses.total()
