"""Search the residuals for what the model misses: curves, codes, interactions and a trend."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Literal

import numpy as np
from scipy import special

from reportgen.design import Part, Term
from reportgen.fit.effects import Driver
from reportgen.fit.ols import Fit
from reportgen.fit.triangles import triangle

CURVE_COLUMNS = 25
INTERACTION_COLUMNS = 6
INTERACTION_LEVELS = 12
CODE_VALUES = 31  # whole numbers with more values than a month has days are quantities
SURPRISE = 0.01  # chance, for each kind, of finding a pattern in sound data
SIMPLER = 0.02  # a richer shape must cut this much more of the RMSE to be preferred
WORTH_NOTING = 0.03  # share of the RMSE; a smaller gain changes no forecast
MIN_SPARE_ROWS = 10
MOST = 5

Kind = Literal["curve", "trend", "interaction", "code"]


@dataclass(frozen=True)
class Pattern:
    """Adding `terms`, or for a code its levels, cuts the RMSE by the share `gain`."""

    kind: Kind
    columns: list[str]
    terms: list[Term]
    block: np.ndarray = field(repr=False)  # (sample rows, k): the new columns
    gain: float = 0.0
    p_value: float = 1.0


def find_patterns(fit: Fit, drivers: list[Driver]) -> list[Pattern] | None:
    """The strongest first, each beyond those before it. None if the residuals are too few or too small."""
    if fit.is_exact or fit.df_resid <= MIN_SPARE_ROWS:
        return None
    probe = _Probe(fit)
    tried = [probe.test(pattern) for pattern in _candidates(fit, [driver.column for driver in drivers])]
    searches = {
        kind: len({tuple(p.columns) for p in tried if p.kind == kind}) for kind in {p.kind for p in tried}
    }
    found: list[Pattern] = []
    while len(found) < MOST:
        tried = [p for p in tried if p.gain >= WORTH_NOTING and p.p_value * searches[p.kind] < SURPRISE]
        if not tried:
            break
        strongest = max(pattern.gain for pattern in tried)
        # Candidates come simplest first.
        found.append(next(pattern for pattern in tried if pattern.gain >= strongest - SIMPLER))
        probe.absorb(found[-1])
        tried = [probe.test(pattern) for pattern in tried if pattern.columns != found[-1].columns]
    return found


def _candidates(fit: Fit, names: list[str]) -> Iterator[Pattern]:
    design, recipe = fit.design, fit.design.recipe
    variables, rows = recipe.variables, design.positions[design.sample]
    names = [name for name in names if name != design.time]
    parts = {
        name: next(p for term in recipe.terms_with[name] for p in term if p.column == name) for name in names
    }
    numbers = [name for name in names if variables[name].kind == "number" and not variables[name].is_flag]
    values = {name: design.values[name][rows] for name in numbers[:CURVE_COLUMNS]}

    def powers(kind: Kind, part: Part, raw: np.ndarray, lowest: int, degree: int) -> Pattern:
        shown = replace(part, power=1).apply(raw)
        z, exponents = (shown - shown.mean()) / (shown.std() or 1), range(lowest, degree + 1)
        terms: list[Term] = [(replace(part, power=exponent),) for exponent in exponents]
        return Pattern(kind, [part.column], terms, np.vander(z, degree + 1, increasing=True)[:, lowest:])

    for name, column in values.items():
        yield powers("curve", parts[name], column, 2, 2)
        if parts[name].is_plain and column.min() > 0:
            yield Pattern("curve", [name], [(Part(name),), (Part(name, "log"),)], np.log(column)[:, None])
    for name, column in values.items():
        yield powers("curve", parts[name], column, 2, 3)
    if design.time and design.periods is not None:
        clock = (
            design.values[design.time][rows] if design.time in variables else design.periods[design.sample]
        )
        yield from (
            powers("trend", Part(design.time), clock.astype(float), 1, degree) for degree in (1, 2, 3)
        )
    paired = [n for n in names if variables[n].kind in ("number", "category")]
    paired = [n for n in paired if len(variables[n].levels) <= INTERACTION_LEVELS][:INTERACTION_COLUMNS]
    for pair in combinations(paired, 2):
        term = tuple(parts[name] for name in pair)
        block = recipe.expand(term, {name: design.values[name][rows] for name in pair})
        yield Pattern("interaction", list(pair), [term], block)
    for name, column in values.items():
        levels, codes = np.unique(column, return_inverse=True) if variables[name].whole else ((), ())
        if 3 < len(levels) <= min(CODE_VALUES, len(column) / 10):
            yield Pattern("code", [name], [], np.eye(len(levels))[codes])


class _Probe:
    """Tests further columns against the fit's residuals on the sample, without refitting."""

    def __init__(self, fit: Fit) -> None:
        matrix = fit.design.matrix(fit.design.sample)
        self.basis = matrix[:, fit.kept] @ fit.inverse
        if len(matrix) < len(fit.design):
            self.basis = _orthonormal(self.basis, 1e-6)
        self.residuals = self._rest(matrix[:, -1])
        self.leverage = np.einsum("ij,ij->i", self.basis, self.basis)

    def test(self, pattern: Pattern) -> Pattern:
        new = self._new_directions(pattern)
        width, spare = new.shape[1], len(self.basis) - self.basis.shape[1]
        if not width or spare - width < MIN_SPARE_ROWS or not self.residuals.any():
            return replace(pattern, gain=0.0, p_value=1.0)
        found = new.T @ self.residuals
        left = self.residuals - new @ found
        gain = 1 - np.sqrt((left @ left / (spare - width)) / (self.residuals @ self.residuals / spare))
        # HC3, and a floor for lone rows, so that one wild row cannot pass for a pattern.
        room = 1 - self.leverage - np.einsum("ij,ij->i", new, new)
        weighted = new * np.where(room > 0.02, left / np.maximum(room, 0.02), self.residuals)[:, None]
        f = found @ np.linalg.lstsq(weighted.T @ weighted, found)[0] / width
        p_value = special.fdtrc(width, spare - width, max(f, 0)) if gain < 1 - 1e-6 else 0
        return replace(pattern, gain=float(gain), p_value=float(p_value))

    def absorb(self, pattern: Pattern) -> None:
        """Take the pattern into the model, so that its look-alikes are not found again."""
        new = self._new_directions(pattern)
        self.basis = np.hstack([self.basis, new])
        self.leverage = self.leverage + np.einsum("ij,ij->i", new, new)
        self.residuals = self._rest(self.residuals) * (pattern.gain < 1 - 1e-6)

    def _new_directions(self, pattern: Pattern) -> np.ndarray:
        lengths = np.maximum(np.linalg.norm(pattern.block, axis=0), 1e-300)
        return _orthonormal(self._rest(pattern.block / lengths), 1e-9)

    def _rest(self, columns: np.ndarray) -> np.ndarray:
        return columns - self.basis @ (self.basis.T @ columns)


def _orthonormal(columns: np.ndarray, shortest: float) -> np.ndarray:
    _, lengths, axes = np.linalg.svd(triangle(columns))
    return columns @ (axes[lengths > shortest].T / lengths[lengths > shortest])
