"""Workbooks, typed files and tables in memory."""

import datetime
import decimal
import hashlib
import io
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyreadstat
import pytest
import xlwt

from reportgen.errors import ReportgenError
from reportgen.settings import Settings
from reportgen.table import SUFFIXES, load_table, read_table

SALES = pd.DataFrame(
    {
        "day": pd.date_range("2025-01-30", periods=4).as_unit("us"),
        "region": ["North", "NA", "None", "North"],
        "code": ["007", "010", "123", "007"],
        "sales": [1.234, np.nan, -30.0, 4e6],
    }
)


def write_xls(frame, path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Data")
    for r, row in enumerate([list(frame), *frame.astype({"day": str}).to_numpy()]):
        for c, cell in enumerate(row):
            sheet.write(r, c, None if pd.isna(cell) else cell)
    book.save(path)


WRITERS = {
    ".csv.gz": lambda frame, path: frame.to_csv(path, index=False),
    ".tsv": lambda frame, path: frame.to_csv(path, index=False, sep="\t"),
    ".xlsx": lambda frame, path: frame.to_excel(path, index=False),
    ".ods": lambda frame, path: frame.to_excel(path, index=False, engine="odf"),
    ".xls": write_xls,
    ".parquet": pd.DataFrame.to_parquet,
    ".feather": pd.DataFrame.to_feather,
    ".jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True, date_format="iso"),
    ".dta": lambda frame, path: frame.to_stata(path, write_index=False),
    ".sav": pyreadstat.write_sav,
    ".xpt": pyreadstat.write_xport,
}


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def saved(book):
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def load_frame(frame, **keywords):
    return load_table(frame, Settings(), **keywords)


@pytest.mark.parametrize("suffix", WRITERS)
def test_every_format_gives_the_same_table(tmp_path, suffix):
    path = tmp_path / f"sales{suffix}"
    WRITERS[suffix](SALES, path)
    table = load_table(path, Settings())
    pd.testing.assert_frame_equal(table.frame, SALES.astype({"region": "category", "code": "category"}))
    assert table.source.checksum == hashlib.sha256(path.read_bytes()).hexdigest()
    assert table.source.name.endswith(SUFFIXES)


@pytest.mark.parametrize("suffix", [".parquet", ".feather", ".jsonl", ".dta", ".sav", ".sas7bdat"])
def test_a_damaged_file_gets_a_message(load, suffix):
    with pytest.raises(ReportgenError, match="table" + suffix):
        load(b"not what its name says", "table" + suffix)


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"a,b\n1,2\n3,4\n")))
    assert read_table("-").to_dict() == {"a": {2: 1, 3: 3}, "b": {2: 2, 3: 4}}


def test_what_is_not_a_table(tmp_path):
    cases = {
        "no file": tmp_path / "gone.csv",
        "folder": tmp_path,
        "web address": "scheme://a.csv",
        "list": [],
    }
    for message, data in cases.items():
        with pytest.raises(ReportgenError, match=message):
            read_table(data)


def test_the_sheet_that_holds_the_target(load):
    numbers = [[1, 2], [3, 4], [5, 6]]
    content = saved(
        workbook(
            Notes=[["Sales"], ["Read me"]], Costs=[["a", "cost"], *numbers], Data=[["a", "sales"], *numbers]
        )
    )
    choices = [
        ({}, "Costs"),
        ({"target": "Sales"}, "Data"),
        ({"wanted": ["a", "sales"]}, "Data"),
        ({"sheet": "data"}, "Data"),
        ({"sheet": 2, "target": "sales"}, "Costs"),
    ]
    for options, sheet in choices:
        assert load(content, "book.xlsx", **options).source.sheet == sheet
    with pytest.raises(ReportgenError, match="Did you mean 'Data'"):
        load(content, "book.xlsx", sheet="Dta")


def test_a_sheet_laid_out_for_reading(load):
    rows = [["Title"], [], ["region", "Figures"], [None, "y", "z"], ["North", 1.234, 5], [None, "2,5", 6]]
    book = workbook(Data=[[None, *row] for row in [*rows, ["South", 4, 7], ["Total", 7.734, 18]]])
    book["Data"].merge_cells("B5:B6")
    table = load(saved(book), "book.xlsx")
    assert table.frame.to_dict("list") == {
        "region": ["North", "North", "South"],
        "y": [1.234, 2.5, 4],
        "z": [5, 6, 7],
    }
    assert table.rows.tolist() == [5, 6, 7]


def test_labels_of_variables_and_codes(tmp_path):
    frame = pd.DataFrame({"sex": [1, 2] * 4, "pay": [1, 2, 3, 4, 5, 6, 7, 999]})
    codes, labels = {"sex": {1: "man", 2: "woman"}, "pay": {999: "refused"}}, {"pay": "Monthly pay"}
    frame.to_stata(tmp_path / "a.dta", write_index=False, value_labels=codes, variable_labels=labels)
    pyreadstat.write_sav(frame, tmp_path / "a.sav", variable_value_labels=codes, column_labels=labels)
    for name in "a.dta", "a.sav":
        table = load_table(tmp_path / name, Settings())
        assert table.frame["sex"].tolist() == ["man", "woman"] * 4
        assert (table.columns["pay"].label, table.columns["pay"].strays) == ("Monthly pay", {"refused": [8]})


@pytest.mark.parametrize(
    "convert", [pl.from_pandas, pa.table, lambda f: f.convert_dtypes(dtype_backend="pyarrow")]
)
def test_polars_and_arrow_tables(convert):
    pd.testing.assert_frame_equal(read_table(convert(SALES)), read_table(SALES))


@pytest.mark.parametrize(
    ("cells", "kind", "blanks"),
    [
        *((pd.Series([1.5, blank, 3], dtype=object), "number", 1) for blank in (None, "-", "?", " ")),
        ([decimal.Decimal("1.234"), decimal.Decimal(2), None], "number", 1),
        (pd.array([1, None, 3], "Int64"), "number", 1),
        (pd.arrays.SparseArray([0, 0, 1]), "number", 0),
        ([2**60, 2**60 + 1, 3], "text", 0),
        (pd.Categorical([1.0, 2.0, None]), "text", 1),
        ([True, None, False], "boolean", 1),
        ([datetime.date(2025, 1, 1), None, datetime.date(2025, 1, 3)], "date", 1),
        (pd.date_range("2025-01-01", periods=3, tz="Asia/Shanghai"), "date", 0),
        (pd.period_range("2025-01", periods=3, freq="M"), "date", 0),
        ([datetime.time(9), datetime.time(10), None], "text", 1),
        ([[1], [2], {"a": 1}], "text", 0),
        ([None, None, None], "empty", 3),
    ],
)
def test_kinds_in_a_frame(cells, kind, blanks):
    column = load_frame(pd.DataFrame({"x": cells})).columns["x"]
    assert (column.kind, column.blanks) == (kind, blanks)


def test_a_frame_keeps_its_labels_and_is_not_changed():
    frame = pd.DataFrame({2019: [1, "oops", 3], " y ": [1.0, 2.0, -200]}, index=["a", "b", "a"])
    before = frame.copy()
    table = load_table(frame, Settings.of(missing="-200"))
    assert (table.rows.tolist(), list(table.frame)) == (["a", "b", "a"], ["2019", "y"])
    assert (table.columns["2019"].strays, table.columns["y"].blanks) == ({"oops": ["b"]}, 1)
    pd.testing.assert_frame_equal(frame, before)
    assert load_frame(table) is table


def test_later_changes_to_a_frame_do_not_reach_its_table():
    frame = pd.DataFrame({"y": [1.0, 2.0]})
    table = load_frame(frame)
    frame.loc[0, "y"] = 9.0
    assert table.frame["y"].tolist() == [1, 2]
    assert load_frame(frame).source.checksum != table.source.checksum


def test_a_named_or_dated_index_is_also_a_column():
    assert list(load_frame(SALES.set_index(["region", "day"])).frame) == ["region", "day", "code", "sales"]
    assert list(load_frame(SALES.set_index("day", drop=False)).frame) == list(SALES)
    assert load_frame(SALES.set_index("day").rename_axis(None)).columns["date"].kind == "date"


def test_whole_floats_as_text():
    table = load_frame(pd.DataFrame({"x": [1.0, 2.5, np.nan]}), as_text=["x"], source_cells=True)
    assert table.frame["x"].cat.categories.tolist() == ["1", "2.5"]
    assert table.cells["x"].dtype == "float64"


def test_a_clean_file_needs_no_rare_library(tmp_path):
    SALES.to_csv(tmp_path / "a.csv")
    code = "import sys, reportgen.table as t; t.read_table('a.csv'); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True).split()
    assert not {"charset_normalizer", "python_calamine", "pyreadstat"} & set(modules)
