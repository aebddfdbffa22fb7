"""Labels of periods, dates stored as numbers, and years that cannot be taken as written."""

from pathlib import Path

import pandas as pd
import pytest

from reportgen.settings import Settings
from reportgen.table import load_table

DATA = Path(__file__).parents[1] / "data"
SPELLINGS = {
    ("quarter", "2013-04-01"): "2013 Q2|Q2 2013|2013Q2|2013-q2|Q2 FY13|FY13 Q2|2Q13|Q2'13|Q2-13|Q22013|13Q2"
    "|2nd quarter 2013|FY2013/14 Q2|2013年第2季度|2013年二季度|2013T2",
    ("year", "2013-01-01"): "FY2013|FY13|FY 2013/14|2013/14|2013-14|2013–2014|2013财年",
    (
        "week",
        "2021-02-01",
    ): "2021-W05|W05 2021|2021W5|Week 5, 2021|KW 5/2021|2021年第5周|2021-02-01/2021-02-07",
    ("month", "2021-03-01"): "2021M03|2021m3|2021-03|Mar-21|March 2021|2021 Mar|2021年3月",
    ("half", "2020-07-01"): "H2 2020|2020-H2|2H20|2020 S2|2020年下半年",
}


@pytest.mark.parametrize(
    ("cell", "period", "day"), [(cell, *key) for key, cells in SPELLINGS.items() for cell in cells.split("|")]
)
def test_a_label_is_the_first_day_of_its_period(read_column, cell, period, day):
    values, column = read_column([cell, "", cell])
    assert (values, column.period) == ([pd.Timestamp(day), None, pd.Timestamp(day)], period)


@pytest.mark.parametrize(
    "cells",
    [["Q1", "Q2"], ["10W30", "5W40"], ["Q1_10", "Q2_11"], ["2001-2005", "2006-2010"], ["13/14", "15/16"]],
)
def test_lookalikes_are_no_periods(read_column, cells):
    assert read_column(cells)[0] == cells


def test_seasons_and_months_are_told_apart_by_their_neighbours(read_column):
    assert read_column(["2010-11", "2011-12"])[0] == [pd.Timestamp("2010"), pd.Timestamp("2011")]
    assert read_column(["2011-11", "2011-12"])[0] == [pd.Timestamp("2011-11"), pd.Timestamp("2011-12")]


@pytest.mark.parametrize(
    ("frequency", "period"), [("W", "week"), ("M", "month"), ("Q", "quarter"), ("Y", "year"), ("D", None)]
)
def test_pandas_periods(frequency, period):
    periods = pd.period_range("2020-01-06", periods=3, freq=frequency)
    table = load_table(pd.DataFrame({"x": periods}), Settings())
    assert (list(table.frame["x"]), table.columns["x"].period) == (list(periods.start_time), period)


@pytest.mark.parametrize(
    ("frequency", "pattern", "period"),
    [("MS", "%Y%m", "month"), ("W-MON", "%G%V", "week"), ("3D", "%Y%m%d", None)],
)
def test_whole_numbers_that_follow_the_calendar(read_column, frequency, pattern, period):
    dates = pd.date_range("2021-09-01", periods=30, freq=frequency)
    values, column = read_column(dates.strftime(pattern))
    assert (values, column.period) == (list(dates), period)


@pytest.mark.parametrize("frequency", ["W", "MS", "ME", "B"])
def test_serial_numbers_that_follow_the_calendar(read_column, frequency):
    dates = pd.date_range("2024-01-01", periods=40, freq=frequency)
    assert read_column((dates - pd.Timestamp("1899-12-30")).days, name="kausi")[0] == list(dates)


@pytest.mark.parametrize(
    "numbers",
    [
        range(201301, 201311),
        range(200001, 200100),
        range(195_000, 210_000, 500),
        range(190_001, 209_001, 1000),
        range(45_001, 45_300),
        range(30_000, 50_000, 700),
        range(1990, 2020),
    ],
)
def test_codes_prices_and_years_stay_numbers(read_column, numbers):
    assert read_column(numbers)[0] == list(numbers)


@pytest.mark.parametrize(
    ("name", "years"), [("x", range(1940, 2006)), ("x", range(1995, 2046)), ("born", range(1935, 1960))]
)
def test_two_digit_years_stay_in_one_stretch(read_column, name, years):
    values, _ = read_column([f"25/03/{year % 100:02}" for year in years], name=name)
    assert values == [pd.Timestamp(year, 3, 25) for year in years]


@pytest.mark.parametrize(("cell", "count"), [("9999-12-31", 40), ("1900-01-01", 40), ("2052-01-09", 1)])
def test_placeholders_and_a_mistyped_year_are_strays(read_column, cell, count):
    days = pd.date_range("2025-01-01", periods=30)
    cells = [*days.strftime("%Y-%m-%d"), *[cell] * count]
    values, column = read_column(cells)
    assert (values, column.strays) == ([*days, *[None] * count], {cell: list(range(32, 32 + count))})
    stored = load_table(pd.DataFrame({"x": pd.to_datetime(cells)}), Settings())
    assert stored.columns["x"].strays == {cell: list(range(30, 30 + count))}


def test_the_last_day_of_9999_in_a_file():
    assert load_table(DATA / "date9999.csv", Settings()).columns["date"].strays == {"9999-12-31": [301]}


@pytest.mark.parametrize("step", [1, 10, 50])
def test_a_long_series_may_begin_in_1900(read_column, step):
    years = range(1900, 2021, step)
    assert read_column([f"{year}-01-01" for year in years])[0] == [pd.Timestamp(year, 1, 1) for year in years]
