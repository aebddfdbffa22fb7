"""The model that is saved and predicts."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from reportgen.alternatives.compare import TUNERS, training_lines
from reportgen.alternatives.gradient import Descent, descend, gradient
from reportgen.alternatives.method import Lines
from reportgen.errors import ReportgenError
from reportgen.fit import Fit, FittedModel, fit_model
from reportgen.settings import Settings
from reportgen.spec import ModelSpec
from reportgen.validate import Accuracy

ESTIMATORS = (*TUNERS, "gradient")  # the other values of `model` are least squares, on one spec or another


@dataclass(frozen=True)
class Chosen:
    name: str
    model: FittedModel
    accuracy: Accuracy
    fit: Fit  # least squares on the same terms, which says how unusual a row is
    tuning: dict[str, Any] = field(default_factory=dict)
    descent: Descent | None = None


def choose(name: str, fit: Fit, accuracy: Accuracy, straight: ModelSpec, settings: Settings) -> Chosen:
    """Another estimator is tuned on the folds, and refitted on all rows with the `straight` terms."""
    if name not in ESTIMATORS:
        return Chosen(name, fit.model, accuracy, fit)
    if straight.family != "gaussian" or straight.absorbed:
        raise ReportgenError(
            f"--model {name} fits straight lines to a number, so it cannot serve a yes or no, a count model "
            "or absorb(). Leave --model out."
        )
    study = fit.study
    if name != "gradient" and not training_lines(study, straight):
        raise ReportgenError(
            f"The training rows are too few or too alike to tune --model {name}. Use --model ols."
        )
    base = fit if fit.spec == straight else fit_model(study, straight, "hc3")
    lines = Lines(base.design)
    method = gradient(settings) if name == "gradient" else TUNERS[name](lines)
    whole = lines.problem(range(study.split.count))
    model, descent = descend(whole, settings) if name == "gradient" else (method.solve(whole), None)
    residuals = np.empty(len(study))
    for block in base.design.blocks():
        residuals[block.rows] = model.family.link(block.actual) - model.linear(
            base.design.encode(block), block.values
        )
    model = replace(model, correction=model.family.correction(residuals, study.weights))
    return Chosen(name, model, method.assess(lines), base, method.tuning, descent)
