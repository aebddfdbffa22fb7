"""What is learned about one column, and how its cells become numbers."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.linalg import blas

from reportgen.table import fold

BLANK, OTHER = "(blank)", "(other)"
UNSEEN = -1  # the code of a level that the model never saw
RARE_ROWS = 5  # a level with fewer rows cannot carry an effect of its own
YEARS = (1800, 2100)
GLANCE_ROWS = 20_000  # enough for quartiles that only choose where an effect is shown

# How a column is read: by its own kind, as levels with the rare ones pooled, or with every level apart.
View = Literal["own", "category", "group"]


@dataclass(frozen=True)
class Variable:
    """`levels` starts with the reference. A date counts in days from `origin`.

    A "year" is a column of years that holds 0 for "never"; its figures describe the real years.
    """

    name: str
    kind: Literal["number", "category", "date", "year"]
    levels: tuple[str, ...] = ()
    shares: tuple[float, ...] = ()
    pooled: tuple[str, ...] = ()
    boolean: bool = False
    origin: str | None = None
    low: float = 0.0
    high: float = 0.0
    mean: float = 0.0
    sd: float = 0.0
    quartiles: tuple[float, ...] = ()
    whole: bool = False
    blanks: int = 0  # of a number or a date; a category has a level for them

    @property
    def is_flag(self) -> bool:
        return self.whole and (self.low, self.high) == (0, 1)

    def read(self, cells: pd.Series) -> np.ndarray:
        """Floats with NaN for a blank or, for a category, positions in `levels`."""
        if self.kind == "date":
            return ((cells - pd.Timestamp(str(self.origin))) / pd.Timedelta(days=1)).to_numpy(float)
        if self.kind != "category":
            return as_numbers(cells)
        codes, names = as_levels(cells)
        found = [self._places[name] if name in self._places else self._alike(name) for name in names]
        return np.array(found, dtype=np.int16 if len(self.levels) < 2**15 else np.int32)[codes]

    def moments(self, days: np.ndarray) -> np.ndarray:
        """The dates that a date column's values stand for."""
        return np.datetime64(pd.Timestamp(str(self.origin)), "s") + np.round(days * 86_400).astype("m8[s]")

    @cached_property
    def _places(self) -> dict[str, int]:
        places = {level: i for i, level in enumerate(self.levels)}
        return places | dict.fromkeys(self.pooled, places.get(OTHER, UNSEEN))

    @cached_property
    def _loose_places(self) -> dict[str, int]:
        return {_loosely(level): place for level, place in self._places.items()}

    def _alike(self, name: str) -> int:
        return UNSEEN if name == BLANK else self._loose_places.get(_loosely(name), UNSEEN)


def _loosely(level: str) -> str:
    """Case and spacing change from one export to the next, and a spreadsheet drops a code's leading zeros."""
    return level.lstrip("0") if level.isdigit() else fold(level)


def as_numbers(cells: pd.Series) -> np.ndarray:
    return cells.to_numpy() if cells.dtype == float else cells.to_numpy(float, na_value=np.nan)


def level_codes(cells: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """A code for each cell, and the values behind the codes in order. A blank takes the code after them."""
    if isinstance(cells.dtype, pd.CategoricalDtype):
        codes, values = cells.cat.codes.to_numpy(), cells.cat.categories
    else:
        codes, values = pd.factorize(cells, sort=cells.dtype != object)
    return np.where(codes < 0, len(values), codes.astype(np.intp)), values


def as_levels(cells: pd.Series) -> tuple[np.ndarray, list[str]]:
    """A code for each cell, and each code's name."""
    codes, values = level_codes(cells)
    return codes, [*map(_level_name, values.tolist()), BLANK]


def _level_name(value: object) -> str:
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, pd.Timestamp):
        return str(value).removesuffix(" 00:00:00")
    return f"{value:.15g}" if isinstance(value, float) else str(value)


def glance(values: np.ndarray) -> np.ndarray:
    """Up to GLANCE_ROWS values, spread over the whole column."""
    if len(values) <= GLANCE_ROWS:
        return values
    return values[np.random.default_rng(0).integers(len(values), size=GLANCE_ROWS)]


def is_whole(values: np.ndarray) -> bool:
    return all(np.array_equal(part, np.round(part), equal_nan=True) for part in (values[:100], values))


def learn(name: str, cells: pd.Series, view: View = "own", may_be_never: bool = False) -> Variable:
    if view == "own" and cells.dtype.kind in "fM":
        return _learn_number(name, cells, may_be_never)
    return category_of(name, level_counts(cells), cells.dtype, pools=view != "group")


def level_counts(cells: pd.Series) -> Counter[str]:
    (codes, names), counts = as_levels(cells), Counter[str]()
    for level, rows in zip(names, np.bincount(codes).tolist(), strict=False):
        counts[level] += rows  # a pivot table's "(blank)" joins the blanks
    return +counts


def category_of(name: str, counts: dict[str, int], dtype: Any, pools: bool) -> Variable:
    rows = sum(counts.values())
    rare = sorted(level for level, count in counts.items() if pools and count < RARE_ROWS)
    rare_rows = sum(counts[level] for level in rare)
    # Pooling one level only renames it, and pooling most of a small table erases the column.
    pooled = rare if len(rare) > 1 and 2 * rare_rows <= rows else []
    if pooled:
        counts = {level: count for level, count in counts.items() if count >= RARE_ROWS}
        counts[OTHER] = counts.get(OTHER, 0) + rare_rows
    boolean = pd.api.types.is_bool_dtype(dtype)
    reference = "no" if boolean and "no" in counts else min(counts, key=lambda level: (-counts[level], level))
    order = _numeric_order if dtype.kind == "f" else None
    levels = (reference, *sorted(set(counts) - {reference}, key=order))
    shares = tuple(counts[level] / rows for level in levels)
    return Variable(name, "category", levels, shares, tuple(pooled), boolean)


def _numeric_order(level: str) -> tuple[float, str]:
    return (np.inf if level in (BLANK, OTHER) else float(level)), level


def _learn_number(name: str, cells: pd.Series, may_be_never: bool) -> Variable:
    if pd.api.types.is_datetime64_any_dtype(cells):
        origin = str(cells.min())
        return Variable(
            name, "date", origin=origin, **_figures(Variable(name, "date", origin=origin).read(cells))
        )
    values = as_numbers(cells)
    figures = _figures(values)
    if may_be_never and figures["whole"] and figures["low"] == 0 and YEARS[0] <= figures["high"] <= YEARS[1]:
        years = values[values != 0]
        if np.nanmin(years) >= YEARS[0] and len(np.unique(years)) > 2:
            return Variable(name, "year", **_figures(years))
    return Variable(name, "number", **figures)


def _figures(values: np.ndarray) -> dict:
    known = values[~np.isnan(values)] if np.isnan(values.min()) else values
    low, high, mean = float(known.min()), float(known.max()), float(known.mean())
    return {
        "low": low,
        "high": high,
        "mean": mean,
        "sd": root_mean_square(known - mean) * (len(known) / max(len(known) - 1, 1)) ** 0.5,
        "quartiles": tuple(np.quantile(glance(known), [0.25, 0.5, 0.75]).tolist()),
        "whole": is_whole(known),
        "blanks": len(values) - len(known),
    }


def root_mean_square(values: np.ndarray, weights: np.ndarray | None = None) -> float:
    """BLAS scales as it sums, so values too small to square are safe."""
    if weights is None:
        return float(blas.dnrm2(values)) / len(values) ** 0.5
    return float(blas.dnrm2(values * np.sqrt(weights)) / weights.sum() ** 0.5)
