"""Find columns that are exact combinations of others, and choose which one goes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.design import Design
from reportgen.fit.triangles import ALIASED, triangle

INVOLVED = 1e-7  # a smaller weight in a dependency is rounding


@dataclass(frozen=True)
class Dependency:
    """The slot `dropped` follows exactly from the slots `others`."""

    dropped: int
    others: tuple[int, ...]
    is_total: bool


def independent(
    design: Design, factor: np.ndarray, slots: Sequence[int]
) -> tuple[list[int], list[Dependency]]:
    """The slots that stay, and a dependency for each that goes. Column order changes neither."""
    order = sorted(slots, key=lambda slot: _priority(design, slot))
    lengths = np.linalg.norm(factor, axis=0)
    unit = factor / np.where(lengths > 0, lengths, 1)
    centre, scale = design.scaling
    # Far from zero, a column's own rounding is large beside its spread.
    tolerance = np.maximum(ALIASED, 8 * np.finfo(float).eps * np.abs(centre) / scale)
    if (np.abs(np.diag(triangle(unit[:, order]))) > tolerance[order]).all():
        return sorted(order), []
    kept, extra = _basis(unit, order, tolerance)
    weights = np.linalg.lstsq(unit[:, kept], unit[:, extra], rcond=0)[0]
    totals = set()
    for i, slot in enumerate(extra):
        total = _total(design, {slot: -1.0} | dict(zip(kept, weights[:, i], strict=True)))
        totals.add(total)
        if total is not None and total != slot:
            kept[kept.index(total)], extra[i] = slot, total
            weights = np.linalg.lstsq(unit[:, kept], unit[:, extra], rcond=0)[0]
    sources = [
        tuple(s for s, w in zip(kept, column, strict=True) if s and abs(w) > INVOLVED) for column in weights.T
    ]
    return sorted(kept), [
        Dependency(s, others, s in totals) for s, others in zip(extra, sources, strict=True)
    ]


def _priority(design: Design, index: int) -> tuple:
    """Earlier stays: the constant, fine categories, coarse ones, numbers, the trend, then products."""
    slot = design.recipe.slots[index]
    if not slot.term:
        return (0,)
    part = slot.term[0]
    levels = len(design.recipe.variables[part.column].levels)
    return (len(slot.term), not part.is_plain, part.column == design.time, -levels, slot.column, index)


def _basis(unit: np.ndarray, order: list[int], tolerance: np.ndarray) -> tuple[list[int], list[int]]:
    basis = np.empty((len(order), len(unit)))
    kept: list[int] = []
    extra = []
    for slot in order:
        rest, known = unit[:, slot], basis[: len(kept)]
        for _ in range(2):  # the second pass removes the rounding of the first
            rest = rest - (known @ rest) @ known
        if np.linalg.norm(rest) > tolerance[slot]:
            basis[len(kept)] = rest / np.linalg.norm(rest)
            kept.append(slot)
        else:
            extra.append(slot)
    return kept, extra


def _total(design: Design, weights: dict[int, float]) -> int | None:
    """The one number column that stands alone on its side of the equation, against several."""
    involved = {slot: weight for slot, weight in weights.items() if slot and abs(weight) > INVOLVED}
    slots = [design.recipe.slots[slot] for slot in involved]
    if any(slot.level is not None or len(slot.term) > 1 for slot in slots):
        return None
    for sign in (1, -1):
        side = [slot for slot, weight in involved.items() if weight * sign > 0]
        if len(side) == 1 and len(involved) > 2:
            return side[0]
    return None
