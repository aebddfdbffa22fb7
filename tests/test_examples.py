"""The examples and the manual stay true."""

import re
import runpy
import shutil

import nbformat
import pytest
from nbclient import NotebookClient

import reportgen
from planted import assert_effect, driver, reasons
from reportgen.checks import CHECKS
from reportgen.settings import OPTIONS
from samples import EXAMPLES, ROOT


def test_the_tables_are_what_the_script_makes():
    for name, table in runpy.run_path(EXAMPLES / "make_tables.py")["make_all"]().items():
        assert table.to_csv(index=False, lineterminator="\n") == (EXAMPLES / f"{name}.csv").read_text()


def test_the_churn_table_shows_what_it_was_made_with():
    report = reportgen.analyze(EXAMPLES / "churn.csv", target="status")
    assert (report.verdict, report.results.outcome.event) == ("sound", ("left",))
    assert reasons(report)["customer_id"] == "identifier" and not driver(report, "streaming").is_clear
    assert report.coefficients.estimate["contract[Two years]"] == pytest.approx(-2, abs=0.4)


def test_the_rollout_table_shows_what_it_was_made_with():
    report = reportgen.analyze(EXAMPLES / "rollout.csv", target="sales ($)")
    assert_effect(report, {"self-checkout": "yes"}, 4000, within=800, against={"self-checkout": "no"})
    last = report.steps[report.steps.kept].iloc[-1]
    assert last.rmse == pytest.approx(report.accuracy.rmse["cv"], rel=0.15)


def test_the_python_in_the_page_on_models_runs(tmp_path, monkeypatch, capsys):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    exec("".join(re.findall(r"```python\n(.*?)```", (ROOT / "docs/models.md").read_text("utf-8"), re.S)), {})
    assert "contract[Two years]" in capsys.readouterr().out


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_the_notebook_runs_and_shows_two_reports():
    notebook = nbformat.read(EXAMPLES / "tour.ipynb", as_version=4)
    NotebookClient(notebook, timeout=120, resources={"metadata": {"path": EXAMPLES}}).execute()
    shown = [output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("<iframe" in data.get("text/html", "") for data in shown) == 2
    assert any("image/png" in data for data in shown)


@pytest.mark.parametrize(("page", "names"), [("options.md", OPTIONS), ("checks.md", CHECKS)])
def test_the_manual_lists_every_option_and_check(page, names):
    assert set(names) <= set(re.findall(r"`([\w.]+)`", (ROOT / "docs" / page).read_text("utf-8")))
