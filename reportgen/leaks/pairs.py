"""One column beside the target, on sampled rows that have both."""

from functools import cached_property

import numpy as np

from reportgen.leaks.columns import Columns
from reportgen.leaks.leak import CLOSE_SHARE, SMALL_TABLE
from reportgen.leaks.measures import correlation, median, present, ranks

SPARSE_ROWS = 200  # a column with fewer values in the shared sample gets a sample of its own
ERRATIC_GAPS = 0.6  # typical log ratio of neighbouring gaps: 1.1 for sorted values, 0.3 for steady growth
TREND = 0.95  # rank correlation with time above which a series all but only rises or falls


class Pair:
    """`x`, `y` and their `rows` in the frame, sorted by `y`."""

    def __init__(self, columns: Columns, name: str, time: str | None, blanks: bool = False) -> None:
        """With `blanks`, `x` is 1 where the column is blank and 0 elsewhere."""
        self.name, self._columns, self._time, self._blanks = name, columns, time, blanks
        rows, x = columns.sampled, columns.sample[name]
        if blanks:
            x = np.isnan(x).astype(float)
        elif len(present(x)) < SPARSE_ROWS and len(rows) < columns.target_rows:
            rows = columns.draw(columns.has_target & ~np.isnan(columns.values(name)))
            x = columns.values(name, rows)
        rows, x = rows[~np.isnan(x)], x[~np.isnan(x)]
        order = np.argsort(columns.y[rows])
        self.rows, self.x, self.y = rows[order], x[order], columns.y[rows[order]]

    @cached_property
    def everywhere(self) -> tuple[np.ndarray, np.ndarray]:
        """`x` and `y` on all rows that have both."""
        x = self._columns.values(self.name)
        x = np.isnan(x).astype(float) if self._blanks else x
        both = self._columns.has_target & ~np.isnan(x)
        return x[both], self._columns.y[both]

    @cached_property
    def is_counter(self) -> bool:
        """Whether the column only numbers the rows, or is the time itself."""
        steps = np.diff(present(self._columns.values(self.name)))
        rises = len(steps) > 0 and (steps * steps[0] > 0).all() and (steps == steps[0]).mean() > 0.8
        return self.name == self._time or bool(rises)

    @cached_property
    def shares_a_trend(self) -> bool:
        """Whether the target follows time, or else the file's order, so that any trend agrees with it."""
        when = self.rows if self._time is None else self._columns.values(self._time, self.rows)
        dated = ~np.isnan(when)
        follows = abs(correlation(ranks(when[dated]), ranks(self.y[dated]))) > TREND
        return follows and not (self._time is None and self._was_sorted())

    def _was_sorted(self) -> bool:
        """Sorted values are in exact order with erratic gaps. A series that grew so has even ones."""
        steps = np.diff(self.y[np.argsort(self.rows)])
        steps = steps[steps != 0]
        if len(self.y) < SMALL_TABLE or not ((steps < 0).all() or (steps > 0).all()):
            return False
        has_ties = len(steps) < CLOSE_SHARE * len(self.y)
        return has_ties or median(np.abs(np.diff(np.log(np.abs(steps))))) > ERRATIC_GAPS
