"""Columns that make misses larger or smaller, beyond what the size of the prediction says."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from reportgen.fit import Fit
from reportgen.fit.absorption import between_variance
from reportgen.spec import Values

MOST_STRETCHES, BINS, SEEN_ROWS = 2, 8, 20_000
SURE = 0.01  # p-value, allowing for the number of columns
VISIBLE = 0.2  # standard deviation of the rows' factors, below which all ranges hold about as well
LARGEST = 4.0  # times the usual miss; one wild row makes no wild segment


@dataclass(frozen=True, eq=False)
class Stretch:
    """A factor for each level of a category, or at some `knots` of a number."""

    column: str
    knots: np.ndarray | None
    factors: np.ndarray

    def of(self, values: Values) -> np.ndarray:
        column = values[self.column]
        if self.knots is None:
            return np.append(self.factors, 1)[column]
        return np.nan_to_num(np.interp(column, self.knots, self.factors), nan=1)


def learn_stretches(fit: Fit, rows: np.ndarray, sizes: np.ndarray) -> tuple[Stretch, ...]:
    """`sizes` are those rows' misses, as shares of the usual miss at their prediction."""
    some, study = slice(None, None, 1 + len(rows) // SEEN_ROWS), fit.study
    names = [name for name in fit.columns if name not in (study.time, *fit.spec.absorbed)]
    values = {name: fit.design.values[name][fit.design.positions[rows[some]]] for name in names}
    sizes, found = sizes[some], list[Stretch]()
    coded = {name: _coded(values[name], len(fit.recipe.variables[name].levels)) for name in names}
    while coded and len(found) < MOST_STRETCHES and sizes.any():
        sizes = sizes / sizes.mean()
        held = np.minimum(sizes, LARGEST)
        p_values = {name: _p_value(codes, held) for name, (codes, _) in coded.items()}
        codes, knots = coded.pop(name := min(p_values, key=p_values.__getitem__))
        levels = len(fit.recipe.variables[name].levels)
        factors = _factors(codes, np.minimum(sizes, LARGEST * _factors(codes, held, levels)[codes]), levels)
        if p_values[name] * len(names) > SURE or factors[codes].std() < VISIBLE:
            break
        found.append(Stretch(name, knots, factors))
        sizes = sizes / found[-1].of(values)
    return tuple(found)


def _coded(values: np.ndarray, levels: int) -> tuple[np.ndarray, np.ndarray | None]:
    if levels:
        return values.astype(np.intp), None
    codes = np.searchsorted(np.sort(values)[np.arange(1, BINS) * len(values) // BINS], values)
    codes = (np.cumsum(np.bincount(codes) > 0) - 1)[codes]
    return codes, np.bincount(codes, values) / np.bincount(codes)


def _p_value(codes: np.ndarray, sizes: np.ndarray) -> float:
    counts, totals = np.bincount(codes), np.bincount(codes, sizes - sizes.mean())
    between, df = np.sum(totals**2 / np.maximum(counts, 1)) / (sizes.var() or 1), np.count_nonzero(counts) - 1
    return float(special.chdtrc(df, between)) if df else 1.0


def _factors(codes: np.ndarray, sizes: np.ndarray, levels: int) -> np.ndarray:
    """Each level's average size, shrunken towards that of all."""
    counts, totals = np.bincount(codes, minlength=levels), np.bincount(codes, sizes / sizes.mean(), levels)
    seen = counts > 0
    noise = np.var(sizes / sizes.mean() / np.maximum(totals / np.maximum(counts, 1), 0.1)[codes])
    prior = max(noise / max(between_variance(totals[seen] / counts[seen] - 1, noise / counts[seen]), 1e-9), 4)
    return (totals + prior) / (counts + prior)
