"""Which columns are called drivers, and their shares."""

import numpy as np
import pandas as pd
import pytest

from planted import lines
from samples import analyze, noise, sound


def test_two_unrelated_growing_series_have_no_clear_link():
    steps = np.arange(200)
    table = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=200), "a": steps + 9 * noise(200, 1)})
    report = lines(table.assign(y=steps + 9 * noise(200, 2)))
    assert {d["columns"][0]: d["is_clear"] for d in report.to_dict()["drivers"]} == {"day": True, "a": False}


def test_a_driver_that_acts_only_under_a_flag_has_its_terms_p_value():
    table = sound().assign(on=lambda t: 1 * (t.b > 0), y=lambda t: t.y + 4 * t.c * t.on)
    report = lines(table, formula="a + c:on")
    driver = next(d for d in report.to_dict()["drivers"] if d["columns"] == ["c"])
    assert driver["is_clear"]
    assert np.log(driver["p_value"]) == pytest.approx(np.log(report.coefficients.p_value["c:on"]))


def test_an_idle_column_gets_no_share_for_resembling_a_driver():
    table = sound(4000).assign(twin=lambda t: t.a + 0.6 * noise(4000), idle=noise(4000, 5))
    drivers = {d["columns"][0]: d for d in lines(table).to_dict()["drivers"]}
    assert sum(d["share"] for d in drivers.values()) == pytest.approx(1)
    assert drivers["a"]["share"] > drivers["b"]["share"] > 0.01 > drivers["twin"]["share"]
    assert [name for name, d in drivers.items() if d["adds_little"]] == ["twin", "idle"]


def test_each_of_many_levels_has_the_effect_that_what_if_gives():
    rng = np.random.default_rng(0)
    codes = rng.integers(15, size=6000)
    table = pd.DataFrame({"kind": [f"k{code}" for code in codes], "y": 3.0 * codes + rng.normal(size=6000)})
    report = analyze(table, features="kind")
    for effect in report.results.drivers[0].effects:
        assert effect.estimate.value == pytest.approx(report.what_if({"kind": effect.level}).change, abs=0.01)
