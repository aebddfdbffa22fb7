"""The pieces of a model: a part is a column seen through a function, a term a product of parts."""

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass

import numpy as np

from reportgen.spec.seasons import SMOOTH_CYCLES

FUNCTIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "log": np.log,
    "log10": np.log10,
    "log2": np.log2,
    "log1p": np.log1p,
    "sqrt": np.sqrt,
}
COMPARISONS = {">=": np.greater_equal, ">": np.greater, "<=": np.less_equal, "<": np.less, "==": np.equal}
LOGS = ("log", "log10", "log2")


@dataclass(frozen=True)
class Part:
    """`argument` is a comparison's threshold, the cycle of a season, or the column that drifts."""

    column: str
    function: str = ""
    power: float = 1
    argument: float | str | None = None

    @property
    def cut(self) -> float:
        return float(self.argument or 0)

    @property
    def is_plain(self) -> bool:
        return not self.function and self.power == 1

    def needs_any(self, columns: Collection[str]) -> bool:
        return self.column in columns or (self.function == "drift" and self.argument in columns)

    def spell(self, name: Callable[[str], str] = str) -> str:
        column = name(self.column)
        if self.function in COMPARISONS:
            return f"I({column} {self.function} {self.argument:.15g})"
        if self.argument is not None:
            argument = name(str(self.argument)) if self.function == "drift" else self.argument
            return f"{self.function}({column}, {argument})"
        inner = f"{self.function}({column})" if self.function else column
        return inner if self.power == 1 else f"{inner}^{self.power:g}"


Term = tuple[Part, ...]


def columns_of(terms: Iterable[Term]) -> list[str]:
    return list(dict.fromkeys(part.column for term in terms for part in term))


def is_smooth(term: Term) -> bool:
    """Whether the term's coefficients are held towards zero by a penalty."""
    return any(
        part.function in ("spline", "shrunk")
        or (part.function == "season" and (part.argument in SMOOTH_CYCLES or len(term) > 1))
        for part in term
    )


def spell(term: Term, name: Callable[[str], str] = str) -> str:
    return ":".join(part.spell(name) for part in term)


def quoted(column: str) -> str:
    """A column's name as a formula holds it: in backticks only if it looks like formula syntax."""
    return f"`{column}`" if re.search(r"[~+*:^<>=,]| - |^[-.01]$", column) and "`" not in column else column
