"""Read a table that brings its own names and types: a pandas, Polars or Arrow table."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from reportgen.errors import ReportgenError
from reportgen.table.raw import RawTable, check_size
from reportgen.table.text import spell, tidy

# Otherwise one blank would make them floats, and round long identifiers.
_WHOLE_NUMBERS = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}
_PACKED = (bytes, list, tuple, set, dict, np.ndarray)


def read_frame(data: Any) -> RawTable:
    frame = _to_pandas(data)
    check_size(*frame.shape)
    names = [_name(label) for label in frame.columns]
    columns = [column for _, column in frame.reset_index(drop=True).items()]
    for level in reversed(range(frame.index.nlevels)):
        labels = frame.index.get_level_values(level)
        name = _name(labels.name) or ("date" if isinstance(labels, pd.DatetimeIndex | pd.PeriodIndex) else "")
        if name and name not in names:
            names.insert(0, name)
            columns.insert(0, pd.Series(labels))
    return RawTable(names, [_native(column) for column in columns], frame.index)


def read_records(data: Any, labels: dict[str, str] | None = None) -> RawTable:
    """A table from a file without a header row, whose first record is therefore row 1."""
    raw = read_frame(data)
    labels = {tidy(name): tidy(label) for name, label in (labels or {}).items() if label}
    return replace(raw, rows=pd.RangeIndex(1, len(raw.rows) + 1), labels=labels)


def _to_pandas(data: Any) -> pd.DataFrame:
    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, pd.Series) or not hasattr(data, "__arrow_c_stream__"):
        raise ReportgenError(
            f"A {type(data).__name__} is not a table. Give a path, or a pandas, Polars or Arrow table."
        )
    table = data.to_arrow() if hasattr(data, "to_arrow") else pa.table(data)
    check_size(*table.shape)
    return table.to_pandas(split_blocks=True, date_as_object=False, types_mapper=_WHOLE_NUMBERS.get)


def _native(column: pd.Series) -> pd.Series:
    if isinstance(column.dtype, pd.ArrowDtype):
        return _to_pandas(pa.table([pa.array(column.array)], ["cells"]))["cells"]
    return column.sparse.to_dense() if isinstance(column.dtype, pd.SparseDtype) else column


def unpacked(column: pd.Series) -> pd.Series:
    """The column with text in place of its bytes, lists and records."""
    is_category = isinstance(column.dtype, pd.CategoricalDtype)
    cells = column.cat.categories if is_category else column
    if cells.dtype != object or not any(
        issubclass(kind, _PACKED) for kind in set(map(type, cells.to_numpy()))
    ):
        return column
    texts = [_as_text(cell) if isinstance(cell, _PACKED) else cell for cell in column]
    return pd.Series(texts, dtype="category" if is_category else object)


def _as_text(cell: Any) -> str:
    if isinstance(cell, bytes):  # older writers of Parquet do not mark their strings as text
        return cell.decode(errors="backslashreplace")
    if isinstance(cell, dict):
        return "; ".join(f"{key}: {_as_text(value)}" for key, value in cell.items())
    if isinstance(cell, _PACKED):
        items = filter(None, map(_as_text, cell))
        return "; ".join(sorted(items) if isinstance(cell, set) else items)
    return spell(cell)


def _name(label: Any) -> str:
    return " ".join(filter(None, map(tidy, label))) if isinstance(label, tuple) else tidy(label)
