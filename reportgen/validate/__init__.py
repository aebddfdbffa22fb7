"""How well a model predicts rows that it never saw, and whether another is really better."""

from reportgen.validate.accuracy import Accuracy, assess, assess_refits, with_fine_folds
from reportgen.validate.scores import Score, is_really_better

__all__ = ["Accuracy", "Score", "assess", "assess_refits", "is_really_better", "with_fine_folds"]
