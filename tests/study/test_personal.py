"""People may be groups, and appear in no output unless they are named as the id."""

import zipfile

import numpy as np
import pandas as pd
import pytest

import reportgen
from planted import DATA, driver
from samples import analyze

DOMAIN = "corp.test"


@pytest.mark.parametrize("name", ["payroll.csv", "sparse_email.csv"])
def test_no_address_is_in_any_output(name, command, tmp_path):
    outputs = ["-or.html", "-or.json", "-or.xlsx", "--save-model", "m.json"]
    done = command("report", DATA / name, "--target", "y", *outputs)
    assert done.returncode == 0, done.stderr
    with zipfile.ZipFile(tmp_path / "r.xlsx") as book:
        texts = [book.read(member).decode(errors="ignore") for member in book.namelist()]
    texts += [(tmp_path / own).read_text("utf-8") for own in ("r.html", "r.json", "m.json")]
    assert not any(DOMAIN in text for text in [*texts, done.stdout, done.stderr])


@pytest.mark.parametrize(
    "options", [{}, {"refine": False}, {"features": "email,overtime"}, {"group": "email"}]
)
def test_nor_under_other_options(options):
    report = analyze(DATA / "payroll.csv", **options)
    assert DOMAIN not in repr(report.results) + report.coefficients.to_csv() + report.page().draft


def test_the_saved_model_still_knows_each_person(tmp_path):
    table, report = pd.read_csv(DATA / "payroll.csv"), analyze(DATA / "payroll.csv")
    model = reportgen.load_model(report.model.save(tmp_path / "m.json"))
    assert driver(report, "email").is_clear
    known = model.predict(table.assign(email=table.email.str.upper())[::-1])
    np.testing.assert_allclose(known.prediction[::-1], report.rows.fitted)
    assert (
        model.predict({"email": f"new@{DOMAIN}", "overtime": 1}).prediction_note.item()
        == "unseen level: email"
    )


def test_an_id_is_shown():
    assert analyze(DATA / "sparse_email.csv", id="email").rows.id.iloc[0] == f"p0@{DOMAIN}"
