"""Finding the table in a text file."""

import csv
import gzip
import io

import numpy as np
import pandas as pd
import pytest

from reportgen.errors import ReportgenError
from reportgen.table import delimited, raw

HEADER = "region,price,sales\n"
ROWS = "North,2.5,100\nSouth,3.5,250\nEast,4.5,130\nWest,1.5,90\nNorth,6.5,310\nEast,2.25,120\n"
CLEAN = HEADER + ROWS


def skipped(table):
    return {part.reason: part.places for part in table.skipped}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (CLEAN.replace("\n", "\r\n"), {}),
        (CLEAN.replace("\n", "\r"), {}),
        (CLEAN.replace(",", "\t"), {}),
        (CLEAN.replace(",", "|"), {}),
        (CLEAN.replace(",", "   "), {}),
        (CLEAN.replace(",", ";").replace(".", ","), {}),
        (CLEAN.replace(",", " , "), {}),
        (CLEAN + "\n,,\n\n", {}),
        ("sep=;\n" + CLEAN.replace(",", ";"), {"title": [1]}),
        ("Sales report, 2025\n\n" + CLEAN, {"title": [1]}),
        ("Report,Sales\nExported,2025-01-31\nRows,6\n\n" + CLEAN, {"title": [1, 2, 3]}),
        ("Where,Figures,Figures\n" + CLEAN, {"title": [1]}),
        ("0,1,2\n" + CLEAN, {"title": [1]}),
        (HEADER + ",USD,pcs\n" + ROWS, {"note": [2]}),
        (CLEAN.replace("West", "\n  \nWest"), {"blank_rows": [5, 6]}),
        (CLEAN.replace("West", HEADER + "West"), {"repeated_header": [5]}),
        (CLEAN.replace("\n", ",\n"), {"blank_columns": [4]}),
        (HEADER + ROWS.replace("\n", ",\n"), {}),
        (CLEAN + "Total,,1000\n", {"total": [8]}),
        (CLEAN + "合计,20.75,1000\nAverage,3.46,166.67\n", {"total": [8, 9]}),
        (CLEAN + ",,1000\n", {"total": [8]}),
        (HEADER + "Total,,1000\n" + ROWS, {"total": [2]}),
        (
            CLEAN.replace("West", "Subtotal,,480\nWest") + "Subtotal,,520\nGrand Total,,1000\n",
            {"total": [5, 9, 10]},
        ),
        (CLEAN + "Source: the shops, their tills, our books, and more\n", {"note": [8]}),
        (CLEAN + "Total,,1000\n\nConfidential\n", {"total": [8], "blank_rows": [9], "note": [10]}),
    ],
)
def test_a_dressed_table_equals_the_clean_one(load, text, expected):
    table = load(text)
    pd.testing.assert_frame_equal(table.frame, load(CLEAN).frame)
    assert skipped(table) == expected


@pytest.mark.parametrize(
    "row", ["Total,3.0,140", "Total Wine,3.0,900", "Average,3.0,140", "North,,", "Mid,,"]
)
def test_a_last_row_of_data_is_kept(load, row):
    table = load(CLEAN + row)
    assert (len(table.frame), table.skipped) == (7, ())


def test_a_level_called_average_is_data_and_counts_in_the_total(load):
    text = "rating,y\naverage,1\ngood,2\naverage,7\npoor,3\naverage,3\n"
    assert skipped(load(text)) == {}
    assert skipped(load(text + "Total,16\n")) == {"total": [7]}


def test_rows_keep_their_spreadsheet_numbers(load):
    table = load('Title\n\nname,y\n"two\nlines",1\n\nb,2\nc\nd,4\n')
    assert (table.rows.tolist(), table.source.header_row) == ([4, 6, 7, 8], 3)
    assert table.frame["name"].tolist() == ["two\nlines", "b", "c", "d"]


def test_names(load):
    table = load(',x, sales ,x,x_2,2019,"Net\nprice"\n1,2,3,4,5,6,7\n2,4,3,4,5,6,7\n')
    assert list(table.frame) == ["column_1", "x", "sales", "x_3", "x_2", "2019", "Net price"]
    assert table.find("Sales", "target") == "sales"
    with pytest.raises(ReportgenError, match="Did you mean 'sales'"):
        table.find("sale", "target")


def test_years_as_names(load):
    table = load("Source,Our books\n\nregion,2019,2020\nNorth,2001,n/a\nSouth,3.5,4\nEast,5,6\n")
    assert (list(table.frame), len(table.frame)) == (["region", "2019", "2020"], 3)


@pytest.mark.parametrize("above", ["Report,Sales\nDate,2025-01-01\n\n", "# Sales, by month\n# Draft\n"])
def test_details_as_wide_as_the_table(load, above):
    assert list(load(above + "month,sales\nJan,1\nFeb,2\nMar,4\n").frame) == ["month", "sales"]


def test_header_row_settles_it(load):
    with pytest.raises(ReportgenError, match=r"Row 1 holds numbers.*header_row"):
        load(ROWS)
    assert list(load("Title\n400.5,410.5\n1,2\n", header_row=2).frame) == ["400.5", "410.5"]


def test_row_names_without_a_header_cell(load):
    assert load("x\ty\na\t1\t2\nb\t3\t4\n").frame["y"].tolist() == [2, 4]


def test_quotes(load):
    assert load('a, b\n1, "x, y"\n2, "z"\n').frame["b"].tolist() == ["x, y", "z"]
    assert load('a,b\n1,12" pipe\n2,14" pipe\n').frame["b"].tolist() == ['12" pipe', '14" pipe']
    assert load('a\tb\n1\t"Big" shop\n2\tz\n').frame["b"].tolist() == ['"Big" shop', "z"]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "empty"),
        ("\n \n", {}, "empty"),
        (HEADER, {}, "no rows"),
        (HEADER + "\n\n", {}, "no rows"),
        (CLEAN, {"header_row": 40}, "Row 40 is empty"),
        (CLEAN, {"encoding": "klingon"}, "no encoding"),
        ("é,b\n1,2".encode("cp1252"), {"encoding": "utf-8"}, "set encoding"),
        (CLEAN.replace("3.5", "3,5"), {}, "Row 3 has 4 cells"),
        (HEADER + ROWS * 30 + 'West,1,"2\n' + ROWS, {}, "Row 182.*quote"),
        (bytes(range(256)), {}, "as text"),
        (b"PK\x03\x04broken", {}, "not a zip file"),
        (b"\xd0\xcf\x11\xe0broken", {}, "as a workbook"),
        (gzip.compress(CLEAN.encode())[:-20], {}, "Cannot read"),
        ("<html><table></table></html>", {}, "not a table"),
    ],
)
def test_bad_files_get_one_message(load, content, options, message):
    with pytest.raises(ReportgenError, match=message):
        load(content, **options)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_too_many_cells(load, monkeypatch, pack):
    monkeypatch.setattr(raw, "MAX_CELLS", 1000)
    with pytest.raises(ReportgenError, match="limit of 1,000 cells"):
        load(pack((HEADER + ROWS * 100).encode()))


def test_source_cells_lose_nothing(load):
    table = load('id,cost,n\n007,"$1,200", 1.50\n\n008,$5,2\n009,ask,3\n', source_cells=True)
    assert table.cells.to_numpy().tolist() == [
        ["007", "$1,200", " 1.50"],
        ["008", "$5", "2"],
        ["009", "ask", "3"],
    ]
    assert list(table.cells) == list(table.frame)


@pytest.mark.parametrize("seed", range(12))
def test_block_size_changes_nothing(load, monkeypatch, seed):
    rng = np.random.default_rng(seed)
    rows = [[f"{rng.normal():.2f}", str(rng.integers(100, 999)), rng.choice(["a", "b"])] for _ in range(400)]
    for odd in rng.choice(["007", "NA", "", "oops", "1,200.5", "two\nlines", "9" * 20], 3):
        rows[rng.integers(400)][rng.integers(3)] = odd
    rows.insert(rng.integers(400), [[], ["1.5"], ["x", "code", "kind"]][seed % 3])
    text = io.StringIO()
    csv.writer(text).writerows([["Title"], [], ["x", "code", "kind"], *rows])
    whole = load(text.getvalue())
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 512)
    in_blocks = load(text.getvalue())
    pd.testing.assert_frame_equal(in_blocks.frame, whole.frame)
    assert (in_blocks.columns, in_blocks.skipped) == (whole.columns, whole.skipped)
    assert in_blocks.rows.tolist() == [n for n, row in enumerate(rows, 4) if row and row[0] != "x"]
