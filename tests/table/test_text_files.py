"""Text files as people save them: line breaks in cells, and encodings."""

from pathlib import Path

import pytest

from reportgen import read_table
from reportgen.table import delimited

DATA = Path(__file__).parent.parent / "data"


def test_a_line_break_in_a_title_moves_no_row():
    assert read_table(DATA / "wrapped_title.csv").query("y == 9999").index.tolist() == [12]


@pytest.mark.parametrize("head", ['"Sales\nQ1",\nx,y\n', 'Sales\n"x\r\n(kg)\r\nnet",y\n', '\n"x\n",y\n'])
def test_a_line_break_above_a_long_table_loses_no_row(load, monkeypatch, head):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 512)
    rows = [f"{i}.5,{i}\n" for i in range(400)]
    rows[300] = "300.5\n"  # from here on, the rows are read in another way
    table = load(head + "".join(rows))
    assert table.frame.iloc[:, 0].tolist() == [i + 0.5 for i in range(400)]
    assert table.rows.tolist() == list(range(3, 403))
