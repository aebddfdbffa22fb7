"""A table after reading: typed columns that remember their place in the source."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from reportgen.errors import ReportgenError, nearest

if TYPE_CHECKING:
    from reportgen.table.partitions import Partitions

Kind = Literal["number", "text", "boolean", "date", "empty"]
Period = Literal["week", "month", "quarter", "half", "year"]


@dataclass(frozen=True)
class Column:
    """How one column was read."""

    name: str
    kind: Kind
    blanks: int = 0
    unit: str | None = None  # from the cells or the header: "$", "kg"; "" if K and M were multiplied out
    unit_in_cells: bool = False  # and not only in the header
    shown_as_percent: bool = False  # fractions such as 0.2 that a workbook shows as 20%; they have no unit
    label: str | None = None  # a variable label stored in the file
    strays: dict[str, list[Hashable]] = field(default_factory=dict)  # unreadable cell -> its source rows
    date_format: str | None = None
    order_assumed: bool = False  # day first and month first both fit every date
    decimal_assumed: str | None = None  # a cell such as "1,234" whose comma was taken for a thousands mark
    mixed_units: dict[str, str] = field(default_factory=dict)  # unit -> a cell; the column is then text
    period: Period | None = None  # each date is the first day of such a period
    is_clock: bool = False  # a time of day, in hours from midnight
    # Each row's unit, where they differ and cannot be converted, as kmpl and km/kg.
    cell_units: pd.Categorical | None = field(default=None, repr=False, compare=False)
    list_separator: str | None = None  # what stands between the items, if cells list several
    filled_down: int = 0  # blanks that took the label above them
    below_limit: int = 0  # cells such as <5, read as half the limit
    above_limit: int = 0  # cells such as >100, read as the limit
    merged: dict[str, list[str]] = field(default_factory=dict)  # a level -> its other spellings
    is_personal: bool = False  # the values identify people, and belong in no output


@dataclass(frozen=True)
class Skipped:
    """A part of the source that is not data."""

    reason: Literal["title", "note", "total", "blank_rows", "blank_columns", "repeated_header"]
    places: list[int]  # source row numbers, or column numbers for blank columns


@dataclass(frozen=True)
class Source:
    """Where a table came from. `path` is never shown in a report."""

    name: str | None = None  # the file's name, without folders
    path: Path | None = None
    checksum: str | None = None  # SHA-256 of the file, or of the values of a table in memory
    sheet: str | None = None
    encoding: str | None = None
    separator: str | None = None
    header_row: int | None = None
    is_fitted: bool = False  # the matrix of a fitted statsmodels result
    segment: tuple[str, str] | None = None  # the column and value, if this is one part of the source
    rows_streamed: int = 0  # all of its rows, if they were read piece by piece
    where: str | None = None  # the condition that its rows were picked by
    rows_outside: int = 0  # of the source, which do not meet it


@dataclass(frozen=True)
class Table:
    """`frame` has a RangeIndex, and `rows[i]` is what the user calls its row i.

    By kind, a column of `frame` is float64 (number, empty), a Categorical of str (text), nullable
    "boolean", or naive datetime64. A blank is NaN, NA or NaT.
    """

    frame: pd.DataFrame
    rows: pd.Index
    columns: dict[str, Column]
    source: Source = Source()
    skipped: tuple[Skipped, ...] = ()
    cells: pd.DataFrame | None = None  # `frame` as it stood in the source, when asked for
    partitions: "Partitions | None" = None  # every row, if `frame` holds only a sample

    def match(self, name: str) -> str | None:
        """The column that a typed name means: outer spaces and case are forgiven."""
        if name.strip() in self.columns:
            return name.strip()
        alike = [column for column in self.columns if column.casefold() == name.strip().casefold()]
        return alike[0] if len(alike) == 1 else None

    def find(self, name: str, option: str) -> str:
        found = self.match(name)
        if found is None:
            raise ReportgenError(
                f"The table has no column {name!r} ({option}). {nearest(name, self.columns)}"
            )
        return found

    def find_all(self, names: Iterable[str], option: str) -> list[str]:
        """The columns named, where one entry may list several with commas."""
        parts = [part for name in names for part in ([name] if self.match(name) else name.split(","))]
        return list(dict.fromkeys(self.find(part, option) for part in parts if part.strip()))


def assigned(frame: pd.DataFrame, columns: Mapping[str, Any]) -> pd.DataFrame:
    """As `DataFrame.assign`, which cannot take a column named self."""
    frame = frame.copy(deep=False)
    for name, cells in columns.items():
        frame[name] = cells
    return frame
