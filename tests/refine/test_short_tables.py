"""In a short table the search finds what is plainly there, and builds nothing on a few wild rows."""

import numpy as np
import pandas as pd
import pytest

from planted import kept
from samples import analyze, noise, sound


def columns(rows, count, seed):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, count))).add_prefix("x")


def test_wild_rows_seldom_earn_an_interaction():
    found = 0
    for seed in range(12):
        table = np.exp(columns(100, 12, seed))
        table["y"] = table.x0 + noise(100, seed + 50)
        table.loc[table.drop(columns="y").max(axis=1).nlargest(2).index, "y"] -= 40
        found += sum(step[0] == "interaction" for step in kept(analyze(table)))
    assert found <= 5


@pytest.mark.parametrize("seed", range(3))
def test_a_product_that_another_column_all_but_repeats_is_found(seed):
    table = columns(200, 12, seed).assign(twin=lambda t: t.x0 * t.x1 + 0.1 * noise(200, seed + 50))
    table["y"] = 30 * (table.x0 * table.x1 - table.twin) + 3 * (table.x0 + table.x1) + noise(200)
    table = table.assign(y=table.y + table.twin)
    assert analyze(table, known=["twin"]).results.accuracy.expected.rmse < 1.4


def test_a_curve_of_two_values_beside_their_line_is_that_line():
    table = sound().assign(size=lambda t: 5 + 3 * (t.index % 2))
    curved, straight = (analyze(table, formula=f"y ~ a + size{more}") for more in (" + spline(size)", ""))
    np.testing.assert_allclose(
        *(own.model.predict(table).prediction for own in (curved, straight)), atol=1e-3
    )


def test_groups_that_leave_too_few_rows_for_the_columns_are_not_absorbed():
    for seed in range(6):
        table = columns(100, 28, seed).assign(store=[f"S{i % 44}" for i in range(100)])
        table["y"] = 3 * table.x0 + noise(100, seed + 50)
        report = analyze(table.assign(year=2000 + table.index // 44))
        assert report.results.accuracy.expected.rmse < 2
