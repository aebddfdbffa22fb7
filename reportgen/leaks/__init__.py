"""The search for columns that give the target away. It judges values, never names."""

from reportgen.leaks.leak import Leak
from reportgen.leaks.search import find_leaks

__all__ = ["Leak", "find_leaks"]
