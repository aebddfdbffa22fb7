"""Learn the equations that estimate blanks. No row's own target informs its estimate."""

from dataclasses import replace
from functools import partial

import numpy as np

from reportgen.fit.auxiliary import Auxiliary, Regression, shrunken
from reportgen.fit.family import family_of
from reportgen.fit.moments import add_by_code
from reportgen.spec import Recipe, Values
from reportgen.spec.basis import take
from reportgen.spec.imputation import Equation, Imputation, Regressors
from reportgen.spec.sources import Source, number_source
from reportgen.spec.terms import LOGS
from reportgen.spec.transforms import OWN_SLOPE_ROWS, usual_range
from reportgen.spec.variables import BLANK, glance, root_mean_square
from reportgen.study import Study
from reportgen.study.streaming import added

LEARNING_CELLS = 10_000_000
FEW_BLANKS, KNOWN_ROWS = 0.02, 20  # a category with fewer blanks, or fewer known rows, gets no equation
LEAST_NOISE = 0.01
LEANS = 0.1  # share of a number's variance that one column gives its estimates
RATE_ROWS = 500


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
    shaped = [
        name
        for name in flagged
        if _is_shaped(recipe, name) and study.size - variables[name].blanks >= KNOWN_ROWS
    ]
    if categories or shaped:
        target = family_of(spec).working(study.actual[rows], None)[0]
        target = target - (0 if study.exposure is None else np.log(study.exposure[rows]))
        for name in (*shaped, *categories):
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


def _is_shaped(recipe: Recipe, name: str) -> bool:
    """Whether its effect at an estimate is far from its average effect around that estimate."""
    return recipe.variables[name].kind != "year" and any(
        len(term) > 1 or term[0].function not in ("", "clip", *LOGS) or term[0].power != 1
        for term in recipe.terms_with(name)
    )


def _values(study: Study, recipe: Recipe) -> dict[str, np.ndarray]:
    return {name: study.values(name, recipe.spec.view(name)) for name in recipe.variables}


class Learner:
    def __init__(self, recipe: Recipe, numbers: list[str], flagged: tuple[str, ...], values: Values) -> None:
        self.recipe, self.values, self.equations = recipe, values, list[Equation]()
        self.regressors = Regressors(recipe.bases, numbers, flagged, values)
        groups = {name: (values[name], len(recipe.variables[name].levels)) for name in recipe.spec.absorbed}
        self.auxiliary = Auxiliary(self.regressors, groups)
        self._regressions = list[Regression]()  # of each number, as are the rows of `_blanks`
        self._blanks = np.zeros((len(numbers), len(self.regressors.matrix)), np.float32)
        # How fast each regressor rises with each number.
        self._rates = np.zeros((len(numbers), self.regressors.matrix.shape[1]))

    def add_number(self, name: str) -> None:
        own, column = number_source(self.recipe.variables[name], self.values[name]), self.values[name]
        known = column[~np.isnan(column)].clip(own.low, own.high)
        equation = Equation(own, (len(known) and root_mean_square(known - own.centre)) or 1.0)
        actual = equation.known(self.values)
        found = self.auxiliary.regress(actual, without=name)
        self._add(equation, actual, found)
        self.regressors.admit(equation, found.fitted)
        self._blanks[len(self._regressions)] = np.isnan(actual)
        self._regressions.append(replace(found, fitted=np.zeros(0)))
        changed = set().union(*self.regressors.owners[self.auxiliary.take_in()])
        for place, number in enumerate(self.equations):
            if number.own.column in changed:
                self._learn_rates(number, self._rates[place])

    def _learn_rates(self, number: Equation, rates: np.ndarray) -> None:
        rows = slice(None, None, 1 + len(self.regressors.matrix) // RATE_ROWS)
        now = self.regressors.values[number.own.column][rows]
        steps = (
            (number.own.centre - now) / number.spread / 2
        )  # towards the middle, where every term is defined
        for span, moved in self.auxiliary.moves(number.own.column, now + steps * number.spread, rows):
            rates[span] = steps @ moved / (steps @ steps or 1)

    def add_score(self, name: str, target: np.ndarray) -> None:
        """The column's effect is learned from the rows that know it, and then estimated like a number."""
        variable = self.recipe.variables[name]
        blank = variable.levels.index(BLANK) if variable.levels else None
        own = Equation(Source(name, blank, variable.mean, -np.inf, np.inf), variable.sd or 1.0, is_score=True)
        is_known = ~own.is_blank(self.values)
        target = np.where(is_known, target - np.nanmean(target), np.nan)
        effects = self._effects(own.own, target / (np.nanmax(np.abs(target), initial=0) or 1))
        is_known = ~np.isnan(target)  # beyond those rows, a trend's effect is only a guess
        if not is_known.any() or not effects[is_known].std():
            return
        if np.count_nonzero(telling := is_known & ~self._betrayed(name)) < KNOWN_ROWS:
            telling = is_known
        actual = np.where(telling, (effects - effects[is_known].mean()) / effects[is_known].std(), np.nan)
        if (found := self.auxiliary.regress(actual, without=name)).is_informative:
            spread = own.spread / found.fitted.std()
            low, high = own.own.centre + spread * np.array(usual_range(found.fitted))
            held = replace(own.own, low=float(low), high=float(high))
            self._add(replace(own, own=held, spread=spread), actual, found)

    def _effects(self, own: Source, target: np.ndarray) -> np.ndarray:
        """(rows,): what each row's value adds to the target, beside the value that stands in a blank row."""
        auxiliary = self.auxiliary
        found = auxiliary.regress(target, favoured=own.column)
        if own.column in auxiliary.codes:
            return auxiliary.made_by(own.column, found)
        coefficients = np.bincount(found.places, found.coefficients, auxiliary.count)
        stand_ins = np.full(len(target), own.centre if own.level is None else own.level)
        moves = auxiliary.moves(own.column, stand_ins, slice(None))
        return -sum((moved @ coefficients[span] for span, moved in moves), np.zeros(len(target)))

    def _betrayed(self, name: str) -> np.ndarray:
        """The rows where another number's estimate leans on this column, and so gives it away."""
        rows = np.zeros(len(self.regressors.matrix), dtype=bool)
        for found, blanks in zip(self._regressions, self._blanks > 0, strict=True):
            rows |= blanks & (self.auxiliary.made_by(name, found).var() > LEANS)
        return rows

    def _add(self, equation: Equation, actual: np.ndarray, found: Regression) -> None:
        places, is_known, earlier = found.places, ~np.isnan(actual), len(self._regressions)
        slopes, noises = (
            self._rates[:earlier, places] @ found.coefficients,
            [own.noise for own in self.equations[:earlier]],
        )
        # Where an earlier column is blank, the misses also hold what its own estimate misses.
        shares = self._blanks[:earlier] @ is_known.astype(np.float32) / max(np.count_nonzero(is_known), 1)
        inherited = float((slopes * noises) ** 2 @ shares)
        noise = max(found.noise**2 - inherited, found.noise**2 / 10, LEAST_NOISE**2) ** 0.5
        coefficients = found.coefficients / self.auxiliary.scales[places]
        self.equations.append(
            replace(
                equation,
                places=tuple(places.tolist()),
                coefficients=tuple(coefficients.tolist()),
                constant=float(found.constant - coefficients @ self.auxiliary.centres[places]),
                effects=tuple(found.effects.values()),
                slopes=tuple(slopes.tolist()),
                noise=float(noise),
            )
        )


def _with_every_level(study: Study, recipe: Recipe, name: str) -> Imputation:
    """The levels' effects from all rows, since those that taught the slopes hold little of a small level."""
    imputation, work = recipe.imputation, partial(_surprises_by_level, recipe, name)
    totals, counts = (
        study.stream.total(study, work, added, recipe.spec.columns) if study.stream else work(study)
    )
    equations, place = [], imputation.absorbed.index(name)
    for equation, total, count in zip(imputation.equations, totals, counts, strict=True):
        effects = list(equation.effects)
        if not equation.is_score:
            effects[place] = shrunken(total + count * effects[place], count, equation.noise**2)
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
