"""Divide the rows into test rows and validation folds."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from reportgen.errors import ReportgenError

FOLDS, FINE_FOLDS = 5, 20
MIN_ROWS = 20  # below this a test holds too few rows to mean anything
MIN_PERIODS = 8  # fewer dates cannot roll forward
SPARE_ROWS = 3  # rows beyond the number of terms that a training set needs


@dataclass(frozen=True)
class Split:
    """`parts` is (rows,). The test rows are the last part; the folds divide the others."""

    kind: Literal["random", "time", "group"]
    parts: np.ndarray
    count: int
    has_test: bool

    @property
    def training(self) -> list[int]:
        return list(range(self.count - self.has_test))

    @property
    def refits(self) -> list[tuple[list[int], int]]:
        """The folds, and last the refit on all training rows, which is scored on the test rows or on none."""
        return [*self.folds, (self.training, self.count - 1 if self.has_test else -1)]

    @property
    def folds(self) -> list[tuple[list[int], int]]:
        """For each fold, the parts that it learns from and the part that it is scored on."""
        if self.kind == "time":
            return [(self.training[:part], part) for part in self.training[1:]]
        others = {part: [other for other in self.training if other != part] for part in self.training}
        return [(learned, part) for part, learned in others.items() if learned]

    def take(self, rows: np.ndarray) -> "Split":
        """The split of some rows. A part that loses all its rows is gone."""
        left, parts = np.unique(self.parts[rows], return_inverse=True)
        has_test = self.has_test and len(left) > 1 and left[-1] == self.count - 1
        return Split(self.kind, parts.astype(np.int8), len(left), bool(has_test))

    @property
    def is_test(self) -> np.ndarray:
        return self.parts == (self.count - 1 if self.has_test else -1)


def choose_split(
    wanted: str,
    rows: int,
    terms: int,
    periods: np.ndarray | None,
    groups: np.ndarray | None,
    share: float,
    seed: int,
    strata: np.ndarray | None = None,
) -> Split:
    """`periods` and `groups` are (rows,) codes from 0; periods count up with time.

    A random split gives each part its share of each of the `strata`.
    """
    units = {"time": periods, "group": groups}
    if wanted in units and ((unit := units[wanted]) is None or unit.max() == 0):
        raise ReportgenError(
            f"A {wanted} split needs a {wanted} column with several values. Name one with --{wanted}."
        )
    rng = np.random.default_rng(seed)
    if wanted == "time" or (wanted == "auto" and periods is not None and periods.max() + 1 >= MIN_PERIODS):
        assert periods is not None
        # The first fold learns from half of the training period: less would be a different model.
        split = _cut("time", periods, (1 - share) * np.linspace(0.5, 1, FOLDS + 1))
    elif wanted in ("auto", "group") and groups is not None and groups.max() > 0:
        order = rng.permutation(groups.max() + 1)[groups]
        split = _cut("group", order, (1 - share) * np.linspace(0, 1, FOLDS + 1)[1:])
    else:
        split = _cut("random", _shuffled(rows, strata, rng), (1 - share) * np.linspace(0, 1, FOLDS + 1)[1:])
    if rows >= MIN_ROWS and np.count_nonzero(~split.is_test) >= terms + SPARE_ROWS:
        return split
    count = min(rows, MIN_ROWS)
    return Split("random", rng.permutation(rows) % count, count, has_test=False)


def fine_split(rows: int, groups: np.ndarray | None) -> Split:
    """Folds over all rows that each learn from nearly all, as the finished model does.

    They choose nothing, so they need no seed of their own.
    """
    units = np.arange(rows) if groups is None else groups
    parts = (np.random.default_rng(0).permutation(units.max() + 1) % FINE_FOLDS).astype(np.int8)
    return Split("random" if groups is None else "group", parts[units], int(parts.max()) + 1, has_test=False)


def _cut(kind: Literal["random", "time", "group"], units: np.ndarray, shares: np.ndarray) -> Split:
    """Cut between whole units, as near as they allow to these cumulative shares of the rows."""
    sizes = np.bincount(units)
    middles = (np.cumsum(sizes) - sizes / 2) / len(units)
    first_test = np.clip(np.searchsorted(middles, shares[-1]), 1, len(sizes) - 1)
    part_of_unit = np.searchsorted(shares[:-1], middles)
    part_of_unit[first_test:] = len(shares)
    dense = np.cumsum(np.diff(part_of_unit, prepend=part_of_unit[0]) > 0).astype(np.int8)
    return Split(kind, dense[units], int(dense[-1]) + 1, has_test=True)


def _shuffled(rows: int, strata: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
    """A place for each row in a random order, along which each stratum is evenly spread."""
    order = rng.permutation(rows)
    if strata is None:
        return order
    along = np.empty(rows)
    for stratum in np.unique(strata):
        members = order[strata[order] == stratum]
        along[members] = (np.arange(len(members)) + 0.5) / len(members)
    order[np.argsort(along, kind="stable")] = np.arange(rows)
    return order
