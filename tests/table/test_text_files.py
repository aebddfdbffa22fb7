"""Text files as people save them: line breaks in cells, and encodings."""

import pytest

from reportgen import read_table
from reportgen.table import delimited

CLEAN = "region,price,sales\nNorth,2.5,100\nSouth,3.5,250\nEast,4.5,130\n"


def test_a_line_break_in_a_title_moves_no_row(data):
    assert read_table(data / "wrapped_title.csv").query("y == 9999").index.tolist() == [12]


@pytest.mark.parametrize("head", ['"Sales\nQ1",\nx,y\n', 'Sales,\n"x\r\n(kg)\r\nnet",y\n'])
def test_a_line_break_above_a_long_table_loses_no_row(load, monkeypatch, head):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 512)
    rows = [f"{i}.5,{i}\n" for i in range(400)]
    rows[300] = "300.5\n"  # from here on, the rows are read in another way
    table = load(head + "".join(rows))
    assert table.frame.iloc[:, 0].tolist() == [i + 0.5 for i in range(400)]
    assert table.rows.tolist() == list(range(3, 403))


@pytest.mark.parametrize(
    ("encoding", "word"),
    [
        ("utf-8", "Zürich ✅"),
        ("utf-8", "μg/m³"),
        ("utf-8-sig", "上海"),
        ("utf-16", "Zürich"),
        ("utf-16", "上海"),
        ("cp1252", "Zürich"),
        ("cp1252", "€ zone"),
        ("gb18030", "上海浦东新区"),
    ],
)
@pytest.mark.parametrize("plain_rows", [0, 100_000])
def test_encodings_however_late_they_show(load, encoding, word, plain_rows):
    table = load((CLEAN + "West,1.5,90\n" * plain_rows + f"{word},1.5,90\n").encode(encoding))
    assert (list(table.frame), table.frame["region"].iloc[-1]) == (["region", "price", "sales"], word)


def test_one_accent_in_a_header(data):
    assert list(read_table(data / "degrees_cp1252.csv")) == ["visitors", "temp (°C)", "rain", "sales"]


def test_a_named_encoding(load):
    table = load(CLEAN.replace("North", "東京").encode("shift_jis"), encoding="shift_jis")
    assert table.frame.iat[0, 0] == "東京"
