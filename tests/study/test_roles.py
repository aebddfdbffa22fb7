"""Each column's role and levels, and the options that name columns and rows."""

import numpy as np
import pandas as pd
import pytest

import reportgen
from planted import lines, reasons
from samples import noise, page_text, sound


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
    assert reasons(lines(table, exclude="c")) == {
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
    report = lines(table, features=["store", "level"], categorical="level")
    assert list(report.coefficients.index) == ["Intercept", "store", "level[1]", "level[2]"]


def test_a_year_and_month_carry_the_trend():
    table = sound(730, dated=True).assign(yr=lambda t: t.day.dt.year - 2024, mnth=lambda t: t.day.dt.month)
    assert reasons(lines(table))["day"] == "carried"


def test_a_blank_is_a_level_and_only_rare_levels_are_pooled():
    holiday = [None] * 370 + ["Easter"] * 24 + ["Fair"] * 3 + ["Gala"] * 3
    terms = lines(sound().assign(holiday=holiday)).coefficients
    assert list(terms.level[terms.column == "holiday"]) == ["(other)", "Easter"]


def test_a_year_that_is_zero_for_never_is_two_terms():
    year = np.where(np.arange(400) % 4, 0, 1970 + np.arange(400) % 50)
    table = sound().assign(renovated=year, y=lambda t: t.y + np.where(year, 5 + 0.1 * (year - 1994), 0))
    estimates = lines(table).coefficients.estimate
    assert estimates["renovated"] == pytest.approx(0.1, abs=0.02)
    assert estimates["renovated[(never)]"] == pytest.approx(-5, abs=0.4)


def test_dropped_rows_are_listed_by_their_number_in_the_file(tmp_path):
    sound().to_csv(tmp_path / "t.csv", index=False)
    report = lines(tmp_path / "t.csv", drop_rows="2,5")
    assert list(report.rows.index[:3]) == [3, 4, 6]
    assert "You left out rows 2 and 5" in page_text(report)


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
    assert (reasons(report)["y"], reasons(report)["b"], reasons(report)["c"]) == (
        "target",
        "number",
        "excluded",
    )
    assert report.accuracy.rows["test"] == 200
