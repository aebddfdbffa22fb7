"""Lookups, conditions, ratios of sums, and standings within a group, each beside its honest twin."""

import json

import numpy as np
import pandas as pd
import pytest

from reportgen.leaks import find_leaks

ROWS = 600
SEEDS = range(3)


def orders(seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.lognormal(3, 0.6, (ROWS, 8)).round(2), columns=list("abcdefgh"))
    region = rng.integers(4, size=ROWS)
    table = table.assign(qty=rng.integers(1, 20, ROWS) * 1.0, region=pd.Categorical(region.astype(str)))
    return table.assign(y=(table.a + rng.lognormal(3, 0.5, ROWS)).round(2)), region, rng


def alarms(table, **options):
    leaks = [leak for leak in find_leaks(table, "y", list(table), **options) if leak.strength != "dominant"]
    json.dumps([(leak.facts, leak.share, leak.rows, leak.explained) for leak in leaks], allow_nan=False)
    return leaks


# name: (target from the table and the region's number, how, suspects)
TARGETS = {
    "rate by region": (lambda t, k: t.qty * t.a * np.array([1.07, 1.2, 0.5, 2])[k], "lookup", "qty a"),
    "fee by region": (lambda t, k: t.a + t.b + np.array([0, 15, 40, 70])[k], "lookup", "a b"),
    "hourly or fixed": (lambda t, k: np.where(k < 2, t.qty * t.a, 9 * t.b), "lookup", "qty a b"),
    "larger": (lambda t, k: t[["a", "b", "c"]].max(axis=1), "max", "a b c"),
    "smaller": (lambda t, k: np.minimum(t.a, t.b), "min", "a b"),
    "ratio of sums": (lambda t, k: 100 * (t.a + t.b) / (t.c + t.d), "mixed", "a b c d"),
    "net over three": (lambda t, k: 100 * (t.a - t.b) / (t.c + t.d + t.e), "mixed", "a b c d e"),
}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", TARGETS)
def test_a_calculated_target_is_found_unless_it_is_noisy_or_known(name, seed):
    table, region, rng = orders(seed)
    make, how, suspects = TARGETS[name]
    table["y"] = np.round(make(table, region), 4)
    (leak,) = alarms(table)
    assert (leak.how, set(leak.suspects), leak.strength) == (how, set(suspects.split()), "proven")
    assert alarms(table, known=suspects.split()) == []
    assert alarms(table.assign(y=table.y + rng.normal(0, 0.1 * table.y.std(), ROWS))) == []


STANDINGS = {
    "rank": (lambda groups, t: groups.rank(ascending=False, method="min"), "copy"),
    "dense rank": (lambda groups, t: groups.rank(method="dense"), "copy"),
    "percentile": (lambda groups, t: (100 * groups.rank(pct=True)).round(), "copy"),
    "above average": (lambda groups, t: t.y > groups.transform("mean"), "band"),
}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", STANDINGS)
def test_a_standing_within_a_group_is_named(name, seed):
    table, region, rng = orders(seed)
    table["y"] += 30 * region
    make, kind = STANDINGS[name]
    (leak,) = alarms(table.assign(x=make(table.y.groupby(region), table)))
    assert (leak.kind, leak.suspects, leak.inputs) == (kind, ["x"], ["region"])
    forecast = table.assign(y=table.y + rng.normal(0, 5, ROWS))
    assert alarms(table.assign(x=make(forecast.y.groupby(region), forecast))) == []


def test_visits_of_growing_children_are_no_ranks():
    rng = np.random.default_rng(0)
    height = rng.normal(100, 9, (60, 1)) + rng.uniform(1, 6, (60, 6)).cumsum(axis=1)
    table = pd.DataFrame({"child": np.arange(360) // 6 * 1.0, "visit": np.arange(360) % 6 + 1.0})
    assert alarms(table.assign(y=height.ravel())) == []


def test_closed_days_of_each_shop_are_no_standing():
    table, region, rng = orders(0)
    is_open = rng.random(ROWS) > 0.2
    assert alarms(table.assign(open=is_open, y=is_open * rng.exponential(100 + 50 * region).round(2))) == []
