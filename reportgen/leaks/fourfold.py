"""The fourfold table of a rule against an event, judged against the event's base rate."""

from dataclasses import dataclass
from math import lgamma, sqrt

import numpy as np

from reportgen.leaks.leak import Strength
from reportgen.leaks.ordering import CLOSE_EVIDENCE, PROVEN_EVIDENCE

CLOSE_PHI = 0.9  # about 5% of each answer misplaced; an honest flag seldom passes 0.8
PROVEN_PHI = 0.95  # leaves room for a few overtyped rows
EXCEPTIONS = 0.03  # of the other answer's base rate: rarer than this among marked rows counts as never
COVERAGE = 0.5  # a rule that marks fewer of its answer's rows is a segment, or a rare level that separates
ONE_SIDED_PHI = 0.55  # where nearly every row has one answer, any safe segment is pure and covers most


@dataclass(frozen=True)
class Fourfold:
    """Counts of rows by whether the rule marks them and whether they have the answer that it stands for."""

    hits: int
    false_alarms: int
    misses: int
    rows: int

    @classmethod
    def of(cls, marked: np.ndarray, answer: np.ndarray) -> "Fourfold":
        hits, marks, answers = (int(np.count_nonzero(rows)) for rows in (marked & answer, marked, answer))
        return cls(hits, marks - hits, answers - hits, len(answer))

    @property
    def marks(self) -> int:
        return self.hits + self.false_alarms

    @property
    def answers(self) -> int:
        return self.hits + self.misses

    @property
    def agreement(self) -> float:
        return 1 - (self.false_alarms + self.misses) / self.rows

    @property
    def phi(self) -> float:
        """The correlation of rule and answer. Unlike the share that agree, it is 0 for a blind guess."""
        size = self.marks * (self.rows - self.marks) * self.answers * (self.rows - self.answers)
        return (self.hits * self.rows - self.marks * self.answers) / sqrt(size) if size else 0.0

    @property
    def evidence(self) -> float:
        """Minus the log of the hypergeometric chance of this table."""
        ways = _log_choose(self.answers, self.hits) + _log_choose(self.rows - self.answers, self.false_alarms)
        return _log_choose(self.rows, self.marks) - ways

    @property
    def strength(self) -> Strength | None:
        """How surely the rule tells both answers."""
        if self.phi >= PROVEN_PHI and self.evidence >= PROVEN_EVIDENCE:
            return "proven"
        return "close" if self.phi >= CLOSE_PHI and self.evidence >= CLOSE_EVIDENCE else None

    @property
    def tells_one_side(self) -> bool:
        """Whether a mark always means the answer, and most rows with the answer are marked."""
        exceptions = (self.false_alarms + 0.5) / (self.marks + 1)  # Jeffreys: a short clean run may be luck
        is_pure = exceptions <= EXCEPTIONS * (1 - self.answers / self.rows)
        covers = self.hits > COVERAGE * self.answers and self.phi >= ONE_SIDED_PHI
        return is_pure and covers and self.evidence >= CLOSE_EVIDENCE


def _log_choose(n: int, k: int) -> float:
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)
