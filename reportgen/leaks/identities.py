"""Judge a proposed formula: does it hold within rounding, and which of its columns are to blame?"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from reportgen.leaks.columns import Columns, Rows
from reportgen.leaks.formula import Formula, Lookup, tidy
from reportgen.leaks.leak import (
    CLOSE_SHARE,
    PROVEN_SHARE,
    SMALL_TABLE,
    Kind,
    Leak,
    Strength,
    needed_share,
    strength_of,
)
from reportgen.leaks.measures import (
    FEWEST_ROWS,
    NEGLIGIBLE,
    ROUNDING_SLACK,
    commonest,
    explained_by,
    fit_line,
    median,
    present,
    quantile,
    spread,
)

TARGET_ROUNDING = 0.1  # of the spread: the most that the target's own rounding may excuse
INPUT_ROUNDING = 0.01  # the same for the inputs; whole numbers are mostly exact, not rounded
PLAIN_INPUT_ROUNDING = 0.05  # a formula with no fitted weights has less freedom to fit by chance
EVIDENCE = 25.0  # minus the log of the chance that the spare rows fall within rounding by luck
NEAR_SUM_FIT = 0.98  # R² of whole parts that add up to the target, a small one being absent
NEAR_MISS = 0.02  # of the spread: the typical miss of any other near formula with no fitted weights
GAIN = 0.1  # such a formula misses by at most this share of what its best column misses alone
GAIN_OF_SUM = 0.7  # whole parts, or an exact match, are evidence in themselves and need less
TIGHTER = 4.0  # a longer formula must cut the miss this many times, or its extra terms only fit noise
EXACT_LEVELS = 12  # a column with so few values holds counts or set rates, which are not rounded


@dataclass(frozen=True)
class Match:
    """A formula that holds on the sample. A near one needs `extra` tolerance beyond rounding."""

    formula: Formula
    strength: Strength
    miss: float  # on a typical row
    extra: float = 0.0

    def beats(self, simpler: "Match") -> bool:
        if self.strength != simpler.strength:
            return self.strength == "proven"
        return self.miss < simpler.miss / TIGHTER


def find_formula(
    columns: Columns, proposals: Iterable[Formula], names: Sequence[str], known: Collection[str]
) -> Leak | None:
    """The simplest relation that holds, unless a longer one is far tighter. It may have no suspects."""
    best: Match | None = None
    for proposed in proposals:
        match = _match(columns, _complete(columns, proposed, names))
        if match and (best is None or match.beats(best)):
            best = match
        if best and best.strength == "proven" and best.miss <= _own_rounding(columns):
            break
    return _confirm(columns, best, known) if best else None


def _reader(columns: Columns, formula: Formula, rows: Rows) -> Lookup:
    return {name: columns.values(name, rows) for name in formula.columns}.__getitem__


def _is_plain(formula: Formula) -> bool:
    """No fitted weights: the terms of each sum count alike, but for percentages."""
    weights = [np.abs([weight for weight, monomial in terms if monomial]) for terms, _ in formula.factors]
    alike = (1,) if formula.how == "sum" else (1, 100)
    return all(np.isin((sizes / sizes.min()).round(9), alike).all() for sizes in weights if len(sizes))


def _reach(formula: Formula, read: Lookup, name: str, unit: float | np.ndarray) -> np.ndarray:
    """How far the formula moves when one column moves by a unit."""
    moved = formula.evaluate(lambda other: read(other) + unit if other == name else read(other))
    return np.abs(moved - formula.evaluate(read))


def _own_rounding(columns: Columns) -> float:
    size = spread(columns.sample[columns.target])
    return min(ROUNDING_SLACK * columns.unit(columns.target) / 2, TARGET_ROUNDING * size) + NEGLIGIBLE * size


def _compare(columns: Columns, formula: Formula, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    """Each row's miss, and the miss that rounding can explain."""
    read, y, sample = _reader(columns, formula, rows), columns.y[rows], columns.sample[columns.target]
    size = spread(sample)
    rounded = [name for name in formula.columns if len(np.unique(columns.sample[name])) > EXACT_LEVELS]
    if formula.how == "sum":
        weights = {monomial[0][0]: weight for weight, monomial in formula.factors[0][0] if monomial}
        inputs = sum(abs(weights[name]) * columns.unit(name) for name in rounded)
    else:
        inputs = np.sum([_reach(formula, read, name, columns.unit(name)) for name in rounded], axis=0)
    local = np.fmax(size, np.abs(y - median(sample)))  # rounding in a product grows with the row
    most = PLAIN_INPUT_ROUNDING if _is_plain(formula) else INPUT_ROUNDING
    tolerance = _own_rounding(columns) + np.fmin(inputs, most * local) + NEGLIGIBLE * (local - size)
    return y - formula.evaluate(read), tolerance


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
            mended, broken = (left <= tolerance)[wrong].sum(), (left > tolerance)[~wrong].sum()
            if mended >= max(3, CLOSE_SHARE * len(ratios)) and not broken:
                longer = replace(formula, factors=(((*terms, (weight, ((name, 1),))), 1),))
                return _complete(columns, longer, names)
    return formula


def _match(columns: Columns, formula: Formula) -> Match | None:
    if len(formula.columns) < 2:
        return None
    misses, tolerance = _compare(columns, formula, columns.sampled)
    y = columns.sample[columns.target]
    telling = np.isfinite(misses) & (y != commonest(y))
    if telling.sum() < FEWEST_ROWS - 1:
        return None
    overall = (np.abs(misses) <= tolerance).sum() / len(present(misses))
    usual = quantile(np.abs(present(misses)), PROVEN_SHARE)
    x = np.array([columns.sample[name][telling] for name in formula.columns])
    misses, tolerance, y = misses[telling], tolerance[telling], y[telling]
    holds, plain, size = np.abs(misses) <= tolerance, _is_plain(formula), spread(y)
    fitted = 2 if plain else 1 + sum(len(terms) for terms, _ in formula.factors)
    spare = len(set(zip(*np.nan_to_num(x[:, holds]).tolist(), strict=True))) - fitted
    evidence = spare * np.log(size / median(tolerance)) - len(x) * np.log(len(columns.names))
    # A formula must add something to its best column, or it is only that column with trimmings.
    typical = quantile(np.abs(misses), CLOSE_SHARE)
    alone = min(spread(fit_line(own, y).misses(own, y)) or np.inf for own in x)
    needed = needed_share(len(y)) if plain else PROVEN_SHARE
    share = float(min(holds.mean(), overall))
    # Few rows are soon fitted by some mixture of products with free weights.
    too_free = not plain and formula.how == "mixed" and len(y) < SMALL_TABLE
    if not too_free and share >= needed and evidence >= EVIDENCE and typical < alone * GAIN_OF_SUM:
        return Match(formula, strength_of(share), typical)
    if not plain or len(y) < SMALL_TABLE:
        return None
    if typical <= min(NEAR_MISS * size, GAIN * alone):
        return Match(formula, "close", typical, min(usual, 3 * NEAR_MISS * size))
    whole_parts = formula.how == "sum" and abs(formula.factors[0][0][0][0]) == 1
    fit = explained_by(y - misses.clip(-4 * usual, 4 * usual), y)
    adds_up = whole_parts and fit >= NEAR_SUM_FIT and typical < GAIN_OF_SUM * alone
    return Match(formula, "close", typical, usual) if adds_up else None


def _confirm(columns: Columns, match: Match, known: Collection[str]) -> Leak | None:
    formula, extra = match.formula, match.extra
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
    tolerated = median(tolerance[compared]) + extra
    facts = {"exact": not extra, "tolerance": tolerated, "blank_is_zero": formula.blank_is_zero}
    strength = match.strength if share >= PROVEN_SHARE else "close"
    tokens, explained = formula.tokens(columns.target), explained_by(y - misses, y)
    return Leak(
        kind, strength, suspects, inputs, formula.how, tokens, share, len(y), explained, facts, formula
    )


def _derived(columns: Columns, formula: Formula) -> str:
    """The column that was worked out from the others, which may be the target.

    Its own rounding accounts for the misses. Where that leaves several or none, it has the most digits.
    """
    read, y = _reader(columns, formula, columns.sampled), columns.sample[columns.target]
    misses, tolerance = np.abs(_compare(columns, formula, columns.sampled))
    units_off = {}
    for name in [columns.target, *formula.columns]:
        unit = np.fmax(columns.unit(name), 1e-6 * np.abs(columns.sample[name]))
        reach = unit if name == columns.target else _reach(formula, read, name, unit)
        off = present((misses / reach)[(y != 0) & (misses <= tolerance)])
        units_off[name] = quantile(off, 0.95) if len(off) else np.inf
    if units_off[columns.target] <= 0.501:
        rounded = [name for name, off in units_off.items() if off <= 1]
    else:  # a miss far below a column's unit, as with a count, was not caused by rounding that column
        rounded = [name for name, off in units_off.items() if 0.1 <= off <= 1 and name != columns.target]
    return max(rounded or units_off, key=lambda name: _digits(columns.sample[name], columns.unit(name)))


def _digits(x: np.ndarray, unit: float) -> float:
    """The mean count of significant digits, less trailing zeros."""
    values = np.abs(present(x[x != 0])[:200])
    values = (values / unit).round() if unit else values
    return float(np.mean([len(f"{value:.11e}"[:13].rstrip("0")) for value in values]))
