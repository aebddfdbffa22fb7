"""Estimates of blanks, from the model's other terms and groups.

Whatever an estimate misses of a term's relation to its column would be credited to that term. So each column
with blanks has an equation in the model's own terms: first those of whole columns, then those of each number
as its turn has filled it. Last, what a row knows of later columns corrects the earlier estimates.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from reportgen.spec.basis import Basis, Values, estimates_key, take
from reportgen.spec.sources import Source

BLOCK_CELLS = 1_000_000


@dataclass(frozen=True, eq=False)
class Equation:
    """It works in units of `spread` about the column's centre.

    No value of a category, or of a number with a curve, a season or a partner, stands for its average effect.
    So a last equation estimates that effect itself, as a score.
    """

    own: Source  # a category's level is that of its blanks
    spread: float
    is_score: bool = False
    places: tuple[int, ...] = ()  # the columns of `Regressors.matrix` that it draws on
    coefficients: tuple[float, ...] = ()
    constant: float = 0.0
    effects: tuple[np.ndarray, ...] = ()  # (levels,) for each absorbed column
    slopes: tuple[float, ...] = ()  # on each earlier number
    noise: float = 1.0  # standard deviation of what it misses

    def is_blank(self, values: Values) -> np.ndarray:
        column = values[self.own.column]
        return np.isnan(column) if self.own.level is None else column == self.own.level

    def known(self, values: Values) -> np.ndarray:
        """(rows,), with NaN for a blank. A score is never known."""
        own, column = self.own, values[self.own.column]
        return (
            np.full(len(column), np.nan)
            if self.is_score
            else (np.clip(column, own.low, own.high) - own.centre) / self.spread
        )

    def expected(self, matrix: np.ndarray, groups: Sequence[np.ndarray]) -> np.ndarray:
        expected = np.full(len(matrix), self.constant)
        for place, coefficient in zip(self.places, self.coefficients, strict=True):
            expected += coefficient * matrix[:, place]
        return expected + sum(
            np.append(own, 0)[codes] for own, codes in zip(self.effects, groups, strict=True)
        )

    def in_own_units(self, estimates: np.ndarray) -> np.ndarray:
        return np.clip(self.own.centre + self.spread * estimates, self.own.low, self.own.high)


class Regressors:
    """Some rows' columns for the equations to draw on. A number's own come in once it is filled."""

    def __init__(
        self, bases: Sequence[Basis], gapped: Sequence[str], flagged: Sequence[str], values: Values
    ) -> None:
        self.values, self._gapped = dict(values), set(gapped)
        self._waiting = [basis for basis in bases if basis.term[0].function != "blank"]
        width = len(flagged) + sum(len(basis.slots) for basis in self._waiting)
        self.matrix = np.empty((len(values[(*gapped, *values)[0]]), width), order="F")
        self.owners: list[set[str]] = [{name} for name in flagged]  # of each column that has come in
        self.spans: dict[Basis, slice] = {}
        for place, name in enumerate(flagged):
            self.matrix[:, place] = np.isnan(values[name])
        self._add_ready()

    def admit(self, equation: Equation, expected: np.ndarray) -> None:
        if not equation.is_score:
            column = self.values[name := equation.own.column]
            self.values[name] = np.where(np.isnan(column), equation.in_own_units(expected), column)
            self._gapped.remove(name)
            self._add_ready()

    def _add_ready(self) -> None:
        bases, self._waiting = self._waiting, []
        for basis in bases:
            if not self._gapped.isdisjoint(owners := {part.column for part in basis.term}):
                self._waiting.append(basis)
                continue
            self.spans[basis] = span = slice(len(self.owners), len(self.owners) + len(basis.slots))
            self.matrix[:, span] = basis.apply(self.values)
            self.owners += [owners] * len(basis.slots)


@dataclass(frozen=True, eq=False)
class Imputation:
    equations: tuple[Equation, ...] = ()  # numbers from the fewest blanks to the most, and then scores
    flagged: tuple[str, ...] = ()  # the numbers whose being blank informs the others
    absorbed: tuple[str, ...] = ()
    ends: dict[str, tuple[float, float]] = field(default_factory=dict)  # of the numbers with extreme values

    @cached_property
    def explained(self) -> dict[str, float]:
        """Of each column's variance, in a row that has no other blank."""
        if not self.equations:
            return {}
        left = {own.own.column: own.noise**2 for own in self.equations}
        left |= zip(self.numbers, (1 / np.diag(self._precision)).tolist(), strict=True)
        return {name: max(1 - share, 0) for name, share in left.items()}

    @cached_property
    def numbers(self) -> list[str]:
        return [own.own.column for own in self.equations if not own.is_score]

    def fill(self, bases: Sequence[Basis], values: Values) -> dict[str, np.ndarray]:
        """The estimates of each column's blanks, and each number with none left."""
        if not self.equations:
            return {}
        blanks, count = np.array([own.is_blank(values) for own in self.equations]), len(self.numbers)
        estimates = np.full(blanks.shape, np.nan)
        for rows in self.blocks(bases, np.flatnonzero(blanks.any(axis=0))):
            expected, surprises = self.in_turn(bases, take(values, rows))
            moves = self._corrections(np.nan_to_num(surprises[:count]), blanks[:count, rows])
            expected += np.vstack([moves, self._slopes[count:] @ moves])
            estimates[:, rows] = np.where(blanks[:, rows], np.nan_to_num(expected), np.nan)
        found = {}
        for equation, is_blank, own in zip(self.equations, blanks, estimates, strict=True):
            name = equation.own.column
            found[estimates_key(name)] = own = equation.in_own_units(own)
            if equation.own.level is None:  # beside a score, the column's terms have no say in the blank rows
                found[name] = np.where(
                    is_blank, equation.own.centre if equation.is_score else own, values[name]
                )
        return found

    def held(self, values: Values) -> Values:
        """One slip must not set an equation's slope."""
        return {**values, **{name: values[name].clip(*ends) for name, ends in self.ends.items()}}

    @staticmethod
    def blocks(bases: Sequence[Basis], rows: np.ndarray) -> list[np.ndarray]:
        size = max(BLOCK_CELLS // (1 + sum(len(basis.slots) for basis in bases)), 5000)
        return [rows[start : start + size] for start in range(0, len(rows), size)]

    def in_turn(self, bases: Sequence[Basis], values: Values) -> tuple[np.ndarray, np.ndarray]:
        """(equations, rows) twice: what each equation expects, and by how much the known values pass that."""
        values = self.held(values)
        regressors, groups = (
            Regressors(bases, self.numbers, self.flagged, values),
            [values[n] for n in self.absorbed],
        )
        expected = np.empty((len(self.equations), len(regressors.matrix)))
        for equation, own in zip(self.equations, expected, strict=True):
            own[:] = equation.expected(regressors.matrix, groups)
            regressors.admit(equation, own)
        return expected, np.array([own.known(values) for own in self.equations]) - expected

    def _corrections(self, surprises: np.ndarray, blanks: np.ndarray) -> np.ndarray:
        """The moves of a row's blanks that make its known values least surprising."""
        pulls, moves = -(surprises.T / self._noises) @ self._whitening, np.zeros(blanks.shape)
        counts = blanks.sum(axis=0)
        for count in np.unique(counts[counts > 0]).tolist():
            alike = np.flatnonzero(counts == count)
            for rows in np.array_split(alike, 1 + len(alike) * count**2 // BLOCK_CELLS):
                places = np.nonzero(blanks[:, rows].T)[1].reshape(-1, count)
                precision = self._precision[places[:, :, None], places[:, None]]
                solved = np.linalg.solve(precision, pulls[rows[:, None], places][:, :, None])
                moves[places, rows[:, None]] = solved[:, :, 0]
        return moves

    @cached_property
    def _slopes(self) -> np.ndarray:
        """(equations, numbers)."""
        return np.array(
            [np.pad(own.slopes, (0, len(self.numbers) - len(own.slopes))) for own in self.equations]
        )

    @cached_property
    def _noises(self) -> np.ndarray:
        return np.array([own.noise for own in self.equations if not own.is_score])

    @cached_property
    def _whitening(self) -> np.ndarray:
        """(numbers, numbers): turns their departures into independent surprises of variance 1."""
        count = len(self.numbers)
        return (np.eye(count) - self._slopes[:count]) / self._noises[:, None]

    @cached_property
    def _precision(self) -> np.ndarray:
        return self._whitening.T @ self._whitening
