"""Seeded tables, and ways to look into a report."""

import html
import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pypdf

import reportgen

ROOT = Path(__file__).parent.parent
EXAMPLES = ROOT / "examples"


def sound(rows=400, seed=0, dated=False):
    """y = 50 + 2a + b - c + (region is north) + noise."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(rows, 3)), columns=list("abc"))
    table["region"] = rng.choice(["north", "south", "east", "west"], rows, p=[0.2, 0.4, 0.2, 0.2])
    if dated:
        table["day"] = pd.date_range("2024-01-01", periods=rows)
    signal = 50 + 2 * table.a + table.b - table.c + (table.region == "north")
    return table.assign(y=signal + rng.normal(size=rows))


def noise(rows=400, seed=99):
    return np.random.default_rng(seed).normal(size=rows)


def analyze(table, **options):
    return reportgen.analyze(table, target="y", **options)


def finding(report, check):
    """The worst finding with that id."""
    return next(finding for finding in report.findings if finding.check == check)


def alarms(report, family=""):
    return [f.check for f in report.findings if f.is_alarm and f.check.startswith(family)]


def roles(report):
    return {column["name"]: column["reason_code"] for column in report.to_dict()["data"]["columns"]}


def page_text(report):
    return _as_text(report.page().draft.partition("<body>")[2])


def first_page(report):
    """Its words, without those inside the charts."""
    return _as_text(report.page().draft.partition("<main>")[2].partition("</section>")[0])


def _as_text(markup):
    bare = re.sub(r"</?(i|b|span|code)\b[^>]*>|(<[^>]*>)", lambda m: " " * bool(m[2]), markup)
    return " ".join(html.unescape(bare).split())


def pdf_pages(content):
    return [" ".join(page.extract_text().split()) for page in pypdf.PdfReader(io.BytesIO(content)).pages]
