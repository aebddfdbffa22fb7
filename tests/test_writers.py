"""Rows written as xlsx, Parquet, JSON lines and CSV: every cell arrives, and numbers are numbers."""

import datetime as dt
import json
from decimal import Decimal

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from reportgen import ReportgenError
from reportgen.render.rows import write_rows
from samples import analyze, sound


def read_back(path):
    if path.suffix == ".parquet":
        return pq.read_table(path).to_pydict()
    if path.suffix == ".jsonl":
        records = [json.loads(line) for line in path.read_text("utf-8").splitlines()]
        return {name: [record[name] for record in records] for name in records[0]}
    if path.suffix == ".csv":
        return pd.read_csv(path, dtype=str).to_dict("list")
    sheet = openpyxl.load_workbook(path).active
    return {name: cells for name, *cells in sheet.iter_cols(values_only=True)}


@pytest.fixture
def written(tmp_path):
    def write(ending, **columns):
        write_rows(pd.DataFrame(columns), tmp_path / f"out.{ending}")
        return read_back(tmp_path / f"out.{ending}")

    return write


@pytest.mark.parametrize("ending", ["xlsx", "parquet", "jsonl"])
@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "-20", None], [1, -20, None]),
        (["0.5", " 1e-3", "1,234.5"], [0.5, 0.001, 1234.5]),
        (["0,5", "1.234,5", "NA"], [0.5, 1234.5, None]),
        (["007", "120", "130"], None),
        (["+4420794", "4420795", "4420796"], None),
        (["1,234", "5,678", "9"], None),
        (["12345678901234567890123", "1", "2"], None),
        (["1e999", "1", "2"], None),
        (["$1", "$2", "3%"], None),
    ],
)
def test_text_becomes_numbers_only_where_nothing_is_lost(written, ending, cells, expected):
    assert written(ending, k=cells, n=[1, 2, 3])["k"] == (expected or cells)


@pytest.mark.parametrize(("other", "expected"), [("0,5", 1234), ("0.5", 1.234)])
def test_other_columns_show_which_mark_is_the_decimal_one(written, other, expected):
    assert written("parquet", k=["1.234"], other=[other])["k"] == [expected]


def test_a_word_among_numbers_is_kept(written):
    assert written("xlsx", k=["1.5", "pending", "3"])["k"] == [1.5, "pending", 3]
    assert written("parquet", k=["1.5", "pending", "3"])["k"] == ["1.5", "pending", "3"]
    assert written("parquet", k=[dt.datetime(2026, 1, 2), 5])["k"] == ["2026-01-02 00:00:00", "5"]


@pytest.mark.parametrize("letter", ["x", "👍"])
def test_a_long_cell_goes_on_in_further_columns(written, letter):
    long = letter * 40_000 + "end"
    sheet = written("xlsx", k=["a", long, "c"], n=[1, 2, 3])
    parts = [cells[1] for name, cells in sheet.items() if name.startswith("k")]
    assert list(sheet)[:3] == ["k", "n", "k (part 2)"] and sheet["k"][::2] == ["a", "c"]
    assert "".join(parts) == long and max(len(part.encode("utf-16-le")) for part in parts) <= 2 * 32_767


def test_what_a_sheet_cannot_hold_exactly_is_text(written):
    cells = {
        Decimal("1.25"): 1.25,
        Decimal("1234567890.1234567891"): "1234567890.1234567891",
        float("inf"): "inf",
        dt.date(1850, 3, 1): "1850-03-01",
        dt.datetime(2026, 3, 1, 9): dt.datetime(2026, 3, 1, 9),
        dt.timedelta(hours=30): dt.timedelta(hours=30),
        b"caf\xc3\xa9": "café",
        "<r>a & b</r>": "<r>a & b</r>",
    }
    assert written("xlsx", k=list(cells))["k"] == list(cells.values())


def test_too_many_columns_for_a_sheet_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("reportgen.render.workbook.MAX_COLUMNS", 2)
    with pytest.raises(ReportgenError, match="holds 2 columns, not 3"):
        write_rows(pd.DataFrame({"a": [1], "b": ["x" * 40_000]}), tmp_path / "out.xlsx")
    assert not list(tmp_path.iterdir())


def test_predict_hands_back_long_ids_lists_and_the_numbers_of_a_csv(command, tmp_path):
    analyze(sound(), features="a").model.save(tmp_path / "m.json")
    ids, lists = [1234567890123456789, 1234567890123456790, None], [[1, 2], [], [3]]
    pq.write_table(pa.table({"a": [0.5, 1, 2], "id": ids, "tags": lists}), tmp_path / "new.parquet")
    (tmp_path / "new.csv").write_text("a,code\n0.5,007\n-1,008\n")

    def predicted(table, output):
        assert command("predict", "m.json", table, "-o", output).stderr == ""
        return read_back(tmp_path / output)

    sheet, parquet = predicted("new.parquet", "out.xlsx"), predicted("new.parquet", "out.parquet")
    assert sheet["id"] == [str(ids[0]), str(ids[1]), None] and sheet["tags"] == ["[1, 2]", "[]", "[3]"]
    assert (parquet["id"], parquet["tags"]) == (ids, lists)
    assert predicted("new.parquet", "out.csv")["tags"] == sheet["tags"]
    sheet = predicted("new.csv", "out.xlsx")
    assert (sheet["a"], sheet["code"]) == ([0.5, -1], ["007", "008"])
