"""Recognize a scheme: something that reached some groups at some date."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.errors import ReportgenError
from reportgen.spec.variables import as_levels, as_numbers
from reportgen.study import Study
from reportgen.study.kinds import is_constant_within
from reportgen.study.periods import unit_named
from reportgen.study.study import ranks
from reportgen.table.text import name_words

AFTER_WORDS = {"after", "post", "之后", "政策后", "实施后"}
TREATED_WORDS = {"treated", "treatment", "treat", "test", "pilot", "exposed", "实验组", "处理组", "试点"}
OFF_LEVELS = re.compile(r"0|no|false|control|untreated|before|pre|对照组?", re.IGNORECASE)
CELL_ROWS = 3  # before and after, reached and not; with fewer, a flag follows that pattern by chance
GROUP_ROWS = 2  # for an average group, so that it can have a before and an after


@dataclass(frozen=True, eq=False)
class Rollout:
    """Arrays are (rows,) of the study."""

    group: str
    time: str
    groups: np.ndarray
    periods: np.ndarray  # dense ranks
    start: np.ndarray  # the period in which the row's group was reached; infinite if it never was
    has_before: (
        np.ndarray
    )  # its group has rows from before that; one that always had the scheme tells nothing

    @property
    def first(self) -> int:
        return int(self.start[self.has_before].min())

    @property
    def is_on(self) -> np.ndarray:
        return self.periods >= self.start

    @property
    def is_other(self) -> np.ndarray:
        """Where all were reached in the end, the last serve as the comparison."""
        return self.has_before & (self.start == self.start[self.has_before].max())

    @property
    def is_reached(self) -> np.ndarray:
        return self.has_before & ~self.is_other

    @property
    def is_compared(self) -> np.ndarray:
        return self.has_before & (self.periods < self.start[self.has_before].max())


def find_rollout(study: Study, after: np.ndarray | None = None) -> Rollout | None:
    """The focus is a flag that switches on, or marks the groups that are reached in the rows `after`."""
    focus = study.focus or ""
    flag = _as_flag(study.cells(focus))
    if flag is None:
        if after is not None:
            raise ReportgenError(
                f"With after, the focus must be a yes or no without blanks; {focus!r} is not."
            )
        return None
    clocks = dict(_clocks(study))
    if after is not None:
        if not (found := _marked(study, flag, after, clocks, None)):
            raise ReportgenError(
                f"The option after needs rows before and after, both with and without {focus!r}. Check it."
            )
        return found
    switching = (
        _rollout(group, time, ranks(study.cells(group)), periods, flag)
        for time, periods in clocks.items()
        for group in _groupings(study)
        if group != time
    )
    marked = (_marked(study, flag, own, clocks, name) for name, own in _after_flags(study, flag, clocks))
    return next(filter(None, switching), None) or next(filter(None, marked), None)


def _as_flag(cells: pd.Series) -> np.ndarray | None:
    if cells.iloc[:1000].nunique() > 2 or cells.nunique() != 2 or cells.hasnans:
        return None
    codes, names = as_levels(cells)
    first, second = np.unique(codes).tolist()
    return codes == (first if OFF_LEVELS.fullmatch(names[second]) else second)


def _clocks(study: Study) -> Iterator[tuple[str, np.ndarray]]:
    """The columns that order the rows in time, with each row's period."""
    for name in sorted(study.table.columns, key=lambda name: name != study.time):
        cells = study.cells(name)
        if name in (study.focus, study.target.name) or cells.hasnans:
            continue
        if name == study.time or (cells.dtype == float and unit_named(name)):
            yield name, ranks(cells)
        elif _says_after(name, cells) and (flag := _as_flag(cells)) is not None:
            yield name, flag.astype(int)


def _says_after(name: str, cells: pd.Series) -> bool:
    levels = cells.cat.categories[:3].str.lower() if cells.dtype == "category" else []
    return bool(AFTER_WORDS & {*name_words(name).split(), *levels})


def _groupings(study: Study) -> list[str]:
    """The study's own group first, then other labels from the finest, then flags."""
    flags = [name for name in study.table.columns if _as_flag(study.cells(name)) is not None]
    texts = [
        name
        for name, column in study.table.columns.items()
        if column.kind == "text" and name not in study.in_reserve
    ]
    counts = {name: study.cells(name).nunique() for name in (*study.repeating, *texts, *flags)}
    names = dict.fromkeys([study.group, *sorted(counts, key=lambda name: -counts[name])])
    return [name for name in names if name and name not in (study.focus, study.target.name)]


def _rollout(
    group: str, time: str, groups: np.ndarray, periods: np.ndarray, on: np.ndarray
) -> Rollout | None:
    starts = np.full(groups.max() + 1, np.inf)
    np.minimum.at(starts, groups[on], periods[on])
    if len(starts) * GROUP_ROWS > len(groups) or not np.array_equal(periods >= starts[groups], on):
        return None
    last_off = np.full(len(starts), -1)
    np.maximum.at(last_off, groups[~on], periods[~on])
    switches = np.isfinite(starts) & (last_off >= 0)
    if not switches.any():
        return None
    # A group that has no row just as the others start did not start later than they.
    if last_off[switches].max() < starts[switches].min():
        starts[switches] = starts[switches].min()
    found = Rollout(group, time, groups, periods, starts[groups], last_off[groups] >= 0)
    reached, other, is_late = found.is_reached & found.is_compared, found.is_other, periods >= found.first
    cells = (reached & ~on, reached & on, other & ~is_late, other & is_late & found.is_compared)
    return found if min(map(np.count_nonzero, cells)) >= CELL_ROWS else None


def _after_flags(
    study: Study, flag: np.ndarray, clocks: dict[str, np.ndarray]
) -> Iterator[tuple[str, np.ndarray]]:
    """A pay gap over two years is no scheme. A name, or a product with the focus, must say that it is one."""
    flags = {n: own for n in study.table.columns if (own := _as_flag(study.cells(n))) is not None}
    is_named = bool(TREATED_WORDS & set(name_words(study.focus or "").split()))
    for name, after in flags.items():
        if name in (study.focus, study.target.name) or not any(
            _is_step(after, own) for own in clocks.values()
        ):
            continue
        is_typed = study.is_typed and any(
            {p.column for p in t} == {name, study.focus} for t in study.start.terms
        )
        has_product = any(np.array_equal(other, flag & after) for other in flags.values())
        if is_named or is_typed or has_product or _says_after(name, study.cells(name)):
            yield name, after


def _is_step(after: np.ndarray, periods: np.ndarray) -> bool:
    return bool(after.any() and not after.all() and periods[~after].max() < periods[after].min())


def _marked(
    study: Study, treated: np.ndarray, after: np.ndarray, clocks: dict[str, np.ndarray], name: str | None
) -> Rollout | None:
    """With the finest clock and the finest groups that agree with the two flags."""
    steps = [time for time, periods in clocks.items() if _is_step(after, periods)]
    time = max(steps, key=lambda time: clocks[time].max(), default=name or "")
    periods, on = clocks[time] if steps else after.astype(int), treated & after
    if not on.any():
        return None
    for group in _groupings(study):
        groups = ranks(study.cells(group))
        is_nested = not np.intersect1d(groups[treated], groups[~treated]).size
        if is_nested and groups.max() > 1 and (found := _rollout(group, time, groups, periods, on)):
            return found
    return _rollout(study.focus or "", time, treated.astype(int), periods, on)


def restating(study: Study, rollout: Rollout, columns: list[str]) -> list[str]:
    """The columns that only say who was reached, when, or how strongly. They would hide the scheme."""
    rows = rollout.is_compared
    periods, is_on = rollout.periods[rows], rollout.is_on[rows]
    is_after = periods >= rollout.first

    def restates(cells: pd.Series) -> bool:
        values = (np.nan_to_num(as_numbers(cells)) if cells.dtype == float else as_levels(cells)[0])[rows]
        on, off = values[is_on], values[is_after & ~is_on]
        is_dose = not np.ptp(values[~is_after]) and (on.min() > off.max() or on.max() < off.min())
        return (
            is_dose
            or is_constant_within(values, periods)
            or is_constant_within(values, 2 * rollout.is_reached[rows] + is_after)
        )

    own = (study.focus, study.time, rollout.time, rollout.group)
    return [name for name in columns if name in own or restates(study.cells(name))]
