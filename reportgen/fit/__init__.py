"""Factors, the OLS fit, its errors and influence, accuracy, importance and residual patterns."""

from reportgen.fit.accuracy import Accuracy, Score, assess
from reportgen.fit.effects import Driver, Effect, find_drivers
from reportgen.fit.factors import Factors
from reportgen.fit.ols import Estimate, Fit, fit_ols
from reportgen.fit.overlap import Collinearity, Overlap
from reportgen.fit.patterns import Pattern, find_patterns

__all__ = [
    "Accuracy",
    "Collinearity",
    "Driver",
    "Effect",
    "Estimate",
    "Factors",
    "Fit",
    "Overlap",
    "Pattern",
    "Score",
    "assess",
    "find_drivers",
    "find_patterns",
    "fit_ols",
]
