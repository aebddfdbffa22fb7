"""From a path or a frame to a Table."""

import hashlib
import os
import re
import warnings
from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from reportgen.errors import ReportgenError
from reportgen.settings import Settings
from reportgen.table.columns import ColumnReader
from reportgen.table.numbers import decimal_mark
from reportgen.table.raw import RawTable, Request, unique_names
from reportgen.table.sources import read_file
from reportgen.table.table import Column, Table
from reportgen.table.text import fold
from reportgen.table.typed import read_frame
from reportgen.table.units import header_unit, is_currency


def load_table(
    data: Any,
    settings: Settings,
    *,
    as_text: Collection[str] = (),
    wanted: Collection[str] = (),
    source_cells: bool = False,
) -> Table:
    """Read a path, "-" for standard input, or a pandas, Polars or Arrow table.

    The target and the `wanted` columns help to find the sheet and the header. Columns in `as_text` are
    categories whatever they hold. `source_cells` also keeps every cell as it stood, in `Table.cells`.
    """
    if isinstance(data, Table):
        return data
    request = Request(settings, tuple(as_text), tuple(wanted), source_cells)
    if isinstance(data, str | os.PathLike):
        return _type_columns(read_file(os.fspath(data), request), request)
    table = _type_columns(read_frame(data), request)
    return replace(table, source=replace(table.source, checksum=_checksum(table.frame)))


def read_table(path: Any, **options: Any) -> pd.DataFrame:
    """The typed DataFrame that `analyze` would use, indexed by the source's row numbers.

    Takes the reading options: `sheet`, `header_row`, `encoding`, `decimal`, `day_first` and `missing`.
    What a report would say about a doubtful column comes as a warning.
    """
    table = load_table(path, Settings.of(**options))
    for column in table.columns.values():
        if doubt := _doubt(column):
            warnings.warn(doubt, stacklevel=2)
    return table.frame.set_axis(table.rows)


def _type_columns(raw: RawTable, request: Request) -> Table:
    if not raw.names or not len(raw.rows):
        raise ReportgenError("The table has no rows of data. It needs column names with rows below them.")
    settings, names = request.settings, unique_names(raw.names)
    texts = (column.array[:100] for column in raw.columns if column.dtype.kind == "O")
    decimal = settings.decimal or raw.decimal or decimal_mark(texts)
    reader = ColumnReader(raw.rows, decimal, bool(settings.decimal), settings.day_first, settings.missing)
    cells = (
        pd.DataFrame(dict(zip(names, raw.columns, strict=True)), copy=False) if request.source_cells else None
    )
    as_text, target = set(map(fold, request.as_text)), fold(settings.target or "")

    values, columns = {}, {}
    for name in names:
        source = raw.columns.pop(0)  # each column's text is freed as soon as it is read
        if fold(name) in as_text:
            values[name], column = reader.read_text(name, source)
        else:
            values[name], column = reader.read(name, source, may_be_date=fold(name) != target)
        if raw.source.separator == ";" and not decimal and column.kind == "number":
            column = replace(column, decimal_assumed=column.decimal_assumed or _thousands_point(source))
        columns[name] = _described(column, values[name], raw, request)
        if columns[name].kind == "empty":
            values[name] = np.full(len(raw.rows), np.nan)
    frame = pd.DataFrame(values, copy=False)
    return Table(frame, raw.rows, columns, raw.source, tuple(raw.skipped), cells)


def _thousands_point(column: pd.Series) -> str | None:
    """A cell such as 1.234, if no other shows that its point is a decimal mark."""
    cells = column[column.str.contains(".", regex=False)]
    return cells.iloc[0] if len(cells) and cells.str.fullmatch(r" *-?[1-9]\d{0,2}\.\d{3} *").all() else None


def _described(column: Column, values: Any, raw: RawTable, request: Request) -> Column:
    """The column's record in full. A doubt that would spoil the model is an error."""
    name, settings = column.name, request.settings
    is_category = _is_listed(name, settings.categorical)
    is_needed = _is_listed(name, (settings.target or "", *settings.features, *request.wanted)) or (
        settings.formula and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", settings.formula, re.IGNORECASE)
    )
    if column.mixed_units and is_needed and not is_category:
        raise ReportgenError(f"{_mixed_units(column)} Convert them to one unit, or list it in categorical.")
    if cell := column.decimal_assumed:
        is_unused = _is_listed(name, settings.exclude) or (settings.features and not is_needed)
        if raw.source.separator == ";" and not is_unused:
            raise ReportgenError(
                f"In column {name!r}, {cell!r} could have a decimal mark or a thousands mark. "
                "Set decimal to '.' or ',' to say which is the decimal mark."
            )
        # A comma-separated file has decimal points, and money seldom has three decimals.
        if "," not in cell or raw.source.separator == "," or is_currency(column.unit or ""):
            column = replace(column, decimal_assumed=None)

    blanks = int(np.count_nonzero(pd.isna(values.array if isinstance(values, pd.Series) else values)))
    is_empty = blanks == len(raw.rows) and not _is_listed(name, request.as_text)
    unit = column.unit or raw.units.get(name) or header_unit(name)
    return replace(
        column,
        kind="empty" if is_empty else column.kind,
        blanks=blanks,
        unit=unit if column.kind == "number" else None,
        label=raw.labels.get(name),
    )


def _is_listed(name: str, listed: Iterable[str]) -> bool:
    return any(fold(name) == fold(part) for entry in listed for part in (entry, *entry.split(",")))


def _mixed_units(column: Column) -> str:
    first, second, *_ = column.mixed_units.values()
    return f"Column {column.name!r} mixes units, as in {first!r} and {second!r}."


def _doubt(column: Column) -> str | None:
    if column.mixed_units:
        return f"{_mixed_units(column)} It was read as text."
    if column.order_assumed:
        return f"Dates in {column.name!r} fit both orders. Read as {column.date_format}; or set day_first."
    if cell := column.decimal_assumed:
        return f"The comma of {cell!r} in {column.name!r} was read as a thousands mark; or set decimal."
    if column.strays:
        cell, rows = next(iter(column.strays.items()))
        return f"Unreadable cells in {column.name!r} were read as blanks, such as {cell!r} in row {rows[0]}."
    return None


def _checksum(frame: pd.DataFrame) -> str:
    digest = hashlib.sha256(repr(list(frame)).encode())
    for _, column in frame.items():
        values = column.array
        if isinstance(values, pd.Categorical):
            digest.update("\0".join(values.categories.to_numpy()).encode())
            numbers = values.codes
        else:
            numbers = (
                values.to_numpy("float64", na_value=np.nan)
                if values.dtype == "boolean"
                else values.to_numpy()
            )
        digest.update(np.ascontiguousarray(numbers).view(np.uint8).data)
    return digest.hexdigest()
