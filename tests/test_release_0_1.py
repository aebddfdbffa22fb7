"""Without refinement, the example tables have the figures that release 0.1 gave them."""

import json

import pytest

import reportgen
from planted import DATA
from samples import EXAMPLES

SNAPSHOTS = json.loads((DATA / "release_0_1.json").read_text())


@pytest.mark.parametrize("name", SNAPSHOTS)
def test_an_example_keeps_its_figures(name):
    then, path = SNAPSHOTS[name], EXAMPLES / f"{name}.csv"
    report = reportgen.analyze(path, target=then["target"], refine=False)
    now = {
        "r_squared": report.results.model.r_squared,
        "vif": report.results.model.vif,
        "estimate": report.coefficients.estimate.tolist(),
        "std_error": report.coefficients.std_error.tolist(),
        "rmse": report.accuracy.rmse.dropna().to_dict(),
        "predictions": report.model.predict(path).prediction.iloc[:5].tolist(),
    }
    assert report.verdict == then["verdict"]
    for figure, value in now.items():
        assert value == pytest.approx(then[figure], rel=1e-7), figure
