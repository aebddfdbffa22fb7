"""How far the predictors repeat one another: VIF, and the groups that share one signal."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.linalg import lapack, solve_triangular

from reportgen.explain.contrasts import Move, Question
from reportgen.explain.effects import Effect, Effects, round_step
from reportgen.fit import Estimate
from reportgen.fit.fit import CLEAR
from reportgen.fit.qr import cholesky, triangle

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
    effect: Effect | None  # of that step, with the other columns moving as they usually do

    @property
    def together(self) -> Estimate | None:
        return self.effect.estimate if self.effect else None

    @property
    def is_clear(self) -> bool:
        return self.p_value is None or self.p_value < CLEAR


class Collinearity:
    """Computed on each column's first term, since overlap with its own square is no fault."""

    def __init__(self, effects: Effects) -> None:
        self.effects, self.fit, recipe = effects, effects.fit, effects.recipe
        mains = [term for term in recipe.spec.terms if len(term) == 1 and term[0].function != "season"]
        # Of a column's several terms, the plainest speaks for it.
        mains.sort(
            key=lambda term: (term[0].argument is not None, abs(term[0].power), bool(term[0].function))
        )
        own = {term[0].column: term for term in reversed(mains)}
        slots = [
            s
            for s in sorted(set(self.fit.kept) & set(recipe.positions(list(own.values()))))
            if not recipe.slots[s].is_penalized
        ]
        gram = self.fit.centred_gram
        if not recipe.spec.intercept and slots:  # about their averages, a category's levels are one too many
            sizes = np.sqrt(np.diag(self.fit.whole.gram)[slots])
            _, pivots, rank, _ = lapack.dpstrf(gram[np.ix_(slots, slots)] / np.outer(sizes, sizes), tol=1e-12)
            slots = sorted(slots[i - 1] for i in pivots[:rank])
        self.slots: dict[str, list[int]] = {}
        for slot in slots:
            self.slots.setdefault(recipe.slots[slot].term[0].column, []).append(slot)
        # Columns with the same products as the centred slots have; the response is last.
        self.centred = np.zeros((len(slots) + 1, len(gram)))
        self.centred[:, [*slots, -1]] = cholesky(gram[np.ix_([*slots, -1], [*slots, -1])], 1e-16)
        self.vif, self.alike, self.bound = self._measure(list(self.slots))

    def correlations(self, columns: list[str]) -> np.ndarray:
        """(columns + 1, columns + 1) for one-slot columns; the target is last."""
        unit = _unit(self.centred[:, [*(self.slots[column][0] for column in columns), -1]])
        return np.clip(unit.T @ unit, -1, 1)

    def is_number(self, column: str) -> bool:
        return column in self.slots and self.fit.recipe.variables[column].kind in ("number", "date")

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
        if not high.any():
            return []
        labels = _components((linked | linked.T) & high & high[:, None])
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
        step = effect = None
        # Joined with the trend, a column that merely grows would pass for a driver.
        if len(columns) > 1 and all(map(self.is_number, columns)) and fit.study.time not in columns:
            values = np.column_stack([self.effects.population.block.values[name] for name in columns])
            centred = (values - values.mean(axis=0)) / (
                sds := np.array([fit.recipe.variables[n].sd for n in columns])
            )
            step = round_step(fit.recipe.variables[columns[0]])
            along = step / sds[0] * sds * (centred[:, 0] @ centred) / (centred[:, 0] @ centred[:, 0] or 1)
            moves = [Move(name, "add", float(own)) for name, own in zip(columns, along, strict=True)]
            effect = self.effects.answer(Question(moves, [], {"change": "step", "step": step}))
            if effect and not effect.estimate.is_clear and "curve" in map(self.effects.form, columns):
                effect = self._clear_stretch(columns, values.mean(axis=0), along / step) or effect
        p_value = fit.joint_p_value(sorted({slot for column in columns for slot in fit.slots_of(column)}))
        if (
            p_value and effect and effect.estimate.p_value is not None
        ):  # one vague direction can blunt that test
            p_value = min(2 * p_value, 2 * effect.estimate.p_value, 1)
        return Overlap(
            columns=columns,
            partners=partners,
            vif=vif,
            closest=closest,
            correlation=float(self.correlations(pair)[0, 1]) if all(map(self.is_number, pair)) else None,
            share=sum(shares[column] for column in columns),
            p_value=p_value,
            step=step,
            effect=effect,
        )

    def _clear_stretch(self, columns: list[str], means: np.ndarray, slopes: np.ndarray) -> Effect | None:
        """A curve that rises and falls has no slope, so its steeper half speaks for it."""

        def at(value: float) -> list[Move]:
            return [
                Move(n, "set", own)
                for n, own in zip(columns, means + slopes * (value - means[0]), strict=True)
            ]

        ends = pairwise(self.effects.round_quantiles(columns[0], [0.05, 0.5, 0.95]))
        found = (
            self.effects.answer(Question(at(b), at(a), {"change": "span", "start": a, "end": b}))
            for a, b in ends
        )
        clear = [effect for effect in found if effect and effect.estimate.is_clear]
        return max(clear, key=lambda effect: abs(effect.estimate.value), default=None)

    def _measure(self, names: list[str]) -> tuple[dict[str, float], np.ndarray, np.ndarray]:
        """Each column's VIF, and (columns, columns) plain and partial correlations without sign."""
        if not names:
            return {}, np.zeros((0, 0)), np.zeros((0, 0))
        bases = [_orthonormal(self.centred[:, self.slots[name]]) for name in names]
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
        design, sample = self.fit.design, self.fit.study.sample
        numbers = [name for name in self.slots if self.is_number(name)]
        if not any(self.vif[name] >= HIGH_VIF for name in numbers):
            return set()
        names = sorted(numbers, key=lambda name: (self.vif[name] < HIGH_VIF, -shares[name]))[:PRODUCT_SEARCH]
        rows = sample[:: max(1, len(sample) // 300)]
        values = _unit(np.column_stack([design.values[name][design.positions[rows]] for name in names]))
        first, second = np.triu_indices(len(names))
        products = values[:, first] * values[:, second]
        values, products = (_unit(columns - columns.mean(axis=0)) for columns in (values, products))
        misses, plain = np.abs(1 - (products.T @ values) ** 2), 1 - (values.T @ values) ** 2
        # Far from zero a square resembles its root, so a product must beat its own factors by far.
        nearest = np.minimum(plain[first], plain[second])
        matches = (misses < 1e-6) & (1000 * misses < nearest) & (nearest > 1e-9)
        return {names[i] for i in np.flatnonzero(matches.any(axis=0))}


def _components(linked: np.ndarray) -> np.ndarray:
    """For each column, the first one that it is linked to by any chain."""
    labels = np.arange(len(linked))
    while not np.array_equal(
        labels, lower := np.where(linked, labels, labels[:, None]).min(axis=1).clip(max=labels)
    ):
        labels = lower
    return labels


def _unit(columns: np.ndarray) -> np.ndarray:
    columns = columns / np.maximum(np.abs(columns).max(axis=0), 1e-300)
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
