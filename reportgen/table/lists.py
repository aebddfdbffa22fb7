"""Cells that list several items, as a survey's several answers do."""


def split_items(cell: str, separator: str) -> list[str]:
    """The different items of a cell, in its order."""
    return list(dict.fromkeys(filter(None, map(str.strip, cell.split(separator)))))
