"""Numbers such as -999 that stand for a blank."""

import re

import numpy as np

from reportgen.spec.variables import Variable, glance

PLACEHOLDER = re.compile(r"-(1|9+[0-9]?|[1-9]00+|([1-9])\2\2+)|9{2,}[78]?|8{3,}|7{3,}")
NO_ANSWER = (7, 8, 9)  # survey codes above a scale that ends two steps or more below them
SCALE_STEP = 0.02  # share of rows that every step of such a scale holds, unlike the tail of a count


def placeholders_in(variable: Variable, values: np.ndarray) -> list[float]:
    if variable.kind != "number":
        return []
    ends = [end for end in (variable.low, variable.high) if PLACEHOLDER.fullmatch(f"{end:.15g}")]
    found = [end for end in ends if _stands_apart(end, values[~np.isnan(values)])]
    return found or (_no_answers(values) if variable.whole and variable.high in NO_ANSWER else [])


def _stands_apart(value: float, cells: np.ndarray) -> bool:
    others, count = cells[cells != value], np.count_nonzero(cells == value)
    if len(np.unique(glance(others))) < 4:
        return False
    low, high = others.min(), others.max()
    gap = max(low - value, value - high)
    on_a_scale = value == -1 and low == 0 and (high <= 10 or 3 * np.count_nonzero(others == 0) + 5 >= count)
    if value < 0 <= low and count > 1 and not on_a_scale:
        return True  # the only negative value in a column of amounts
    return bool(gap > (high - low) * (0.5 if count > 2 else 2))


def _no_answers(cells: np.ndarray) -> list[float]:
    values, counts = np.unique(cells[~np.isnan(cells)], return_counts=True)
    steps = int(np.argmax(np.append(np.diff(values), 2) > 1)) + 1
    is_scale = values[0] in (0, 1) and steps >= 3 and counts[:steps].min() >= SCALE_STEP * counts.sum()
    codes = values[steps:]
    is_apart = len(codes) and codes[-1] >= 8 and set(codes) <= set(NO_ANSWER) and counts[steps:].sum() >= 3
    return codes.tolist() if is_scale and is_apart else []
