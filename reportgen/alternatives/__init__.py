"""Other estimators, which serve prediction only: how they compare, and the one that is chosen."""

from reportgen.alternatives.chosen import Chosen, choose
from reportgen.alternatives.compare import Comparison, compare

__all__ = ["Chosen", "Comparison", "choose", "compare"]
