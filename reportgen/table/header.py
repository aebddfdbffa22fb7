"""Find the row of column names among the first rows of a file or sheet."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, zip_longest
from statistics import median_high
from typing import Any

from reportgen.errors import ReportgenError
from reportgen.table.dates import date_formats
from reportgen.table.numbers import split_number
from reportgen.table.raw import Request
from reportgen.table.table import Skipped
from reportgen.table.text import BLANKS, fold, spread, tidy
from reportgen.table.units import is_unit

HEAD_ROWS = 100  # rows searched for the header


@dataclass(frozen=True)
class Header:
    row: int  # from 1
    last_row: int  # the data begins below it
    names: list[str]
    units: dict[str, str]
    skipped: list[Skipped]


def find_header(head: Sequence[Sequence[Any]], request: Request) -> Header:
    given = request.settings.header_row
    start = given - 1 if given else 0
    rows = {place: [tidy(cell) for cell in head[place]] for place in range(start, len(head))}
    rows = {place: row for place, row in rows.items() if any(row)}
    if given and start not in rows:
        raise ReportgenError(f"Row {given} is empty. Set header_row to the row that holds the column names.")
    if not rows:
        raise ReportgenError("The table is empty. It needs a row of column names and rows of data.")

    numeric = _number_columns(list(rows.values()))
    place = start if given else _likeliest(rows, numeric, request.sought)
    names = _names(rows[place], rows.get(place - 1, []))
    units = _units(names, rows.get(place + 1, []), numeric)
    skipped = [
        Skipped("title", [above + 1 for above in range(place) if any(map(tidy, head[above]))]),
        Skipped("note", [place + 2] if units else []),
    ]
    return Header(place + 1, place + 1 + bool(units), names, units, [part for part in skipped if part.places])


def _names(row: list[str], upper: list[str]) -> list[str]:
    """In a header of two rows, a name merged over both stands in the upper one."""
    if sum(map(bool, upper)) > 1 and len(upper) == len(row):
        row = [name or above for name, above in zip(row, upper, strict=True)]
    return [re.sub(r"\s*\n\s*", " ", name) for name in row]


def _number_columns(rows: list[list[str]]) -> list[int]:
    columns = zip_longest(*spread(rows[len(rows) // 2 :], 5), fillvalue="")
    votes = ([bool(split_number(cell)) for cell in column if fold(cell) not in BLANKS] for column in columns)
    return [place for place, numbers in enumerate(votes) if 2 * sum(numbers) > len(numbers)]


def _is_word(cell: str) -> bool:
    return not split_number(cell) and fold(cell) not in BLANKS and not date_formats(cell)


def _likeliest(rows: dict[int, list[str]], numeric: list[int], sought: set[str]) -> int:
    """The first row above the data that is best at being names: sought, full, and words above numbers."""
    filled = {place: [i for i, cell in enumerate(row) if cell] for place, row in rows.items()}
    usual = median_high(map(len, filled.values()))
    usual_end = median_high(cells[-1] for cells in filled.values())

    ranks: dict[int, tuple[int, bool, int, bool]] = {}
    data_run = 0
    for place, row in rows.items():
        is_full = filled[place][-1] >= usual_end
        if 2 * len(filled[place]) < usual or (len(filled[place]) == 1 and not is_full):
            continue
        is_data = _is_data(row, numeric)
        data_run = data_run + 1 if is_data and is_full else 0
        if data_run == 2:
            break
        words = {row[i] for i in numeric if i < len(row) and _is_word(row[i])}
        named = len(words) if 2 * len(words) >= len(numeric) else 0
        found = 0 if is_data and ranks else len(sought.intersection(map(fold, row)))
        starts_anew = named > 0 and place > 0 and place - 1 not in ranks and place + 1 in rows
        ranks[place] = found, is_full and not is_data, named, starts_anew
    best = max(ranks, key=ranks.__getitem__)
    if not ranks[best][0] and _is_data(rows[best], numeric):
        raise ReportgenError(
            f"Row {best + 1} holds numbers where column names belong. Add a row of names above it, "
            "or set header_row to the row that holds them."
        )
    return best


def _is_data(row: list[str], numeric: list[int]) -> bool:
    """Numbers are names only when they are years, or whole and evenly spaced."""
    cells = [row[i] for i in numeric if i < len(row) and fold(row[i]) not in BLANKS]
    numbers = [number for number in map(split_number, cells) if number]
    if not numbers or len(numbers) < len(cells):
        return False
    if not all(number.digits.isdigit() for number in numbers):
        return True
    values = [number.value(".") for number in numbers]
    steps = {after - before for before, after in pairwise(values)}
    is_counter = len(steps) == 1 and 0 not in steps and (len(values) > 2 or values == [0, 1])
    return not (is_counter or all(1800 <= value <= 2100 for value in values))


def _units(names: list[str], row: list[str], numeric: list[int]) -> dict[str, str]:
    """The units in a row of units below the names; nothing if `row` is not one."""
    cells = {i: cell.strip("()[]") for i, cell in enumerate(row[: len(names)]) if fold(cell) not in BLANKS}
    units = {names[i]: cells[i] for i in numeric if i in cells}
    return units if any(map(is_unit, units.values())) and not any(map(split_number, cells.values())) else {}
