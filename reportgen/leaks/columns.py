"""Any column as numbers, on all rows or on the one seeded sample that the searches share."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from reportgen.leaks.measures import rounding_unit

SAMPLE_ROWS = 1000  # an identity shows on far fewer, and this leaves three rows a column at 300 columns
ALL = slice(None)
Rows = np.ndarray | slice


def stored(column: pd.Series) -> np.ndarray:
    """The column's own array where possible, so that a large table is never copied."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.array.codes
    if column.dtype.kind == "M" or column.dtype == np.float64:
        return column.to_numpy()
    if column.dtype.kind in "biuf":
        return column.to_numpy(dtype=np.float32 if column.dtype.kind == "b" else float, na_value=np.nan)
    return pd.factorize(column)[0]


def as_numbers(values: np.ndarray) -> np.ndarray:
    """Dates become days and text its level's code. Blanks and infinities become NaN."""
    if values.dtype.kind == "M":
        return (values - np.datetime64(0, "s")) / np.timedelta64(1, "D")
    usable = values >= 0 if values.dtype.kind == "i" else np.isfinite(values)
    return (values if usable.all() else np.where(usable, values, np.nan)).astype(float, copy=False)


class Columns:
    """The target and the candidates. `sample[name]` holds the rows `sampled`, all with a target."""

    def __init__(self, frame: pd.DataFrame, target: str, names: Sequence[str], seed: int) -> None:
        self.target = target
        self.names = [name for name in dict.fromkeys(names) if name != target]
        self.seed = seed
        self._frame = frame
        self._stored = {name: stored(frame[name]) for name in [target, *self.names]}
        self._units: dict[str, float] = {}
        self.y = self.values(target)
        self.has_target = ~np.isnan(self.y)
        self.target_rows = int(self.has_target.sum())
        self.sampled = self.draw(self.has_target)
        self.sample = {name: self.values(name, self.sampled) for name in self._stored}

    def about(self, target: str, names: Sequence[str], rows: Rows = ALL) -> "Columns":
        """The same table with another target, or only some of its rows."""
        frame = self._frame if rows is ALL else self._frame[list(dict.fromkeys([target, *names]))].iloc[rows]
        return Columns(frame, target, names, self.seed)

    def draw(self, allowed: np.ndarray, size: int = SAMPLE_ROWS) -> np.ndarray:
        """A seeded sample of the allowed rows, in file order."""
        rows = np.flatnonzero(allowed)
        if len(rows) <= size:
            return rows
        return np.sort(np.random.default_rng(self.seed).choice(rows, size, replace=False))

    def values(self, name: str, rows: Rows = ALL) -> np.ndarray:
        """Any column of the frame. The result may be the frame's own array: never write to it."""
        return as_numbers(self.stored(name)[rows])

    def stored(self, name: str) -> np.ndarray:
        if name not in self._stored:
            self._stored[name] = stored(self._frame[name])
        return self._stored[name]

    def is_text(self, name: str) -> bool:
        return self.stored(name).dtype.kind == "i"

    def is_date(self, name: str) -> bool:
        return self.stored(name).dtype.kind == "M"

    def is_number(self, name: str) -> bool:
        return self.stored(name).dtype.kind == "f"

    def could_be_key(self, name: str) -> bool:
        """Text, dates and whole numbers can name groups of rows."""
        return not self.is_number(name) or not (self.sample[name] > np.floor(self.sample[name])).any()

    def unit(self, name: str) -> float:
        """The step that the column is rounded to."""
        if name not in self._units:
            self._units[name] = rounding_unit(self.sample[name]) if self.is_number(name) else 0.0
        return self._units[name]
