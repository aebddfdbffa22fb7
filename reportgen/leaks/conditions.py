"""Targets worked out with a condition: a formula for each level of a key, or the larger of some columns."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from reportgen.leaks.arithmetic import Proposals
from reportgen.leaks.columns import Columns
from reportgen.leaks.copies import find_copy
from reportgen.leaks.identities import find_formula
from reportgen.leaks.leak import CLOSE_SHARE, PROVEN_SHARE, SMALL_TABLE, Leak, strength_of
from reportgen.leaks.measures import NEGLIGIBLE, commonest, correlation, median, present, spread
from reportgen.leaks.pairs import Pair

SCREENED_COLUMNS = 8  # those most correlated with the target
LEVEL_ROWS = 40  # sampled rows in a key's largest level: over twice the terms of the screen
SCREENED_ROWS = 150  # of that level: more would only slow the screen
TIGHT = 0.1  # of the level's spread: the typical miss of a screen that only imitates the formula
TIGHTER = 0.5  # within a level the screen must miss by at most this share of what it misses on all rows
LEVELS_TRIED = 6  # the largest; an exact formula in each is no accident
BOUND_SHARE = 0.98  # of the rows, on which the target does not pass a column that it is the larger of
CHOSEN_SHARE = 0.05  # of the rows, on which the target equals that column


def find_lookup(columns: Columns, names: Sequence[str], known: Collection[str]) -> Leak | None:
    """A formula whose rate or whose columns depend on a key, such as a tax rate for each region."""
    key = _likeliest_key(columns, names)
    if key is None:
        return None
    numbers = [name for name in names if name != key and columns.is_number(name)]
    levels, counts = np.unique(present(columns.sample[key]), return_counts=True)
    keys, found = columns.values(key), []
    for level in levels[np.argsort(-counts)[:LEVELS_TRIED]]:
        part = columns.about(columns.target, numbers, np.flatnonzero(keys == level))
        if part.target_rows < LEVEL_ROWS / 2 or not spread(part.sample[part.target]):
            continue
        if (leak := _branch(part)) is None:
            return None
        found.append(leak)
    used = {name for leak in found for name in leak.suspects}
    suspects = [name for name in numbers if name in used and name not in known]
    if len(found) < 2 or not suspects:
        return None
    inputs = [
        name
        for name in numbers
        if name not in suspects and any(name in own.inputs + own.suspects for own in found)
    ]
    rows = sum(leak.rows for leak in found)
    share = sum(leak.share * leak.rows for leak in found) / rows
    first = next((leak for leak in found if leak.kind != "copy"), found[0])
    return replace(
        first,
        kind="calculated" if first.kind == "calculated" else "formula",
        suspects=suspects,
        inputs=[key, *inputs],
        how="lookup",
        share=share,
        rows=rows,
        explained=None,
        facts={"exact": True, "tolerance": 0.0, "group": key},
        rebuilt=None,
    )


def _branch(part: Columns) -> Leak | None:
    """The exact formula within one level, which may be a single column."""
    copies = (
        find_copy(part, pair, [])
        for name in part.names
        if len((pair := Pair(part, name, None)).y) >= LEVEL_ROWS / 2
    )
    leak = next((leak for leak in copies if leak and leak.formula), None)
    leak = leak or find_formula(part, Proposals(part, part.names), part.names, ())
    return leak if leak and leak.strength == "proven" else None


def _likeliest_key(columns: Columns, names: Sequence[str]) -> str | None:
    """The key in whose largest level a few columns and their logarithms fit the target best."""
    y = columns.sample[columns.target]
    numbers = [name for name in names if columns.is_number(name)]
    leads = sorted(numbers, key=lambda name: -abs(correlation(columns.sample[name], y)))[:SCREENED_COLUMNS]
    x = np.array([columns.sample[name] for name in leads])
    terms = np.array(
        [np.ones(len(y)), *(own for own in [*x, *np.log(x)] if np.isfinite(own).mean() >= PROVEN_SHARE)]
    )
    terms /= np.abs(np.nan_to_num(terms, neginf=0)).max(axis=1, keepdims=True).clip(1e-300)
    usable = np.isfinite(terms).all(axis=0) & (y != commonest(y))
    if usable.sum() < LEVEL_ROWS:
        return None
    terms, y, misses = terms[:, usable], y[usable], {}
    pooled = _misses(terms, y)
    for key in filter(columns.could_be_key, names):
        keys = columns.sample[key][usable]
        level = np.flatnonzero(keys == commonest(keys))[:SCREENED_ROWS]
        if len(level) >= LEVEL_ROWS:
            miss = min(map(median, _misses(terms[:, level], y[level])))
            if miss < TIGHTER * min(map(median, pooled[:, level])) and miss < TIGHT * spread(y[level]):
                misses[key] = miss / spread(y[level])
    return min(misses, key=misses.__getitem__, default=None)


def _misses(terms: np.ndarray, y: np.ndarray) -> np.ndarray:
    """How far least squares misses each row, for the target as a sum and as a product."""
    responses = np.array([y, np.log(np.abs(y).clip(1e-300))])
    gram = terms @ terms.T
    fitted = np.linalg.solve(gram + 1e-10 * np.eye(len(gram)), terms @ responses.T).T @ terms
    return np.abs([y - fitted[0], np.abs(y) - np.exp(fitted[1])])


def find_extreme(columns: Columns, names: Sequence[str], known: Collection[str]) -> Leak | None:
    """The target as the larger or the smaller of some columns, as sales are of demand and stock."""
    y = columns.sample[columns.target]
    telling, tolerance = y != commonest(y), NEGLIGIBLE * spread(y)
    gaps = {name: (y - columns.sample[name])[telling] for name in names if columns.is_number(name)}
    equal = {
        name: own
        for name, gap in gaps.items()
        if CHOSEN_SHARE <= (own := np.abs(gap) <= tolerance).mean() < PROVEN_SHARE
    }
    for word, sign, extreme in (("max", 1, np.fmax), ("min", -1, np.fmin)):
        bounds = [name for name in equal if (sign * gaps[name] < -tolerance).mean() <= 1 - BOUND_SHARE]
        suspects = [name for name in bounds if name not in known]
        if (
            not suspects
            or telling.sum() < SMALL_TABLE
            or np.any([equal[name] for name in bounds], axis=0).mean() < PROVEN_SHARE
        ):
            continue
        misses = present(columns.y - extreme.reduce([columns.values(name) for name in bounds]))
        share = float((np.abs(misses) <= tolerance).mean())
        if share >= CLOSE_SHARE:
            listed = [token for name in bounds for token in (name, ", ")][:-1]
            formula = ["", columns.target, f" = {word}(", *listed, ")"]
            inputs, facts = (
                [name for name in bounds if name in known],
                {"exact": True, "tolerance": tolerance},
            )
            return Leak(
                "calculated",
                strength_of(share),
                suspects,
                inputs,
                word,
                formula,
                share,
                len(misses),
                None,
                facts,
            )
    return None
