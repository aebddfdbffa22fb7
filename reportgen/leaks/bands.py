"""Columns cut from the target: flags, bands, and cells that are blank on one side of a threshold."""

from typing import Any

import numpy as np

from reportgen.leaks.columns import Columns
from reportgen.leaks.crowding import crowds_at_cuts, sets_one_value_apart
from reportgen.leaks.formula import roundest_between
from reportgen.leaks.leak import CLOSE_SHARE, PROVEN_SHARE, Leak, Strength
from reportgen.leaks.measures import explained_by, level_means
from reportgen.leaks.ordering import CLOSE_EVIDENCE, PROVEN_EVIDENCE, Chain, find_chain
from reportgen.leaks.pairs import Pair

MOST_BANDS = 30  # more levels than this name things, not ranges
ROWS_PER_BAND = 5  # levels of one or two rows can be put in order whatever they hold
LABELS = 7  # a column with one level for each value of the target is a label only on a short scale


def find_band(pair: Pair, blanks: bool = False) -> Leak | None:
    levels, level, counts = np.unique(pair.x, return_inverse=True, return_counts=True)
    if not 2 <= len(levels) <= min(MOST_BANDS, len(level) / ROWS_PER_BAND):
        return None
    # The pair is sorted by the target, so a level's middle row places it among the others.
    place = np.argsort(level, kind="stable")[counts.cumsum() - (counts + 1) // 2].astype(float)
    chain = find_chain(place[level], pair.y)
    if chain is None or not _is_cut(chain) or pair.shares_a_trend:
        return None
    x, y = pair.everywhere
    found = np.searchsorted(levels, x).clip(0, len(levels) - 1)
    share = float((chain.holds(place[found], y) & (levels[found] == x)).mean())
    if share < CLOSE_SHARE:
        return None
    # A count that is 0 exactly when a shop is shut may well be known in advance.
    certain = chain.evidence >= PROVEN_EVIDENCE and share >= PROVEN_SHARE and not sets_one_value_apart(chain)
    strength: Strength = "proven" if certain else "close"
    explained = explained_by(level_means(found, y), y)
    cuts = [roundest_between(chain.y[cut], chain.y[cut + 1]) for cut in chain.cuts]
    facts: dict[str, Any] = {"threshold": cuts[0]} if len(cuts) == 1 else {"thresholds": cuts}
    if blanks:
        facts["blank_when"] = "above" if place[1] > place[0] else "below"
        return Leak("blanks", strength, [pair.name], [], "blanks", None, share, len(y), explained, facts)
    how = "flag" if len(cuts) == 1 else "bands"
    facts["bands"] = len(cuts) + 1
    return Leak("band", strength, [pair.name], [], how, None, share, len(y), explained, facts)


def find_blanks(columns: Columns, name: str, time: str | None) -> Leak | None:
    if not np.isnan(columns.sample[name]).any():
        return None
    return find_band(Pair(columns, name, time, blanks=True), blanks=True)


def _is_cut(chain: Chain) -> bool:
    bands, values = len(chain.cuts) + 1, len(np.unique(chain.y))
    shared = chain.y[chain.cuts] == chain.y[chain.cuts + 1]
    # Rows that tie at a cut fit either band. Rounding makes a few such; many mean that the bands overlap.
    undecided = sum(
        len(tied) - np.unique(tied, return_counts=True)[1].max()
        for tied in (chain.x[chain.y == value] for value in np.unique(chain.y[chain.cuts][shared]))
    )
    if chain.evidence < CLOSE_EVIDENCE or undecided > 0.03 * chain.telling:
        return False
    if values <= bands:
        return values == bands <= LABELS
    return crowds_at_cuts(chain)
