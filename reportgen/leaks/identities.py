"""Judge a proposed formula: does it hold within rounding, and which of its columns are to blame?"""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from reportgen.leaks.arithmetic import Proposals
from reportgen.leaks.columns import Columns, Rows, as_numbers, stored
from reportgen.leaks.formula import Formula, Lookup, tidy
from reportgen.leaks.leak import CLOSE_SHARE, PROVEN_SHARE, Kind, Leak, Strength, strength_of
from reportgen.leaks.measures import (
    FEWEST_ROWS,
    NEGLIGIBLE,
    ROUNDING_SLACK,
    commonest,
    explained_by,
    median,
    present,
    quantile,
    spread,
)

TARGET_ROUNDING = 0.1  # of the spread: the most that the target's own rounding may excuse
INPUT_ROUNDING = 0.01  # the same for the inputs; whole numbers are mostly exact, not rounded
PLAIN_INPUT_ROUNDING = 0.05  # a formula with no fitted weights has less freedom to fit by chance
EVIDENCE = 25.0  # minus the log of the chance that the spare rows fall within rounding by luck
NEAR_ROWS = 50  # a formula that is only near needs this many rows
NEAR_SUM_FIT = 0.98  # R² of whole parts that add up to the target, a small one being absent
NEAR_MISS = 0.02  # of the spread, on nine rows in ten, for any other formula with no fitted weights
EXACT_LEVELS = 12  # a column with so few values holds counts or set rates, which are not rounded


def find_formula(columns: Columns, names: Sequence[str], known: Collection[str]) -> Leak | None:
    """The simplest exact relation, else the first near one. It has no suspects if all are known."""
    near = None
    for proposed in Proposals(columns, names):
        leak = _judge(columns, _complete(columns, proposed, names), known)
        if leak and leak.strength == "proven":
            return leak
        near = near or leak
    return near


def _reader(columns: Columns, formula: Formula, rows: Rows) -> Lookup:
    return {name: columns.values(name, rows) for name in formula.columns}.__getitem__


def _is_plain(formula: Formula) -> bool:
    """No fitted weights: the terms of each sum count alike, but for percentages."""
    weights = [np.abs([weight for weight, monomial in terms if monomial]) for terms, _ in formula.factors]
    alike = (1,) if formula.how == "sum" else (1, 100)
    return all(np.isin((sizes / sizes.min()).round(9), alike).all() for sizes in weights if len(sizes))


def _reach(formula: Formula, read: Lookup, name: str, unit: float) -> np.ndarray:
    """How far the formula moves when one column moves by a unit."""
    moved = formula.evaluate(lambda other: read(other) + unit if other == name else read(other))
    return np.abs(moved - formula.evaluate(read))


def _compare(columns: Columns, formula: Formula, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    """Each row's miss, and the miss that rounding can explain."""
    read, y, sample = _reader(columns, formula, rows), columns.y[rows], columns.sample[columns.target]
    size = spread(sample)
    own = min(ROUNDING_SLACK * columns.unit(columns.target) / 2, TARGET_ROUNDING * size)
    rounded = [name for name in formula.columns if len(np.unique(columns.sample[name])) > EXACT_LEVELS]
    if formula.how == "sum":
        weights = {monomial[0][0]: weight for weight, monomial in formula.factors[0][0] if monomial}
        inputs = sum(abs(weights[name]) * columns.unit(name) for name in rounded)
    else:
        inputs = sum(
            _reach(formula, read, name, columns.unit(name)) for name in rounded if columns.unit(name)
        )
    local = np.fmax(size, np.abs(y - median(sample)))  # rounding in a product grows with the row
    most = PLAIN_INPUT_ROUNDING if _is_plain(formula) else INPUT_ROUNDING
    return y - formula.evaluate(read), own + np.fmin(inputs, most * local) + NEGLIGIBLE * local


def _complete(columns: Columns, formula: Formula, names: Sequence[str]) -> Formula:
    """Add the parts that are 0 on most rows, such as tolls: a robust fit takes their rows for bad ones."""
    (terms, power), *others = formula.factors
    if others or power != 1 or formula.scale != 1:
        return formula
    misses, tolerance = _compare(columns, formula, columns.sampled)
    wrong = np.abs(misses) > tolerance
    if not 3 <= wrong.sum() <= len(present(misses)) / 2:
        return formula
    for name in names:
        x = np.nan_to_num(columns.sample[name]) if formula.blank_is_zero else columns.sample[name]
        ratios = present(misses[wrong] / x[wrong])
        if columns.is_number(name) and name not in formula.columns and len(ratios) >= 3:
            weight = tidy(median(ratios), abs(median(ratios)) / 1000)
            left = np.abs(misses - weight * x)
            if (left[wrong] <= tolerance[wrong]).sum() >= max(3, 0.7 * len(ratios)) and not (
                left > tolerance
            )[~wrong].any():
                longer = replace(formula, factors=(((*terms, (weight, ((name, 1),))), 1),))
                return _complete(columns, longer, names)
    return formula


def _strength(columns: Columns, formula: Formula) -> tuple[Strength, float] | None:
    """How well the formula holds on the sample, with the extra tolerance that a near one needs."""
    misses, tolerance = _compare(columns, formula, columns.sampled)
    y = columns.sample[columns.target]
    telling = np.isfinite(misses) & (y != commonest(y))
    if telling.sum() < FEWEST_ROWS - 1:
        return None
    misses, tolerance, y = misses[telling], tolerance[telling], y[telling]
    holds, plain, size = np.abs(misses) <= tolerance, _is_plain(formula), spread(y)
    fitted = 2 if plain else 1 + sum(len(terms) for terms, _ in formula.factors)
    spare = (
        len(np.unique(y[holds])) - fitted if len(np.unique(y)) > EXACT_LEVELS else holds.sum() / 2 - fitted
    )
    luck = spare * np.log(size / median(tolerance)) - len(formula.columns) * np.log(len(columns.names))
    if holds.mean() >= (CLOSE_SHARE if len(y) >= NEAR_ROWS else PROVEN_SHARE) and luck >= EVIDENCE:
        return strength_of(float(holds.mean())), 0.0
    if not plain or len(y) < NEAR_ROWS:
        return None
    usual = quantile(np.abs(misses), PROVEN_SHARE)
    whole_parts = formula.how == "sum" and abs(formula.factors[0][0][0][0]) == 1
    if usual <= NEAR_MISS * size or (whole_parts and _adds_up(columns, formula, misses, y)):
        return "close", usual
    return None


def _adds_up(columns: Columns, formula: Formula, misses: np.ndarray, y: np.ndarray) -> bool:
    """Whether the parts fit nearly, and clearly better than any one of them alone."""
    limit = 4 * quantile(np.abs(misses), PROVEN_SHARE)
    alone = (columns.sample[columns.target] - columns.sample[name] for name in formula.columns)
    together = spread(misses) < 0.7 * min(map(spread, alone))
    return together and explained_by(y - misses.clip(-limit, limit), y) >= NEAR_SUM_FIT


def _judge(columns: Columns, formula: Formula, known: Collection[str]) -> Leak | None:
    judged = _strength(columns, formula) if len(formula.columns) > 1 else None
    if judged is None:
        return None
    strength, extra = judged
    misses, tolerance = _compare(columns, formula, slice(None))
    compared = np.isfinite(misses)
    misses, y = misses[compared], columns.y[compared]
    share = float((np.abs(misses) <= tolerance[compared] + extra).mean())
    if share < CLOSE_SHARE:
        return None
    derived = None if formula.how == "sum" else _derived(columns, formula)
    kind: Kind = "calculated" if derived == columns.target else "formula"
    blamed = [derived] if derived in formula.columns else formula.columns
    suspects = [name for name in columns.names if name in blamed and name not in known]
    inputs = [name for name in formula.columns if name not in suspects]

    def rebuilt(frame: pd.DataFrame) -> np.ndarray:
        with np.errstate(all="ignore"):
            return formula.evaluate(lambda name: as_numbers(stored(frame[name])))

    tolerated = median(tolerance[compared]) + extra
    facts = {"exact": not extra, "tolerance": tolerated, "blank_is_zero": formula.blank_is_zero}
    strength = strength if share >= PROVEN_SHARE else "close"
    tokens, explained = formula.tokens(columns.target), explained_by(y - misses, y)
    return Leak(
        kind, strength, suspects, inputs, formula.how, tokens, share, len(y), explained, facts, rebuilt
    )


def _derived(columns: Columns, formula: Formula) -> str:
    """The column that was worked out from the others, which may be the target.

    The others give it back to its last digit. Where several are given back, it has the most digits.
    """
    read, y = _reader(columns, formula, columns.sampled), columns.sample[columns.target]
    misses = np.abs(y - formula.evaluate(read))
    scores = {}
    for name in [columns.target, *formula.columns]:
        x = columns.sample[name]
        step = np.fmax(columns.unit(name), 1e-6 * np.abs(x))
        reach = step if name == columns.target else _reach(formula, read, name, step)
        steps_off = present((misses / reach)[y != 0])
        off = quantile(steps_off, 0.8) if len(steps_off) else np.inf
        scores[name] = (max(off, 1.01), -_digits(x))
    return min(scores, key=scores.__getitem__)


def _digits(x: np.ndarray) -> float:
    """The mean count of significant digits, less trailing zeros."""
    values = np.abs(present(x[x != 0])[:200])
    return float(np.mean([len(f"{value:.11e}"[:13].rstrip("0")) for value in values]))
