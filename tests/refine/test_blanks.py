"""Rows with a blank number stay, in the fit and in predictions, and bias no other effect."""

import numpy as np
import pandas as pd
import pytest

from planted import assert_effect, column, lines
from samples import analyze, noise, sound


def linked(rows=1000):
    """y = 50 + 2a + 3 spend, and spend goes with a, so a bad fill moves a's effect."""
    a = noise(rows, 1)
    spend = 5 + a + 0.7 * noise(rows, 2)
    return pd.DataFrame({"a": a, "spend": spend, "y": 50 + 2 * a + 3 * spend + noise(rows, 3)})


def at_random(table):
    return table.assign(spend=table.spend.mask(noise(len(table), 4) > 0.3))


def for_zero(table):
    is_none = noise(len(table), 4) > -0.5
    return table.assign(spend=table.spend.mask(is_none), y=table.y - 3 * table.spend * is_none)


@pytest.mark.parametrize("blank", [at_random, for_zero])
def test_blanks_cost_no_row_and_bias_no_effect(blank):
    report = analyze(blank(linked()))
    assert report.results.data.rows_used == 1000 and column(report, "spend").is_estimated
    assert_effect(report, {"a": "+1"}, 2, within=0.25)
    assert report.coefficients.estimate["spend"] == pytest.approx(3, abs=0.25)


def test_a_typed_model_drops_those_rows_unless_asked():
    table = at_random(linked())
    assert lines(table).results.data.rows_used == table.spend.count()
    assert analyze(table, blanks="drop").results.data.rows_used == table.spend.count()
    assert analyze(table, features="a,spend", blanks="keep").results.data.rows_used == 1000


def test_the_target_is_never_filled_in():
    table = sound().assign(y=lambda t: t.y.mask(t.index < 30))
    assert list(analyze(table).rows.index) == list(range(30, 400))


@pytest.mark.parametrize("training", [linked(), at_random(linked())], ids=["none in training", "some"])
def test_a_new_blank_is_estimated_and_its_range_holds(training):
    new = analyze(training).model.predict(linked(4000)[1000:].assign(spend=np.nan))
    assert new.prediction_note.str.contains("estimated: spend").all()
    assert (new.y - new.prediction).std() == pytest.approx(np.hypot(1, 2.1), rel=0.07)
    assert 0.92 <= new.y.between(new.prediction_low, new.prediction_high).mean() <= 0.99
