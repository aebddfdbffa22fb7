"""The search as a whole: awkward tables, declared columns, many columns, many rows."""

import numpy as np
import pandas as pd
import pytest

from reportgen.leaks import find_leaks


def table_of(seed=0, rows=300, columns=4):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.lognormal(3, 0.6, (rows, columns)).round(2)).add_prefix("x")
    return table.assign(y=(table.x0 + rng.lognormal(4, 0.5, rows)).round(2)), rng


def search(table, **options):
    return find_leaks(table, "y", list(table), **options)


def accused(table, **options):
    leaks = search(table, **options)
    return {name for leak in leaks if leak.strength != "dominant" for name in leak.suspects}


def test_the_search_goes_on_until_the_rest_is_clean():
    table, rng = table_of()
    first = (table.y * rng.uniform(0.2, 0.8, len(table))).round(2)
    table = table.assign(
        log=np.log(table.y), big=(table.y > 80) * 1.0, p=first, q=table.y - first, rate=table.y / table.x1
    )
    assert sorted(leak.suspects for leak in search(table)) == [["big"], ["log"], ["p", "q"], ["rate"]]


def test_a_known_column_is_an_input_but_never_a_suspect():
    table, _ = table_of()
    table["y"] = table.x1 + table.x2
    (leak,) = search(table, known=["x1"])
    assert (leak.suspects, leak.inputs) == (["x2"], ["x1"])
    assert leak.formula == ["", "y", " = ", "x1", " + ", "x2"]
    assert search(table, known=["x1", "x2"]) == []


def test_a_known_relation_hides_no_other():
    table, _ = table_of()
    table["y"] = table.x1 + table.x2
    table = table.assign(copy=table.y, rate=(table.y / table.x3).round(5))
    assert accused(table, known=["x1", "x2", "copy"]) == {"rate"}


def test_only_candidates_are_searched():
    table, _ = table_of()
    assert find_leaks(table.assign(copy=table.y), "y", ["x0", "x1"]) == []


def test_a_counter_on_a_sorted_table_is_no_leak_but_a_rank_is():
    table, _ = table_of()
    table = table.assign(y=table.y.round()).sort_values("y", ascending=False, ignore_index=True)
    table = table.assign(counter=table.index + 1.0, rank=table.y.rank(ascending=False, method="min"))
    table = table.assign(top=(table.y > 90) * 1.0, percentile=table.y.rank(pct=True).round(2))
    assert accused(table) == {"rank", "top", "percentile"}


@pytest.mark.parametrize("seed", range(5))
def test_series_that_only_share_a_trend_are_spared(seed):
    rng = np.random.default_rng(seed)
    growing = pd.DataFrame(rng.uniform(0.5, 1.5, (120, 3)).cumsum(axis=0).round(2), columns=["y", "a", "b"])
    table = growing.assign(year=1900.0 + growing.index, after_war=(growing.index > 45) * 1.0)
    assert accused(table, time="year") == set()
    assert accused(table.assign(root=table.y**0.5), time="year") == {"root"}


@pytest.mark.parametrize("seed", range(5))
def test_yesterday_and_the_opening_price_are_no_copies_of_a_random_walk(seed):
    rng = np.random.default_rng(seed)
    y = pd.Series(500 + rng.normal(0.3, 1, 2000).cumsum())
    table = pd.DataFrame({"y": y, "lag": y.shift(1), "open": y.shift(1) + rng.normal(0, 0.2, 2000)})
    assert accused(table) == set()
    assert accused(table.assign(tomorrow=y.shift(-1))) == {"tomorrow"}


def test_the_lag_of_a_long_rising_series_is_no_copy():
    y = pd.Series(np.random.default_rng(0).uniform(0.5, 1.5, 30_000).cumsum())
    assert search(pd.DataFrame({"y": y, "lag": y.shift(1)})) == []


def test_a_short_panel_is_read_within_its_groups():
    table, rng = table_of(rows=1500)
    table = table.assign(firm=table.index // 5 * 1.0, year=2000.0 + table.index % 5)
    firms = table.groupby("firm").y
    table = table.assign(last=firms.shift(1), next=firms.shift(-1), total=firms.cumsum())
    leaks = search(table.sample(frac=1, random_state=rng, ignore_index=True), time="year")
    assert [(leak.suspects, leak.inputs) for leak in leaks] == [(["next"], ["firm"]), (["total"], ["firm"])]
    assert leaks[0].facts["steps"] == 1


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("rows", [150, 2000])
@pytest.mark.parametrize(
    ("expression", "parts"),
    [
        ("x7 + x120 + x200 - x299 + x55", {"x7", "x120", "x200", "x299", "x55"}),
        ("x17 * x230", {"x17", "x230"}),
        ("x17 * x230 - x101", {"x17", "x230", "x101"}),
        ("x40 / (x40 + x280)", {"x40", "x280"}),
    ],
)
def test_parts_are_found_among_300_columns(expression, parts, rows, seed):
    table, _ = table_of(seed, rows, columns=300)
    assert accused(table.assign(y=table.eval(expression).round(4))) == parts


@pytest.mark.parametrize("seed", range(3))
def test_a_thin_margin_between_large_parts_is_found(seed):
    table, _ = table_of(seed, 1200, columns=300)
    table = table.assign(x1=100 * table.x1, x2=100 * table.x2)
    assert accused(table.assign(revenue=table.y + table.x1 + table.x2)) == {"revenue", "x1", "x2"}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("blank_means_zero", [False, True])
def test_blank_parts_do_not_hide_a_sum(blank_means_zero, seed):
    table, rng = table_of(seed, columns=6)
    parts = table[["x1", "x2", "x3"]]
    holed = parts.mask(rng.random(parts.shape) < (0.6 if blank_means_zero else 0.25))
    table = table.assign(**holed, y=(holed if blank_means_zero else parts).sum(axis=1))
    assert accused(table) == set(parts)


def test_a_duration_is_the_difference_of_two_dates():
    table, rng = table_of()
    table["start"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(10**6, size=300), "min")
    table["end"] = table.start + pd.to_timedelta(table.y, "h")
    assert "".join(search(table)[0].formula) == "y = 24 × (end − start)"


def test_whole_parts_with_one_absent_are_close():
    table, rng = table_of()
    table["toll"] = table.x3 * (rng.random(300) < 0.06)
    (leak,) = search(table.assign(y=table.x1 + table.x2 + table.toll + rng.choice([0.5, 1, 3, 4], 300)))
    assert (leak.suspects, leak.strength, leak.facts["exact"]) == (["x1", "x2", "toll"], "close", False)


@pytest.mark.parametrize("seed", range(10))
def test_a_tight_fit_is_honest_until_it_is_exact(seed):
    table, rng = table_of(seed, rows=int(20 * 1.6**seed), columns=6)
    signal = table.drop(columns="y") @ rng.uniform(1.5, 9, 6)
    assert accused(table.assign(y=signal + rng.normal(0, 0.03 * signal.std(), len(table)))) == set()
    assert len(accused(table.assign(y=signal))) == 6


def test_a_small_calibration_is_only_dominant():
    rng = np.random.default_rng(0)
    dose = rng.uniform(0, 1000, 36).round(1)
    (leak,) = search(pd.DataFrame({"dose": dose, "y": (dose + rng.normal(0, 9, 36)).round(1)}))
    assert (leak.kind, leak.strength, leak.suspects) == ("dominant", "dominant", ["dose"])


def test_groups_that_lie_far_apart_are_not_bands():
    rng = np.random.default_rng(0)
    species = rng.integers(3, size=200)
    table = pd.DataFrame({"species": pd.Categorical(species.astype(str)), "y": rng.normal(12 * species)})
    assert [leak.kind for leak in search(table)] == ["dominant"]


@pytest.mark.parametrize("seed", range(5))
def test_a_target_encoding_is_close_but_a_trait_of_the_group_is_honest(seed):
    table, rng = table_of(seed, rows=900)
    shop = rng.integers(60, size=900)
    table = table.assign(shop=shop * 1.0, size=rng.uniform(50, 900, 60).round(1)[shop])
    table["y"] += table["size"]
    assert accused(table) == set()
    table["y"] -= table["size"]
    shops = table.groupby("shop").y
    table["code"] = (shops.transform("sum") + 5 * table.y.mean()) / (shops.transform("size") + 5)
    (leak,) = search(table)
    assert (leak.kind, leak.strength, leak.suspects, leak.inputs) == (
        "group_average",
        "close",
        ["code"],
        ["shop"],
    )


def test_a_flag_reports_its_threshold():
    table, _ = table_of()
    assert search(table.assign(high=(table.y >= 100) * 1.0))[0].facts["threshold"] == 100


def test_a_leak_seen_in_the_sample_is_measured_on_all_rows():
    table, rng = table_of(rows=60_000)
    wrong = rng.random(len(table)) < 0.03
    table["customer"] = rng.integers(20_000, size=len(table)) * 1.0
    table["average"] = table.groupby("customer").y.transform("mean").round(2)
    table["rare"] = table.y.where(rng.random(len(table)) < 0.002)
    table["rest"] = table.y - table.x1 + 50 * wrong
    found = {leak.kind: leak for leak in search(table)}
    assert (found["formula"].rows, found["formula"].share) == (60_000, pytest.approx(1 - wrong.mean()))
    assert (found["group_average"].inputs, found["copy"].suspects) == (["customer"], ["rare"])


@pytest.mark.parametrize("seed", range(4))
def test_units_names_and_order_change_nothing(seed):
    table, rng = table_of(seed)
    table = table.assign(rest=table.y - table.x1, band=pd.qcut(table.y, 3, labels=list("bca")))
    moved = table.assign(y=table.y * 1e9, x1=table.x1 * 1e-6).iloc[rng.permutation(300), ::-1]
    assert accused(table) == accused(moved.reset_index(drop=True)) == {"rest", "x1", "band"}


def awkward_column(rng, rows):
    numbers = [
        rng.normal(size=rows),
        2e14 + rng.integers(1000, size=rows),
        rng.lognormal(0, 4, rows) * (rng.random(rows) < 0.3),
        rng.integers(3, size=rows) * 1.0,
        np.full(rows, 7.0),
        np.where(rng.random(rows) < 0.1, np.inf, rng.normal(size=rows)),
        rng.normal(size=rows) * 1e-200,
        rng.normal(size=rows) * 1e200,
    ]
    others = [
        pd.Categorical(rng.choice(list("abc"), rows)),
        pd.array(rng.random(rows) < 0.5, dtype="boolean"),
        pd.Timestamp("2020") + pd.to_timedelta(rng.integers(50, size=rows), "D"),
    ]
    blanks = rng.random(rows) < rng.choice([0, 0, 0.2, 0.95, 1])
    return [pd.Series(values).mask(blanks) for values in numbers + others], len(numbers)


@pytest.mark.parametrize("seed", range(60))
@pytest.mark.parametrize("yes_no", [False, True])
def test_unrelated_awkward_columns_raise_nothing_and_stay_untouched(yes_no, seed):
    rng = np.random.default_rng(seed)
    rows = int(rng.choice([0, 1, 9, 30, 200, 1500]))
    table = pd.DataFrame()
    for name in ["y", "a", "b", "c", "d", "e", "f"][: rng.integers(1, 8)]:
        kinds, numbers = awkward_column(rng, rows)
        table[name] = kinds[rng.integers(numbers if name in "ya" else len(kinds))]
    if yes_no:
        table["y"] = table.y.where(table.y.isna(), 1.0 * (rng.random(rows) < rng.choice([0.01, 0.4])))
    before = table.copy()
    options = {"time": "a", "group": "b"} if seed % 2 and "b" in table else {}
    assert accused(table, **options) == set()
    pd.testing.assert_frame_equal(table, before)
