"""Find the column names among the first rows of a file or sheet."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise, takewhile
from typing import Any

from reportgen.errors import ReportgenError
from reportgen.table.numbers import split_number
from reportgen.table.raw import Request
from reportgen.table.shape import Shape, has_digit, is_word
from reportgen.table.table import Skipped
from reportgen.table.text import BLANKS, fold, tidy
from reportgen.table.units import is_unit

HEAD_ROWS = 300  # rows searched for the header
_LONGEST_GROUP_NAME = 30  # a longer heading is a caption, and would swamp the names below it
_YEAR = re.compile(r"(18|19|20)\d\d")

Rows = dict[int, list[str]]  # the rows that are not empty, by their place from 0


@dataclass(frozen=True)
class Header:
    row: int  # from 1
    last_row: int  # the data begins below it
    names: list[str]
    units: dict[str, str]
    skipped: list[Skipped]
    shape: Shape


def find_header(head: Sequence[Sequence[Any]], request: Request) -> Header:
    given = request.settings.header_row
    start = given - 1 if given else 0
    rows = {place: [tidy(cell) for cell in head[place]] for place in range(start, len(head))}
    rows = {place: row for place, row in rows.items() if any(row)}
    if given and start not in rows:
        raise ReportgenError(f"Row {given} is empty. Set header_row to the row that holds the column names.")
    if not rows:
        raise ReportgenError("The table is empty. It needs a row of column names and rows of data.")

    shape = Shape.of(list(rows.values()))
    place = start if given else _likeliest(rows, shape, request.sought)
    lower = _lower_rows(rows, place, shape)
    names = _names(rows[place], _upper_rows(rows, place), list(lower.values()))
    skipped = [
        Skipped("title", [above + 1 for above in range(place) if any(map(tidy, head[above]))]),
        Skipped("note", [below + 1 for below in lower]),
    ]
    skipped = [part for part in skipped if part.places]
    units = _units(names, list(lower.values()), shape)
    return Header(place + 1, max(lower, default=place) + 1, names, units, skipped, shape)


def _likeliest(rows: Rows, shape: Shape, sought: set[str]) -> int:
    """The first row above the data that is best at being names: sought, full, and words above numbers."""
    ranks: dict[int, tuple[int, bool, int, bool]] = {}
    data_run = 0
    for place, row in rows.items():
        filled = [i for i, cell in enumerate(row) if cell]
        is_full = filled[-1] >= shape.last
        if 2 * len(filled) < shape.filled or (len(filled) == 1 and not is_full):
            continue
        is_data = _is_data(row, shape)
        data_run = data_run + 1 if is_data and is_full else 0
        if data_run == 2:
            break
        words = set(filter(is_word, shape.figures(row)))
        named = len(words) if 2 * len(words) >= len(shape.number_columns) else 0
        found = 0 if is_data and ranks else len(sought.intersection(map(fold, row)))
        starts_anew = named > 0 and place > 0 and place - 1 not in ranks and place + 1 in rows
        ranks[place] = found, is_full and not is_data, named, starts_anew
    best = max(ranks, key=ranks.__getitem__)
    if not ranks[best][0] and _is_data(rows[best], shape):
        raise ReportgenError(
            f"Row {best + 1} holds numbers where column names belong. Add a row of names above it, "
            "or set header_row to the row that holds them."
        )
    return best


def _is_data(row: list[str], shape: Shape) -> bool:
    """Numbers are names only when they are years, or whole and evenly spaced."""
    cells = shape.figures(row)
    numbers = [number for number in map(split_number, cells) if number]
    if not numbers or len(numbers) < len(cells):
        return False
    if not all(number.digits.isdigit() for number in numbers):
        return True
    values = [number.value(".") for number in numbers]
    steps = {after - before for before, after in pairwise(values)}
    is_counter = len(steps) == 1 and 0 not in steps and (len(values) > 2 or values == [0, 1])
    return not (is_counter or all(1800 <= value <= 2100 for value in values))


def _upper_rows(rows: Rows, place: int) -> list[list[str]]:
    """The rows of the header above the names, nearest first. A title is narrower, or has one first cell."""
    above = (rows.get(upper, []) for upper in range(place - 1, max(place - 4, -1), -1))
    return list(takewhile(lambda row: len(row) == len(rows[place]) and any(row[1:]), above))


def _lower_rows(rows: Rows, place: int, shape: Shape) -> Rows:
    """The rows between the names and the data: more of the names, units, or facts about each series."""
    names = rows[place]
    below = [(lower, row) for lower, row in rows.items() if lower > place]
    if shape.has_periods:
        # Statistics offices list each series' unit, code, length and so on above its first period.
        facts = list(takewhile(lambda item: not has_digit("".join(item[1][: shape.first + 1])), below))
        while facts and _has_numbers(facts[-1][1], shape):
            facts.pop()
        if len(facts) > 1 and any(_has_words_for_figures(row, shape) for _, row in facts):
            return dict(facts)
    return dict(takewhile(lambda item: _continues_header(names, item[1], shape), below[:-1]))


def _has_numbers(row: list[str], shape: Shape) -> bool:
    return any(map(split_number, shape.figures(row))) and not _has_units(row, shape)


def _has_words_for_figures(row: list[str], shape: Shape) -> bool:
    cells = shape.figures(row)
    return bool(cells) and 2 * len(cells) >= len(shape.number_columns) and not any(map(split_number, cells))


def _has_units(row: list[str], shape: Shape) -> bool:
    cells = [
        row[i].strip("()[]") for i in shape.number_columns if i < len(row) and fold(row[i]) not in BLANKS
    ]
    return any(map(is_unit, cells)) and not any(split_number(cell) and not is_unit(cell) for cell in row)


def _continues_header(names: list[str], row: list[str], shape: Shape) -> bool:
    if _has_units(row, shape):
        return True
    labels = (pair for i, pair in enumerate(zip(names, row, strict=False)) if i not in shape.number_columns)
    if row == names or any(name and cell and cell != name for name, cell in labels):
        return False
    groups, cells = shape.figures(names), shape.figures(row)
    if len(set(groups)) < len(groups) and len(cells) == len(groups) and all(map(_YEAR.fullmatch, cells)):
        return True
    return len(cells) > 1 and _has_words_for_figures(row, shape)


def _names(row: list[str], upper: list[list[str]], lower: list[list[str]]) -> list[str]:
    """The header's other rows fill in the names that are blank, and tell apart those that repeat."""
    names = row
    lower = [(other + [""] * len(row))[: len(row)] for other in lower]
    for other in upper:
        groups = accumulate(other, _spanning)
        headings = [group if len(group) <= _LONGEST_GROUP_NAME else "" for group in groups]
        names = _told_apart(names, [f"{group} {name}" for group, name in zip(headings, names, strict=True)])
        names = [name or cell for name, cell in zip(names, other, strict=True)]
    for other in lower[:1]:
        names = _told_apart(names, [f"{name} {cell}" for name, cell in zip(names, other, strict=True)])
        if len(lower) == 1:  # in a longer list the first cells label the facts, and not the column
            names = [name or cell for name, cell in zip(names, other, strict=True)]
    return [re.sub(r"\s*[\r\n]\s*", " ", name) for name in names]


def _spanning(left: str, cell: str) -> str:
    """A heading spans the blank cells after it."""
    return cell or left


def _told_apart(names: list[str], longer: list[str]) -> list[str]:
    """Each name that repeats in its longer form, where those differ."""
    forms = Counter(name for name, _ in set(zip(names, longer, strict=True)))
    return [
        long.strip() if name and forms[name] > 1 else name for name, long in zip(names, longer, strict=True)
    ]


def _units(names: list[str], lower: list[list[str]], shape: Shape) -> dict[str, str]:
    """From the rows below the names that are labelled as units, or else the first that holds any."""
    labelled = [row for row in lower if "unit" in fold("".join(row[: shape.first + 1]))]
    units: dict[str, str] = {}
    for row in labelled or [row for row in lower if _has_units(row, shape)][:1]:
        for i, (name, cell) in enumerate(zip(names, row, strict=False)):
            if i in shape.number_columns and fold(cell) not in BLANKS:
                units[name] = f"{units.get(name, '')} {cell.strip('()[]')}".strip()
    return units
