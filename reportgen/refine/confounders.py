"""Whether leaving out a group or a season could falsify an effect, whatever it does for prediction."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from reportgen.fit.absorption import between_variance
from reportgen.fit.moments import add_by_code
from reportgen.fit.qr import cholesky, inverse_of
from reportgen.refine.bench import Bench, Trial
from reportgen.spec import Edit

CLEAR_ERRORS = 2.5
MOVED_SHARE, MOVED_ERRORS = 0.1, 0.5  # an effect that changes by less than either has not moved
SURELY_MOVED = 3.0  # standard errors of the change itself, as in Hausman's test
OVERLAPPING = 1.4  # a term that widens a clear effect's variance this much could be what that effect is
FEWEST_SPARE_ROWS = 5


@dataclass(frozen=True)
class Influence:
    moves: bool = False  # it changes a clear effect
    surely_moves: bool = False  # by more than the loss of precision would by chance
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
    if (spare := bench.spare - levels) < FEWEST_SPARE_ROWS or not levels:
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


def _influence(
    bench: Bench, edit: Edit, beta: np.ndarray, variances: np.ndarray, missed: float, spare: int
) -> Influence:
    mains = [term for term in bench.spans if len(term) == 1 and term[0].function != "blank"]
    others = [term for term in mains if term[0].column not in (*edit.columns, bench.study.time)]
    lines = [i for term in others for i in bench.spans[term] if not bench.penalty[i]]
    before, was = bench.fit.beta[-1, lines], np.diag(bench.fit.inverse[-1])[lines]
    after, now, noise = beta[lines], variances[lines], missed / max(spare, 1)
    was_clear = np.abs(before) > CLEAR_ERRORS * np.sqrt(was * bench.fit.missed / bench.spare)
    is_clear, gap = was_clear | (np.abs(after) > CLEAR_ERRORS * np.sqrt(now * noise)), np.abs(after - before)
    moves = is_clear & (gap > MOVED_SHARE * np.maximum(np.abs(before), np.abs(after)))
    moves &= gap > MOVED_ERRORS * np.sqrt(now * noise)
    surely = moves & (gap > SURELY_MOVED * np.sqrt(np.abs(now - was) * noise))
    overlaps = was_clear & (now > was * OVERLAPPING * (bench.spare / max(spare, 1)) ** 2)
    return Influence(bool(moves.any()), bool(surely.any()), bool(overlaps.any()))
