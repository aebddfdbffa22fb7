"""The raw difference, and how the gap to the effect divides among the other columns (Gelbach, 2016)."""

from dataclasses import dataclass, replace

import numpy as np

from reportgen.explain.contrasts import Population
from reportgen.explain.effects import Effect
from reportgen.fit import Fit
from reportgen.questions.changes import Change
from reportgen.questions.refits import refit, within
from reportgen.spec import Part, columns_of

SLIGHT_GAP = 0.1  # share of the larger figure; allowances that move it less have changed nothing
CHIEF_SHARE = 0.25  # of the gap; a column that explains less is not its cause


@dataclass(frozen=True)
class Allowance:
    """The part of the raw difference that comes with another column."""

    column: str
    amount: float  # in the target's units
    share: float | None  # of the gap between the raw difference and the effect
    is_most: bool  # it explains over half of that gap


def raw_fit(fit: Fit, change: Change, kept_groups: tuple[str, ...] = ()) -> Fit | None:
    """The column alone. Levels are compared by their plain averages, whatever the model's scale."""
    spec, name = fit.spec, change.column
    own = tuple(term for term in spec.terms if columns_of([term]) == [name]) or ((Part(name),),)
    scale = "" if change.kind in ("flag", "level", "scheme") else spec.scale
    alone = replace(spec, terms=own, absorbed=kept_groups, scale=scale, intercept=True, is_guarded=False)
    return refit(fit.study, alone, fit.errors)


def allowances(fit: Fit, raw: Fit, change: Change, gap: float) -> list[Allowance]:
    """Each column's contribution is asked the raw question. For straight lines they add up to the gap."""
    full, alone = (Population.of(own, fit.study.sample) for own in (fit, raw))
    others = [name for name in fit.columns if name not in raw.spec.columns]
    if not others or not (contrast := change.contrast(raw)):
        return []
    parts = fit.model.contributions(full.block.values)
    groupings, root = [alone.block.values[name] for name in raw.spec.absorbed], np.sqrt(full.weights)[:, None]
    x, y = (
        within(matrix, groupings, full.weights) * root
        for matrix in (alone.matrix[:, 1:], np.column_stack([parts[name] for name in others]))
    )
    sizes = np.maximum(np.abs(x).max(axis=0), 1e-300)
    slopes = np.linalg.lstsq(x / sizes, y, rcond=1e-8)[0] / sizes[:, None]
    amounts = contrast.gradient[1:] @ slopes * _units(full) / _units(alone)
    found = [
        Allowance(name, amount, amount / gap if gap else None, is_most=amount * gap > gap**2 / 2)
        for name, amount in zip(others, amounts.tolist(), strict=True)
    ]
    return sorted(found, key=lambda allowance: -abs(allowance.amount))


def chief_allowance(found: list[Allowance], raw: Effect, effect: Effect) -> Allowance | None:
    """The one that explains most of the gap, if there is a gap to explain."""
    ends = raw.estimate.value, effect.estimate.value
    if abs(ends[0] - ends[1]) <= max(SLIGHT_GAP * max(map(abs, ends)), effect.estimate.std_error / 2):
        return None
    return max(
        (own for own in found if (own.share or 0) >= CHIEF_SHARE),
        key=lambda own: own.share or 0,
        default=None,
    )


def _units(population: Population) -> float:
    """What one unit of the linear predictor is worth in the target's units, on average."""
    model = population.fit.model
    return float(
        np.average(model.family.slope(population.linear, model.correction), weights=population.weights)
    )
