"""What a model is, apart from any fit: its terms, its formula, and the recipe that encodes rows."""

from reportgen.spec.basis import Slot, Values
from reportgen.spec.model_spec import Edit, ModelSpec
from reportgen.spec.recipe import Recipe
from reportgen.spec.terms import Part, Term, columns_of
from reportgen.spec.variables import Variable

__all__ = ["Edit", "ModelSpec", "Part", "Recipe", "Slot", "Term", "Values", "Variable", "columns_of"]
