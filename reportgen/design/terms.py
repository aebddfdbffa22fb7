"""The pieces of a model: a part is a column seen through a function, a term a product of parts."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

FUNCTIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "log": np.log,
    "log10": np.log10,
    "log2": np.log2,
    "log1p": np.log1p,
    "sqrt": np.sqrt,
}


@dataclass(frozen=True, order=True)
class Part:
    column: str
    function: str = ""
    power: float = 1

    @property
    def is_plain(self) -> bool:
        return not self.function and self.power == 1

    def apply(self, values: np.ndarray) -> np.ndarray:
        """NaN or infinite where the function is not defined."""
        if self.is_plain:
            return values
        with np.errstate(all="ignore"):
            return (FUNCTIONS[self.function](values) if self.function else values) ** self.power

    def spell(self, name: Callable[[str], str] = str) -> str:
        inner = f"{self.function}({name(self.column)})" if self.function else name(self.column)
        return inner if self.power == 1 else f"{inner}^{self.power:g}"


Term = tuple[Part, ...]


def columns_of(terms: Iterable[Term]) -> list[str]:
    return list(dict.fromkeys(part.column for term in terms for part in term))


def spell(term: Term, name: Callable[[str], str] = str) -> str:
    return ":".join(part.spell(name) for part in term)


def quoted(column: str) -> str:
    """A column's name as a formula holds it: in backticks only if it looks like formula syntax."""
    return f"`{column}`" if re.search(r"[~+*:^]| - |^[-.01]$", column) else column
