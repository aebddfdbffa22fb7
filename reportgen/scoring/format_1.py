"""Read the model files of release 0.1. They predict for ever as they did then."""

from typing import Any

import numpy as np

from reportgen.fit import FittedModel
from reportgen.scoring.bins import Bins
from reportgen.scoring.ranges import Leverage, Ranges
from reportgen.scoring.saved import Reading, SavedModel, Training
from reportgen.spec import ModelSpec, Part, Recipe, Variable
from reportgen.spec.recipe import Basis
from reportgen.spec.terms import FUNCTIONS
from reportgen.spec.variables import UNSEEN
from reportgen.validate import Score

Content = dict[str, Any]


def read(content: Content) -> SavedModel:
    recipe, interval, baseline = _recipe(content["recipe"]), content["interval"], content["baseline"]
    fitted = FittedModel(
        recipe, np.array(content["coefficients"], dtype=float), correction=content["smearing"]
    )
    if len(fitted.coefficients) != len(recipe.slots):
        raise ValueError
    weights = np.zeros((len(recipe.slots), len(interval["slots"])))
    weights[interval["slots"]] = (
        np.array(interval["inverse"]) / np.array(interval["scale"])[interval["slots"], None]
    )
    return SavedModel(
        name=content["name"],
        tuning=content["tuning"],
        fitted=fitted,
        kept=tuple(interval["slots"]),
        ranges=Ranges(
            Leverage(np.array(interval["centre"]), weights),
            interval["residual_sd"],
            1.0,
            interval["df"],
            None,
        ),
        bounds=(content["bounds"][0], content["bounds"][1]),
        derived=(),
        event=None,
        exposure=None,
        weights=None,
        spreads={name: _spread(fitted, name) for name in recipe.spec.columns},
        baseline=Score(baseline["rows"], baseline["r2"], baseline["rmse"], baseline["mae"]),
        bins={name: Bins(bins["edges"], bins["counts"]) for name, bins in content["bins"].items()},
        prediction_bins=Bins(content["prediction_bins"]["edges"], content["prediction_bins"]["counts"]),
        prediction_mean=content["prediction_mean"],
        prediction_sd=content["prediction_sd"],
        training=_training(content["training"], recipe),
    )


def _recipe(stored: Content) -> Recipe:
    variables = {name: _variable(fields) for name, fields in stored["variables"].items()}
    terms = tuple(
        tuple(Part(p["column"], p["function"], p["power"]) for p in term) for term in stored["terms"]
    )
    target = stored["target"]
    if not {part.function for term in terms for part in term} <= {"", *FUNCTIONS}:
        raise ValueError
    spec = ModelSpec(target["column"], terms, scale=target["function"], intercept=stored["intercept"])
    return Recipe(
        spec,
        variables,
        tuple(Basis.learn(term, spec, variables, _average_row(variables), None) for term in terms),
    )


def _variable(fields: Content) -> Variable:
    tuples = {name: tuple(fields[name]) for name in ("levels", "shares", "pooled", "quartiles")}
    plain = ("name", "kind", "boolean", "origin", "low", "high", "mean", "sd", "whole")
    return Variable(**{name: fields[name] for name in plain}, **tuples)  # type: ignore[arg-type]


def _average_row(variables: dict[str, Variable], rows: int = 1) -> dict[str, np.ndarray]:
    return {name: np.full(rows, UNSEEN if v.levels else v.mean) for name, v in variables.items()}


def _spread(fitted: FittedModel, name: str) -> float:
    """Among a category's levels, or between a number's quartiles, with every other column at its average."""
    recipe, variable = fitted.recipe, fitted.recipe.variables[name]
    points = np.arange(len(variable.levels)) if variable.levels else np.array(variable.quartiles[::2])
    shares = variable.shares or None
    effects = (
        recipe.encode(_average_row(recipe.variables, len(points)) | {name: points}, len(points))
        @ fitted.coefficients
    )
    sd = float(np.average((effects - np.average(effects, weights=shares)) ** 2, weights=shares) ** 0.5)
    return sd if variable.levels else sd / 0.6745


def _training(stored: Content, recipe: Recipe) -> Training:
    def reading(name: str) -> Reading:
        variable = recipe.variables.get(name)
        kind = (
            "date"
            if variable and variable.kind == "date"
            else "boolean"
            if variable and variable.boolean
            else "number"
        )
        return Reading(name, "text" if name in stored["text_columns"] else kind, stored["units"].get(name))

    return Training(
        rows=stored["rows"],
        checksum=stored["checksum"],
        verdict=stored["verdict"],
        time=stored["time"],
        first=stored["first"],
        last=stored["last"],
        calendar=tuple(stored["calendar"]),
        readings=tuple(map(reading, [recipe.spec.target, *recipe.spec.columns])),
        missing=tuple(stored["missing"]),
        day_first=stored["day_first"],
        labels=stored["labels"],
    )
