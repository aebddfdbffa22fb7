"""Run every search, taking each suspect out, until what remains is clean."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np
import pandas as pd

from reportgen.leaks.arithmetic import Proposals
from reportgen.leaks.bands import MOST_BANDS, ROWS_PER_BAND, find_band, find_blanks
from reportgen.leaks.columns import Columns
from reportgen.leaks.comparisons import find_comparison
from reportgen.leaks.conditions import find_extreme, find_lookup
from reportgen.leaks.copies import find_copy
from reportgen.leaks.events import Event, find_giveaways
from reportgen.leaks.future import find_future, follows_the_past
from reportgen.leaks.groups import find_group_averages
from reportgen.leaks.identities import find_formula
from reportgen.leaks.leak import Leak
from reportgen.leaks.measures import FEWEST_ROWS, correlation, explained_by, level_means, spread
from reportgen.leaks.pairs import Pair
from reportgen.leaks.parts import find_inner_parts
from reportgen.leaks.timelines import Timeline, stretches
from reportgen.leaks.within import find_copies_within

WHOLE_COPY = 0.995  # a copy on fewer rows may be the main part of a sum whose other parts are mostly 0
DOMINANT_FIT = 0.9  # one column that explains this much deserves a question
DOMINANT_ROWS = 20  # on fewer, one column often does


def find_leaks(
    frame: pd.DataFrame,
    target: str,
    candidates: Sequence[str],
    *,
    known: Collection[str] = (),
    time: str | None = None,
    group: str | None = None,
    seed: int = 0,
) -> list[Leak]:
    """Every relation through which a candidate gives the target away, the strongest first.

    `known` columns are known before the outcome: they may be inputs, but are never suspects.
    """
    with np.errstate(all="ignore"):  # logarithms and ratios of raw columns are NaN wherever they fail
        columns = Columns(frame, target, candidates, seed)
        if len(columns.sampled) < FEWEST_ROWS:
            return []
        event = Event(columns)
        if event.is_yes_no:
            leaks = _search_yes_no(columns, event, set(known), time, group)
        else:
            leaks = _search(columns, event, set(known), time, group) if spread(columns.sample[target]) else []
    return sorted(leaks, key=lambda leak: ("proven", "close", "dominant").index(leak.strength))


def _search_yes_no(
    columns: Columns, event: Event, known: set[str], time: str | None, group: str | None
) -> list[Leak]:
    """Two values have no order to keep and no arithmetic to solve, so fewer searches apply."""
    lines = stretches(columns, time, group)
    leaks, lags = find_future(columns, [name for name in columns.names if name not in known], lines)

    def left() -> list[str]:
        spent = known | lags | {name for leak in leaks for name in leak.suspects}
        return [name for name in columns.names if name not in spent]

    for leak in find_giveaways(columns, event, left()):
        if follows_the_past(columns, leak.suspects[0], lines):
            lags.update(leak.suspects)
        else:
            leaks.append(leak)
    inputs = [name for name in columns.names if name in known]
    leaks += filter(None, [find_comparison(columns, event, left() + inputs, known)])
    leaks += find_group_averages(columns, left()) if spread(columns.sample[columns.target]) else []
    return leaks + _dominant(columns, [Pair(columns, name, time) for name in left() if name != time])


def _search(
    columns: Columns, event: Event, known: set[str], time: str | None, group: str | None
) -> list[Leak]:
    leaks: list[Leak] = []

    def left() -> list[str]:
        accused = {name for leak in leaks for name in leak.suspects}
        return [name for name in columns.names if name not in accused]

    def unknown() -> list[str]:
        return [name for name in left() if name not in known]

    lines = stretches(columns, time, group)
    pairs = {name: Pair(columns, name, time) for name in columns.names}
    alone = {name: leak for name in columns.names if (leak := _alone(columns, pairs[name], time, lines))}
    future, lags = find_future(columns, unknown(), lines)
    known = known | lags  # on a long smooth series, a true lag can pass for a copy
    leaks += [leak for name, leak in alone.items() if name not in known and _is_settled(leak)]
    leaks += [leak for leak in future if leak.suspects[0] in left()]
    leaks += find_group_averages(columns, unknown())
    # A known copy would fit the target by itself and so hide every formula.
    hiding = {name for name in known & set(alone) if alone[name].kind == "copy"}
    leaks += _formulas(columns, [name for name in left() if name not in hiding], known)
    leaks += filter(None, [find_extreme(columns, left(), known)])
    if unsettled := [alone[name] for name in unknown() if name in alone]:
        leaks += unsettled
        leaks += _formulas(columns, [name for name in left() if name not in hiding], known)
    for total in [leak for leak in leaks if leak.how == "sum"]:
        leaks += find_inner_parts(columns, total, left(), known)
    # Floor area is a copy of the price among homes with one price per m², and that is no second leak.
    inputs = {name for leak in leaks for name in leak.inputs}
    innocent = [line for line in lines if line.key in [*left(), group]]
    leaks += find_copies_within(columns, [name for name in unknown() if name not in inputs], innocent)
    leaks += filter(None, [find_lookup(columns, [name for name in left() if name not in hiding], known)])
    if event.has_many_zeros:
        leaks += find_giveaways(columns, event, [name for name in unknown() if name not in inputs])
    return leaks + _dominant(columns, [pairs[name] for name in unknown() if name != time])


def _alone(columns: Columns, pair: Pair, time: str | None, lines: list[Timeline]) -> Leak | None:
    """What one column gives away by itself."""
    found = None
    if len(pair.y) >= FEWEST_ROWS and not columns.is_date(pair.name):
        found = find_copy(columns, pair, lines) if columns.is_number(pair.name) else None
        found = found or find_band(pair)
    return found or find_blanks(columns, pair.name, time)


def _is_settled(leak: Leak) -> bool:
    if leak.how in ("same", "rescaled"):
        return leak.share >= WHOLE_COPY
    return leak.kind != "copy" or (leak.strength == "proven" and leak.share >= WHOLE_COPY)


def _formulas(columns: Columns, names: list[str], known: set[str]) -> Iterator[Leak]:
    while leak := find_formula(columns, Proposals(columns, names), names, known):
        if leak.suspects:
            yield leak
        # A relation among known columns is no leak, but it must be broken for others to show.
        gone = leak.suspects or [min(leak.inputs, key=lambda name: name not in known)]
        names = [name for name in names if name not in gone]


def _dominant(columns: Columns, pairs: list[Pair]) -> list[Leak]:
    def fit(name: str, x: np.ndarray, y: np.ndarray) -> float:
        if not columns.is_text(name):
            return correlation(x, y) ** 2
        few = len(np.unique(x)) <= min(MOST_BANDS, len(y) / ROWS_PER_BAND)
        return explained_by(level_means(x, y), y) if few else 0.0

    enough = max(DOMINANT_ROWS, len(columns.sampled) / 2)
    fits = {pair: fit(pair.name, pair.x, pair.y) for pair in pairs if len(pair.y) >= enough}
    for pair in sorted(fits, key=fits.__getitem__, reverse=True):
        if fits[pair] >= DOMINANT_FIT and not pair.is_counter and not columns.is_date(pair.name):
            x, y = pair.everywhere
            explained = fit(pair.name, x, y)
            return [Leak("dominant", "dominant", [pair.name], [], "dominant", None, 1.0, len(y), explained)]
    return []
