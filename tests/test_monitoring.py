"""Monitoring: does it notice a failed model, spare a sound one, and say why?"""

import json
import re

import numpy as np
import pandas as pd
import pytest
from scipy import special

import reportgen
from reportgen import ReportgenError
from samples import ROOT, alarms, analyze, finding, page_text, pdf_pages, sound

LANGUAGES = pytest.mark.parametrize("lang", ["en", "zh"])
FORMAT_1 = ROOT / "tests/data/format_1"


@pytest.fixture(scope="module")
def model():
    return analyze(sound(1000, dated=True), features="a,b,c,region").model


@pytest.fixture(scope="module")
def shops():
    """Weekly sales of 30 shops. A price index only ever rises, and all shops share each week's luck."""
    rng = np.random.default_rng(3)
    week, shop = np.repeat(np.arange(108), 30), np.tile(np.arange(30), 108)
    table = pd.DataFrame(
        {
            "day": pd.Timestamp("2024-01-05") + pd.to_timedelta(7 * week, unit="D"),
            "shop": [f"shop {number}" for number in shop],
            "cpi": 100 + week / 10 + rng.normal(0, 0.2, len(week)),
            "ads": rng.normal(size=len(week)),
        }
    )
    logs = rng.normal(7, 0.5, 30)[shop] + rng.normal(0, 0.03, 108)[week] + 0.1 * table.ads + 0.02 * table.cpi
    table["y"] = np.exp(logs + rng.normal(0, 0.05, len(week)))
    return analyze(table[week < 104], formula="log(y) ~ cpi + ads + absorb(shop)").model, table[week >= 104]


def later(days=40, per_day=25, seed=5):
    table = sound(days * per_day, seed)
    return table.assign(day=pd.date_range("2027-01-01", periods=days).repeat(per_day))


def noisier(table, rows=True, seed=1):
    """With misses twice their usual size."""
    return table.assign(y=table.y + rows * np.random.default_rng(seed).normal(0, 3**0.5, len(table)))


def churn(rows, seed, slope=1.5, base=-1.5):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(rows, 2)), columns=["a", "b"])
    return table.assign(
        y=np.where(rng.random(rows) < special.expit(base + slope * table.a), "left", "stayed")
    )


def shows_headline(report):
    return all(part in page_text(report) for part in re.split(r"\. |。", report.headline))


def case(report, check="drift.accuracy"):
    return finding(report, check).facts["case"]


def test_fresh_rows_from_the_same_source_raise_no_warning(model):
    warned = [alarms(model.monitor(later(30, [1, 4, 20][seed % 3], seed + 10))) for seed in range(60)]
    assert sum(map(bool, warned)) <= 1


def test_heavy_tails_alone_raise_no_warning():
    def claims(rows, seed):
        table = sound(rows, seed)
        return table.assign(y=np.exp(table.a / 2 + np.random.default_rng(seed + 500).normal(0, 1.5, rows)))

    models = [analyze(claims(200, seed), features="a,b").model for seed in range(6)]
    assert not any(alarms(model.monitor(claims(50, 100 + seed))) for model in models for seed in range(6))


def test_doubled_misses_are_noticed_with_one_row_a_day(model):
    reports = [model.monitor(noisier(later(60, 1, seed), seed=seed + 50)) for seed in range(20)]
    assert sum("drift.accuracy" in alarms(report) for report in reports) >= 19


@pytest.mark.parametrize("per_day", [1, 20])
@pytest.mark.parametrize("days", [28, 30, 31, 45])
def test_a_failure_on_every_weekday_is_no_spike(model, per_day, days):
    table = later(days, per_day)
    is_wrong = (table.day.dt.day_of_week < 5) & (table.day < "2027-01-29")
    report = model.monitor(table.assign(y=table.y.mask(is_wrong, 10 * table.y)))
    assert (case(report), report.to_dict()["retrain"]) == ("recurring", True)


@LANGUAGES
@pytest.mark.parametrize(
    ("days", "shift", "options", "expected", "verdict"),
    [
        (range(33, 40), 4, {}, "retrain", "caution"),
        (range(37, 40), 4, {}, "running", "caution"),
        (range(37, 40), 4, {"retrain_periods": 3}, "retrain", "caution"),
        (range(33, 40), 4, {"retrain_ratio": 9, "ignore": "drift.bias"}, "holds", "sound"),
        (range(20, 23), 4, {}, "spike", "sound"),
        (range(5, 15), 4, {}, "recovered", "sound"),
        (range(2, 22), 4, {}, "large", "caution"),
        (range(20, 22), 400, {}, "large", "caution"),
        (range(3, 30, 7), 4, {}, "recurring", "caution"),
    ],
)
def test_only_a_rise_that_has_ended_is_a_note(model, days, shift, options, expected, verdict, lang):
    table = later().assign(y=lambda t: t.y + shift * (t.index // 25).isin(days))
    report = model.monitor(table, lang=lang, **options)
    assert (case(report), report.verdict) == (expected, verdict)
    assert report.to_dict()["retrain"] == (expected in ("retrain", "recurring"))
    is_excused = ("holiday" if lang == "en" else "节假日") in finding(report, "drift.accuracy").message
    assert is_excused == (expected in ("spike", "recovered"))
    assert shows_headline(report)


def test_the_worst_days_of_a_general_rise_are_no_spike(model):
    table = later(60, 1)
    misses = np.where((table.index >= 20) & (table.index < 24), 8, np.tile([2.2, -0.5], 30))
    assert case(model.monitor(table.assign(y=model.predict(table).prediction + misses))) in (
        "retrain",
        "large",
    )


def test_seven_periods_in_a_row_are_still_a_trigger(model):
    table = later(30, 1)
    misses = np.where(table.index >= 23, 1.4 * (-1) ** table.index, 0.5 * (-1) ** table.index)
    assert case(model.monitor(table.assign(y=model.predict(table).prediction + misses))) == "retrain"


def test_a_slight_lean_is_a_warning_only_if_it_matters():
    model, table = analyze(sound(20_000), features="a,b,c,region").model, sound(5000, 1)
    leans = [finding(model.monitor(table.assign(y=table.y + by)), "drift.bias") for by in (0, 0.12, 0.5)]
    assert [lean.status for lean in leans] == ["passed", "note", "warning"]


def test_a_good_month_needs_no_action_though_the_calendar_moved(shops):
    model, month = shops
    for report in (model.monitor(month), model.monitor(month.drop(columns="y"))):
        assert report.verdict == "sound"
        assert report.drift.set_index("column").loc["cpi", ["status", "follows_time"]].tolist() == [
            "note",
            True,
        ]
    assert alarms(model.monitor(month.drop(columns="y").assign(cpi=month.cpi * 10))) == ["drift.predictor"]


@pytest.mark.parametrize(("lang", "words"), [("en", "{}% below expectation"), ("zh", "比预期低{}%")])
def test_a_bad_month_says_so_in_its_headline(shops, lang, words):
    model, month = shops
    report = model.monitor(month.assign(y=0.7 * month.y), lang=lang)
    outcome, predicted = report.to_dict()["outcome"], model.predict(month)
    assert outcome["actual_total"] == pytest.approx(0.7 * month.y.sum())
    assert outcome["expected_total"] == pytest.approx(predicted.prediction.sum())
    inside = (0.7 * month.y).between(predicted.prediction_low, predicted.prediction_high)
    assert outcome["within_range"] == inside.mean()
    assert outcome["share"] == pytest.approx(-0.3, abs=0.03) and len(report.periods) == 4
    assert words.format(round(-100 * outcome["share"])) in report.headline
    assert "drift.predictor" not in alarms(report) and not report.to_dict()["segments"][0]["is_uneven"]


def test_larger_predictions_may_miss_by_more(shops):
    model, month = shops
    largest = month.groupby("shop").y.mean().nlargest(4).index
    report = model.monitor(month[month.shop.isin(largest)])
    assert report.to_dict()["accuracy"]["now"]["mae"] > 1.5 * model.saved.baseline.mae
    assert case(report) == "holds"


def test_new_groups_are_drift(shops):
    model, month = shops
    found = finding(
        model.monitor(month.drop(columns="y").replace({"shop": "shop 1.*"}, "new", regex=True)),
        "drift.predictor",
    )
    assert (found.status, found.columns, found.facts["new_levels"]) == ("warning", ["shop"], ["new"])


def test_the_gap_is_traced_to_its_segment(model):
    report = model.monitor(later().assign(y=lambda t: t.y - 5 * (t.region == "west")))
    first = report.segments.iloc[0]
    assert (first.column, first.level) == ("region", "west")
    assert first.actual - first.expected == pytest.approx(-5, abs=0.3)
    outcome, own = report.to_dict()["outcome"], report.segments.query("column == 'region'")
    assert own.total_gap.sum() == pytest.approx(outcome["actual_total"] - outcome["expected_total"])


def test_the_change_is_shared_out_among_drivers_and_the_unexplained(model):
    report = model.monitor(later().assign(a=lambda t: t.a + 1, y=lambda t: t.y + 2 - 3))
    change = report.to_dict()["change"]
    assert report.change.column[0] == "a" and report.change.amount[0] == pytest.approx(2, abs=0.25)
    assert change["unexplained"] == pytest.approx(-3, abs=0.15) and change["together"] == pytest.approx(
        0, abs=1e-9
    )
    assert change["before"] + report.change.amount.sum() + change["unexplained"] == pytest.approx(
        change["now"]
    )


def test_a_logged_model_shares_out_its_change_in_the_targets_units(shops):
    model, month = shops
    report = model.monitor(month.assign(ads=month.ads + 2).drop(columns="y"))
    change = report.to_dict()["change"]
    assert report.change.column[0] == "ads" and change["unexplained"] is None
    assert abs(change["together"]) < 0.05 * (change["now"] - change["before"])


@LANGUAGES
def test_a_refit_names_the_effects_that_changed(model, lang):
    report = model.monitor(later().assign(y=lambda t: t.y - 2 * t.b), lang=lang)
    assert finding(report, "drift.effects").columns == ["b"]
    first = report.effects.iloc[0]
    assert first.now / (first.high - first.low) == pytest.approx(-1, abs=0.1)
    assert first.before / (first.high - first.low) == pytest.approx(model.coefficients["b"])


def test_psi_follows_its_definition(model):
    facts = finding(model.monitor(later().assign(a=lambda t: t.a + 0.5)), "drift.predictor").facts
    before, now = np.array(facts["before"][:-1]), np.array(facts["now"][:-1])
    np.testing.assert_allclose(before, 0.1, atol=0.002)
    assert facts["psi"] == pytest.approx(np.sum((now - before) * np.log(now / before)))


@LANGUAGES
@pytest.mark.parametrize(
    ("column", "change"),
    [
        ("a", lambda t: t.a + 1),
        ("b", lambda t: t.b.mask(t.a > 0.5)),
        ("region", lambda t: t.region.mask(t.a > 0.5, "mars")),
    ],
)
def test_without_outcomes_a_shift_blanks_and_new_levels_are_warnings(model, column, change, lang):
    report = model.monitor(later().assign(**{column: change}).drop(columns="y"), lang=lang)
    found = finding(report, "drift.predictor")
    assert (found.status, found.columns) == ("warning", [column])
    assert (
        finding(report, "drift.accuracy").status == "not_run" and f"drift.predictor:{column}" in report.charts
    )
    assert shows_headline(report)


def test_drift_is_ranked_by_its_effect_and_is_a_note_where_it_costs_nothing():
    def table(seed):
        return sound(1000, seed).assign(idle=np.random.default_rng(seed + 50).normal(size=1000))

    model = analyze(table(0), features="a,b,c,region,idle").model
    moved = table(1).assign(idle=lambda t: t.idle + 2, a=lambda t: t.a + 1, y=lambda t: t.y + 2)
    assert model.monitor(moved).verdict == "sound"
    drift = model.monitor(moved.drop(columns="y")).drift.set_index("column")
    assert drift.index[0] == "a" and drift.psi["idle"] > drift.psi["a"]
    assert (drift.status["a"], drift.status["idle"]) == ("warning", "note")


def test_drift_is_judged_on_the_latest_30_days(model):
    table = later(60).assign(a=lambda t: t.a + 3 * (t.index < 750)).drop(columns="y")
    assert finding(model.monitor(table), "drift.predictor").status == "passed"
    assert finding(model.monitor(table, window=60), "drift.predictor").status == "warning"


@pytest.mark.parametrize("time", ["year and month", "a number"])
def test_monthly_rows_work_with_the_defaults(time):
    month = np.arange(132)
    parts = (
        {"period": month + 1} if time == "a number" else {"year": 2010 + month // 12, "month": month % 12 + 1}
    )
    table = sound(132).assign(**parts)
    model, year = analyze(table[:120]).model, table[120:]
    report = model.monitor(year)
    assert (report.verdict, len(report.periods)) == ("sound", 12)
    assert finding(report, "drift.predictor").status == finding(report, "drift.overlap").status == "passed"
    fallen = model.monitor(year[:3].assign(y=0.8 * year.y))
    assert "drift.bias" in alarms(fallen) and "below expectation" in page_text(fallen)


@LANGUAGES
def test_a_yes_or_no_is_judged_by_its_log_loss_and_its_rate(lang):
    model = analyze(churn(3000, 0), features="a,b").model
    same, blind, more = (
        model.monitor(table, lang=lang)
        for table in (churn(800, 1), churn(800, 2, 0, -1.1), churn(800, 3, base=-0.7))
    )
    assert (alarms(same), alarms(blind)) == ([], ["drift.accuracy"]) and "drift.bias" in alarms(more)
    assert finding(blind, "drift.effects").columns == ["a"]
    outcome = more.to_dict()["outcome"]
    assert outcome["actual_total"] == pytest.approx((churn(800, 3, base=-0.7).y == "left").sum())
    assert outcome["within_range"] is None and f"{outcome['actual']:.0%}" in page_text(more)
    with pytest.raises(ReportgenError, match="learned 'y' with the values 'left', 'stayed'"):
        model.monitor(churn(100, 1).replace({"left": "gone", "stayed": "here"}))


def test_counts_are_judged_for_their_exposure():
    def claims(seed, years, rate=1.0):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame({"a": rng.normal(size=1500), "years": years * rng.uniform(0.5, 2, 1500)})
        return table.assign(y=rng.poisson(rate * table.years * np.exp(0.4 * table.a)))

    model = analyze(claims(0, 1), features="a", exposure="years").model
    longer = model.monitor(claims(1, 2))
    assert longer.verdict == "sound" and longer.change.column[0] == "years"
    assert "drift.bias" in alarms(model.monitor(claims(2, 1, rate=1.3)))


def test_rows_count_by_their_weights():
    table = sound(600).assign(w=np.tile([1.0, 9.0], 300))
    model, new = analyze(table, features="a,b,c,region", weights="w").model, sound(600, 1).assign(w=table.w)
    light, heavy = (model.monitor(new.assign(y=new.y + (new.w == w))) for w in (1, 9))
    assert "drift.bias" not in alarms(light) and "drift.bias" in alarms(heavy)
    assert heavy.to_dict()["outcome"]["actual_total"] == pytest.approx((new.y + (new.w == 9)) @ new.w)


def test_an_exact_model_holds_until_its_rule_changes():
    model = analyze(sound().assign(y=lambda t: 3 * t.a - t.b), features="a,b").model
    new = later().assign(y=lambda t: 3 * t.a - t.b)
    assert not [f.check for f in model.monitor(new).findings if f.is_raised]
    assert "drift.accuracy" in alarms(model.monitor(new.assign(y=new.y * 1.01)))


@pytest.mark.parametrize("scale", [1e-9, 1e12])
def test_the_targets_unit_changes_no_status(model, scale):
    scaled = analyze(sound(1000, dated=True).assign(y=lambda t: t.y * scale), features="a,b,c,region").model
    table = later().assign(y=lambda t: t.y - 2 * t.b * (t.index > 500))
    ours, theirs = scaled.monitor(table.assign(y=table.y * scale)), model.monitor(table)
    assert [(f.check, f.status) for f in ours.findings] == [(f.check, f.status) for f in theirs.findings]


@pytest.mark.parametrize("rows", [1, 2, 9])
@pytest.mark.parametrize("dropped", [[], ["y"], ["day"]])
def test_a_few_rows_get_a_report(model, rows, dropped):
    report = model.monitor(later(rows, 1).drop(columns=dropped))
    assert report.verdict == "sound" and shows_headline(report)


def test_a_personal_column_appears_in_no_output():
    def table(seed, first):
        people = np.random.default_rng(seed).integers(first, first + 8, 800)
        return sound(800, seed).assign(
            email=[f"person{n}@example.com" for n in people], y=lambda t: t.y + people
        )

    model = analyze(table(0, 0), features="a,b,c,email").model
    report = model.monitor(table(1, 3).assign(y=lambda t: t.y + 9 * (t.email == "person4@example.com")))
    assert "email" in [name for f in report.findings if f.is_raised for name in f.columns]
    shown = json.dumps(report.to_dict()) + report.to_html() + report.segments.to_csv()
    assert not any(text in shown for text in ("example.com", *model.saved.recipe.variables["email"].levels))


@pytest.mark.parametrize(
    "name", ["ols", "log", "huber", "lasso", "polynomial", "functions", "products", "no_constant"]
)
def test_a_format_1_model_is_monitored(name):
    model, rows = (
        reportgen.load_model(FORMAT_1 / f"{name}.json"),
        pd.concat([pd.read_csv(FORMAT_1 / "new.csv")] * 5, ignore_index=True),
    )
    predicted = model.predict(rows).prediction
    usual = np.random.default_rng(0).normal(0, model.saved.baseline.mae, len(rows))
    good, bad = (model.monitor(rows.assign(**{model.target: predicted + usual * by})) for by in (1, 6))
    assert not {"drift.accuracy", "drift.bias"} & set(alarms(good)) and "drift.accuracy" in alarms(bad)
    assert shows_headline(bad)


@LANGUAGES
def test_a_challenger_must_be_really_better(model, lang):
    weak, twin = (
        analyze(sound(1000, 1, dated=True), features=names).model for names in ("a,b", "a,b,c,region")
    )
    pairs = [(weak, model), (model, weak), (model, twin)]
    cases = [case(old.monitor(later(), new, lang=lang), "drift.challenger") for old, new in pairs]
    assert cases == ["better", "worse", "same"]
    assert (
        finding(model.monitor(sound(300, 3, dated=True), twin, lang=lang), "drift.overlap").status
        == "warning"
    )


@LANGUAGES
def test_the_brief_is_one_page_without_flags_or_statistics(shops, lang):
    model, month = shops
    report = model.monitor(month.assign(y=0.7 * month.y), lang=lang, brief=True)
    assert len(pdf_pages(report.to_pdf())) == 1
    assert not any(term in page_text(report) for term in ("--", "RMSE", "PSI"))


def test_the_monitor_command_writes_every_format(model, command, tmp_path):
    model.save(tmp_path / "m.json")
    later().assign(y=lambda t: t.y + 4).to_csv(tmp_path / "new.csv", index=False)
    outputs = [f"-om.{ending}" for ending in ("pdf", "html", "xlsx")]
    done = command("monitor", "m.json", "new.csv", *outputs, "-o", "out.json", "--fail-on", "warning")
    assert done.returncode == 1, done.stderr
    assert "Retrain the model" in pdf_pages((tmp_path / "m.pdf").read_bytes())[0]
    assert json.loads((tmp_path / "out.json").read_text())["retrain"]


def test_a_column_that_follows_the_month_counts_with_the_date():
    table = sound(790, dated=True).assign(term=lambda t: (t.day.dt.month - 1) // 4, y=lambda t: t.y + t.term)
    report = analyze(table[:760], features="a,b,c,term", time="day").model.monitor(table[760:])
    assert "term" not in {*report.drift.column, *report.change.column}
    assert report.change.query("is_time").amount.item() == pytest.approx(-1, abs=0.2)
