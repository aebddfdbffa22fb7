"""Read JSON: an object to a line, a list of objects, or any layout of pandas' `to_json`."""

import json
import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from reportgen.errors import ReportgenError
from reportgen.table.dialect import find_encoding
from reportgen.table.file import File
from reportgen.table.numbers import split_number
from reportgen.table.raw import RawTable, Request
from reportgen.table.text import fold
from reportgen.table.typed import read_frame, read_records

_MOMENT_NAME = re.compile(
    r"(?i:(?<![a-z])(date|timestamp|created|modified|updated)|^(time|ts)$|_at$)|[a-z](Date|At$)"
)
_TICKS_A_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def read_json(file: File, request: Request) -> RawTable:
    text = file.read().decode(find_encoding(file, request.settings.encoding)).removeprefix("\ufeff")
    try:
        document = json.loads(text)
    except RecursionError:
        raise _not_a_table(file) from None
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise
        lines = {row: _parse_line(line) for row, line in enumerate(text.split("\n"), 1) if line.strip()}
        raw = read_frame(_from_objects(lines, file))
    else:
        raw = read_records(_from_document(document, file, request))
    return replace(raw, columns=list(map(_with_dates, raw.names, raw.columns)))


def _parse_line(line: str) -> Any:
    try:
        return json.loads(line)
    except ValueError:
        return None


def _not_a_table(file: File) -> ReportgenError:
    return ReportgenError(f'{file.name} holds no table. Give a list of objects, such as [{{"price": 12}}].')


def _from_objects(records: dict[int, Any], file: File) -> pd.DataFrame:
    for row, record in records.items():
        if not isinstance(record, dict):
            raise ReportgenError(f'Row {row} of {file.name} is not one JSON object, such as {{"price": 12}}.')
    return pd.DataFrame(list(records.values()), index=list(records), dtype=object)


def _from_document(document: Any, file: File, request: Request) -> pd.DataFrame:
    match document:
        case [list(), *_] if _all_are(list, document):
            return _from_rows(document)
        case list():
            return _from_objects(dict(enumerate(document, 1)), file)
        case {"columns": list(names), "data": list(rows)} if _all_are(list, rows):
            names = [tuple(name) if isinstance(name, list) else name for name in names]
            return _with_labels(pd.DataFrame(rows, columns=names, dtype=object), document.get("index", []))
        case {"schema": {"fields": list()}, "data": list(rows)}:
            frame = _from_objects(dict(enumerate(rows, 1)), file)
            return _with_labels(frame, frame.pop("index").tolist()) if "index" in frame else frame
        case dict() if _all_are(dict, document.values()):
            return _from_nested(document, request)
        case dict():
            return _from_one_object(document, file)
    raise _not_a_table(file)


def _all_are(kind: type, items: Any) -> bool:
    return all(isinstance(item, kind) for item in items)


def _from_rows(rows: list[list[Any]]) -> pd.DataFrame:
    """Bare rows, of which the first holds the names if it is all words."""
    frame = pd.DataFrame(rows, dtype=object)
    if all(isinstance(cell, str) and not split_number(cell) for cell in rows[0]):
        return frame[1:].set_axis(frame.iloc[0].tolist(), axis=1)
    return frame.set_axis([""] * frame.shape[1], axis=1)


def _from_one_object(document: dict[str, Any], file: File) -> pd.DataFrame:
    """A reply that wraps one list of objects, a list for each column, or a single row."""
    lists = [value for value in document.values() if isinstance(value, list) and value]
    tables = [value for value in lists if _all_are(dict, value)]
    if len(tables) > 1:
        raise _not_a_table(file)
    if tables:
        return pd.DataFrame(tables[0], dtype=object)
    return pd.DataFrame(document if _all_are(list, document.values()) else [document], dtype=object)


def _from_nested(document: dict[str, dict[str, Any]], request: Request) -> pd.DataFrame:
    """Objects in an object, which may be its columns or its rows."""

    def likelihood(frame: pd.DataFrame) -> tuple[bool, bool, bool, bool]:
        corner = frame.iloc[:100, :100]
        return (
            bool(request.sought.intersection(map(fold, frame.columns))),
            all(len({isinstance(cell, str) for cell in corner[name].dropna()}) < 2 for name in corner),
            frame.index[:1].tolist() == ["0"],
            len(frame) >= frame.shape[1],
        )

    by_row = pd.DataFrame(list(document.values()), index=list(document), dtype=object)
    frame = max(by_row.T, by_row, key=likelihood)
    return _with_labels(frame, frame.index.tolist())


def _with_labels(frame: pd.DataFrame, labels: list[Any]) -> pd.DataFrame:
    """Row labels that are dates or words become a column. Row numbers do not."""
    index = pd.Series(labels, dtype=object)
    if index.astype(str).str.fullmatch(r"-?\d+").all():
        index = _with_dates("date", index.map(int).astype(object))
        return frame if index.dtype == object else frame.set_axis(pd.DatetimeIndex(index))
    return frame.set_axis(pd.Index(index, name="index"))


def _with_dates(name: str, column: pd.Series) -> pd.Series:
    """JSON has no dates, so they come as ticks since 1970: named as dates, or all on a whole day."""
    if pd.api.types.infer_dtype(column) != "integer":
        return column
    ticks = column.to_numpy(float, na_value=np.nan)
    known = ticks[~np.isnan(ticks)]
    for unit, per_second in _TICKS_A_SECOND.items():
        seconds = known / per_second
        is_in_our_era = 1e8 < np.abs(seconds).max() < 4.2e9
        is_whole_days = unit != "s" and not (seconds % 86_400).any()  # in seconds, round amounts would pass
        if is_in_our_era and (is_whole_days or _MOMENT_NAME.search(name)):
            return pd.Series(pd.to_datetime(column.astype("Int64"), unit=unit))
    return column
