"""Days that stand out in every year get a term of their own, and no other pattern of time does."""

import numpy as np
import pandas as pd
import pytest

import reportgen
from planted import assert_effect, driver
from samples import analyze, first_page, noise

DAYS = pd.date_range("2021-01-01", periods=1095)
DATE = (100 * DAYS.month + DAYS.day).to_numpy()
ADVENT = (DATE >= 1215) & (DATE <= 1224)
SUMMER = 5 * np.sin(DAYS.day_of_year.to_numpy() / 58.1)


def daily(pattern, **columns):
    return pd.DataFrame({"day": DAYS, "x": noise(1095, 1), **columns}).assign(y=100 + pattern + noise(1095))


def windows(report):
    return {step.cycle for step in report.results.refinement.steps if step.kept and "_" in (step.cycle or "")}


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        (8 * (DATE == 214) + SUMMER, {"feb14_feb14"}),
        (-6 * ((DATE >= 1227) | (DATE <= 103)), {"dec27_jan3"}),
        (8 * (DATE == 704) + 6 * ADVENT, {"jul4_jul4", "dec15_dec24"}),
        (-90 * ((DATE >= 801) & (DATE <= 821)), {"aug1_aug21"}),
        (8 * SUMMER, set()),
        (3 * noise(13)[DAYS.month], set()),
        (4 * (DAYS.day <= 2), set()),
        (10 * (DAYS == "2022-03-03"), set()),
    ],
    ids=["one day", "new year", "two", "shutdown", "smooth", "months", "paydays", "once"],
)
def test_only_a_holiday_is_taken_for_one(pattern, expected):
    assert windows(analyze(daily(pattern))) == expected


@pytest.mark.parametrize("days", [1095, 730], ids=["three years", "two"])
def test_promotions_before_christmas_get_no_credit_for_it(days):
    promoted = 1 * (np.random.default_rng(0).random(1095) < 0.05 + 0.8 * ADVENT)
    report = analyze(daily(10 * ADVENT + 2 * promoted, promoted=promoted)[:days], focus="promoted")
    assert_effect(report, {"promoted": 1}, 2, within=0.4, against={"promoted": 0})
    assert report.results.focus.steadiness.holds


def test_a_holiday_inside_another_is_told_against_the_average():
    formula = "y ~ season(day, dec12_dec31) + season(day, dec24_dec25)"
    report = analyze(daily(80 * (DATE >= 1212) - 40 * np.isin(DATE, [1224, 1225])), formula=formula)
    found = {effect.level: effect.estimate.value for effect in driver(report, "day").effects}
    assert found == pytest.approx({"dec12_dec31": 76, "dec24_dec25": 36}, abs=1)


def test_a_holiday_for_each_store_is_no_trend():
    table = daily(20 * (DATE <= 103), store=np.where(noise(1095, 2) > 0, "north", "south"))
    effects = driver(analyze(table, formula="y ~ store * season(day, jan1_jan3)"), "day").effects
    assert [effect.change for effect in effects] == ["season"]


def test_a_holiday_that_the_rows_lack_has_no_effect():
    report = analyze(daily(0)[:300], formula="y ~ x + season(day, dec15_dec24)")
    assert list(report.coefficients.index) == ["Intercept", "x"]


@pytest.mark.parametrize(
    ("lang", "words"), [("en", "15 to 24 December is 9"), ("zh", "12月15日至12月24日比")]
)
def test_it_is_told_typed_and_saved(lang, words, tmp_path):
    report = analyze(table := daily(9.5 * ADVENT), lang=lang)
    assert words in first_page(report)
    typed = analyze(table, formula="y ~ day + x + season(day, dec15_dec24)")
    model = reportgen.load_model(typed.model.save(tmp_path / "model.json"))
    leap = pd.DataFrame(
        {"day": pd.to_datetime(["2024-12-14", "2024-12-15", "2024-12-24", "2024-12-25"]), "x": 0}
    )
    np.testing.assert_allclose(model.predict(leap).prediction, [100, 109.5, 109.5, 100], atol=0.6)


def test_a_day_that_no_year_has_is_refused():
    with pytest.raises(reportgen.ReportgenError, match="dec15_dec24"):
        analyze(daily(0), formula="y ~ season(day, feb30_mar1)")
