"""How far the predictors repeat one another: VIF, and the groups that share one signal."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular
from scipy.sparse.csgraph import connected_components

from reportgen.fit.effects import round_step
from reportgen.fit.ols import CLEAR, Estimate, Fit
from reportgen.fit.rank import independent
from reportgen.fit.triangles import triangle

HIGH_VIF = 5  # the column's range is over twice as wide as it would be alone
ALIKE = 0.8  # correlation at which two columns visibly move together
BOUND = 0.5  # partial correlation at which one column helps to pin down another
PRODUCT_SEARCH = 30  # columns tried as factors of a product that the table already holds


@dataclass(frozen=True)
class Overlap:
    """Columns with a high VIF that share a signal, and the `partners` that only help to cause it."""

    columns: list[str]
    partners: list[str]
    vif: float
    closest: str  # the column most like the first
    correlation: float | None  # of those two, if both are numbers
    share: float
    p_value: float | None
    step: float | None  # of the first column
    together: Estimate | None  # that step, with the other columns moving as they usually do

    @property
    def is_clear(self) -> bool:
        return self.p_value is None or self.p_value < CLEAR


class Collinearity:
    """Computed on each column's first term, since overlap with its own square is no fault."""

    def __init__(self, fit: Fit) -> None:
        self.fit, recipe = fit, fit.design.recipe
        own = {
            term[0].column: term
            for term in sorted(recipe.terms, key=lambda t: -abs(t[0].power))
            if len(term) == 1
        }
        slots = sorted(set(fit.kept) & set(recipe.positions(list(own.values()))))
        if not recipe.intercept:
            slots = independent(fit.design, fit.factors.whole, [0, *slots])[0][1:]
        self.slots: dict[str, list[int]] = {}
        for slot in slots:
            self.slots.setdefault(recipe.slots[slot].term[0].column, []).append(slot)
        self.vif, self.alike, self.bound = self._measure(list(self.slots))

    def correlations(self, columns: list[str]) -> np.ndarray:
        """(columns + 1, columns + 1) for one-slot columns; the target is last."""
        centred = self.fit.factors.whole[1:, [*(self.slots[column][0] for column in columns), -1]]
        unit = centred / np.linalg.norm(centred, axis=0)
        return np.clip(unit.T @ unit, -1, 1)

    def is_number(self, column: str) -> bool:
        """Whether one slope tells the column's whole effect."""
        recipe = self.fit.design.recipe
        terms = recipe.terms_with[column]
        plain = len(terms) == 1 and len(terms[0]) == 1 and terms[0][0].is_plain
        return plain and column in self.slots and recipe.variables[column].kind in ("number", "date")

    def vif_without(self, columns: list[str]) -> dict[str, float]:
        return self._measure([name for name in self.slots if name not in columns])[0]

    def groups(self, shares: dict[str, float]) -> list[Overlap]:
        """The weightiest group first; in a group, the weightiest column first."""
        built = self._products(shares)
        names = [name for name in self.slots if name not in built]
        vif, alike, bound = self._measure(names) if built else (self.vif, self.alike, self.bound)
        high = np.array([vif[name] >= HIGH_VIF for name in names], dtype=bool)
        linked = (alike >= ALIKE) | (bound >= BOUND)
        for i in np.flatnonzero(high & ~linked.any(axis=1)):
            linked[i, np.argsort(-bound[i])[: min(2, len(names) - 1)]] = True
        _, labels = connected_components(linked & high & high[:, None], directed=False)
        found = []
        for label in np.unique(labels[high]):
            members = labels == label
            columns, partners = (
                sorted((names[i] for i in np.flatnonzero(chosen)), key=lambda name: (-shares[name], name))
                for chosen in (members, linked[members].any(axis=0) & ~members)
            )
            likeness = dict(zip(names, alike[names.index(columns[0])], strict=True))
            closest = max(columns[1:] + partners, key=likeness.__getitem__)
            found.append(
                self._overlap(columns, partners, closest, max(vif[name] for name in columns), shares)
            )
        return sorted(found, key=lambda overlap: -overlap.share)

    def _overlap(
        self, columns: list[str], partners: list[str], closest: str, vif: float, shares: dict[str, float]
    ) -> Overlap:
        fit, pair = self.fit, [columns[0], closest]
        step = together = None
        # Joined with the trend, a column that merely grows would pass for a driver.
        if len(columns) > 1 and all(map(self.is_number, columns)) and fit.design.time not in columns:
            slots = [self.slots[column][0] for column in columns]
            centred = fit.factors.whole[1:, slots] * fit.design.scaling[1][slots]
            step, weights = (
                round_step(fit.design.recipe.variables[columns[0]]),
                np.zeros((1, len(fit.coefficients))),
            )
            weights[0, slots] = step * (centred[:, 0] @ centred) / (centred[:, 0] @ centred[:, 0])
            together = fit.estimates(weights)[0]
        return Overlap(
            columns=columns,
            partners=partners,
            vif=vif,
            closest=closest,
            correlation=float(self.correlations(pair)[0, 1]) if all(map(self.is_number, pair)) else None,
            share=sum(shares[column] for column in columns),
            p_value=fit.joint_p_value(sorted({slot for column in columns for slot in fit.slots_of(column)})),
            step=step,
            together=together,
        )

    def _measure(self, names: list[str]) -> tuple[dict[str, float], np.ndarray, np.ndarray]:
        """Each column's VIF, and (columns, columns) plain and partial correlations without sign."""
        if not names:
            return {}, np.zeros((0, 0)), np.zeros((0, 0))
        centred = self.fit.factors.whole[1:]
        bases = [_orthonormal(centred[:, self.slots[name]]) for name in names]
        starts = np.cumsum([0, *(basis.shape[1] for basis in bases)])
        factor = triangle(np.hstack(bases))
        duals = np.split(solve_triangular(factor, np.eye(len(factor))).T, starts[1:-1], axis=1)
        # With orthonormal blocks, a block of the inverse has the GVIF as its determinant.
        vif = {
            n: float(np.exp(2 * np.log(np.abs(np.diag(triangle(d)))).mean()))
            for n, d in zip(names, duals, strict=True)
        }
        return vif, _likeness(factor, starts), _likeness(np.hstack([_orthonormal(d) for d in duals]), starts)

    def _products(self, shares: dict[str, float]) -> set[str]:
        """Columns that are the square or product of others, as in a table with age and age_sq."""
        design = self.fit.design
        numbers = [name for name in self.slots if self.is_number(name)]
        if not any(self.vif[name] >= HIGH_VIF for name in numbers):
            return set()
        names = sorted(numbers, key=lambda name: (self.vif[name] < HIGH_VIF, -shares[name]))[:PRODUCT_SEARCH]
        rows = design.sample[:: max(1, len(design.sample) // 300)]
        values = _unit(np.column_stack([design.values[name][design.positions[rows]] for name in names]))
        first, second = np.triu_indices(len(names))
        products = values[:, first] * values[:, second]
        values, products = (_unit(columns - columns.mean(axis=0)) for columns in (values, products))
        misses, plain = np.abs(1 - (products.T @ values) ** 2), 1 - (values.T @ values) ** 2
        # Far from zero a square resembles its root, so a product must beat its own factors by far.
        nearest = np.minimum(plain[first], plain[second])
        matches = (misses < 1e-6) & (1000 * misses < nearest) & (nearest > 1e-9)
        return {names[i] for i in np.flatnonzero(matches.any(axis=0))}


def _unit(columns: np.ndarray) -> np.ndarray:
    return columns / np.maximum(np.linalg.norm(columns, axis=0), 1e-300)


def _orthonormal(block: np.ndarray) -> np.ndarray:
    return _unit(block) if block.shape[1] == 1 else np.linalg.qr(block)[0]


def _likeness(bases: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Between blocks of orthonormal columns: the root mean squared canonical correlation."""
    squares = np.add.reduceat(np.add.reduceat((bases.T @ bases) ** 2, starts[:-1]), starts[:-1], axis=1)
    widths = np.diff(starts)
    likeness = np.sqrt(squares / np.minimum.outer(widths, widths))
    np.fill_diagonal(likeness, 0)
    return likeness
