"""The interactions worth trying, found by score tests of every pair against the residuals."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import special

from reportgen.refine.bench import Bench
from reportgen.refine.shapes import Number, standardized
from reportgen.spec import Edit, Part, Term
from reportgen.spec.seasons import position_in_cycle
from reportgen.spec.terms import COMPARISONS

PAIRED_COLUMNS = 30  # the weightiest, for curved interactions; plain products are screened among all columns
LEADING_COLUMNS = 10  # whose products are tried exactly
PAIR_LEVELS, SLOPE_ROWS = 24, 10
PAIRS_TRIED = 8
PROMISING = 0.006  # share of the squared miss; a screen sees much of the gain that an interaction needs
TRY_AGAIN = 0.7  # once the loss falls to this share, a pair that larger misses drowned may show
WIDEST = 170  # columns of an interaction


@dataclass(frozen=True)
class Side:
    """One side of an interaction."""

    line: Part  # as a plain product takes it
    smooth: Part  # as a curved one does
    bins: np.ndarray
    score: np.ndarray | None  # standardized, if it is a single column
    width: int  # of its smooth form
    step: Part | None = None


def sides_of(bench: Bench, columns: list[str], number: Callable[[str], Number]) -> list[Side]:
    """The weightiest first."""
    importance, study, found = bench.importance(), bench.study, []
    mains = [term[0] for term in bench.spec.terms if len(term) == 1 and bench.spans.get(term)]
    for name in sorted(columns, key=lambda name: -importance.get(name, 0)):
        variable, parts = (
            study.columns.variable(name, bench.spec.view(name)),
            [p for p in mains if p.column == name],
        )
        values = bench.column(name)
        if (len(variable.levels) == 2 or variable.is_flag) and _rarest(values.round()) < SLOPE_ROWS / 2:
            continue
        if name == study.time:
            for part in (part for part in parts if part.argument in ("hour", "weekday")):
                positions = np.unique(
                    position_in_cycle(variable, values, str(part.argument)), return_inverse=True
                )[1]
                found.append(Side(part, part, positions, None, positions.max() + 1))
        elif parts and 0 < len(variable.levels) <= PAIR_LEVELS:
            score = standardized(values) if len(variable.levels) == 2 else None
            # How an effect differs between the groups is chance to a new group, so it is shrunken.
            # So is the slope of a level with few rows, which could be anything.
            is_chance = name == study.group or _rarest(values) < SLOPE_ROWS
            line = Part(name, "shrunk" if is_chance and score is None else "")
            found.append(Side(line, Part(name), values, score, len(variable.levels) - (score is not None)))
        elif parts and variable.kind == "number":
            line = next((p for p in parts if p.function in ("", "log", "clip")), Part(name, "clip"))
            own = number(name)
            found.append(
                Side(
                    line,
                    line if own.is_flag else Part(name, "spline"),
                    own.quarters,
                    own.score,
                    1 if own.is_flag else 6,
                    next((p for p in parts if p.function in COMPARISONS), None),
                )
            )
    return found


def _rarest(codes: np.ndarray) -> int:
    return int(np.unique(codes, return_counts=True)[1].min())


def interactions(
    bench: Bench, sides: list[Side], tried: dict[frozenset[Part], float], plain: bool
) -> list[list[Edit]]:
    """The alternatives for each of the most promising pairs. `tried` has the loss at each pair's last try."""
    residuals, paired = (
        bench.residuals,
        {frozenset(p.column for p in t) for t in bench.spec.terms if len(t) > 1},
    )
    promise = _promise_of_products(sides, residuals)
    for pair, share in shares_of_products(bench, sides).items():
        if (statistic := share * len(residuals)) > max(4, PROMISING * len(residuals)):
            promise[pair] = max(promise.get(pair, 0), _surprise(statistic / bench.design_effect, 1))
    if not plain:
        for pair, surprise in _promise_of_cells(sides[:PAIRED_COLUMNS], residuals).items():
            promise[pair] = max(promise.get(pair, 0), surprise)
    found, loss = list[list[Edit]](), float(bench.losses.sum())
    for i, j in sorted(promise, key=promise.__getitem__, reverse=True):
        a, b = sides[i], sides[j]
        key = frozenset([a.smooth, b.smooth])
        is_settled = loss > TRY_AGAIN * tried.get(key, np.inf)
        if is_settled or frozenset([a.line.column, b.line.column]) in paired or len(found) == PAIRS_TRIED:
            continue
        tried[key] = loss
        found.append(alternatives(a, b, plain))
    return [edits for edits in found if edits]


def alternatives(a: Side, b: Side, plain: bool) -> list[Edit]:
    """The forms of one interaction, the simplest first."""
    a, b = sorted((a, b), key=lambda side: side.smooth.function != "spline")
    columns = tuple(dict.fromkeys([a.line.column, b.line.column]))
    forms: list[Term] = []
    is_season = "season" in (a.line.function, b.line.function)
    if (
        (a.score is not None or b.score is not None)
        and not is_season
        and min(a.width, 8) * min(b.width, 8) <= 64
    ):
        forms.append((a.line, b.line))
    if a.step and b.smooth.function != "spline" and b.width <= 4 and not is_season:
        forms.append((a.step, b.line))
    if not plain and 1 < a.width * b.width <= WIDEST:
        is_smooth = is_season or a.smooth.function == "spline"
        a, b = (a, b) if is_smooth or a.width > 1 else (b, a)
        forms.append((a.smooth if is_smooth else Part(a.line.column, "shrunk"), b.smooth))
    return [Edit("interaction", columns, (term,)) for term in dict.fromkeys(forms)]


def leading_products(sides: list[Side]) -> dict[tuple[int, int], np.ndarray]:
    scores = [(i, side.score) for i, side in enumerate(sides) if side.score is not None][:LEADING_COLUMNS]
    return {(i, j): a * b for (i, a), (j, b) in combinations(scores, 2)}


def shares_of_products(bench: Bench, sides: list[Side]) -> dict[tuple[int, int], float]:
    """The share of the squared miss that each product of the weightiest columns would remove.

    A score test misses a product that the model's terms all but repeat, however much the rest of it tells.
    """
    products = leading_products(sides)
    if not products:
        return {}
    slopes, sizes, _ = bench.added_variable_fits(np.array([*products.values()]).T, bench.fit)
    return dict(zip(products, (slopes**2 * sizes / bench.fit.missed).tolist(), strict=True))


def _promise_of_products(sides: list[Side], residuals: np.ndarray) -> dict[tuple[int, int], float]:
    """For pairs of single columns that stand out: minus the log of the p-value of their product."""
    single = np.array([i for i, side in enumerate(sides) if side.score is not None], dtype=int)
    scores = np.array([sides[i].score for i in single], dtype=np.float32).reshape(len(single), len(residuals))
    squares = np.triu(_score_tests(scores, residuals), 1)
    pairs = np.argwhere(squares > max(4, PROMISING * len(residuals)))
    return {(single[i], single[j]): _surprise(squares[i, j], 1) for i, j in pairs}


def _promise_of_cells(sides: list[Side], residuals: np.ndarray) -> dict[tuple[int, int], float]:
    """Likewise for the table of any two sides' bins."""
    if len(sides) < 2:
        return {}
    flags = [side.bins == np.arange(side.bins.max() + 1)[:, None] for side in sides]
    sizes = np.array([len(own) for own in flags])
    cells = np.vstack(flags).astype(np.float32)
    cells -= cells.mean(axis=1, keepdims=True)
    starts = np.cumsum(sizes) - sizes
    totals = np.add.reduceat(np.add.reduceat(_score_tests(cells, residuals), starts), starts, axis=1)
    found = {}
    for i, j in combinations(range(len(sides)), 2):
        df = (sizes[i] - 1) * (sizes[j] - 1)
        statistic = totals[i, j] * df / (sizes[i] * sizes[j])
        if df and statistic - df > max((2 * df) ** 0.5, PROMISING * len(residuals)):
            found[i, j] = _surprise(statistic, df)
    return found


def _score_tests(rows: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """The squared, robustly standardized covariance of the residuals with the product of each two rows."""
    residuals = standardized(residuals).astype(np.float32)
    spreads = rows**2 * np.sqrt(0.5 * residuals**2 + 0.5)
    return ((rows * residuals) @ rows.T) ** 2 / (spreads @ spreads.T + 1e-6)


def _surprise(statistic: float, df: int) -> float:
    p_value = special.chdtrc(df, statistic)
    return float(-np.log(p_value) if p_value > 1e-200 else 460 + (statistic - df) / 2)
