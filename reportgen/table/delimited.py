"""Read CSV and its kin, a block at a time, so that a large file is never held as text."""

import csv
import io
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import islice, zip_longest

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from reportgen.errors import ReportgenError
from reportgen.table.body import trim_body
from reportgen.table.dialect import Dialect, find_dialect, find_encoding, unreadable_text
from reportgen.table.file import File
from reportgen.table.header import HEAD_ROWS, find_header
from reportgen.table.numbers import decimal_mark, plain_numbers
from reportgen.table.raw import RawTable, Request, check_size, unique_names
from reportgen.table.table import Source
from reportgen.table.text import fold

BLOCK_BYTES = 1 << 21
_TEXT = pa.large_string()

Block = list[pa.Array]  # some rows, by column


def read_delimited(file: File, request: Request) -> RawTable:
    encoding = find_encoding(file, request.settings.encoding)
    try:
        if encoding not in ("utf-8", "utf-8-sig"):
            file = replace(file, content=file.read().decode(encoding).encode())
        raw = _read_utf8(file, request)
    except UnicodeError:
        raise unreadable_text(file) from None
    return replace(raw, source=replace(raw.source, encoding=encoding))


def _read_utf8(file: File, request: Request) -> RawTable:
    head_rows = HEAD_ROWS + (request.settings.header_row or 0)
    lines = list(islice(_lines(file), head_rows))
    if lines and "\0" in lines[0].strip("\0\r\n"):
        raise unreadable_text(file)
    dialect = find_dialect(lines)
    head = list(islice(_records(file, dialect), head_rows))
    header = find_header(head, request)
    first_rows = [row for row in head[header.last_row :] if row]
    names = header.names
    if dialect.separator != "," and _has_row_names(first_rows, len(names)):
        names = ["", *names]
    later_lines = lines[len(lines) // 2 :]  # the earlier may be titles
    expected_rows = file.size * len(later_lines) // len("".join(later_lines).encode())
    check_size(int(0.8 * expected_rows), len(names))  # the first rows only suggest the length of the rest

    decimal = request.settings.decimal or decimal_mark(zip_longest(*first_rows))
    body = _Body(file, dialect, header.last_row, len(names))
    # Where a column's spelling may yet matter, it stays text.
    as_text = set(map(fold, request.as_text))
    may_pack = file.size > BLOCK_BYTES and not request.source_cells and (decimal or dialect.separator != ";")
    packed = [i for i, name in enumerate(unique_names(names)) if may_pack and fold(name) not in as_text]
    columns = body.columns(packed, decimal, expected_rows)
    rows = pd.RangeIndex(header.last_row + 1, header.last_row + 1 + len(columns[0]))
    source = Source(separator=dialect.separator, header_row=header.row)
    raw = RawTable(names, columns, rows, source, header.skipped, units=header.units, decimal=decimal)
    raw = trim_body(raw, header.shape)
    for row, width in body.long_rows.items():
        if row in raw.rows:
            raise ReportgenError(
                f"Row {row} has {width} cells, but row {header.row} names {len(names)} columns. Put quotes "
                f"around cells that hold {dialect.separator!r}, or set header_row to the row of names."
            )
    return raw


def _has_row_names(rows: list[list[str]], width: int) -> bool:
    """R writes no name above its first column."""
    is_longer = all(len(row) == width + 1 and row[-1].strip() for row in rows)
    return is_longer and len({row[0] for row in rows}) == len(rows) > 1


def _lines(file: File) -> Iterator[str]:
    with io.TextIOWrapper(file.open(), "utf-8-sig", newline="") as lines:
        yield from lines


def _records(file: File, dialect: Dialect) -> Iterator[list[str]]:
    row = 0
    try:
        for record in dialect.split(_lines(file)):
            row += 1
            yield record
    except csv.Error:
        raise ReportgenError(
            f"Row {row + 1} of {file.name} opens a quote that does not close at the end of its cell. "
            'Remove it, or quote the whole cell and write each quote inside as "".'
        ) from None


@dataclass
class _Body:
    """The rows below the header."""

    file: File
    dialect: Dialect
    skip: int
    width: int
    long_rows: dict[int, int] = field(default_factory=dict)  # row -> its cells, where it has too many

    def columns(self, packed: Collection[int], decimal: str | None, expected_rows: int) -> list[pd.Series]:
        """Text columns, except that those of `packed` that hold only plain numbers are float64."""
        numbers = {i: np.empty(int(1.2 * expected_rows)) for i in packed}  # unwritten room costs no memory
        texts: dict[int, list[pa.Array]] = {i: [] for i in range(self.width) if i not in numbers}
        rows = 0
        for block in _read_ahead(self._blocks()) if packed else self._blocks():
            for i in list(numbers):
                if (values := plain_numbers(block[i], decimal)) is not None:
                    numbers[i] = _append(numbers[i], rows, values)
                else:
                    del numbers[i]
                    if not rows:
                        texts[i] = []
            for i, chunks in texts.items():
                chunks.append(block[i])
            rows += len(block[0])
            check_size(rows, self.width)

        # Columns that stopped being plain midway have lost their spelling, and are read again.
        again: dict[int, list[pa.Array]] = {i: [] for i in packed if i not in numbers and i not in texts}
        for block in self._blocks() if again else ():
            for i, chunks in again.items():
                chunks.append(block[i])
        arrays = {
            i: pd.array(pa.chunked_array(chunks, _TEXT), "str") for i, chunks in (texts | again).items()
        }
        arrays |= {i: values[:rows] for i, values in numbers.items()}
        return [pd.Series(arrays[i], copy=False) for i in range(self.width)]

    def _blocks(self) -> Iterator[Block]:
        """Arrow reads while the rows are regular; the csv module takes over at the first that is not."""
        done = self.skip
        if not self.dialect.padded:
            try:
                for block in self._regular_blocks():
                    if any(map(_has_line_break, block)):  # Arrow would let an open quote swallow rows
                        break
                    yield block
                    done += len(block[0])
                else:
                    return
            except pa.ArrowInvalid:
                pass
        records = islice(_records(self.file, self.dialect), done, None)
        while rows := list(islice(records, 10_000)):
            for number, row in enumerate(rows, done + 1):
                if any(map(str.strip, row[self.width :])):
                    self.long_rows[number] = len(row)
                row[self.width :] = [""] * (self.width - len(row))
            yield [pa.array([cell or None for cell in cells], _TEXT) for cells in zip(*rows, strict=True)]
            done += len(rows)

    def _regular_blocks(self) -> Iterator[Block]:
        names = list(map(str, range(self.width)))
        size = BLOCK_BYTES * min(1 + self.width // 50, 8)  # every column of every block has a fixed cost
        reader = pyarrow.csv.open_csv(
            self.file.open_in_arrow(),
            pyarrow.csv.ReadOptions(
                column_names=names, skip_rows_after_names=self.skip, block_size=size, use_threads=False
            ),
            pyarrow.csv.ParseOptions(
                delimiter=self.dialect.separator,
                quote_char=self.dialect.quoted and '"',
                ignore_empty_lines=False,
                newlines_in_values=True,  # or the rows to skip would be counted as lines
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, _TEXT), null_values=[""], strings_can_be_null=True
            ),
        )
        with closing(reader):
            yield from (batch.columns for batch in reader)


def _append(room: np.ndarray, used: int, values: np.ndarray) -> np.ndarray:
    end = used + len(values)
    if end > len(room):
        room, old = np.empty(2 * end), room
        room[:used] = old[:used]
    room[used:end] = values
    return room


def _has_line_break(cells: pa.Array) -> bool:
    characters = cells.buffers()[2].to_pybytes()
    return b"\n" in characters or b"\r" in characters


def _read_ahead(blocks: Iterator[Block]) -> Iterator[Block]:
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, blocks, None)
        while block := coming.result():
            coming = pool.submit(next, blocks, None)
            yield block
