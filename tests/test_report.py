"""What a reader gets: words, PDF, HTML, workbook, charts and templates."""

import io
import json
import logging
import random
import re
import subprocess
import sys
import warnings
from xml.etree import ElementTree

import jinja2.meta
import matplotlib as mpl
import numpy as np
import openpyxl
import pandas as pd
import pypdf
import pytest

import reportgen
from reportgen import ReportgenError
from reportgen.render import numbers, pdf
from reportgen.render.charts.svg import to_svg
from reportgen.render.charts.ticks import date_ticks, number_ticks
from reportgen.render.templates import TEMPLATES, environment, read_sentences
from samples import EXAMPLES, ROOT, analyze, first_page, noise, page_text, pdf_pages, sound

AWKWARD = {"a": "Cost ($) per $1k", "b": "<b>x</b>", "c": "{{ 7*7 }}", "region": "=1+1"}


def awkward():
    table = sound().replace({"north": "$", "south": "$$", "east": "<script>", "west": "[red]$$$"})
    return table.rename(columns=AWKWARD)


def charts_of(html):
    return re.findall(r"<svg .*?</svg>", html)


def test_the_first_page_stands_alone(stores):
    content = stores.to_pdf()
    pages, reader = pdf_pages(content), pypdf.PdfReader(io.BytesIO(content))
    for text in ("passed its checks", "is the typical miss", "What matters most", "not proven causes"):
        assert text in pages[0]
    assert 3 <= len(pages) <= 6 and pages[-1].endswith(f"{len(pages)} / {len(pages)}")
    assert "Technical appendix" in str(reader.outline) and round(reader.pages[0].mediabox.width) == 595


def test_the_overlap_example_is_told_as_one_driver():
    report = reportgen.analyze(EXAMPLES / "campaigns.csv", target="orders")
    assert "These move together, and count as one" in first_page(report)


def test_a_tiny_effect_is_worded_per_a_larger_step():
    table = sound().assign(income=50_000 + 15_000 * noise(), y=lambda t: t.y - 0.00004 * t.income)
    text = page_text(analyze(table, units={"income": "$"}))
    assert re.search(r"A rise of \$10,000 takes 0\.\d+ off y", text)
    assert not re.search(r"\b0\.000\b|p = 0\b(?!\.)", text)


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_every_reason_for_a_columns_role_has_words(lang):
    sources = [*(ROOT / "reportgen/study").glob("*.py"), ROOT / "reportgen/results/columns.py"]
    code = "".join(path.read_text(encoding="utf-8") for path in sources)
    reasons = set(re.findall(r'Role\([\w."]+, "(\w+)"', code))
    assert len(reasons) > 10
    assert {f"reason.{reason}" for reason in reasons} <= read_sentences(TEMPLATES / lang).keys()


def test_the_appendix_folds_a_smooth_term_and_keeps_names_as_typed():
    table = sound().assign(y=lambda t: t.y + t.a**2).rename(columns={"a": "Floor_Area"})
    appendix = page_text(analyze(table, formula="spline(Floor_Area) + b")).rpartition("Technical appendix")[2]
    assert re.search(r"spline\(Floor_Area\) \d+ pieces, [\d.]+ df <0.001", appendix)
    assert "spline(Floor_Area) [" not in appendix


def test_the_analyst_sees_the_steps_and_the_plain_fit():
    report = analyze(sound().assign(y=lambda t: t.y + 2 * t.a**2))
    text = page_text(report)
    assert "The plain fit, with straight lines alone" in text
    assert report.to_dict()["refinement"]["options"]["formula"] in text
    assert [label.get_text() for label in report.figure("steps").axes[0].get_yticklabels()][:2] == [
        "Guessing the average",
        "Plain straight lines",
    ]


def test_the_plane_of_a_log_model_lies_at_its_predictions():
    table = sound().assign(y=lambda t: np.exp(t.a / 2 + t.b / 3 + noise()))
    report = analyze(table, formula="log(y) ~ a + b")
    a, b, heights = report._charts["fit"].layers[0].grid
    rows = pd.DataFrame({"a": a.ravel(), "b": b.ravel()})
    np.testing.assert_allclose(heights.ravel(), report.model.predict(rows)["prediction"])


@pytest.mark.parametrize("seed", range(30))
def test_ticks_lie_on_the_axis_and_differ(seed):
    rng = np.random.default_rng(seed)
    low = rng.normal() * 10 ** rng.uniform(-4, 9)
    high = low + abs(low) * 10 ** rng.uniform(-4, 2)
    first = rng.uniform(-20_000, 20_000)
    last = first + 10 ** rng.uniform(-1, 4.5)
    for ticks, ends in (
        (number_ticks(low, high, 4), (low, high)),
        (date_ticks(first, last, 5), (first, last)),
    ):
        assert 1 <= len(ticks) <= 6 and len(set(ticks.values())) == len(ticks)
        assert ends[0] <= min(ticks) <= max(ticks) <= ends[1]


def test_every_chart_draws_both_ways_and_shows_its_values_on_hover():
    report = analyze(sound(dated=True))
    for name in report.charts:
        assert ElementTree.fromstring(to_svg(report._charts[name], "#123456")).get("aria-label")
        assert report.figure(name).axes
    assert re.search(r"<title>−?[\d.]+: [\d.]+ \([\d.]+ – [\d.]+\)</title>", report.to_html())


@pytest.mark.parametrize(
    ("show", "value", "text"),
    [
        (numbers.number, -1234.5, "−1,230"),
        (numbers.number, 0.00004, "0.00004"),
        (numbers.number, 999.96, "1,000"),
        (numbers.number, 2e-9, "2e−9"),
        (numbers.percent, 0.9997, ">99.9%"),
        (numbers.percent, 0.0001, "<0.1%"),
        (numbers.p_value, 0.0, "<0.001"),
    ],
)
def test_numbers_never_claim_too_much(show, value, text):
    assert show(value) == text


def test_the_languages_stay_in_step():
    english, chinese = (read_sentences(TEMPLATES / lang) for lang in ("en", "zh"))
    assert english.keys() == chinese.keys()

    def facts(sentences, key):
        """Those that a sentence tells, itself or through the sentences that it says."""
        source = sentences[key]
        own = set(re.findall(r"\bf\.\w+|--[a-z-]+", source))
        said = set(re.findall(r"say\('([\w.]+)'", source)) & sentences.keys() - {key}
        return own.union(*(facts(sentences, other) for other in said))

    def variables(source):
        grammar = {"say", "listing", "word", "own", "told_in", "target"}
        return jinja2.meta.find_undeclared_variables(environment(None).parse(source)) - grammar

    assert [key for key in english if facts(english, key) != facts(chinese, key)] == []
    assert [key for key in english if variables(english[key]) != variables(chinese[key])] == []


def test_users_text_stays_text_everywhere():
    report = analyze(awkward(), title="<i>{{ 1 }}", author="A & B")
    html, printed = report.to_html(), " ".join(pdf_pages(report.to_pdf()))
    assert "<script>" not in html and "<b>x</b>" not in html
    for text in (*AWKWARD.values(), "[red]$$$", "<script>", "<i>{{ 1 }}", "A & B"):
        assert text in printed
    assert any(">cost ($) per $1k<" in chart for chart in charts_of(html))
    report.figure("effects").savefig(io.BytesIO())
    cells = [
        cell
        for row in openpyxl.load_workbook(io.BytesIO(report.encoded("xlsx")))["Coefficients"]
        for cell in row
    ]
    assert {cell.data_type for cell in cells if cell.value == "=1+1"} == {"s"}


def test_control_characters_do_not_break_a_page():
    table = sound().replace({"north": "\x1b[31mnorth"}).rename(columns={"a": "a\x07b"})
    report = analyze(table, formula=". + b:region")
    assert "\x1b" not in report.to_html() + "".join(charts_of(report.to_html()))
    assert "[31mnorth" in " ".join(pdf_pages(report.to_pdf()))


def test_the_workbook_holds_numbers_as_numbers(tmp_path):
    report = analyze(sound().assign(y=lambda t: t.y + 9 * (t.index == 5)))
    sheets = pd.read_excel(report.save(tmp_path / "r.xlsx"), sheet_name=None, engine="openpyxl")
    assert list(sheets)[:4] == ["Coefficients", "Accuracy", "Findings", "Flagged rows"]
    np.testing.assert_allclose(sheets["Coefficients"].estimate, report.coefficients.estimate)
    assert sheets["Flagged rows"].row[0] == 5


def test_the_json_is_strict_and_has_the_documented_keys(stores, tmp_path):
    record = json.loads(stores.save(tmp_path / "r.json").read_text("utf-8"), parse_constant=pytest.fail)
    assert record == stores.to_dict() and record["format"] == 1
    assert {"name", "kind", "role", "reason"} <= set(record["data"]["columns"][0])
    assert record["model"]["coefficients"][0]["column"] is None
    assert all(found["message"] for found in record["findings"])


def test_a_report_holds_no_path_and_no_private_cell(tmp_path):
    table = sound().assign(
        email=[f"person{i}@example.com" for i in range(400)], ref=[f"R{i}" for i in range(400)]
    )
    table.loc[9, "a"] = 60
    table.to_csv(tmp_path / "t.csv", index=False)
    (tmp_path / "logo.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>')
    report = analyze(tmp_path / "t.csv", id="ref", logo=tmp_path / "logo.svg", save_model=tmp_path / "m.json")
    everything = report.to_html() + json.dumps(report.to_dict()) + (tmp_path / "m.json").read_text()
    assert tmp_path.name not in everything and "example.com" not in everything
    assert "row 11 (R9)" in page_text(report) and "(R10)" not in everything


def test_rendering_fetches_nothing(tmp_path):
    (tmp_path / "secret.svg").write_text(
        '<svg xmlns="http://www.w3.org/2000/svg" width="99" height="99"><text y="20">hidden</text></svg>'
    )
    assert pdf_pages(pdf.to_pdf(f'<p>shown</p><img src="{(tmp_path / "secret.svg").as_uri()}">')) == ["shown"]


def test_chinese_is_legible_in_text_and_charts():
    report = analyze(sound().rename(columns={"a": "面积"}), lang="zh")
    assert any("预测值" in chart for chart in charts_of(report.to_html()))
    try:
        page = pdf_pages(report.to_pdf())[0]
    except ReportgenError:
        pytest.skip("no Chinese font is installed")
    assert "模型通过了各项检查" in page and "面积" in page


def test_long_names_and_many_terms_stay_inside_the_page():
    rng = np.random.default_rng(0)
    names = [f"{'measurement_of_something_' * 3}{i:05}" for i in range(12)] + [f"x{i}" for i in range(88)]
    x = rng.normal(size=(600, 100))
    table = pd.DataFrame(x, columns=names).assign(y=x[:, :12].sum(axis=1) + rng.normal(size=600))
    pages = (
        pdf.load_engine("weasyprint")
        .lay_out(analyze(table, page_size="letter", refine=False).to_html())
        .pages
    )
    texts = [[box for box in page._page_box.descendants() if hasattr(box, "text")] for page in pages]
    assert max(box.position_x + box.width for page in texts for box in page) <= pages[0].width - 60
    assert "not proven causes" in " ".join(box.text for box in texts[0])
    assert sum(any(box.text == "95% interval" for box in page) for page in texts) >= 2


def test_a_large_table_gives_a_report_of_the_same_size(stores):
    table = sound(50_000)
    table.loc[77, "y"] += 30
    report = analyze(table)
    assert len(report.to_html()) < min(2 * len(stores.to_html()), 1_500_000)
    assert "Charts show at most 800 rows" in page_text(report)
    assert "77" in [text.get_text() for text in report.figure("influence").axes[0].texts]


@pytest.mark.parametrize(("features", "kind"), [("a", "rectilinear"), ("a,b", "3d")])
def test_one_predictor_draws_a_line_and_two_a_plane(features, kind):
    assert analyze(sound(), features=features).figure("fit").axes[0].name == kind


def test_a_notebook_is_left_as_it_was():
    def state():
        handlers = list(logging.getLogger().handlers)
        return (
            dict.copy(mpl.rcParams),
            list(warnings.filters),
            str(np.random.get_state()[1:3]),
            random.getstate(),
            handlers,
        )

    plain = analyze(sound())
    plain.to_pdf()
    with mpl.rc_context({"font.size": 30, "axes.grid": True}):
        before, report = state(), analyze(sound())
        shown = report._repr_html_()
        report.to_pdf()
        assert state() == before
    assert report.to_html() == plain.to_html()
    assert shown.startswith("<iframe") and "<style" not in shown


def test_the_first_use_adds_no_warning_filter_and_needs_no_matplotlib():
    probe = "import pandas, reportgen, warnings; before = list(warnings.filters);"
    probe += "reportgen.analyze('stores.csv', target='sales').to_pdf(); assert warnings.filters == before;"
    probe += "import sys; assert 'matplotlib' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", probe], cwd=EXAMPLES, check=False).returncode == 0


def test_the_look_can_be_made_ones_own():
    report = analyze(
        sound(), labels={"A": "Floor area"}, units={"y": "€"}, color="#00695c", page_size="Letter"
    )
    assert re.search(r"Floor area \d+% of what is explained A rise of 1 adds €[\d.]+ to y", page_text(report))
    assert any("#00695c" in chart for chart in charts_of(report.to_html()))
    assert round(pypdf.PdfReader(io.BytesIO(report.to_pdf())).pages[0].mediabox.width) == 612


def test_the_example_templates_override_a_block_and_a_sentence():
    text = page_text(reportgen.analyze(EXAMPLES / "stores.csv", config=EXAMPLES / "report.toml"))
    assert "Internal: do not forward" in text and "Where to focus" in text
    assert "Technical appendix" not in text


@pytest.mark.parametrize("content", ["{% block x %}", "{{ nothing.here }}"])
def test_a_faulty_template_is_bad_input(tmp_path, content):
    (tmp_path / "report.html").write_text(content)
    with pytest.raises(ReportgenError, match="has a fault"):
        analyze(sound(), template_dir=tmp_path).to_html()


def test_a_failed_write_leaves_the_earlier_report(stores, tmp_path, monkeypatch):
    path = stores.save(tmp_path / "r.html")
    earlier = path.read_bytes()

    def full_disk(self, content):
        self.write_text("half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(type(path), "write_bytes", full_disk)
    with pytest.raises(ReportgenError, match="No space left"):
        stores.save(path)
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == earlier
