"""Compress the rows to triangular factors, which then answer every least-squares question."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from scipy.linalg import solve_triangular

from reportgen.design import Design
from reportgen.fit.rank import Dependency, independent
from reportgen.fit.triangles import ALIASED, merge, triangle

T = TypeVar("T")


@dataclass(frozen=True)
class Factors:
    """One factor of [1 X y], scaled as `Design.matrix` gives it, for each part of the split.

    Without its first row, a factor is that of the centred columns.
    """

    design: Design
    parts: list[np.ndarray]
    _kept: dict[Hashable, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, design: Design) -> "Factors":
        def factor(part: int) -> np.ndarray:
            blocks = design.blocks(np.flatnonzero(design.split.parts == part))
            return merge(triangle(design.matrix(rows)) for rows in blocks)

        return cls(design, [factor(part) for part in range(design.split.count)])

    def once(self, key: Hashable, make: Callable[[], T]) -> T:
        """Keep what several models derive from the same folds."""
        if key not in self._kept:
            self._kept[key] = make()
        return self._kept[key]

    def union(self, parts: Sequence[int]) -> np.ndarray:
        *earlier, last = parts
        if not earlier:
            return self.parts[last]
        return self.once(tuple(parts), lambda: merge([self.union(earlier), self.parts[last]]))

    @property
    def whole(self) -> np.ndarray:
        return self.union(range(len(self.parts)))

    @cached_property
    def rank(self) -> tuple[list[int], list[Dependency]]:
        return independent(self.design, self.whole, self.design.recipe.model_slots())

    @property
    def independent(self) -> list[int]:
        """The model's slots, less those that follow exactly from the others."""
        return self.rank[0]

    def solve(self, parts: Sequence[int], slots: Sequence[int]) -> np.ndarray:
        """(all slots,): least-squares coefficients, in the data's units, of `slots` on some parts.

        Those parts may lack a level or hold a column constant. Such a level gets the average of the
        levels present, and such a column no effect.
        """
        factor, slots = self.union(parts), list(slots)
        reduced = triangle(factor[:, [*slots, -1]])
        x, y = reduced[:-1, :-1], reduced[:-1, -1]
        lengths = np.linalg.norm(x, axis=0)
        beta = np.zeros(len(factor) - 1)
        if (np.abs(np.diag(x)) > ALIASED * lengths).all():
            beta[slots] = solve_triangular(x, y)
            return self.design.unscaled(beta)
        if slots[0] != 0:
            beta[slots] = np.linalg.lstsq(x, y, rcond=ALIASED)[0]
            return self.design.unscaled(beta)
        varying = x[1:, 1:] * (np.linalg.norm(x[1:, 1:], axis=0) > ALIASED * lengths[1:])
        beta[slots[1:]] = np.linalg.lstsq(varying, y[1:], rcond=ALIASED)[0]
        beta[0] = (y[0] - x[0, 1:] @ beta[slots[1:]]) / x[0, 0]
        return self.average_absent_levels(self.design.unscaled(beta), parts)

    def means(self, factor: np.ndarray) -> np.ndarray:
        """(slots,): each column's average, in the data's units, over the rows behind a factor."""
        centre, scale = self.design.scaling
        return (centre + scale * factor[0] / factor[0, 0])[:-1]

    def average_absent_levels(self, coefficients: np.ndarray, parts: Sequence[int]) -> np.ndarray:
        """Give each level that those parts lack the average effect of the levels that they hold."""
        recipe, means = self.design.recipe, self.means(self.union(parts))
        for term, span in recipe.spans.items():
            levels = recipe.variables[term[0].column].levels
            if len(term) > 1 or span.stop - span.start != len(levels) - 1:
                continue
            shares = np.append(1 - means[span].sum(), means[span])
            effects = np.append(0, coefficients[span])
            effects[shares < 1e-9] = shares @ effects
            coefficients[0] += effects[0]
            coefficients[span] = effects[1:] - effects[0]
        return coefficients
