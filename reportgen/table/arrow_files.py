"""Read Parquet files and folders, and Arrow files and streams."""

from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa

from reportgen.errors import ReportgenError
from reportgen.table.file import File
from reportgen.table.raw import RawTable, Request, check_size
from reportgen.table.typed import read_records

_BLANK_PARTITION = "__HIVE_DEFAULT_PARTITION__"


def read_parquet(file: File, request: Request) -> RawTable:
    return read_records(_parquet_table(file))


def read_parquet_folder(folder: File) -> RawTable:
    """The parts of one table, as Spark, Dask and `to_parquet(partition_cols=...)` write them."""
    parts = folder.parts
    if not parts or any(part.read(4) != b"PAR1" for part in parts):
        raise ReportgenError(f"{folder.name} is a folder, and not of Parquet parts. Name one table in it.")
    tables: list[pa.Table] = []
    for part in parts:
        tables.append(_with_partitions(_parquet_table(part, rows_before=sum(map(len, tables))), part.name))
        if set(tables[-1].column_names) != set(tables[0].column_names):
            raise ReportgenError(
                f"In the folder {folder.name}, {parts[0].name} and {part.name} have different columns. "
                "Name one table in it."
            )
    return read_records(pa.concat_tables(tables, promote_options="permissive"))


def _parquet_table(file: File, rows_before: int = 0) -> pa.Table:
    import pyarrow.parquet

    with file.open_in_arrow() as stream:
        parquet = pyarrow.parquet.ParquetFile(stream)
        check_size(rows_before + parquet.metadata.num_rows, parquet.metadata.num_columns)
        return parquet.read()


def _with_partitions(table: pa.Table, part_name: str) -> pa.Table:
    """A part under region=North/ holds no region. It is added as text, so that a code keeps its zeros."""
    for folder in Path(part_name).parent.parts:
        name, equals, value = unquote(folder).partition("=")
        if equals and name not in table.column_names:
            cell = pa.scalar(None if value == _BLANK_PARTITION else value, pa.string())
            table = table.append_column(name, pa.repeat(cell, len(table)))
    return table


def read_arrow(file: File, request: Request) -> RawTable:
    import pyarrow.ipc

    with file.open_in_arrow() as stream:
        if file.read(6) == b"ARROW1":
            reader = pyarrow.ipc.open_file(stream)
            coming = map(reader.get_batch, range(reader.num_record_batches))
        else:
            reader = coming = pyarrow.ipc.open_stream(stream)
        batches, rows = [], 0
        for batch in coming:
            batches.append(batch)
            rows += len(batch)
            check_size(rows, len(reader.schema))
        return read_records(pa.Table.from_batches(batches, reader.schema))
