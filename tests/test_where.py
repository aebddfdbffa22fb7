"""Conditions, and the promise of every parser: any text gives a result or a ReportgenError."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reportgen import ReportgenError
from reportgen.questions.where import matching, spelled
from reportgen.settings import Settings
from reportgen.spec.formula import parse_formula
from reportgen.table import load_table
from samples import alarms, analyze, finding, page_text, sound

FRAME = pd.DataFrame(
    {
        "region": ["West", "East", "Food and drink", None, "New York", 'say "hi", (ok)'],
        "unit price ($)": [1500, 2.5, np.nan, -4, 0.2, 6],
        "cost": [1.0, 3, 2, 1, 0, 6],
        "day": pd.to_datetime(
            ["2023-12-31", "2024-01-01 18:00", "2024-03-31", None, "2024-04-01", "2025-01-01"],
            format="ISO8601",
        ),
        "is member": [True, False, True, False, False, True],
        "not paid": [1, 0, 0, 0, 0, 1],
    }
)
TABLE = load_table(FRAME, Settings.of())


@pytest.mark.parametrize(
    ("condition", "rows"),
    [
        ("region == West", [0]),
        ("REGION = 'west'", [0]),
        ("region != West", [1, 2, 3, 4, 5]),
        ("region == Food and drink and cost > 1", [2]),
        ("region is New York or region is blank", [3, 4]),
        ("region in (West, New York)", [0, 4]),
        ("region not in [West, 'East'] & cost<2", [3, 4]),
        ("unit price ($) >= 1,000", [0]),
        ("`unit price ($)` < 0 or unit price ($) == 20%", [3, 4]),
        ("unit price ($) is not blank and not (cost <= 1)", [1, 5]),
        ("unit price ($) > cost", [0, 4]),
        ("cost == 0 or cost == 1 and is member", [0, 4]),
        ("(cost == 0 or cost == 1) and is member", [0]),
        ("1 < cost <= 3", [1, 2]),
        ("cost between 2 and 3 and is member == no", [1]),
        ("cost in (0,6)", [4, 5]),
        ("not paid", [0, 5]),
        ("not not paid and not is member", [1, 3, 4]),
        ("day == 2024", [1, 2, 4]),
        ("day == 2024-Q1", [1, 2]),
        ("day <= 2024-01-01", [0, 1]),
        ("day > 2024-03", [4, 5]),
        ("day < 2024", [0]),
    ],
)
def test_a_condition_picks_its_rows(condition, rows):
    assert np.flatnonzero(matching(TABLE, condition)).tolist() == rows


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("regoin == West", "Did you mean 'region'"),
        ("region != Wset", "Did you mean 'West'"),
        ("region > West", "holds text"),
        ("cost > lots", "'lots' is not one"),
        ("day > 01/02/2024", "dates such as 2024-03-31"),
        ("cost >", "a value is missing"),
        ("(cost > 1", "')' is missing"),
        ("cost", "needs a comparison"),
        ("cost > 99", "No row meets"),
        ("__import__('os').getcwd() == 1", "no column '__import__'"),
        ("(" * 5000, "nested too deeply"),
    ],
    ids=lambda text: text[:20],
)
def test_a_wrong_condition_gets_one_message(condition, message):
    with pytest.raises(ReportgenError) as caught:
        matching(TABLE, condition)
    assert message in str(caught.value)


def test_any_level_can_be_spelled_back():
    for level in FRAME.region.dropna():
        assert list(matching(TABLE, spelled("region", "==", level))) == list(FRAME.region == level)


def texts(*words):
    signs = [
        *"()[],`'\"+-*/:^~.%<>=!&|",
        "<=",
        ">=",
        "==",
        "!=",
        "1",
        "0",
        "2.5",
        "1e999",
        "2024-13",
        "2024-02",
    ]
    pieces = st.lists(st.sampled_from([*words, *words, *signs]) | st.text(max_size=2), max_size=8)
    return st.builds(str.join, st.sampled_from(["", " "]), pieces)


def comparisons(columns, signs, values):
    return st.builds("{} {} {}".format, st.sampled_from(columns), st.sampled_from(signs), texts(*values))


seeded = settings(max_examples=200, derandomize=True, database=None, deadline=None)
WORDS = ("and", "or", "not", "in", "is", "blank", "between", "West", "yes", *FRAME)


@seeded
@given(texts(*WORDS) | comparisons(list(FRAME), ["==", "<", "in", "is", "between"], WORDS))
def test_any_condition_gives_rows_or_a_message(text):
    with suppress(ReportgenError):
        rows = matching(TABLE, text)
        assert rows.dtype == bool and rows.shape == (len(FRAME),) and rows.any()


@seeded
@given(texts("log(", "I(", "C(", "poly(", "spline(", "season(", "absorb(", "month", "**", *FRAME))
def test_any_formula_gives_terms_or_a_message(text):
    with suppress(ReportgenError):
        assert {part.column for term in parse_formula(text, TABLE).terms for part in term} <= set(FRAME)


@pytest.fixture(scope="module")
def typed():
    return analyze(sound(60, dated=True).assign(flag=np.arange(60) % 2), features="a,b,region,day,flag")


NAMES, VALUES = ["a", "region", "day", "flag", "y"], ("north", "where", "against", "and", "yes", "a", "b")


@seeded
@given(text=texts(*NAMES, *VALUES) | comparisons(NAMES, ["+", "-", "*", "/", "=", "<=", ">="], VALUES))
def test_any_scenario_gives_figures_or_a_message(typed, text):
    with suppress(ReportgenError):
        outcome = typed.what_if(text)
        assert outcome.low <= outcome.change <= outcome.high


def test_where_fits_only_its_rows_and_keeps_their_numbers():
    table = sound(200)
    part = table[(table.region != "west") & (table.a > -1)]
    outside = table.index.difference(part.index)[0]
    report = analyze(
        table, where="region != west and a > -1", refine=False, drop_rows=[part.index[0], outside]
    )
    pd.testing.assert_frame_equal(report.coefficients, analyze(part[1:], refine=False).coefficients)
    assert list(report.rows.index) == list(part.index[1:])
    data = report.to_dict()["data"]
    assert (data["rows_read"], data["rows_used"]) == (200, len(part) - 1)
    assert data["where"] == "region != west and a > -1" and data["where"] in page_text(report)


def test_the_plain_report_keeps_the_condition():
    report = analyze(sound(120), where="region != west")
    assert list(report.plain.rows.index) == list(report.rows.index)


def regions(name, share=1.0):
    rng = np.random.default_rng(0)
    table = pd.DataFrame([(r, 2000 + t) for r in "NSEW" for t in range(12)], columns=["region", "year"])
    table = table.assign(staff=rng.integers(10, 50, 48)).eval("y = 3 * staff")
    table["y"] += rng.integers(0, 30, 48)
    total = table.groupby("year", as_index=False)[["staff", "y"]].sum().assign(region=name)
    return pd.concat([table, total.assign(staff=total.staff * share, y=total.y * share)]).sort_values("year")


@pytest.mark.parametrize(("name", "share", "lang"), [("Great Britain", 1, "en"), ("全国", 1.3, "zh")])
def test_a_total_among_the_levels_is_a_warning_whose_remedy_works(name, share, lang):
    table = regions(name, share).reset_index(drop=True)
    found = finding(analyze(table, refine=False, lang=lang, where="year > 2000"), "data.total")
    assert (found.status, found.columns, found.facts["level"]) == ("warning", ["region"], name)
    assert name in found.message and "--where" in found.message
    again = analyze(table, refine=False, where=found.facts["remedy"]["value"])
    assert len(again.rows) == 44 and not alarms(again, "data.total")


def test_a_merely_large_level_is_no_total():
    assert finding(analyze(regions("London", 0.9), refine=False), "data.total").status == "passed"
