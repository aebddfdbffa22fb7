"""Whether a column keeps the target's order, as every rescaling, rank, cap, band and flag does."""

from bisect import bisect_right
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln

from reportgen.leaks.measures import median

CONCORDANCE = 0.7  # a screen only: pairs of rows in the same order, less those in the opposite order
NEAR_STRAYS = 0.01  # rows just out of place are the mark of honest noise, so few are allowed
FAR_STRAYS = 0.15  # rows far out of place are mistakes; 4% of all rows is 13% of a flag set on 30%
FAR = 0.12  # of the rows: a mistake lands anywhere, typically twice this far from its place
FAR_ROWS = 20  # in a small table, honest noise moves a row this many places
CLOSE_EVIDENCE = 25.0  # about 40 rows cut in half; a strong honest driver can split fewer cleanly
PROVEN_EVIDENCE = 40.0  # about 60 rows cut in half
WIDE_GAP = 8.0  # a cut through the target leaves a gap this many times its neighbours' under once in 100


@dataclass(frozen=True)
class Chain:
    """The most rows on which `direction × x` never falls as `y` rises, and the strays left over."""

    x: np.ndarray  # times the direction
    y: np.ndarray
    direction: int
    strays: int
    telling: int  # rows beyond the commonest value, which would be in order whatever happened

    def holds(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Whether each row, in the sample or not, lies between its neighbours in the chain."""
        padded = np.concatenate([[-np.inf], self.x, [np.inf]])
        below, above = np.searchsorted(self.y, y, "left"), np.searchsorted(self.y, y, "right")
        return (padded[below] <= self.direction * x) & (self.direction * x <= padded[above + 1])

    @property
    def cuts(self) -> np.ndarray:
        """The places after which `x` changes."""
        return np.flatnonzero(np.diff(self.x))

    @property
    def evidence(self) -> float:
        """Minus the log of the chance that shuffled rows would fall in this order."""
        counts = (np.unique(values, return_counts=True)[1] for values in (self.x, self.y))
        return float(gammaln(len(self.x) + 1) - max(gammaln(count + 1).sum() for count in counts))

    @property
    def is_clustered(self) -> bool:
        """Levels far apart, such as doses or species, separate the target without being cut from it."""
        gaps, cuts = np.diff(self.y), self.cuts
        inside = np.setdiff1d(np.flatnonzero(gaps), cuts)
        if 2 * len(inside) < len(cuts):  # a few ties are only rounding
            return False
        nearest = np.searchsorted(inside, cuts)[:, None] + np.arange(-5, 5)
        usual = gaps[inside[nearest.clip(0, len(inside) - 1)]].mean(axis=1)
        return median(gaps[cuts] / usual) > WIDE_GAP


def concordance(x: np.ndarray, y: np.ndarray) -> float:
    """Kendall's agreement on a few pairs for each row, ties aside. `y` is sorted."""
    agree = np.concatenate(
        [np.sign(x[gap:] - x[:-gap]) * (y[gap:] > y[:-gap]) for gap in (len(x) // 2, len(x) // 7 + 1)]
    )
    return float(agree.sum() / max(np.count_nonzero(agree), 1))


def find_chain(x: np.ndarray, y: np.ndarray) -> Chain | None:
    """The chain, if its strays are few or plainly mistakes. `y` is sorted, and neither has blanks."""
    agreement = concordance(x, y)
    if abs(agreement) < CONCORDANCE:
        return None
    direction = 1 if agreement > 0 else -1
    x = direction * x[np.lexsort((direction * x, y))]
    kept = _longest_rise(x)
    telling = len(x) - max(int(np.unique(values, return_counts=True)[1].max()) for values in (x, y))
    strays = np.flatnonzero(~kept)
    if len(strays) > FAR_STRAYS * telling or x[kept][0] == x[kept][-1]:
        return None
    if len(strays) > NEAR_STRAYS * telling:
        places = np.flatnonzero(kept)
        low = places[np.searchsorted(x[kept], x[strays], "left").clip(0, len(places) - 1)]
        high = places[(np.searchsorted(x[kept], x[strays], "right") - 1).clip(0)]
        if median(np.minimum(abs(strays - low), abs(strays - high))) < max(FAR * len(x), FAR_ROWS):
            return None
    return Chain(x[kept], y[kept], direction, len(strays), telling)


def _longest_rise(x: np.ndarray) -> np.ndarray:
    """Marks a longest subsequence that never falls (patience sorting)."""
    tops: list[float] = []
    lengths = []
    for value in x.tolist():
        pile = bisect_right(tops, value)
        tops[pile : pile + 1] = [value]
        lengths.append(pile)
    kept, wanted = np.zeros(len(x), dtype=bool), len(tops) - 1
    for place in reversed(range(len(x))):
        if lengths[place] == wanted:
            kept[place], wanted = True, wanted - 1
    return kept
