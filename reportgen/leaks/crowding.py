"""Whether values crowd at a cut, as they do when a flag was made from them, or merely lie apart."""

import numpy as np

from reportgen.leaks.measures import median
from reportgen.leaks.ordering import Chain

NEAREST = 5  # rows on each side of a cut; with fewer, chance gaps look like valleys
EDGE = 8  # a small band gives only one row in so many, or the window would swallow it
VALLEY = 2.0  # both bands are this much denser than a cut through smooth values under once in 100
NEXT_TO_PILE = 0.25  # of a pile's rows: a natural count has about as many ones as zeros


def crowds_at_cuts(chain: Chain) -> bool:
    """Species, doses and customer segments thin out towards each other. Bands of one quantity do not."""
    bands = np.split(chain.y, chain.cuts + 1)
    if sets_one_value_apart(chain):
        pile, rest = bands if bands[0][0] == bands[0][-1] else (bands[1], bands[0][::-1])
        return bool((rest == rest[0]).sum() >= NEXT_TO_PILE * len(pile))
    # Segments that differ by a factor lie apart only in logarithms.
    scales = [bands, [np.log(band) for band in bands]] if chain.y[0] > 0 else [bands]
    valleys = max(sum(map(_is_valley, scaled, scaled[1:])) for scaled in scales)
    return 2 * valleys <= len(chain.cuts) and not chain.is_clustered


def sets_one_value_apart(chain: Chain) -> bool:
    cut = chain.cuts[0]
    return len(chain.cuts) == 1 and bool(chain.y[0] == chain.y[cut] or chain.y[cut + 1] == chain.y[-1])


def _is_valley(below: np.ndarray, above: np.ndarray) -> bool:
    """Compares the rows in a window over the cut with those in as wide a window inside each band."""
    nearest = int(np.clip(min(len(below), len(above)) // EDGE, 2, NEAREST))
    low, high = below[-nearest:][0], above[:nearest][-1]
    at_cut, reach = (below >= low).sum() + (above <= high).sum(), (high - low) / 2
    inside = (
        median(np.searchsorted(band, band + reach, "right") - np.searchsorted(band, band - reach))
        for band in (below, above)
    )
    return bool(min(inside) > VALLEY * at_cut)
