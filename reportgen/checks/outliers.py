"""Are some rows odd, and do they decide the result? No row is ever deleted."""

from dataclasses import asdict

import numpy as np
from scipy import special

from reportgen.checks.evidence import FAR, LEADING, Evidence
from reportgen.design import Design
from reportgen.design.variables import as_numbers
from reportgen.findings import Finding, Status, not_run
from reportgen.fit import Driver, Effect, find_drivers
from reportgen.fit.effects import COMMON_LEVEL

SURPRISE = 0.001
# An effect that moves by a quarter, and by two standard errors, is a changed conclusion.
MOVED_SHARE, MOVED_ERRORS = 0.25, 2.0
SPOILS = 2 / 3  # rows without which the residual SD falls to this share decide the accuracy
SLIP = 5  # standard errors from the fit of the other rows; a nearer row is just an unusual case
# A value is extreme beyond both fences. Skewed columns pass the first alone all the time.
IQR_FENCE, Z_FENCE = 3, 6
SHOWN = 5
MIN_ROWS = 10


def residual(evidence: Evidence) -> list[Finding]:
    fit, design = evidence.fit, evidence.design
    if fit.df_resid < MIN_ROWS:
        return [not_run("outliers.residual", "few_rows")]
    sizes, chance = np.abs(fit.standardized), 2 * special.ndtr(-FAR)
    far = np.flatnonzero(sizes > FAR)
    far = far[np.argsort(-sizes[far], kind="stable")]
    expected = chance * len(design)
    too_many = len(far) >= 2 * expected and special.bdtrc(len(far) - 1, len(design), chance) < SURPRISE
    # A row inflates the very spread that it is measured by, so the worst is judged against the others.
    left_out = sizes.max() * ((fit.df_resid - 1) / max(fit.df_resid - sizes.max() ** 2, 1e-12)) ** 0.5
    too_far = len(far) and 2 * special.stdtr(fit.df_resid - 1, -left_out) * len(design) < SURPRISE
    status: Status = "note" if too_many or too_far else "passed"
    facts = {
        "count": len(far),
        "expected": float(expected),
        "worst": [_missed(evidence, row) for row in far[:SHOWN]],
    }
    return [Finding("outliers.residual", status, rows=evidence.labels(far), facts=facts, cause="rows")]


def influence(evidence: Evidence) -> list[Finding]:
    fit, design = evidence.fit, evidence.design
    if fit.df_resid < 3:
        return [not_run("outliers.influence", "few_rows")]
    pulling, refit = evidence.pulling, evidence.without_pulling
    facts: dict = {"largest_cooks": float(fit.cooks.max()), "largest_leverage": float(fit.leverage.max())}
    if refit is None:
        return [Finding("outliers.influence", "passed", facts=facts | {"count": 0})]
    before = {driver.column: driver for driver in evidence.drivers}
    changes = [
        c for driver in find_drivers(refit) if (c := _change(design, before.get(driver.column), driver))
    ]
    # Judged by the fit without them, since together they can hide each other.
    expected = refit.estimates(design.encode(pulling), [refit.classical])
    slips = [
        abs(y - e.value) > SLIP * np.hypot(refit.residual_sd, e.std_error)
        for y, e in zip(design.y[pulling], expected, strict=True)
    ]
    spoils = bool(refit.residual_sd < SPOILS * fit.residual_sd)
    status: Status = "note" if changes or spoils or fit.cooks[pulling].max() > 0.5 else "passed"
    if (changes or spoils) and any(slips):
        status = "warning"
    facts |= {
        "count": len(pulling),
        "worst": [_row(evidence, row) for row in pulling[:SHOWN]],
        "changes": changes[:3],
        "r_squared": [f.summary["r_squared"] for f in (fit, refit)] if spoils else None,
        "remedy": evidence.adding("drop_rows", evidence.labels(pulling)),
    }
    columns = [change["column"] for change in changes]
    return [Finding("outliers.influence", status, columns, evidence.labels(pulling), facts, cause="rows")]


def _change(design: Design, before: Driver | None, after: Driver) -> dict | None:
    """The largest move in a leading driver's effects, if it changes what the report says."""
    if (
        before is None
        or max(before.share, after.share) < LEADING
        or (before.adds_little and after.adds_little)
    ):
        return None

    variable = design.recipe.variables[after.column]

    def moved(old: Effect, new: Effect) -> float:
        a, b = old.estimate, new.estimate
        gap = abs(a.value - b.value)
        large = gap >= MOVED_SHARE * max(abs(a.value), abs(b.value)) and gap >= MOVED_ERRORS * b.std_error
        common = old.level is None or variable.shares[variable.levels.index(old.level)] >= COMMON_LEVEL
        return gap if large and common and (a.is_clear or b.is_clear) else 0

    old, new = max(zip(before.effects, after.effects, strict=True), key=lambda pair: moved(*pair))
    return {"column": after.column, "before": asdict(old), "after": asdict(new)} if moved(old, new) else None


def _missed(evidence: Evidence, row: int) -> dict:
    design = evidence.design
    target = {"column": design.target.name, "value": design.actual[row], "expected": evidence.predicted[row]}
    return _identify(design, row) | target


def _row(evidence: Evidence, row: int) -> dict:
    """A row as the report may show it: its label, its id and the one value at issue."""
    design, shown = evidence.design, _missed(evidence, row)
    # How far each of its numbers lies from what its other columns imply, in standard deviations.
    fit = evidence.fit
    pull = fit.inverse @ (design.matrix(np.array([row]))[0, fit.kept] @ fit.inverse)
    distances = np.abs(pull) / np.linalg.norm(fit.inverse, axis=1) * len(design) ** 0.5
    numbers = [v for v in design.recipe.variables.values() if v.kind == "number" and not v.is_flag]
    odd = {v.name: distances[fit.places(fit.slots_of(v.name))].max(initial=0) for v in numbers}
    if odd and max(odd.values()) > max(FAR, 0.9 * abs(fit.standardized[row])):
        # A slip in one column makes its neighbours look odd too, so the plainly extreme one is named.
        likely = [v for v in numbers if odd[v.name] > 0.8 * max(odd.values())]
        name = max(likely, key=lambda v: abs(design.column(v.name)[row] - v.mean) / v.sd).name
        others = np.delete(design.column(name), np.append(evidence.pulling, row))
        shown |= {"column": name, "value": design.column(name)[row], "expected": None}
        shown |= {"low": others.min(), "high": others.max()}
    return shown


def _identify(design: Design, row: int) -> dict:
    name = design.table.frame[design.id].iloc[design.positions[row]] if design.id else None
    return {"row": design.labels(np.array([row]))[0], "id": name}


def values(evidence: Evidence) -> list[Finding]:
    design = evidence.design
    found: list[dict] = []
    flagged = np.zeros(len(design), dtype=bool)
    for variable in [design.target, *design.recipe.variables.values()]:
        reach = max(variable.high - variable.mean, variable.mean - variable.low)
        # In a small table no z-score can reach the fence: the largest possible is about √n.
        fence = min(Z_FENCE, 0.85 * (len(design) - 1) / len(design) ** 0.5) * variable.sd
        low, median, high = variable.quartiles or (0, 0, 0)
        if variable.kind != "number" or low == high or reach <= fence:
            continue
        cells = as_numbers(design.cells(variable.name))
        outside = (cells < low - IQR_FENCE * (high - low)) | (cells > high + IQR_FENCE * (high - low))
        extreme = outside & (np.abs(cells - variable.mean) > fence)
        if extreme.any():
            flagged |= extreme
            row = int(np.argmax(np.abs(cells - median) * extreme))
            shown = {
                "column": variable.name,
                "value": float(cells[row]),
                "median": median,
                "count": int(extreme.sum()),
            }
            found.append(_identify(design, row) | shown | {"z": reach / variable.sd})
    found.sort(key=lambda shown: -shown["z"])
    facts = {"count": int(flagged.sum()), "worst": found[:SHOWN]}
    columns, rows = [shown["column"] for shown in found], evidence.labels(np.flatnonzero(flagged))
    return [Finding("outliers.values", "note" if found else "passed", columns, rows, facts, cause="rows")]
