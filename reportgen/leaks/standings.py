"""A row's standing within its group: its rank, or a flag for passing the group's own threshold."""

from itertools import product

import numpy as np
import pandas as pd

from reportgen.leaks.columns import Columns
from reportgen.leaks.crowding import crowds_at_cuts
from reportgen.leaks.leak import PROVEN_SHARE, Leak
from reportgen.leaks.measures import present
from reportgen.leaks.ordering import CONCORDANCE, PROVEN_EVIDENCE, find_chain
from reportgen.leaks.timelines import Timeline, timeline

STANDING_ROWS = 10_000  # whole groups of about this many rows in all
LEAST_RANKED = 60  # a strong honest driver can keep fewer in order
PERCENT_ROUNDING = 0.00501  # a percentile is often kept to two digits


def find_standing(columns: Columns, name: str, stretch: Timeline) -> Leak | None:
    assert stretch.key is not None
    x, y = columns.values(name, stretch.rows), columns.y[stretch.rows]
    # Where the target only rises within each group, so does any counter, age or era.
    if abs(present(np.sign(y - stretch.shift(y, -1))).mean()) > CONCORDANCE:
        return None
    ordered = x[np.lexsort((y, (stretch.place == 0).cumsum()))]
    steps = present(np.sign(ordered - stretch.shift(ordered, -1)))
    if abs(steps.sum()) < CONCORDANCE * np.count_nonzero(steps):
        return None
    keys = columns.values(stretch.key)
    rows = np.isin(keys, keys[timeline(columns, None, stretch.key, STANDING_ROWS).rows])
    table = pd.DataFrame({"x": columns.values(name, rows), "y": columns.y[rows], "key": keys[rows]}).dropna()
    is_flag = table.x.nunique() == 2
    share, compared = _flagged(table) if is_flag else _ranked(table)
    if not share >= PROVEN_SHARE:
        return None
    inputs, facts = [stretch.key], {"group": stretch.key}
    return Leak(
        "band" if is_flag else "copy",
        "proven",
        [name],
        inputs,
        "flag" if is_flag else "rank",
        None,
        share,
        compared,
        None,
        facts,
    )


def _ranked(table: pd.DataFrame) -> tuple[float, int]:
    """Only true ranks count: a pack's size also keeps the order of its price within each product."""
    groups = table.groupby("key").y
    size = groups.transform("size")
    telling = (size > 2) & ~table.duplicated(["key", "y"], keep=False)  # ties are ranked in many ways
    if telling.sum() < LEAST_RANKED:
        return 0.0, 0
    forms = []
    for ascending in (True, False):
        rank = groups.rank(ascending=ascending)
        forms += [table.x == rank, table.x == groups.rank("dense", ascending)]
        for fraction, whole in product((rank / size, (rank - 1) / (size - 1)), (1, 100)):
            forms.append((table.x / whole - fraction).abs() <= PERCENT_ROUNDING)
    return max(float(holds[telling].mean()) for holds in forms), int(telling.sum())


def _flagged(table: pd.DataFrame) -> tuple[float, int]:
    """Measured from its own group's cut, the target should be cut at 0 like any other band."""
    is_high = table.x == table.x[table.y > table.groupby("key").y.transform("mean")].mode().max()
    above, below = (table.y.where(side).groupby(table.key) for side in (is_high, ~is_high))
    # A side that holds a single value is a shut shop, not a range.
    is_range = (above.transform("std") > 0) & (below.transform("std") > 0)
    distance = (table.y - (above.transform("min") + below.transform("max")) / 2)[is_range].sort_values()
    if 2 * len(distance) < len(table):
        return 0.0, 0
    chain = find_chain(is_high[distance.index].to_numpy(float), distance.to_numpy())
    if chain is None or chain.evidence < PROVEN_EVIDENCE or not crowds_at_cuts(chain):
        return 0.0, 0
    undecided = int((distance == 0).sum())  # a value that lies on both sides of its cut
    return 1 - (chain.strays + undecided) / len(distance), len(distance)
