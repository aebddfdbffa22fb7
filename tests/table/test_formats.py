"""Every format, the ways in which a file may arrive, and tables in memory."""

import datetime
import decimal
import hashlib
import io
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet
import pyreadstat
import pytest
import xlsxwriter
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


def write_xlsm(frame, path):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        book.add_vba_project(io.BytesIO(b"no macro"), is_stream=True)
        sheet = book.add_worksheet()
        for r, row in enumerate([list(frame), *frame.to_numpy()]):
            sheet.write_row(r, 0, [None if pd.isna(cell) else cell for cell in row])


def write_arrow_stream(frame, path):
    table = pa.table(frame)
    with path.open("wb") as file, pa.ipc.new_stream(file, table.schema) as writer:
        writer.write_table(table)


def copy_of(name):
    """SALES in a format that no test dependency writes."""
    return lambda frame, path: path.write_bytes((Path(__file__).parent.parent / "data" / name).read_bytes())


def write_csv(frame, path):
    frame.to_csv(path, index=False, sep="\t" if ".tsv" in path.name else ",")


def write_json(frame, path):
    frame.to_json(path, orient="records", lines=path.suffix != ".json", date_format="iso")


# By ending: the writer, and bytes that only a file in that format holds.
FORMATS = {
    ".csv": (write_csv, b"day,region"),
    ".tsv": (write_csv, b"day\tregion"),
    ".csv.gz": (write_csv, b"\x1f\x8b"),
    ".csv.zip": (write_csv, b"PK\x03\x04"),
    ".xlsx": (lambda frame, path: frame.to_excel(path, index=False), b"xl/workbook.xml"),
    ".xlsm": (write_xlsm, b"xl/vbaProject.bin"),
    ".xlsb": (copy_of("sales.xlsb"), b"xl/workbook.bin"),  # by pyxlsbwriter, with a percent style set by byte
    ".xls": (write_xls, b"\xd0\xcf\x11\xe0"),
    ".ods": (lambda frame, path: frame.to_excel(path, index=False, engine="odf"), b"opendocument"),
    ".parquet": (pd.DataFrame.to_parquet, b"PAR1"),
    ".feather": (pd.DataFrame.to_feather, b"ARROW1"),
    ".arrow": (lambda frame, path: pl.from_pandas(frame).write_ipc(path), b"ARROW1"),
    ".arrows": (write_arrow_stream, b"\xff\xff\xff\xff"),
    ".jsonl": (write_json, b"}\n{"),
    ".ndjson": (write_json, b"}\n{"),
    ".json": (write_json, b"},{"),
    ".dta": (lambda frame, path: frame.to_stata(path, write_index=False, version=118), b"<stata_dta>"),
    ".sav": (pyreadstat.write_sav, b"$FL2"),
    ".zsav": (lambda frame, path: pyreadstat.write_sav(frame, path, compress=True), b"$FL3"),
    ".sas7bdat": (copy_of("sales.sas7bdat"), b"SAS FILE"),  # by the readstat command, from a .sav
    ".xpt": (pyreadstat.write_xport, b"HEADER RECORD"),
}


def written(folder, suffix):
    path = folder / f"sales{suffix}"
    FORMATS[suffix][0](SALES, path)
    return path


def zipped(members):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


def load_frame(frame, **keywords):
    return load_table(frame, Settings(), **keywords)


@pytest.mark.parametrize("suffix", FORMATS)
def test_every_format_gives_the_same_table(tmp_path, suffix):
    path = written(tmp_path, suffix)
    assert FORMATS[suffix][1] in path.read_bytes()
    table = load_table(path, Settings())
    pd.testing.assert_frame_equal(table.frame, SALES.astype({"region": "category", "code": "category"}))
    assert table.source.checksum == hashlib.sha256(path.read_bytes()).hexdigest()
    assert table.source.name.endswith(SUFFIXES) == (suffix != ".json")


@pytest.mark.parametrize(
    "suffix", [".csv", ".csv.gz", ".xlsx", ".parquet", ".arrows", ".json", ".dta", ".sav"]
)
def test_a_stream_is_known_by_its_first_bytes(tmp_path, suffix):
    path = written(tmp_path, suffix)
    with path.open("rb") as file:
        for stream in (io.BytesIO(path.read_bytes()), file):
            pd.testing.assert_frame_equal(read_table(stream), read_table(path))


def test_a_stream_of_text_and_a_colon_for_a_blank():
    frame = read_table(io.StringIO("a,b\n1,2\n:,4\n:,5\n:,6\n"))
    assert (frame["a"].dtype, frame["a"].count(), frame["b"].tolist()) == (float, 1, [2, 4, 5, 6])


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such name")
@pytest.mark.parametrize("suffix", [".csv", ".csv.gz", ".xlsx", ".parquet", ".feather", ".sav"])
def test_a_file_name_that_is_not_utf8(tmp_path, suffix):
    path = written(tmp_path, suffix).rename(tmp_path / (os.fsdecode(b"caf\xe9") + suffix))
    table = load_table(path, Settings())
    assert (table.source.name, table.frame["sales"].max()) == (f"caf\ufffd{suffix}", 4e6)


def test_a_zip_of_one_table(load):
    members = {"export/a.csv": "x,y\n1,2\n3,5\n", "README.txt": "Hello", "__MACOSX/export/._a.csv": "\0"}
    table = load(zipped(members), "export.zip")
    assert (table.source.name, table.frame["y"].tolist()) == ("export.zip", [2, 5])
    with pytest.raises(ReportgenError, match=r"holds export/a\.csv, b\.csv"):
        load(zipped(members | {"b.csv": "z\n1\n"}), "export.zip")


def test_a_parquet_folder(tmp_path):
    SALES.to_parquet(tmp_path, partition_cols=["code"])
    (tmp_path / "_SUCCESS").touch()
    table = read_table(tmp_path).sort_values("day")[list(SALES)]
    pd.testing.assert_frame_equal(table.reset_index(drop=True), read_table(SALES))
    SALES[["sales"]].to_parquet(tmp_path / "other.parquet")
    with pytest.raises(ReportgenError, match="different columns"):
        read_table(tmp_path)


@pytest.mark.parametrize("pack", [pa.array, lambda cells: pa.array(cells).dictionary_encode()])
def test_parquet_strings_without_the_utf8_mark(tmp_path, pack):
    pa.parquet.write_table(pa.table({"region": pack([b"south", "Zürich".encode()])}), tmp_path / "a.parquet")
    assert read_table(tmp_path / "a.parquet")["region"].tolist() == ["south", "Zürich"]


def test_lists_are_joined(load, data):
    table = load_table(data / "list_cells.parquet", Settings(), source_cells=True)
    assert list(table.cells["k"][0]) == [1, 2]
    table = load('{"k": ["red", null, "blue"]}\n{"k": {"size": 2}}\n', "a.jsonl", source_cells=True)
    assert table.frame["k"].tolist() == ["red; blue", "size: 2"]
    assert table.cells["k"].tolist() == [["red", None, "blue"], {"size": 2}]


def test_times_and_durations_keep_their_types(tmp_path):
    clock, length = datetime.time(9, 30), datetime.timedelta(hours=30)
    pa.parquet.write_table(pa.table({"clock": [clock], "length": [length]}), tmp_path / "a.parquet")
    cells = load_table(tmp_path / "a.parquet", Settings(), source_cells=True).cells
    assert (cells["clock"][0], cells["length"][0], cells["length"].dtype.kind) == (clock, length, "m")


def test_polars_categories():
    frame = pl.DataFrame({"a": ["x", "y"], "b": ["y", "x"]}, {"a": pl.Categorical, "b": pl.Enum(["x", "y"])})
    assert read_table(frame).to_dict("list") == {"a": ["x", "y"], "b": ["y", "x"]}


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
        "is a folder": tmp_path,
        "web address": "scheme://a.csv",
        "A list is not": [],
    }
    for message, data in cases.items():
        with pytest.raises(ReportgenError, match=message):
            read_table(data)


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
        ([datetime.time(9), datetime.time(10), None], "number", 1),
        ([[1, 2], ["b"], {"a": 1}], "text", 0),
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
    assert not {"xlrd", "python_calamine", "pyreadstat"} & set(modules)
