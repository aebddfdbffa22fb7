"""Roles, levels, formulas, splits, and the tables that cannot be fitted."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import reportgen
from reportgen import ReportgenError
from samples import analyze, finding, noise, page_text, roles, sound


def test_each_column_gets_a_role_and_a_reason():
    rows, rng = np.arange(400), np.random.default_rng(0)
    table = sound(dated=True).assign(
        n=rows + 1,
        invoice=[f"INV-{i}" for i in rng.permutation(400)],
        remark=[f"The customer phoned about the delivery, call number {i}" for i in rows],
        same=3.0,
        sparse=np.where(rows % 10, np.nan, noise()),
        store=rows % 7 + 10,
        shipped=lambda t: t.day + pd.Timedelta(days=2),
    )
    assert roles(analyze(table, exclude="c")) == {
        **{
            "a": "number",
            "b": "number",
            "c": "excluded",
            "region": "category",
            "day": "trend",
            "y": "target",
        },
        **{"n": "row_counter", "invoice": "identifier", "remark": "free_text", "same": "constant"},
        **{"sparse": "mostly_blank", "store": "code", "shipped": "date"},
    }


def test_listed_features_are_used_as_typed():
    table = sound().assign(store=np.arange(400) % 7, level=np.arange(400) % 3)
    report = analyze(table, features=["store", "level"], categorical="level")
    assert list(report.coefficients.index) == ["Intercept", "store", "level[1]", "level[2]"]


def test_a_year_and_month_carry_the_trend():
    table = sound(730, dated=True).assign(yr=lambda t: t.day.dt.year - 2024, mnth=lambda t: t.day.dt.month)
    assert roles(analyze(table))["day"] == "carried"


def test_a_blank_is_a_level_and_only_rare_levels_are_pooled():
    holiday = [None] * 370 + ["Easter"] * 24 + ["Fair"] * 3 + ["Gala"] * 3
    terms = analyze(sound().assign(holiday=holiday)).coefficients
    assert list(terms.level[terms.column == "holiday"]) == ["(other)", "Easter"]


def test_a_year_that_is_zero_for_never_is_two_terms():
    year = np.where(np.arange(400) % 4, 0, 1970 + np.arange(400) % 50)
    table = sound().assign(renovated=year, y=lambda t: t.y + np.where(year, 5 + 0.1 * (year - 1994), 0))
    estimates = analyze(table).coefficients.estimate
    assert estimates["renovated"] == pytest.approx(0.1, abs=0.02)
    assert estimates["renovated[(never)]"] == pytest.approx(-5, abs=0.4)


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("y ~ a*region + b^2", "y ~ a*region + I(b**2)"),
        ("log(y) ~ . - c + a:b", "np.log(y) ~ a*b + region"),
        ("(a + b + c)^2", "y ~ (a + b + c)**2"),
        ("a:region + np.log(size)", "y ~ a:region + np.log(size)"),
        ("I(a*b) + I(c**2) + sqrt(size) - 1", "y ~ I(a*b) + I(c**2) + np.sqrt(size) - 1"),
    ],
)
def test_formulas_fit_what_statsmodels_fits(ours, theirs):
    table = sound().assign(size=np.exp(noise()))
    report = analyze(table.drop(columns="size") if "." in ours.split() else table, formula=ours)
    np.testing.assert_allclose(
        report.to_statsmodels().fittedvalues, smf.ols(theirs, table).fit().fittedvalues
    )


def test_names_in_a_formula_need_no_quotes():
    table = sound().rename(columns={"a": "ad spend ($)", "b": "ad spend"})
    report = analyze(table, formula="ad spend ($) + `ad spend`^2")
    assert list(report.coefficients.index) == ["Intercept", "ad spend ($)", "ad spend^2"]


@pytest.mark.parametrize(
    "formula",
    ["a +", "exp(a)", "__import__('os').getcwd()", "a^b", "I(a + b)", "log(a)", "log(region)", "a $ b"],
)
def test_a_bad_formula_is_refused_and_never_run(formula):
    with pytest.raises(ReportgenError):
        analyze(sound(), formula=formula)


def test_a_time_split_tests_on_the_latest_dates_and_none_straddles():
    table = (
        sound()
        .assign(day=pd.date_range("2024-01-01", periods=57).repeat(8)[:400])
        .sample(frac=1, random_state=0)
    )
    report = analyze(table)
    test = report.rows.split == "test"
    assert report.to_dict()["accuracy"]["split"] == "time"
    assert table.day[test].min() > table.day[~test].max()


def test_a_repeating_identifier_is_the_group_and_none_straddles():
    table = sound().assign(customer=[f"c{i % 130}" for i in range(400)])
    report = analyze(table)
    assert roles(report)["customer"] == "group"
    assert report.rows.split.groupby(table.customer).nunique().max() == 1


def test_the_seed_settles_every_number_and_word():
    assert analyze(sound()).to_html() == analyze(sound()).to_html()
    assert not analyze(sound(), seed=1).rows.split.equals(analyze(sound()).rows.split)


@pytest.mark.parametrize("start", [390, 320])
def test_a_level_seen_only_in_the_test_period_gets_the_average_effect(start):
    table = sound(dated=True)
    table.loc[start:, "region"] = "abroad"
    report = analyze(table, features="a,b,c,region")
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
    report = analyze(sound(dated=True).assign(launch=1 * (np.arange(400) > 350)))
    assert report.accuracy.rmse["test"] < 1.3


def test_dropped_rows_are_listed_by_their_number_in_the_file(tmp_path):
    sound().to_csv(tmp_path / "t.csv", index=False)
    report = analyze(tmp_path / "t.csv", drop_rows="2,5")
    assert list(report.rows.index[:3]) == [3, 4, 6]
    assert "You left out rows 2 and 5" in page_text(report)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda t: t.assign(y=t.region), {}, "holds text"),
        (lambda t: t.assign(y=5), {}, "same in every usable row"),
        (lambda t: t.assign(y=np.nan), {}, "has no values"),
        (lambda t: t[:4], {}, "Too few rows"),
        (lambda t: t.assign(a=t.a.mask(t.index == 3, np.inf)), {}, "'a' is infinite.* row 3"),
        (lambda t: t[["y"]], {}, "No column is left"),
        (lambda t: t.rename(columns={"y": "yy"}), {}, "Did you mean 'yy'"),
        (lambda t: t, {"features": "a,y"}, "is the target"),
        (lambda t: t, {"split": "time"}, "needs a time column"),
        (lambda t: t, {"errors": "cluster"}, "needs a --group"),
        (lambda t: t, {"drop_rows": [999]}, "no such row"),
        (lambda t: t, {"test_size": 20}, "between 0 and 1, not 20"),
        (lambda t: t, {"exclud": "a"}, "Did you mean 'exclude'"),
        (lambda t: t, {"ignore": "residual.curve"}, "Did you mean 'residuals.curve'"),
        (lambda t: t.assign(k=t.index % 80, m=t.index // 5), {"formula": "C(k)*C(m)"}, "limit is 2,000"),
    ],
)
def test_unusable_input_gets_a_message_that_names_the_cause(change, options, message):
    with pytest.raises(ReportgenError, match=message):
        analyze(change(sound()), **options)


def test_a_target_matches_whatever_its_case_and_padding():
    assert (
        reportgen.analyze(sound().rename(columns={"y": " sales"}), target="Sales").to_dict()["target"]
        == "sales"
    )


def test_a_flag_beats_the_settings_file_and_a_section_beats_its_top(tmp_path):
    sound().to_csv(tmp_path / "t.csv", index=False)
    (tmp_path / "r.toml").write_text(
        'target = "a"\nexclude = ["b"]\ntest-size = 0.5\n[tables."t.csv"]\ntarget = "y"'
    )
    report = reportgen.analyze(tmp_path / "t.csv", config=tmp_path / "r.toml", exclude="c")
    assert (roles(report)["y"], roles(report)["b"], roles(report)["c"]) == ("target", "number", "excluded")
    assert report.accuracy.rows["test"] == 200
