"""Find the tables of a batch: files, folders, patterns, tables in memory, or the segments of one."""

import glob
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reportgen.batch.ledger import written_in
from reportgen.errors import ReportgenError
from reportgen.spec.variables import as_levels
from reportgen.study.kinds import MAX_LEVELS
from reportgen.table import SUFFIXES, Table

MAX_SEGMENTS = 10_000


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
    if path.is_dir():
        found = [
            p for p in path.rglob("*") if not any(part.startswith(".") for part in p.relative_to(path).parts)
        ]
    elif not path.exists() and glob.escape(str(path)) != str(path):
        found = [Path(name) for name in glob.glob(str(path), recursive=True)]  # noqa: PTH207
    else:
        return [path]
    # "~$" marks the lock file of a workbook that is open in Excel.
    tables = [
        p for p in found if p.is_file() and p.name.lower().endswith(SUFFIXES) and not p.name.startswith("~$")
    ]
    return sorted(tables) or ([] if path.is_dir() else [path])


def _short_names(paths: list[Path]) -> list[str]:
    """Without the folders that all of them share."""
    levels = zip(*(path.parent.parts for path in paths), strict=False)
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, levels)))
    return ["/".join(path.parts[max(shared, 1) :]) for path in paths]


def _key(path: Path, out: Path) -> str:
    """Seen from the output folder, so that both can be moved together."""
    path, out = path.resolve(), out.resolve()
    return os.path.relpath(path, out) if path.drive == out.drive else str(path)


def segments(table: Table, by: str) -> dict[str, np.ndarray]:
    """The positions of each value's rows. Blank cells form a segment too."""
    codes, names = as_levels(table.frame[by])
    found = {names[code]: rows for code, rows in pd.Series(codes).groupby(codes).indices.items()}
    if len(found) > MAX_SEGMENTS:
        raise ReportgenError(
            f"{by!r} has {len(found):,} values, and the limit is {MAX_SEGMENTS:,}. Choose a coarser column."
        )
    return dict(sorted(found.items()))


def segment_table(table: Table, by: str, value: str, positions: np.ndarray) -> Table:
    """Its rows keep their numbers in the source."""
    frame, rows = table.frame.iloc[positions].reset_index(drop=True), table.rows[positions]
    columns, members = {}, set(rows)
    for name, column in table.columns.items():
        if column.kind == "text":
            frame[name] = frame[name].cat.remove_unused_categories()
        strays = {
            cell: own for cell, found in column.strays.items() if (own := [r for r in found if r in members])
        }
        units = None if column.cell_units is None else column.cell_units[positions]
        columns[name] = replace(column, blanks=int(frame[name].isna().sum()), strays=strays, cell_units=units)
    return Table(frame, rows, columns, replace(table.source, segment=(by, value)))


def reference_levels(table: Table) -> dict[str, str]:
    """The commonest level of each column that may be a category, so that all segments compare with one."""
    references = {}
    for name in table.columns:
        if table.frame[name].iloc[:5000].nunique() <= MAX_LEVELS:
            codes, names = as_levels(table.frame[name])
            references[name] = names[np.bincount(codes).argmax()]
    return references
