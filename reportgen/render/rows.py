"""Write a table of rows, such as predictions, in the format that its file name asks for."""

import codecs
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from reportgen.output import format_of, replacing

ROW_FORMATS = ("csv", "tsv", "xlsx", "parquet", "jsonl")
# A spreadsheet would run these as formulas; a sign before an amount or on its own is harmless.
FORMULA_STARTS = pa.array(["=", "@", "+", "-", "\t", "\r"])
SIGNED_AMOUNT = r"^[+-]+[\p{Sc} ]*[\d.,' ]*([eE][+-]?\d+)?[\p{Sc}\p{L}%° ]{0,4}$"


def write_rows(rows: pd.DataFrame, path: Path) -> None:
    kind = format_of(path, ROW_FORMATS)
    with replacing(path) as draft:
        if kind == "xlsx":
            from reportgen.render.workbook import to_workbook

            draft.write_bytes(to_workbook({"predictions": rows}))
        elif kind == "jsonl":
            rows.to_json(
                draft, orient="records", lines=True, date_format="iso", double_precision=15, force_ascii=False
            )
        elif kind == "parquet":
            _to_arrow(rows).to_pandas().to_parquet(draft, index=False)
        else:
            _write_delimited(_to_arrow(rows), draft, "\t" if kind == "tsv" else ",")


def _to_arrow(rows: pd.DataFrame) -> pa.Table:
    """A workbook's column may mix numbers and words, which Arrow holds only as text."""
    mixed = [
        name
        for name in rows
        if rows[name].dtype == object and pd.api.types.infer_dtype(rows[name]).startswith("mixed")
    ]
    return pa.Table.from_pandas(rows.astype(dict.fromkeys(mixed, "str")), preserve_index=False)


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
