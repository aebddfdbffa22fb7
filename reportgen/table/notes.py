"""Find the words among and below the rows of a table: headings, notes, links and further tables."""

import re

import numpy as np

from reportgen.table.numbers import split_number
from reportgen.table.raw import RawTable
from reportgen.table.shape import Shape, has_digit, is_given, is_value, is_word
from reportgen.table.text import fold, spread, tidy
from reportgen.table.totals import LABEL

_FOOT_ROWS = 300  # rows searched for notes
_GAPS = 200  # runs of blank rows searched for what follows them
_NOTE_MARK = re.compile("(?i)[:：]|^[*#`©]|^(?:(?:foot)?notes?|sources?|备?注)$")

Cells = dict[int, str]  # those of a row that are not empty, by column


def find_notes(raw: RawTable, blank: np.ndarray, shape: Shape) -> np.ndarray:
    notes = np.zeros(len(blank), bool)
    if raw.width < 2:
        return notes
    filled = np.flatnonzero(~blank)
    after_gaps = np.flatnonzero(np.diff(filled) > 1) + 1
    if 2 * len(after_gaps) >= len(filled) > 4:  # in a double-spaced file a gap means nothing
        after_gaps = after_gaps[:0]
    after_gaps = after_gaps[:_GAPS]
    end = next((rank for rank in after_gaps if _starts_table(raw, filled[rank:], shape)), len(filled))
    end = _first_note(raw, filled[:end], after_gaps, shape)
    notes[filled[end:]] = True
    for rank in 0, *after_gaps:
        while rank < end - 1 and _is_heading(raw, filled[rank], filled[rank + 1 : end], shape):
            notes[filled[rank]] = True
            rank += 1
    return notes


def _figures(cells: Cells, shape: Shape) -> list[str]:
    return [cells[i] for i in shape.number_columns if i in cells and is_given(cells[i])]


def _column(raw: RawTable, column: int, places: np.ndarray) -> list[str]:
    return [tidy(cell) for cell in raw.columns[column].array[spread(places, 50)]]


def _starts_table(raw: RawTable, places: np.ndarray, shape: Shape) -> bool:
    """Whether these rows begin, after any titles, with names that are not this table's."""
    rows = map(raw.filled_cells, places[:-1][:5])
    titles, cells = next(((n, cells) for n, cells in enumerate(rows) if len(cells) > 1), (0, {}))
    names = _figures(cells, shape)
    is_new = not set(map(fold, names)) <= set(map(fold, raw.names))
    fewest = 2 if titles else 3  # two odd words might be a row of data
    return is_new and len(set(names)) == len(names) >= fewest and all(map(is_word, names))


def _is_heading(raw: RawTable, place: int, below: np.ndarray, shape: Shape) -> bool:
    """Whether the row that opens a block holds only words of its own, as "Men, 20 years and over" does."""
    cells = raw.filled_cells(place)
    if len(cells) != 1 or not (shape.filled > 2 or shape.has_periods) or not shape.number_columns:
        return False
    [(column, text)] = cells.items()
    if not is_word(text) or (shape.has_periods and has_digit(text) and len(text.split()) < 3):
        return False
    return text not in _column(raw, column, below)


def _first_note(raw: RawTable, filled: np.ndarray, after_gaps: np.ndarray, shape: Shape) -> int:
    """Of the last rows that hold no data, the first that is plainly a note. All below it are notes too."""
    foot: dict[int, Cells] = {}
    for rank in range(len(filled) - 1, max(0, len(filled) - _FOOT_ROWS), -1):
        cells = raw.filled_cells(filled[rank])
        is_outside = not any(raw.names[i] or i <= shape.last for i in cells)
        if not (is_outside or _may_be_note(cells, shape)):
            break
        foot[rank] = cells
    data = filled[: len(filled) - len(foot)]
    for rank, cells in reversed(foot.items()):
        first, text = next(iter(cells.items()), (0, ""))
        above = _column(raw, first, data)
        is_apart = rank in after_gaps and _is_short(cells, shape) and text not in above
        if is_apart or _has_prose(raw, cells, data) or (text not in above and _is_unlike(text, above)):
            return rank
    return len(filled)


def _is_short(cells: Cells, shape: Shape) -> bool:
    return len(cells) == 1 or 2 * len(cells) <= shape.filled


def _may_be_note(cells: Cells, shape: Shape) -> bool:
    text, *rest = cells.values() or [""]
    if all(map(is_value, cells.values())) or (rest and re.search(LABEL, text)):
        return False
    figures = _figures(dict(list(cells.items())[1:]), shape)
    if any(map(split_number, figures)):
        is_labelled = len(rest) == 1 and is_given(text) and text.endswith((":", "："))
        return is_labelled or (_is_short(cells, shape) and not has_digit(text))
    return len(cells) < shape.filled or bool(figures) or bool(_NOTE_MARK.search(text) and not is_value(text))


def _has_prose(raw: RawTable, cells: Cells, data: np.ndarray) -> bool:
    """Whether a row is a sentence, alone or after a mark, much longer than the cells above it."""
    if not 0 < len(cells) <= 2:
        return False
    column, text = list(cells.items())[-1]
    is_sentence = len(cells) == 1 or len(text.split()) > 2
    return is_sentence and len(text) > 2 * max(map(len, _column(raw, column, data)))


def _is_unlike(text: str, above: list[str]) -> bool:
    if is_value(text):
        return False
    is_among_periods = all(map(has_digit, above)) and not has_digit(text)
    is_among_values = 2 * sum(map(is_value, above)) > len(above)
    return (
        is_among_periods
        or is_among_values
        or bool(_NOTE_MARK.search(text) and not _NOTE_MARK.search(above[0]))
    )
