"""What a reader gets: words, PDF, HTML, workbook, charts and templates."""

import base64
import io
import json
import logging
import random
import re
import subprocess
import sys
import warnings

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
from reportgen.render.wording import TEMPLATES, environment, read_sentences
from samples import EXAMPLES, analyze, finding, noise, page_text, pdf_pages, sound

AWKWARD = {"a": "Cost ($) per $1k", "b": "<b>x</b>", "c": "{{ 7*7 }}", "region": "=1+1"}


def awkward():
    table = sound().replace({"north": "$", "south": "$$", "east": "<script>", "west": "[red]$$$"})
    return table.rename(columns=AWKWARD)


def charts_of(html):
    return [base64.b64decode(found).decode() for found in re.findall(r'svg\+xml;base64,([^"]+)', html)]


def test_the_first_page_stands_alone(stores):
    content = stores.to_pdf()
    pages, reader = pdf_pages(content), pypdf.PdfReader(io.BytesIO(content))
    for text in (
        "passed its checks",
        "typical miss on 96 unseen rows",
        "What matters most",
        "What to do next",
    ):
        assert text in pages[0]
    sentence = r"A rise of 100 goes with sales \$1,\d\d0 higher \(likely \$1,\d\d0 to \$1,\d\d0\)"
    assert re.search(sentence.replace(" ", " ?"), pages[0])  # extraction loses spaces at a change of font
    assert not re.search(r"R²|RMSE|VIF|coefficient|p-value|residual", pages[0])
    assert 6 <= len(pages) <= 10 and pages[-1].endswith(f"{len(pages)} / {len(pages)}")
    assert "Technical appendix" in str(reader.outline) and round(reader.pages[0].mediabox.width) == 595


def test_a_leak_changes_the_first_page():
    page = pdf_pages(reportgen.analyze(EXAMPLES / "deals.csv", target="revenue").to_pdf())[0]
    for text in ("Do not rely", "commission = 0.03 × revenue", "--exclude commission", "--known commission"):
        assert text in page


def test_the_overlap_example_flips_a_sign():
    report = reportgen.analyze(EXAMPLES / "campaigns.csv", target="orders")
    assert finding(report, "collinearity.sign_flip").columns == ["ad spend ($)", "impressions"]
    assert "These overlap so much" in page_text(report)


def test_effects_are_worded_as_the_model_holds_them():
    table = sound().assign(size=np.exp(noise() / 2), idle=noise(seed=4))
    table["y"] += 3 * np.log(table["size"]) + table.b**2 + 2 * table.a * (table.region == "east")
    text = page_text(analyze(table, formula="a*region + b + b^2 + c + log(size) + idle"))
    assert "A rise of 10% goes with y 0.2" in text
    assert re.search(r"Where region is “east”, a rise of 1 goes with y [34]\.?\d* higher", text)
    assert re.search(r"A rise of 1 from −0.\d goes with", text)
    assert re.search(
        r"No clear link: a rise of 1 could mean anything from [\d.]+ lower to [\d.]+ higher", text
    )
    assert re.search(
        r"A rise of 1 goes with y [\d.]+% higher", page_text(analyze(sound(), formula="log(y) ~ ."))
    )


def test_a_tiny_effect_is_worded_per_a_larger_step():
    table = sound().assign(income=50_000 + 15_000 * noise(), y=lambda t: t.y - 0.00004 * t.income)
    text = page_text(analyze(table, units={"income": "$"}))
    assert re.search(r"A rise of \$10,000 goes with y 0\.\d+ lower", text)
    assert not re.search(r"\b0\.000\b|p = 0\b(?!\.)", text)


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

    def facts(source):
        names = jinja2.meta.find_undeclared_variables(environment(None).parse(source))
        return names - {"say", "listing"}, set(re.findall(r"\bf\.\w+|--[a-z-]+", source))

    assert [key for key in english if facts(english[key]) != facts(chinese[key])] == []


def test_users_text_stays_text_everywhere():
    report = analyze(awkward(), title="<i>{{ 1 }}", author="A & B")
    html, printed = report.to_html(), " ".join(pdf_pages(report.to_pdf()))
    assert "<script>" not in html and "<b>x</b>" not in html
    for text in (*AWKWARD.values(), "[red]$$$", "<script>", "<i>{{ 1 }}", "A & B"):
        assert text in printed
    assert any(">Cost ($) per $1k<" in chart for chart in charts_of(html))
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
    assert list(sheets) == ["Coefficients", "Accuracy", "Findings", "Flagged rows"]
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
    assert "In row 11 (R9), a is 60" in page_text(report) and "(R10)" not in everything


def test_rendering_fetches_nothing(tmp_path):
    (tmp_path / "secret.svg").write_text(
        '<svg xmlns="http://www.w3.org/2000/svg" width="99" height="99"><text y="20">hidden</text></svg>'
    )
    assert pdf_pages(pdf.to_pdf(f'<p>shown</p><img src="{(tmp_path / "secret.svg").as_uri()}">')) == ["shown"]


def test_a_missing_font_is_a_message_and_never_boxes():
    with pytest.raises(ReportgenError, match=r"No installed font.*Noto Sans CJK"):
        pdf.to_pdf("<p>\U0010fffd</p>")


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
    names = [f"{'measurement_of_something_' * 3}{i:05}" for i in range(12)] + [f"x{i}" for i in range(288)]
    x = rng.normal(size=(1500, 300))
    table = pd.DataFrame(x, columns=names).assign(y=x[:, :12].sum(axis=1) + rng.normal(size=1500))
    weasyprint, fonts = pdf.engine()
    pages = (
        weasyprint.HTML(string=analyze(table, page_size="letter").to_html()).render(font_config=fonts).pages
    )
    texts = [[box for box in page._page_box.descendants() if hasattr(box, "text")] for page in pages]
    assert max(box.position_x + box.width for page in texts for box in page) <= pages[0].width - 60
    assert texts[1][0].text == "Can this model be trusted?"
    assert sum(any(box.text == "95% interval" for box in page) for page in texts) >= 4


def test_a_large_table_gives_a_report_of_the_same_size(stores):
    table = sound(200_000)
    table.loc[77, "y"] += 30
    report = analyze(table)
    assert len(report.to_html()) < min(2 * len(stores.to_html()), 1_500_000)
    assert "Charts show at most 1,500 rows" in page_text(report)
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


def test_the_first_use_adds_no_warning_filter():
    probe = "import pandas, reportgen, warnings; before = list(warnings.filters);"
    probe += "reportgen.analyze('stores.csv', target='sales').to_pdf(); assert warnings.filters == before"
    assert subprocess.run([sys.executable, "-c", probe], cwd=EXAMPLES, check=False).returncode == 0


def test_the_look_can_be_made_ones_own():
    report = analyze(
        sound(), labels={"A": "Floor area"}, units={"y": "€"}, color="#00695c", page_size="Letter"
    )
    assert re.search(r"Floor area \d+% A rise of 1 goes with y €", page_text(report))
    assert any("#00695c" in chart for chart in charts_of(report.to_html()))
    assert round(pypdf.PdfReader(io.BytesIO(report.to_pdf())).pages[0].mediabox.width) == 612


def test_the_example_templates_override_a_block_and_a_sentence():
    text = page_text(reportgen.analyze(EXAMPLES / "stores.csv", config=EXAMPLES / "report.toml"))
    assert "Internal: do not forward" in text and "Where to focus" in text
    assert (
        "Technical appendix"
        not in text.partition("Can this model be trusted?")[2].partition("Report card")[2]
    )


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
