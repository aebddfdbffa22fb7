"""The examples and the manual stay true."""

import re
import runpy

import nbformat
import pytest
from nbclient import NotebookClient

from reportgen.checks import CHECKS
from reportgen.settings import OPTIONS
from samples import EXAMPLES, ROOT


def test_the_tables_are_what_the_script_makes():
    for name, table in runpy.run_path(EXAMPLES / "make_tables.py")["make_all"]().items():
        assert table.to_csv(index=False, lineterminator="\n") == (EXAMPLES / f"{name}.csv").read_text()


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
