"""Whether leaving out a group, a season or a shape could falsify an effect, gain what it may."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from scipy import special

from reportgen.fit.absorption import between_variance
from reportgen.fit.moments import add_by_code
from reportgen.fit.qr import cholesky, inverse_of
from reportgen.refine.bench import Bench, Trial
from reportgen.spec import Edit
from reportgen.study.kinds import is_constant_within

CLEAR_ERRORS = 2.5
MOVED_SHARE, MOVED_ERRORS = 0.1, 0.5  # an effect that changes by less than either has not moved
SURELY_MOVED = 3.0  # standard errors of the change itself, as in Hausman's test
OVERTURNED = 0.3
OVERLAPPING = 1.4  # a term that widens a clear effect's variance this much could be what that effect is
FEWEST_SPARE_ROWS = 5
# A shape is suspected if it takes this share of an effect, and is this many standard errors itself.
TAKEN_SHARE, SHAPE_ERRORS = 0.4, 1.9
TOLD, ACTED_ON = 0.002, 0.01  # shares of the variation; a slighter effect is not worth a term, or many levels


class Shift(IntEnum):
    """What an edit does to the clear effect that it changes most. Each step includes those before it."""

    NONE = 0
    MOVES = 1
    SURELY_MOVES = 2  # by more than the loss of precision would by chance
    MISLEADS = 3  # and it is an effect that a reader would act on
    OVERTURNS = 4  # by a large share of it


@dataclass(frozen=True)
class Influence:
    shift: Shift = Shift.NONE
    overlaps: bool = False  # a clear effect could be its doing


def influence_of(bench: Bench, trial: Trial) -> Influence:
    assert trial.change is not None
    fit = trial.change.fit
    spare = bench.spare - int(np.count_nonzero(fit.penalty == 0))
    return _influence(bench, trial.edit, fit.beta[-1], fit.old_variances, fit.missed, spare)


def group_trial(bench: Bench, column: str) -> tuple[Trial, Influence]:
    """Absorbing a column: the folds' gain from its shrunken levels, and the test of its fixed effects."""
    codes, live, fit = bench.study.values(column, "group").astype(np.intp), bench.live, bench.fit
    both = np.column_stack([bench.x[:, live], bench.z])
    sums, counts = np.zeros((codes.max() + 1, both.shape[1])), np.bincount(codes, bench.weights)
    add_by_code(sums, codes, np.sqrt(bench.weights), both)
    means, seen = sums / np.maximum(counts, 1e-300)[:, None], counts > 0
    edit, levels = Edit("group", (column,)), int(seen.sum()) - 1
    if (
        (spare := bench.spare - levels) < max(FEWEST_SPARE_ROWS, len(live))
        or not levels
        or is_constant_within(bench.study.actual, codes)
    ):
        return Trial(edit), Influence()

    pooled = np.append(-fit.beta[-1, live], 1)
    averages = means @ pooled
    gram = np.linalg.inv(fit.inverse[-1][np.ix_(live, live)]) - sums[:, :-1].T @ means[:, :-1]
    root = inverse_of(cholesky(gram, 1e-9))
    pull = root.T @ (
        sums[:, :-1].T @ averages
    )  # how the pooled fit's residuals lean on the columns within groups
    beta, variances = np.zeros((2, bench.x.shape[1]))
    beta[live], variances[live] = fit.beta[-1, live] - root @ pull, np.einsum("ij,ij->i", root, root)
    explained = min(counts @ averages**2 + pull @ pull, (1 - 1e-12) * fit.missed)
    noise = (fit.missed - explained) / spare if bench.spec.family != "binomial" else fit.missed / bench.spare
    p_value = special.fdtrc(levels, spare, explained / levels / noise / bench.design_effect)
    ridge = noise / max(between_variance(averages[seen], noise / counts[seen]), 1e-9 * noise)
    linear = bench.held_out(fit.beta, further=[(codes, ridge)])
    trial = bench.judged(edit, linear, float(-2 * np.log(max(p_value, 1e-300))))
    return trial, _influence(bench, edit, beta, variances, noise * spare, spare)


def stand_ins(bench: Bench, shapes: np.ndarray, owners: list[tuple[str, ...]]) -> list[int]:
    """Which of these (rows, shapes) another column's clear effect may stand in for, the surest first.

    Such a shape gains little in prediction, just because that column already does its work.
    """
    lines, fit, (slopes, own, pull) = (
        _lines(bench, ()),
        bench.fit,
        bench.added_variable_fits(shapes, bench.fit),
    )
    places, noise = [*lines], fit.missed / bench.spare * bench.design_effect
    effects, errors = fit.beta[-1, places], np.sqrt(_variances(bench)[places] * noise)
    is_told = (np.abs(effects) > CLEAR_ERRORS * errors) & (_shares(bench, places, effects) > TOLD)
    taken = pull[places][is_told] * slopes / effects[is_told, None]
    names = [name for name, told in zip(lines.values(), is_told, strict=True) if told]
    taken *= np.array([[name not in pair for pair in owners] for name in names]).reshape(taken.shape)
    sureness = np.abs(slopes) * np.sqrt(own / noise) * (taken.max(axis=0, initial=0) > TAKEN_SHARE)
    return [i for i in np.argsort(-sureness, kind="stable").tolist() if sureness[i] > SHAPE_ERRORS]


def _variances(bench: Bench) -> np.ndarray:
    """Of the coefficients, in residual variances. Rounding can turn that of a repeated column negative."""
    return np.abs(np.diag(bench.fit.inverse[-1]))


def _shares(bench: Bench, places: list[int], effects: np.ndarray) -> np.ndarray:
    """Of the variation, if those columns had these effects."""
    return effects**2 * np.einsum("ij,ij->j", bench.x, bench.x)[places] / (len(bench.z) * bench.z.var() or 1)


def _lines(bench: Bench, without: tuple[str, ...]) -> dict[int, str]:
    """The bench's columns that are plain effects, and whose they are."""
    mains = [term for term in bench.spans if len(term) == 1 and term[0].function != "blank"]
    others = [term for term in mains if term[0].column not in (*without, bench.study.time)]
    return {i: term[0].column for term in others for i in bench.spans[term] if not bench.penalty[i]}


def _influence(
    bench: Bench, edit: Edit, beta: np.ndarray, variances: np.ndarray, missed: float, spare: int
) -> Influence:
    sources = [name for own in bench.study.derived if own.name in edit.columns for name in own.sources]
    lines = [*_lines(bench, (*edit.columns, *sources))]
    before, was = bench.fit.beta[-1, lines], _variances(bench)[lines]
    after, now, noise = beta[lines], np.abs(variances[lines]), missed / max(spare, 1)
    was_clear = np.abs(before) > CLEAR_ERRORS * np.sqrt(was * bench.fit.missed / bench.spare)
    is_clear, gap = was_clear | (np.abs(after) > CLEAR_ERRORS * np.sqrt(now * noise)), np.abs(after - before)
    moves = is_clear & (gap > MOVED_SHARE * np.maximum(np.abs(before), np.abs(after)))
    moves &= gap > MOVED_ERRORS * np.sqrt(now * noise)
    surely = moves & (gap > SURELY_MOVED * np.sqrt(np.abs(now - was) * noise))
    overlaps = was_clear & (now > was * OVERLAPPING * (bench.spare / max(spare, 1)) ** 2)
    larger = np.maximum(np.abs(before), np.abs(after))
    misleads = surely & (_shares(bench, lines, larger) > ACTED_ON)
    overturns = misleads & (gap > OVERTURNED * larger)
    return Influence(
        Shift(sum(own.any() for own in (moves, surely, misleads, overturns))), bool(overlaps.any())
    )
