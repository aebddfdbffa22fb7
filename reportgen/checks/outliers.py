"""Are some rows odd, and do they decide the result? No row is ever deleted."""

import numpy as np
from scipy import special

from reportgen.checks.changes import overturned
from reportgen.checks.evidence import FAR, Evidence
from reportgen.findings import Finding, Status, not_run
from reportgen.fit.summary import summarize
from reportgen.spec.variables import as_numbers
from reportgen.study import Study

SURPRISE = 0.001
SPOILS = 2 / 3  # rows without which the residual SD falls to this share decide the accuracy
SLIP = 5  # standard errors from the fit of the other rows; a nearer row is just an unusual case
# A value is extreme beyond both fences. Skewed columns pass the first alone all the time.
IQR_FENCE, Z_FENCE = 3, 6
WATCHED = 20  # drivers whose effects are compared
SHOWN = 5
MIN_ROWS = 10


def residual(evidence: Evidence) -> list[Finding]:
    fit, study = evidence.fit, evidence.study
    if fit.df_resid < MIN_ROWS:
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
    fit, study = evidence.fit, evidence.study
    if fit.df_resid < 3:
        return [not_run("outliers.influence", "few_rows")]
    pulling, calm = evidence.pulling, evidence.without_pulling
    facts: dict = {
        "largest_cooks": float(fit.cooks.max()),
        "largest_leverage": float(fit.rows.leverage.max()),
    }
    if calm is None:
        return [Finding("outliers.influence", "passed", facts=facts | {"count": 0})]
    refit, drivers = calm.fit, list(evidence.drivers.each.values())[:WATCHED]
    changes = [change for driver in drivers if (change := overturned(driver, calm.effects))]
    # Judged by the fit without them, since together they can hide each other.
    block = fit.design.block(pulling)
    matrix = fit.design.encode(block)
    linear = refit.model.linear(matrix, block.values) + block.offset
    errors = [own.std_error for own in refit.estimates(matrix, covariance=refit.covariances.classical)]
    response, weights = fit.model.family.working(block.actual, linear)
    weights = (1 if weights is None else weights) * (1 if block.weights is None else block.weights)
    slips = np.abs(response - linear) > SLIP * np.hypot(refit.residual_sd / np.sqrt(weights), errors)
    spoils = bool(refit.residual_sd < SPOILS * fit.residual_sd)
    status: Status = "note" if changes or spoils or fit.cooks[pulling].max() > 0.5 else "passed"
    if (changes or spoils) and any(slips):
        status = "warning"
    facts |= {
        "count": len(pulling),
        "worst": [_row(evidence, row) for row in pulling[:SHOWN]],
        "changes": changes[:3],
        "r_squared": [summarize(f).r_squared for f in (fit, refit)] if spoils else None,
        "remedy": evidence.adding("drop_rows", evidence.labels(pulling)),
    }
    columns = [change["column"] for change in changes]
    return [Finding("outliers.influence", status, columns, evidence.labels(pulling), facts, cause="rows")]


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
    study, shown = evidence.study, _missed(evidence, row)
    # How far each of its numbers lies from what its other columns imply, in standard deviations.
    fit = evidence.fit
    whiten = fit.scores.whiten
    pull = whiten @ (fit.design.matrix(fit.design.block(np.array([row])), fit.model)[0][0, fit.kept] @ whiten)
    distances = np.abs(pull) / np.linalg.norm(whiten, axis=1) * fit.whole.gram[0, 0] ** 0.5
    numbers = [v for v in evidence.fit.recipe.variables.values() if v.kind == "number" and not v.is_flag]
    odd = {v.name: distances[fit.places(fit.slots_of(v.name))].max(initial=0) for v in numbers}
    if odd and max(odd.values()) > max(FAR, 0.9 * abs(fit.standardized[row])):
        # A slip in one column makes its neighbours look odd too, so the plainly extreme one is named.
        likely = [v for v in numbers if odd[v.name] > 0.8 * max(odd.values())]
        name = max(likely, key=lambda v: abs(evidence.fit.design.column(v.name)[row] - v.mean) / v.sd).name
        others = np.delete(evidence.fit.design.column(name), np.append(evidence.pulling, row))
        shown |= {"column": name, "value": evidence.fit.design.column(name)[row], "expected": None}
        shown |= {"low": others.min(), "high": others.max()}
    return shown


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
