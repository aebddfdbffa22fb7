"""The model that is saved and predicts, refitted on all rows."""

from dataclasses import dataclass

import numpy as np

from reportgen.alternatives.compare import TUNERS, Comparison, training_fit
from reportgen.alternatives.gradient import Descent, descend, gradient
from reportgen.alternatives.method import Method
from reportgen.errors import ReportgenError
from reportgen.fit import Accuracy, Factors, Fit
from reportgen.settings import Settings


@dataclass(frozen=True)
class Chosen:
    method: Method
    factors: Factors
    coefficients: np.ndarray  # (slots,) in the data's own units
    accuracy: Accuracy
    descent: Descent | None = None


def choose(fit: Fit, accuracy: Accuracy, comparison: Comparison | None, settings: Settings) -> Chosen:
    design, name = fit.design, settings.model
    if name == "best":
        name = comparison.best.method.name if comparison else "ols"
    if name == "ols":
        return Chosen(TUNERS[name](fit), fit.factors, fit.coefficients, accuracy)
    if name == "log" and design.target.low <= 0:
        raise ReportgenError(
            f"--model log needs a positive target, but {design.target.name!r} goes down to "
            f"{design.target.low:g}. Choose another model."
        )
    method = _tuned(name, fit, comparison, settings)
    factors, everything = method.factors_for(fit), range(design.split.count)
    descent = descend(factors, everything, settings) if name == "gradient" else None
    coefficients = descent.coefficients if descent else method.solve(factors, everything)
    return Chosen(method, factors, coefficients, method.assess(factors), descent)


def _tuned(name: str, fit: Fit, comparison: Comparison | None, settings: Settings) -> Method:
    if name == "gradient":
        return gradient(fit, settings)
    # The comparison drops suspected leaks. The saved model keeps the report's columns, so it is tuned anew.
    compared = comparison.candidates if comparison and not comparison.without else []
    found = next((candidate.method for candidate in compared if candidate.method.name == name), None)
    if found:
        return found
    training = training_fit(fit.design)
    if training is None:
        raise ReportgenError(
            f"The training rows are too few or too alike to tune --model {name}. Use --model ols."
        )
    return TUNERS[name](training)
