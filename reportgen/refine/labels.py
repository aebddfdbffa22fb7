"""Which columns are labels, whatever their names, and which labels are absorbed as groups."""

import numpy as np
import pandas as pd
from scipy import special

from reportgen.spec import Edit, ModelSpec, Part
from reportgen.study import Study
from reportgen.study.derived import Derived
from reportgen.study.kinds import (
    AMOUNTS,
    DENSE_LEVELS,
    is_constant_within,
    is_named_as_code,
    names_entities,
    words_of,
)
from reportgen.study.units import CENTRES

ROWS_PER_CODE = 3  # on average, unless most codes repeat
EVEN = 2
TREND_ROWS, MOST_UNITS = 3, 3  # rows for each level that a trend needs, and the labels that are tried
SURELY_DIFFER = 1e-6  # p-value that a column's values differ in the target at all
# Of the variance between a column's values: a code's neighbours are unrelated, and a count's lie on a line.
ROUGH, STRAIGHT, UNORDERED = 0.7, 0.9, 0.2
FEWEST_GROUPS = 8  # from here, a column that belongs to the levels can have an effect of its own beside them


def recoded(study: Study, spec: ModelSpec, open_columns: list[str], named: frozenset[str]) -> list[Edit]:
    """Whole numbers whose values overrule their name. The user has `named` some as categories."""
    edits, ranks = [], pd.Series(study.actual).rank(pct=True).to_numpy()
    for name in open_columns:
        column, variable = study.table.columns[name], study.columns.variable(name)
        if not variable.whole or variable.kind != "number" or column.unit or name in (*named, study.group):
            continue
        values, codes = np.unique(np.nan_to_num(study.values(name), nan=variable.low), return_inverse=True)
        repeats = len(values) <= len(study) / ROWS_PER_CODE or np.median(np.bincount(codes)) >= 2
        if len(values) < FEWEST_GROUPS or not repeats or is_constant_within(study.actual, codes):
            continue
        rough, straight = _shape_of_averages(values, codes, ranks)
        if name in spec.categorical and straight > STRAIGHT:
            edits.append(Edit("number", (name,)))
        elif name not in spec.categorical and _is_unordered(np.bincount(codes), rough, straight):
            if AMOUNTS.intersection(words_of(name)) and not is_named_as_code(name):
                continue
            others = [study.values(other, "group") for other in study.repeating]
            others += [] if study.periods is None else [study.periods]
            # A store's size, or a day's temperature, differs from its neighbours as the stores and days do.
            if not any(is_constant_within(codes, other) for other in others):
                edits.append(Edit("group" if len(values) > DENSE_LEVELS else "code", (name,)))
    return edits


def _is_unordered(rows: np.ndarray, rough: float, straight: float) -> bool:
    """A few unrelated values may lie somewhat in line by chance. A short count is told by its uneven rows."""
    if (count := len(rows)) <= DENSE_LEVELS and rows.max() > EVEN * np.median(rows):
        return False
    return rough > min(ROUGH, 1 - 2 / count**0.5) and straight < np.clip(5 / count, UNORDERED, 0.4)


def _shape_of_averages(values: np.ndarray, codes: np.ndarray, target: np.ndarray) -> tuple[float, float]:
    """Of the true variance between values: the share between neighbours, and that along a line."""
    counts = np.bincount(codes)
    means = np.bincount(codes, target) / counts
    spare, gaps = len(target) - len(values), means - target.mean()
    noise, between = np.sum((target - means[codes]) ** 2) / spare + 1e-12, counts @ gaps**2
    signal = between - (len(values) - 1) * noise
    if (
        special.fdtrc(len(values) - 1, spare, between / (len(values) - 1) / noise) > SURELY_DIFFER
        or 2 * signal < between
    ):
        return 0.0, 0.0
    pairs = 1 / (1 / counts[1:] + 1 / counts[:-1])
    rough = (pairs @ np.diff(means) ** 2 - len(pairs) * noise) / (2 * pairs.sum()) / (signal / len(target))
    centred = values - np.average(values, weights=counts)
    return float(rough), float((counts * centred @ gaps) ** 2 / (counts @ centred**2) / signal)


def absorbed_at_once(study: Study, spec: ModelSpec, open_columns: list[str]) -> list[str]:
    """The group, long categories, and those that would leave another column no effect of its own."""

    def levels_of(name: str) -> int:
        return len(study.columns.variable(name, spec.view(name)).levels)

    def should(name: str) -> bool:
        levels = levels_of(name)
        if levels > DENSE_LEVELS or (levels and study.table.columns[name].is_personal):
            return True
        if levels < (FEWEST_GROUPS if name != study.group else 3):
            return False
        codes = study.values(name, spec.view(name))
        # A category with about as many levels is only another name for them.
        others = [
            n for n in spec.columns if n != name and (name == study.group or 2 * levels_of(n) <= levels)
        ]
        return any(is_constant_within(study.values(other, spec.view(other)), codes) for other in others)

    return [name for name in open_columns if (Part(name),) in spec.terms and should(name)]


def lasting_units(study: Study, spec: ModelSpec, frozen: frozenset[str]) -> dict[str, int]:
    """The count of levels of the model's labels that could each have a trend, the finest first."""
    if study.periods is None:  # whole groups are held out, and time orders nothing
        return {}
    names = [name for name in spec.columns if name not in (*frozen, study.each_period)]
    counts = {name: len(study.columns.variable(name, spec.view(name)).levels) for name in names}
    names = [
        n for n in names if (3 if n == study.group else FEWEST_GROUPS) <= counts[n] <= len(study) / TREND_ROWS
    ]
    names = [n for n in names if not is_constant_within(study.values(n, spec.view(n)), study.periods)]
    return {name: counts[name] for name in sorted(names, key=lambda name: -counts[name])[:MOST_UNITS]}


def is_own_unit(study: Study, spec: ModelSpec, pair: Derived) -> bool:
    """Whether the table has one row for each pair and date, or numbers its ids afresh in each centre."""
    if (periods := study.periods) is None:
        return _is_numbered_afresh(study, spec, pair)
    cells, *sides = (study.values(name, "group").astype(np.intp) for name in (pair.name, *pair.sources))
    once, *alone = (
        len(np.unique(own * (periods.max() + 1) + periods)) == len(study) for own in (cells, *sides)
    )
    return once and not any(alone) and len(study) >= TREND_ROWS * cells.max()


def _is_numbered_afresh(study: Study, spec: ModelSpec, pair: Derived) -> bool:
    """Whether an id starts again in each centre: columns belong to the pair, and none to the id alone."""
    centres = [name for name in pair.sources if name.casefold() in CENTRES]
    cells, *sides = (study.values(name, "group") for name in (pair.name, *pair.sources))
    others = (study.values(name, spec.view(name)) for name in spec.columns if name not in pair.sources)
    belonging = [own for own in others if centres and is_constant_within(own, cells)]
    owners = [[is_constant_within(own, side) for side in sides] for own in belonging]
    inner = 1 - pair.sources.index(centres[0]) if centres else 0
    return sum(not any(own) for own in owners) > 1 and not any(own[inner] for own in owners)


def possible_groups(study: Study, spec: ModelSpec) -> list[str]:
    """Labels outside the model that may belong in it. The user has excluded none of them."""

    def may_be(name: str) -> bool:
        reason = study.roles[name].reason
        is_entity = reason == "not_listed" and (
            name == study.group or names_entities(name, study.cells(name))
        )
        is_open = name not in spec.columns and (reason in ("identifier", "group", "id") or is_entity)
        return is_open and not is_constant_within(study.actual, study.values(name, "group"))

    return [name for name in dict.fromkeys([*filter(None, [study.group]), *study.repeating]) if may_be(name)]
