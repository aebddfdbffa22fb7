"""The typical miss is that of the finished model on new rows, whichever rows the seed holds out."""

import numpy as np
import pandas as pd
import pytest

from planted import lines
from samples import analyze, noise, sound


def wide(rows, seed=0):
    columns = np.random.default_rng(seed).normal(size=(rows, 51))
    table = pd.DataFrame(columns[:, 1:]).add_prefix("x")
    return table.assign(y=table.sum(axis=1) + columns[:, 0])


def headline(table, **options):
    return analyze(table, **options).results.accuracy.expected


def test_it_stands_still_when_the_seed_moves():
    misses = [headline(wide(100), seed=seed).mae for seed in range(5)]
    assert max(misses) < 1.1 * min(misses)


def test_it_is_not_that_of_a_model_with_far_fewer_rows():
    new, ratios = wide(3000, seed=99), []
    for seed in range(6):
        report = lines(wide(100, seed))
        true = (report.model.predict(new).prediction - new.y).abs().mean()
        ratios.append(report.results.accuracy.expected.mae / true)
    assert np.mean(ratios) == pytest.approx(1, abs=0.15)


def test_rare_large_misses_leave_more_room_above_than_below():
    expected = headline(sound(100).assign(y=lambda t: t.y + noise(100) ** 5), refine=False)
    assert 0 < expected.mae - expected.mae_low < 0.8 * (expected.mae_high - expected.mae)


def yearly(rows=240):
    """Each kind has its own slope over the years, so its own coefficient is its value in the year 0."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"built": rng.uniform(1990, 2020, rows), "kind": rng.choice(list("abc"), rows)})
    slopes = table.kind.map({"a": 0, "b": 1, "c": 2})
    return table.assign(y=slopes * (table.built - 2005) + rng.normal(size=rows))


def test_a_level_that_a_refit_lacks_gets_no_wild_prediction():
    table = yearly().assign(day=pd.date_range("2024", periods=240))
    table.loc[200:, "kind"] = "d"
    accuracy = analyze(table, formula="y ~ built * kind", time="day").results.accuracy
    assert accuracy.expected.mae < table.y.std()


@pytest.mark.parametrize("seed", range(3))
def test_nor_does_a_level_that_no_longer_varies_within_any_group(seed):
    table = yearly().assign(maker=lambda t: t.kind + (t.index % 30).astype(str))
    table.loc[table.index[table.kind == "c"][0], "maker"] = "a1"
    table.loc[table.index[table.kind == "b"][0], "maker"] = "a2"
    table = pd.concat([table, yearly(40).assign(maker=[f"new{i}" for i in range(40)])], ignore_index=True)
    expected = headline(table, formula="y ~ built * kind + absorb(maker)", seed=seed)
    assert expected.rmse < table.y.std() / 2
