"""The training rows' averages and effects, which those of new rows are held against."""

from dataclasses import dataclass

import numpy as np

from reportgen.fit import FittedModel
from reportgen.spec import Recipe, Values, Variable
from reportgen.spec.basis import estimates_key
from reportgen.spec.variables import UNSEEN

MOST_COLUMNS, MOST_LEVELS = 30, 12  # a month of rows cannot check more


@dataclass(frozen=True)
class Averages:
    """Of the training rows, with their weights."""

    actual: float
    predicted: float
    slope: float  # of the prediction, against the linear predictor
    contributions: dict[str, float]  # on the linear scale; the exposure's is its logarithm


@dataclass(frozen=True)
class Effect:
    """On the linear scale: what it does to the average row that a column goes from `low` to `high`.

    For a category these are places among its levels.
    """

    column: str
    low: float
    high: float
    value: float
    std_error: float


def average_row(variables: dict[str, Variable], rows: int = 1) -> dict[str, np.ndarray]:
    values = {name: np.full(rows, UNSEEN if v.levels else v.mean) for name, v in variables.items()}
    return values | {estimates_key(name): np.full(rows, np.nan) for name in variables}


def steps(recipe: Recipe, spreads: dict[str, float]) -> tuple[list[tuple[str, float, float]], np.ndarray]:
    """Each leading column's usual step, and the (steps, slots) gradients of their effects."""
    found: list[tuple[str, float, float]] = []
    names = [name for name in recipe.spec.columns if name not in recipe.spec.absorbed]
    for name in sorted(names, key=lambda name: -spreads[name])[:MOST_COLUMNS]:
        variable = recipe.variables[name]
        if variable.levels:
            commonest = np.argsort(variable.shares[1:], kind="stable")[::-1][:MOST_LEVELS] + 1
            found += [(name, 0, level) for level in commonest.tolist()]
        elif variable.kind == "number":
            low, _, high = variable.quartiles
            found.append((name, low, high) if low < high else (name, variable.low, variable.high))
    values = average_row(recipe.variables, 2 * len(found) + 1)
    for i, (name, low, high) in enumerate(found):
        values[name][2 * i : 2 * i + 2] = low, high
    with np.errstate(all="ignore"):
        matrix = recipe.encode(values, 2 * len(found) + 1)
        return found, np.nan_to_num(matrix[1::2] - matrix[:-1:2])


def curve(fitted: FittedModel, name: str, points: np.ndarray) -> np.ndarray:
    """The column's terms at these values, with every other column at its average."""
    recipe = fitted.recipe
    values: Values = average_row(recipe.variables, len(points)) | {name: points}
    terms = (
        basis.apply(values) @ fitted.coefficients[recipe.spans[basis.term]]
        for basis in recipe.bases_with[name]
    )
    return sum(terms, np.zeros(len(points)))
