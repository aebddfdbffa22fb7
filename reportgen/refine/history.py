"""What a search tried, what it kept, and how much choosing on the folds flatters them."""

from dataclasses import dataclass
from typing import Literal

from reportgen.spec import Edit, ModelSpec
from reportgen.validate import Score

LUCKY_ROWS = 12  # the best of many needless edits removes the loss of about this many rows
MOST_OPTIMISM = 0.3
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

        Each step that was chosen for its gain is charged as much of it as the luckiest of its rivals gets.
        """
        gains = [max(step.gain, 0) for step in self.kept if step.needed]
        luck = LUCKY_ROWS / (self.start.rows if self.start else 1)
        return min(sum(min(gain, luck) for gain in gains), MOST_OPTIMISM)
