"""Least squares as it stands, with polynomial terms, or on the log of the target."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from reportgen.alternatives.method import Method
from reportgen.design import Part, Term
from reportgen.design.terms import spell
from reportgen.fit import Factors, Fit, find_drivers, find_patterns
from reportgen.fit.accuracy import assess_slots

MAX_DEGREE = 4
MORE_TERMS = 48  # and never more than one for every ten spare rows
SIMPLER = 0.005  # a higher degree must cut the RMSE by this share


def least_squares(factors: Factors, parts: Sequence[int]) -> np.ndarray:
    return factors.solve(parts, factors.independent)


def plain(fit: Fit) -> Method:
    return Method("ols", fit.design.recipe, least_squares)


def logged(fit: Fit) -> Method:
    recipe = fit.design.recipe
    return Method("log", replace(recipe, target=Part(recipe.target.column, "log")), least_squares)


def polynomial(fit: Fit) -> Method:
    design, recipe, drivers = fit.design, fit.design.recipe, find_drivers(fit)
    patterns = find_patterns(fit, drivers) or []
    room = min(MORE_TERMS, fit.df_resid // 10)
    pairs: list[Term] = []
    for pattern in patterns:
        width = pattern.block.shape[1]
        if pattern.kind == "interaction" and width <= room:
            pairs, room = pairs + pattern.terms, room - width
    # Columns that were seen to curve come first. A trend is not bent: its powers run wild in the future.
    curved = [pattern.columns[0] for pattern in patterns if pattern.kind in ("curve", "code")]
    names = [name for name in dict.fromkeys(curved + [d.column for d in drivers]) if _can_bend(fit, name)]
    names = names[: room // (MAX_DEGREE - 1)]

    def terms(degree: int) -> tuple[Term, ...]:
        powers = [(Part(name, power=power),) for name in names for power in range(2, degree + 1)]
        return tuple(dict.fromkeys([*recipe.terms, *pairs, *powers]))

    factors = Factors.of(design.with_recipe(terms=terms(MAX_DEGREE)))
    misses = []
    for degree in range(1, MAX_DEGREE + 1 if names and design.split.folds else 2):
        slots = {0, *factors.design.recipe.positions(list(terms(degree)))} & set(factors.independent)
        score = assess_slots(factors, sorted(slots)).cv
        misses.append(score.rmse if score else 0)
    degree = 1 + next(i for i, miss in enumerate(misses) if miss <= (1 + SIMPLER) * min(misses))
    tuning = {
        "degree": degree,
        "columns": names if degree > 1 else [],
        "interactions": [spell(t) for t in pairs],
    }
    return Method("polynomial", replace(recipe, terms=terms(degree)), least_squares, tuning)


def _can_bend(fit: Fit, name: str) -> bool:
    design, variable = fit.design, fit.design.recipe.variables[name]
    plain_number = variable.kind == "number" and (Part(name),) in design.recipe.terms and name != design.time
    return (
        plain_number
        and max(-variable.low, variable.high) < 1e30
        and len(np.unique(design.column(name))) > MAX_DEGREE
    )
