"""Find columns that are combinations of others, exactly or but for rounding, and choose which one goes."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve_triangular

from reportgen.fit.design import Design
from reportgen.fit.qr import ALIASED, triangle
from reportgen.spec.variables import BLANK, OTHER

INVOLVED = 1e-7  # a smaller weight in a dependency is the arithmetic's own
FEW_LEVELS = 4
NEARLY = 0.02  # a column with more of its own than this differs by more than rounding, however coarse it is
ROUNDING_MARGIN = 1.6  # over the noise that rounding is expected to leave


@dataclass(frozen=True)
class Dependency:
    """The slot `dropped` follows from the slots `others`."""

    dropped: int
    others: tuple[int, ...]
    is_total: bool


def independent(design: Design, factor: np.ndarray, slots: list[int]) -> tuple[list[int], list[Dependency]]:
    """The slots that stay, and a dependency for each that goes. Column order changes neither.

    `factor` has a column for each of the `slots`.
    """
    order = sorted(slots, key=lambda slot: _priority(design, slot))
    lengths, unit = np.ones(len(design.recipe.slots)), np.zeros((len(factor), len(design.recipe.slots)))
    lengths[slots] = np.linalg.norm(factor[:, : len(slots)], axis=0)
    unit[:, slots] = factor[:, : len(slots)] / np.where(lengths > 0, lengths, 1)[slots]
    centre, scale = design.scaling
    # Far from zero, a column's own rounding is large beside its spread.
    tolerance = np.maximum(ALIASED, 8 * np.finfo(float).eps * np.abs(centre) / scale)
    own = np.abs(np.diag(triangle(unit[:, order])))
    if (own > (tolerance[order] if design.study.is_typed else NEARLY)).all():
        return sorted(order), []
    rounding = np.zeros(len(lengths))
    if not design.study.is_typed:
        rounding = _rounding(design) / scale[:-1] * abs(factor[0, 0]) / np.maximum(lengths, 1e-300)
    kept, extra = _basis(unit, order, tolerance, rounding)

    def expressed() -> np.ndarray:
        """(kept, extra): the weights that make each dropped slot, less those that only fit the rounding."""
        weights = np.linalg.lstsq(unit[:, kept], unit[:, extra], rcond=0)[0]
        left = np.linalg.norm(unit[:, extra] - unit[:, kept] @ weights, axis=0)
        return weights * (np.abs(weights) > np.maximum(INVOLVED, 2 * left))

    weights, totals = expressed(), set()
    for i, slot in enumerate(extra):
        total = _total(design, {slot: -1.0} | dict(zip(kept, weights[:, i], strict=True)))
        totals.add(total)
        if total is not None and total != slot and design.recipe.slots[total].column != design.study.focus:
            kept[kept.index(total)], extra[i] = slot, total
            weights = expressed()
    sources = [tuple(s for s, w in zip(kept, column, strict=True) if s and w) for column in weights.T]
    return sorted(kept), [
        Dependency(s, others, s in totals) for s, others in zip(extra, sources, strict=True)
    ]


def _priority(design: Design, index: int) -> tuple:
    """Earlier stays: constant, focus, fine categories, coarse ones, numbers, trend, products, blanks."""
    slot = design.recipe.slots[index]
    if not slot.term:
        return (-1,)
    part = slot.term[0]
    levels = len(design.recipe.variables[part.column].levels)
    is_time = part.column == design.study.time
    # "No internet service" in six columns belongs to the seventh, where it is just "No".
    own = set(design.recipe.variables[part.column].levels) - {"yes", "no", "Yes", "No", BLANK, OTHER}
    others = (other for name, other in design.recipe.variables.items() if name != part.column)
    borrows = 0 < levels <= FEW_LEVELS and any(own.intersection(o.levels[:FEW_LEVELS]) for o in others)
    return (
        slot.is_blank,
        len(slot.term),
        part.column != design.study.focus,
        not part.is_plain,
        is_time,
        borrows,
        -levels,
        slot.column,
        index,
    )


def _rounding(design: Design) -> np.ndarray:
    """(slots,): the standard deviation of the error that rounding to its last digit gives a plain number."""
    recipe, errors = design.recipe, np.zeros(len(design.recipe.slots))
    for term, span in recipe.spans.items():
        name = term[0].column
        if len(term) == 1 and term[0].is_plain and recipe.variables[name].kind == "number":
            values = design.study.values(name)[:200]
            fits = (d for d in range(7) if np.allclose(values, values.round(d), 1e-12, 0, equal_nan=True))
            errors[span] = 10.0 ** -next(fits, 300) / 12**0.5
    return errors


def _basis(
    unit: np.ndarray, order: list[int], tolerance: np.ndarray, rounding: np.ndarray
) -> tuple[list[int], list[int]]:
    basis, factor = np.empty((len(order), len(unit))), np.zeros((len(order), len(order)))
    kept: list[int] = []
    extra = []
    for slot in order:
        count = len(kept)
        along = basis[:count] @ unit[:, slot]
        rest = unit[:, slot] - along @ basis[:count]
        rest -= (basis[:count] @ rest) @ basis[:count]  # the second pass removes the rounding of the first
        length, noise = np.linalg.norm(rest), 0.0
        if tolerance[slot] < length < NEARLY and rounding[slot]:
            weights = solve_triangular(factor[:count, :count], along)
            noise = ROUNDING_MARGIN * np.hypot(rounding[slot], np.linalg.norm(weights * rounding[kept]))
        if length > max(tolerance[slot], noise):
            basis[count], factor[:count, count], factor[count, count] = rest / length, along, length
            kept.append(slot)
        else:
            extra.append(slot)
    return kept, extra


def _total(design: Design, weights: dict[int, float]) -> int | None:
    """The one number column that stands alone on its side of the equation, against several."""
    involved = {slot: weight for slot, weight in weights.items() if slot and weight}
    slots = [design.recipe.slots[slot] for slot in involved]
    if any(slot.level is not None or len(slot.term) > 1 for slot in slots):
        return None
    for sign in (1, -1):
        side = [slot for slot, weight in involved.items() if weight * sign > 0]
        if len(side) == 1 and len(involved) > 2:
            return side[0]
    return None
