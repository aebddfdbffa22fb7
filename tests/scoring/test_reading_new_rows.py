"""New rows mean what the training rows meant, however they are spelled."""

import io

import numpy as np
import openpyxl
import pandas as pd
import pytest

import reportgen
from reportgen import ReportgenError
from samples import ROOT, analyze, noise, sound

DATA = ROOT / "tests/data"
TRAINING = pd.read_csv(DATA / "percent_train.csv", dtype={"zip": str})
POINTS = TRAINING.discount.str.rstrip("%").astype(float)


def workbook(table, percents):
    book = openpyxl.Workbook()
    for row in [list(table), *table.to_numpy().tolist()]:
        book.active.append(row)
        book.active.cell(book.active.max_row, list(table).index(percents) + 1).number_format = "0%"
    book.save(stream := io.BytesIO())
    return io.BytesIO(stream.getvalue())


def reloaded(report, folder):
    return reportgen.load_model(report.model.save(folder / "m.json"))


def assert_predicts_the_same_from_both_files(model):
    for name in ("percent_new.xlsx", "zeros_lost_new.csv"):
        new = model.predict(DATA / name)
        assert new.prediction.iloc[0] == pytest.approx(430.7, abs=0.05)
        assert list(new.prediction_note) == ["", ""]


@pytest.mark.parametrize(
    "training",
    [
        lambda: DATA / "percent_train.csv",
        lambda: workbook(TRAINING.assign(discount=POINTS / 100), "discount"),
        lambda: TRAINING.assign(discount=POINTS / 100),
        lambda: TRAINING.assign(discount=POINTS),
    ],
    ids=["text", "workbook", "bare fractions", "bare points"],
)
def test_a_percent_and_a_code_without_its_zero_predict_alike_from_any_file(training, tmp_path):
    assert_predicts_the_same_from_both_files(reloaded(analyze(training(), refine=False), tmp_path))


@pytest.mark.parametrize("name", ["percents", "fractions"])
def test_so_do_models_of_format_1(name):
    assert_predicts_the_same_from_both_files(reportgen.load_model(DATA / f"format_1/{name}.json"))


def test_a_percent_in_the_header_converts_nothing(tmp_path):
    table = pd.DataFrame({"growth (%)": 2 * noise(60), "y": 20 * noise(60) + noise(60, 1)})
    model = reloaded(analyze(workbook(table, "growth (%)"), refine=False, known="growth (%)"), tmp_path)
    bare, written = (model.predict({"growth (%)": cell}).prediction.item() for cell in (0.5, "50%"))
    assert bare == written == pytest.approx(5, abs=0.5)


def test_percents_that_are_levels_match_too():
    table = sound().assign(rate=np.resize(["7%", "14%", "28%"], 400))
    model, rows = analyze(table, formula="a + C(rate)").model, table[:3]
    shown = model.predict(workbook(rows.assign(rate=[0.07, 0.14, 0.28]), "rate"))
    np.testing.assert_allclose(shown.prediction, model.predict(rows).prediction)


SPELLINGS = {
    "year": lambda day: day.dt.year,
    "yr": lambda day: day.dt.year - 2024,
    "mnth": lambda day: day.dt.month,
    "sold in": lambda day: day.dt.strftime("%b"),
    "quarter": lambda day: "Q" + day.dt.quarter.astype(str),
    "week": lambda day: day.dt.isocalendar().week.astype(int),
    "weekday": lambda day: (day.dt.day_of_week + 1) % 7,
    "dow": lambda day: day.dt.day_name(),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_a_calendar_column_follows_from_the_date(name, tmp_path):
    model = reloaded(
        analyze(sound(dated=True).assign(**{name: lambda t: SPELLINGS[name](t.day)}), features=["a", name]),
        tmp_path,
    )
    rows = pd.DataFrame({"a": 0.0, "day": pd.date_range("2025-06-01", periods=30, freq="11D")})
    made, given = model.predict(rows), model.predict(rows.assign(**{name: SPELLINGS[name](rows.day)}))
    pd.testing.assert_frame_equal(made, given.drop(columns=name))


def test_a_price_that_changed_at_new_year_does_not():
    table = sound(dated=True).assign(price=lambda t: t.day.dt.year - 2014)
    with pytest.raises(ReportgenError, match="needs the column 'price'"):
        analyze(table, features="a,price").model.predict(table.drop(columns="price"))


def test_doubtful_dates_follow_the_training_table_or_are_refused():
    table, row = sound(dated=True), {"a": 0, "b": 0, "c": 0, "region": "east"}
    day_first = analyze(table.assign(day=table.day.dt.strftime("%d/%m/%Y")), refine=False).model
    doubtful, plain = (
        day_first.predict(row | {"day": day}).prediction.item() for day in ("01/02/2025", "2025-02-01")
    )
    assert doubtful == plain
    with pytest.raises(ReportgenError, match="--day-first"):
        analyze(table, refine=False).model.predict(row | {"day": "01/02/2025"})


def test_a_missing_column_is_named_unless_the_model_can_bear_it():
    table = sound()
    with pytest.raises(ReportgenError, match="needs the column 'b'"):
        analyze(table, refine=False).model.predict(table.drop(columns="b"))
    model = analyze(table).model
    with pytest.raises(ReportgenError, match="needs the column 'a'"):
        model.predict(table.drop(columns="a"))
    lacking, full = model.predict(table.drop(columns="b")), model.predict(table)
    assert set(lacking.prediction_note) == {"missing column: b"}
    assert 0.92 <= table.y.between(lacking.prediction_low, lacking.prediction_high).mean() <= 0.99
    assert (lacking.prediction - full.prediction).std() == pytest.approx(1, abs=0.15)


def test_a_word_among_numbers_is_a_blank_however_common_it_is_in_the_new_rows():
    model = analyze(sound()).model
    rows = sound(30).astype({"a": str}).assign(a=lambda t: t.a.mask(t.index < 20, "some"))
    assert (
        list(model.predict(rows).prediction_note.str.contains("estimated: a")) == [True] * 20 + [False] * 10
    )
