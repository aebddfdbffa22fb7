"""The record of one relation that gives the target away."""

from dataclasses import dataclass, field
from typing import Any, Literal

from reportgen.leaks.formula import Formula

Kind = Literal["copy", "band", "blanks", "formula", "calculated", "future", "group_average", "dominant"]
Strength = Literal["proven", "close", "dominant"]

PROVEN_SHARE = 0.9  # real sheets have a few percent of overtyped rows
CLOSE_SHARE = 0.7  # exact on this many rows is no accident, but it is not the whole story
SMALL_TABLE = 50  # on fewer rows, a relation that is not exact is more often a tight honest fit


@dataclass(frozen=True)
class Leak:
    """One relation between the target and other columns.

    `formula` alternates plain text and column names, starting with text, so that names can be styled:
    `["", "cnt", " = ", "casual", " + ", "registered"]`.
    """

    kind: Kind
    strength: Strength
    suspects: list[str]
    inputs: list[str]  # in the relation, but not accused
    how: str
    formula: list[str] | None
    share: float  # of the compared rows, on which the relation holds
    rows: int  # rows compared
    explained: float | None  # share of the target's variation
    facts: dict[str, Any] = field(default_factory=dict)
    rebuilt: Formula | None = field(default=None, compare=False, repr=False)  # callable on a frame


def strength_of(share: float) -> Strength:
    return "proven" if share >= PROVEN_SHARE else "close"


def needed_share(rows: int) -> float:
    """The least share of rows on which an exact relation is reported."""
    return CLOSE_SHARE if rows >= SMALL_TABLE else PROVEN_SHARE
