"""The examples and the manual stay true."""

import re
import runpy
import shlex
import shutil

import nbformat
import pytest
from nbclient import NotebookClient
from typer.testing import CliRunner

import reportgen
from planted import assert_effect, driver, reasons
from reportgen.checks import CHECKS
from reportgen.cli.commands import app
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


PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", [p for p in PAGES if p.name != "questions.md"], ids=lambda page: page.name)
def test_every_example_of_the_manual_runs(page, tmp_path, monkeypatch):
    """The guide to questions has its own test, and those that need a cluster have one with a cluster."""
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", page.read_text("utf-8"), re.S):
        if language == "python":
            exec(code, names)
        for line in re.findall(r"^reportgen (?!.*--scheduler)(.*)", code, re.M) if language == "sh" else ():
            done = CliRunner().invoke(app, shlex.split(line, comments=True), catch_exceptions=False)
            assert done.exit_code == 0, (line, done.output)


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_every_link_of_the_manual_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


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
