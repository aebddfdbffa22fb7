"""The encoding recipe: learned once from the training rows, then replayed on any rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from reportgen.spec.basis import Basis, Slot, Values, estimates_key
from reportgen.spec.fills import Fill
from reportgen.spec.imputation import Imputation
from reportgen.spec.model_spec import ModelSpec
from reportgen.spec.terms import Term, columns_of
from reportgen.spec.variables import Variable


@dataclass(frozen=True, eq=False)
class Recipe:
    """The matrix always starts with a column of ones; without an intercept the fit leaves it out."""

    spec: ModelSpec
    variables: dict[str, Variable]
    bases: tuple[Basis, ...]  # of the spec's terms, and then of each column's blanks
    imputation: Imputation = field(default_factory=Imputation)  # for columns that had blanks in training
    fills: dict[str, Fill] = field(default_factory=dict)  # for the other numbers, once the model is saved

    @cached_property
    def estimated(self) -> dict[str, float]:
        """The columns whose blanks get an estimate, and the share of each one's variance that it captures."""
        return {name: fill.explained for name, fill in self.fills.items()} | self.imputation.explained

    @cached_property
    def slots(self) -> list[Slot]:
        return [Slot(()), *(slot for basis in self.bases for slot in basis.slots)]

    @cached_property
    def spans(self) -> dict[Term, slice]:
        """Where each term stands in the matrix."""
        ends = np.cumsum([1, *(len(basis.slots) for basis in self.bases)]).tolist()
        return {basis.term: slice(a, b) for basis, a, b in zip(self.bases, ends, ends[1:], strict=False)}

    @cached_property
    def bases_with(self) -> dict[str, list[Basis]]:
        found: dict[str, list[Basis]] = {column: [] for column in self.spec.columns}
        for basis in self.bases:
            for column in columns_of([basis.term]):
                found[column].append(basis)
        return found

    def positions(self, terms: Sequence[Term]) -> list[int]:
        return [i for term in terms for i in range(self.spans[term].start, self.spans[term].stop)]

    def terms_with(self, column: str) -> list[Term]:
        """The spec's terms that hold the column."""
        return [basis.term for basis in self.bases_with[column] if basis.term[0].function != "blank"]

    def filled(self, values: Values) -> dict[str, np.ndarray]:
        """With an estimate in place of each blank number."""
        complete = dict(values)
        for name, fill in self.fills.items():
            estimates = complete[estimates_key(name)] = np.full(len(values[name]), np.nan)
            if len(blanks := np.flatnonzero(np.isnan(values[name]))):
                estimates[blanks] = fill.estimate(values, blanks)
                complete[name] = np.where(np.isnan(values[name]), estimates, values[name])
        return complete | self.imputation.fill(self.bases, complete)

    def encode(self, values: Values, rows: int, spare: int = 0) -> np.ndarray:
        """(rows, slots + spare) in the data's own units; the spare columns are left unset."""
        matrix = np.empty((rows, len(self.slots) + spare), order="F")
        matrix[:, 0] = 1
        for basis, span in zip(self.bases, self.spans.values(), strict=True):
            matrix[:, span] = basis.apply(values)
        return matrix


def fenced(values: Values, ranges: Mapping[str, tuple[float, float]]) -> dict[str, np.ndarray]:
    """A straight line is followed for one more width of its training range, and is flat beyond."""
    held = {
        name: np.clip(values[name], 2 * low - high, 2 * high - low) for name, (low, high) in ranges.items()
    }
    return {**values, **held}
