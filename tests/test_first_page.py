"""What a stakeholder reads: the headline, the figures and each driver's sentence."""

import re
from functools import cache

import numpy as np
import pytest

import reportgen
from reportgen.render.labels import as_words, default_labels
from samples import EXAMPLES, analyze, first_page, noise, page_text, pdf_pages, sound

JARGON = (
    r"--\w|~|R²|RMSE|MAE|VIF|AUC|(?i:coefficient|p-value|residual|regression|logistic|spline|odds|significan)"
)
FIGURE = re.compile(r"(\d[\d,]*(?:\.\d+)?)( ?%| points)?")


@cache
def made(kind, lang="en"):
    table, rng, options = sound(600), np.random.default_rng(1), {}
    if kind == "log":
        table["y"], options = np.exp(table.y / 4 - 8), {"model": "log"}
    elif kind == "chance":
        table["y"] = np.where(table.y + rng.logistic(size=600) > 52, "left", "stayed")
    elif kind == "count":
        table["y"], options = rng.poisson(np.exp(table.y / 4 - 11)), {"family": "poisson"}
    elif kind == "shapes":
        table["y"] += -2 * table.b**2 + 4 * table.a * (table.region == "east")
        options = {"formula": "a*region + b + b^2 + c"}
    return analyze(table, lang=lang, **options)


def figures_in(value):
    if isinstance(value, dict):
        after = [value["before"] + value["estimate"]["value"]] if "before" in value else []
        return after + figures_in(list(value.values()))
    if isinstance(value, list):
        return [figure for item in value for figure in figures_in(item)]
    return [abs(value)] if type(value) in (int, float) else []


@pytest.mark.parametrize("lang", ["en", "zh"])
@pytest.mark.parametrize("kind", ["number", "log", "chance", "count", "shapes"])
def test_each_figure_on_page_1_is_the_jsons_and_no_word_is_jargon(kind, lang):
    report = made(kind, lang)
    record, text = report.to_dict(), first_page(report)
    summary, drivers = record["summary"], {d["columns"][0]: d for d in record["drivers"]}
    assert not re.search(JARGON, text)
    for card in report.cards:
        text = text.replace(" ".join(card.brief.striptags().split()), "")
    alarms = [finding["facts"] for finding in record["findings"] if finding["status"] == "warning"]
    held = figures_in(
        [summary | {"minor": [], "further": []}, record["outcome"], record["data"]["rows_used"], alarms]
    )
    shown = FIGURE.findall(text.replace("8 rows in 10", ""))
    assert len(shown) >= 12
    for digits, _ in shown:
        figure, decimals = float(digits.replace(",", "")), len(digits.partition(".")[2])
        rounding = max(0.5 * 10**-decimals, 0.005 * figure) * 1.001
        assert any(abs(figure - scale * own) <= rounding for own in held for scale in (1, 100)), digits
    for point in summary["leading"]:
        driver = drivers[point["columns"][0]]
        assert point["share"] == driver["share"]
        assert all(e in driver["effects"] + driver["spans"] + driver["by_partner"] for e in point["effects"])


def test_the_headline_and_sentences_tell_the_planted_truth():
    text = first_page(made("number"))
    assert "Most of the differences in y come down to a" in text
    assert re.search(r"A rise of 1 adds (1\.9\d?|2|2\.0\d|2\.1) to y \(likely", text)
    assert re.search(r"A rise of 1 takes (0\.9\d*|1|1\.0\d) off y", text)
    assert re.search(r"“north” is 0\.\d+ above average, “\w+” is 0\.\d+ below", text)
    assert re.search(r"A rise of 1 adds 6\d% to y", first_page(made("log")))  # exp(2/4) - 1


def test_a_yes_or_no_is_told_from_its_base_rate():
    report = made("chance")
    text, rate = first_page(report), round(100 * report.to_dict()["outcome"]["mean"])
    assert f"{rate}% is the overall rate of y “left”" in text
    assert f"A rise of 1 takes the chance from {rate}% to " in text
    assert {"gains", "calibration"} <= set(report.charts)
    assert all(word in page_text(report) for word in ("Odds ratio", "AUC", "Brier score", "Log loss"))


def test_a_curve_is_told_by_its_turn_and_a_pair_once():
    text = first_page(made("shapes"))
    assert re.search(
        r"Highest near 0\.[23]\. Going from −[\d.]+ to 0\.[23] adds", text
    )  # b - 2b² peaks at 1/4
    assert re.search(r"Where region is “east”, a rise of 1 adds (5\.\d+|6[\d.]*) to y\. Where it is", text)
    assert text.count("Where it is") == 1


def test_a_reversed_sign_comes_with_the_raw_figure():
    table = sound().assign(c=lambda t: 0.8 * t.a + 0.6 * t.c)
    table["y"] = 50 + 4 * table.a - 1.5 * table.c + noise()
    raw = np.polyfit(table.c, table.y, 1)[0]
    text = page_text(analyze(table, features="a,c"))
    assert f"In the raw figures it is {raw:.3g} higher instead, mainly because of a." in text


def test_a_season_is_told_by_its_ends():
    table = sound(700, dated=True)
    table["y"] += 9 * (table.day.dt.day_of_week == 5) - 6 * (table.day.dt.day_of_week == 0)
    text = first_page(analyze(table, formula="a + season(day, weekday)"))
    assert re.search(r"Saturday is 8\.\d+ above average, Monday is 6\.\d+ below", text)


def test_a_leak_takes_over_the_page():
    report = reportgen.analyze(EXAMPLES / "deals.csv", target="revenue")
    text = first_page(report)
    assert "Commission gives revenue away" in text and "Do not rely" in text
    assert "What matters most" not in text and not re.search(JARGON, text)
    assert "--exclude commission" in report.advice and report.to_dict()["advice"]["command"] in page_text(
        report
    )


def test_a_model_that_explains_nothing_quotes_no_share():
    report = analyze(sound(120).assign(y=noise(120)))
    text = first_page(report)
    assert report.to_dict()["accuracy"]["expected"]["r2"] < 0
    assert "does not yet show what drives y" in text and "are explained" not in text


def test_people_are_never_named():
    people = np.arange(400) % 40
    table = sound().assign(email=[f"person{i}@example.com" for i in people])
    table["y"] += 4 * noise(40)[people]
    report = analyze(table)
    assert "no one is named" in first_page(report)
    assert not re.search(r"example\.com|#[0-9a-f]{12}", report.to_html())


@pytest.mark.parametrize("engine", ["weasyprint", "plutoprint"])
def test_brief_gives_the_stakeholders_page_alone(engine):
    pages = pdf_pages(analyze(sound(), brief=True, pdf_engine=engine).to_pdf())
    assert len(pages) == 1 and "not proven causes" in pages[0]


@pytest.mark.parametrize(
    ("name", "unit", "label"),
    [
        ("Weekly_Sales", None, "weekly sales"),
        ("MonthlyCharges", None, "monthly charges"),
        ("R&D Spend ($)", "$", "R&D spend"),
        ("TV", None, "TV"),
        ("pH", None, "pH"),
        ("价格(万元)", "万元", "价格"),
    ],
)
def test_names_become_words(name, unit, label):
    assert as_words(name, unit) == label


def test_columns_that_would_read_alike_keep_their_names():
    assert default_labels({"a_b": {}, "a b": {}, "c_d": {}}) == {"a_b": "a_b", "a b": "a b", "c_d": "c d"}


def test_a_year_with_a_suffix_counts_in_years():
    years = np.random.default_rng(2).integers(1960, 2020, 400)
    table = sound().assign(built=[f"{year}年建" for year in years], y=lambda t: t.y + years / 5)
    text = first_page(analyze(table, lang="zh", features="built,a"))
    assert "每增加10年，" in text
