"""Solve a model's equations on any rows, once it is settled which slots stay and how they are penalized."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import lapack

from reportgen.fit.absorption import Absorption, LevelEffects, estimable_within, level_effects, solve_within
from reportgen.fit.demeaning import Demeaned
from reportgen.fit.design import Design
from reportgen.fit.fitted_model import FittedModel, GroupEffects
from reportgen.fit.moments import Moments
from reportgen.fit.qr import solve_normal
from reportgen.spec import Part, Recipe
from reportgen.spec.seasons import SMOOTH_CYCLES
from reportgen.spec.terms import is_smooth

ABSENT = 1e-9  # share of the rows that rounding alone gives a level
REPEATED = 1e-9  # share of a slot's variation that rounding alone leaves beside the others


@dataclass(frozen=True, eq=False)
class Solver:
    design: Design
    kept: list[int]  # the slots in the fit
    penalty: np.ndarray  # (kept,) on the scale of `Design.matrix`
    absorption: Absorption | None = None

    def refit(self, moments: Moments) -> FittedModel:
        """Those rows may lack a level or hold a column constant.

        Such a level gets the average of the levels present, and such a column no effect.
        """
        own = moments.of_slots(self.kept)
        if self.absorption:
            # In fewer rows a slot may no longer vary within any group.
            fixed, penalty = Demeaned.of(own).gram, self.penalty + _against_repeats(own, self.penalty)
            within = estimable_within(self.absorption.within, penalty > 0, own.gram, fixed)
            beta = solve_within(own, replace(self.absorption, within=within), penalty, fixed)
        else:
            # About its own averages, a column that these rows hold constant is zero and takes no share.
            means = own.gram[0] / own.gram[0, 0] * (self.kept[0] == 0)
            gram = own.gram - own.gram[0, 0] * np.outer(means, means)
            beta = solve_normal(gram[:-1, :-1] + np.diag(self.penalty), gram[:-1, -1], np.diag(own.gram)[:-1])
            beta[0] += means[-1] - means[:-1] @ beta
        model = self.model(beta, self.level_effects(own, beta))
        return replace(model, coefficients=self.average_absent_levels(model.coefficients, moments.gram))

    def level_effects(self, own: Moments, beta: np.ndarray) -> list[LevelEffects]:
        return level_effects(own, self.absorption, self.penalty, beta) if self.absorption else []

    def model(self, beta: np.ndarray, levels: list[LevelEffects]) -> FittedModel:
        """From (kept,) coefficients of `Design.matrix` to a model in the data's own units."""
        design, (centre, scale) = self.design, self.design.scaling
        groups = []
        for name, own in zip(design.spec.absorbed, levels, strict=True):
            if_new = self.unscaled(own.if_new)
            if_new[0] -= centre[-1]
            unit = scale[-1]
            groups.append(
                GroupEffects(
                    name, own.effects * unit, own.variances * unit**2, own.variance * unit**2, if_new
                )
            )
        return FittedModel(
            design.recipe, self.unscaled(beta), tuple(groups), design.family.neutral_correction, design.limits
        )

    def unscaled(self, beta: np.ndarray) -> np.ndarray:
        every = np.zeros(len(self.design.recipe.slots))
        every[self.kept] = beta
        return self.design.unscaled(every)

    def average_absent_levels(self, coefficients: np.ndarray, gram: np.ndarray) -> np.ndarray:
        recipe, (centre, scale) = self.design.recipe, self.design.scaling
        means = centre + scale * gram[0] / gram[0, 0]
        for term, span in recipe.spans.items():
            has_reference = span.stop - span.start == len(recipe.variables[term[0].column].levels) - 1
            is_season = term[0].function == "season" and term[0].argument not in SMOOTH_CYCLES
            if len(term) == 1 and (has_reference or is_season):
                shares = np.append(1 - means[span].sum(), means[span])
                if shares.min() < ABSENT:
                    _average_absent(recipe, term[0], shares, coefficients)
        return coefficients


def _average_absent(recipe: Recipe, part: Part, shares: np.ndarray, coefficients: np.ndarray) -> None:
    """In every term or in none: beside a product, a level's own coefficient is only its value at zero."""
    tables, is_absent = [], shares < ABSENT
    for basis in recipe.bases_with[part.column]:
        if part in basis.term and not is_smooth(basis.term):
            table = coefficients[recipe.spans[basis.term]].reshape(
                [len(own.names) for own in basis.transforms]
            )
            tables.append(np.moveaxis(table, basis.term.index(part), 0))
    if any(len(table) != len(shares) - 1 for table in tables) or (is_absent[0] and len(tables) > 1):
        return
    for table in tables:
        table[is_absent[1:]] = average = np.tensordot(shares[1:], table, 1)
        if is_absent[0]:
            coefficients[0] += average
            table -= average


def _against_repeats(own: Moments, penalty: np.ndarray) -> np.ndarray:
    """A penalty that holds at zero each slot that only repeats others in these rows.

    Its equation and theirs may be of different kinds, within groups and across them, and then disagree.
    """
    gram = own.gram[:-1, :-1] + np.diag(penalty)
    gram = gram[1:, 1:] - np.outer(gram[0, 1:], gram[0, 1:]) / gram[0, 0]
    sizes, held = np.sqrt(np.diag(own.gram)[1:-1] + penalty[1:]) + 1e-150, np.zeros(len(penalty))
    if len(gram):
        _, pivots, rank, _ = lapack.dpstrf(gram / sizes / sizes[:, None], tol=REPEATED)
        held[pivots[rank:]] = 1e6 * own.gram[0, 0]  # they count from 1, as the slots after the constant do
    return held
