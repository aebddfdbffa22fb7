"""What a search tried, what it kept, and how much choosing on the folds flatters them."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from reportgen.spec import Edit, ModelSpec
from reportgen.validate import Score

MOST_OPTIMISM = 0.25
# Kept for the folds' gain; to make the effects right; because the user asked; or because the table says so.
Reason = Literal["gain", "allowance", "asked", "structure"]


@dataclass(frozen=True)
class Step:
    edit: Edit
    gain: (
        float  # share of the folds' loss that it removes: the squared miss, or a generalized model's deviance
    )
    reason: Reason | None  # None if it was not kept
    score: Score | None = None  # of the folds after a kept step, in the target's own units
    p_value: float = 1.0
    needed: float = 0.0  # the gain that it had to reach

    @property
    def is_kept(self) -> bool:
        return self.reason is not None


@dataclass(frozen=True)
class Refinement:
    spec: ModelSpec
    start: Score | None  # of straight lines on the folds; None if the rows are too few to search
    steps: list[Step]

    @property
    def kept(self) -> list[Step]:
        return [step for step in self.steps if step.is_kept]

    @property
    def score(self) -> Score:
        """Of the finished model on the folds."""
        assert self.start is not None
        return next((step.score for step in reversed(self.steps) if step.score), self.start)

    @property
    def optimism(self) -> float:
        """The share by which the folds' squared miss is too small for having guided the choices.

        A choice flatters the folds as far as their noise could have decided it (Tibshirani, 2015).
        """
        rows, best = self.start.rows if self.start else 1, {step.edit.columns: step for step in self.steps}
        best |= {step.edit.columns: step for step in self.kept}
        gains, needed = (
            np.array([getattr(s, n) for s in best.values() if s.needed]) for n in ("gain", "needed")
        )
        errors = 2 * np.sqrt(np.maximum(gains, 1 / rows) / rows)
        density = np.exp(-(((needed - gains) / errors) ** 2) / 2) / np.sqrt(2 * np.pi)
        return float(min(errors @ density, MOST_OPTIMISM))
