"""Write a table of rows, such as predictions, in the format that its file name asks for."""

import codecs
from contextlib import suppress
from pathlib import Path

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
    with replacing(path) as draft:
        if kind == "xlsx":
            from reportgen.render.workbook import to_workbook

            draft.write_bytes(to_workbook({"predictions": with_numbers(rows, among_words=True)}))
        elif kind == "jsonl":
            with_numbers(rows, among_words=True).to_json(
                draft, orient="records", lines=True, date_format="iso", double_precision=15, force_ascii=False
            )
        elif kind == "parquet":
            from pyarrow import parquet

            with draft.open("wb") as file:
                parquet.write_table(_to_arrow(with_numbers(rows, among_words=False), nests=True), file)
        else:
            _write_delimited(_to_arrow(rows, nests=False), draft, "\t" if kind == "tsv" else ",")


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


def _write_delimited(table: pa.Table, path: Path, separator: str) -> None:
    names = _inert(pa.chunked_array([table.column_names])).to_pylist()
    table = pa.Table.from_arrays([_inert(column) for column in table.columns], names)
    with path.open("wb") as file:
        if not all(name.isascii() for name in names):
            file.write(codecs.BOM_UTF8)  # without it, Excel garbles other scripts
        pyarrow.csv.write_csv(table, file, pyarrow.csv.WriteOptions(delimiter=separator, batch_size=16_384))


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
