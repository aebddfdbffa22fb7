"""Bins frozen at training time, and the population stability index against them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from reportgen.spec.variables import glance

BINS = 10
PSI_NOTE, PSI_WARNING = 0.1, 0.25  # the customary limits, applied to the PSI beyond chance
WINDOW_DAYS, MIN_ROWS = 30, 10  # the least that is compared with the training rows
DRAWS = 400  # simulated samples that show what chance alone gives


@dataclass(frozen=True)
class Bins:
    """Training rows per bin. The last bin holds a number's blanks or a category's new levels."""

    edges: Sequence[float] | None  # None for a category, whose bins are its levels
    counts: Sequence[int]

    @classmethod
    def of_numbers(cls, values: np.ndarray) -> "Bins":
        known = glance(values[np.isfinite(values)])
        cuts = np.unique(np.quantile(known, np.arange(1, BINS) / BINS, method="lower"))
        # A cut lies between two values, so that a tied value is a bin of its own and no row's value is kept.
        distinct = np.unique(known)
        above = np.clip(np.searchsorted(distinct, cuts, side="right"), 1, max(len(distinct) - 1, 1))
        edges = np.unique(distinct[above - 1] / 2 + distinct[above] / 2).tolist() if len(distinct) > 1 else []
        return cls(edges, cls(edges, [0] * (len(edges) + 2)).count(values).tolist())

    @classmethod
    def of_levels(cls, codes: np.ndarray, levels: int) -> "Bins":
        return cls(None, cls(None, [0] * (levels + 1)).count(codes).tolist())

    @classmethod
    def of_groups(cls, codes: np.ndarray) -> "Bins":
        """Known levels and new ones. By Good and Turing, a new one is as likely as one that was seen once."""
        once = int(np.sum(np.bincount(codes) == 1))
        return cls(None, [len(codes) - once, once])

    def count(self, values: np.ndarray) -> np.ndarray:
        last = len(self.counts) - 1
        if self.edges is None:
            return np.bincount(np.where(values < 0, last, values), minlength=last + 1)
        return np.bincount(
            np.where(np.isfinite(values), np.searchsorted(self.edges, values), last), minlength=last + 1
        )

    def psi(self, counts: np.ndarray) -> float:
        return float(_psi(np.array(self.counts), counts))

    def always_drifts(self, windows: list[np.ndarray]) -> bool:
        """Whether these windows of the training rows' own values differ from the whole as a rule."""
        rows = round(float(np.mean([len(own) for own in windows])))
        usual, unusual = self.chance(rows, 0.001, seed=0)
        excess = np.median([self.psi(self.count(own)) for own in windows]) - usual
        return bool(excess > max(PSI_NOTE, (unusual - usual) / len(windows) ** 0.5))

    def chance(self, rows: int, surprise: float, seed: int) -> tuple[float, float]:
        """The PSI that so many rows of the same source give on average, and exceed with `surprise`."""
        rng, total = np.random.default_rng(seed), sum(self.counts)
        shares = np.array(self.counts) / total
        draws = _psi(rng.multinomial(total, shares, DRAWS), rng.multinomial(rows, shares, DRAWS))
        mean, variance = float(draws.mean()), float(draws.var())
        if not variance:
            return mean, mean
        return mean, float(special.gammainccinv(mean**2 / variance, surprise) * variance / mean)


def _psi(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    # An empty bin counts as half a row of the smaller sample, which keeps the logarithm finite.
    floor = 0.5 / np.minimum(before.sum(axis=-1), after.sum(axis=-1))[..., None]
    old, new = (np.maximum(counts / counts.sum(axis=-1, keepdims=True), floor) for counts in (before, after))
    return np.sum((new - old) * np.log(new / old), axis=-1)
