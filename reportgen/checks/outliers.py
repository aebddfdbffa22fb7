"""Are some rows odd, and do they decide the result? No row is ever deleted."""

import numpy as np
from scipy import special

from reportgen.checks.changes import overturned
from reportgen.checks.evidence import FAR, HIGH_COOKS, SURPRISE, Evidence
from reportgen.checks.odd_rows import SPOILS, slips, stirred_columns
from reportgen.explain.collinearity import HIGH_VIF
from reportgen.findings import Finding, Status, not_run
from reportgen.fit.summary import summarize
from reportgen.spec.variables import as_numbers
from reportgen.study import Study

# A value is extreme beyond both fences. Skewed columns pass the first alone all the time.
IQR_FENCE, Z_FENCE = 3, 6
ALIKE = 0.8  # distances within this share of each other cannot say which value is the odd one
SHOWN = 5
SPARE_ROWS = 10  # beyond the terms; with fewer, no miss can stand out


def residual(evidence: Evidence) -> list[Finding]:
    fit, study = evidence.fit, evidence.study
    if fit.df_resid < SPARE_ROWS:
        return [not_run("outliers.residual", "few_rows")]
    sizes, chance = np.abs(fit.standardized), 2 * special.ndtr(-FAR)
    far = np.flatnonzero(sizes > FAR)
    far = far[np.argsort(-sizes[far], kind="stable")]
    expected = chance * len(study)
    too_many = len(far) >= 2 * expected and special.bdtrc(len(far) - 1, len(study), chance) < SURPRISE
    # A row inflates the very spread that it is measured by, so the worst is judged against the others.
    left_out = sizes.max() * ((fit.df_resid - 1) / max(fit.df_resid - sizes.max() ** 2, 1e-12)) ** 0.5
    too_far = len(far) and 2 * special.stdtr(fit.df_resid - 1, -left_out) * len(study) < SURPRISE
    status: Status = "note" if too_many or too_far else "passed"
    facts = {
        "count": len(far),
        "expected": float(expected),
        "worst": [_missed(evidence, row) for row in far[:SHOWN]],
    }
    return [Finding("outliers.residual", status, rows=evidence.labels(far), facts=facts, cause="rows")]


def influence(evidence: Evidence) -> list[Finding]:
    fit = evidence.fit
    if fit.df_resid < 3:
        return [not_run("outliers.influence", "few_rows")]
    pulling, calm = evidence.pulling, evidence.without_pulling
    changes = _changes(evidence, calm) if calm else []
    spoils = calm is not None and not evidence.is_chance and calm.fit.residual_sd < SPOILS * fit.residual_sd
    status: Status = "note" if np.any(fit.cooks[pulling] > HIGH_COOKS) else "passed"
    if calm and (changes or spoils):
        status = "warning" if slips(fit, calm.fit, pulling).any() else "note"
    facts: dict = {
        "largest_cooks": float(fit.cooks.max()),
        "largest_leverage": float(fit.rows.leverage.max()),
        "count": len(pulling),
    }
    if status != "passed":
        facts |= {
            "worst": [_row(evidence, row) for row in pulling[:SHOWN]],
            "changes": changes[:3],
            "r_squared": [summarize(own).r_squared for own in (fit, calm.fit)] if calm and spoils else None,
            "remedy": evidence.dropping(pulling),
        }
    columns = [change["column"] for change in changes]
    return [Finding("outliers.influence", status, columns, evidence.labels(pulling), facts, cause="rows")]


def _changes(evidence: Evidence, calm: Evidence) -> list[dict]:
    """Columns told as one driver trade their effects at the least nudge, which changes no statement."""
    joined = {name for driver in evidence.drivers.told if len(driver.columns) > 1 for name in driver.columns}
    names = stirred_columns(evidence.fit, evidence.pulling, calm.fit)
    stirred = (driver for name, driver in evidence.drivers.each.items() if name in names)
    return [
        change
        for change in overturned(stirred, calm.effects)
        if change["column"] not in joined or calm.collinearity.vif.get(change["column"], 1) < HIGH_VIF
    ]


def _missed(evidence: Evidence, row: int) -> dict:
    study = evidence.study
    target = {
        "column": study.target.name,
        "value": study.actual[row],
        "expected": evidence.fit.predicted[row],
    }
    return _identify(study, row) | target


def _row(evidence: Evidence, row: int) -> dict:
    """A row as the report may show it: its label, its id and the one value at issue."""
    fit, shown = evidence.fit, _missed(evidence, row)
    # How far each of its numbers lies from what its other columns imply, in standard deviations.
    whiten, terms = fit.scores.whiten, fit.design.matrix(fit.design.block(np.array([row])), fit.model)[0]
    pull = whiten @ (terms[0, fit.kept] @ whiten)
    lengths = np.linalg.norm(whiten, axis=1)
    distances = np.abs(pull) / np.where(lengths > 0, lengths, np.inf) * fit.whole.gram[0, 0] ** 0.5
    numbers = [v for v in fit.recipe.variables.values() if v.kind == "number" and not v.is_flag]
    odd = {v.name: distances[fit.places(fit.slots_of(v.name))].max(initial=0) for v in numbers}
    oddest = max(odd.values(), default=0)
    if oddest <= max(FAR, ALIKE * abs(fit.standardized[row]) * fit.model.family.is_linear):
        return shown
    # A slip in one column makes its neighbours look odd too, so the plainly extreme one is named.
    likely = [v for v in numbers if odd[v.name] > ALIKE * oddest]
    name = max(likely, key=lambda v: abs(fit.design.column(v.name)[row] - v.mean) / v.sd).name
    cells = evidence.study.values(name)
    others = np.delete(cells, evidence.pulling)
    if np.isnan(cells[row]) or np.isnan(others).all():
        return shown
    ends = {"low": np.nanmin(others), "high": np.nanmax(others)}
    return shown | {"column": name, "value": cells[row], "expected": None} | ends


def _identify(study: Study, row: int) -> dict:
    name = study.table.frame[study.id].iloc[study.positions[row]] if study.id else None
    return {"row": study.labels(np.array([row]))[0], "id": name}


def values(evidence: Evidence) -> list[Finding]:
    study = evidence.study
    found: list[dict] = []
    flagged = np.zeros(len(study), dtype=bool)
    for variable in [study.target, *evidence.fit.recipe.variables.values()]:
        reach = max(variable.high - variable.mean, variable.mean - variable.low)
        # In a small table no z-score can reach the fence: the largest possible is about √n.
        fence = min(Z_FENCE, 0.85 * (len(study) - 1) / len(study) ** 0.5) * variable.sd
        low, median, high = variable.quartiles or (0, 0, 0)
        if variable.kind != "number" or variable.is_flag or low == high or reach <= fence:
            continue
        cells = as_numbers(study.cells(variable.name))
        outside = (cells < low - IQR_FENCE * (high - low)) | (cells > high + IQR_FENCE * (high - low))
        extreme = outside & (np.abs(cells - variable.mean) > fence)
        if extreme.any():
            flagged |= extreme
            row = int(np.argmax(np.where(extreme, np.abs(cells - median), 0)))
            shown = {
                "column": variable.name,
                "value": float(cells[row]),
                "median": median,
                "count": int(extreme.sum()),
            }
            found.append(_identify(study, row) | shown | {"z": reach / variable.sd})
    found.sort(key=lambda shown: -shown["z"])
    facts = {"count": int(flagged.sum()), "worst": found[:SHOWN]}
    columns, rows = [shown["column"] for shown in found], evidence.labels(np.flatnonzero(flagged))
    return [Finding("outliers.values", "note" if found else "passed", columns, rows, facts, cause="rows")]
