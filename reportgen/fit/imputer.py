"""Learn the equations that estimate blanks. No row's own target informs its estimate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations

import numpy as np
from scipy import sparse

from reportgen.fit.absorption import Demeaned, between_variance
from reportgen.fit.family import family_of
from reportgen.fit.moments import Moments, add_by_code
from reportgen.fit.qr import solve_normal
from reportgen.spec import Recipe, Values
from reportgen.spec.basis import take
from reportgen.spec.fills import Source, number_source
from reportgen.spec.imputation import Equation, Imputation, Regressors
from reportgen.spec.terms import COMPARISONS
from reportgen.spec.transforms import OWN_SLOPE_ROWS
from reportgen.spec.variables import BLANK, glance, root_mean_square
from reportgen.study import Study
from reportgen.study.streaming import added

LEARNING_CELLS = 10_000_000
MOST_REGRESSORS = 150  # of one equation; the most closely related are taken
FEW_BLANKS, KNOWN_ROWS = 0.02, 60  # a category with fewer blanks, or fewer known rows, gets no equation
LEAST_NOISE = 0.01
# Levels take all that they can, and yet a column that belongs to them keeps its slope across them.
LEVEL_RIDGE = 1e-3
SWEEPS = 3
LEANS = 0.1  # share of a number's variance that one column gives its estimates
SCORED_VALUES = 60  # of a number with a curve


@dataclass(frozen=True)
class Regression:
    places: np.ndarray
    coefficients: np.ndarray
    constant: float
    effects: list[np.ndarray]
    fitted: np.ndarray  # on all rows
    noise: float
    is_informative: bool


def learn_imputation(study: Study, recipe: Recipe) -> Imputation:
    variables, spec = recipe.variables, recipe.spec
    numbers = sorted(
        (name for name in variables if variables[name].blanks), key=lambda n: variables[n].blanks
    )
    categories = [
        name for name in variables if spec.keeps_blanks and _is_often_blank(recipe, name, study.size)
    ]
    if not (numbers or categories):
        return Imputation()
    count, rows = learning_rows(study, recipe), np.arange(len(study))
    if count < len(study):
        rows = np.sort(np.random.default_rng(study.seed).choice(rows, count, replace=False))
    flagged = tuple(name for name in numbers if variables[name].blanks >= OWN_SLOPE_ROWS)
    values = take(_values(study, recipe), rows)
    sources = [
        number_source(own, glance(values[own.name])) for own in variables.values() if own.kind == "number"
    ]
    ends = {
        own.column: (own.low, own.high)
        for own in sources
        if variables[own.column].low < own.low or variables[own.column].high > own.high
    }
    imputation = Imputation((), flagged, spec.absorbed, ends)
    learner = Learner(recipe, numbers, flagged, imputation.held(values))
    for name in numbers:
        learner.add_number(name)
    curved = [
        name
        for name in flagged
        if _is_curved(recipe, name) and study.size - variables[name].blanks >= KNOWN_ROWS
    ]
    if categories or curved:
        target = family_of(spec).working(study.actual[rows], None)[0]
        target = target - (0 if study.exposure is None else np.log(study.exposure[rows]))
        for name in (*curved, *categories):
            learner.add_score(name, np.where(study.split.is_test[rows], np.nan, target))
    imputation = replace(imputation, equations=tuple(learner.equations))
    for name in spec.absorbed if imputation.equations and len(rows) < study.size else ():
        imputation = _with_every_level(study, replace(recipe, imputation=imputation), name)
    return imputation


def learning_rows(study: Study, recipe: Recipe) -> int:
    width = sum(not slot.is_blank for slot in recipe.slots)
    return min(max(LEARNING_CELLS // (2 * width), len(study.sample)), len(study))


def _is_often_blank(recipe: Recipe, name: str, rows: int) -> bool:
    levels, shares = recipe.variables[name].levels, recipe.variables[name].shares
    share = shares[levels.index(BLANK)] if BLANK in levels and len(levels) > 2 else 0
    return share >= FEW_BLANKS and share * rows >= OWN_SLOPE_ROWS and (1 - share) * rows >= KNOWN_ROWS


def _is_curved(recipe: Recipe, name: str) -> bool:
    mains = [term[0] for term in recipe.terms_with(name) if len(term) == 1]
    return recipe.variables[name].kind == "number" and any(
        part.function in ("spline", *COMPARISONS) or part.power != 1 for part in mains
    )


def _values(study: Study, recipe: Recipe) -> dict[str, np.ndarray]:
    return {name: study.values(name, recipe.spec.view(name)) for name in recipe.variables}


class Learner:
    def __init__(self, recipe: Recipe, numbers: list[str], flagged: tuple[str, ...], values: Values) -> None:
        self.recipe, self.values, self.equations = recipe, values, list[Equation]()
        self.regressors = Regressors(recipe.bases, numbers, flagged, values)
        self.groups = {name: values[name].astype(np.intp) for name in recipe.spec.absorbed}
        self._blanks: list[np.ndarray] = []  # of each number
        # Each regressor is standardized as it comes in. One that is a term of an equation's column rises
        # with that column at some rate.
        width = self.regressors.matrix.shape[1]
        self._centres, self._scales, self._rates = np.zeros(width), np.ones(width), np.zeros(width)
        self._equation_of = np.zeros(width, dtype=int)
        self._standardize(0)

    def add_number(self, name: str) -> None:
        own, column = number_source(self.recipe.variables[name], self.values[name]), self.values[name]
        known = column[~np.isnan(column)].clip(own.low, own.high)
        equation = Equation(own, (len(known) and root_mean_square(known - own.centre)) or 1.0)
        actual = equation.known(self.values)
        found = self._regress(actual, without=name)
        start = len(self.regressors.owners)
        self.regressors.admit(equation, found.fitted)
        new, filled = self._standardize(start), np.where(np.isnan(actual), found.fitted, actual)
        self._add(equation, actual, found)
        self._equation_of[new] = len(self._blanks)
        self._rates[new] = filled @ self.regressors.matrix[:, new] / (len(filled) * filled.var() or 1)
        self._blanks.append(np.isnan(actual))

    def add_score(self, name: str, target: np.ndarray) -> None:
        """The column's effect is learned from the rows that know it, and then estimated like a number."""
        variable, column = self.recipe.variables[name], self.values[name]
        blank = variable.levels.index(BLANK) if variable.levels else None
        own = Equation(Source(name, blank, variable.mean, -np.inf, np.inf), variable.sd or 1.0)
        is_known = ~own.is_blank(self.values)
        target = np.where(is_known, target - np.nanmean(target), np.nan)
        effects = self._effects_of(name, target / (np.nanmax(np.abs(target), initial=0) or 1))[is_known]
        if not len(effects) or not effects.std():
            return
        effects = (effects - effects.mean()) / effects.std()
        if variable.levels:
            scores = np.zeros(len(variable.levels))
            scores[column[is_known]] = effects
        else:
            knots, rows = np.unique(column[is_known], return_index=True)
            some = np.unique(np.linspace(0, len(knots) - 1, SCORED_VALUES).round().astype(int))
            own, scores = replace(own, knots=tuple(knots[some].tolist())), effects[rows[some]]
        own = replace(own, scores=tuple(scores.tolist()))
        actual, betrayed = own.known(self.values), self._betrayed(name)
        if np.count_nonzero(is_known & ~betrayed) >= KNOWN_ROWS:
            actual[betrayed] = np.nan
        if (found := self._regress(actual, without=name)).is_informative:
            self._add(replace(own, spread=own.spread / found.fitted.std()), actual, found)

    def _betrayed(self, name: str) -> np.ndarray:
        """The rows where another number's estimate leans on this column, and so gives it away."""
        rows, owners = np.zeros(len(self.regressors.matrix), dtype=bool), self.regressors.owners
        for equation, blanks in zip(self.equations, self._blanks, strict=False):
            is_own = np.array([name in owners[place] for place in equation.places], dtype=bool)
            places = np.array(equation.places, dtype=int)[is_own]
            made = self.regressors.matrix[:, places] @ (
                np.array(equation.coefficients)[is_own] * self._scales[places]
            )
            if name in self.groups:
                made = equation.effects[list(self.groups).index(name)][self.groups[name]]
            rows |= blanks & (made.var() > LEANS)
        return rows

    def _effects_of(self, name: str, target: np.ndarray) -> np.ndarray:
        found, owners = self._regress(target, favoured=name), self.regressors.owners
        if name in self.groups:
            return found.effects[list(self.groups).index(name)][self.groups[name]]
        is_own = np.array([owners[place] == {name} for place in found.places], dtype=bool)
        return self.regressors.matrix[:, found.places[is_own]] @ found.coefficients[is_own]

    def _add(self, equation: Equation, actual: np.ndarray, found: Regression) -> None:
        places, is_blank, earlier = found.places, np.isnan(actual), len(self._blanks)
        slopes = np.bincount(self._equation_of[places], found.coefficients * self._rates[places], earlier)[
            :earlier
        ]
        # Where an earlier column is blank, the misses also hold what its own estimate misses.
        inherited = sum(
            (slopes[i] * self.equations[i].noise) ** 2 * np.mean(self._blanks[i][~is_blank])
            for i in np.flatnonzero(slopes)
        )
        noise = max(found.noise**2 - inherited, found.noise**2 / 10, LEAST_NOISE**2) ** 0.5
        coefficients = found.coefficients / self._scales[places]
        self.equations.append(
            replace(
                equation,
                places=tuple(places.tolist()),
                coefficients=tuple(coefficients.tolist()),
                constant=float(found.constant - coefficients @ self._centres[places]),
                effects=tuple(found.effects),
                slopes=tuple(slopes.tolist()),
                noise=float(noise),
            )
        )

    def _standardize(self, start: int) -> slice:
        new = slice(start, len(self.regressors.owners))
        columns = self.regressors.matrix[:, new]
        self._centres[new] = columns.mean(axis=0)
        columns -= self._centres[new]
        spreads = np.array([root_mean_square(column) for column in columns.T])
        self._scales[new] = np.where(spreads > 1e-14 * np.abs(self._centres[new]), spreads, 1)
        columns *= (spreads == self._scales[new]) / self._scales[new]
        return new

    def _regress(self, actual: np.ndarray, without: str = "", favoured: str = "") -> Regression:
        """Ridge regression within the groups, on the rows where `actual` is known."""
        owners, matrix, rows = (
            self.regressors.owners,
            self.regressors.matrix,
            np.flatnonzero(~np.isnan(actual)),
        )
        places = np.array([place for place, own in enumerate(owners) if without not in own], dtype=int)
        if len(places) > MOST_REGRESSORS:
            likeness = np.abs(np.nan_to_num(actual) @ matrix[:, : len(owners)])
            likeness[[own == {favoured} for own in owners]] = np.inf
            places = np.sort(places[np.argsort(-likeness[places], kind="stable")[:MOST_REGRESSORS]])
        sizes = {name: len(self.recipe.variables[name].levels) for name in self.groups}
        effects, y = {name: np.zeros(size) for name, size in sizes.items()}, actual[rows]
        if len(rows) < 3:
            return Regression(
                places[:0], np.zeros(0), 0.0, [*effects.values()], np.zeros(len(actual)), 1.0, False
            )
        codes = {name: own[rows] for name, own in self.groups.items() if name != without}
        x = matrix[:, places]
        both = np.column_stack([np.ones(len(rows)), x[rows], y])
        both[:, 1:] -= both[:, 1:].mean(axis=0)
        moments = _moments(both, [*codes.values()], [sizes[name] for name in codes])
        gram = (Demeaned.of(moments, (LEVEL_RIDGE,) * len(codes)) if codes else moments).gram[1:, 1:]
        spare = len(rows) - 1 - sum(np.count_nonzero(sums[:, 0]) - 1 for sums in moments.levels)
        coefficients, variance = _ridge(gram, len(rows), int(spare))
        fitted = x @ coefficients
        constant = float(np.mean(y - fitted[rows]))
        left = y - fitted[rows] - constant
        for name in [*codes] * (SWEEPS if len(codes) > 1 else 1):
            left += effects[name][codes[name]]
            counts, totals = (
                np.bincount(codes[name], None, sizes[name]),
                np.bincount(codes[name], left, sizes[name]),
            )
            effects[name] = _shrunken(totals, counts, variance)
            left -= effects[name][codes[name]]
        fitted += constant + sum(effects[name][self.groups[name]] for name in codes)
        noise = max(variance, left.var())
        by_chance = 2.5 * (2 * (len(rows) - spare + len(places))) ** 0.5 / len(rows)
        is_informative = bool(variance < (1 - by_chance) * y.var())
        return Regression(
            places, coefficients, constant, [*effects.values()], fitted, noise**0.5, is_informative
        )


def _moments(both: np.ndarray, groups: Sequence[np.ndarray], sizes: Sequence[int]) -> Moments:
    ones, levels = np.ones(len(both)), [np.zeros((size, both.shape[1])) for size in sizes]
    for sums, codes in zip(levels, groups, strict=True):
        add_by_code(sums, codes, ones, both)
    pairs = tuple(
        sparse.csr_array((ones, (groups[i], groups[j])), (sizes[i], sizes[j]))
        for i, j in combinations(range(len(sizes)), 2)
    )
    return Moments(len(both), both.T @ both, tuple(levels), pairs)


def _ridge(gram: np.ndarray, rows: int, spare: int) -> tuple[np.ndarray, float]:
    """The coefficients, under a prior as wide as a first fit shows them to be, and the residual variance."""
    cross, right, total = gram[:-1, :-1], gram[:-1, -1], max(gram[-1, -1], 1e-300)
    width, usual = len(right), np.diag(np.diag(cross) / rows + 1e-12)
    if not width:
        return right, total / max(spare, 1)
    share = 0.5  # of the variance that is noise
    if spare > 1.2 * width + 2:
        missed = total - solve_normal(cross + 1e-3 * usual, right) @ right
        share = float(np.clip(missed / (spare - width) / (total / spare), 1e-6, 1))
    strength = width * share / max(1 - share, 0.02)
    return solve_normal(cross + strength * usual, right), share * total / max(spare, 1)


def _shrunken(totals: np.ndarray, counts: np.ndarray, variance: float) -> np.ndarray:
    seen, variance = counts > 0, max(variance, 1e-12)
    between = between_variance(totals[seen] / counts[seen], variance / counts[seen]) if seen.any() else 0
    return totals * between / (counts * between + variance)


def _with_every_level(study: Study, recipe: Recipe, name: str) -> Imputation:
    """The levels' effects from all rows, since those that taught the slopes hold little of a small level."""
    imputation, work = recipe.imputation, partial(_surprises_by_level, recipe, name)
    totals, counts = (
        study.stream.total(study, work, added, recipe.spec.columns) if study.stream else work(study)
    )
    equations, place = [], imputation.absorbed.index(name)
    for equation, total, count in zip(imputation.equations, totals, counts, strict=True):
        effects = list(equation.effects)
        if equation.own.column != name:
            effects[place] = _shrunken(total + count * effects[place], count, equation.noise**2)
        equations.append(replace(equation, effects=tuple(effects)))
    return replace(imputation, equations=tuple(equations))


def _surprises_by_level(recipe: Recipe, name: str, study: Study) -> list[np.ndarray]:
    """(equations, levels) twice: their totals, and how many there are."""
    imputation, values, size = recipe.imputation, _values(study, recipe), len(recipe.variables[name].levels)
    totals, counts = np.zeros((2, size, len(imputation.equations)))
    for rows in imputation.blocks(recipe.bases, np.arange(len(study))):
        surprises = imputation.in_turn(recipe.bases, own := take(values, rows))[1].T
        for sums, summed in ((totals, np.nan_to_num(surprises)), (counts, 1.0 * ~np.isnan(surprises))):
            add_by_code(sums, own[name], np.ones(len(rows)), summed)
    return [totals.T, counts.T]
