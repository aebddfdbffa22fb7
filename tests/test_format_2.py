"""Model files of format 2 keep opening, whatever becomes of the classes that they are read into."""

from dataclasses import fields

import numpy as np
import pandas as pd
import pytest

import reportgen
from reportgen.scoring.format_2 import RECORDS
from samples import ROOT, alarms

FOLDER = ROOT / "tests/data/format_2"


@pytest.mark.parametrize("kind", RECORDS)
def test_a_record_lists_exactly_the_fields_of_its_class(kind):
    """A field that is added or renamed needs a new format, or a reader that supplies it for old files."""
    holder, names = RECORDS[kind]
    assert sorted(names.split()) == sorted(field.name for field in fields(holder))


@pytest.mark.parametrize("name", ["refined", "yes_or_no"])
def test_a_frozen_file_predicts_and_monitors_as_it_did(name):
    """Never write these files again."""
    model, expected = reportgen.load_model(FOLDER / f"{name}.json"), pd.read_csv(FOLDER / f"{name}.csv")
    rows, columns = (
        expected.filter(regex="^(?!prediction)"),
        ["prediction", "prediction_low", "prediction_high"],
    )
    found = model.predict(rows)
    np.testing.assert_allclose(found[columns], expected[columns], rtol=1e-10)
    assert list(found.prediction_note) == list(expected.prediction_note.fillna(""))
    assert not alarms(model.monitor(rows))
    changed = {"sales": lambda t: 0.7 * t.sales} if name == "refined" else {"status": "left"}
    assert "drift.bias" in alarms(model.monitor(rows.assign(**changed)))


def test_the_refined_file_holds_a_curve_a_season_a_group_and_blanks():
    recipe = reportgen.load_model(FOLDER / "refined.json").saved.recipe
    assert {"spline", "season", "blank"} <= {part.function for basis in recipe.bases for part in basis.term}
    assert recipe.spec.absorbed == ("shop",)
