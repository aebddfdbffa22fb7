"""Read tables that bring their own names and types: frames, Parquet, Feather, JSON and statistics files."""

import io
import json
from dataclasses import replace
from typing import Any

import pandas as pd
import pyarrow as pa

from reportgen.errors import ReportgenError
from reportgen.table.file import File
from reportgen.table.raw import RawTable, Request, check_size
from reportgen.table.text import tidy

# Otherwise one blank would make them floats, and round long identifiers.
_WHOLE_NUMBERS = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}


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
    return RawTable(names, list(map(_native, columns)), frame.index)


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


def _name(label: Any) -> str:
    return " ".join(filter(None, map(tidy, label))) if isinstance(label, tuple) else tidy(label)


def _numbered(data: Any, labels: dict[str, str] | None = None) -> RawTable:
    """These files have no header row, so their first record is row 1."""
    raw = read_frame(data)
    labels = {tidy(name): tidy(label) for name, label in (labels or {}).items() if label}
    return replace(raw, rows=pd.RangeIndex(1, len(raw.rows) + 1), labels=labels)


def read_parquet(file: File, request: Request) -> RawTable:
    import pyarrow.parquet

    with file.open_in_arrow() as stream:
        parquet = pyarrow.parquet.ParquetFile(stream)
        check_size(parquet.metadata.num_rows, parquet.metadata.num_columns)
        return _numbered(parquet.read())


def read_feather(file: File, request: Request) -> RawTable:
    import pyarrow.ipc

    with file.open_in_arrow() as stream:
        reader, batches, rows = pyarrow.ipc.open_file(stream), [], 0
        for place in range(reader.num_record_batches):
            batches.append(reader.get_batch(place))
            rows += len(batches[-1])
            check_size(rows, len(reader.schema))
        return _numbered(pa.Table.from_batches(batches, reader.schema))


def read_json(file: File, request: Request) -> RawTable:
    """One object to a line, or a list of objects."""
    text = file.read().decode(request.settings.encoding or "utf-8-sig")
    if text.lstrip().startswith("["):
        records = dict(enumerate(json.loads(text), 1))
    else:
        records = {row: _record(line) for row, line in enumerate(text.split("\n"), 1) if line.strip()}
    for row, record in records.items():
        if not isinstance(record, dict):
            raise ReportgenError(f'Row {row} of {file.name} is not one JSON object, such as {{"price": 12}}.')
    return read_frame(pd.DataFrame(list(records.values()), index=list(records), dtype=object))


def _record(line: str) -> Any:
    try:
        return json.loads(line)
    except ValueError:
        return None


def read_stata(file: File, request: Request) -> RawTable:
    with pd.read_stata(io.BytesIO(file.read()), iterator=True) as reader:
        return _numbered(_settle_codes(reader.read()), reader.variable_labels())


def read_spss_or_sas(file: File, request: Request) -> RawTable:
    try:
        import pyreadstat
    except ImportError:
        raise ReportgenError(
            f"Reading {file.name} needs an extra: pip install 'regression-reportgen[spss]'."
        ) from None

    readers: dict[str, Any] = {".sas7bdat": pyreadstat.read_sas7bdat, ".xpt": pyreadstat.read_xport}
    read = readers.get(file.suffix, pyreadstat.read_sav)
    try:
        about = read(str(file.path), metadataonly=True)[1]
        check_size(about.number_rows or 0, about.number_columns)
        frame, about = read(str(file.path), encoding=request.settings.encoding)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError) as error:
        raise ValueError(error) from None
    for name, labels in about.variable_value_labels.items():
        frame[name] = pd.Categorical([labels.get(code, code) for code in frame[name]])
    return _numbered(_settle_codes(frame), about.column_names_to_labels)


def _settle_codes(frame: pd.DataFrame) -> pd.DataFrame:
    """An amount with a label or two, such as 999 for "refused", is still a number."""
    for name in frame.select_dtypes("category"):
        levels = frame[name].cat.categories
        if 4 * sum(isinstance(level, str) for level in levels) < len(levels):
            frame[name] = frame[name].astype(object)
    return frame
