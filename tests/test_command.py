"""The command, run as a user runs it."""

import json
import shlex
import shutil
import subprocess
import sys

import pytest

import reportgen
from samples import EXAMPLES, pdf_pages, sound


def test_one_command_writes_html_and_pdf(command, tmp_path):
    done = command("report", EXAMPLES / "deals.csv", "--target", "revenue")
    assert (done.returncode, done.stderr) == (0, "")
    assert "Do not rely" in done.stdout and "Wrote deals-report.pdf" in done.stdout
    assert sorted(path.name for path in tmp_path.iterdir()) == ["deals-report.html", "deals-report.pdf"]
    assert "Do not rely" in pdf_pages((tmp_path / "deals-report.pdf").read_bytes())[0]
    in_python = reportgen.analyze(EXAMPLES / "deals.csv", target="revenue").to_html()
    assert (tmp_path / "deals-report.html").read_text("utf-8") == in_python


def test_the_command_in_the_appendix_reproduces_the_report(command, tmp_path):
    shutil.copy(EXAMPLES / "stores.csv", tmp_path)
    options = {"exclude": ["rain (mm)"], "formula": ". + price ($)^2", "intercept": False, "missing": [-200]}
    record = reportgen.analyze(
        tmp_path / "stores.csv", target="sales", labels={"visitors": "Foot fall"}, **options
    ).to_dict()
    assert command(*shlex.split(record["command"])[1:], "-o", "again.json").returncode == 0
    assert json.loads((tmp_path / "again.json").read_text("utf-8")) == record


@pytest.mark.parametrize(("level", "status"), [("warning", 1), ("critical", 0)])
def test_fail_on_gates_a_pipeline(command, tmp_path, level, status):
    table = (EXAMPLES / "campaigns.csv").read_text()
    done = command("report", "-", "--target", "orders", "--fail-on", level, "-o", "r.json", stdin=table)
    assert done.returncode == status and (tmp_path / "r.json").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["empty.csv", "--target", "y"], "empty"),
        (["header.csv", "--target", "y"], "no rows"),
        (["nowhere.csv", "--target", "y"], "nowhere.csv"),
        (["t.xlsx", "--target", "yy"], "Did you mean 'y'"),
        (["t.xlsx"], "--target"),
        (["t.xlsx", "--target", "y", "-o", "r.docx"], ".pdf"),
        (["t.xlsx", "--target", "y", "-o", "t.xlsx"], "another file of this run"),
        (["t.xlsx", "--target", "y", "--lang", "fr"], "'en' 'zh', not 'fr'"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(command, tmp_path, arguments, message):
    (tmp_path / "empty.csv").touch()
    (tmp_path / "header.csv").write_text("a,y\n")
    sound(30).to_excel(tmp_path / "t.xlsx", index=False)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    done = command("report", *arguments)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert message in done.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_without_pango_html_works_and_pdf_says_what_to_install(command, tmp_path):
    (tmp_path / "weasyprint.py").write_text("raise OSError('cannot load library libpango-1.0-0')")
    done = command("report", EXAMPLES / "stores.csv", "--target", "sales", env={"PYTHONPATH": str(tmp_path)})
    assert (
        (done.returncode, done.stderr.count("\n")) == (2, 1)
        and "install" in done.stderr
        and "Pango" in done.stderr
    )
    assert [path.suffix for path in tmp_path.glob("stores-report.*")] == [".html"]


def test_inspect_shows_names_as_typed_and_no_escape_codes(command, tmp_path):
    rows = "".join(f"{i}.5,${i},x\x1b[2J\n" for i in range(30))
    (tmp_path / "t.csv").write_text(f"Weekly export\n[bold]a[/bold],cost,memo\n{rows}soon,$1,y\n")
    shown = command("inspect", "t.csv").stdout
    assert "[bold]a[/bold]" in shown and "\x1b" not in shown
    assert "'soon' is read as a blank in row 33" in shown and "Skipped title: row 1" in shown


def test_help_has_examples_and_loads_no_heavy_library(command):
    assert "reportgen report sales.csv --target sales" in command("report", "--help").stdout
    assert command("--version").stdout == f"reportgen {reportgen.__version__}\n"
    probe = "import sys, reportgen.cli.commands; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", probe], check=False).returncode == 0
