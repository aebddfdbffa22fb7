"""Are the test rows really unseen?"""

from dataclasses import asdict

import numpy as np
import pandas as pd

from reportgen.checks.evidence import Evidence, miss
from reportgen.findings import Finding, Status, graded, not_run
from reportgen.study.split import MIN_PERIODS
from reportgen.validate.accuracy import assess_on_split

# Share of rows that copy another, beyond what chance gives.
TWINS_NOTE, TWINS_WARNING = 0.02, 0.2
FLATTERS = 0.1  # a stricter split that raises the typical miss by this share changes the headline
SCALED_VALUES = 20  # with fewer distinct values, a range of 0 to 1 is just a share or a flag
TELLING_COLUMNS = 6


def duplicates(evidence: Evidence) -> list[Finding]:
    study, accuracy, test = evidence.study, evidence.accuracy, evidence.study.split.is_test
    if not study.split.has_test:
        return [not_run("split.duplicates", "no_test")]
    # Copies count the same evidence twice under any split, so the later of two rows is always a twin.
    rng = np.random.default_rng(study.seed)
    target, fingerprint = (study.actual - study.target.mean) / study.target.sd, np.zeros(len(study))
    names = sorted({*evidence.spec.columns, *filter(None, [study.group, study.time, study.id])})
    may_repeat = True
    for count, name in enumerate(names, 1):
        key = name, evidence.spec.view(name)
        variable, values = study.columns.variable(*key), study.values(*key)
        fingerprint += np.nan_to_num((values - variable.mean) * (rng.uniform(1, 2) / (variable.sd or 1)))
        if count == TELLING_COLUMNS and np.diff(np.sort(fingerprint + target)).all():
            may_repeat = False
            break  # these alone tell every row apart
    by_part = np.argsort(test, kind="stable")

    def has_twin(keys: np.ndarray) -> np.ndarray:
        twins = np.empty(len(keys), dtype=bool)
        twins[by_part] = pd.Series(keys[by_part]).duplicated()
        return twins

    twins = has_twin(fingerprint + target) if may_repeat else np.zeros(len(study), dtype=bool)
    # Coarse columns repeat by chance. Swapping targets between similar rows shows how often.
    chance = 0
    if twins.any():
        order = np.argsort(evidence.fit.rows.linear, kind="stable")
        within_fifths = np.argsort(np.arange(len(study)) * 5 // len(study) + rng.random(len(study)))
        shuffled = np.empty(len(study))
        shuffled[order] = target[order[within_fifths]]
        chance = int(has_twin(fingerprint + shuffled).sum())
    fresh = test & ~twins
    now = accuracy.score(accuracy.split_unseen, test)
    strict = accuracy.score(accuracy.split_unseen, fresh) if fresh.sum() > 1 else None
    facts: dict = {"count": int(twins.sum()), "share": float(twins.mean()), "by_chance": chance}
    facts |= {"now": asdict(now), "strict": strict and asdict(strict)}
    status = graded((twins.sum() - 2 * chance - 1) / len(study), TWINS_NOTE, TWINS_WARNING)
    if status == "note" and strict and miss(strict) > (1 + FLATTERS) * miss(now):
        status = "warning"
    rows = evidence.labels(np.flatnonzero(twins)) if status != "passed" else []
    return [Finding("split.duplicates", status, rows=rows, facts=facts)]


def groups(evidence: Evidence) -> list[Finding]:
    study = evidence.study
    if study.group is None or study.groups is None or study.groups.max() == 0:
        return [not_run("split.groups", "no_group")]
    if study.split.kind != "random" or evidence.settings.split == "auto":  # both accuracies are then given
        return [Finding("split.groups", "passed", [study.group], facts={"split": study.split.kind})]
    return [_against_stricter(evidence, "split.groups", "group", study.group)]


def time(evidence: Evidence) -> list[Finding]:
    study = evidence.study
    if study.time is None or study.periods is None:
        return [not_run("split.time", "no_time")]
    if study.split.kind == "time":
        return [Finding("split.time", "passed", [study.time])]
    if study.periods.max() + 1 < MIN_PERIODS:
        return [not_run("split.time", "few_dates")]
    return [_against_stricter(evidence, "split.time", "time", study.time)]


def _against_stricter(evidence: Evidence, check: str, kind: str, column: str) -> Finding:
    other = assess_on_split(evidence.fit, kind, evidence.settings.test_size)
    if other is None or other.test is None:
        return not_run(check, "no_test")
    now, strict = evidence.accuracy.test or evidence.accuracy.overall, other.test
    flatters = miss(strict) / (miss(now) or np.inf) - 1
    status: Status = "warning" if flatters >= FLATTERS else "note"
    facts = {"now": asdict(now), "strict": asdict(strict), "flatters": flatters}
    return Finding(check, status, [column], facts=facts | {"remedy": {"name": "split", "value": kind}})


def scaled(evidence: Evidence) -> list[Finding]:
    study, found = evidence.study, []
    for name, variable in evidence.fit.recipe.variables.items():
        if variable.kind != "number" or variable.whole:
            continue
        # A sample from a standard normal is this close to mean 0 and sd 1 only by construction.
        near = min(1e-3, 0.01 / len(study) ** 0.5)
        sds = (variable.sd, variable.sd * (1 - 1 / len(study)) ** 0.5)
        if abs(variable.mean) < near and min(abs(sd - 1) for sd in sds) < near:
            found.append(name)
        elif (variable.low, variable.high) == (0, 1):
            values = evidence.fit.design.column(name)
            ends = np.count_nonzero((values == 0) | (values == 1))
            if ends <= max(2, len(values) / 200) and len(np.unique(values[:5000])) >= SCALED_VALUES:
                found.append(name)
    return [Finding("split.scaled", "note" if found else "passed", found)]
