"""Columns that make misses larger or smaller, beyond what the size of the prediction says."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import special

from reportgen.fit import Fit
from reportgen.fit.absorption import between_variance
from reportgen.spec import Values, Variable
from reportgen.spec.basis import take
from reportgen.spec.seasons import names_in, position_in_cycle

MOST_STRETCHES, BINS, SEEN_ROWS = 2, 8, 20_000
SURE = 0.01  # p-value, allowing for the number of columns
VISIBLE = 0.2  # standard deviation of the rows' factors, below which all ranges hold about as well
SEEN_DAYS = {"hour": 7, "weekday": 42, "month": 700}  # of held-out rows, which tell a cycle from a bad spell
LARGEST = 4.0  # times the usual miss; one wild row makes no wild segment


@dataclass(frozen=True, eq=False)
class Stretch:
    """A factor for each level of a category, or at some `knots` of a number."""

    column: str
    knots: np.ndarray | None
    factors: np.ndarray
    if_unknown: float

    def of(self, values: Values) -> np.ndarray:
        column = values[self.column]
        if self.knots is None:
            return np.append(self.factors, self.if_unknown)[column]
        return np.nan_to_num(np.interp(column, self.knots, self.factors), nan=self.if_unknown)


@dataclass(frozen=True, eq=False)
class SeasonStretch:
    """A factor for each position in a cycle of the date."""

    variable: Variable
    cycle: str
    factors: np.ndarray
    if_unknown: float

    def of(self, values: Values) -> np.ndarray:
        days = values[self.variable.name]
        positions = position_in_cycle(self.variable, np.nan_to_num(days), self.cycle)
        return np.where(np.isnan(days), self.if_unknown, self.factors[positions])


AnyStretch = Stretch | SeasonStretch


@dataclass(frozen=True, eq=False)
class Strata:
    """One way to sort the rows into strata that may miss differently."""

    codes: np.ndarray
    count: int
    with_factors: Callable[[np.ndarray, float], AnyStretch]


def known_of(fit: Fit, rows: np.ndarray) -> Values:
    """Those rows' columns, and their weight: an average of few cases is missed by more."""
    study, values = fit.study, {name: fit.design.column(name)[rows] for name in fit.columns}
    name = study.column_for("weights")
    return values | {name: study.weights[rows]} if name and study.weights is not None else values


def learn_stretches(fit: Fit, values: Values, sizes: np.ndarray) -> tuple[AnyStretch, ...]:
    """`sizes` are those rows' misses, as shares of the usual miss at their prediction."""
    some = np.random.default_rng(0).permutation(len(sizes))[:SEEN_ROWS]  # every nth row may skip a store
    values = take(values, some)
    sizes, found, candidates = sizes[some], list[AnyStretch](), list(_stratifications(fit, values))
    rivals = len(candidates)
    while candidates and len(found) < MOST_STRETCHES and sizes.any():
        sizes = sizes / sizes.mean()
        held = np.minimum(sizes, LARGEST)
        p_values = [_p_value(own.codes, held) for own in candidates]
        best = candidates.pop(int(np.argmin(p_values)))
        codes, count = best.codes, best.count
        factors = _factors(codes, np.minimum(sizes, LARGEST * _factors(codes, held, count)[codes]), count)
        if min(p_values) * rivals > SURE or factors[codes].std() < VISIBLE:
            break
        # An unknown row may be of any stratum, and the noisy ones decide how far 95% of such rows reach.
        found.append(best.with_factors(factors, float(np.mean(factors[codes] ** 3) ** (1 / 3))))
        sizes = sizes / found[-1].of(values)
    return tuple(found)


def _stratifications(fit: Fit, values: Values) -> Iterator[Strata]:
    study = fit.study
    for name, column in values.items():
        variable = fit.recipe.variables.get(name) or Variable(name, "number")
        if name == study.time:
            for cycle, span in SEEN_DAYS.items() if variable.kind == "date" else ():
                if np.ptp(column) >= span:
                    positions = position_in_cycle(variable, column, cycle)
                    yield Strata(positions, len(names_in(cycle)), partial(SeasonStretch, variable, cycle))
        elif not variable.levels:
            codes, knots = _binned(column, by_doubling=name not in fit.recipe.variables)
            yield Strata(codes, len(knots), partial(Stretch, name, knots))
        # The misses of a new date, or of a new group, say nothing of a known one.
        elif name != study.each_period and (name, study.split.kind) != (study.group, "group"):
            yield Strata(column.astype(np.intp), len(variable.levels), partial(Stretch, name, None))


def _binned(values: np.ndarray, by_doubling: bool) -> tuple[np.ndarray, np.ndarray]:
    """Into equal shares of the rows, or for weights, whose few lightest matter most, by each doubling."""
    edges = np.sort(values)[np.arange(1, BINS) * len(values) // BINS]
    codes = np.floor(np.log2(values)) if by_doubling else np.searchsorted(edges, values)
    codes = np.unique(codes, return_inverse=True)[1]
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
