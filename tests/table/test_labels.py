"""Text columns: slips of spelling, lists, pivot labels and personal data."""

from itertools import combinations, product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from reportgen.cli.inspection import show_table
from reportgen.settings import Settings
from reportgen.table import Column, load_table, split_items

DATA = Path(__file__).parents[1] / "data"
NAMES = [f"{a} {b}" for a, b in product(["Ann", "José", "Priya", "Zebulon"], ["Okafor", "Smith", "Berg"])]
MOBILES = np.random.default_rng(0).integers(13_000_000_000, 19_000_000_000, 40)


def test_slips_are_merged_and_listed(read_column):
    values, column = read_column(["North", "North", "NORTH", "north.", "NY", "NY", "ny"])
    assert values == ["North"] * 4 + ["NY"] * 3
    assert column.merged == {"North": ["NORTH", "north."], "NY": ["ny"]}
    assert read_column(["M"] * 30 + ["m", "F"])[1].merged == {"M": ["m"]}


@pytest.mark.parametrize("cells", [["ab", "AB"] * 9, ["AA"] * 90 + ["Aa", "aa"], ["AABB", "AaBb", "aabb"]])
def test_case_may_tell_codes_apart(read_column, cells):
    values, column = read_column(cells)
    assert (values, column.merged) == (cells, {})


def test_genotypes_in_a_file():
    frame = load_table(DATA / "genotype.csv", Settings()).frame
    assert frame["genotype"].value_counts().to_dict() == {"AA": 100, "Aa": 115, "aa": 85}


def test_declared_categories_are_never_merged(read_column):
    cells = ["North", "North", "NORTH"]
    assert read_column(cells, categorical="x")[0] == read_column(cells, as_text=["x"])[0] == cells
    assert list(load_table(pd.DataFrame({"x": pd.Categorical(cells)}), Settings()).frame["x"]) == cells


@pytest.mark.parametrize("separator", [";", ", ", "|", "、"])
def test_lists(read_column, separator):
    answers = [items for n in (1, 2, 3) for items in combinations(["Go", "R", "SQL", "Visual Basic"], n)]
    values, column = read_column([separator.join(items) for items in answers])
    assert [tuple(split_items(cell, column.list_separator)) for cell in values] == answers


@pytest.mark.parametrize(
    "cells",
    [
        [f"{a}, {b}" for a, b in product(["James", "Smith", "Thomas"], ["James", "John", "Thomas"])],
        [f"{n} Elm St, {town}, TX" for n, town in product(range(9), ["Austin", "Waco"])] + ["Austin, TX"],
        [f"It came on day {n}, so we waited {n} hours, sadly" for n in range(20)],
    ],
)
def test_commas_do_not_make_a_list(read_column, cells):
    assert read_column(cells)[1].list_separator is None


def test_even_groups_are_filled_down(read_column):
    cells = [cell for label in "ABC" for cell in (label, "", "", "")]
    values, column = read_column(cells)
    assert (values, column.filled_down, column.blanks) == (list("AAAABBBBCCCC"), 9, 0)
    assert read_column(cells, as_text=["x"])[1].blanks == 9


def test_a_pivot_of_two_levels_is_filled_down(load):
    table = load("region,kind,y\nN,a,1\n,,2\n,b,3\n,,4\n,,5\n,,6\nS,a,7\n,,8\n")
    assert ("".join(table.frame["region"]), "".join(table.frame["kind"])) == ("NNNNNNSS", "aabbbbaa")


@pytest.mark.parametrize(
    "labels",
    [
        {0: "New Year", 19: "King", 47: "Presidents", 145: "Memorial", 184: "Independence"},
        {10: "a", 60: "b", 110: "c", 160: "d"},
        {0: "Sale", 50: "Fair", 100: "Sale", 150: "Fair"},
    ],
)
def test_a_sparse_column_is_not_filled(read_column, labels):
    cells = [labels.get(row) for row in range(200)]
    assert read_column(cells)[0] == cells


@pytest.mark.parametrize(
    ("file", "personal"),
    [("payroll.csv", "email"), ("sparse_email.csv", "email"), ("host_names.csv", "host_name")],
)
def test_personal_columns_in_files(file, personal):
    columns = load_table(DATA / file, Settings()).columns
    assert [name for name, column in columns.items() if column.is_personal] == [personal]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("x", NAMES),
        ("x", [", ".join(reversed(name.split())) for name in NAMES]),
        ("x", [a + b for a, b in product("王李张", ["伟", "芳", "秀英"])]),
        ("x", ["(212) 555-0147", "+44 20 7946 0958", "212-555-0100"]),
        ("x", MOBILES),
        ("Phone number", [5550147, 5550199]),
        ("x", ["12 Elm St", "9 Old Oak Road, Leeds", "Hauptstraße 5"]),
        ("x", ["078-05-1120", "219-09-9999"]),
        ("x", ["11010519491231002X", "440524188001010014"]),
    ],
)
def test_people_are_recognised(read_column, name, cells):
    assert read_column(cells, name=name)[1].is_personal


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("x", ["Charlotte", "Austin", "San Jose", "Boston", "Paris"]),
        ("name", ["Maruti Swift", "Skoda Rapid", "Honda City"]),
        ("brand", ["Ralph Lauren", "Hugo Boss", "Tom Ford"]),
        ("Owner", ["First Owner", "Second Owner"]),
        ("Invoice ID", ["750-67-8428", "226-31-3081"]),
        ("x", ["朝阳", "海淀", "黄浦", "徐汇", "金山", "静安", "长宁", "普陀"]),
        ("mobile", [0, 1, 1]),
        ("x", range(13_000_000_001, 13_000_000_050)),
        ("revenue", MOBILES),
    ],
)
def test_things_are_not_personal(read_column, name, cells):
    assert not read_column(cells, name=name)[1].is_personal


def test_no_record_quotes_a_personal_cell(read_column):
    column = read_column([*range(30), "ask ann@corp.test", "Ann Smith", "pending"])[1]
    assert column.strays == {"(personal)": [32, 33], "pending": [34]}
    assert read_column(["ann@corp.test", "ANN@corp.test"])[1] == Column("x", "text", is_personal=True)


def test_inspect_says_how_each_column_was_taken(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "160")
    frame = pd.DataFrame(
        {
            "region": ["N", None, "S", None],
            "when": ["2013 Q1", "2013 Q2"] * 2,
            "at": ["1:30 PM", "9:00 AM"] * 2,
            "lead": ["<5", "7.5", "20", ">90"],
            "use": ["20 kmpl", "17 km/kg"] * 2,
            "side": ["Left", "Left", "LEFT", "Right"],
            "who": ["ann@corp.test", "bo@corp.test"] * 2,
        }
    )
    show_table(load_table(frame, Settings()))
    shown = capsys.readouterr().out
    for said in (
        *("quarter", "time of day", "region: 2 blanks filled", "lead: 1 cell below a limit"),
        *("1 cell above a limit", "km/kg, kmpl", "'Left' also stands for 'LEFT'", "(personal)"),
    ):
        assert said in shown
    assert "corp.test" not in shown
