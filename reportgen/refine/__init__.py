"""The one search for a better model. Refinement applies what it finds; a typed model's checks report it."""

from reportgen.refine.history import Refinement, Step
from reportgen.refine.scales import refine
from reportgen.refine.walk import Scope

__all__ = ["Refinement", "Scope", "Step", "refine"]
