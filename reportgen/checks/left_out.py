"""Does a column that the model could not use still predict its misses?"""

import numpy as np
import pandas as pd
from scipy import special

from reportgen.checks.evidence import FAR, MIN_ROWS, SURPRISE, Evidence, or_passed
from reportgen.findings import Finding, not_run
from reportgen.spec.variables import as_levels, as_numbers

# The reasons for which a column is left out unasked.
UNUSED = ("identifier", "free_text", "mostly_blank", "date", "row_counter", "list")
EXPLAINED = 0.05  # share of the squared miss, from which an effect in the model may be standing in for it
BANDS = 6
SORTED = 0.95  # share of steps from row to row that go one way
REPEATING = 0.8  # codes for each row; with more, they only name the rows
PREFIX = 3  # characters; the start of a postcode or a product code often names its district or family


def left_out(evidence: Evidence) -> list[Finding]:
    study, rows = evidence.study, evidence.study.sample
    leaking = {name for leak in evidence.leaks for name in leak.suspects}
    names = [
        n
        for n, role in study.roles.items()
        if role.reason in UNUSED and n not in {*evidence.spec.columns, *leaking}
    ]
    if len(rows) < MIN_ROWS:
        return [not_run("data.left_out", "few_rows")]
    if _is_sorted(study.actual):  # then whatever follows the file's order follows the target too
        names = [name for name in names if not _is_sorted(_order_of(study.cells(name)))]
    misses, findings = evidence.fit.standardized[rows].clip(-FAR, FAR), []
    for name in names:
        readings = _readings(study.cells(name).iloc[rows])
        tests = {how: _explained(codes, misses) for how, codes in readings.items()}
        real = {
            how: share
            for how, (share, p_value) in tests.items()
            if p_value * len(tests) * len(names) < SURPRISE
        }
        if real and real[how := max(real, key=real.__getitem__)] >= EXPLAINED:
            facts = {"how": how, "explained": real[how], "reason": study.roles[name].reason}
            facts["remedy"] = evidence.excluding([name])
            findings.append(Finding("data.left_out", "warning", [name], facts=facts))
    return or_passed("data.left_out", findings, count=len(names))


def _is_sorted(values: np.ndarray) -> bool:
    steps = np.diff(values)
    return bool(max(np.mean(steps >= 0), np.mean(steps <= 0)) > SORTED)


def _order_of(cells: pd.Series) -> np.ndarray:
    return as_levels(cells)[0] if cells.dtype.kind not in "fM" else cells.rank().to_numpy()


def _readings(cells: pd.Series) -> dict[str, np.ndarray]:
    """The ways in which a column could divide the rows, as codes."""
    if cells.dtype.kind in "fM":
        return {"size": _bands(as_numbers(cells) if cells.dtype == float else cells.rank().to_numpy())}
    codes, values = pd.factorize(cells, use_na_sentinel=False)
    texts = pd.Series(values, dtype=object).fillna("").astype(str)
    numbers = texts.str.extract(r"(\d[\d,]*\.?\d*)")[0].str.replace(",", "").astype(float).to_numpy()
    starts = pd.factorize(texts.str[:PREFIX])[0]
    return {"levels": codes, "start": starts[codes], "size": _bands(numbers[codes])}


def _bands(values: np.ndarray) -> np.ndarray:
    """A blank has a band of its own."""
    return np.nan_to_num(np.ceil(BANDS * pd.Series(values).rank(pct=True).to_numpy())).astype(int)


def _explained(codes: np.ndarray, misses: np.ndarray) -> tuple[float, float]:
    """The share of the misses' variation that lies between the codes, beyond chance, and its p-value."""
    counts, centred = np.bincount(codes), misses - misses.mean()
    levels, total = np.count_nonzero(counts), centred @ centred
    if not 1 < levels <= REPEATING * len(codes) or not total:
        return 0.0, 1.0
    between = np.sum(np.bincount(codes, centred) ** 2 / np.maximum(counts, 1))
    noise = max(total - between, 1e-12 * total) / (len(codes) - levels)
    p_value = special.fdtrc(levels - 1, len(codes) - levels, between / (levels - 1) / noise)
    return float((between - (levels - 1) * noise) / total), float(p_value)
