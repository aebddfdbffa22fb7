"""The rules of thumb that a forecaster would try before any model. They learn from training rows only.

The best rule is picked on the test rows, which flatters it and not the model.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from reportgen.fit import Design
from reportgen.study import Study

MOSTLY = 0.8  # share of test rows that a rule must have a figure for
CATEGORIES = 20


@dataclass(frozen=True)
class Rule:
    name: Literal["own_average", "last_year", "last_value"]
    column: str | None  # the store or customer whose own figures are used
    predicted: np.ndarray  # (test rows,)


def simple_rules(design: Design) -> list[Rule]:
    study, variables = design.study, design.recipe.variables
    test = study.split.is_test
    categories = sorted(
        (n for n in variables if variables[n].levels), key=lambda n: (-len(variables[n].levels), n)
    )
    keys: dict[str | None, np.ndarray] = {name: design.column(name) for name in categories[:CATEGORIES]}
    if study.group and study.groups is not None and study.split.kind != "group":
        keys[study.group] = study.groups
    averages = {name: _looked_up(study, key, key) for name, key in keys.items()}
    found = [Rule("own_average", name, predicted) for name, predicted in averages.items()]
    if study.split.kind == "time":
        # Only the key that best tells rows apart names a series of its own.
        misses = {
            name: np.nanmean(np.abs(study.actual[test] - a)) for name, a in averages.items() if _covers(a)
        }
        keys[None] = np.zeros(len(study), dtype=int)
        for name in dict.fromkeys([min(misses, key=misses.__getitem__, default=None), None]):
            found += _over_time(study, name, keys[name].astype(np.int64))
    guess = study.actual[~test].mean()
    return [
        Rule(r.name, r.column, np.nan_to_num(r.predicted, nan=guess)) for r in found if _covers(r.predicted)
    ]


def _over_time(study: Study, name: str | None, key: np.ndarray) -> list[Rule]:
    assert study.periods is not None and study.time is not None
    latest = np.zeros(key.max() + 1, dtype=np.int64)
    np.maximum.at(latest, key[~study.split.is_test], study.periods[~study.split.is_test])
    rules = [
        Rule("last_value", name, _looked_up(study, np.where(study.periods == latest[key], key, -1), key))
    ]
    when = study.cells(study.time)
    if pd.api.types.is_datetime64_any_dtype(when):
        when = when.fillna(when.min())
        # 364 days keep the weekday; monthly figures need the calendar year.
        for earlier in (when - pd.Timedelta(days=364), when - pd.DateOffset(years=1)):
            stamps, dates = pd.factorize(pd.concat([when, earlier]))
            own, wanted = np.split(stamps, 2) + key * len(dates)
            if _covers(predicted := _looked_up(study, own, wanted)):
                return [*rules, Rule("last_year", name, predicted)]
    return rules


def _looked_up(study: Study, own: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """For each test row, the average target of the training rows whose `own` key is the one it wants."""
    test = study.split.is_test
    return pd.Series(study.actual[~test]).groupby(own[~test]).mean().reindex(wanted[test]).to_numpy()


def _covers(predicted: np.ndarray) -> bool:
    return bool(np.mean(~np.isnan(predicted)) >= MOSTLY)
