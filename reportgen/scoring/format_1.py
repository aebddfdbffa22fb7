"""Read the model files of release 0.1. They predict for ever as they did then."""

from typing import Any

import numpy as np

from reportgen.fit import FittedModel
from reportgen.scoring.bins import Bins
from reportgen.scoring.ranges import Leverage, Ranges
from reportgen.scoring.reference import Averages, Effect, average_row, curve, steps
from reportgen.scoring.saved import Reading, SavedModel, Training
from reportgen.scoring.yardstick import MOST_GROWTH, Gauge, Yardstick, least_miss
from reportgen.spec import ModelSpec, Part, Recipe, Variable
from reportgen.spec.basis import Basis
from reportgen.spec.terms import FUNCTIONS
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
    leverage = Leverage(np.array(interval["centre"]), weights)
    ranges = Ranges(leverage, interval["residual_sd"], 1.0, interval["df"], None)
    spreads = {name: _spread(fitted, name) for name in recipe.spec.columns}
    score = Score(baseline["rows"], baseline["r2"], baseline["rmse"], baseline["mae"])
    return SavedModel(
        name=content["name"],
        tuning=content["tuning"],
        fitted=fitted,
        kept=tuple(interval["slots"]),
        ranges=ranges,
        bounds=(content["bounds"][0], content["bounds"][1]),
        derived=(),
        event=None,
        exposure=None,
        weights=None,
        spreads=spreads,
        baseline=score,
        yardstick=_yardstick(content, fitted, score),
        averages=_averages(fitted, content["prediction_mean"]),
        effects=_effects(fitted, ranges, spreads),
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
        tuple(Basis.learn(term, spec, variables, average_row(variables), None) for term in terms),
    )


def _variable(fields: Content) -> Variable:
    tuples = {name: tuple(fields[name]) for name in ("levels", "shares", "pooled", "quartiles")}
    plain = ("name", "kind", "boolean", "origin", "low", "high", "mean", "sd", "whole")
    return Variable(**{name: fields[name] for name in plain}, **tuples)  # type: ignore[arg-type]


def _spread(fitted: FittedModel, name: str) -> float:
    """Among a category's levels, or between a number's quartiles, with every other column at its average."""
    variable = fitted.recipe.variables[name]
    points = np.arange(len(variable.levels)) if variable.levels else np.array(variable.quartiles[::2])
    shares = variable.shares or None
    effects = curve(fitted, name, points)
    sd = float(np.average((effects - np.average(effects, weights=shares)) ** 2, weights=shares) ** 0.5)
    return sd if variable.levels else sd / 0.6745


def _yardstick(content: Content, fitted: FittedModel, score: Score) -> Yardstick:
    """These files know the size of the held-out misses, and nothing of how they varied."""
    level, typical = content["prediction_mean"], max(score.mae, least_miss(content["prediction_sd"]))
    share = MOST_GROWTH * (fitted.family.is_multiplicative and level > 0)
    top = level + 3 * content["prediction_sd"]
    gauge = Gauge(False, typical * (1 - share), typical * share / (level or 1), top)
    return Yardstick.assumed(score, gauge, is_dated=content["training"]["time"] is not None)


def _averages(fitted: FittedModel, level: float) -> Averages:
    """Only a straight line's average is known: it is its value at the column's average."""
    recipe, family = fitted.recipe, fitted.family
    straight = [
        name for name in recipe.spec.columns if all(term == (Part(name),) for term in recipe.terms_with(name))
    ]
    slope = family.slope(family.link(np.array([level])), 1.0)[0]
    return Averages(level, level, float(slope), dict.fromkeys(straight, 0.0))


def _effects(fitted: FittedModel, ranges: Ranges, spreads: dict[str, float]) -> tuple[Effect, ...]:
    """With their classical errors."""
    found, gradients = steps(fitted.recipe, spreads)
    errors = ranges.residual_sd * np.linalg.norm(gradients @ ranges.leverage.weights, axis=1)
    figures = zip(found, (gradients @ fitted.coefficients).tolist(), errors.tolist(), strict=True)
    return tuple(Effect(*step, value, error) for step, value, error in figures)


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
        moving=(),
        readings=tuple(map(reading, [recipe.spec.target, *recipe.spec.columns])),
        missing=tuple(stored["missing"]),
        day_first=stored["day_first"],
        labels=stored["labels"],
    )
