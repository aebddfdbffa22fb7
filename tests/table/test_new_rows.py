"""A few new rows are read as the training table was."""

import pandas as pd
import pytest

from reportgen.settings import Settings
from reportgen.table import Column, load_table


def read(cells, kind, **trained):
    table = load_table(pd.DataFrame({"x": cells}), Settings(), like=[Column("x", kind, **trained)])
    return [None if pd.isna(value) else value for value in table.frame["x"]]


@pytest.mark.parametrize(
    ("cells", "unit", "numbers"),
    [
        (["40K"], "", [40_000]),
        (["$40K"], "$", [40_000]),
        (["380万", "1.2亿"], "万", [380, 12_000]),
        (["380"], "万", [380]),
        (["90 min"], "h", [1.5]),
        (["1h 30m"], "min", [90]),
        (["300 g"], "kg", [0.3]),
        (["<5", "7"], None, [2.5, 7]),
        (["1", "2", "3", "other", "other"], None, [1, 2, 3, None, None]),
    ],
)
def test_numbers_take_the_training_unit(cells, unit, numbers):
    assert read(cells, "number", unit=unit) == numbers


@pytest.mark.parametrize(
    ("cell", "period", "day"),
    [
        ("2011-12", "year", "2011"),
        ("202105", "month", "2021-05"),
        ("202105", "week", "2021-02-01"),
        ("20210901", None, "2021-09-01"),
    ],
)
def test_one_cell_takes_the_training_period(cell, period, day):
    assert read([cell], "date", period=period) == [pd.Timestamp(day)]


def test_numbers_do_not_become_months():
    months = list(range(202101, 202113))
    assert read(months, "number") == months


def test_labels_are_filled_only_if_the_training_ones_were():
    assert read(["1:30", None], "text", filled_down=9) == ["1:30", "1:30"]
    assert read(["1:30", None], "text") == ["1:30", None]
