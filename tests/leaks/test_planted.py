"""Each kind of leak, planted in a sound table, is found and named; its innocent twin is spared."""

import json

import numpy as np
import pandas as pd
import pytest

from reportgen.leaks import find_leaks

ROWS = 400
SEEDS = range(3)


def sound_table(rng, rows=ROWS):
    a, b, c = rng.normal(size=(3, rows))
    return pd.DataFrame(
        {
            "a": (10 + a).round(2),
            "b": (50 + 9 * b).round(1),
            "c": c,
            "store": pd.Categorical(rng.choice(list("ABCDEFGH"), rows)),
            "y": np.exp(5 + 0.3 * a + 0.2 * b + rng.normal(0, 0.4, rows)).round(2),
        }
    )


def amounts(rng, low=5, high=500, digits=2):
    return rng.uniform(low, high, ROWS).round(digits)


def spoil(rng, values, share=0.04):
    """Overtype a few rows with values from elsewhere in the column."""
    return np.where(rng.random(ROWS) < share, rng.permutation(np.asarray(values)), values)


def blank(rng, values, share):
    return np.where(rng.random(ROWS) < share, np.nan, values)


def by_store(table):
    return table.groupby("store", observed=True).y


# name: (column from the table and a generator, kind, how)
COLUMNS = {
    "same": (lambda t, r: t.y, "copy", "same"),
    "other unit": (lambda t, r: (t.y * 0.0929).round(2), "copy", "rescaled"),
    "standardised": (lambda t, r: (t.y - t.y.mean()) / t.y.std(), "copy", "rescaled"),
    "mostly blank": (lambda t, r: blank(r, t.y, 0.9), "copy", "same"),
    "overtyped": (lambda t, r: spoil(r, 3 * t.y), "copy", "rescaled"),
    "log": (lambda t, r: np.log10(t.y).round(3), "copy", "log"),
    "root": (lambda t, r: np.sqrt(t.y).round(2), "copy", "monotone"),
    "overtyped reciprocal": (lambda t, r: spoil(r, 1 / t.y), "copy", "monotone"),
    "rank": (lambda t, r: t.y.rank(ascending=False), "copy", "rank"),
    "percentile": (lambda t, r: t.y.rank(pct=True).round(2), "copy", "rank"),
    "capped": (lambda t, r: t.y.clip(upper=t.y.quantile(0.8)), "copy", "capped"),
    "capped hard": (lambda t, r: t.y.clip(t.y.quantile(0.3), t.y.quantile(0.6)), "copy", "capped"),
    "excess": (lambda t, r: (0.1 * (t.y - t.y.quantile(0.7))).clip(lower=0).round(2), "copy", "capped"),
    "noisy": (lambda t, r: t.y + r.normal(0, 0.1 * t.y.std(), ROWS), "copy", "noisy"),
    "noisy and rescaled": (lambda t, r: 7 * (t.y + r.normal(0, 0.03 * t.y.std(), ROWS)), "copy", "noisy"),
    "off by a few percent": (lambda t, r: t.y * r.normal(1, 0.03, ROWS), "copy", "noisy"),
    "rescaled and off": (lambda t, r: 0.2 * t.y * r.normal(1, 0.01, ROWS), "copy", "noisy"),
    "share of store": (lambda t, r: (t.y / by_store(t).transform("sum")).round(6), "copy", "rescaled"),
    "above store": (lambda t, r: (t.y - by_store(t).transform("mean")).round(2), "copy", "rescaled"),
    "flag": (lambda t, r: (t.y > 200).astype("boolean"), "band", "flag"),
    "rare flag": (lambda t, r: (t.y > t.y.quantile(0.95)) * 1.0, "band", "flag"),
    "overtyped flag": (lambda t, r: spoil(r, (t.y > 150) * 1.0), "band", "flag"),
    "text bands": (lambda t, r: pd.qcut(t.y, 5, labels=list("QZAMB")), "band", "bands"),
    "coded bands": (lambda t, r: np.array([3.0, 1, 2])[pd.qcut(t.y, 3, labels=False)], "band", "bands"),
    "blank below": (lambda t, r: t.c.where(t.y > 180), "blanks", "blanks"),
    "blank text": (lambda t, r: t.store.where(t.y < 180), "blanks", "blanks"),
    "running total": (lambda t, r: t.y.cumsum(), "future", "running_total"),
    "month to date": (lambda t, r: t.y.groupby(t.index // 30).cumsum(), "future", "running_total"),
    "running mean": (lambda t, r: t.y.expanding().mean(), "future", "running_total"),
    "store running total": (lambda t, r: by_store(t).cumsum(), "future", "running_total"),
    "difference": (lambda t, r: t.y.diff(), "future", "difference"),
    "growth": (lambda t, r: (100 * t.y.pct_change()).round(1), "future", "difference"),
    "store difference": (lambda t, r: by_store(t).diff(), "future", "difference"),
    "lead": (lambda t, r: t.y.shift(-7), "future", "lead"),
    "store lead": (lambda t, r: by_store(t).shift(-1), "future", "lead"),
    "centred": (lambda t, r: t.y.rolling(7, center=True).mean().round(1), "future", "window"),
    "trailing with today": (lambda t, r: t.y.rolling(4).sum(), "future", "window"),
    "centred median": (lambda t, r: t.y.rolling(5, center=True).median(), "future", "window"),
    "smoothed": (lambda t, r: t.y.ewm(alpha=0.3).mean().round(2), "future", "window"),
    "store mean": (lambda t, r: by_store(t).transform("mean").round(2), "group_average", "mean"),
    "store median": (lambda t, r: by_store(t).transform("median"), "group_average", "mean"),
    "store total": (lambda t, r: by_store(t).transform("sum"), "group_average", "total"),
    "mean of two keys": (
        lambda t, r: t.groupby(["store", t.a.round()], observed=True).y.transform("mean"),
        "group_average",
        "mean",
    ),
}
INNOCENT = {
    "lag": lambda t, r: t.y.shift(1),
    "store lag": lambda t, r: by_store(t).shift(1),
    "past average": lambda t, r: t.y.shift(1).rolling(4).mean(),
    "past total": lambda t, r: t.y.cumsum().shift(1),
    "past difference": lambda t, r: t.y.diff().shift(1),
    "strong driver": lambda t, r: 3 * t.y + r.normal(0, 0.6 * t.y.std(), ROWS),
    "band of a driver": lambda t, r: pd.qcut(t.y * r.lognormal(0, 0.15, ROWS), 3, labels=list("abc")),
    "random blanks": lambda t, r: blank(r, t.c, 0.5),
    "store size": lambda t, r: t.groupby("store", observed=True).a.transform("mean"),
    "identifier": lambda t, r: pd.Categorical([f"id{i}" for i in range(ROWS)]),
}


def dated_and_shuffled(table, rng):
    table = table.assign(day=pd.date_range("2020-01-01", periods=len(table)))
    return table.sample(frac=1, random_state=rng).reset_index(drop=True)


def alarms(table, **options):
    return [leak for leak in find_leaks(table, "y", list(table), **options) if leak.strength != "dominant"]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", COLUMNS)
def test_a_column_made_from_the_target_is_named(name, seed):
    rng = np.random.default_rng(seed)
    make, kind, how = COLUMNS[name]
    table = sound_table(rng)
    found = alarms(dated_and_shuffled(table.assign(x=make(table, rng)), rng), time="day")
    assert [(leak.kind, leak.how, leak.suspects) for leak in found] == [(kind, how, ["x"])]
    assert found[0].strength == ("close" if how == "noisy" else "proven")
    json.dumps([found[0].facts, found[0].share, found[0].rows, found[0].explained], allow_nan=False)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", INNOCENT)
def test_an_innocent_column_is_spared(name, seed):
    rng = np.random.default_rng(seed)
    table = sound_table(rng)
    assert alarms(dated_and_shuffled(table.assign(x=INNOCENT[name](table, rng)), rng), time="day") == []


def order_lines(rng):
    table = sound_table(rng)
    table["qty"], table["price"], table["fee"] = amounts(rng, 1, 20, 0), amounts(rng), amounts(rng, 1, 30)
    table["discount"], table["cost"] = rng.choice([0, 0.05, 0.1, 0.25], ROWS), amounts(rng)
    return table.assign(tax=rng.choice([0.0, 7, 19], ROWS), toll=amounts(rng) * (rng.random(ROWS) < 0.05))


# How the target is made: (target, the right-hand side as it should be printed, kind)
TARGETS = [
    (lambda t, r: t.price + t.fee - t.cost, "price + fee − cost", "formula"),
    (lambda t, r: (t.price + t.fee + t.cost).round(), "price + fee + cost", "formula"),
    (lambda t, r: spoil(r, t.price + t.cost), "price + cost", "formula"),
    (lambda t, r: t.price + t.fee + t.toll, "price + fee + toll", "formula"),
    (lambda t, r: t.price + t.toll, "price + toll", "formula"),
    (lambda t, r: ((t.price + t.fee + t.cost) / 3).round(2), "(price + fee + cost) ÷ 3", "formula"),
    (lambda t, r: (0.3 * t.price + 0.7 * t.cost + 5).round(2), "0.3 × price + 0.7 × cost + 5", "formula"),
    (lambda t, r: (t.qty * t.price).round(2), "qty × price", "calculated"),
    (lambda t, r: spoil(r, (t.qty * t.price).round(2)), "qty × price", "calculated"),
    (lambda t, r: (100 * t.fee / t.price).round(1), "100 × fee ÷ price", "calculated"),
    (
        lambda t, r: (t.qty * t.price * (1 - t.discount)).round(2),
        "qty × price × (1 − discount)",
        "calculated",
    ),
    (
        lambda t, r: (t.qty * t.price * (1 - t.discount) * (1 + t.tax / 100)).round(2),
        "qty × price × (1 − discount) × (100 + tax) ÷ 100",
        "calculated",
    ),
    (lambda t, r: (t.qty * t.price - t.fee).round(2), "price × qty − fee", "calculated"),
    (
        lambda t, r: (t.qty * t.price * (1 - t.discount) - t.fee).round(2),
        "price × qty × (1 − discount) − fee",
        "calculated",
    ),
    (
        lambda t, r: spoil(r, (t.qty * t.price * (1 - t.discount) - t.fee).round(2)),
        "price × qty × (1 − discount) − fee",
        "calculated",
    ),
    (lambda t, r: (t.qty * (t.price - t.cost)).round(2), "qty × (price − cost)", "calculated"),
    (lambda t, r: ((t.price - t.fee) / t.price).round(4), "1 − fee ÷ price", "calculated"),
    (lambda t, r: ((t.price + t.fee) / t.qty).round(2), "(fee + price) ÷ qty", "calculated"),
    (lambda t, r: (t.price / (t.price + t.cost)).round(3), "price ÷ (price + cost)", "calculated"),
    (lambda t, r: (100 * t.fee / (t.price + t.cost)).round(2), "100 × fee ÷ (price + cost)", "calculated"),
    (lambda t, r: (t.qty * t.price + t.b * t.fee).round(2), "b × fee + price × qty", "calculated"),
]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(("make", "written", "kind"), TARGETS, ids=[case[1] for case in TARGETS])
def test_a_calculated_target_is_written_out(make, written, kind, seed):
    rng = np.random.default_rng(seed)
    table = order_lines(rng)
    table["y"] = make(table, rng)
    (leak,) = alarms(table)
    assert ("".join(leak.formula), leak.kind, leak.strength) == (f"y = {written}", kind, "proven")
    assert set(leak.suspects) == set(leak.formula[3::2])
    assert np.mean(np.isclose(leak.rebuilt(table), table.y, rtol=0.01, atol=0.01 * table.y.std())) > 0.9


DERIVED = {
    "per unit": lambda t: (t.y / t.b).round(3),
    "inverse rate": lambda t: (1000 * t.qty / t.y).round(2),
    "margin": lambda t: (100 * (t.y - t.fee) / t.y).round(2),
    "markup": lambda t: ((t.y - t.cost) / t.cost).round(4),
    "share": lambda t: (t.y / (t.y + t.cost)).round(4),
    "per head": lambda t: (t.y / (t.qty + t.b)).round(3),
    "net per unit": lambda t: ((t.y - t.fee) / t.qty).round(3),
}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", DERIVED)
def test_only_the_derived_column_of_a_ratio_is_suspected(name, seed):
    table = order_lines(np.random.default_rng(seed))
    (leak,) = alarms(table.assign(x=DERIVED[name](table)))
    assert (leak.kind, leak.suspects, leak.strength) == ("formula", ["x"], "proven")
    assert leak.inputs
