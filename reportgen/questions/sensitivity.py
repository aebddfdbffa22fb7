"""How strong an unrecorded factor would have to be to erase an effect (Cinelli and Hazlett, 2020)."""

from dataclasses import dataclass

import numpy as np

from reportgen.fit import Fit
from reportgen.questions.changes import Change
from reportgen.questions.refits import within
from reportgen.spec import columns_of

MULTIPLES = np.geomspace(0.01, 30, 1001)  # of a recorded column's strength
NO_VARIATION = 1e-6  # share of a column's variation that may be left by rounding


@dataclass(frozen=True)
class Sensitivity:
    # The share of what is unexplained, in both the focus and the target, that the factor must explain.
    robustness: float
    benchmark: str | None  # the recorded column that would do the most harm if it were unrecorded
    times: float | None  # how many times as strong as that the factor would have to be
    is_fragile: bool = False  # a weaker factor than that would do


def sensitivity(fit: Fit, change: Change) -> Sensitivity | None:
    contrast = change.contrast(fit)
    if fit.is_exact or not contrast or change.column in fit.spec.absorbed:
        return None
    gradient, value = contrast.gradient[None], np.array([contrast.change.value])
    if not (error := fit.estimates(gradient, value, fit.covariances.classical)[0].std_error):
        return None
    f2 = (contrast.change.value / error) ** 2 / fit.df_resid  # Cohen's partial f, squared
    robustness = float(2 / (1 + np.sqrt(1 + 4 / f2))) if f2 else 0.0
    needed = {
        name: _times_to_erase(*own, f2) for name, own in _strengths(fit, change, contrast.gradient).items()
    }
    benchmark, times = min(needed.items(), key=lambda pair: pair[1], default=(None, np.inf))
    if times >= MULTIPLES[-1]:  # a multiple of next to nothing would reassure for no reason
        return Sensitivity(robustness, None, None)
    return Sensitivity(robustness, benchmark, times, is_fragile=times < 1)


def _strengths(fit: Fit, change: Change, gradient: np.ndarray) -> dict[str, tuple[float, float]]:
    """Each other column's partial R² with the focus, and with the target."""
    block, slots = fit.design.block(fit.study.sample), fit.recipe.slots
    matrix, weights = fit.design.matrix(block, fit.model)
    weights = np.ones(len(block)) if weights is None else weights
    columns = {slot: columns_of([slots[slot].term]) for slot in fit.kept if slot}
    own = [slot for slot, names in columns.items() if names == [change.column] and not slots[slot].is_blank]
    others = [slot for slot, names in columns.items() if change.column not in names]
    if not own or not others:
        return {}
    # The focus as one column: the mixture of its slots that the change moves.
    focus = matrix[:, own] @ (gradient[own] / fit.design.scaling[1][own])
    stacked = np.column_stack([matrix[:, others], focus / (np.abs(focus).max() or 1), matrix[:, -1]])
    across = within(stacked, [], weights)
    inside = within(stacked, [block.values[name] for name in fit.spec.absorbed], weights)
    chosen = inside if inside[:, -2].var() > NO_VARIATION * across[:, -2].var() else across
    chosen = chosen * np.sqrt(weights)[:, None] / np.maximum(np.sqrt(weights @ across**2), 1e-300)
    gram = chosen.T @ chosen + 1e-10 * np.eye(chosen.shape[1])
    varying = [(place, slot) for place, slot in enumerate(others) if gram[place, place] > NO_VARIATION]
    with_focus, with_target = np.linalg.inv(gram[:-1, :-1]), np.linalg.inv(gram)
    places = {name: [place for place, slot in varying if name in columns[slot]] for name in fit.columns}
    return {
        name: (_partial_r2(with_focus, own), _partial_r2(with_target, own))
        for name, own in places.items()
        if own and name not in fit.spec.absorbed
    }


def _partial_r2(precision: np.ndarray, places: list[int]) -> float:
    """Of the last column with those at `places`, given all the others."""
    link = precision[places, -1]
    share = link @ np.linalg.solve(precision[np.ix_(places, places)], link) / precision[-1, -1]
    return float(np.clip(share, 0, 1 - 1e-9))


def _times_to_erase(with_focus: float, with_target: float, f2: float) -> float:
    """The least multiple of a column's strength whose bound on the bias reaches the effect."""
    k = MULTIPLES[MULTIPLES * with_focus < 1 - with_focus]  # past these it would explain all of the focus
    focus = k * with_focus / (1 - with_focus)
    overlap = k * with_focus**2 / ((1 - k * with_focus) * (1 - with_focus))
    target = (np.sqrt(k) + np.sqrt(overlap)) ** 2 / (1 - overlap) * with_target / (1 - with_target)
    too_weak = int(np.sum(np.minimum(target, 1) * focus / (1 - focus) < f2))
    return float(MULTIPLES[min(too_weak, len(MULTIPLES) - 1)])
