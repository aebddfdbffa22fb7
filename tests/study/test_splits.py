"""Which rows are held out, and the accuracy on them."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import reportgen
from planted import lines, reasons
from samples import EXAMPLES, finding, page_text, sound


def test_a_time_split_tests_on_the_latest_dates_and_none_straddles():
    table = (
        sound()
        .assign(day=pd.date_range("2024-01-01", periods=57).repeat(8)[:400])
        .sample(frac=1, random_state=0)
    )
    report = lines(table)
    test = report.rows.split == "test"
    assert report.to_dict()["accuracy"]["split"] == "time"
    assert table.day[test].min() > table.day[~test].max()


def test_a_repeating_identifier_is_the_group_and_none_straddles():
    table = sound().assign(customer=[f"c{i % 130}" for i in range(400)])
    report = lines(table)
    assert reasons(report)["customer"] == "group"
    assert report.rows.split.groupby(table.customer).nunique().max() == 1


def test_the_seed_settles_every_number_and_word():
    assert lines(sound()).to_html() == lines(sound()).to_html()
    assert not lines(sound(), seed=1).rows.split.equals(lines(sound()).rows.split)


@pytest.mark.parametrize("start", [390, 320])
def test_a_level_seen_only_in_the_test_period_gets_the_average_effect(start):
    table = sound(dated=True)
    table.loc[start:, "region"] = "abroad"
    report = lines(table, features="a,b,c,region")
    assert finding(report, "data.unseen_levels").facts["count"] == 400 - start
    train, test = table[:320], table[320:]
    fit = smf.ols("y ~ a + b + c + region", train).fit()
    shares = train.region.value_counts(normalize=True)
    average = sum(share * fit.predict(test.assign(region=level)) for level, share in shares.items())
    known = fit.predict(test.assign(region=test.region.replace("abroad", "south")))
    assert report.accuracy.mae["test"] == pytest.approx(
        (test.y - known.mask(test.region == "abroad", average)).abs().mean()
    )


def test_a_flag_that_is_constant_in_the_training_rows_does_no_harm():
    report = lines(sound(dated=True).assign(launch=1 * (np.arange(400) > 350)))
    assert report.accuracy.rmse["test"] < 1.3


def test_accuracy_comes_from_refits_that_never_saw_the_rows():
    table = sound()
    report = lines(table)
    test = (report.rows.split == "test").to_numpy()
    misses = table.y[test] - smf.ols("y ~ a + b + c + region", table[~test]).fit().predict(table[test])
    expected = {"r2": 1 - (misses**2).mean() / table.y[test].var(ddof=0), "rmse": (misses**2).mean() ** 0.5}
    assert dict(report.accuracy.loc["test"]) == pytest.approx(
        expected | {"mae": misses.abs().mean(), "rows": 80}
    )
    assert report.accuracy.mae["baseline"] == pytest.approx(
        (table.y[test] - table.y[~test].mean()).abs().mean()
    )


def test_a_table_too_small_to_split_is_scored_by_leaving_each_row_out():
    table = pd.read_csv(EXAMPLES / "flats.csv")
    report = reportgen.analyze(table, target="price")
    press = smf.ols("price ~ area + rooms", table).fit().get_influence().resid_press
    assert report.to_dict()["accuracy"]["test"] is None
    assert report.accuracy.mae["cv"] == pytest.approx(np.abs(press).mean())
    assert "too small to set test rows aside" in page_text(report)
