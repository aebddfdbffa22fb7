"""Give cells the types that a file with types should hold, without losing what any of them says."""

import json
from typing import Any

import numpy as np
import pandas as pd

NESTED = (list, tuple, dict, np.ndarray)
BLANKS = ("", "na", "n/a", "#n/a", "nan", "null")
# By decimal mark. A leading zero or plus sign marks a code or a phone number, so neither fits.
NUMBER = {
    mark: rf"-?((0|[1-9]\d*|[1-9]\d{{0,2}}(\{group}\d{{3}})+)(\{mark}\d+)?|\{mark}\d+)([eE][+-]?\d{{1,3}})?"
    for mark, group in (".,", ",.")
}
CODE = r"[0+]\d+"


def as_text(cell: Any) -> str:
    if isinstance(cell, NESTED):
        return json.dumps(cell, ensure_ascii=False, default=_for_json)
    return cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else str(cell)


def _for_json(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else as_text(value)


def with_numbers(rows: pd.DataFrame, among_words: bool) -> pd.DataFrame:
    """Numbers for the text that spells them, as every cell of a CSV file is text.

    `among_words` suits a format in which a column of numbers may also hold a word, such as "pending".
    """
    texts = {
        name: cells.astype("str").str.strip()
        for name, cells in rows.items()
        if pd.api.types.infer_dtype(cells) == "string"
    }
    marks = {name: _decimal_marks(text) for name, text in texts.items()}
    shown = {found[0] for found in marks.values() if len(found) == 1}
    rows = rows.copy(deep=False)
    for name, text in texts.items():
        possible = marks[name]
        if len(possible) > 1:  # "1,234" is read as the other columns show, and is never guessed
            possible = list(shown) if text.str.contains(r"\d[.,]\d").any() else ["."]
        if len(possible) == 1 and (numbers := _numbers(text, possible[0])) is not None:
            if (numbers.notna() | _is_blank(text)).all():
                rows[name] = numbers
            elif among_words:
                rows[name] = numbers.astype(object).where(numbers.notna(), rows[name].astype(object))
    return rows


def _is_blank(text: pd.Series) -> pd.Series:
    return text.isna() | text.str.lower().isin(BLANKS)


def _decimal_marks(text: pd.Series) -> list[str]:
    """The marks under which most cells are numbers. There is none for words or codes."""
    counts = {mark: text.str.fullmatch(pattern).sum() for mark, pattern in NUMBER.items()}
    most = max(counts.values())
    if 2 * most <= (~_is_blank(text)).sum() or text.str.fullmatch(CODE).any():
        return []
    return [mark for mark, count in counts.items() if count == most]


def _numbers(text: pd.Series, mark: str) -> pd.Series | None:
    """None for identifiers that are too long to stay exact."""
    digits = text.where(text.str.fullmatch(NUMBER[mark]))
    digits = digits.str.replace("," if mark == "." else ".", "").str.replace(mark, ".")
    if digits.str.contains("[.eE]").any():
        numbers = digits.astype(float)
        return None if np.isinf(numbers).any() or digits.str.fullmatch(r"-?\d{16,}").any() else numbers
    try:
        return digits.astype("int64[pyarrow]").astype("Int64")
    except ValueError:
        return None
