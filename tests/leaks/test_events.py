"""Yes/no targets and targets with many zeros: what gives the event away, and what only predicts it."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from reportgen.leaks import find_leaks

SEEDS = range(3)


def customers(seed, rate=0.25, rows=3000):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"risk": rng.normal(size=rows), "age": rng.integers(18, 80, rows) * 1.0})
    table["plan"] = pd.Categorical(rng.choice(list("abc"), rows))
    latent = table.risk + rng.logistic(size=rows)
    return table.assign(y=(latent > latent.quantile(1 - rate)) * 1.0), rng


def alarms(table, **options):
    return [leak for leak in find_leaks(table, "y", list(table), **options) if leak.strength != "dominant"]


def words(rng, choices, like):
    return pd.Series(rng.choice(list(choices), len(like)))


def dates(rng, like):
    return pd.Series(pd.Timestamp("2024") + pd.to_timedelta(rng.integers(365, size=len(like)), "D"))


def some(rng, rows, share):
    return rows & (rng.random(len(rows)) < share)


def idle_days(rng, yes):
    return np.where(yes, rng.uniform(90, 200, len(yes)), rng.uniform(0, 90, len(yes)))


# name: (column from the yeses and a generator, kind, how, whether it tells just one side)
GIVEAWAYS = {
    "reason": (lambda y, r: words(r, "pqrstuvw", y).where(y), "blanks", "filled", False),
    "end date": (lambda y, r: dates(r, y).where(y), "blanks", "filled", False),
    "end date, nearly": (lambda y, r: dates(r, y).where(some(r, y, 0.98)), "blanks", "filled", False),
    "renewal date": (lambda y, r: dates(r, y).where(~y), "blanks", "filled", False),
    "status": (lambda y, r: words(r, "pqr", y).where(y, words(r, "st", y)), "band", "levels", False),
    "free text or n/a": (
        lambda y, r: words(r, range(900), y).astype(str).where(y, "-"),
        "band",
        "levels",
        False,
    ),
    "opposite flag": (lambda y, r: ~y * 1.0, "band", "levels", False),
    "refund": (lambda y, r: y * r.normal(0, 50, len(y)), "band", "nonzero", False),
    "cut": (lambda y, r: idle_days(r, y), "band", "above", False),
    "some end dates": (lambda y, r: dates(r, y).where(some(r, y, 0.7)), "blanks", "filled", True),
    "some refunds": (lambda y, r: some(r, y, 0.7) * r.normal(0, 50, len(y)), "band", "nonzero", True),
    "some statuses": (lambda y, r: words(r, "pq", y).where(some(r, y, 0.7), "s"), "band", "levels", True),
    "one of two causes": (lambda y, r: -idle_days(r, some(r, y, 0.7)), "band", "below", True),
}
HONEST = {
    "strong number": lambda y, r: 3.5 * y + r.normal(size=len(y)),
    "strong flag": lambda y, r: (r.random(len(y)) < np.where(y, 0.85, 0.05)) * 1.0,
    "rare level of yeses": lambda y, r: words(r, "pq", y).mask(some(r, y, 0.2), "rare"),
    "segment of noes": lambda y, r: words(r, "pq", y).mask(some(r, ~y, 0.7), "ineligible"),
    "seldom filled": lambda y, r: dates(r, y).where(r.random(len(y)) < 0.002),
    "filled for as many noes": lambda y, r: dates(r, y).where(y | some(r, ~y, y.mean())),
    "identifier": lambda y, r: pd.Series(range(len(y))).astype(str),
}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("rate", [0.02, 0.25, 0.6])
@pytest.mark.parametrize("name", GIVEAWAYS)
def test_a_column_that_gives_the_answer_away_is_named(name, rate, seed):
    table, rng = customers(seed, rate, rows=5000)
    make, kind, how, one_sided = GIVEAWAYS[name]
    (leak,) = alarms(table.assign(x=make(table.y == 1, rng)))
    assert (leak.suspects, leak.kind, leak.how, leak.facts["one_sided"]) == (["x"], kind, how, one_sided)
    assert leak.strength == ("close" if one_sided else "proven")
    json.dumps([leak.facts, leak.share, leak.rows, leak.explained], allow_nan=False)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("rate", [0.02, 0.25, 0.6])
@pytest.mark.parametrize("name", HONEST)
def test_an_honest_column_is_spared(name, rate, seed):
    table, rng = customers(seed, rate)
    assert alarms(table.assign(x=HONEST[name](table.y == 1, rng))) == []


def test_chance_separation_in_a_small_table_is_spared():
    separated = 0
    for seed in range(40):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=24)
        y = rng.random(24) < expit(10 * x)
        separated += x[y].min() > x[~y].max()
        assert alarms(pd.DataFrame({"x": x, "high": (x > 0) * 1.0, "y": y * 1.0})) == []
    assert separated > 10


def test_an_event_too_rare_for_a_plain_sample_is_searched():
    table, rng = customers(0, rate=0.0002, rows=200_000)
    (leak,) = alarms(table.assign(end=dates(rng, table).where(table.y == 1)))
    assert (leak.suspects, leak.rows, leak.share, leak.facts["means"]) == (["end"], 200_000, 1, "yes")


def test_the_cut_is_reported_and_a_known_column_is_spared():
    table, _ = customers(0)
    table["y"] = (table.risk > 0.5) * 1.0
    assert [leak.facts["cut"] for leak in alarms(table)] == [0.5]
    assert alarms(table, known=["risk"]) == []


def test_days_until_leaving_stop_at_the_end_of_the_study():
    table, rng = customers(0, rate=0.6, rows=150)
    (leak,) = alarms(table.assign(days=np.where(table.y, rng.exponential(20, 150).round(), 365)))
    assert (leak.suspects, leak.strength) == (["days"], "proven")


def test_the_identifier_of_a_table_that_lists_the_yeses_first_is_spared():
    table = customers(0)[0].sort_values("y", ascending=False, ignore_index=True)
    assert alarms(table.assign(id=(table.age % 3 + 1).cumsum())) == []


def test_households_that_answer_alike_are_no_status():
    table, rng = customers(0)
    home = rng.integers(60, size=len(table))
    assert alarms(table.assign(home=home.astype(str), y=rng.integers(2, size=60)[home] * 1.0)) == []


def test_last_months_status_is_honest_but_this_months_is_not():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"person": np.arange(3000) // 30 * 1.0, "month": np.arange(3000) % 30 * 1.0})
    table["y"] = ((rng.random(3000) < 0.01).cumsum() + table.person) % 2
    table = table.assign(last=table.groupby("person").y.shift(1), opposite=1 - table.y)
    assert [leak.suspects for leak in alarms(table, time="month", group="person")] == [["opposite"]]


@pytest.mark.parametrize(("sign", "exceeds"), [(">", np.greater), ("≥", np.greater_equal)])
def test_late_is_a_comparison_of_two_dates(sign, exceeds):
    table, rng = customers(0)
    table["due"] = dates(rng, table)
    table["delivered"] = table.due + pd.to_timedelta(rng.integers(-6, 4, len(table)), "D")
    (leak,) = alarms(table.assign(y=exceeds(table.delivered, table.due) * 1.0), known=["due"])
    assert ("".join(leak.formula), leak.suspects) == (f"y = (delivered {sign} due)", ["delivered"])


def test_a_group_rate_that_includes_the_row_is_named():
    table, rng = customers(0)
    table["rate"] = table.y.groupby(rng.integers(100, size=len(table))).transform("mean")
    assert [(leak.kind, leak.suspects) for leak in alarms(table)] == [("group_average", ["rate"])]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", ["end date", "status", "refund", "some end dates", "some refunds"])
def test_a_column_that_tells_whether_a_count_is_zero_is_named(name, seed):
    table, rng = customers(seed, rate=0.1)
    table["y"] *= 1 + rng.poisson(0.5, len(table))
    (leak,) = alarms(table.assign(x=GIVEAWAYS[name][0](table.y > 0, rng)))
    assert (leak.suspects, leak.facts["threshold"]) == (["x"], 0)


def test_big_shops_that_always_sell_are_no_leak():
    table, rng = customers(0)
    assert alarms(table.assign(y=rng.poisson(np.where(table.plan == "a", 9, 0.2)) * 1.0)) == []


def test_two_regions_in_proportion_are_no_running_mean():
    north = np.random.default_rng(0).uniform(500, 900, 40).round()
    table = pd.DataFrame({"year": np.tile(np.arange(40.0), 2), "x": np.r_[north, 0.7 * north]})
    assert alarms(table.assign(y=np.repeat([0.0, 1.0], 40))) == []
