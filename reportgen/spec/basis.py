"""The matrix columns of one term."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import product
from math import prod

import numpy as np

from reportgen.spec.model_spec import ModelSpec
from reportgen.spec.seasons import names_in
from reportgen.spec.terms import Part, Term, is_smooth, spell
from reportgen.spec.transforms import Blank, Context, Transform, learn_transform
from reportgen.spec.variables import Variable

# Each column's numbers or level codes. A filled column also has its estimates, under `estimates_key`.
Values = Mapping[str, np.ndarray]


def estimates_key(column: str) -> str:
    """Where `Values` keeps the estimates that stand in for a column's blanks; known rows hold NaN there."""
    return f"{column}\0estimates"


def drifts_key(part: Part) -> str:
    """Where a sample to learn from keeps a drift's rate for each level."""
    return f"{part.spell()}\0rates"


@dataclass(frozen=True)
class Slot:
    """One column of the matrix. The constant has an empty term."""

    term: Term
    level: str | None = None
    is_penalized: bool = False

    @property
    def column(self) -> str | None:
        return self.term[0].column if self.is_blank else spell(self.term) or None

    @property
    def is_blank(self) -> bool:
        return bool(self.term) and self.term[0].function == "blank"

    @property
    def name(self) -> str:
        return f"{self.column}[{self.level}]" if self.level is not None else self.column or "Intercept"


@dataclass(frozen=True, eq=False)
class Basis:
    term: Term
    transforms: tuple[Transform, ...]
    means: tuple[np.ndarray, ...]  # of each transform's columns on the training rows

    @classmethod
    def learn(
        cls,
        term: Term,
        spec: ModelSpec,
        variables: Mapping[str, Variable],
        sample: Values,
        time: str | None,
        weights: np.ndarray | None = None,
    ) -> "Basis":
        transforms = []
        for part in term:
            curves = sum(other.function == "spline" for other in term if other != part)
            context = Context(
                part,
                variables[part.column],
                _values_of(part, sample),
                has_reference=bool(variables[part.column].levels or part.function == "season")
                and _has_reference(part, term, spec, variables),
                smooth_partners=curves if len(term) > 1 and is_smooth(term) else None,
                partner_width=prod(_levels_of(other, variables) for other in term if other != part),
                has_line=part.function == "spline" and (Part(part.column),) in spec.terms,
                is_time=part.column == time,
                averages_blanks=spec.keeps_blanks and len(term) > 1,
                drifts=sample.get(drifts_key(part)),
            )
            transforms.append(learn_transform(context))
        return cls(term, tuple(transforms), ()).averaged(sample, weights)

    def averaged(self, sample: Values, weights: np.ndarray | None) -> "Basis":
        means = []
        for part, transform in zip(self.term, self.transforms, strict=True):
            values = _values_of(part, sample)
            some = slice(None, None, 1 + len(values) // 2000)
            means.append(
                np.average(transform.apply(values[some]), 0, None if weights is None else weights[some])
            )
        return replace(self, means=tuple(means))

    @cached_property
    def slots(self) -> list[Slot]:
        first = self.transforms[0]
        # A few blanks say little about how their rows differ, so their flag is shrunken.
        penalized = is_smooth(self.term) or (isinstance(first, Blank) and len(first.names) == 1)
        free = first.free if len(self.term) == 1 else 0
        names = product(*(transform.names for transform in self.transforms))
        levels = [":".join(name for name in own if name is not None) or None for own in names]
        return [Slot(self.term, level, penalized and i >= free) for i, level in enumerate(levels)]

    def factors(self, values: Values) -> list[np.ndarray]:
        """Each part's columns. Those of a smooth product are centred, so that it holds no main effect."""
        return [self.factor(place, values) for place in range(len(self.term))]

    def factor(self, place: int, values: Values) -> np.ndarray:
        columns = self.transforms[place].apply(_values_of(self.term[place], values))
        return columns - self.means[place] if self.is_centred else columns

    def apply(self, values: Values) -> np.ndarray:
        """(rows, slots)."""
        return reduce(_row_products, self.factors(values))

    @staticmethod
    def value(factors: Sequence[np.ndarray], coefficients: np.ndarray) -> np.ndarray:
        """(rows,): the term's columns times their coefficients. A product's columns are never formed."""
        *first, last = factors
        if not first:
            return last @ coefficients
        return (reduce(_row_products, first) @ coefficients.reshape(-1, last.shape[1]) * last).sum(axis=1)

    @staticmethod
    def total(factors: Sequence[np.ndarray], weights: np.ndarray) -> np.ndarray:
        """(slots,): the weighted sum of each of the term's columns."""
        *first, last = factors
        return ((reduce(_row_products, first).T * weights) @ last).ravel() if first else weights @ last

    def contributions(self, values: Values, coefficients: np.ndarray) -> list[np.ndarray]:
        """Each part's share of the term's value, as it moves from the average row's to each row's own."""
        own = self.factors(values)
        if len(own) == 1:
            return [(own[0] - self.means[0]) @ coefficients]
        average = [mean[None] * (not self.is_centred) for mean in self.means]

        def moved(parts: Sequence[int]) -> np.ndarray:
            chosen = [own[i] if i in parts else average[i] for i in range(len(own))]
            return self.value(chosen, coefficients)

        # The average of two opposite orders, which for a pair is Shapley's split.
        rising = [moved(range(i)) for i in range(len(own) + 1)]
        falling = [moved(range(i, len(own))) for i in range(len(own) + 1)]
        return [(rising[i + 1] - rising[i] + falling[i] - falling[i + 1]) / 2 for i in range(len(own))]

    @property
    def is_centred(self) -> bool:
        return len(self.term) > 1 and (is_smooth(self.term) or self.term[0].function == "drift")


def take(values: Values, rows: np.ndarray | slice) -> dict[str, np.ndarray]:
    return {name: column[rows] for name, column in values.items()}


def blank_term(column: str) -> Term:
    return (Part(column, "blank"),)


def _values_of(part: Part, values: Values) -> np.ndarray:
    return values[estimates_key(part.column) if part.function == "blank" else part.column]


def _levels_of(part: Part, variables: Mapping[str, Variable]) -> int:
    return (
        len(names_in(str(part.argument)))
        if part.function == "season"
        else len(variables[part.column].levels) or 1
    )


def _has_reference(part: Part, term: Term, spec: ModelSpec, variables: Mapping[str, Variable]) -> bool:
    """R's rule: a category gives up a level only if the term without it is in the model."""
    if rest := frozenset(term) - {part}:
        curves = frozenset(Part(own.column, "spline") if own.function == "clip" else own for own in rest)
        return any(
            frozenset(other) in (rest, curves) for other in spec.terms
        )  # a spline holds the clipped line
    alone = (other for other in spec.terms if len(other) == 1 and variables[other[0].column].levels)
    return spec.intercept or term != next(alone, term)


def _row_products(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    products = left.T[:, None, :] * right.T[None, :, :]
    return products.reshape(-1, products.shape[2]).T
