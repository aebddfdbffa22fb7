"""Predictions, their ranges and notes, and each driver's part in them."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from planted import counts, events, lines, panel
from samples import analyze, sound


@pytest.fixture(scope="module")
def model():
    return lines(sound(1000, dated=True), features="a,b,c,region").model


def later(days=40, per_day=25, seed=5):
    table = sound(days * per_day, seed)
    return table.assign(day=pd.date_range("2027-01-01", periods=days).repeat(per_day))


def test_with_few_rows_intervals_match_statsmodels():
    model = lines(sound(50)).model
    theirs = smf.ols("y ~ a + b + c + region", sound(50)).fit().get_prediction(later(2)).summary_frame()
    ours = model.predict(later(2).iloc[:, ::-1])[["prediction", "prediction_low", "prediction_high"]]
    np.testing.assert_allclose(ours, theirs[["mean", "obs_ci_lower", "obs_ci_upper"]])


@pytest.mark.parametrize("name", ["ols", "ridge", "lasso", "pca", "huber", "polynomial", "log"])
def test_intervals_cover_about_95_percent(name):
    new = lines(sound(2000), model=name).model.predict(sound(10_000, 7))
    assert 0.93 <= new.y.between(new.prediction_low, new.prediction_high).mean() <= 0.97


def test_every_row_comes_back_and_the_doubtful_are_marked(model):
    rows = pd.DataFrame(
        {"a": [0, None, 0, 9, -40], "b": 0, "c": 0, "region": ["NORTH ", "east", "mars", "east", "east"]}
    )
    new = model.predict(rows.set_axis(list("vwxxz")))
    assert list(new.index) == list("vwxxz") and list(new.prediction.isna()) == [
        False,
        True,
        False,
        False,
        False,
    ]
    assert list(new.prediction_note) == [
        "",
        "blank: a",
        "unseen level: region",
        "outside training range: a",
        "outside training range: a; impossible prediction",
    ]
    shares = sound(1000).region.value_counts(normalize=True)
    known = model.predict(pd.DataFrame({"a": 0, "b": 0, "c": 0, "region": shares.index}))
    assert new.prediction.iloc[2] == pytest.approx(known.prediction @ shares.to_numpy())


def test_the_command_hands_back_each_cell_and_no_formula(model, command, tmp_path):
    model.save(tmp_path / "m.json")
    (tmp_path / "new.csv").write_text(
        'code,memo,a,b,c,region\n007,=1+1,"$0.50",-1,0,east\n008,{=2},$1,1,0,west\n'
    )
    for name in ("out.csv", "out.xlsx"):
        assert command("predict", "m.json", "new.csv", "-o", name).returncode == 0
    assert list(pd.read_csv(tmp_path / "out.csv", dtype=str).iloc[0, :4]) == ["007", "'=1+1", "$0.50", "-1"]
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert [(sheet[cell].value, sheet[cell].data_type) for cell in ("B2", "B3")] == [
        ("=1+1", "s"),
        ("{=2}", "s"),
    ]
    assert sheet["G2"].value == pytest.approx(pd.read_csv(tmp_path / "out.csv").prediction[0])


def growing_misses(rows, seed):
    """A straight line whose misses grow with it, and a target that is never negative."""
    rng = np.random.default_rng(seed)
    size = rng.gamma(2, 50, rows)
    return pd.DataFrame({"size": size, "b": rng.normal(size=rows), "y": size * rng.gamma(6, 1 / 6, rows)})


@pytest.mark.parametrize("refine", [True, False])
def test_ranges_hold_at_the_top_and_the_bottom_and_are_never_impossible(refine):
    new = analyze(growing_misses(2000, 0), refine=refine).model.predict(growing_misses(20_000, 1))
    held = new.y.between(new.prediction_low, new.prediction_high).groupby(pd.qcut(new["size"], 10)).mean()
    assert held.min() >= 0.89 and 0.93 <= held.mean() <= 0.97
    assert (new.prediction_low >= new.prediction.clip(upper=0)).all()


def test_the_range_of_a_share_stays_within_it():
    table = sound().assign(y=lambda t: 1 / (1 + np.exp(50 - t.y)))
    new = analyze(table).model.predict(table.assign(a=3 * table.a))
    assert new.prediction_low.min() >= 0 and new.prediction_high.max() <= 1
    assert new.prediction.between(new.prediction_low, new.prediction_high).all()


def test_the_range_of_a_chance_is_that_of_statsmodels():
    table = events()
    theirs = smf.logit("y ~ a + b + plan", table).fit(disp=0).get_prediction(table[:20]).summary_frame()
    ours = lines(table).model.predict(table[:20])[["prediction", "prediction_low", "prediction_high"]]
    np.testing.assert_allclose(ours, theirs[["predicted", "ci_lower", "ci_upper"]], rtol=1e-6)


def test_the_range_of_a_count_holds():
    new = analyze(counts(), exposure="years").model.predict(counts(5000, 1))
    assert new.y.between(new.prediction_low, new.prediction_high).mean() >= 0.93
    assert new.prediction_low.min() >= 0


def test_a_new_group_gets_a_range_that_holds():
    model, table = analyze(panel(), group="store").model, panel(400, 2, seed=1)
    new = model.predict(table.assign(store="new " + table.store))
    assert new.prediction_note.str.contains("unseen level: store").all()
    assert 0.9 <= new.y.between(new.prediction_low, new.prediction_high).mean() <= 0.995


def test_a_straight_lines_part_is_its_slope_times_the_distance_from_the_average(model):
    table = sound(1000)
    parts, direct = model.explain(table), smf.ols("y ~ a + b + c + region", table).fit()
    np.testing.assert_allclose(parts.a, direct.params["a"] * (table.a - table.a.mean()), atol=1e-9)
    np.testing.assert_allclose(parts.base, table.y.mean())


def test_a_prediction_that_is_held_at_zero_keeps_a_range():
    table = sound().assign(y=lambda t: (t.y - t.y.quantile(0.1)).clip(0))
    rows = analyze(table, family="gaussian").model.predict(table.assign(a=table.a - 3))
    assert (rows.prediction == 0).sum() > 10 and (rows.prediction_high > 0).all()
