"""Choose the reader for a file, and record where its table came from."""

import csv
import struct
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from threading import Event

import pyarrow as pa

from reportgen.errors import ReportgenError
from reportgen.table import typed
from reportgen.table.delimited import read_delimited
from reportgen.table.file import File
from reportgen.table.raw import RawTable, Request
from reportgen.table.workbook import read_workbook

Reader = Callable[[File, Request], RawTable]

_BY_SUFFIX: dict[str, Reader] = {
    **dict.fromkeys([".parquet", ".pq"], typed.read_parquet),
    **dict.fromkeys([".feather", ".arrow"], typed.read_feather),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], typed.read_json),
    **dict.fromkeys([".sav", ".zsav", ".sas7bdat", ".xpt"], typed.read_spss_or_sas),
    ".dta": typed.read_stata,
}
# Exports often lie in their ending: an ".xls" may be tab-separated text, and a ".csv" a workbook.
_BY_FIRST_BYTES: dict[bytes, Reader] = {
    b"PK\x03\x04": read_workbook,
    b"\xd0\xcf\x11\xe0": read_workbook,
    b"PAR1\x15": typed.read_parquet,
    b'{"': typed.read_json,
}
_DAMAGE = OSError, ValueError, EOFError, LookupError, csv.Error, struct.error, zlib.error, pa.ArrowException

# Endings that mark a table in a folder. A .txt or .json file is read when named, but is seldom one.
SUFFIXES = (
    *(".csv", ".tsv", ".tab", ".csv.gz", ".tsv.gz", ".jsonl.gz", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
    *(suffix for suffix in _BY_SUFFIX if suffix != ".json"),
)


def read_file(path: str | Path, request: Request) -> RawTable:
    pool, abandoned = ThreadPoolExecutor(1), Event()
    try:
        file = File.of(path)
        checksum = pool.submit(file.checksum, abandoned)
        raw = _reader(file)(file, request)
        source = replace(raw.source, name=file.name, path=file.path, checksum=checksum.result())
        return replace(raw, source=source)
    except _DAMAGE as error:
        reason = str(getattr(error, "strerror", None) or error).strip().rstrip(".")
        raise ReportgenError(
            f"Cannot read {path}: {reason}. Check that the file opens, or export it again."
        ) from None
    finally:
        abandoned.set()  # a huge file is refused without waiting for its checksum
        pool.shutdown()


def _reader(file: File) -> Reader:
    start = file.read(64)
    if start.lstrip().lower().startswith((b"%pdf", b"<!doctype", b"<html", b"<?xml", b"<table")):
        raise ReportgenError(f"{file.name} is a document, not a table. Save its table as CSV or .xlsx.")
    by_content = (reader for first, reader in _BY_FIRST_BYTES.items() if start.startswith(first))
    return _BY_SUFFIX.get(file.suffix) or next(by_content, read_delimited)
