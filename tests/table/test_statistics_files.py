"""Labels and dates in Stata, SPSS and SAS files."""

import pandas as pd
import pyreadstat
import pytest

from reportgen import read_table
from reportgen.settings import Settings
from reportgen.table import load_table


@pytest.mark.parametrize(
    ("name", "column"), [("top_label.sav", "age"), ("zero_label.sav", "hours"), ("end_labels.sav", "sat")]
)
def test_numbers_with_a_few_labels_stay_numbers(data, name, column):
    stored = pyreadstat.read_sav(data / name)[0]
    assert read_table(data / name)[column].tolist() == stored[column].tolist()


def test_codes_may_share_a_label(data):
    codes = pd.read_stata(data / "shared_label.dta", convert_categoricals=False)["k"]
    labels = codes.map({1: "North", 2: "South", 3: "Other", 4: "Other"})
    assert read_table(data / "shared_label.dta")["k"].tolist() == labels.tolist()


def test_labels_of_variables_and_codes(tmp_path):
    frame = pd.DataFrame({"area": [1, 2, 3, 7] * 2, "pay": [0, 2, 3, 4, 5, 6, 7, 8]})
    codes, labels = {"area": {1: "city", 2: "town", 3: "farm"}, "pay": {0: "none"}}, {"pay": "Monthly pay"}
    frame.to_stata(tmp_path / "a.dta", write_index=False, value_labels=codes, variable_labels=labels)
    pyreadstat.write_sav(frame, tmp_path / "a.sav", variable_value_labels=codes, column_labels=labels)
    for name in "a.dta", "a.sav":
        table = load_table(tmp_path / name, Settings())
        assert table.frame["area"].tolist() == ["city", "town", "farm", "7"] * 2
        assert table.frame["pay"].tolist() == frame["pay"].tolist()
        assert table.columns["pay"].label == "Monthly pay"


def test_declared_missing_values_are_blank(tmp_path):
    frame, labels = pd.DataFrame({"pay": [0, 5, 999]}), {"pay": {0: "none", 999: "refused"}}
    pyreadstat.write_sav(
        frame, tmp_path / "a.sav", variable_value_labels=labels, missing_ranges={"pay": [999]}
    )
    assert read_table(tmp_path / "a.sav")["pay"].dropna().to_dict() == {1: 0, 2: 5}


@pytest.mark.parametrize(
    ("name", "shown_as", "stored"),
    [
        *(("a.xpt", shown_as, 23_467) for shown_as in ("MONYY7.", "YYQ6.", "YYMMN6.", "YYMON7.", "DATE9.")),
        ("a.xpt", "DTMONYY7.", 23_467 * 86_400),
        ("a.sav", "MOYR8", 161_242 * 86_400),
        ("a.sav", "QYR8", 161_242 * 86_400),
    ],
)
def test_months_and_quarters_are_dates(tmp_path, name, shown_as, stored):
    write = pyreadstat.write_xport if name == "a.xpt" else pyreadstat.write_sav
    frame = pd.DataFrame({"t": [stored, None], "y": [stored, 1]})
    write(frame, tmp_path / name, variable_format={"t": shown_as})
    table = read_table(tmp_path / name)
    assert table["t"].tolist() == [pd.Timestamp("2024-04-01"), pd.NaT]
    assert table["y"].tolist() == [stored, 1]
