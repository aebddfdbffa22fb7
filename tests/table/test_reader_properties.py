"""What holds for every file."""

import csv
import io
import json

import openpyxl
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from reportgen import ReportgenError

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)

PIECES = [
    *',;\t|"\n\r :%[]{}\0é上',
    "\r\n",
    "\n\n",
    "1",
    "2.5",
    "2020",
    "x",
    "Total",
    "kg",
    "NA",
    "2025-01-31",
]
CELLS = st.sampled_from(["", "", "1", "2.5", "2020", "x", "y", "Total", "kg", "Note: a b c", ":", "Unit"])
texts = st.lists(st.sampled_from(PIECES), max_size=60).map("".join)
grids = st.lists(st.lists(CELLS, max_size=5).map(",".join), max_size=12).map("\n".join)
documents = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | CELLS,
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["0", "date", "columns", "data", "index"]), inner, max_size=3)
    ),
)


def check_table_or_message(load, content, name):
    try:
        table = load(content, name)
    except ReportgenError as error:
        assert str(error).endswith((".", "?"))
    else:
        assert len(table.frame) == len(table.rows) > 0
        assert table.rows.is_unique and list(table.frame) == list(table.columns)


@settings(seeded, max_examples=200)
@given(content=st.binary(max_size=200) | texts | grids)
def test_any_text_gives_a_table_or_a_message(load, content):
    check_table_or_message(load, content, "a.csv")


@seeded
@given(document=documents)
def test_any_json_gives_a_table_or_a_message(load, document):
    check_table_or_message(load, json.dumps(document), "a.json")


@pytest.mark.parametrize(
    "name", ["percent_new.xlsx", "sales.xlsb", "list_cells.parquet", "shared_label.dta", "top_label.sav"]
)
@pytest.mark.filterwarnings("ignore::UnicodeWarning")  # from pandas, of a damaged Stata file
@settings(seeded, max_examples=30)
@given(start=st.floats(0, 1), length=st.integers(0, 10_000), patch=st.binary(max_size=4))
def test_any_damaged_file_gives_a_table_or_a_message(load, data, name, start, length, patch):
    content = bytearray((data / name).read_bytes())
    place = int(start * len(content))
    content[place : place + length] = patch
    check_table_or_message(load, bytes(content), name)


numbers = st.integers(-(10**9), 10**9).map(lambda cents: cents / 100)
words = st.sampled_from(["North", "two\nlines", 'a "big" one', "a, b; c", "Zürich", "上海"])
tables = st.lists(st.tuples(words, numbers, numbers | st.none()), min_size=1, max_size=20)
titles = st.lists(st.sampled_from([(), ("Sales report",), ("Sales\nQ1, 2026",)]), max_size=3)
NAMES = ("place", "x", "y")


def check_rows(table, rows, first_row):
    assert table.rows.tolist() == list(range(first_row, first_row + len(rows)))
    cells = table.frame.astype(object).where(table.frame.notna(), None)
    assert [tuple(cells), *cells.itertuples(index=False, name=None)] == [NAMES, *rows]


@seeded
@given(
    rows=tables,
    above=titles,
    separator=st.sampled_from(",;\t|"),
    ending=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_a_text_file_keeps_its_values_and_row_numbers(load, rows, above, separator, ending, encoding):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=ending).writerows([*above, NAMES, *rows])
    check_rows(load(text.getvalue().encode(encoding)), rows, len(above) + 2)


@settings(seeded, max_examples=30)
@given(rows=tables, above=titles)
def test_a_workbook_keeps_its_values_and_row_numbers(load, rows, above):
    book = openpyxl.Workbook()
    for row in [*above, NAMES, *rows]:
        book.active.append(row)
    book.save(stream := io.BytesIO())
    check_rows(load(stream.getvalue(), "a.xlsx"), rows, len(above) + 2)


@settings(seeded, max_examples=30)
@given(rows=tables, orient=st.sampled_from(["records", "split", "index", "columns", "table"]))
def test_records_keep_their_values_and_row_numbers(load, rows, orient):
    frame = pd.DataFrame(rows, columns=NAMES)
    check_rows(load(frame.to_parquet(), "a.parquet"), rows, 1)
    check_rows(load(frame.to_json(orient=orient, double_precision=2), "a.json"), rows, 1)
