"""What holds for every kind of model: units and order change nothing, and its parts agree."""

import numpy as np
import pandas as pd
import pytest

import reportgen
from planted import counts, events, panel
from samples import analyze, noise, sound

SMALL = sound(240)
KINDS = {
    "lines": (SMALL, {"refine": False}),
    "curve": (SMALL.assign(y=lambda t: t.y + 3 * np.sin(2 * t.a)), {}),
    "interaction": (SMALL.assign(y=lambda t: t.y + 3 * t.a * t.b), {}),
    "log": (SMALL.assign(y=lambda t: np.exp((t.y - 50) / 4)), {}),
    "root": (SMALL.assign(y=lambda t: (t.y - 35) ** 2), {"formula": "sqrt(y) ~ a + b + region"}),
    "season": (sound(240, dated=True).assign(y=lambda t: t.y + 4 * (t.day.dt.day_of_week > 4)), {}),
    "blanks": (SMALL.assign(b=lambda t: t.b.mask(noise(240) > 0.8)), {}),
    "weights": (SMALL.assign(w=np.arange(240) % 5 + 1), {"weights": "w"}),
    "groups": (panel(40, 6).rename(columns={"price": "a"}), {}),
    "logistic": (events(300), {}),
    "poisson": (counts(300), {"exposure": "years"}),
}


@pytest.fixture(scope="module", params=KINDS)
def case(request):
    table, options = KINDS[request.param]
    return table, options, analyze(table, **options)


def assert_alike(case, other, unit=1.0, step=1.0):
    """`other` is the same table, with y in `unit`s and a in `step`s."""
    table, options, report = case
    again = analyze(other, **options)
    np.testing.assert_allclose(again.rows.fitted[table.index] / unit, report.rows.fitted, rtol=1e-5)
    ours, theirs = report.what_if({"a": "+1"}), again.what_if({"a": f"+{step}"})
    assert (theirs.change / unit, theirs.high / unit) == pytest.approx((ours.change, ours.high), rel=1e-4)
    shares = [{frozenset(d.columns): d.share for d in own.results.drivers} for own in (report, again)]
    assert shares[1] == pytest.approx(shares[0], abs=1e-4)


def test_units_change_nothing(case):
    table, _, report = case
    unit = 1e-6 if report.results.model.family == "gaussian" else 1
    assert_alike(case, table.assign(a=table.a * 3000, y=table.y * unit), unit, step=3000)


def test_row_and_column_order_change_nothing(case):
    assert_alike(case, case[0].sample(frac=1, random_state=0).iloc[:, ::-1])


def test_the_saved_model_predicts_the_reports_fitted_values(case, tmp_path):
    table, _, report = case
    predicted = reportgen.load_model(report.model.save(tmp_path / "m.json")).predict(table)
    pd.testing.assert_frame_equal(predicted, report.model.predict(table), check_exact=True)
    np.testing.assert_allclose(predicted.prediction, report.rows.fitted, rtol=1e-9)
    assert predicted.prediction.between(predicted.prediction_low, predicted.prediction_high).all()
    assert report.model.predict(table[7:8]).prediction[7] == pytest.approx(predicted.prediction[7], rel=1e-14)


def test_an_effect_is_the_average_change_in_the_predictions(case):
    table, _, report = case
    before, after = (report.model.predict(own).prediction for own in (table, table.assign(a=table.a - 0.1)))
    assert report.what_if({"a": "-0.1"}).change == pytest.approx((after - before).mean(), rel=0.02)


def test_the_parts_of_a_prediction_add_up(case):
    table, _, report = case
    rows = table.assign(**{name: "new" for name in table if name in ("store", "region")})
    parts = report.model.explain(pd.concat([table, rows]))
    np.testing.assert_allclose(parts.drop(columns="prediction").sum(axis=1), parts.prediction, rtol=1e-7)
