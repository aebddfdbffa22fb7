"""A saved model predicts as it did, whichever release saved it."""

import json

import numpy as np
import pandas as pd
import pytest

import reportgen
from planted import DATA, lines
from reportgen import ReportgenError
from reportgen.settings import MODELS
from samples import ROOT, sound

FORMAT_1 = pd.read_csv(DATA / "format_1/predictions.csv").fillna({"prediction_note": ""})


@pytest.fixture(scope="module")
def model():
    return lines(sound(1000, dated=True), features="a,b,c,region").model


def later(days=40, per_day=25, seed=5):
    table = sound(days * per_day, seed)
    return table.assign(day=pd.date_range("2027-01-01", periods=days).repeat(per_day))


@pytest.mark.parametrize("name", [name for name in MODELS if name != "best"])
def test_a_loaded_model_predicts_exactly_as_before(name, tmp_path):
    saved = lines(sound(dated=True), model=name).model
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


@pytest.mark.parametrize("name", FORMAT_1.model.unique())
def test_each_kind_of_format_1_model_predicts_as_release_0_1_did(name, tmp_path):
    """Release 0.1 wrote these files and their predictions."""
    model, expected = reportgen.load_model(DATA / f"format_1/{name}.json"), FORMAT_1[FORMAT_1.model == name]
    for own in (model, reportgen.load_model(model.save(tmp_path / "m.json"))):
        found = own.predict(DATA / "format_1/new.csv")
        np.testing.assert_allclose(found[list(expected)[:3]], expected.iloc[:, :3], rtol=1e-12)
        assert list(found.prediction_note) == list(expected.prediction_note)


def test_the_file_holds_no_training_rows(tmp_path):
    sizes = [lines(sound(rows)).model.save(tmp_path / "m.json").stat().st_size for rows in (200, 20_000)]
    assert sizes[1] < 1.1 * sizes[0]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:300], "damaged"),
        (lambda text: "[]", "not a reportgen model"),
        (lambda text: text.replace('"correction": 0.0', '"correction": 2.0'), "edited"),
        (lambda text: json.dumps(json.loads(text) | {"format": 3}), "format 3.*Upgrade"),
    ],
)
def test_a_damaged_or_newer_file_gets_a_message(model, tmp_path, damage, message):
    path = model.save(tmp_path / "m.json")
    path.write_text(damage(path.read_text()))
    with pytest.raises(ReportgenError, match=message):
        reportgen.load_model(path)
