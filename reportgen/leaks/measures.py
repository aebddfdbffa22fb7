"""Small measures that blanks, ties and a few bad rows do not upset."""

from dataclasses import dataclass

import numpy as np

NEGLIGIBLE = 1e-4  # of the spread: covers single precision and values cut to six digits
COARSEST_ROUNDING = 0.05  # of the spread: any coarser, and honest noise would pass for rounding
ROUNDING_SLACK = 1.2  # a fitted line is itself a little off
FEWEST_ROWS = 8  # below this, even an exact match can be chance


def quantile(values: np.ndarray, share: float) -> float:
    """The nearest order statistic of values with no blanks; several times quicker than `np.quantile`."""
    place = round(share * (len(values) - 1))
    return float(np.partition(values, place)[place])


def median(values: np.ndarray) -> float:
    return quantile(values, 0.5)


def present(values: np.ndarray) -> np.ndarray:
    return values[np.isfinite(values)]


def commonest(values: np.ndarray) -> float:
    levels, counts = np.unique(values, return_counts=True)
    return float(levels[counts.argmax()])


def spread(values: np.ndarray) -> float:
    """Like a standard deviation, but blind to outliers and to a pile of equal values."""
    values = present(values)
    if not len(values):
        return 0.0
    distances = np.abs(values - median(values))
    return quantile(distances[distances > 0], 0.68) if distances.any() else 0.0


def rounding_unit(values: np.ndarray) -> float:
    """The largest power of ten that divides nearly every value; 0 when they are not rounded."""
    values = present(values)
    values = np.abs(values[values != 0][:200])
    if not len(values):
        return 0.0
    units = 10.0 ** (np.floor(np.log10(median(values))) - np.arange(12))
    steps = values / units[:, None]
    # The allowance grows with the value because 3.1 kept in single precision reads 3.0999999.
    whole = np.abs(steps - steps.round()) <= np.minimum(2e-7 * steps, 0.02)
    divides = whole.mean(axis=1) >= 0.9
    return float(units[divides.argmax()]) if divides.any() else 0.0


def correlation(a: np.ndarray, b: np.ndarray) -> float:
    """On the rows where both are present; 0 when either is constant."""
    both = np.isfinite(a) & np.isfinite(b)
    if both.sum() < 3:
        return 0.0
    a, b = a[both], b[both]
    a, b = a - a.mean(), b - b.mean()
    size = np.sqrt(a @ a) * np.sqrt(b @ b)
    return float(np.clip(a @ b / size, -1, 1)) if 0 < size < np.inf else 0.0


def ranks(values: np.ndarray) -> np.ndarray:
    """Ranks from 1, with ties given their average."""
    _, level, counts = np.unique(values, return_inverse=True, return_counts=True)
    return (counts.cumsum() - (counts - 1) / 2)[level]


def level_means(levels: np.ndarray, y: np.ndarray) -> np.ndarray:
    """For each row, the mean of `y` over the rows of its level."""
    level = np.unique(levels, return_inverse=True)[1]
    return (np.bincount(level, y) / np.bincount(level))[level]


def explained_by(estimate: np.ndarray, y: np.ndarray) -> float:
    misses, centred = y - estimate, y - y.mean()
    return float(np.clip(np.nan_to_num(1 - (misses @ misses) / (centred @ centred)), 0, 1))


@dataclass(frozen=True)
class Line:
    """`x = slope × source + intercept`, within `tolerance`."""

    slope: float
    intercept: float
    tolerance: float

    def misses(self, source: np.ndarray, x: np.ndarray) -> np.ndarray:
        return x - self.slope * source - self.intercept

    def share(self, source: np.ndarray, x: np.ndarray) -> tuple[float, int]:
        """The share of rows on the line, and how many rows were compared."""
        misses = present(self.misses(source, x))
        return float((np.abs(misses) <= self.tolerance).sum() / max(len(misses), 1)), len(misses)


def fit_line(source: np.ndarray, x: np.ndarray, rounding: float = 0.0, source_rounding: float = 0.0) -> Line:
    """The line through most rows. Its tolerance is what rounding to the two units can cause."""
    both = np.isfinite(source) & np.isfinite(x)
    source, first = np.unique(source[both], return_index=True)  # a pile of equal rows counts once
    x, half = x[both][first], len(source) // 2
    if not half:
        return Line(0.0, 0.0, -1.0)
    slope = median((x[-half:] - x[:half]) / (source[-half:] - source[:half]))
    intercept = median(x - slope * source)
    misses = np.abs(x - slope * source - intercept)
    good = misses <= 3 * quantile(misses, 0.7)
    if good.sum() > 2:
        centred = source[good] - source[good].mean()
        slope = float(centred @ x[good] / (centred @ centred))
        intercept = float(x[good].mean() - slope * source[good].mean())
    size = abs(slope) * spread(source)
    allowed = ROUNDING_SLACK * (rounding + abs(slope) * source_rounding) / 2
    tolerance = max(min(allowed, COARSEST_ROUNDING * size), NEGLIGIBLE * size)
    return Line(slope, intercept, tolerance if size > 0 else -1.0)
