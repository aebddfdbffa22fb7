"""Quick ridge regressions of one column after another on the same growing set of regressors."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import sparse

from reportgen.fit.absorption import between_variance
from reportgen.fit.demeaning import Demeaned
from reportgen.fit.moments import Moments
from reportgen.fit.qr import solve_normal
from reportgen.spec.imputation import Regressors
from reportgen.spec.variables import root_mean_square

MOST_REGRESSORS = 150  # of one regression; the most closely related are taken
# Levels take all that they can, and yet a column that belongs to them keeps its slope across them.
LEVEL_RIDGE = 1e-3
SWEEPS = 3
CHANCE_ERRORS = 2.5


@dataclass(frozen=True)
class Regression:
    places: np.ndarray  # of its regressors
    coefficients: np.ndarray  # on those, standardized
    constant: float
    effects: dict[str, np.ndarray]  # of each group's levels, shrunken
    fitted: np.ndarray  # on all rows
    noise: float
    is_informative: bool


class Auxiliary:
    """It standardizes the regressors in place, and sums their products once for all the regressions."""

    def __init__(self, regressors: Regressors, groups: dict[str, tuple[np.ndarray, int]]) -> None:
        """`groups` has each absorbed column's codes, and its count of levels."""
        self.regressors, self.matrix, self.count = regressors, regressors.matrix, 0
        rows, width = self.matrix.shape
        self.codes = {name: codes.astype(np.intp) for name, (codes, _) in groups.items()}
        self._members = {
            name: sparse.csc_array((np.ones(rows), self.codes[name], np.arange(rows + 1)), (levels, rows))
            for name, (_, levels) in groups.items()
        }
        self.centres, self.scales, self._gram = np.zeros(width), np.ones(width), np.zeros((width, width))
        self._levels = {name: np.zeros((levels, width), order="F") for name, (_, levels) in groups.items()}
        self.take_in()

    def take_in(self) -> slice:
        """The regressors that have been admitted since the last call."""
        new = slice(self.count, count := len(self.regressors.owners))
        self.count, columns = count, self.matrix[:, new]
        self.centres[new] = columns.mean(axis=0)
        columns -= self.centres[new]
        spreads = np.array([root_mean_square(column) for column in columns.T])
        varies = spreads > 1e-14 * np.abs(self.centres[new])
        self.scales[new] = np.where(varies, spreads, 1)
        columns *= varies / self.scales[new]
        self._gram[:count, new] = self.matrix[:, :count].T @ columns
        self._gram[new, :count] = self._gram[:count, new].T
        for name, members in self._members.items():
            self._levels[name][:, new] = members @ columns
        return new

    def made_by(self, name: str, found: Regression) -> np.ndarray:
        """(rows,): the part of a fit that the column's own terms, or its levels, make."""
        if name in self.codes:
            return found.effects[name][self.codes[name]]
        is_own = np.array([name in self.regressors.owners[place] for place in found.places], dtype=bool)
        return self.matrix[:, found.places[is_own]] @ found.coefficients[is_own]

    def moves(self, name: str, to: np.ndarray, rows: slice) -> Iterator[tuple[slice, np.ndarray]]:
        """The span of each term that holds the column, and its move if the column goes `to` that."""
        values = self.regressors.values
        for basis, span in self.regressors.spans.items():
            if name in self.regressors.owners[span.start]:
                own = {part.column: values[part.column][rows] for part in basis.term} | {name: to}
                yield (
                    span,
                    (basis.apply(own) - self.centres[span]) / self.scales[span] - self.matrix[rows, span],
                )

    def regress(self, actual: np.ndarray, without: str = "", favoured: str = "") -> Regression:
        """Within the groups, on the rows where `actual` is known."""
        is_known, owners, matrix = ~np.isnan(actual), self.regressors.owners, self.matrix[:, : self.count]
        effects, y = {name: np.zeros(len(own)) for name, own in self._levels.items()}, actual[is_known]
        if len(y) < 3:
            return Regression(np.zeros(0, int), np.zeros(0), 0.0, effects, np.zeros(len(actual)), 1.0, False)
        centred = np.where(is_known, actual - y.mean(), 0)
        products, names = centred @ matrix, [name for name in self.codes if name != without]
        likeness = np.where([favoured in own for own in owners], np.inf, np.abs(products))
        places = np.array([place for place, own in enumerate(owners) if without not in own], dtype=int)
        places = np.sort(places[np.argsort(-likeness[places], kind="stable")[:MOST_REGRESSORS]])

        moments = self._moments(places, names, centred, products, is_known)
        gram = (Demeaned.of(moments, (LEVEL_RIDGE,) * len(names)) if names else moments).gram
        gram = gram if names else gram - np.outer(gram[0], gram[0]) / gram[0, 0]
        spare = len(y) - 1 - sum(int(np.count_nonzero(sums[:, 0])) - 1 for sums in moments.levels)
        coefficients, variance = _ridge(gram[1:, 1:], len(y), spare)
        fitted = matrix @ np.bincount(places, coefficients, self.count)
        constant = float(np.mean(y - fitted[is_known]))
        left = y - fitted[is_known] - constant
        for name in names * (SWEEPS if len(names) > 1 else 1):
            codes, levels = self.codes[name][is_known], len(effects[name])
            left += effects[name][codes]
            effects[name] = shrunken(
                np.bincount(codes, left, levels), np.bincount(codes, None, levels), variance
            )
            left -= effects[name][codes]
        fitted += constant + sum(effects[name][self.codes[name]] for name in names)
        by_chance = CHANCE_ERRORS * (2 * (len(y) - spare + len(places))) ** 0.5 / len(y)
        is_informative = bool(variance < (1 - by_chance) * y.var())
        return Regression(
            places, coefficients, constant, effects, fitted, max(variance, left.var()) ** 0.5, is_informative
        )

    def _moments(
        self, places: np.ndarray, names: list[str], y: np.ndarray, products: np.ndarray, is_known: np.ndarray
    ) -> Moments:
        """Of [1 X y] on the known rows: the sums of all rows, less those of the others, where y is zero."""
        blanks, weights = np.flatnonzero(~is_known), 1.0 * is_known
        blank = self.matrix.T[np.ix_(places, blanks)].T
        gram = np.zeros((len(places) + 2,) * 2)
        gram[1:-1, 1:-1] = self._gram[np.ix_(places, places)] - blank.T @ blank
        gram[0, :-1] = gram[:-1, 0] = weights.sum(), *-blank.sum(axis=0)
        gram[-1, 1:] = gram[1:, -1] = *products[places], y @ y
        members = [self._members[name] for name in names]
        levels = tuple(
            np.column_stack([own @ weights, self._levels[name][:, places] - own[:, blanks] @ blank, own @ y])
            for name, own in zip(names, members, strict=True)
        )
        pairs = tuple(((a * weights) @ b.T).tocsr() for a, b in combinations(members, 2))
        return Moments(len(y) - len(blanks), gram, levels, pairs)


def _ridge(gram: np.ndarray, rows: int, spare: int) -> tuple[np.ndarray, float]:
    """The coefficients, under a prior as wide as a first fit shows them to be, and the residual variance."""
    cross, right, total = gram[:-1, :-1], gram[:-1, -1], max(gram[-1, -1], 1e-300)
    width, usual = len(right), np.diag(np.abs(np.diag(cross)) / rows + 1e-7)
    if not width:
        return right, total / max(spare, 1)
    share = 0.5  # of the variance that is noise
    if spare > 1.2 * width + 2:
        missed = total - solve_normal(cross + 1e-3 * usual, right) @ right
        share = float(np.clip(missed / (spare - width) / (total / spare), 1e-6, 1))
    strength = width * share / max(1 - share, 0.02)
    return solve_normal(cross + strength * usual, right), share * total / max(spare, 1)


def shrunken(totals: np.ndarray, counts: np.ndarray, variance: float) -> np.ndarray:
    """Each level's average, drawn towards zero as far as its noise calls for."""
    seen, variance = counts > 0, max(variance, 1e-12)
    between = between_variance(totals[seen] / counts[seen], variance / counts[seen]) if seen.any() else 0
    return totals * between / (counts * between + variance)
