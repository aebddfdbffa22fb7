"""Choose the reader for a file, and record where its table came from."""

import csv
import io
import struct
import zlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from threading import Event
from zipfile import BadZipFile, ZipFile

import pyarrow as pa

from reportgen.errors import ReportgenError
from reportgen.table import arrow_files, statistics_files
from reportgen.table.delimited import read_delimited
from reportgen.table.file import File, Given, is_hidden, legible
from reportgen.table.json_files import read_json
from reportgen.table.raw import MAX_CELLS, RawTable, Request
from reportgen.table.workbook import read_workbook

Reader = Callable[[File, Request], RawTable]

_BY_SUFFIX: dict[str, Reader] = {
    **dict.fromkeys([".parquet", ".pq"], arrow_files.read_parquet),
    **dict.fromkeys([".feather", ".arrow", ".arrows"], arrow_files.read_arrow),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], read_json),
    **dict.fromkeys([".sav", ".zsav"], statistics_files.read_spss),
    **dict.fromkeys([".sas7bdat", ".xpt"], statistics_files.read_sas),
    ".dta": statistics_files.read_stata,
}
_ZIP = b"PK\x03\x04"
# Streams have no ending, and exports lie in theirs: an ".xls" may be text, and a ".csv" a workbook.
_BY_FIRST_BYTES: dict[tuple[bytes, ...], Reader] = {
    (_ZIP, b"\xd0\xcf\x11\xe0"): read_workbook,
    (b"PAR1\x15",): arrow_files.read_parquet,
    (b"ARROW1\0", b"\xff\xff\xff\xff"): arrow_files.read_arrow,
    (b'{"', b"{\n", b"[{", b"[[", b"[\n"): read_json,
    (b"$FL2", b"$FL3"): statistics_files.read_spss,
    (b"<stata_dta>", b"r\x02\x01\0", b"s\x02\x01\0"): statistics_files.read_stata,
}
_DAMAGE = (
    *(OSError, ValueError, EOFError, LookupError, OverflowError),
    *(SyntaxError, RuntimeError),  # from broken XML, and from a zip with a broken directory
    *(csv.Error, struct.error, zlib.error, BadZipFile, pa.ArrowException),
)
_MAX_UNZIPPED_BYTES = 8 * MAX_CELLS

# Endings that mark a table in a folder. A .txt, .json or .zip file is read when named, but is seldom one.
SUFFIXES = (
    *(".csv", ".tsv", ".tab", ".csv.gz", ".tsv.gz", ".jsonl.gz", ".csv.zip"),
    *(".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
    *(suffix for suffix in _BY_SUFFIX if suffix != ".json"),
)


def read_file(given: Given, request: Request) -> RawTable:
    pool, abandoned = ThreadPoolExecutor(1), Event()
    try:
        file = File.of(given)
        checksum = pool.submit(file.checksum, abandoned)
        if file.is_folder:
            raw = arrow_files.read_parquet_folder(file)
        else:
            table_file = _unzipped(file)
            raw = _reader(table_file)(table_file, request)
        source = replace(raw.source, name=file.name, path=file.path, checksum=checksum.result())
        return replace(raw, source=source)
    except _DAMAGE as error:
        name = legible(given) if isinstance(given, str | Path) else "the stream"
        reason = str(getattr(error, "strerror", None) or error).strip().rstrip(".")
        raise ReportgenError(
            f"Cannot read {name}: {reason}. Check that the file opens, or export it again."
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


def _unzipped(file: File) -> File:
    """The one table in a zip. Any other file is left as it is, though a workbook is a zip too."""
    if file.read(4) != _ZIP:
        return file
    with ZipFile(io.BytesIO(file.read())) as archive:
        if {"[Content_Types].xml", "xl/workbook.xml", "content.xml"}.intersection(archive.namelist()):
            return file
        members = [m for m in archive.infolist() if not (m.is_dir() or is_hidden(Path(m.filename)))]
        tables = [member for member in members if member.filename.lower().endswith(SUFFIXES)] or members
        if len(tables) != 1:
            names = ", ".join(member.filename for member in tables[:5]) or "nothing"
            raise ReportgenError(f"{file.name} holds {names}. Unzip it, and name one table.")
        if tables[0].file_size > _MAX_UNZIPPED_BYTES:
            raise ReportgenError(f"{file.name} is too large to unzip in memory. Unzip it first.")
        try:
            return File(tables[0].filename, archive.read(tables[0]))
        except RuntimeError:
            raise ReportgenError(f"{file.name} has a password or a rare packing. Unzip it first.") from None
