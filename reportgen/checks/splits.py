"""Are the test rows really unseen?"""

from dataclasses import asdict, replace

import numpy as np
import pandas as pd

from reportgen.checks.evidence import Evidence
from reportgen.design.split import MIN_PERIODS, choose_split
from reportgen.findings import Finding, Status, graded, not_run
from reportgen.fit import Factors
from reportgen.fit.accuracy import assess_slots

# Share of test rows with a twin among the training rows, beyond what chance gives.
TWINS_NOTE, TWINS_WARNING = 0.02, 0.2
FLATTERS = 0.1  # a stricter split that raises the typical miss by this share changes the headline
SCALED_VALUES = 20  # with fewer distinct values, a range of 0 to 1 is just a share or a flag


def duplicates(evidence: Evidence) -> list[Finding]:
    design, accuracy, test = evidence.design, evidence.accuracy, evidence.design.split.is_test
    if not design.split.has_test:
        return [not_run("split.duplicates", "no_test")]
    rng = np.random.default_rng(design.seed)
    fingerprint = np.zeros(len(design))
    for name in sorted(design.recipe.columns):
        variable = design.recipe.variables[name]
        fingerprint += (design.column(name) - variable.mean) * (rng.uniform(1, 2) / (variable.sd or 1))
    target = (design.actual - design.target.mean) / design.target.sd

    def has_twin(keys: np.ndarray) -> np.ndarray:
        return test & pd.Series(keys).isin(keys[~test]).to_numpy()

    twins = has_twin(fingerprint + target)
    # Coarse columns repeat by chance. Swapping targets between similar rows shows how often.
    chance = 0
    if twins.any():
        order = np.argsort(evidence.fit.fitted, kind="stable")
        within_fifths = np.argsort(np.arange(len(design)) * 5 // len(design) + rng.random(len(design)))
        shuffled = np.empty(len(design))
        shuffled[order] = target[order[within_fifths]]
        chance = int(has_twin(fingerprint + shuffled).sum())
    fresh = test & ~twins
    facts = {
        "count": int(twins.sum()),
        "share": float(twins.sum() / test.sum()),
        "by_chance": chance,
        "now": asdict(accuracy.headline),
        "strict": asdict(accuracy.score(accuracy.unseen, fresh)) if fresh.sum() > 1 else None,
    }
    status = graded((twins.sum() - 2 * chance - 1) / test.sum(), TWINS_NOTE, TWINS_WARNING)
    rows = evidence.labels(np.flatnonzero(twins)) if status != "passed" else []
    return [Finding("split.duplicates", status, rows=rows, facts=facts)]


def groups(evidence: Evidence) -> list[Finding]:
    design = evidence.design
    if design.group is None or design.groups is None or design.groups.max() == 0:
        return [not_run("split.groups", "no_group")]
    if design.split.kind != "random":
        return [Finding("split.groups", "passed", [design.group], facts={"split": design.split.kind})]
    return [_against_stricter(evidence, "split.groups", "group", design.group)]


def time(evidence: Evidence) -> list[Finding]:
    design = evidence.design
    if design.time is None or design.periods is None:
        return [not_run("split.time", "no_time")]
    if design.split.kind == "time":
        return [Finding("split.time", "passed", [design.time])]
    if design.periods.max() + 1 < MIN_PERIODS:
        return [not_run("split.time", "few_dates")]
    return [_against_stricter(evidence, "split.time", "time", design.time)]


def _against_stricter(evidence: Evidence, check: str, kind: str, column: str) -> Finding:
    design, kept = evidence.design, evidence.fit.kept
    share = evidence.settings.test_size
    split = choose_split(kind, len(design), len(kept), design.periods, design.groups, share, design.seed)
    if not split.has_test:
        return not_run(check, "no_test")
    now, strict = (
        evidence.accuracy.headline,
        assess_slots(Factors.of(replace(design, split=split)), kept).headline,
    )
    flatters = strict.mae / now.mae - 1
    status: Status = "warning" if flatters >= FLATTERS else "note"
    facts = {"now": asdict(now), "strict": asdict(strict), "flatters": flatters}
    return Finding(check, status, [column], facts=facts | {"remedy": {"name": "split", "value": kind}})


def scaled(evidence: Evidence) -> list[Finding]:
    design, found = evidence.design, []
    for name, variable in design.recipe.variables.items():
        if variable.kind != "number" or variable.whole:
            continue
        # A sample from a standard normal is this close to mean 0 and sd 1 only by construction.
        near = min(1e-3, 0.01 / len(design) ** 0.5)
        sds = (variable.sd, variable.sd * (1 - 1 / len(design)) ** 0.5)
        if abs(variable.mean) < near and min(abs(sd - 1) for sd in sds) < near:
            found.append(name)
        elif (variable.low, variable.high) == (0, 1):
            values = design.column(name)
            ends = np.count_nonzero((values == 0) | (values == 1))
            if ends <= max(2, len(values) / 200) and len(np.unique(values[:5000])) >= SCALED_VALUES:
                found.append(name)
    return [Finding("split.scaled", "note" if found else "passed", found)]
