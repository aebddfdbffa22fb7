"""A study's rows under one recipe, ready to be encoded block by block."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TypeVar

import numpy as np

from reportgen.fit.family import Family, family_of
from reportgen.fit.fitted_model import FittedModel
from reportgen.processes import LONG, ahead
from reportgen.spec import ModelSpec, Recipe, Values
from reportgen.spec.basis import take
from reportgen.study import Study

T = TypeVar("T")
Start = FittedModel | np.ndarray | None  # a model to improve on, or each row's linear predictor
BLOCK_CELLS = 400_000  # a block of this size stays in the processor's cache
LARGE_CELLS = 1_000_000
SCALING_ROWS = 2_000
# How far a guarded model's prediction may pass the highest value seen; a trend needs room to grow.
HEADROOM, HEADROOM_WITH_TIME = 1.5, 3.0


@dataclass(frozen=True)
class Block:
    """Some rows, in the order of their parts of the split. Its arrays are (rows,)."""

    rows: np.ndarray  # their places in the study
    values: Values
    actual: np.ndarray
    weights: np.ndarray | None
    offset: np.ndarray | float  # the log of the exposure
    parts: np.ndarray

    def __len__(self) -> int:
        return len(self.actual)


@dataclass(frozen=True, eq=False)
class Design:
    """The study's row i is row `positions[i]` of `values`."""

    study: Study
    recipe: Recipe
    values: Values
    positions: np.ndarray
    given_scaling: tuple[np.ndarray, np.ndarray] | None = None  # some rows may share that of all

    def __len__(self) -> int:
        return len(self.study)

    @property
    def spec(self) -> ModelSpec:
        return self.recipe.spec

    @property
    def family(self) -> Family:
        return family_of(self.spec)

    @property
    def is_large(self) -> bool:
        """Whether a second thread pays."""
        return len(self) > LONG or len(self) * len(self.recipe.slots) > LARGE_CELLS

    def column(self, name: str) -> np.ndarray:
        """A predictor's numbers, with its blanks filled, or its level codes."""
        return self.values[name] if self.study.has_all_rows else self.values[name][self.positions]

    def block(self, rows: np.ndarray) -> Block:
        study = self.study
        return Block(
            rows=rows,
            values=take(self.values, self.positions[rows]),
            actual=study.actual[rows],
            weights=None if study.weights is None else study.weights[rows],
            offset=0.0 if study.exposure is None else np.log(study.exposure[rows]),
            parts=study.split.parts[rows],
        )

    def blocks(self, rows: np.ndarray | None = None) -> Iterator[Block]:
        """Those rows or all, a few thousand at a time."""
        width = len(self.recipe.slots)
        size = max(BLOCK_CELLS // width, 4 * width)
        rows = np.arange(len(self)) if rows is None else rows
        for own in np.split(rows, range(size, len(rows), size)):
            yield self.block(own[np.argsort(self.study.split.parts[own], kind="stable")])

    def each(self, make: Callable[[Block], T]) -> Iterator[tuple[Block, T]]:
        """Every block, with what is made of it. In a large table a second thread makes the next meanwhile."""
        made = ((block, make(block)) for block in self.blocks())
        return ahead(made) if self.is_large and not self.study.stream else made

    def total(
        self, work: Callable[["Design"], T], merge: Callable[[T, T], T], reads: Sequence[str] = ()
    ) -> T:
        """`work` on every row: at once, or piece by piece with `merge` to join the results.

        Both may be sent to other machines, so they must not hold this design. `reads` names any columns
        that `work` needs beside the model's.
        """
        if (stream := self.study.stream) is None:
            return work(self)
        return stream.total(
            self.study,
            partial(_on_piece, self.recipe, self.scaling, work),
            merge,
            [*self.spec.columns, *reads],
        )

    def take(self, rows: np.ndarray) -> "Design":
        """The same recipe on some of the rows."""
        return replace(self, study=self.study.take(rows), positions=self.positions[rows])

    def without(self, rows: np.ndarray) -> "Design":
        return replace(self, study=self.study.without(rows), positions=np.delete(self.positions, rows))

    def encode(self, block: Block) -> np.ndarray:
        """(rows, slots): [1 X] in the data's own units."""
        return self.recipe.encode(block.values, len(block))

    def matrix(self, block: Block, model: Start) -> tuple[np.ndarray, np.ndarray | None]:
        """(rows, slots + 1): [1 X z], centred and scaled, and the rows' weights.

        z is the family's working response at `model`: for least squares, the target on its scale.
        """
        matrix, family = self.recipe.encode(block.values, len(block), spare=1), self.family
        linear = None
        if model is not None and not family.is_linear:
            linear = (
                model.linear(matrix, block.values) + block.offset
                if isinstance(model, FittedModel)
                else model[block.rows]
            )
        response, weights = family.working(block.actual, linear)
        matrix[:, -1] = response - block.offset
        centre, scale = self.scaling
        matrix -= centre
        matrix *= 1 / scale
        if block.weights is not None:
            weights = block.weights if weights is None else weights * block.weights
        return matrix, weights

    @cached_property
    def glimpse(self) -> tuple[Block, np.ndarray]:
        """Rows from all over the study, and their [1 X]."""
        block = self.block(self.study.sample[:: 1 + len(self.study.sample) // SCALING_ROWS])
        return block, self.encode(block)

    @cached_property
    def scaling(self) -> tuple[np.ndarray, np.ndarray]:
        """Centre and scale of [1 X z]. They only condition the arithmetic, so near is enough."""
        if self.given_scaling:
            return self.given_scaling
        block, raw = self.glimpse
        response = self.family.working(block.actual, None)[0] - block.offset
        raw = np.column_stack([raw, response])
        centre = raw.mean(axis=0) * self.spec.intercept
        centre[0] = 0
        spread = np.abs(raw - centre).mean(axis=0)
        spread = np.where(spread > 1e-14 * np.abs(centre), spread, np.abs(centre))
        # A term's penalty treats its columns alike, so they share one scale.
        for slots in self.penalized:
            spread[slots] = spread[slots].max()
        spread[-1] = spread[-1] if self.family.is_linear else 1  # a generalized model's scale is its own
        return centre, 2.0 ** np.round(np.log2(np.where(spread > 0, spread, 1)))

    @cached_property
    def penalized(self) -> list[list[int]]:
        """The slots under each penalty."""
        slots = self.recipe.slots
        found = (
            [i for i in range(s.start, s.stop) if slots[i].is_penalized] for s in self.recipe.spans.values()
        )
        return [own for own in found if own]

    def unscaled(self, beta: np.ndarray) -> np.ndarray:
        """(slots,): coefficients of `matrix` turned into the data's own units."""
        centre, scale = self.scaling
        coefficients = beta * (scale[-1] / scale[:-1])
        coefficients[0] += centre[-1] - centre[:-1] @ coefficients
        return coefficients

    @property
    def limits(self) -> tuple[float, float]:
        """What a prediction is held within."""
        study, target = self.study, self.study.target
        if not self.spec.is_guarded:
            return -np.inf, np.inf
        if self.family.is_additive:  # as far as a line is followed, unless a trend leads further
            room = np.inf if study.time else target.high - target.low
            lowest, highest = target.low - room, target.high + room
        else:
            headroom = HEADROOM_WITH_TIME if study.time else HEADROOM
            lowest, highest = -np.inf, target.high * headroom if study.exposure is None else np.inf
        floor, ceiling = study.bounds
        return max(lowest, -np.inf if floor is None else floor), ceiling or highest or np.inf


def _on_piece(
    recipe: Recipe, scaling: tuple[np.ndarray, np.ndarray], work: Callable[[Design], T], piece: Study
) -> T:
    values = {name: piece.columns.values(name, recipe.spec.view(name)) for name in recipe.variables}
    return work(Design(piece, recipe, recipe.filled(values), piece.positions, scaling))
