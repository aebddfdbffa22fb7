"""Ordinary columns are taken for what they mean, and get their true effects."""

import numpy as np
import pandas as pd
import pytest

import reportgen
from planted import DATA, assert_effect, column, driver, kept, reasons
from samples import alarms, analyze, finding, noise, sound

RNG = np.random.default_rng(7)
STEPS = np.arange(48)
PERIODS = {
    "quarter": {"when": [f"{2010 + i // 4} Q{i % 4 + 1}" for i in STEPS]},
    "fiscal quarter": {"when": [f"Q{i % 4 + 1} FY{10 + i // 4}" for i in STEPS]},
    "week": {"when": [f"2021-W{i + 1:02}" for i in STEPS]},
    "fiscal year": {"when": [f"FY{1970 + i}" for i in STEPS]},
    "202101": {"month": 202_101 + 100 * (STEPS // 12) + STEPS % 12},
    "year": {"year": 1970 + STEPS},
    "week number": {"week": STEPS + 1},
    "period": {"period": STEPS + 1},
    "year and month": {"year": 2020 + STEPS // 12, "month": STEPS % 12 + 1},
}


def of_file(name, target="y", **options):
    return reportgen.analyze(DATA / name, target=target, **options)


def with_effect(name, cells, effect):
    return sound().assign(**{name: cells}, y=lambda t: t.y + effect)


@pytest.mark.parametrize("spelling", PERIODS)
def test_every_spelling_of_a_period_is_time(spelling):
    table = pd.DataFrame(
        PERIODS[spelling] | {"a": STEPS + 3 * noise(48, 1), "y": 90 + STEPS + 3 * noise(48, 2)}
    )
    report = analyze(table)
    assert report.results.data.time == "-".join(PERIODS[spelling])
    assert report.results.accuracy.split == "time" and not driver(report, "a").is_clear
    named = analyze(table, time=",".join(PERIODS[spelling]), refine=False)
    assert named.results.data.time == report.results.data.time
    np.testing.assert_allclose(report.model.predict(table).prediction, report.rows.fitted)


@pytest.mark.parametrize(
    "spell",
    [
        lambda m: f"{m // 60}:{m % 60:02}:00",
        lambda m: f"{m // 60}h {m % 60}m",
        lambda m: pd.Timedelta(minutes=m),
    ],
    ids=["clock", "units", "timedelta"],
)
def test_a_duration_is_a_number_and_can_be_the_target(spell):
    minutes = np.arange(400) * 37 % 300 + 20
    table = with_effect("took", list(map(spell, minutes.tolist())), minutes / 20)
    report = analyze(table)
    assert column(report, "took").unit == "h"
    assert_effect(report, {"took": "+1"}, 3, within=0.15)
    assert reportgen.analyze(table, target="took", refine=False).results.outcome.mean == pytest.approx(
        minutes.mean() / 60
    )


@pytest.mark.parametrize(("mark", "size"), [("K", 1000), ("万", 10_000)])
def test_magnitudes_are_multiplied_out(mark, size):
    fans = np.arange(400) * 37 % 60 * size // 10
    cells = [f"{n / size:g}{mark}" if n >= size else str(n) for n in fans]
    assert_effect(analyze(with_effect("fans", cells, fans / size)), {"fans": f"+{size}"}, 1, within=0.1)


def test_two_units_that_cannot_be_converted_cost_no_row():
    mileage, is_gas = np.arange(400) * 7 % 15 + 10, np.arange(400) % 8 == 0
    cells = [f"{n} {'km/kg' if gas else 'kmpl'}" for n, gas in zip(mileage, is_gas, strict=True)]
    table = with_effect("mileage", cells, mileage / 2 + 4 * is_gas)
    report = analyze(table)
    assert report.results.data.rows_used == 400 and driver(report, "mileage unit").is_clear
    assert_effect(report, {"mileage": "+1"}, 0.5, within=0.05)
    assert report.model.predict(table[:1]).prediction.item() == pytest.approx(report.rows.fitted[0])


@pytest.mark.parametrize("name", ["plz", "x7", "区域"])
def test_a_code_is_known_by_its_values(name):
    place = np.arange(400) * 7 % 25
    report = analyze(with_effect(name, 10_115 + 131 * place, 4 * noise(25)[place]))
    assert reasons(report)[name] in ("code", "absorbed") and report.results.accuracy.expected.rmse < 1.2


def test_and_so_is_a_count():
    assert reasons(of_file("lines_of_code.csv"))["lines_of_code"] == "number"
    count = np.arange(400) * 7 % 40
    assert reasons(analyze(with_effect("item", count, count / 3)))["item"] == "number"


def test_a_list_in_a_cell_is_a_flag_for_each_item():
    has = pd.DataFrame(RNG.random((400, 5)) < 0.5, columns=["Go", "Java", "Python", "Rust", "SQL"])
    table = with_effect("uses", [";".join(has.columns[row]) for row in has.to_numpy()], 3 * has.Rust)
    report = analyze(table)
    assert reasons(report)["uses"] == "list" and not driver(report, "uses: Go").is_clear
    assert_effect(report, {"uses: Rust": 1}, 3, within=0.3, against={"uses: Rust": 0})
    np.testing.assert_allclose(report.model.predict(table).prediction, report.rows.fitted)


def test_a_pivot_tables_labels_are_filled_down():
    table = sound().sort_values("region", ignore_index=True)[["region", "a", "b", "c", "y"]]
    report = analyze(table.assign(region=table.region.mask(table.region.duplicated())))
    assert column(report, "region").filled_down == 396
    pd.testing.assert_frame_equal(report.coefficients, analyze(table).coefficients)


def test_a_mostly_blank_number_is_kept():
    spend = np.where(np.arange(400) % 5, np.nan, 10 + 3 * noise())
    report = analyze(with_effect("spend", spend, np.nan_to_num(spend)))
    assert report.coefficients.estimate["spend"] == pytest.approx(1, abs=0.12)
    assert report.results.data.rows_used == 400 and report.results.accuracy.expected.rmse < 1.15


def test_a_segment_of_blanks_is_kept_or_named():
    table = pd.read_csv(DATA / "outlet_lost.csv")
    [lost] = set(table.outlet) - set(table.dropna().outlet)
    assert of_file("outlet_lost.csv", "sales").results.data.rows_used == len(table)
    found = finding(of_file("outlet_lost.csv", "sales", blanks="drop"), "data.blanks")
    assert found.is_alarm and repr(lost) in repr(found.facts)


def test_two_digit_years_of_birth_stay_in_one_century():
    born = pd.Timestamp("1950-01-13") + pd.to_timedelta(RNG.permutation(400) * 40, "D")
    report = analyze(with_effect("born", born.strftime("%d/%m/%y"), (born.year - 1950) / 5))
    assert_effect(report, {"born": "1990-01-01"}, 6, within=0.5, against={"born": "1960-01-01"})


def test_an_impossible_date_is_a_blank_that_a_finding_names():
    report = of_file("date9999.csv")
    assert report.results.data.period[1].year < 2100 and report.results.data.rows_used == 300
    assert any("9999-12-31" in repr(own.facts) for own in report.findings if own.is_raised)


def test_no_curve_goes_through_a_no_answer_code():
    report = of_file("no_answer_9.csv")
    assert finding(report, "data.placeholder").columns == ["service"] and "data.placeholder" in alarms(report)
    assert not any("service" in step for step in kept(report))


def test_values_below_a_limit_are_kept_as_the_lowest():
    report = of_file("below_limit.csv")
    assert report.results.data.rows_used == 300
    assert report.what_if({"a": "+1"}).change == pytest.approx(0.6, abs=0.04)


def test_junk_in_unused_rows_leaves_a_number_a_number():
    report = of_file("junk_in_unused_rows.csv", "price")
    assert reasons(report)["year"] == "number" and driver(report, "year").is_clear


def test_levels_that_differ_in_case_alone_can_be_meant():
    report = of_file("genotype.csv")
    assert set(column(report, "genotype").levels) == {"AA", "Aa", "aa"}
    rows = pd.DataFrame({"a": 0, "b": 0, "genotype": ["AA", "Aa", "aa"]})
    assert report.model.predict(rows).prediction.nunique() == 3


def test_the_group_is_an_entity_or_none():
    assert of_file("host_names.csv", "price").results.data.group == "host_id"
    torque = [f"{100 + i % 130}Nm@ {1500 + i % 130 * 10}rpm" for i in range(400)]
    assert analyze(sound().assign(torque=torque)).results.data.group is None


@pytest.mark.parametrize("refine", [True, False])
def test_a_total_that_differs_from_its_parts_by_rounding_is_their_sum(refine):
    table = sound().assign(a=lambda t: 100 * t.a + 900, b=lambda t: 100 * t.b + 500)
    table = table.assign(total=(table.a + table.b).round(), a=table.a.round(), b=table.b.round())
    report = analyze(table, refine=refine)
    assert len({"a", "b", "total"} & set(report.coefficients.index)) == 2
    assert set(finding(report, "collinearity.exact").columns) == {"a", "b", "total"}


def test_an_identifier_with_letters_has_no_units():
    ids = [f"{1000 + 7 * i}-{''.join(RNG.choice(list('EURKSGM'), 5))}" for i in range(400)]
    report = analyze(sound().assign(customer=ids))
    assert reasons(report)["customer"] == "identifier" and not alarms(report)


@pytest.mark.parametrize("refine", [True, False])
def test_values_near_the_smallest_float_give_the_usual_report(refine):
    tiny, usual = (
        of_file("tiny.csv", refine=refine),
        analyze(pd.read_csv(DATA / "tiny.csv") * 1e200, refine=refine),
    )
    np.testing.assert_allclose(tiny.coefficients.std_error[1:], usual.coefficients.std_error[1:], rtol=1e-6)
    assert tiny.accuracy.rmse["test"] * 1e200 == pytest.approx(usual.accuracy.rmse["test"])
    assert tiny.verdict == usual.verdict and "</html>" in tiny.to_html()
    ranges = [own.model.predict({"a": 0, "b": 0}).prediction_high.item() for own in (tiny, usual)]
    assert ranges[0] * 1e200 == pytest.approx(ranges[1])
