"""Groups of any size, solved from their sums and never as dummy columns.

A column that varies within groups gets its within-group effect, as fixed effects give it. One that does not
gets its effect across groups, as random effects give it. Each level then gets a shrunken intercept.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special
from scipy.linalg import cho_solve, lapack

from reportgen.errors import ReportgenError
from reportgen.fit.demeaning import Demeaned
from reportgen.fit.design import Design
from reportgen.fit.moments import Moments
from reportgen.fit.qr import cholesky, inverse_of
from reportgen.spec.basis import estimates_key

NO_VARIATION = 1e-8  # share of a slot's variation that is left within groups by rounding alone
# A column belongs to its groups if it has this little variation within them, and in this few of them.
LITTLE_VARIATION, FEW_VARYING = 0.05, 0.25
LEAST_RIDGE = 1e-8  # of a level's weight; with less, the constant is lost in rounding
SWEEPS = 8


@dataclass(frozen=True)
class Absorption:
    """What is settled on all rows and holds for every refit. Its arrays follow the kept slots."""

    within: np.ndarray  # whether a slot's effect is taken within groups
    ridges: tuple[float, ...]  # for each absorbed column, the residual variance over that between its levels
    variance: float  # of the residuals within groups
    spare: int  # their degrees of freedom


@dataclass(frozen=True)
class LevelEffects:
    """On the scale of the moments. `GroupEffects` describes the fields."""

    effects: np.ndarray
    variances: np.ndarray
    variance: float
    if_new: np.ndarray
    weights: np.ndarray  # of each level's rows
    reliability: np.ndarray  # the share of a level's own average that its effect keeps
    p_value: float


def plan_absorption(
    design: Design, moments: Moments, fixed: np.ndarray, kept: list[int], has_unit_variance: bool
) -> Absorption:
    """`fixed` is the Gram matrix within the groups."""
    within = _within_slots(design, kept, moments.gram, fixed)
    levels = sum(np.count_nonzero(sums[:, 0]) - 1 for sums in moments.levels)
    penalized = np.array([design.recipe.slots[slot].is_penalized for slot in kept])
    spare = moments.rows - levels - 1 - np.count_nonzero(within & ~penalized)
    if spare < 1:
        raise ReportgenError(
            f"{' and '.join(map(repr, design.spec.absorbed))} leaves no rows to compare within its levels. "
            "Absorb a column whose values repeat, or choose fewer columns."
        )
    # Until the penalties are known, a light one stands in for them.
    penalty = penalized * np.diag(moments.gram)[:-1].mean() / 100
    plan = Absorption(within, (1.0,) * len(moments.levels), 1.0, int(spare))
    for _ in range(3):
        weights = np.append(-solve_within(moments, plan, penalty, fixed), 1)
        variance = (
            1.0 if has_unit_variance else max(weights @ fixed @ weights / spare, 1e-24 * moments.gram[-1, -1])
        )
        raw = [(sums @ weights, sums[:, 0]) for sums in moments.levels]
        spreads = [between_variance(total[n > 0] / n[n > 0], variance / n[n > 0]) for total, n in raw]
        ridges = tuple(
            max(variance / max(spread, 1e-6 * variance / n.max()), LEAST_RIDGE * n.mean())
            for spread, (_, n) in zip(spreads, raw, strict=True)
        )
        plan = replace(plan, ridges=ridges, variance=float(variance))
    return plan


def equations(plan: Absorption, fixed: np.ndarray, random: Demeaned) -> np.ndarray:
    """(slots, slots + 1): each slot's estimating equation, from the Gram matrix that suits it."""
    system, across = fixed[:-1].copy(), np.flatnonzero(~plan.within)
    system[across] = random.rows(across)
    return system


def solve_within(moments: Moments, plan: Absorption, penalty: np.ndarray, fixed: np.ndarray) -> np.ndarray:
    system = equations(plan, fixed, Demeaned.of(moments, plan.ridges))
    jitter = np.where(plan.within, 1e-10, 1e-13) * np.maximum(np.diag(moments.gram)[:-1], moments.gram[0, 0])
    jitter[0] = 0  # or a column that these rows hold constant would take a share of the constant
    return np.linalg.solve(system[:, :-1] + np.diag(penalty + jitter), system[:, -1])


def level_effects(
    moments: Moments, plan: Absorption, penalty: np.ndarray, beta: np.ndarray
) -> list[LevelEffects]:
    """Each level's average residual, shrunken towards what its rows' columns suggest."""
    factor = cholesky(moments.gram[:-1, :-1] + np.diag(penalty), 1e-8)
    totals = [sums @ np.append(-beta, 1) for sums in moments.levels]
    counts = [sums[:, 0] for sums in moments.levels]
    free = np.flatnonzero(penalty == 0)  # the plain terms say enough about a level
    root = inverse_of(cholesky(moments.gram[np.ix_(free, free)], 1e-8))
    whitened = [sums.take(free, axis=1) @ root for sums in moments.levels]
    leverages = [np.einsum("ij,ij->i", own, own) for own in whitened]
    found: dict[int, LevelEffects] = {}
    for _ in range(SWEEPS if len(totals) > 1 else 1):
        for k in np.argsort([len(count) for count in counts]).tolist():
            others = sum(moments.crossed(k, j) @ own.effects for j, own in found.items() if j != k)
            found[k] = _shrunken(totals[k] - others, counts[k], whitened[k], leverages[k], plan)
    # What the shrinking leaves over goes to all levels alike, so that the residuals sum to zero.
    left = (totals[0].sum() - sum(counts[k] @ own.effects for k, own in found.items())) / counts[0].sum()
    finished = []
    for k, sums in enumerate(moments.levels):
        effects = found[k].effects + left / len(found)
        if_new = cho_solve((factor, False), pulls := (effects @ sums)[:-1], check_finite=False)
        # A new level is known by one row's columns, which tell less than the averages that the prior had.
        unexplained = counts[k] @ (effects**2 + found[k].variances) - if_new @ pulls
        variance, effects = (
            max(unexplained / counts[k].sum(), found[k].variance),
            np.where(counts[k] > 0, effects, np.nan),
        )
        finished.append(replace(found[k], effects=effects, variance=float(variance), if_new=if_new))
    return finished


def _shrunken(
    totals: np.ndarray, counts: np.ndarray, whitened: np.ndarray, leverage: np.ndarray, plan: Absorption
) -> LevelEffects:
    seen, weight = counts > 0, np.where(counts > 0, counts, 1)
    raw, noise = totals / weight, plan.variance / weight
    # Mundlak's group means, boiled down to one column. A level's own residual plays no part in its entry.
    index = (whitened @ (whitened.T @ raw) - leverage * raw) / weight
    precision = seen / (noise + between_variance(raw[seen], noise[seen]))
    level, index = np.average(raw, weights=precision), index - np.average(index, weights=precision)
    prior = level + index * max(precision * index @ raw, 0) / (precision @ index**2 or 1)
    variance = between_variance((raw - prior)[seen], noise[seen])
    reliability = seen * variance / (variance + noise)
    df = max(seen.sum() - 1, 1)
    p_value = special.fdtrc(df, plan.spare, np.sum(seen * (raw - prior) ** 2 / noise) / df)
    effects = prior + reliability * (raw - prior)
    return LevelEffects(
        effects, variance * (1 - reliability), variance, np.zeros(0), weight, reliability, float(p_value)
    )


def between_variance(averages: np.ndarray, noise: np.ndarray) -> float:
    """The variance of the levels' true effects, given their averages and each one's own variance."""
    variance, least = max(float(np.mean(averages**2)), 1e-300), noise.min()
    for _ in range(6):
        precision = (least + variance) / (noise + variance)
        gaps, weights = averages - precision @ averages / precision.sum(), precision**2
        variance = max(float(weights @ (gaps**2 - noise) / weights.sum()), 0)
    return variance


def _within_slots(design: Design, kept: list[int], gram: np.ndarray, fixed: np.ndarray) -> np.ndarray:
    recipe, totals = design.recipe, np.diag(gram)[:-1] + 1e-300
    shares = np.diag(fixed)[:-1] / totals
    slots = [recipe.slots[slot] for slot in kept]
    most: dict[str, float] = {}
    for slot, share in zip(slots, shares, strict=True):
        if len(slot.term) == 1 and not slot.is_blank and not slot.is_penalized:
            most[slot.term[0].column] = max(most.get(slot.term[0].column, 0), share)
    steady = {
        name for name, share in most.items() if share < LITTLE_VARIATION and _seldom_varies(design, name)
    }
    within = np.array([not {part.column for part in slot.term} <= steady for slot in slots])
    return estimable_within(within, np.array([slot.is_penalized for slot in slots]), gram, fixed)


def estimable_within(
    within: np.ndarray, is_penalized: np.ndarray, gram: np.ndarray, fixed: np.ndarray
) -> np.ndarray:
    """Of slots that move in step within every group, as age does with the year, one is left to the groups."""
    free, totals, within = np.flatnonzero(within & ~is_penalized), np.diag(gram) + 1e-300, within.copy()
    if len(free):
        scaled = fixed[np.ix_(free, free)] / np.sqrt(np.outer(totals[free], totals[free]))
        _, pivots, rank, _ = lapack.dpstrf(scaled, tol=NO_VARIATION)
        within[free[pivots[rank * (scaled.diagonal().max() > NO_VARIATION) :] - 1]] = False
    return within


def _seldom_varies(design: Design, column: str) -> bool:
    values, known = design.column(column), slice(None)
    if column in design.recipe.estimated:  # estimates may differ where the values never do
        known = np.isnan(design.column(estimates_key(column)))
    values = values[known]
    for codes in (design.column(name)[known] for name in design.spec.absorbed):
        one_of = np.empty(codes.max() + 1, values.dtype)
        one_of[codes] = values
        varies = np.bincount(codes, values != one_of[codes]) > 0
        if varies[np.bincount(codes) > 1].sum() <= FEW_VARYING * np.sum(np.bincount(codes) > 1):
            return True
    return False
