"""Propose formulas for the target: sums, products, sums of products and their reciprocals, then ratios."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import combinations, permutations

import numpy as np

from reportgen.leaks.columns import Columns
from reportgen.leaks.formula import Formula, Monomial, Sum, add_up, multiply_out, tidy, times
from reportgen.leaks.measures import FEWEST_ROWS, NEGLIGIBLE, commonest, median, present, spread
from reportgen.leaks.ratios import likeliest_divisor
from reportgen.leaks.sparse import Fit, pursue, robust_fit

MOST_PARTS = 60  # a year of weeks
MOST_FACTORS = 12  # with room for honest drivers, which are picked first and dropped later
MOST_MIXED_TERMS = 5  # with more, products of columns can imitate any smooth curve
MIXED_COLUMNS = 7  # the columns whose products and ratios are tried
MIXED_ROWS = 300
TIGHT = 0.25  # a fit that typically misses by more of the spread than this is not worth judging
UNIT_SLACK = 0.15  # an absent part pulls the weights of the others this far from 1
FAR_OUT = 4.0  # a row more spreads than this from the middle is scaled down, so that it cannot steer a fit


class Proposals:
    """Candidate formulas over `names`, simplest first. They are guesses until judged."""

    def __init__(self, columns: Columns, names: Sequence[str]) -> None:
        y = columns.sample[columns.target]
        piled = np.flatnonzero(y == commonest(y))
        # A pile of equal targets, such as zeros, would be fitted exactly by a constant.
        rows = np.delete(np.arange(len(y)), piled[(len(y) - len(piled)) // 10 + 1 :])
        rows = np.random.default_rng(columns.seed).permutation(rows)
        self.y = y[rows]
        sizes = {name: spread(columns.sample[name][rows]) for name in names if not columns.is_text(name)}
        self.x = {name: columns.sample[name][rows] for name, size in sizes.items() if size > 0}
        self.numbers = [name for name in self.x if columns.is_number(name)]
        distances = [np.abs(x - median(present(x))) / sizes[name] for name, x in self.x.items()]
        farthest = np.fmax.reduce([np.abs(self.y - median(self.y)) / spread(self.y), *distances])
        self.weights = 1 / np.fmax(farthest / FAR_OUT, 1) ** 2
        self.leads: list[str] = []  # the columns that mattered in the fits so far
        self.product: tuple[tuple[Sum, int], ...] = ()  # the nearest plain product, a start for mixtures

    def __iter__(self) -> Iterator[Formula]:
        yield from self.sums()
        if len(self.numbers) > 1:
            yield from self._products()
            yield from self._mixtures(1)
            yield from self._mixtures(-1)
            yield from self._ratios()

    def sums(self) -> Iterator[Formula]:
        if len(self.x) > 1:
            yield from self._sums(blank_is_zero=False)
            if any(np.isnan(x).any() for x in self.x.values()):
                yield from self._sums(blank_is_zero=True)

    def _note(self, names: Sequence[Sequence[str]], fit: Fit) -> None:
        clearest = np.argsort(-np.abs(fit.slopes / fit.errors))[: MIXED_COLUMNS - 2]
        self.leads += [name for i in clearest for name in names[i] if name in self.numbers]

    def _sums(self, blank_is_zero: bool) -> Iterator[Formula]:
        x = {name: np.nan_to_num(values) for name, values in self.x.items()} if blank_is_zero else self.x
        fit = pursue(self.y, self.weights, lambda _: list(x), x.__getitem__, MOST_PARTS)
        if fit is None:
            return
        self._note([[name] for name in fit.items], fit)
        if fit.miss > TIGHT:
            return
        if terms := self._whole_parts(x, fit):
            yield Formula.sum(terms, blank_is_zero)
        monomials: list[Monomial] = [((name, 1),) for name in fit.items]
        for terms in _weighted(fit, monomials, np.array([x[name] for name in fit.items]), self.y):
            yield Formula.sum(terms, blank_is_zero)

    def _whole_parts(self, x: dict[str, np.ndarray], fit: Fit[str]) -> Sum:
        """The parts with a weight of ±1. They nearly add up even when a small one is absent."""
        slopes = zip(fit.items, fit.slopes, strict=True)
        signs = {name: float(np.sign(slope)) for name, slope in slopes if abs(abs(slope) - 1) < UNIT_SLACK}
        if not signs:
            return ()
        rest = self.y - sum(sign * x[name] for name, sign in signs.items())
        for name in x:  # a part that is 0 on most rows, which the robust fit took for bad rows
            paid = np.isfinite(rest + x[name]) & (x[name] != 0)
            if name not in signs and FEWEST_ROWS <= paid.sum() <= len(rest) / 2:
                ratios = (rest[paid] - median(present(rest))) / x[name][paid]
                sign = 1.0 if median(ratios) > 0 else -1.0
                if median(np.abs(ratios - sign)) < UNIT_SLACK:
                    signs[name], rest = sign, rest - sign * x[name]
        rest = present(rest)
        constant = tidy(median(rest), (spread(rest) + NEGLIGIBLE * spread(self.y)) / 2, fractions=False)
        return (*((sign, ((name, 1),)) for name, sign in signs.items()), (constant, ()))

    def _products(self) -> Iterator[Formula]:
        """A product is a sum of logarithms. A rate may enter as 1 − rate or 1 + rate."""
        plain: list[Sum] = [((1.0, ((name, 1),)),) for name in self.numbers]
        fractions = [name for name in self.numbers if np.abs(present(self.x[name])).max() < 1]

        @cache
        def logarithm(factor: Sum) -> np.ndarray:
            return np.log(np.abs(add_up(factor, self.x.__getitem__)))

        def offer(fit: Fit[Sum] | None) -> list[Sum]:
            used = [factor[-1][1][0][0] for factor in fit.items] if fit else []
            rates = dict.fromkeys(self._pool(used, fit, 2 * MIXED_COLUMNS) + fractions[: 2 * MIXED_COLUMNS])
            return plain + [factor for name in rates for factor in _rate_factors(name, self.x[name])]

        fit = pursue(np.log(np.abs(self.y)), self.weights, offer, logarithm, MOST_FACTORS)
        if fit is None:
            return
        self._note([[factor[-1][1][0][0]] for factor in fit.items], fit)
        factors = tuple((item, round(s)) for item, s in zip(fit.items, fit.slopes, strict=True) if round(s))
        if not factors or max(abs(power) for _, power in factors) > 3:
            return
        self.product = factors
        without_rates = tuple(factor for factor in factors if len(factor[0]) == 1)
        for kept in filter(None, dict.fromkeys([without_rates, factors] if fit.miss <= TIGHT else [])):
            ratios = present(self.y / Formula(1.0, kept).evaluate(self.x.__getitem__))
            if len(ratios) and (scale := median(ratios)):
                for allowance in (min(spread(ratios / scale), 0.002) + NEGLIGIBLE / 2, 1e-9):
                    yield Formula(tidy(scale, allowance * abs(scale)), kept)

    def _mixtures(self, power: int) -> Iterator[Formula]:
        """Sums of products for the target or, with `power` −1, for its reciprocal: a ÷ (a + b)."""
        y, x = self.y[:MIXED_ROWS] ** power, {name: self.x[name][:MIXED_ROWS] for name in self.numbers}
        if power < 0 and y.min() < 0:
            return
        divisors = {name for name in x if not (x[name] < 0).any() and (x[name] == 0).mean() < 0.2}

        # Any power of a column with two values is only the column again.
        flags = {name for name in x if len(np.unique(present(x[name]))) <= 2}

        hunch = _expand(self.product, power)

        def is_allowed(name: str, own: int) -> bool:
            return own == 1 or (name not in flags and abs(own) <= 2 and (own > 0 or name in divisors))

        @cache
        def value(monomial: Monomial) -> np.ndarray:
            return multiply_out(monomial, x.__getitem__)

        def offer(fit: Fit[Monomial] | None) -> list[Monomial]:
            chosen = fit.items if fit else hunch
            pool = self._pool([name for monomial in chosen for name, _ in monomial], fit, MIXED_COLUMNS)
            offered: list[Monomial] = [((name, 1),) for name in pool]
            offered += [times(((a, 1),), ((b, 1),)) for a, b in combinations(pool, 2)]
            offered += [times(((a, 1),), ((b, -1),)) for a, b in permutations(pool, 2)]
            offered += [times(m, ((name, step),)) for m in [(), *chosen] for name in pool for step in (1, -1)]
            allowed = (m for m in offered + chosen if all(is_allowed(*factor) for factor in m))
            return sorted(
                filter(None, dict.fromkeys(allowed)), key=lambda monomial: (len(monomial), monomial)
            )

        weights = self.weights[:MIXED_ROWS]
        if power < 0:  # a target near 0 has a huge reciprocal, with a huge rounding error
            weights = weights / np.fmax(y / median(y), 1) ** 4
        fit = pursue(y, weights, offer, value, 2 * MOST_MIXED_TERMS, hunch)
        if fit is None or fit.miss > TIGHT:
            return
        fit = _prune(fit, np.array([value(item) for item in fit.items]), y, weights)
        if len(fit.items) <= MOST_MIXED_TERMS:
            for terms in _weighted(fit, fit.items, np.array([value(item) for item in fit.items]), y):
                if _is_written(terms):
                    yield Formula.sum(terms) if power > 0 else _reciprocal(terms)

    def _ratios(self) -> Iterator[Formula]:
        names = self._pool([], None, 2 * MIXED_COLUMNS)
        x = {name: self.x[name][:MIXED_ROWS] for name in names}
        if (divisor := likeliest_divisor(self.y[:MIXED_ROWS], x, names)) is None:
            return
        above = self.y * add_up(divisor, self.x.__getitem__)
        fit = pursue(above, self.weights, lambda _: names, self.x.__getitem__, MOST_MIXED_TERMS)
        if fit and fit.miss <= TIGHT:
            monomials: list[Monomial] = [((name, 1),) for name in fit.items]
            for terms in _weighted(fit, monomials, np.array([self.x[name] for name in fit.items]), above):
                if _is_written(terms):
                    yield Formula(1.0, ((terms, 1), (divisor, -1)))

    def _pool(self, used: list[str], fit: Fit | None, size: int) -> list[str]:
        """The columns in use, then those that best follow what is still missed."""
        if len(self.numbers) <= size:
            return self.numbers
        if fit is None:
            return list(dict.fromkeys([*used, *reversed(self.leads), *self.numbers]))[:size]
        rows = np.flatnonzero(fit.weights)
        x, weights = np.array([self.x[name][rows] for name in self.numbers]), fit.weights[rows]
        x = np.nan_to_num(x - (np.nan_to_num(x) @ weights / (np.isfinite(x) @ weights))[:, None])
        follows = np.nan_to_num(np.abs(x @ (weights * fit.misses[rows])) / np.sqrt(x**2 @ weights))
        best = [self.numbers[i] for i in np.argsort(-follows)[:size]]
        kept = list(dict.fromkeys(used))[:size]
        return list(dict.fromkeys([*kept, *best[:2], *self.leads, *best]))[: max(size, len(kept) + 2)]


def _rate_factors(name: str, x: np.ndarray) -> list[Sum]:
    """1 ± x for a column that could be a fraction, and 100 ± x for one that could be a percentage."""
    typical = median(present(np.abs(x)))
    wholes = [whole for whole in (1.0, 100.0) if typical < whole < 300 * spread(x)]
    return [((whole, ()), (sign, ((name, 1),))) for whole in wholes for sign in (-1.0, 1.0)]


def _expand(factors: tuple[tuple[Sum, int], ...], sign: int) -> list[Monomial]:
    """The terms of a product, or of its reciprocal, once its brackets are multiplied out."""
    monomials: list[Monomial] = [()]
    for terms, power in factors:
        if len(terms) == 1 or sign * power == 1:
            monomials = [times(monomial, own, sign * power) for monomial in monomials for _, own in terms]
    return monomials[: 2 * MOST_MIXED_TERMS]


def _is_written(terms: Sum) -> bool:
    """People write round weights. With free ones, a few powers of a column imitate any curve."""
    sizes = {abs(weight) for weight, monomial in terms if monomial}
    return (
        len(
            {
                f"{size:.3e}"
                for size in sizes
                if tidy(size, 5e-4 * size) != size and float(f"{size:.2e}") != size
            }
        )
        <= 1
    )


def _prune(fit: Fit[Monomial], values: np.ndarray, y: np.ndarray, weights: np.ndarray) -> Fit[Monomial]:
    """Drop the terms that only fit the rounding."""
    kept = np.flatnonzero(np.abs(fit.slopes / fit.errors) > 10)
    if len(kept) == len(fit.items):
        return fit
    shorter = robust_fit([fit.items[i] for i in kept], values[kept], y, weights, fit.weights)
    return shorter if shorter and shorter.miss < 1.5 * fit.miss else fit


def _weighted(fit: Fit, monomials: list[Monomial], values: np.ndarray, y: np.ndarray) -> Iterator[Sum]:
    """The fitted sum with round weights, then with the weights as fitted."""
    for errors in (5, 0):
        pairs = zip(fit.slopes, fit.errors, strict=True)
        slopes = [tidy(slope, errors * error + 1e-8 * abs(slope)) for slope, error in pairs]
        rest = present(y - np.array(slopes) @ values)
        middle = median(rest)
        near = rest[np.abs(rest - middle) <= 3 * median(np.abs(rest - middle))]
        constant = tidy(near.mean(), (near.std() + NEGLIGIBLE * spread(y)) * errors / 10, fractions=False)
        if any(slopes):
            yield tuple(term for term in [*zip(slopes, monomials, strict=True), (constant, ())] if term[0])


def _reciprocal(terms: Sum) -> Formula:
    """1 ÷ (1 + b ÷ a) as a ÷ (a + b)."""
    divisors = {name: -power for _, monomial in terms for name, power in monomial if power < 0}
    top: Monomial = tuple(sorted(divisors.items()))
    bottom = tuple((weight, times(monomial, top)) for weight, monomial in reversed(terms))
    return Formula(1.0, ((((1.0, top),), 1), (bottom, -1)))
