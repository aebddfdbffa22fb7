"""Levels that lie apart against bands cut from the target; sums within sums; the record of a leak."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from reportgen.leaks import find_leaks


def alarms(table, **options):
    return [leak for leak in find_leaks(table, "y", list(table), **options) if leak.strength != "dominant"]


def accused(table, **options):
    return {name for leak in alarms(table, **options) for name in leak.suspects}


@pytest.mark.parametrize("rows", [100, 400, 3000])
@pytest.mark.parametrize("levels", [2, 3])
@pytest.mark.parametrize("shape", [np.positive, lambda y: np.exp(y / 2)], ids=["added", "multiplied"])
def test_levels_far_apart_are_spared_but_a_cut_through_one_is_not(shape, levels, rows):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        segment = rng.integers(levels, size=rows)
        table = pd.DataFrame({"segment": segment.astype(str), "y": shape(rng.normal(6 * segment))})
        assert accused(table.assign(high=(table.y > table.y.quantile(0.75)) * 1.0)) == {"high"}


def test_closed_days_are_no_leak_but_a_flag_for_any_claim_is():
    rng = np.random.default_rng(0)
    draw, amount, count = rng.random(2000), rng.exponential(600, 2000).round() + 1, rng.poisson(1.5, 2000)
    assert accused(pd.DataFrame({"open": draw > 0.15, "y": (draw > 0.15) * amount})) == set()
    assert accused(pd.DataFrame({"any": draw > 0.8, "y": (draw > 0.8) * amount})) == {"any"}
    assert accused(pd.DataFrame({"any": count > 0, "y": count * 1.0})) == {"any"}


def accounts(seed=0):
    names = ["shop", "web", "refunds", "wages", "rent", "other", "staff", "area"]
    table = pd.DataFrame(np.random.default_rng(seed).lognormal(5, 0.6, (300, 8)).round(2), columns=names)
    table = table.eval("gross = shop + web \n net = gross - refunds \n costs = wages + rent + other")
    return table.eval("y = net - costs")


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("absent", [[], ["wages", "rent", "other"], ["net", "costs"], ["costs", "shop"]])
def test_every_inner_part_and_subtotal_of_a_sum_is_named(absent, seed):
    table = accounts(seed).drop(columns=absent)
    unrelated = {"y", "staff", "area", *(["web"] if "shop" in absent else [])}
    assert accused(table) == set(table) - unrelated


def test_the_parts_of_a_known_part_are_spared():
    table = accounts().drop(columns=["shop", "web", "gross", "refunds"])
    assert accused(table, known=["costs", "wages", "rent", "other"]) == {"net"}


def test_a_leak_survives_pickling():
    table = accounts()[["net", "costs", "y"]]
    (leak,) = pickle.loads(pickle.dumps(alarms(table)))
    assert leak.rebuilt(table) == pytest.approx(table.y)


def test_the_search_loads_no_slow_library():
    code = "import sys, reportgen.leaks; print({'scipy.stats', 'sklearn', 'statsmodels'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
