"""The model file, prediction and monitoring."""

import json

import numpy as np
import openpyxl
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import reportgen
from reportgen import ReportgenError
from reportgen.settings import MODELS
from samples import ROOT, alarms, analyze, finding, page_text, pdf_pages, sound


@pytest.fixture(scope="module")
def model():
    return analyze(sound(1000, dated=True), features="a,b,c,region").model


def later(days=40, per_day=25, seed=5):
    table = sound(days * per_day, seed)
    return table.assign(day=pd.date_range("2027-01-01", periods=days).repeat(per_day))


@pytest.mark.parametrize("name", MODELS)
def test_a_loaded_model_predicts_exactly_as_before(name, tmp_path):
    saved = analyze(sound(dated=True), model=name).model
    loaded = reportgen.load_model(saved.save(tmp_path / "m.json"))
    pd.testing.assert_frame_equal(loaded.predict(later(4)), saved.predict(later(4)), check_exact=True)


def test_a_format_1_file_still_opens():
    """Never write these two files again: every release must read what the first one wrote."""
    model = reportgen.load_model(ROOT / "tests/data/model_format_1.json")
    expected = pd.read_csv(ROOT / "tests/data/model_format_1_predictions.csv")
    rows = expected.filter(regex="^(?!prediction)")
    columns = ["prediction", "prediction_low", "prediction_high"]
    np.testing.assert_allclose(model.predict(rows)[columns], expected[columns], rtol=1e-12)
    assert len(model.monitor(rows, window=400).drift) == 6


def test_the_file_holds_no_training_rows(tmp_path):
    sizes = [analyze(sound(rows)).model.save(tmp_path / "m.json").stat().st_size for rows in (200, 20_000)]
    assert sizes[1] < 1.1 * sizes[0]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:300], "damaged"),
        (lambda text: "[]", "not a reportgen model"),
        (lambda text: text.replace('"smearing": 1.0', '"smearing": 2.0'), "edited"),
        (lambda text: json.dumps(json.loads(text) | {"format": 2}), "format 2.*Upgrade"),
    ],
)
def test_a_damaged_or_newer_file_gets_a_message(model, tmp_path, damage, message):
    path = model.save(tmp_path / "m.json")
    path.write_text(damage(path.read_text()))
    with pytest.raises(ReportgenError, match=message):
        reportgen.load_model(path)


def test_intervals_match_statsmodels(model):
    theirs = smf.ols("y ~ a + b + c + region", sound(1000)).fit().get_prediction(later(2)).summary_frame()
    ours = model.predict(later(2).iloc[:, ::-1])[["prediction", "prediction_low", "prediction_high"]]
    np.testing.assert_allclose(ours, theirs[["mean", "obs_ci_lower", "obs_ci_upper"]])


@pytest.mark.parametrize("name", ["ols", "ridge", "lasso", "pca", "huber", "polynomial", "log"])
def test_intervals_cover_about_95_percent(name):
    new = analyze(sound(2000), model=name).model.predict(sound(10_000, 7))
    assert 0.93 <= new.y.between(new.prediction_low, new.prediction_high).mean() <= 0.97


def test_every_row_comes_back_and_the_doubtful_are_marked(model):
    rows = pd.DataFrame(
        {"a": [0, None, 0, 9, -40], "b": 0, "c": 0, "region": ["NORTH ", "east", "mars", "east", "east"]}
    )
    new = model.predict(rows.set_axis(list("vwxxz")))
    assert list(new.index) == list("vwxxz") and list(new.prediction.isna()) == [
        False,
        True,
        False,
        False,
        False,
    ]
    assert list(new.prediction_note) == [
        "",
        "blank: a",
        "unseen level: region",
        "outside training range: a",
        "outside training range: a; impossible prediction",
    ]
    shares = sound(1000).region.value_counts(normalize=True)
    known = model.predict(pd.DataFrame({"a": 0, "b": 0, "c": 0, "region": shares.index}))
    assert new.prediction.iloc[2] == pytest.approx(known.prediction @ shares.to_numpy())


def test_doubtful_dates_follow_the_training_table_or_are_refused():
    table, row = sound(dated=True), {"a": 0, "b": 0, "c": 0, "region": "east"}
    day_first = analyze(table.assign(day=table.day.dt.strftime("%d/%m/%Y"))).model
    doubtful, plain = (
        day_first.predict(row | {"day": day}).prediction.item() for day in ("01/02/2025", "2025-02-01")
    )
    assert doubtful == plain
    with pytest.raises(ReportgenError, match="--day-first"):
        analyze(table).model.predict(row | {"day": "01/02/2025"})


def test_a_missing_column_is_named(model):
    with pytest.raises(ReportgenError, match="needs the column 'b'"):
        model.predict(later().drop(columns="b"))


def test_the_command_hands_back_each_cell_and_no_formula(model, command, tmp_path):
    model.save(tmp_path / "m.json")
    (tmp_path / "new.csv").write_text(
        'code,memo,a,b,c,region\n007,=1+1,"$0.50",-1,0,east\n008,{=2},$1,1,0,west\n'
    )
    for name in ("out.csv", "out.xlsx", "out.parquet", "out.jsonl"):
        assert command("predict", "m.json", "new.csv", "-o", name).returncode == 0
    assert list(pd.read_csv(tmp_path / "out.csv", dtype=str).iloc[0, :4]) == ["007", "'=1+1", "$0.50", "-1"]
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert [(sheet[cell].value, sheet[cell].data_type) for cell in ("B2", "B3")] == [
        ("=1+1", "s"),
        ("{=2}", "s"),
    ]
    assert sheet["G2"].value == pytest.approx(pd.read_parquet(tmp_path / "out.parquet").prediction[0])


def test_fresh_rows_from_the_same_source_raise_no_warning(model):
    warned = [bool(alarms(model.monitor(later(30, [1, 4, 20][seed % 3], seed + 10)))) for seed in range(100)]
    assert sum(warned) <= 5


def test_psi_follows_its_definition(model):
    facts = finding(model.monitor(later().assign(a=lambda t: t.a + 0.5)), "drift.predictor").facts
    before, now = np.array(facts["before"][:-1]), np.array(facts["now"][:-1])
    np.testing.assert_allclose(before, 0.1, atol=0.002)
    assert facts["psi"] == pytest.approx(np.sum((now - before) * np.log(now / before)))


@pytest.mark.parametrize("lang", ["en", "zh"])
@pytest.mark.parametrize(
    ("column", "change"),
    [
        ("a", lambda t: t.a + 1),
        ("b", lambda t: t.b.mask(t.a > 0.5)),
        ("region", lambda t: t.region.mask(t.a > 0.5, "mars")),
    ],
)
def test_a_shift_blanks_and_new_levels_are_drift(model, column, change, lang):
    report = model.monitor(later().assign(**{column: change}).drop(columns="y"), lang=lang)
    found = finding(report, "drift.predictor")
    assert (found.status, found.columns) == ("warning", [column])
    assert finding(report, "drift.accuracy").status == "not_run" and "<img" in report.to_html()


def test_drift_is_judged_on_the_latest_30_days(model):
    table = later(60).assign(a=lambda t: t.a + 3 * (t.index < 750))
    assert finding(model.monitor(table), "drift.predictor").status == "passed"
    assert finding(model.monitor(table, window=60), "drift.predictor").status == "warning"


@pytest.mark.parametrize("lang", ["en", "zh"])
@pytest.mark.parametrize(
    ("days", "options", "case"),
    [
        (range(33, 40), {}, "retrain"),
        (range(20, 23), {}, "spike"),
        (range(37, 40), {"retrain_periods": 3}, "retrain"),
        (range(33, 40), {"retrain_ratio": 9}, "holds"),
        (range(5, 15), {}, "recovered"),
    ],
)
def test_retraining_is_advised_only_for_a_lasting_rise(model, days, options, case, lang):
    table = later().assign(y=lambda t: t.y + 4 * (t.index // 25).isin(days))
    report = model.monitor(table, lang=lang, **options)
    assert finding(report, "drift.accuracy").facts["case"] == case
    assert report.to_dict()["retrain"] == (case == "retrain")
    assert (("holiday" if lang == "en" else "节假日") in page_text(report)) == (
        case in ("spike", "recovered")
    )


def test_weekly_data_is_judged_by_week(model):
    table = later(10).assign(day=pd.date_range("2027-01-04", periods=10, freq="7D").repeat(25))
    assert len(model.monitor(table).periods) == 10


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_a_challenger_must_be_really_better(model, lang):
    weak, twin = (
        analyze(sound(1000, 1, dated=True), features=names).model for names in ("a,b", "a,b,c,region")
    )
    pairs = [(weak, model), (model, weak), (model, twin)]
    cases = [
        finding(old.monitor(later(), new, lang=lang), "drift.challenger").facts["case"] for old, new in pairs
    ]
    assert cases == ["better", "worse", "same"]
    assert (
        finding(model.monitor(sound(300, 3, dated=True), twin, lang=lang), "drift.overlap").status
        == "warning"
    )


def test_the_monitor_command_writes_every_format(model, command, tmp_path):
    model.save(tmp_path / "m.json")
    later().assign(y=lambda t: t.y + 4).to_csv(tmp_path / "new.csv", index=False)
    outputs = [f"-om.{ending}" for ending in ("pdf", "html", "xlsx")]
    done = command("monitor", "m.json", "new.csv", *outputs, "-o", "out.json", "--fail-on", "warning")
    assert done.returncode == 1, done.stderr
    assert "Retrain the model" in pdf_pages((tmp_path / "m.pdf").read_bytes())[0]
    assert json.loads((tmp_path / "out.json").read_text())["retrain"]
