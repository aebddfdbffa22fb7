"""Find the tables of a batch: files, folders, patterns, tables in memory, or the segments of one."""

import glob
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reportgen.batch.ledger import written_in
from reportgen.errors import ReportgenError
from reportgen.spec.variables import as_levels
from reportgen.table import SUFFIXES, Table
from reportgen.table.file import is_hidden

MAX_SEGMENTS = 10_000
PARQUET_PART = re.compile(r"(part[-_.]?\d|data[-_]\d|[0-9a-f]{32}|\d+\.).*parquet", re.IGNORECASE)


@dataclass(frozen=True)
class Input:
    name: str
    key: str
    data: Any


def find_inputs(tables: Any, out: Path) -> list[Input]:
    if isinstance(tables, Mapping):
        return [Input(str(name), f"named {name}", _as_path(data)) for name, data in tables.items()]
    given = list(tables) if isinstance(tables, list | tuple | set | Iterator) else [tables]
    written: dict[Path, set[str]] = {}
    paths: dict[Path, Path] = {}
    for path in (
        path for item in given if isinstance(item, str | os.PathLike) for path in _expanded(Path(item))
    ):
        if path.parent not in written:
            written[path.parent] = written_in(path.parent)
        if path.name not in written[path.parent]:
            paths.setdefault(path.resolve(), Path(os.path.normpath(path.absolute())))
    inputs = [
        Input(name, _key(path, out), path)
        for name, path in zip(_short_names(list(paths.values())), paths.values(), strict=True)
    ]
    in_memory = [item for item in given if not isinstance(item, str | os.PathLike)]
    inputs += [Input(f"table {i}", f"table {i}", table) for i, table in enumerate(in_memory, 1)]
    if not inputs:
        raise ReportgenError(
            f"No table was found in {', '.join(map(str, given)) or 'the list'}. Check the paths."
        )
    return inputs


def _as_path(data: Any) -> Any:
    return Path(data).expanduser() if isinstance(data, str | os.PathLike) else data


def _expanded(path: Path) -> list[Path]:
    """Patterns are expanded here because Windows shells leave them alone."""
    path = path.expanduser()
    if _is_parquet_table(path):
        return [path]
    if path.is_dir():
        found = [
            p for p in path.rglob("*") if not any(part.startswith(".") for part in p.relative_to(path).parts)
        ]
    elif not path.exists() and glob.escape(str(path)) != str(path):
        found = [Path(name) for name in glob.glob(str(path), recursive=True)]  # noqa: PTH207
    else:
        return [path]
    whole = {p for p in found if _is_parquet_table(p)}
    # "~$" marks the lock file of a workbook that is open in Excel.
    files = [
        p for p in found if p.is_file() and p.name.lower().endswith(SUFFIXES) and not p.name.startswith("~$")
    ]
    tables = [p for p in (*whole, *files) if whole.isdisjoint(p.parents)]
    return sorted(tables) or ([] if path.is_dir() else [path])


def _is_parquet_table(path: Path) -> bool:
    """A folder of parts, as Spark, Dask and pandas name them. Files with other names are tables each."""
    if not path.is_dir():
        return False
    inside = [own for own in path.iterdir() if not is_hidden(Path(own.name))]
    if path.suffix.lower() in (".parquet", ".pq"):
        return bool(inside)
    return (
        bool(inside)
        and all("=" in p.name if p.is_dir() else PARQUET_PART.fullmatch(p.name) for p in inside)
        and (any(path.rglob("*.parquet")))
    )


def _short_names(paths: list[Path]) -> list[str]:
    """Without the folders that all of them share."""
    levels = zip(*(path.parent.parts for path in paths), strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    return ["/".join(path.parts[max(shared, 1) :]) for path in paths]


def _key(path: Path, out: Path) -> str:
    """Seen from the output folder, so that both can be moved together."""
    path, out = path.resolve(), out.resolve()
    return os.path.relpath(path, out) if path.drive == out.drive else str(path)


def segments(table: Table, by: list[str]) -> dict[tuple[str, ...], np.ndarray]:
    """The positions of the rows with each combination of values. Blank cells form a segment too."""
    codes, names = zip(*(as_levels(table.frame[column]) for column in by), strict=True)
    groups = pd.Series(codes[0]).groupby(list(codes))
    if groups.ngroups > MAX_SEGMENTS:
        raise ReportgenError(
            f"{' and '.join(map(repr, by))} would give {groups.ngroups:,} segments, and the limit is "
            f"{MAX_SEGMENTS:,}. Choose a coarser column."
        )
    found = {
        tuple(own[code[rows[0]]] for own, code in zip(names, codes, strict=True)): rows
        for rows in groups.indices.values()
    }
    return dict(sorted(found.items()))
