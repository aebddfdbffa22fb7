"""Numbers with magnitudes, several units or limits, and lengths of time."""

import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from reportgen.settings import Settings
from reportgen.table import Column, load_table, read_table

DATA = Path(__file__).parents[1] / "data"


@pytest.mark.parametrize(
    ("cells", "numbers", "unit"),
    [
        (["887", "51.5K", "1.4M", "2bn", "4.35k"], [887, 51_500, 1.4e6, 2e9, 4350], ""),
        (["40K", "1.4M"], [40_000, 1.4e6], ""),
        (["40k", "1.4m"], [40_000, 1.4e6], ""),
        (["$900", "$1.2m", "($40K)", "15"], [900, 1.2e6, -40_000, 15], "$"),
        (["8000", "3.5万", "1.2亿"], [8000, 35_000, 1.2e8], ""),
        (["380万元", "1.2亿元", "900元"], [3.8e6, 1.2e8, 900], "元"),
        (["40K", "55K"], [40, 55], "K"),
        (["5 kg", "300 g"], [5, 0.3], "kg"),
        (["500m", "2km"], [500, 2000], "m"),
        (["30m", "2h"], [0.5, 2], "h"),
        (["6 months", "2 years"], [0.5, 2], "years"),
        (["1:30", "0:45", "26:15"], [1.5, 0.75, 26.25], "h"),
        (["01:30:00", "00:00:36", "-0:30:00"], [1.5, 0.01, -0.5], "h"),
        (["1h 30m", "45m", "2 days 3 hours", "0", "1小时15分钟"], [1.5, 0.75, 51, 0, 1.25], "h"),
        (["PT1H30M", "P1DT2H"], [1.5, 26], "h"),
        (["1:12.0", "0:36.0"], [0.02, 0.01], "h"),
        (["90 min", "20 min"], [90, 20], "min"),
        (["2 days", "1 day", "5 days"], [2, 1, 5], "days"),
    ],
)
def test_one_unit_for_a_column(read_column, cells, numbers, unit):
    values, column = read_column(cells, target="x")
    assert (values, column.unit, column.strays, column.is_clock) == (numbers, unit, {}, False)


def test_a_magnitude_in_the_header_leaves_bare_numbers_open(read_column):
    assert read_column(["380", "95万"], name="价格(万元)")[1].mixed_units == {"": "380", "万": "95万"}


@pytest.mark.parametrize("dtype", [object, "timedelta64[ns]"])
def test_timedeltas_are_hours(dtype):
    cells = pd.Series([datetime.timedelta(hours=hours) for hours in (13.5, 50, -1)] + [None], dtype=dtype)
    table = load_table(pd.DataFrame({"x": cells}), Settings())
    np.testing.assert_array_equal(table.frame["x"], [13.5, 50, -1, np.nan])
    assert table.columns["x"] == Column("x", "number", blanks=1, unit="h", unit_in_cells=True)


def test_a_workbook_of_durations():
    table = load_table(DATA / "durations.xlsx", Settings())
    assert table.frame["labour_time"][:2].tolist() == pytest.approx([4 + 32 / 60, 6 + 22 / 60])
    assert table.columns["labour_time"] == Column("labour_time", "number", unit="h", unit_in_cells=True)


@pytest.mark.parametrize(
    ("name", "cells", "hours", "is_clock"),
    [
        ("x", ["13:15", "10:30"], [13.25, 10.5], True),
        ("duration", ["13:15", "10:30"], [13.25, 10.5], False),
        ("start", ["6:00", "7:30"], [6, 7.5], True),
        ("x", ["1:30 PM", "12:15 am", "9 AM", "12:00:00 p.m."], [13.5, 0.25, 9, 12], True),
    ],
)
def test_times_of_day(read_column, name, cells, hours, is_clock):
    values, column = read_column(cells, name=name)
    assert (values, column.is_clock) == (hours, is_clock)


def test_minutes_beside_hours_are_not_read_as_hours(read_column):
    column = read_column(["48:10", "55:00", "59:30", "1:02:10"])[1]
    assert (column.kind, column.mixed_units) == ("text", {"m:ss": "48:10", "h:mm:ss": "1:02:10"})


@pytest.mark.parametrize(
    ("cells", "numbers", "units"),
    [
        (["23.4 kmpl", "17.3 km/kg", "", "19 kmpl"], [23.4, 17.3, None, 19], ["kmpl", "km/kg", "kmpl"]),
        (["2 kg", "500 g", "330 ml"], [2, 0.5, 330], ["kg", "kg", "ml"]),
    ],
)
def test_amounts_of_different_things_keep_their_units(read_column, cells, numbers, units):
    values, column = read_column(cells, features="x")
    assert (values, list(column.cell_units.dropna()), column.unit) == (numbers, units, None)
    with pytest.warns(UserWarning, match="differ in their unit"):
        read_table(pd.DataFrame({"x": cells}))


@pytest.mark.parametrize(
    "cells",
    [
        ["6240-EURKS", "7590-VHVEG", "5575-USDKM", "3668-INRKG"],
        ["1 Low", "2 Medium", "3 High"] * 5,
        ["12A", "12B", "14C", "3K", "7M", "9F"],
        ["6a", "7a", "8a", "6mt", "7mt", "8mt"],
        ["<18", "18-65", ">65"] * 5,
        ["<50K", ">50K"] * 5,
        ["1", "2", "3", ">3"] * 5,
        ["1", "2", "3"] * 30 + ["other"] * 3,
    ],
)
def test_labels_that_hold_numbers_stay_labels(read_column, cells):
    values, column = read_column(cells)
    assert (values, column.mixed_units) == (cells, {})


def test_a_categorical_column_keeps_its_labels(read_column):
    for cells in ["5 kg", "300 g"], ["2013 Q1", "2013 Q2"], ["8:00", "9:30"]:
        assert read_column(cells, categorical="x")[0] == cells


def test_limits_keep_their_rows(read_column):
    values, column = read_column(["<5", "7.5", "> 100", "≤0.2", "<5", "60"])
    assert (values, column.below_limit, column.above_limit) == ([2.5, 7.5, 100, 0.1, 2.5, 60], 3, 1)
    table = load_table(DATA / "below_limit.csv", Settings.of(target="y"))
    assert (table.columns["y"], table.frame["y"].min()) == (Column("y", "number", below_limit=26), 2.5)


def test_a_column_is_typed_from_the_rows_in_use(load):
    table = load_table(DATA / "junk_in_unused_rows.csv", Settings.of(target="price"))
    assert table.frame["year"].notna().equals(table.frame["price"].notna())
    assert table.frame["year"][0] == 2008

    text = "x,y\n1.5,1\nfoo,2\n2.5,3\nbar,4\nbaz,\n-3.5,\n4.5,7\nn.k.,8\n"
    assert load(text, target="y").columns["x"].kind == "text"
    table = load(text, target="y", drop_rows=["3", "5", "9"])
    assert table.frame["x"].dropna().tolist() == [1.5, 2.5, -3.5, 4.5]
    assert (list(table.frame), table.columns["x"].strays) == (
        ["x", "y"],
        {"foo": [3], "bar": [5], "baz": [6], "n.k.": [9]},
    )
