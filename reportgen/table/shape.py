"""What the rows of a table look like, judged from its first rows with any titles and notes among them."""

from dataclasses import dataclass
from itertools import islice, zip_longest
from statistics import median_high

import numpy as np

from reportgen.table.dates import date_formats
from reportgen.table.numbers import split_number
from reportgen.table.text import BLANKS, fold

_CELLS_WEIGHED = 20  # of a row, so that a wide header of years does not outweigh sparse data


@dataclass(frozen=True)
class Shape:
    number_columns: list[int]
    filled: int  # cells in a usual row
    first: int  # the columns in which a usual row begins and ends
    last: int
    has_periods: bool  # rows begin with a date, a period or a code, and never with a plain word

    @classmethod
    def of(cls, rows: list[list[str]]) -> "Shape":
        usual = _usual_rows(rows)
        columns = zip_longest(*usual, fillvalue="")
        votes = ([bool(split_number(cell)) for cell in column if is_given(cell)] for column in columns)
        filled = [[i for i, cell in enumerate(row) if cell] for row in usual]
        first = median_high(places[0] for places in filled)
        return cls(
            number_columns=[place for place, numbers in enumerate(votes) if 2 * sum(numbers) > len(numbers)],
            filled=median_high(map(len, filled)),
            first=first,
            last=median_high(places[-1] for places in filled),
            has_periods=all(has_digit("".join(row[first : first + 1])) for row in usual),
        )

    def figures(self, row: list[str]) -> list[str]:
        """What a row holds where the table has numbers."""
        return [row[i] for i in self.number_columns if i < len(row) and is_given(row[i])]


def _usual_rows(rows: list[list[str]]) -> list[list[str]]:
    """A few rows from amid the numbers, for titles and notes may outnumber the rows of data."""
    running = np.cumsum(list(map(_weight, rows)))
    return [rows[place] for place in np.searchsorted(running, np.linspace(0.51, 0.85, 7) * running[-1])]


def _weight(row: list[str]) -> float:
    cells = list(islice(filter(None, row), _CELLS_WEIGHED))
    is_numbered_note = len(cells) == 2 and len(cells[1].split()) > 3
    return 0.2 if is_numbered_note else sum(10 if split_number(cell) else 1 for cell in cells)


def is_given(cell: str) -> bool:
    return fold(cell) not in BLANKS and any(map(str.isalnum, cell))  # offices write a gap as : or ..


def is_value(cell: str) -> bool:
    return bool(split_number(cell) or date_formats(cell))


def is_word(cell: str) -> bool:
    return fold(cell) not in BLANKS and not is_value(cell)


def has_digit(cell: str) -> bool:
    return any(map(str.isdigit, cell))
