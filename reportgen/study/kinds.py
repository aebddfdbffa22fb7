"""Judge from its values and its name what a column is good for."""

import re

import numpy as np
import pandas as pd

from reportgen.spec.variables import RARE_ROWS, YEARS, as_numbers, is_whole, level_codes

MAX_LEVELS = 200  # beyond this a column names things instead of describing them
DENSE_LEVELS = 30  # refinement absorbs a category with more, instead of giving each level a term
FEW_LEVELS = 8  # in a small table every level is rare, yet a few repeated ones are a category
MOSTLY_BLANK = 0.5  # a number column this empty would cost most of the rows
TEXT_LENGTH = 40  # characters; longer cells are sentences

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
# Things of which a table holds a few out of many. Their rows are no independent cases.
UNITS = {
    *("store", "shop", "branch", "outlet", "customer", "client", "account", "employee", "patient", "person"),
    *("village", "household", "company", "team", "hospital", "subject", "firm", "school", "site", "plant"),
    *("participant", "respondent", "clinic", "ward"),
    *("classroom", "cluster", "block", "plot", "batch", "herd", "litter", "farm", "gvkey"),
}
COUNTED_UNITS = {"student", "pupil", "teacher", "worker", "doctor", "animal", "lab", "machine"}  # or how many
AMOUNTS = {"years", "months", "days", "age", "count", "num", "size", "score", "total"}
THINGS = UNITS | {
    *("sector", "diet", "treatment"),
    *("dept", "department", "region", "district", "county", "state", "city", "country", "province", "zone"),
    *("product", "item", "order", "invoice", "segment", "category", "type", "industry", "phone", "serial"),
}
CHINESE_CODES = re.compile("(编号|编码|代码|序号|邮编|单号|门店)$")


def reason_to_leave_out(name: str, cells: pd.Series, kind: str, keeps_blanks: bool = False) -> str | None:
    """Why a column is no automatic predictor, if it is none."""
    if kind == "empty" or cells.isna().all():
        return "empty"
    if kind == "date":
        return "date"
    if kind == "number":
        values = as_numbers(cells)
        if not keeps_blanks and np.isnan(values).mean() > MOSTLY_BLANK:
            return "mostly_blank"
        if _counts_rows(name, values):
            return "row_counter"
        if not is_code(name, cells):
            return None
    return _reason_for_levels(cells)


def words_of(name: str) -> list[str]:
    return re.findall(r"[a-z]+\d*|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def is_named_as_code(name: str) -> bool:
    """A name such as store, zip or customer_id; but not lines_of_code or sales_per_store."""
    words = words_of(name)
    last, before = [*reversed(words), "", ""][:2]
    return before not in ("of", "per") and (
        last in ID_WORDS
        or (last in THINGS and len(words) == 1)
        or (last in ("number", "num", "#") and before in THINGS)
        or bool(CHINESE_CODES.search(name))
    )


def is_named_as_unit(name: str) -> bool:
    """A name such as school or store_id; but not school_type."""
    words = [word for word in words_of(name) if word not in (*ID_WORDS, "name", "number", "num", "#")]
    return len(words) == 1 and words[0] in UNITS | COUNTED_UNITS


def is_code(name: str, cells: pd.Series) -> bool:
    """Whole numbers whose name hints that they are labels. Refinement lets the values overrule it."""
    return is_named_as_code(name) and is_whole(as_numbers(cells)) and cells.nunique() > 2


def names_entities(name: str, cells: pd.Series) -> bool:
    """Whether the levels are customers or stores, and not descriptions such as an engine's torque."""
    if is_named_as_code(name) or THINGS & set(words_of(name)) or cells.dtype == float:
        return True
    return bool(cells.iloc[:200].dropna().astype(str).str.fullmatch(r"\D{0,12}\d[\d-]*[A-Z]*").all())


def is_constant_within(values: np.ndarray, codes: np.ndarray) -> bool:
    one_of = np.empty(int(codes.max()) + 1, values.dtype)
    one_of[codes] = values
    return bool(np.array_equal(one_of[codes], values, equal_nan=True))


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
