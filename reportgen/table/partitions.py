"""A table too large to hold: Parquet files or a Dask DataFrame, read one piece at a time."""

import glob
import hashlib
import os
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pyarrow as pa

from reportgen.cluster import connected
from reportgen.errors import ReportgenError
from reportgen.settings import Settings
from reportgen.table.load import load_piece, load_table
from reportgen.table.sampling import Sample
from reportgen.table.table import Column, Table, assigned

T = TypeVar("T")
HELD_CELLS = 100_000_000  # Parquet with more is streamed
PIECE_CELLS = 8_000_000
SAMPLE_CELLS, FEWEST_SAMPLED, MOST_SAMPLED = 8_000_000, 50_000, 400_000
MERGED_AT_ONCE = 4
BLANK_KEY = "__HIVE_DEFAULT_PARTITION__"

# From a piece's rows, indexed by their numbers in the whole table from 1, to a result.
Work = Callable[[pd.DataFrame], T]


@dataclass(frozen=True)
class ParquetPiece:
    path: str
    row_groups: tuple[int, ...]
    names: tuple[str, ...]  # in the order of the table's first file
    keys: dict[str, str | None]  # the columns that a folder such as region=North stands for

    def read(self, columns: Collection[str] | None) -> pd.DataFrame:
        import pyarrow.parquet as pq

        file = pq.ParquetFile(self.path)
        names = [name for name in self.names if columns is None or name.strip() in columns]
        texts = [own.name for own in file.schema_arrow if pa.types.is_string(own.type) and own.name in names]
        rows = pq.ParquetFile(self.path, read_dictionary=texts).read_row_groups(
            self.row_groups, names, use_threads=False
        )
        frame = rows.to_pandas(
            ignore_metadata=True,
            types_mapper=_exact,
            split_blocks=True,
            self_destruct=True,
            use_threads=False,
        )
        return assigned(frame[names], self.keys)


@dataclass(frozen=True)
class Partitions:
    pieces: tuple[Any, ...]  # each a ParquetPiece, or one partition of a Dask DataFrame
    sizes: tuple[int, ...]
    width: int
    name: str | None
    path: Path | None
    scheduler: Any  # a Dask client or a scheduler's address; None for local threads
    select: Callable[[Table], Table] | None = None  # picks the rows of a piece that are wanted
    readings: tuple[Column, ...] = ()  # how the sample's columns were read
    key: str | None = None  # the column whose groups are sampled whole

    @property
    def rows(self) -> int:
        return sum(self.sizes)

    def total(self, work: Work[T], merge: Callable[[T, T], T], columns: Collection[str] | None = None) -> T:
        """Dask maps `work` over the pieces and merges the results. It reruns what a lost worker held."""
        results = self._mapped(work, columns)
        while len(results) > 1:
            groups = (results[i : i + MERGED_AT_ONCE] for i in range(0, len(results), MERGED_AT_ONCE))
            results = [_later(partial(_merged, merge), *group) for group in groups]
        return _computed(results, self.scheduler)[0]

    def each(self, work: Work[T]) -> Iterator[T]:
        """The pieces' results in order, of which only a few are held at a time."""
        results = self._mapped(work, None)
        for start in range(0, len(results), MERGED_AT_ONCE):
            yield from _computed(results[start : start + MERGED_AT_ONCE], self.scheduler)

    def _mapped(self, work: Work[T], columns: Collection[str] | None) -> list[Any]:
        firsts = np.cumsum([1, *self.sizes]).tolist()
        return [
            _later(partial(_work_on, work, columns, first), piece)
            for piece, first, size in zip(self.pieces, firsts, self.sizes, strict=False)
            if size
        ]

    def sample(self, settings: Settings, kept: float = 1.0) -> Table:
        """A seeded sample of the rows, or all of a small table. `kept` is the share that `select` picks."""
        share = np.clip(SAMPLE_CELLS // self.width, FEWEST_SAMPLED, MOST_SAMPLED) / (kept * self.rows)
        drawn = self.total(partial(_sampled, share, settings, self.select, self.readings, self.key), add)
        table = load_table(drawn.frame(), settings)
        checksum = hashlib.sha256(repr((self.sizes, table.source.checksum)).encode()).hexdigest()
        source = replace(
            table.source, name=self.name, path=self.path, checksum=checksum, rows_streamed=self.rows
        )
        source = replace(source, rows_outside=self.rows - drawn.rows)
        readings = [Column(c.name, c.kind, unit=c.unit, period=c.period) for c in table.columns.values()]
        known = replace(self, readings=tuple(own for own in readings if own.kind != "empty"))
        return replace(table, source=source, partitions=known if share < 1 else None)


def load_or_sample(data: Any, settings: Settings, scheduler: Any = None) -> Table:
    found = partitions_of(data, scheduler)
    return found.sample(settings) if found else load_table(data, settings)


def is_dask(data: Any) -> bool:
    return type(data).__module__.startswith(("dask.", "dask_expr."))


def partitions_of(data: Any, scheduler: Any) -> Partitions | None:
    """None for a table that is simply read into memory."""
    if is_dask(data):
        frame = data.reset_index() if data.index.name else data
        sizes = _computed([frame.map_partitions(len)], scheduler)[0]
        found = Partitions(
            tuple(frame.to_delayed()), tuple(map(int, sizes)), len(frame.columns), None, None, scheduler
        )
    elif isinstance(data, str | os.PathLike) and (files := _parquet_files(path := Path(data).expanduser())):
        found = _of_parquet(path, files, scheduler)
        if path.exists() and not scheduler and found.rows * found.width <= HELD_CELLS:
            return None
    elif scheduler:
        raise ReportgenError(
            "A cluster needs a table that its workers can read: Parquet, or a Dask DataFrame."
        )
    else:
        return None
    if not found.rows:
        raise ReportgenError("The table has no rows of data. It needs column names with rows below them.")
    return found


def _parquet_files(path: Path) -> list[Path]:
    if path.is_dir():
        found = [
            p
            for p in path.rglob("*")
            if not any(own.startswith((".", "_")) for own in p.relative_to(path).parts)
        ]
    else:
        found = [path] if path.exists() else [Path(name) for name in glob.glob(str(path), recursive=True)]  # noqa: PTH207
    return sorted(
        file for file in found if file.suffix.lower() in (".parquet", ".parq", ".pq") and file.is_file()
    )


def _of_parquet(path: Path, files: list[Path], scheduler: Any) -> Partitions:
    import pyarrow.parquet as pq

    pieces, sizes, names = [], [], list[str]()
    for file in files:
        try:
            metadata = pq.read_metadata(file)
        except (OSError, pa.ArrowException) as error:
            raise ReportgenError(f"Cannot read {file.name} as Parquet: {error}") from None
        own = [n for n in metadata.schema.to_arrow_schema().names if not n.startswith("__index_level_")]
        if odd := set(names := names or own) ^ set(own):
            raise ReportgenError(f"{file.name} differs from {files[0].name} in the column {min(odd)!r}.")
        folders = file.relative_to(path).parts[:-1] if path.is_dir() else file.parts[:-1] * (path != file)
        pairs = (unquote(folder).split("=", 1) for folder in folders if "=" in folder)
        keys = {name: None if value == BLANK_KEY else value for name, value in pairs}
        rows = np.array([metadata.row_group(i).num_rows for i in range(metadata.num_row_groups)], dtype=int)
        piece_of = (np.cumsum(rows) - rows) * len(own) // PIECE_CELLS
        for piece in np.unique(piece_of):
            groups = tuple(np.flatnonzero(piece_of == piece).tolist())
            pieces.append(ParquetPiece(str(file.resolve()), groups, tuple(names), keys))
            sizes.append(int(rows[piece_of == piece].sum()))
    return Partitions(tuple(pieces), tuple(sizes), len(names) or 1, path.name, path, scheduler)


def _exact(kind: pa.DataType) -> pd.ArrowDtype | None:
    """Whole numbers and decimals keep their type, whatever blanks and digits a piece has."""
    return pd.ArrowDtype(kind) if pa.types.is_integer(kind) or pa.types.is_decimal(kind) else None


def _later(function: Callable, *arguments: Any) -> Any:
    import dask

    held = (own if dask.is_dask_collection(own) else dask.delayed(own, traverse=False) for own in arguments)
    return dask.delayed(function, pure=False, traverse=False)(*held)


def _computed(results: list, scheduler: Any) -> tuple:
    import dask

    with connected(scheduler) as client:
        return dask.compute(*results, scheduler=client and client.get)


def _work_on(work: Work[T], columns: Collection[str] | None, first: int, piece: Any) -> T:
    if isinstance(piece, ParquetPiece):
        frame = piece.read(columns)
    else:
        frame = piece[[name for name in piece if columns is None or str(name).strip() in columns]]
    return work(frame.set_axis(pd.RangeIndex(first, first + len(frame))))


def _merged(merge: Callable[[T, T], T], *results: T) -> T:
    return reduce(merge, results)


def _sampled(
    share: float,
    settings: Settings,
    select: Callable[[Table], Table] | None,
    readings: tuple[Column, ...],
    key: str | None,
    frame: pd.DataFrame,
) -> Sample:
    frame = frame.loc[select(load_piece(frame, settings, readings)).rows] if select else frame
    return Sample.of(
        frame, share, settings.seed, [int(row) for row in settings.drop_rows if str(row).isdigit()], key
    )
