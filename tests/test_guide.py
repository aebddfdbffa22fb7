"""The commands and code of docs/questions.md run, and give the answers that it promises."""

import json
import re
import shlex

import pandas as pd
import pytest
from typer.testing import CliRunner

import reportgen
from reportgen.cli.commands import app
from samples import EXAMPLES, ROOT

GUIDE = (ROOT / "docs/questions.md").read_text("utf-8")


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", GUIDE, re.DOTALL)


def run(line):
    """The JSON stands in for the pages, which take longer and have tests of their own."""
    line = re.sub(r" -o \w+\.(pdf|html)", "", line) + " -o answer.json" * line.startswith("reportgen report")
    done = CliRunner().invoke(app, shlex.split(line)[1:], catch_exceptions=False)
    assert done.exit_code == 0, done.output


def test_each_job_is_one_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for code in blocks("python"):
        exec(code.replace("examples/", f"{EXAMPLES.as_posix()}/"), {})
    answers = []
    for line in (
        "".join(blocks("sh")).replace("examples/", f"{shlex.quote(EXAMPLES.as_posix())}/").splitlines()
    ):
        run(line)
        answers.append(json.loads((tmp_path / "answer.json").read_text("utf-8")))
    pay, discount, scheme, budget, houses, churn, _, _, some = answers

    assert pay["focus"]["raw"]["estimate"]["value"] == pytest.approx(-14_088, abs=1)
    assert pay["focus"]["effect"]["estimate"]["value"] == pytest.approx(-4_780, rel=0.2)
    assert pay["focus"]["chief_allowance"]["column"] == "rank"
    assert all(segment["effect"] for segment in discount["focus"]["segments"][0]["segments"])
    effect = scheme["focus"]["effect"]["estimate"]
    assert scheme["focus"]["scheme"]["moved_together"] and 0 < effect["low"] < 4_000 < effect["high"]
    assert [change["operation"] for change in budget["what_if"][0]["changes"]] == ["scale", "scale", "add"]
    cheapest = pd.read_excel("houses.xlsx", "Rows", engine="openpyxl").iloc[0]
    assert houses["standouts"]["below"][0]["row"] == cheapest.row and cheapest.actual < cheapest.low
    assert churn["standouts"]["risks"][0]["expected"] > 2 * churn["outcome"]["mean"]
    assert pd.read_csv("calls.csv").prediction_reasons.str.contains("it by").all()
    assert some["data"]["rows_used"] < some["data"]["rows_read"]


def test_the_settings_file_is_read(tmp_path):
    (tmp_path / "s.toml").write_text(*blocks("toml"))
    (scenario,) = reportgen.analyze(EXAMPLES / "stores.csv", config=tmp_path / "s.toml").results.what_if
    assert scenario.name == "Promote in the North" and scenario.low > 0
