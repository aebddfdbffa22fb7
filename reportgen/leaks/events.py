"""Columns that tell whether something happened: a yes, or any amount at all where many rows have none."""

from collections.abc import Iterator, Sequence

import numpy as np

from reportgen.leaks.columns import SAMPLE_ROWS, Columns
from reportgen.leaks.fourfold import Fourfold
from reportgen.leaks.leak import Kind, Leak
from reportgen.leaks.measures import correlation, present, ranks
from reportgen.leaks.pairs import TREND
from reportgen.leaks.splits import MOST_STATUSES, RULES, is_cut, jumps

MANY_ZEROS = 1 / 3  # of the rows; a shop that is shut at weekends and on holidays stays below this
SCREEN = 0.45  # phi on equally many rows of each answer, where marking half of one answer gives 0.58


class Event:
    """Whether the target is above its lowest value, its `floor`."""

    def __init__(self, columns: Columns) -> None:
        self._columns, self.floor = columns, float(np.nanmin(columns.y))
        self.happened, at_floor = columns.y > self.floor, columns.y == self.floor
        events = int(np.count_nonzero(self.happened))
        self.is_yes_no = 0 < events == int(np.count_nonzero(columns.y == np.nanmax(columns.y)))
        self.has_many_zeros = self.floor == 0 and 0 < events <= (1 - MANY_ZEROS) * columns.target_rows
        self._sides = self.happened, at_floor

    def sample(self, size: int) -> np.ndarray:
        """Up to half the rows from each answer, since a plain sample may hold hardly any of a rare one."""
        return np.sort(np.concatenate([self._columns.draw(side, size // 2) for side in self._sides]))


def find_giveaways(columns: Columns, event: Event, names: Sequence[str]) -> Iterator[Leak]:
    """For each column, the rule that tells the event best, if any tells it too well."""
    rows = event.sample(SAMPLE_ROWS)
    for name in names:
        leaks = filter(
            None, (_confirm(columns, event, name, *own) for own in _likely(columns, event, name, rows))
        )
        if leak := min(leaks, key=lambda leak: (leak.facts["one_sided"], -leak.facts["phi"]), default=None):
            yield leak


def _likely(columns: Columns, event: Event, name: str, rows: np.ndarray) -> Iterator[tuple[str, bool, bool]]:
    """The rules worth measuring on all rows, each with its answer and whether one side would be enough."""
    x = columns.values(name, rows)
    values = len(np.unique(present(x)))
    is_ordered = values > 2 and not columns.is_text(name) and not _numbers_the_rows(columns, name, x, rows)
    applies = {
        "filled": np.isnan(x).any(),
        "nonzero": values > 2 and columns.is_number(name),
        "levels": columns.is_text(name) or values <= 2 * MOST_STATUSES,
    }
    for how, rule in RULES.items():
        for is_yes in (True, False) if applies.get(how, is_ordered) else ():
            answer = event.happened[rows] == is_yes
            split = rule(x, answer)
            table = Fourfold.of(split.marked, answer)
            if table.phi < SCREEN:
                continue
            # A segment that never says yes is not eligible, and a big shop always sells something.
            one_side_tells = how in ("filled", "nonzero") or (is_yes and event.is_yes_no)
            if split.cut is None:
                yield how, is_yes, one_side_tells
            elif is_cut(x, answer):
                yield how, is_yes, False
            elif one_side_tells and not table.strength and jumps(x, answer, split):
                yield how, is_yes, True


def _numbers_the_rows(columns: Columns, name: str, x: np.ndarray, rows: np.ndarray) -> bool:
    """An identifier or a date in file order splits any table that lists one answer first."""
    filled = ~np.isnan(x)
    return columns.could_be_key(name) and abs(correlation(ranks(x[filled]), ranks(rows[filled]))) > TREND


def _confirm(
    columns: Columns, event: Event, name: str, how: str, is_yes: bool, one_side_tells: bool
) -> Leak | None:
    x = columns.values(name)
    judged = columns.has_target & ~np.isnan(x) if how in ("above", "below") else columns.has_target
    answer = event.happened[judged] == is_yes
    split = RULES[how](x[judged], answer)
    table = Fourfold.of(split.marked, answer)
    if not table.strength and not (one_side_tells and table.tells_one_side):
        return None
    facts = {
        "means": "yes" if is_yes else "no",
        "one_sided": not table.strength,
        "coverage": table.hits / table.answers,
        "phi": table.phi,
        "cut": split.cut,
    }
    share, rows = (table.agreement, table.rows) if table.strength else (table.hits / table.marks, table.marks)
    kind: Kind = "blanks" if how == "filled" else "band"
    if event.is_yes_no:
        return Leak(kind, table.strength or "close", [name], [], how, None, share, rows, table.phi**2, facts)
    # Whether there is any amount is only part of the answer, and may be known in advance.
    return Leak(kind, "close", [name], [], how, None, share, rows, None, facts | {"threshold": event.floor})
