"""Each column's role, the encoding recipe, and the split into test rows and folds."""

from reportgen.design.build import build_design
from reportgen.design.design import Design
from reportgen.design.recipe import Recipe, Slot
from reportgen.design.roles import Role
from reportgen.design.split import Split
from reportgen.design.terms import Part, Term
from reportgen.design.variables import Variable

__all__ = ["Design", "Part", "Recipe", "Role", "Slot", "Split", "Term", "Variable", "build_design"]
