"""The command, run as a user runs it."""

import json
import multiprocessing
import shlex
import shutil
import subprocess
import sys

import psutil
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


def test_two_formulas_both_act(command, tmp_path):
    sound(100).to_csv(tmp_path / "t.csv", index=False)
    formulas = ["--formula", ". + a^2", "--formula", "log(y) ~ . + b:c", "--formula=-region"]
    assert command("report", "t.csv", *formulas, "--seed", 1, "--seed", 1, "-o", "r.json").stderr == ""
    joined = reportgen.analyze(tmp_path / "t.csv", formula="log(y) ~ . + a^2 + b:c - region", seed=1)
    saved = json.loads((tmp_path / "r.json").read_text("utf-8"))
    assert saved["model"]["coefficients"] == joined.to_dict()["model"]["coefficients"]
    assert len(joined.coefficients) == 6


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("report t.csv --formula y~a --formula log(y)~b", "different targets, 'y' and 'log(y)'"),
        ("report t.csv --target y --target a", "--target takes one value, but got 'y' and 'a'"),
        ("report t.csv --intercept --no-intercept", "--intercept and --no-intercept contradict"),
        ("batch t.csv -o out --jobs 1 --jobs 2", "--jobs takes one value"),
        ("predict m.json t.csv -o a.csv -o b.csv", "--output takes one value"),
    ],
)
def test_a_flag_with_two_values_is_refused(command, arguments, message):
    done = command(*arguments.split())
    assert done.returncode == 2 and message in done.stderr


KILL_AT_LAYOUT = """
import os, pathlib, signal
from reportgen.render.pdf_weasyprint import WeasyPrint

def to_pdf(engine, html, real=WeasyPrint.to_pdf):
    if "<main" in html and (lives := list(pathlib.Path().glob("kill*"))):
        lives[0].unlink()
        os.kill(os.getpid(), signal.SIGKILL)
    return real(engine, html)

WeasyPrint.to_pdf = to_pdf
"""


@pytest.mark.parametrize(
    ("arguments", "kills", "status", "endings"),
    [
        ("report -o r.pdf -o r.html -o r.json", 1, 0, [".html", ".json", ".pdf"]),
        ("report -o r.pdf -o r.html -o r.json", 2, 2, [".html", ".json"]),
        ("batch -o . --format pdf,json", 1, 1, [".json"]),
    ],
)
def test_a_killed_renderer_costs_at_most_the_pdf(command, tmp_path, arguments, kills, status, endings):
    sound(60).to_csv(tmp_path / "rows.tsv", index=False)
    (tmp_path / "sitecustomize.py").write_text(KILL_AT_LAYOUT)
    for number in range(kills):
        (tmp_path / f"kill{number}").touch()
    done = command(*arguments.split(), "rows.tsv", "--target", "y", env={"PYTHONPATH": str(tmp_path)})
    assert done.returncode == status and ("was killed" in done.stdout + done.stderr) == bool(status)
    assert sorted(path.suffix for path in tmp_path.glob("r*") if path.suffix != ".tsv") == endings
    assert not list(tmp_path.glob("kill*"))


@pytest.mark.parametrize("start_method", multiprocessing.get_all_start_methods())
def test_a_killed_command_leaves_no_process(start_method):
    script = f"""
import multiprocessing, os, sys
from reportgen.cli.helper import Helper
multiprocessing.set_start_method({start_method!r})
helper = Helper()
print(helper.begin(os.getpid)(), flush=True)
sys.stdin.read()
"""
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as parent:
        helper = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
        try:
            parent.communicate(timeout=20)  # its pipes close when the last process that shares them ends
        except subprocess.TimeoutExpired:
            helper.kill()
            pytest.fail("the helper outlived the command")


def test_inspect_shows_names_as_typed_and_no_escape_codes(command, tmp_path):
    rows = "".join(f"{i}.5,${i},x\x1b[2J\n" for i in range(30))
    (tmp_path / "t.csv").write_text(f"Weekly export\n[bold]a[/bold],cost,memo\n{rows}soon,$1,y\n")
    shown = command("inspect", "t.csv").stdout
    assert "[bold]a[/bold]" in shown and "\x1b" not in shown
    assert "'soon' is read as a blank in row 33" in shown and "Skipped title: row 1" in shown


def test_numpys_tools_are_loaded_only_when_used():
    probe = """
import sys
from reportgen.processes import defer_numpy_tools
defer_numpy_tools()
import reportgen.report
assert not {"numpy.f2py.crackfortran", "numpy.testing._private", "chardet"} & set(sys.modules)
from numpy.testing import assert_equal
"""
    assert subprocess.run([sys.executable, "-c", probe], check=False).returncode == 0


def test_help_has_examples_and_loads_no_heavy_library(command):
    assert "reportgen report sales.csv --target sales" in command("report", "--help").stdout
    assert command("--version").stdout == f"reportgen {reportgen.__version__}\n"
    probe = "import sys, reportgen.cli.commands; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", probe], check=False).returncode == 0
