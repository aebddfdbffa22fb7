"""Sums over rows that answer every least-squares question. Those of two blocks, or two folds, add up."""

from dataclasses import dataclass
from functools import partial, reduce
from itertools import combinations
from operator import add

import numpy as np
from scipy import sparse

from reportgen.fit.design import Block, Design, Start
from reportgen.study.streaming import added


@dataclass(frozen=True)
class Moments:
    """Weighted sums of [1 X z], as `Design.matrix` gives it."""

    rows: int
    gram: np.ndarray  # (slots + 1, slots + 1)
    levels: tuple[np.ndarray, ...] = ()  # (levels, slots + 1) for each absorbed column
    pairs: tuple[sparse.csr_array, ...] = ()  # the weight in each two levels, for each two of those columns

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(
            self.rows + other.rows,
            self.gram + other.gram,
            tuple(map(add, self.levels, other.levels)),
            tuple(map(add, self.pairs, other.pairs)),
        )

    def of_slots(self, slots: list[int]) -> "Moments":
        """Those slots and the response."""
        chosen = [*slots, -1]
        if len(chosen) == len(self.gram):
            return self
        levels = tuple(sums.take(chosen, axis=1) for sums in self.levels)
        return Moments(self.rows, self.gram[np.ix_(chosen, chosen)], levels, self.pairs)

    def crossed(self, first: int, second: int) -> sparse.csr_array:
        """(levels of the first absorbed column, levels of the second)."""
        order = list(combinations(range(len(self.levels)), 2))
        if first > second:
            return self.pairs[order.index((second, first))].T
        return self.pairs[order.index((first, second))]


def union(parts: list[Moments], chosen: list[int] | range) -> Moments:
    return reduce(add, (parts[i] for i in chosen))


def moments_by_part(design: Design, model: Start) -> list[Moments]:
    """One pass over the rows gives the moments of each part of the split."""
    return design.total(partial(_moments, model), added)


def _moments(model: Start, design: Design) -> list[Moments]:
    sums = MomentSums(design)
    for block, made in design.each(partial(design.matrix, model=model)):
        sums.add(block, *made)
    return sums.by_part()


class MomentSums:
    def __init__(self, design: Design) -> None:
        self.count, width = design.study.split.count, len(design.recipe.slots) + 1
        self.sizes = {name: len(design.recipe.variables[name].levels) for name in design.spec.absorbed}
        self.rows = np.zeros(self.count, dtype=int)
        self.grams = np.zeros((self.count, width, width))
        self.levels = [np.zeros((self.count * size, width)) for size in self.sizes.values()]
        self.cells: list[np.ndarray] = []  # each row's part, weight and levels, if columns are to be crossed

    def add(self, block: Block, matrix: np.ndarray, weights: np.ndarray | None) -> None:
        weights_or_one = np.ones(len(block)) if weights is None else weights
        for (name, size), sums in zip(self.sizes.items(), self.levels, strict=True):
            add_by_code(sums, block.parts.astype(np.intp) * size + block.values[name], weights_or_one, matrix)
        if len(self.sizes) > 1:
            self.cells.append(
                np.column_stack([block.parts, weights_or_one, *(block.values[name] for name in self.sizes)])
            )
        if weights is not None:
            matrix *= np.sqrt(weights)[:, None]
        ends = np.searchsorted(block.parts, np.arange(self.count + 1))
        self.rows += np.diff(ends)
        for part in np.flatnonzero(np.diff(ends)):
            own = matrix[ends[part] : ends[part + 1]]
            self.grams[part] += own.T @ own

    def by_part(self) -> list[Moments]:
        sizes, cells = list(self.sizes.values()), np.concatenate(self.cells or [np.zeros((0, 2))])

        def crossed(part: int) -> tuple[sparse.csr_array, ...]:
            own = cells[cells[:, 0] == part]
            codes = own[:, 2:].astype(np.intp).T
            return tuple(
                sparse.csr_array((own[:, 1], (codes[i], codes[j])), (sizes[i], sizes[j]))
                for i, j in combinations(range(len(sizes)), 2)
            )

        levels = [np.split(sums, self.count) for sums in self.levels]
        return [
            Moments(int(self.rows[part]), self.grams[part], tuple(own[part] for own in levels), crossed(part))
            for part in range(self.count)
        ]


def add_by_code(sums: np.ndarray, codes: np.ndarray, weights: np.ndarray, matrix: np.ndarray) -> None:
    """Add each weighted row of the matrix to the row of `sums` that its code names."""
    order = np.argsort(codes, kind="stable")
    starts = np.flatnonzero(np.diff(codes[order], prepend=-1))
    members = sparse.csr_array(
        (weights[order], order, np.append(starts, len(codes))), (len(starts), len(codes))
    )
    sums[codes[order[starts]]] += members @ matrix
