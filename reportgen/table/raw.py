"""What every format is read into, before its columns get their types."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import pandas as pd

from reportgen.errors import ReportgenError
from reportgen.settings import Settings
from reportgen.table.table import Skipped, Source
from reportgen.table.text import fold, tidy

MAX_CELLS = 500_000_000  # 4 GB of numbers


@dataclass(frozen=True)
class Request:
    """What the caller wants from a table."""

    settings: Settings
    as_text: tuple[str, ...] = ()
    wanted: tuple[str, ...] = ()
    source_cells: bool = False

    @property
    def sought(self) -> set[str]:
        """Folded names that the right sheet and header row would hold."""
        return {fold(name) for name in (self.settings.target, *self.wanted) if name}


@dataclass
class RawTable:
    """Cells as the source holds them. Each column has a RangeIndex, and a name that may be blank."""

    names: list[str]
    columns: list[pd.Series]
    rows: pd.Index
    source: Source = field(default_factory=Source)
    skipped: list[Skipped] = field(default_factory=list)
    labels: dict[str, str] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    percents: set[str] = field(default_factory=set)  # columns whose 0.2 a workbook shows as 20%
    decimal: str | None = None  # the mark that the options or the first rows show

    @property
    def width(self) -> int:
        """How many columns have a name."""
        return sum(map(bool, self.names))

    def filled_cells(self, place: int) -> dict[int, str]:
        """The cells of one row that are not empty, by column."""
        return {i: text for i, column in enumerate(self.columns) if (text := tidy(column.array[place]))}


def check_size(rows: int, columns: int) -> None:
    if rows * columns > MAX_CELLS:
        raise ReportgenError(
            f"The table has about {rows:,} rows of {columns:,} columns, past the limit of "
            f"{MAX_CELLS:,} cells. Use a sample of the rows, or fewer columns."
        )


def unique_names(names: Iterable[str]) -> list[str]:
    """A name for every column. Of equal names the first keeps it."""
    given = [name or f"column_{place}" for place, name in enumerate(names, 1)]
    taken = set(given)
    unique: dict[str, None] = {}
    for name in given:
        candidate, copy = name, 1
        while candidate in unique or (copy > 1 and candidate in taken):
            copy += 1
            candidate = f"{name}_{copy}"
        unique[candidate] = None
    return list(unique)
