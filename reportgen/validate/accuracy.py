"""Accuracy on rows that a refit never saw, in the target's own units."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import add

import numpy as np

from reportgen.fit import Design, Fit, FittedModel
from reportgen.fit.moments import moments_by_part, union
from reportgen.spec.recipe import fenced
from reportgen.study import Study
from reportgen.study.split import Split, choose_split, fine_split
from reportgen.validate.expected import Expected, in_percent, relative_error
from reportgen.validate.miss_sums import miss_sums, with_sums
from reportgen.validate.scores import Score

LEARNED, UNSEEN, GUESSED = range(3)
NEW_GROUP_ROWS, NEW_GROUPS = 100_000, 1_000
FINE_ROWS, FINE_SLOTS = 2_000, 300  # beyond these, fine folds change little or cost much


@dataclass(frozen=True)
class Accuracy:
    """Arrays are (rows,). A row that no fold is scored on is NaN where it would be unseen."""

    study: Study
    is_chance: bool
    trained: FittedModel  # the refit on the training rows
    learned: np.ndarray  # its predictions
    split_unseen: np.ndarray  # predictions of the split's refit that did not see the row
    split_guess: np.ndarray  # the average of the rows that this refit did see
    optimism: float = 0.0  # share of the folds' squared miss that choosing on them has hidden
    sums: np.ndarray | None = None  # of every row's misses, where the study's own rows are a sample
    finer: Callable[[], "Accuracy"] | None = None  # the same model on fine folds, for a short table

    @cached_property
    def _finest(self) -> "Accuracy":
        return self.finer() if self.finer else self

    @property
    def unseen(self) -> np.ndarray:
        """From the finest folds. All that is said of every row rests on these, so that it agrees."""
        return self._finest.split_unseen

    @property
    def guess(self) -> np.ndarray:
        return self._finest.split_guess

    @cached_property
    def is_held_out(self) -> np.ndarray:
        return ~np.isnan(self.split_unseen)

    @cached_property
    def is_validation(self) -> np.ndarray:
        return self.is_held_out & ~self.study.split.is_test

    @cached_property
    def train(self) -> Score:
        return self._of_parts(LEARNED, self.study.split.training)

    @cached_property
    def test(self) -> Score | None:
        return self._of_parts(UNSEEN, [self.study.split.count - 1]) if self.study.split.has_test else None

    @cached_property
    def cv(self) -> Score | None:
        return self._of_parts(UNSEEN, self._validating) if self._validating else None

    @cached_property
    def overall(self) -> Score:
        if self.finer:
            return self._finest.overall
        return self._of_parts(UNSEEN, [part for _, part in self.study.split.refits if part >= 0])

    @cached_property
    def baseline(self) -> Score:
        """Guessing the average, on the test rows if there are any."""
        split = self.study.split
        return self._of_parts(GUESSED, [split.count - 1] if split.has_test else self._validating)

    @cached_property
    def folds(self) -> list[Score]:
        return [self._of_parts(UNSEEN, [part]) for part in self._validating]

    @property
    def _validating(self) -> list[int]:
        return [part for _, part in self.study.split.folds]

    def _of_parts(self, which: int, parts: list[int]) -> Score:
        is_chosen = np.isin(np.arange(self.study.split.count), parts)[self.study.split.parts]
        score = self.score((self.learned, self.split_unseen, self.split_guess)[which], is_chosen)
        return score if self.sums is None else with_sums(score, self.sums[which], parts, self.study.target.sd)

    @cached_property
    def inflation(self) -> np.ndarray:
        """(rows,): the factor that makes a held-out miss an honest one."""
        return np.where(self.is_validation, (1 + self.optimism) ** 0.5, 1)

    @cached_property
    def expected(self) -> Expected:
        study, rows = self.study, self.is_held_out
        actual, predicted = study.actual[rows], self.unseen[rows]
        weights = None if study.weights is None else study.weights[rows]
        misses = (actual - predicted) * self.inflation[rows]
        score, sizes = Score.of(actual, actual - misses, weights), np.abs(misses)
        # The charge for the search is a guess, so it may be off by all of itself.
        error = np.hypot(relative_error(study, rows, sizes), self.optimism / 2)
        if self.sums is not None:  # the search saw so few of these rows that it can have hidden nothing
            error, score = error * (score.rows / self.overall.rows) ** 0.5, self.overall
        reach = float(np.exp(2 * error))  # large misses are rare, so there is more room above than below
        return Expected(
            rows=score.rows,
            r2=score.r2,
            rmse=score.rmse,
            mae=score.mae,
            mae_low=score.mae / reach,
            mae_high=score.mae * reach,
            percent=None if self.is_chance else in_percent(actual, predicted, sizes, weights),
            baseline_mae=float(np.average(np.abs(actual - self.guess[rows]), weights=weights)),
            optimism=self.optimism,
        )

    def score(self, predicted: np.ndarray, rows: np.ndarray) -> Score:
        weights = None if self.study.weights is None else self.study.weights[rows]
        return Score.of(self.study.actual[rows], predicted[rows], weights, self.is_chance)


def assess(fit: Fit, optimism: float = 0.0) -> Accuracy:
    """Refit on each fold and on the training rows. A generalized model takes one Newton step to each."""
    accuracy = assess_refits(
        fit.design, lambda parts: fit.solver.refit(union(fit.parts, parts)), fit.rows.unseen_residuals
    )
    if fit.is_exact:  # the refits' own rounding is no miss
        near = 1e-6 * fit.study.target.sd
        learned, unseen = (
            np.where(np.abs(own - fit.study.actual) < near, fit.study.actual, own)
            for own in (accuracy.learned, accuracy.split_unseen)
        )
        return replace(accuracy, learned=learned, split_unseen=unseen)
    accuracy = with_fine_folds(accuracy, fit.design, partial(_assess_again, fit))
    return accuracy if fit.study.stream else replace(accuracy, optimism=optimism)


def with_fine_folds(accuracy: Accuracy, design: Design, again: Callable[[Design], Accuracy]) -> Accuracy:
    """`again` assesses the same model on another split. It only runs when that is needed."""
    study = design.study
    is_short = study.size <= FINE_ROWS and len(design.recipe.slots) <= FINE_SLOTS
    if not (is_short and study.split.has_test) or study.split.kind == "time" or study.stream:
        return accuracy
    split = fine_split(len(study), study.groups if study.split.kind == "group" else None)
    return replace(accuracy, finer=partial(again, _on_split(design, split)))


def assess_on_split(fit: Fit, kind: str, share: float) -> Accuracy | None:
    """The accuracy if whole groups, or the latest rows, were held out."""
    study, rows = fit.study, np.arange(len(fit.study))
    if kind == "group" and study.groups is not None:  # in a long table, some of the groups are enough
        places = np.random.default_rng(study.seed).permutation(study.group_count)[study.groups]
        rows = rows[places < max(study.group_count * NEW_GROUP_ROWS // len(study), NEW_GROUPS)]
    design = replace(fit.design, given_scaling=fit.design.scaling).take(rows)
    split = choose_split(
        kind, len(rows), len(fit.kept), design.study.periods, design.study.groups, share, study.seed
    )
    return _assess_again(fit, _on_split(design, split), rows) if split.has_test else None


def _on_split(design: Design, split: Split) -> Design:
    return replace(design, study=replace(design.study, split=split), given_scaling=design.scaling)


def _assess_again(fit: Fit, design: Design, rows: np.ndarray | slice = slice(None)) -> Accuracy:
    """The design has those rows of the fit's, under another split."""
    solver, parts = replace(fit.solver, design=design), moments_by_part(design, fit.model)
    return assess_refits(
        design, lambda learned: solver.refit(union(parts, learned)), fit.rows.unseen_residuals[rows]
    )


def assess_refits(
    design: Design, refit: Callable[[list[int]], FittedModel], unseen_residuals: np.ndarray | None = None
) -> Accuracy:
    """`refit` gives the model that some parts of the split lead to."""
    study, split = design.study, design.study.split
    models = [refit(learned) for learned, _ in split.refits]
    model_of = {scored: model for (_, scored), model in zip(split.refits, models, strict=True)}
    learned, unseen = _linear_predictions(model_of, models[-1], design)
    _fence(design, model_of, unseen)
    training, family = ~split.is_test, design.family
    weights = np.ones(len(study)) if study.weights is None else study.weights
    correction = family.neutral_correction
    if family.is_linear and not family.is_additive:
        # A row has shaped its own group's effect, so its residual is too small to smear with.
        residuals = (
            unseen_residuals
            if unseen_residuals is not None and design.spec.absorbed
            else family.link(study.actual) - learned
        )
        correction = family.correction(residuals[training], weights[training])
    trained = replace(models[-1], correction=correction)

    exposure = np.ones(len(study)) if study.exposure is None else study.exposure
    sums, sizes = (
        np.bincount(split.parts, weights * study.actual),
        np.bincount(split.parts, weights * exposure),
    )
    rates = np.full(split.count + 1, np.nan)
    for parts, scored in split.refits:
        rates[scored] = sums[parts].sum() / sizes[parts].sum()
    is_chance = design.spec.family == "binomial"
    every_row = design.total(partial(_sums, model_of, trained, rates), add) if study.stream else None
    predictions = trained.predict(learned), trained.predict(unseen), rates[split.parts] * exposure
    return Accuracy(study, is_chance, trained, *predictions, sums=every_row)


def _linear_predictions(
    model_of: dict[int, FittedModel], trained: FittedModel, design: Design
) -> tuple[np.ndarray, np.ndarray]:
    """Those of the refit on the training rows, and those of the refit that did not see each row."""
    learned, unseen = np.empty(len(design)), np.full(len(design), np.nan)
    for block, matrix in design.each(design.encode):
        learned[block.rows] = trained.linear(matrix, block.values) + block.offset
        ends = np.searchsorted(block.parts, np.arange(design.study.split.count + 1))
        for part in np.flatnonzero(np.diff(ends)).tolist():
            if part in model_of:
                own = slice(ends[part], ends[part + 1])
                levels = {name: block.values[name][own] for name in design.spec.absorbed}
                unseen[block.rows[own]] = model_of[part].linear(matrix[own], levels)
        unseen[block.rows] += block.offset
    return learned, unseen


def _sums(
    model_of: dict[int, FittedModel], trained: FittedModel, rates: np.ndarray, design: Design
) -> np.ndarray:
    study, is_chance = design.study, design.spec.family == "binomial"
    guess = rates[study.split.parts] * (1 if study.exposure is None else study.exposure)
    predictions = [*map(trained.predict, _linear_predictions(model_of, trained, design)), guess]
    return np.array([miss_sums(study, own, is_chance) for own in predictions])


def _fence(design: Design, models: dict[int, FittedModel], unseen: np.ndarray) -> None:
    """Predict again the few rows that lie far outside what their refit saw, as a saved model would."""
    split, sample = design.study.split, design.study.sample
    names = next(iter(models.values())).fenced_columns(design.study.time)
    if not names:
        return
    values = np.column_stack([design.values[name][design.positions[sample]] for name in names])
    members = [values[split.parts[sample] == part] for part in range(split.count)]
    lows, highs = (
        np.array([end(own, axis=0, initial=far) for own in members])
        for end, far in ((np.min, np.inf), (np.max, -np.inf))
    )
    for learned, scored in split.refits:
        low, high = lows[learned].min(axis=0), highs[learned].max(axis=0)
        is_far = (split.parts[sample] == scored) & (
            (values < 2 * low - high) | (values > 2 * high - low)
        ).any(axis=1)
        if is_far.any() and np.isfinite(low).all():
            block = design.block(sample[is_far])
            held = fenced(block.values, dict(zip(names, zip(low, high, strict=True), strict=True)))
            unseen[block.rows] = (
                models[scored].linear(design.recipe.encode(held, len(block)), held) + block.offset
            )
