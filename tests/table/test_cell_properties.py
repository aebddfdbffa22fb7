"""What holds for any cells."""

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reportgen.settings import Settings
from reportgen.table import load_table

quick = settings(derandomize=True, database=None, deadline=None, max_examples=60)
PIECES = [*"0123456789 :.,-/<>$%€(KMmhQW万１é", "20", "2013", "FY", "kg", " PM", "e9", "inf", "day", "年"]


def read(cells):
    table = load_table(pd.DataFrame({"x": cells}), Settings())
    return table.frame["x"], table.columns["x"]


@settings(quick, max_examples=300)
@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=6).map("".join), min_size=1, max_size=4))
def test_no_cell_with_a_digit_is_lost_without_a_record(cells):
    values, column = read(cells)
    lost = {row for row, cell in enumerate(cells) if pd.isna(values[row]) and any(map(str.isdigit, cell))}
    assert lost <= {row for rows in column.strays.values() for row in rows}
    assert (len(values), column.blanks) == (len(cells), values.isna().sum())


@quick
@given(
    st.integers(-(10**11), 10**11),
    st.sampled_from(["${}", "{} €", "{} m2", "Rs. {}", "{}万"]),
    st.sampled_from([",.", ".,", " ,", "'."]),
)
def test_many_cells_of_one_shape_give_their_numbers_back(cents, style, marks):
    numbers = [(cents + 37 * step) / 100 for step in range(120)]
    cells = [style.format(f"{number:,.2f}".translate(str.maketrans(",.", marks))) for number in numbers]
    assert read(cells)[0].tolist() == numbers


@quick
@given(
    st.lists(st.integers(0, 10**6), min_size=1, max_size=9),
    st.sampled_from(["{}:{:02}:{:02}", "{}h {}m {}s", "{} hours, {} min, {} sec", "PT{}H{}M{}S"]),
)
def test_a_duration_is_in_hours_whatever_its_size(seconds, style):
    values, column = read([style.format(n // 3600, n // 60 % 60, n % 60) for n in seconds])
    assert (values.tolist(), column.unit) == (pytest.approx([n / 3600 for n in seconds]), "h")


@quick
@given(st.lists(st.tuples(st.integers(1, 99_999), st.sampled_from([("K", 10), ("M", 10**4), ("bn", 10**7)]))))
def test_magnitudes_are_exact(amounts):
    cells = [f"{hundredths / 100}{letter}" for hundredths, (letter, _) in amounts]
    assert read(["887", *cells])[0].tolist() == [
        887,
        *(hundredths * size for hundredths, (_, size) in amounts),
    ]


@quick
@given(
    st.integers(1975, 2025),
    st.sampled_from([("Q", "%Y Q%q"), ("Q", "%qQ%y"), ("Q", "Q%q FY%y"), ("M", "%YM%m"), ("Y", "FY%Y")]),
)
def test_periods_give_their_first_days_back(year, style):
    periods = pd.period_range(str(year), periods=20, freq=style[0])
    assert read(list(periods.strftime(style[1])))[0].tolist() == list(periods.start_time)
