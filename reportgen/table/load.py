"""From a path or a frame to a Table."""

import hashlib
import io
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
from reportgen.table.lists import list_separator
from reportgen.table.numbers import decimal_mark
from reportgen.table.personal import guarded
from reportgen.table.pivots import fill_down, heads_groups
from reportgen.table.raw import RawTable, Request, unique_names
from reportgen.table.sources import read_file
from reportgen.table.table import Column, Table
from reportgen.table.text import fold
from reportgen.table.typed import read_frame, unpacked
from reportgen.table.units import header_unit, is_currency


def load_table(
    data: Any,
    settings: Settings,
    *,
    as_text: Collection[str] = (),
    wanted: Collection[str] = (),
    like: Collection[Column] = (),
    source_cells: bool = False,
) -> Table:
    """Read a path, an open file, "-" for standard input, or a pandas, Polars or Arrow table.

    The target and the `wanted` columns help to find the sheet and the header. Columns in `as_text` are
    categories whatever they hold. `source_cells` also keeps every cell as it stood, in `Table.cells`.

    `like` tells how a model's own table was read, so that a few new rows are read the same way. Of each
    column, only `name`, `kind`, `unit`, `period` and `filled_down` matter.
    """
    if isinstance(data, Table):
        return data
    request, known = _request(settings, like, as_text, wanted, source_cells)
    if isinstance(data, str | os.PathLike | io.IOBase):
        return _type_columns(read_file(data, request), request, known)
    table = _type_columns(read_frame(data), request, known)
    return replace(table, source=replace(table.source, checksum=_checksum(table.frame)))


def load_piece(frame: pd.DataFrame, settings: Settings, like: Collection[Column]) -> Table:
    """A further piece of a table, read as its sample was."""
    return _type_columns(read_frame(frame), *_request(settings, like))


def _request(
    settings: Settings,
    like: Collection[Column],
    as_text: Collection[str] = (),
    wanted: Collection[str] = (),
    source_cells: bool = False,
) -> tuple[Request, dict[str, Column]]:
    texts = (column.name for column in like if column.kind == "text")
    request = Request(settings, (*as_text, *texts), tuple(wanted), source_cells)
    return request, {fold(column.name): column for column in like}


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


def _type_columns(raw: RawTable, request: Request, like: dict[str, Column]) -> Table:
    if not raw.names or not len(raw.rows):
        raise ReportgenError("The table has no rows of data. It needs column names with rows below them.")
    settings, names = request.settings, unique_names(raw.names)
    texts = (
        column.array
        for column in map(unpacked, (own[:100] for own in raw.columns))
        if column.dtype.kind == "O"
    )
    decimal = settings.decimal or raw.decimal or decimal_mark(texts)
    reader = ColumnReader(raw.rows, decimal, bool(settings.decimal), settings.day_first, settings.missing)
    cells = (
        pd.DataFrame(dict(zip(names, raw.columns, strict=True)), copy=False) if request.source_cells else None
    )
    as_text, target = set(map(fold, request.as_text)), fold(settings.target or "")
    reader = replace(reader, in_use=_not_dropped(raw.rows, settings.drop_rows))
    sources = dict(zip(names, raw.columns, strict=True))
    raw.columns.clear()  # each column's text is freed as soon as it is read

    values, columns = {}, {}
    for name in sorted(names, key=lambda name: fold(name) != target):  # the target tells which rows count
        source, is_target = unpacked(sources.pop(name)), fold(name) == target
        is_category = _is_listed(name, settings.categorical) and not _is_listed(name, [settings.time or ""])
        own = replace(reader, is_target=is_target, is_category=is_category, like=like.get(fold(name)))
        values[name], column = (own.read_text if fold(name) in as_text else own.read)(name, source)
        if raw.source.separator == ";" and not decimal and column.kind == "number":
            column = replace(column, decimal_assumed=column.decimal_assumed or _thousands_point(source))
        column = guarded(_described(column, values[name], raw, request), values[name], is_target)
        if column.kind == "empty":
            values[name] = np.full(len(raw.rows), np.nan)
        elif is_target and column.blanks:
            has_target = np.asarray(pd.notna(values[name]))
            reader = replace(
                reader, in_use=has_target if reader.in_use is None else has_target & reader.in_use
            )
        columns[name] = column
    columns = {name: columns[name] for name in names}
    _read_labels(values, columns, as_text | {target}, like)
    frame = pd.DataFrame({name: values[name] for name in names}, copy=False)
    return Table(frame, raw.rows, columns, raw.source, tuple(raw.skipped), cells)


def _not_dropped(rows: pd.Index, labels: Collection[Any]) -> np.ndarray | None:
    """The command line gives text, so labels are compared as a report prints them."""
    if not labels:
        return None
    printed = {text for label in labels for text in (str(label), str(label).removesuffix(" 00:00:00"))}
    return ~rows.to_flat_index().astype(str).isin(printed)


def _read_labels(
    values: dict[str, Any], columns: dict[str, Column], plain: set[str], like: dict[str, Column]
) -> None:
    """Fill a pivot table's labels down, and mark lists. The `plain` columns only follow `like`."""
    outer = None
    for place, (name, column) in enumerate(columns.items()):
        labels, left, outer = values[name], outer, None
        if column.kind != "text":
            continue
        if fold(name) in plain:
            is_heading = fold(name) in like and like[fold(name)].filled_down > 0
        else:
            is_heading = heads_groups(name, labels, place == 0, left)
            column = replace(column, list_separator=list_separator(labels.categories))
        if is_heading:
            values[name], outer = fill_down(labels), np.flatnonzero(labels.codes >= 0)
            blanks = int(values[name].isna().sum())
            column = replace(column, blanks=blanks, filled_down=column.blanks - blanks)
        columns[name] = column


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
    unit = column.unit or raw.units.get(name) or header_unit(name) or column.unit
    shown_as_percent = name in raw.percents and column.kind == "number" and not column.unit
    return replace(
        column,
        kind="empty" if is_empty else column.kind,
        blanks=blanks,
        unit=unit if column.kind == "number" and not shown_as_percent else None,
        unit_in_cells=bool(column.unit),
        shown_as_percent=shown_as_percent,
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
    if column.cell_units is not None:
        return f"Numbers in {column.name!r} differ in their unit: {list(column.cell_units.categories)}."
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
