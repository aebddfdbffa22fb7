"""What a fitted model says: effects, shares, overlaps, and the rows that pull on it."""

from reportgen.explain.collinearity import Collinearity, Overlap
from reportgen.explain.contrasts import Contrast, Move, Population
from reportgen.explain.drivers import Driver, Drivers, find_drivers
from reportgen.explain.effects import Effect, Effects

__all__ = [
    "Collinearity",
    "Contrast",
    "Driver",
    "Drivers",
    "Effect",
    "Effects",
    "Move",
    "Overlap",
    "Population",
    "find_drivers",
]
