"""Write a table of rows, such as predictions, in the format that its file name asks for."""

import codecs
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from reportgen.output import format_of, replacing
from reportgen.render.cells import NESTED, as_text, with_numbers

ROW_FORMATS = ("csv", "tsv", "xlsx", "parquet", "jsonl")
# A spreadsheet would run these as formulas; a sign before an amount or on its own is harmless.
FORMULA_STARTS = pa.array(["=", "@", "+", "-", "\t", "\r"])
SIGNED_AMOUNT = r"^[+-]+[\p{Sc} ]*[\d.,' ]*([eE][+-]?\d+)?[\p{Sc}\p{L}%° ]{0,4}$"


def write_rows(rows: pd.DataFrame, path: Path) -> None:
    kind = format_of(path, ROW_FORMATS)
    if kind == "xlsx":
        from reportgen.render.workbook import to_workbook

        with replacing(path) as draft:
            draft.write_bytes(to_workbook({"predictions": with_numbers(rows, among_words=True)}))
    else:
        write_pieces([rows if kind in ("csv", "tsv") else with_numbers(rows, kind == "jsonl")], path)


def write_pieces(pieces: Iterable[pd.DataFrame], path: Path) -> None:
    """One file of all the pieces, which have the same columns. Only one is held at a time."""
    kind = format_of(path, tuple(own for own in ROW_FORMATS if own != "xlsx"))
    with replacing(path) as draft, draft.open("wb") as file:
        if kind == "jsonl":
            for rows in pieces:
                rows.to_json(
                    file,
                    orient="records",
                    lines=True,
                    date_format="iso",
                    double_precision=15,
                    force_ascii=False,
                )
        elif kind == "parquet":
            _write_parquet((_to_arrow(rows, nests=True) for rows in pieces), file)
        else:
            for place, rows in enumerate(pieces):
                _write_delimited(
                    _to_arrow(rows, nests=False), file, "\t" if kind == "tsv" else ",", place == 0
                )


def _write_parquet(tables: Iterator[pa.Table], file: BinaryIO) -> None:
    from pyarrow import parquet

    first = next(tables)
    # A later piece may have more levels than the first one's codes can number, or text where it had blanks.
    kinds = [
        pa.dictionary(pa.int32(), pa.large_string() if pa.types.is_null(own.value_type) else own.value_type)
        if pa.types.is_dictionary(own)
        else own
        for own in first.schema.types
    ]
    with parquet.ParquetWriter(file, pa.schema(zip(first.column_names, kinds, strict=True))) as writer:
        for table in chain([first], tables):
            writer.write_table(table.cast(writer.schema))


def _to_arrow(rows: pd.DataFrame, nests: bool) -> pa.Table:
    """`nests` says whether the format can hold a list or bytes in a cell."""
    return pa.table([_column(cells, nests) for _, cells in rows.items()], list(map(str, rows.columns)))


def _column(cells: pd.Series, nests: bool) -> pa.Array:
    """Text, where no one type holds every cell: a workbook's column may mix numbers, dates and words."""
    is_mixed = pd.api.types.infer_dtype(cells) in ("mixed", "mixed-integer", "bytes")
    if not is_mixed or (nests and all(isinstance(cell, (*NESTED, bytes)) for cell in cells.dropna())):
        with suppress(pa.ArrowException, OverflowError):
            return pa.array(cells, from_pandas=True)
    return pa.array(cells.map(as_text, na_action="ignore"), pa.large_string(), from_pandas=True)


def _write_delimited(table: pa.Table, file: BinaryIO, separator: str, is_first: bool) -> None:
    names = _inert(pa.chunked_array([table.column_names])).to_pylist()
    table = pa.Table.from_arrays([_inert(column) for column in table.columns], names)
    if is_first and not all(name.isascii() for name in names):
        file.write(codecs.BOM_UTF8)  # without it, Excel garbles other scripts
    options = pyarrow.csv.WriteOptions(include_header=is_first, delimiter=separator, batch_size=16_384)
    pyarrow.csv.write_csv(table, file, options)


def _inert(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    if pa.types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)
    if not (pa.types.is_string(column.type) or pa.types.is_large_string(column.type)):
        return column
    risky = pc.is_in(pc.utf8_slice_codeunits(column, 0, 1).cast(pa.string()), FORMULA_STARTS)
    if not pc.any(pc.invert(pc.match_substring_regex(column.filter(risky), SIGNED_AMOUNT))).as_py():
        return column
    risky = pc.and_not(risky, pc.match_substring_regex(column, SIGNED_AMOUNT))
    return pc.if_else(risky, pc.utf8_replace_slice(column, 0, 0, "'"), column)
