"""From a study and a spec to a fitted model, with its errors and each row's residual."""

from reportgen.fit.design import Block, Design
from reportgen.fit.estimation import fit_design, fit_model
from reportgen.fit.family import Family, family_of
from reportgen.fit.fit import Estimate, Fit
from reportgen.fit.fitted_model import FittedModel

__all__ = [
    "Block",
    "Design",
    "Estimate",
    "Family",
    "Fit",
    "FittedModel",
    "family_of",
    "fit_design",
    "fit_model",
]
