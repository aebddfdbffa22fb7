"""The layouts of JSON, and its dates."""

import json
import warnings

import pandas as pd
import pytest

from reportgen import ReportgenError, read_table

SALES = pd.DataFrame(
    {
        "sold": pd.date_range("2025-01-30", periods=3).as_unit("us"),
        "region": ["North", "South", "North"],
        "price": [2.5, None, 4.5],
        "sales": [100, 250, 130],
    }
)
NAMED_LAYOUTS = ["records", "split", "index", "columns", "table"]


def to_json(frame, orient, **options):
    with warnings.catch_warnings(action="ignore"):  # pandas means to stop writing dates as numbers
        return frame.to_json(orient=orient, **options)


@pytest.mark.parametrize("indent", [0, 2])
@pytest.mark.parametrize("orient", NAMED_LAYOUTS)
def test_every_layout_of_pandas(load, orient, indent):
    table = load(to_json(SALES, orient, indent=indent), "a.json")
    pd.testing.assert_frame_equal(table.frame, read_table(SALES))
    assert table.rows.tolist() == [1, 2, 3]


@pytest.mark.parametrize("orient", ["split", "index", "columns", "table"])
def test_row_labels_are_kept_unless_they_are_numbers(load, orient):
    dated = load(to_json(SALES.set_index("sold").rename_axis(None), orient), "a.json").frame
    assert dated.iloc[:, 0].tolist() == SALES["sold"].tolist()
    named = load(to_json(SALES.set_axis(["a", "b", "c"]), orient), "a.json").frame
    assert named["index"].tolist() == ["a", "b", "c"]
    assert list(load(to_json(SALES.set_axis([3, 7, 9]), orient), "a.json").frame) == list(SALES)


def test_bare_rows(load):
    assert load(to_json(SALES, "values"), "a.json").frame["column_4"].tolist() == [100, 250, 130]
    assert load('[["x", "y"], ["1", "2"], ["3", "5"]]', "a.json").frame["y"].tolist() == [2, 5]


@pytest.mark.parametrize(
    "document", [{"count": 2, "results": [{"x": 1, "y": 2}, {"x": 3, "y": 5}]}, {"x": [1, 3], "y": [2, 5]}]
)
def test_other_layouts(load, document):
    assert load(json.dumps(document), "a.json").frame.to_dict("list") == {"x": [1, 3], "y": [2, 5]}


def test_saved_files(data):
    assert read_table(data / "pandas_split.json").shape == (400, 3)
    assert read_table(data / "epoch_dates.jsonl")["date"][1] == pd.Timestamp("2024-01-01")


@pytest.mark.parametrize("per_second", [1, 10**3, 10**6, 10**9])
def test_ticks_are_dates_only_when_named_so_or_on_whole_days(load, per_second):
    ticks = 1_704_100_000 * per_second
    frame = load(json.dumps([{"created_at": ticks, "revenue": ticks}, {}]), "a.json").frame
    assert frame["created_at"][0] == pd.Timestamp("2024-01-01 09:06:40")
    assert frame["revenue"].dtype.kind != "M"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"a": 1}\n\n{"a": \n', "Row 3"),
        ("12", "no table"),
        ('{"a": [{"x": 1}], "b": [{"y": 2}]}', "no table"),
    ],
)
def test_json_that_is_no_table(load, text, message):
    with pytest.raises(ReportgenError, match=message):
        load(text, "a.json")
