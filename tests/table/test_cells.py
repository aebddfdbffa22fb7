"""How a column of cells gets its kind and its values."""

import numpy as np
import pandas as pd
import pytest

from reportgen.errors import ReportgenError
from reportgen.table import read_table


@pytest.mark.parametrize(
    ("cells", "numbers", "unit"),
    [
        (["7,50", "2.310,75", "1.200"], [7.5, 2310.75, 1200], None),
        (["1,234", "12,345.5", "7"], [1234, 12345.5, 7], None),
        (["1\u00a0234,5", "12 000"], [1234.5, 12000], None),
        (["1'234.50", "12,34,567"], [1234.5, 1234567], None),
        (["$1,200", " $(4,533.75)", " $-   ", "-$5", "($6)"], [1200, -4533.75, 0, -5, -6], "$"),
        (["12,50 €", "- €", "-3,00 €"], [12.5, 0, -3], "€"),
        (["(4,533.75)", "12-", "−3", "+4", "１２"], [-4533.75, -12, -3, 4, 12], None),
        (["12%", "7.5 %", "0"], [12, 7.5, 0], "%"),
        (["380万", "95.5万"], [380, 95.5], "万"),
        (["123平米", "88平米"], [123, 88], "平米"),
        (["5 m2", "7 m2", "9"], [5, 7, 9], "m2"),
        (["2 years", "1 year", "3 years"], [2, 1, 3], "years"),
        (["1.234E+03", "2,5E-01", " .5"], [1234, 0.25, 0.5], None),
        (["0", "1", "1"], [0, 1, 1], None),
        (["inf", "-Infinity", "1,000.5"], [np.inf, -np.inf, 1000.5], None),
        (["200000000000000", "200000000000001"], [2e14, 2e14 + 1], None),
        (["1.5", "1e20", "10000000000000000000000"], [1.5, 1e20, 1e22], None),
    ],
)
def test_numbers_as_people_write_them(read_column, cells, numbers, unit):
    values, column = read_column(cells)
    assert (values, column.kind, column.unit, column.strays) == (numbers, "number", unit, {})


@pytest.mark.parametrize(
    "cells",
    [
        ["00123", "10456", "20789"],
        ["12345678901234567890", "12345678901234567891"],
        ["A1", "B2", "C3"],
        ["2室1厅", "3室2厅"],
        ["18.00.00", "19.00.00"],
        ["1st", "2nd", "3rd"],
        ["4G", "5G"],
        ["18-25", "26-35"],
        ["$", "$$", "$$$"],
        ["NA", "EU", "None"],
        ["12 Elm St", "14 Elm St", "9 Oak Rd"],
        ["0", "1", "2", "3+"] * 10,
        ["January", "May"],
    ],
)
def test_codes_and_words_stay_as_typed(read_column, cells):
    values, column = read_column(cells)
    assert (values, column.kind, column.blanks, column.mixed_units) == (cells, "text", 0, {})


@pytest.mark.parametrize("blank", ["", " ", "-", "?", "NA", "n/a", "None", "NULL", "#DIV/0!", "."])
def test_a_blank_among_numbers_is_one_blank(read_column, blank):
    values, column = read_column(["1.5", blank, "3"])
    assert (values, column.blanks, column.strays) == ([1.5, None, 3], 1, {})


def test_stray_words_are_blanks_with_their_rows(read_column):
    values, column = read_column([*map(str, range(20)), "pending", "about 7", "pending", "21"])
    assert (column.kind, column.blanks, values[-1]) == ("number", 3, 21)
    assert column.strays == {"pending": [22, 24], "about 7": [23]}


def test_more_spellings_of_a_blank(read_column):
    assert read_column(["-200,0", "2,5", "-200", "tbd"], missing="-200,TBD")[0] == [None, 2.5, None, None]
    assert read_column(["a", "tbd", "b"], missing="tbd")[0] == ["a", None, "b"]


def test_a_column_of_blanks_is_empty(read_column):
    values, column = read_column(["", "NA", ""])
    assert (values, column.kind, column.blanks) == ([None] * 3, "empty", 3)


def test_levels_take_their_commonest_spelling(read_column):
    values, _ = read_column(
        ["North", "north ", "NORTH", " North", "south", "South", "Café", "Cafe\u0301", ""]
    )
    assert values == [*["North"] * 4, "South", "South", "Café", "Café", None]


@pytest.mark.parametrize("words", [("yes", "No"), ("TRUE", "false"), ("Y", "n"), ("是", "否")])
def test_yes_and_no(read_column, words):
    values, column = read_column([*words, ""])
    assert (values, column.kind) == ([True, False, None], "boolean")


@pytest.mark.parametrize("cells", [["Y", "N"], ["1", "2"], ["1.50", "2.0"], ["2025-01-01", "2025-01-02"]])
def test_as_text_keeps_cells_as_typed(read_column, cells):
    values, column = read_column(cells, as_text=["X"])
    assert (values, column.kind) == (cells, "text")


@pytest.mark.parametrize(
    "cells",
    [["5 kg", "3 tons"], ["$5", "€6"], ["3 months", "9 days"], ["12%", "15%", "0.3"], ["900", "1.2m"]],
)
def test_mixed_units_block_only_a_column_that_is_needed(read_column, cells):
    for options in {"target": "x"}, {"features": "row,x"}, {"formula": "row ~ log(x)"}, {"wanted": ["x"]}:
        with pytest.raises(ReportgenError, match=f"mixes units.*{cells[-1]}"):
            read_column(cells, **options)
    values, column = read_column(cells)
    assert (values, column.kind, len(column.mixed_units)) == (cells, "text", 2)
    assert read_column(cells, features="x", categorical="x")[0] == cells


@pytest.mark.parametrize(
    ("name", "unit"),
    [
        ("Spend [USD]", "USD"),
        ("面积(㎡)", "㎡"),
        ("价格（万元）", "万元"),
        ("Wind (m/s)", "m/s"),
        ("Sales ($ million)", "$ million"),
        ("CO(GT)", None),
        ("Item(s)", None),
        ("Health (Life Expectancy)", None),
    ],
)
def test_a_unit_in_the_header(read_column, name, unit):
    assert read_column(["1", "2"], name=name)[1].unit == unit


def test_other_columns_settle_the_decimal_mark(load):
    assert load("a;b\n1.234;2,5\n5.678;3,25\n").frame["a"].tolist() == [1234, 5678]
    assert load("a;b\n1.234;2.5\n5.678;3.25\n").frame["a"].tolist() == [1.234, 5.678]


@pytest.mark.parametrize(
    ("cell", "with_point", "with_comma"), [("1.234", 1.234, 1234), ("1,234", 1234, 1.234)]
)
def test_an_open_decimal_mark_names_the_cell_and_the_option(read_column, cell, with_point, with_comma):
    with pytest.raises(ReportgenError, match=f"{cell}.*decimal"):
        read_column([cell, "12"], ";")
    assert read_column([cell, "12"], ";", decimal=".")[0] == [with_point, 12]
    assert read_column([cell, "12"], ";", decimal=",")[0] == [with_comma, 12]
    assert read_column([cell, "12"], ";", exclude="x")[1].kind == "number"


def test_an_assumed_thousands_mark_is_recorded(read_column):
    assert read_column(["1,234", "12"], "\t")[1].decimal_assumed == "1,234"
    assert read_column(["1,234", "12"], ",")[1].decimal_assumed is None


@pytest.mark.parametrize(
    "date_format",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%d-%b-%y", "%d %B %Y", "%b %d, %Y"),
        *("%Y年%m月%d日", "%Y-%m-%dT%H:%M:%S+02:00", "%m/%d/%Y %I:%M %p", "%d.%m.%Y %H:%M", "%Y%m%dT%H%M%S"),
    ],
)
def test_dates_in_one_format(read_column, date_format):
    dates = pd.date_range("2024-01-02", periods=40, freq="101h" if "%M" in date_format else "4D")
    values, column = read_column([date.strftime(date_format) for date in dates])
    assert (values, column.kind, column.order_assumed) == (list(dates), "date", False)


@pytest.mark.parametrize("date_format", ["%Y-%m", "%b-%y", "%B %Y", "%Y年%m月"])
def test_months(read_column, date_format):
    months = pd.date_range("2024-01-01", periods=14, freq="MS")
    assert read_column([month.strftime(date_format) for month in months])[0] == list(months)


def test_a_late_date_settles_the_order(read_column):
    values, column = read_column(["01/02/2026"] * 500 + ["13/02/2026", "soon"])
    assert (values[0], column.order_assumed) == (pd.Timestamp("2026-02-01"), False)
    assert column.strays == {"soon": [503]}


def test_dates_that_fit_both_orders_say_so(read_column):
    cells = ["01/02/2026", "02/01/2026"]
    values, column = read_column(cells)
    assert (values[0], column.order_assumed) == (pd.Timestamp("2026-01-02"), True)
    values, column = read_column(cells, day_first=True)
    assert (values[0], column.order_assumed) == (pd.Timestamp("2026-02-01"), False)
    with pytest.warns(UserWarning, match="%m/%d/%Y.*day_first"):
        read_table(pd.DataFrame({"day": cells}))


def test_monthly_dates_are_not_bunched_in_january(read_column):
    months = pd.date_range("2024-01-01", periods=24, freq="MS")
    values, column = read_column(months.strftime("%d/%m/%Y"))
    assert (values, column.order_assumed) == (list(months), True)


@pytest.mark.parametrize("cell", ["45658", "20250101"])
def test_numbers_are_dates_only_under_such_a_name(read_column, cell):
    assert read_column([cell, ""], name="OrderDate")[0] == [pd.Timestamp("2025-01-01"), None]
    assert read_column([cell], name="Week")[0] == [pd.Timestamp("2025-01-01")]
    assert read_column([cell, ""], name="Sales to date")[0] == [int(cell), None]


@pytest.mark.parametrize("seed", range(20))
def test_any_style_of_writing_gives_the_numbers_back(read_column, seed):
    rng = np.random.default_rng(seed)
    numbers = (rng.normal(size=30) * 10.0 ** rng.integers(0, 8, 30)).round(2)
    thousands, decimal = [(",", "."), (".", ","), (" ", ","), ("'", "."), ("", ",")][seed % 5]
    negative = rng.choice(["-{}", "({})", "{}-", "−{}"])
    unit = rng.choice(["{}", "${}", "{} €", "{}%", "USD {}", "{} kg"])
    marks = str.maketrans({",": thousands, ".": decimal})
    cells = [
        (negative if x < 0 else "{}").format(unit.format(f"{abs(x):,.2f}".translate(marks))) for x in numbers
    ]
    assert read_column(cells, rng.choice(list(",;\t|")))[0] == numbers.tolist()


def test_money_with_three_digits_after_a_comma_is_not_settled_by_other_columns(load):
    text = "weight;sales\n12,5;$66,179\n13,25;$53,712\n"
    with pytest.raises(ReportgenError, match=r"'\$66,179' could have a decimal mark or a thousands mark"):
        load(text)
    assert load(text, decimal=".").frame.to_numpy().tolist() == [[12.5, 66_179], [13.25, 53_712]]
