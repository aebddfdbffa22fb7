"""Judge from its values and its name what a column is good for."""

import re

import numpy as np
import pandas as pd

from reportgen.design.variables import RARE_ROWS, YEARS, as_numbers, is_whole, level_codes

MAX_LEVELS = 200  # beyond this a column names things instead of describing them
FEW_LEVELS = 8  # in a small table every level is rare, yet a few repeated ones are a category
MOSTLY_BLANK = 0.5  # a number column this empty would cost most of the rows
TEXT_LENGTH = 40  # characters; longer cells are sentences
CARRIED = 0.8  # share of time that other columns explain; a trend beside them would have VIF over 5

ID_WORDS = {
    "id",
    "ids",
    "uid",
    "key",
    "code",
    "no",
    "nr",
    "zip",
    "zipcode",
    "postcode",
    "fips",
    "sku",
    "rownames",
}
THINGS = {
    *("store", "shop", "branch", "outlet", "dept", "department", "region", "district", "county", "state"),
    *("customer", "client", "account", "product", "item", "order", "invoice", "employee", "patient"),
    *("subject", "firm", "school", "site", "plant", "zone", "segment", "category", "type", "phone", "serial"),
}
CHINESE_CODES = re.compile("(编号|编码|代码|序号|邮编|单号|门店)$")


def reason_to_leave_out(name: str, cells: pd.Series, kind: str) -> str | None:
    """Why a column is no automatic predictor, if it is none."""
    if kind == "empty" or cells.isna().all():
        return "empty"
    if kind == "date":
        return "date"
    if kind == "number":
        values = as_numbers(cells)
        if np.isnan(values).mean() > MOSTLY_BLANK:
            return "mostly_blank"
        if _counts_rows(name, values):
            return "row_counter"
        if not is_code(name, cells):
            return None
    return _reason_for_levels(cells)


def is_code(name: str, cells: pd.Series) -> bool:
    """Whole numbers under a name such as store, zip or customer_id."""
    words = re.findall(r"[a-z]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    last, before = [*reversed(words), "", ""][:2]
    named = (
        last in ID_WORDS
        or (last in THINGS and len(words) == 1)
        or (last in ("number", "num", "#") and before in THINGS)
        or CHINESE_CODES.search(name)
    )
    return bool(named) and is_whole(as_numbers(cells)) and cells.nunique() > 2


def _counts_rows(name: str, values: np.ndarray) -> bool:
    if len(values) < 5 or not is_whole(values):
        return False
    steps = np.diff(values)
    if re.fullmatch(r"(unnamed.*|column \d+|index|row|#)?", name.lower()):
        return bool((steps > 0).all() or (steps < 0).all())
    in_order = bool((steps == 1).all() or (steps == -1).all())
    if values.min() in (0, 1) and values.max() - values.min() == len(values) - 1:
        return in_order or (len(values) >= 20 and len(np.unique(values)) == len(values))
    return in_order and values.min() > YEARS[1]


def _reason_for_levels(cells: pd.Series) -> str | None:
    codes, values = level_codes(cells)
    counts = np.bincount(codes)
    counts = counts[counts > 0]
    mostly_rare = 2 * counts[counts < RARE_ROWS].sum() > len(cells)
    repeats_a_few = len(counts) <= min(FEW_LEVELS, len(cells) / 2)
    if len(counts) <= MAX_LEVELS and (not mostly_rare or repeats_a_few):
        return None
    return (
        "free_text" if np.mean([len(str(value)) for value in values[:1000]]) > TEXT_LENGTH else "identifier"
    )


def is_constant(cells: pd.Series) -> bool:
    return all(part.nunique(dropna=False) <= 1 for part in (cells.iloc[:50], cells))


def carriers_of_time(frame: pd.DataFrame, time: str, numbers: list[str], categories: list[str]) -> list[str]:
    """The columns that already stand for the passing of time, such as a year beside a month.

    A measurement that merely grows does not count: it is the reason that a trend is needed.
    """
    when = frame[time]
    clock = (when - when.min()).to_numpy().astype(float)
    clock = clock - clock.mean()
    if not clock.any():
        return []
    for name in categories:
        means = pd.Series(clock).groupby(level_codes(frame[name])[0]).transform("mean")
        if means.var(ddof=0) >= CARRIED * clock.var():
            return [name]
    calendar = calendar_columns(frame, time, numbers)
    if not calendar:
        return []
    basis = (frame[calendar] - frame[calendar].mean()).to_numpy(float)
    explained = basis @ np.linalg.lstsq(basis, clock)[0]
    return calendar if explained.var() >= CARRIED * clock.var() else []


def calendar_columns(frame: pd.DataFrame, time: str, names: list[str]) -> list[str]:
    """Those that only restate a part of the date."""
    when = frame[time]
    fields = [(when - when.min()).to_numpy().astype(float), when.rank(method="dense")]
    if pd.api.types.is_datetime64_any_dtype(when):
        year, month, quarter = when.dt.year, when.dt.month, when.dt.quarter
        fields += [year, month, quarter, when.dt.isocalendar().week, 12 * year + month, 4 * year + quarter]
    fields = [np.asarray(field, dtype=float) for field in fields]

    def restates(cells: pd.Series) -> bool:
        if cells.dtype == float:
            return any(_in_step(cells.to_numpy(), field) for field in fields)
        # Levels numbered by first appearance match exactly when they divide the rows alike.
        codes = pd.factorize(cells)[0]
        return any(np.array_equal(codes, pd.factorize(field)[0]) for field in fields)

    return [name for name in names if restates(frame[name])]


def _in_step(a: np.ndarray, b: np.ndarray) -> bool:
    a, b = a - a.mean(), b - b.mean()
    return bool((a @ b) ** 2 > 0.99999 * (a @ a) * (b @ b) > 0)
