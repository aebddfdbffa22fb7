"""A study whose own rows are a sample, and which can also visit every row of its table, piece by piece."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from reportgen.errors import ReportgenError
from reportgen.settings import Settings
from reportgen.spec import ModelSpec, Variable
from reportgen.spec.variables import View, as_levels, as_numbers, category_of, is_whole, level_counts
from reportgen.study.derived import derive
from reportgen.study.refusals import LARGEST
from reportgen.study.split import FOLDS, Split
from reportgen.study.study import Columns, Study
from reportgen.study.target import with_event
from reportgen.table import Column, Table
from reportgen.table.load import load_piece
from reportgen.table.partitions import Partitions
from reportgen.table.sampling import uniform

T = TypeVar("T")
Key = tuple[str, View]


@dataclass(frozen=True)
class Tally:
    """What a column's Variable is learned from. Those of two pieces add up."""

    levels: Counter[str]
    count: int = 0
    blanks: int = 0
    low: float = np.inf
    high: float = -np.inf
    total: float = 0.0  # this and `squares` are about the sample's average
    squares: float = 0.0
    whole: bool = True

    @classmethod
    def of(cls, variable: Variable, cells: pd.Series) -> "Tally":
        if variable.levels:
            return cls(level_counts(cells))
        values = variable.read(cells)
        blanks = np.isnan(values)
        known = values[~blanks & ((values != 0) | (variable.kind != "year"))]
        low, high, gaps = known.min(initial=np.inf), known.max(initial=-np.inf), known - variable.mean
        return cls(
            Counter(), len(known), int(blanks.sum()), low, high, gaps.sum(), gaps @ gaps, is_whole(known)
        )

    def __add__(self, other: "Tally") -> "Tally":
        sums = (getattr(self, name) + getattr(other, name) for name in ("levels", "count", "blanks"))
        ends = min(self.low, other.low), max(self.high, other.high)
        return Tally(
            *sums, *ends, self.total + other.total, self.squares + other.squares, self.whole and other.whole
        )  # type: ignore[call-arg]

    def variable(self, sampled: Variable, sample: Table, view: View) -> Variable:
        if sampled.levels:
            counts = self.levels.copy()
            for level, spellings in sample.columns[sampled.name].merged.items():
                counts[level] += sum(counts.pop(spelling, 0) for spelling in spellings)
            return category_of(sampled.name, +counts, sample.frame[sampled.name].dtype, pools=view != "group")
        if max(-self.low, self.high) >= LARGEST:
            raise ReportgenError(
                f"{sampled.name!r} is infinite or too large in some rows. Blank those cells."
            )
        shift = self.total / self.count
        start = self.low if sampled.origin else 0.0  # days count from the earliest date of all
        return replace(
            sampled,
            origin=sampled.origin and str(pd.Timestamp(sampled.moments(np.array([start]))[0])),
            low=float(self.low - start),
            high=float(self.high - start),
            mean=float(sampled.mean + shift - start),
            sd=float(np.sqrt(max(self.squares - self.count * shift**2, 0) / max(self.count - 1, 1))),
            quartiles=tuple(quartile - start for quartile in sampled.quartiles),
            whole=self.whole,
            blanks=self.blanks,
        )


@dataclass(frozen=True)
class Stream:
    """How any piece of the table becomes a study like the sample's."""

    partitions: Partitions | None  # None in a piece, and wherever a copy travels to a worker
    selects: tuple[Callable[[Table], Table], ...]  # each picks some of the rows
    settings: Settings
    readings: tuple[Column, ...]
    dropped: tuple[Hashable, ...]
    dates: np.ndarray  # the sample's, in order; a row's period is the latest of them that it has reached
    first_periods: np.ndarray  # of each part of a time split
    learned: frozenset[Key] = frozenset()  # the variables that are learned from every row
    rows: int = 0  # the usable ones
    weight: float = 0.0
    wanted: frozenset[str] = frozenset()  # the columns that a pass needs

    def total(
        self, study: Study, work: Callable[[Study], T], merge: Callable[[T, T], T], names: Sequence[str]
    ) -> T:
        """The merged results of `work` on each piece, of which it reads the columns `names`."""
        assert self.partitions is not None
        table, wanted = study.table, frozenset(_sources(study, names))
        empty = Table(
            table.frame.iloc[:0],
            table.rows[:0],
            {n: replace(c, strays={}, cell_units=None) for n, c in table.columns.items()},
        )
        columns = replace(study.columns, table=empty, positions=np.zeros(0, int), _values={})
        hollow = replace(
            study.take(np.arange(1)), columns=columns, stream=replace(self, partitions=None, wanted=wanted)
        )
        found = self.partitions.total(
            partial(_work_on_piece, hollow, work),
            partial(_merge_present, merge),
            None if self.selects else wanted,
        )
        assert found is not None  # the sample had usable rows
        return found

    def parts_of(
        self, study: Study, numbers: np.ndarray, periods: np.ndarray | None, groups: pd.Series | None
    ) -> np.ndarray:
        """Each row's part follows from its date, its group or its number, and from no other row."""
        if study.split.kind == "time" and periods is not None:
            return (np.searchsorted(self.first_periods, periods, side="right") - 1).clip(0).astype(np.int8)
        if study.split.kind == "group" and groups is not None:
            codes, names = as_levels(groups)
            keys = pd.util.hash_array(np.array(names, dtype=object))[codes]
            numbers = np.where(
                groups.isna(), numbers.astype(np.uint64), keys
            )  # a row with no group stands alone
        edges = (1 - self.settings.test_size) * np.linspace(0, 1, FOLDS + 1)[1:]
        return np.searchsorted(edges, uniform(numbers, study.seed + 1)).astype(np.int8)


def streamed(study: Study, partitions: Partitions, settings: Settings) -> Study:
    """`study` was made from a sample of the `partitions`. Its columns are learned again, from every row."""
    dates = np.unique(study.cells(study.time).dropna()) if study.time else np.zeros(0)
    firsts = np.zeros(0)
    if study.split.kind == "time" and study.periods is not None:
        firsts = pd.Series(study.periods).groupby(study.split.parts).min().to_numpy()
    dropped = tuple(study.table.rows[study.dropped])
    selects = (partitions.select,) if partitions.select else ()
    stream = Stream(partitions, selects, settings, partitions.readings, dropped, dates, firsts)
    numbers, groups = (
        study.table.rows[study.positions].to_numpy(),
        study.cells(study.group) if study.group else None,
    )
    parts = stream.parts_of(study, numbers, study.periods, groups)
    count = study.split.count if study.split.kind == "time" else FOLDS + 1
    if len(np.unique(parts)) < count:
        raise ReportgenError(
            "There are too few groups to hold whole ones out of so large a table. Use --split random."
        )
    return learned_from_every_row(
        replace(study, split=Split(study.split.kind, parts, count, True), stream=stream), study.start
    )


def learned_from_every_row(study: Study, spec: ModelSpec) -> Study:
    """One pass learns those of the spec's columns that only the sample has shown so far."""
    stream = study.stream
    keys: list[Key] = [(name, spec.view(name)) for name in (spec.target, *spec.columns)]
    keys += [(study.group, "group")] if study.group else []
    if stream is None or not (keys := [key for key in dict.fromkeys(keys) if key not in stream.learned]):
        return study
    sampled = {key: study.columns.variable(*key) for key in keys}
    rows, weight, *tallies = stream.total(
        study, partial(_tallies, sampled), added, [name for name, _ in keys]
    )
    learned = {
        key: study.columns.with_reference(tally.variable(sampled[key], study.table, key[1]))
        for key, tally in zip(keys, tallies, strict=True)
    }
    columns = replace(study.columns, _variables=study.columns._variables | learned, _values={})
    study = replace(study, columns=columns, target=columns.variable(spec.target))
    study = replace(
        study, stream=replace(stream, learned=stream.learned | set(keys), rows=rows, weight=weight)
    )
    return replace(study, groups=study.values(study.group, "group").astype(np.intp)) if study.group else study


def _tallies(sampled: dict[Key, Variable], piece: Study) -> list[Any]:
    weight = len(piece) if piece.weights is None else piece.weights.sum()
    return [
        len(piece),
        float(weight),
        *(Tally.of(own, piece.cells(name)) for (name, _), own in sampled.items()),
    ]


def added(first: list[Any], second: list[Any]) -> list[Any]:
    return [a + b for a, b in zip(first, second, strict=True)]


def _sources(study: Study, names: Sequence[str]) -> set[str]:
    """The table's own columns behind these, and behind those that decide a row's use and place."""
    duties = [
        study.target.name,
        study.time,
        study.group,
        study.column_for("weights"),
        study.column_for("exposure"),
    ]
    wanted = {*names, *filter(None, duties), *(() if study.start.keeps_blanks else study.start.columns)}
    for derived in reversed(study.derived):
        wanted |= set(derived.sources) if derived.name in wanted else set()
    return wanted


def _merge_present(merge: Callable[[T, T], T], first: T | None, second: T | None) -> T | None:
    return first if second is None else second if first is None else merge(first, second)


def _work_on_piece(hollow: Study, work: Callable[[Study], T], frame: pd.DataFrame) -> T | None:
    stream, start = hollow.stream, hollow.start
    assert stream is not None
    table = load_piece(frame, stream.settings, stream.readings)
    for select in stream.selects:
        if not len((table := select(table)).rows):
            return None
    table = derive(table, [own for own in hollow.derived if own.name in stream.wanted])
    table = with_event(table, start.target, hollow.event) if hollow.event else table
    amounts = {
        job: as_numbers(table.frame[name])
        for job in ("weights", "exposure")
        if (name := hollow.column_for(job))
    }
    needed = (
        []
        if start.keeps_blanks
        else [n for n in start.columns if not hollow.columns.variable(n, start.view(n)).levels]
    )
    usable = ~table.rows.isin(stream.dropped)
    for holds in (
        *(table.frame[name].notna() for name in (start.target, *needed)),
        *(own > 0 for own in amounts.values()),
    ):
        usable &= np.asarray(holds)
    if not len(positions := np.flatnonzero(usable)):
        return None
    piece = replace(
        hollow,
        columns=Columns(table, positions, hollow.columns.as_typed, {}, dict(hollow.columns._variables)),
        positions=positions,
    )
    periods = None
    if hollow.time:
        when = piece.cells(hollow.time)
        periods = np.where(when.isna(), 0, np.searchsorted(stream.dates, when, side="right") - 1).clip(0)
    parts = stream.parts_of(
        hollow, table.rows[positions].to_numpy(), periods, piece.cells(hollow.group) if hollow.group else None
    )
    return work(
        replace(
            piece,
            actual=as_numbers(piece.cells(start.target)),
            weights=amounts["weights"][positions] if "weights" in amounts else None,
            exposure=amounts["exposure"][positions] if "exposure" in amounts else None,
            periods=periods,
            groups=piece.values(hollow.group, "group").astype(np.intp)
            if hollow.group and stream.learned
            else None,
            split=replace(
                hollow.split, parts=parts, count=len(stream.first_periods) or FOLDS + 1, has_test=True
            ),
        )
    )
