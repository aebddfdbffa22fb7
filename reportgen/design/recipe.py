"""The encoding recipe: learned once from the table, then replayed on any rows."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import product
from math import prod

import numpy as np
import pandas as pd

from reportgen.design.terms import Part, Term, columns_of, spell
from reportgen.design.variables import UNSEEN, Variable

Values = Mapping[str, np.ndarray]
NEVER = "(never)"


@dataclass(frozen=True)
class Slot:
    """One column of the matrix. The constant has an empty term."""

    term: Term
    level: str | None = None

    @property
    def column(self) -> str | None:
        return spell(self.term) or None

    @property
    def name(self) -> str:
        return f"{self.column}[{self.level}]" if self.level is not None else self.column or "Intercept"


@dataclass(frozen=True)
class Recipe:
    """The matrix always starts with a column of ones; without `intercept` the fit leaves it out."""

    target: Part
    terms: tuple[Term, ...]
    variables: dict[str, Variable]
    intercept: bool = True

    @cached_property
    def columns(self) -> list[str]:
        return columns_of(self.terms)

    @cached_property
    def slots(self) -> list[Slot]:
        slots = [Slot(())]
        for term in self.terms:
            for levels in product(*(self._levels(part, term) for part in term)):
                named = [level for level in levels if level is not None]
                slots.append(Slot(term, ":".join(named) if named else None))
        return slots

    @cached_property
    def spans(self) -> dict[Term, slice]:
        """Where each term stands in the matrix."""
        widths = [prod(len(self._levels(part, term)) for part in term) for term in self.terms]
        ends = np.cumsum([1, *widths]).tolist()
        return {term: slice(a, b) for term, a, b in zip(self.terms, ends, ends[1:], strict=False)}

    @cached_property
    def terms_with(self) -> dict[str, list[Term]]:
        found: dict[str, list[Term]] = {column: [] for column in self.columns}
        for term in self.terms:
            for column in columns_of([term]):
                found[column].append(term)
        return found

    def partner_of(self, column: str) -> str | None:
        """The first column that it interacts with."""
        return next((other for other in columns_of(self.terms_with[column]) if other != column), None)

    def positions(self, terms: list[Term]) -> list[int]:
        return [i for term in terms for i in range(self.spans[term].start, self.spans[term].stop)]

    def model_slots(self, without: Collection[str] = ()) -> list[int]:
        """The slots that are fitted, less every term that holds one of the columns `without`."""
        terms = self.terms_without(without)
        return [0] * (self.intercept or not terms) + self.positions(terms)

    def terms_without(self, columns: Collection[str]) -> list[Term]:
        return [term for term in self.terms if not any(part.column in columns for part in term)]

    def read(self, frame: pd.DataFrame) -> dict[str, np.ndarray]:
        return {column: self.variables[column].read(frame[column]) for column in self.columns}

    def encode(self, values: Values, rows: np.ndarray, spare: int = 0) -> np.ndarray:
        """(rows, slots + spare) in the data's own units; the spare columns are left unset."""
        matrix = np.empty((len(rows), len(self.slots) + spare), order="F")
        matrix[:, 0] = 1
        for term, span in self.spans.items():
            if term in self._as_they_stand:
                values[term[0].column].take(rows, out=matrix[:, span.start], mode="clip")
            else:
                matrix[:, span] = self.expand(term, {part.column: values[part.column][rows] for part in term})
        return matrix

    def at(self, column: str, points: np.ndarray, given: Mapping[str, float] | None = None) -> np.ndarray:
        """(points, slots): the terms of `column` at those values, zero elsewhere.

        A column that shares a term with it stands at `given`, or else at its average.
        """
        matrix = np.zeros((len(points), len(self.slots)))
        for term in self.terms_with[column]:
            others = {
                part.column: (given or {}).get(part.column, self._average(part.column)) for part in term
            }
            values = {name: np.full(len(points), value) for name, value in others.items()}
            matrix[:, self.spans[term]] = self.expand(term, values | {column: points})
        return matrix

    def expand(self, term: Term, values: Values) -> np.ndarray:
        """(rows, slots of the term)."""
        return reduce(_row_products, [self._expand_part(part, term, values[part.column]) for part in term])

    def _expand_part(self, part: Part, term: Term, values: np.ndarray) -> np.ndarray:
        variable = self.variables[part.column]
        if variable.kind == "category":
            return variable.indicators[values, -len(self._levels(part, term)) :]
        if variable.kind == "year":
            return np.column_stack([np.where(values == 0, 0, values - round(variable.mean)), values == 0])
        return part.apply(values)[:, None]

    def _levels(self, part: Part, term: Term) -> tuple[str | None, ...]:
        variable = self.variables[part.column]
        if variable.kind != "category":
            return (None, NEVER) if variable.kind == "year" else (None,)
        return variable.levels[1:] if self._has_reference(part, term) else variable.levels

    def _has_reference(self, part: Part, term: Term) -> bool:
        """R's rule: a category gives up a level only if the term without it is in the model."""
        rest = frozenset(term) - {part}
        return rest in self._term_sets or (not rest and (self.intercept or term != self._first_category))

    @cached_property
    def _as_they_stand(self) -> set[Term]:
        """Terms that are a number column itself, which most are, and which need only be copied."""
        return {(Part(name),) for name, variable in self.variables.items() if variable.kind == "number"}

    @cached_property
    def _term_sets(self) -> set[frozenset[Part]]:
        return set(map(frozenset, self.terms))

    @cached_property
    def _first_category(self) -> Term | None:
        alone = (term for term in self.terms if len(term) == 1)
        return next((term for term in alone if self.variables[term[0].column].kind == "category"), None)

    def _average(self, column: str) -> float:
        variable = self.variables[column]
        return UNSEEN if variable.kind == "category" else variable.mean


def _row_products(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return (left[:, :, None] * right[:, None, :]).reshape(len(left), left.shape[1] * right.shape[1])
