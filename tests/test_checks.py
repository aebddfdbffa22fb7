"""Each check fires on its fault, stays quiet on sound data, and declines when it cannot apply."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from reportgen.checks import CHECKS
from samples import alarms, analyze, finding, noise, page_text, sound

ROWS = np.arange(400)
FIRM = ROWS % 40


def changed(dated=False, **columns):
    return sound(dated=dated).assign(**columns)


def dates_that_fit_both_orders():
    return changed(day=[f"{i % 12 + 1:02}/{i // 12 % 12 + 1:02}/{2020 + i // 144}" for i in ROWS])


def panel_with_own_seasons():
    weeks, store = np.divmod(np.arange(1300), 10)
    season = np.random.default_rng(0).normal(size=(52, 10))[weeks % 52, store]
    table = pd.DataFrame(
        {"week": pd.Timestamp("2022-01-03") + pd.to_timedelta(7 * weeks, unit="D"), "store": store}
    )
    return table.assign(a=noise(1300), y=100 + 9 * store + 6 * season + noise(1300, 3))


def firm_traits():
    traits = np.random.default_rng(1).normal(size=(40, 26))[FIRM]
    table = changed(firm=FIRM, **{f"t{i}": traits[:, i] for i in range(25)})
    return table.assign(y=table.y + 3 * traits[:, 25])


# check: (table, options, status, columns that it must name)
FAULTS = {
    "leakage.formula": (lambda: changed(y=lambda t: t.a + t.b), {}, "critical", ["a", "b"]),
    "leakage.copy": (lambda: changed(fee=lambda t: 0.03 * t.y), {}, "critical", ["fee"]),
    "leakage.band": (lambda: changed(big=lambda t: t.y > 52), {}, "critical", ["big"]),
    "leakage.blanks": (
        lambda: changed(extra=lambda t: pd.Series(noise()).where(t.y > 52)),
        {},
        "warning",
        ["extra"],
    ),
    "leakage.future": (lambda: changed(True, so_far=lambda t: t.y.cumsum()), {}, "critical", ["so_far"]),
    "leakage.group_average": (
        lambda: changed(k=[f"k{i % 130}" for i in ROWS], m=lambda t: t.y.groupby(t.k).transform("mean")),
        {},
        "critical",
        ["m"],
    ),
    "leakage.calculated": (
        lambda: changed(n=ROWS % 9 + 1, p=(20 + 3 * noise()).round(2), y=lambda t: t.n * t.p),
        {},
        "critical",
        ["n", "p"],
    ),
    "leakage.dominant": (lambda: changed(y=lambda t: t.y + 12 * t.a), {}, "note", ["a"]),
    "accuracy.baseline": (lambda: changed(y=noise()), {}, "critical", []),
    "accuracy.rule": (panel_with_own_seasons, {}, "warning", ["store"]),
    "accuracy.overfit": (lambda: changed(True, y=lambda t: t.y + 4 * t.a * (ROWS >= 320)), {}, "warning", []),
    "accuracy.stability": (
        lambda: changed(True, y=lambda t: t.y + 4 * noise() * (ROWS // 32 == 7)),
        {},
        "note",
        [],
    ),
    "accuracy.large_misses": (lambda: changed(y=lambda t: t.y + 12 * (ROWS % 20 == 0)), {}, "note", []),
    "accuracy.impossible": (lambda: changed(y=lambda t: np.exp((t.y - 50) / 2)), {}, "warning", []),
    "collinearity.vif": (lambda: changed(twin=lambda t: t.a + 0.1 * noise()), {}, "warning", ["a", "twin"]),
    "collinearity.sign_flip": (
        lambda: changed(twin=lambda t: t.a + 0.2 * noise(), y=lambda t: t.y + 4 * t.a - 3 * t.twin),
        {},
        "warning",
        ["twin"],
    ),
    "collinearity.exact": (lambda: changed(total=lambda t: t.a + t.b), {}, "note", ["total"]),
    "residuals.curve": (lambda: changed(y=lambda t: t.y + t.b**2), {}, "warning", ["b"]),
    "residuals.interaction": (
        lambda: changed(y=lambda t: t.y + 3 * t.a * (t.region == "east")),
        {},
        "warning",
        ["a", "region"],
    ),
    "residuals.trend": (
        lambda: changed(True, y=lambda t: t.y + (ROWS / 100 - 2) ** 2),
        {},
        "warning",
        ["day"],
    ),
    "residuals.autocorrelation": (
        lambda: changed(True, y=lambda t: t.y + 2 * lfilter([1], [1, -0.8], noise())),
        {},
        "warning",
        ["day"],
    ),
    "residuals.spread": (
        lambda: changed(y=lambda t: t.y + 2 * noise() * np.exp(0.8 * t.a)),
        {},
        "warning",
        [],
    ),
    "residuals.segment": (
        lambda: changed(y=lambda t: t.y + 7 * noise() * (t.region == "east")),
        {},
        "warning",
        ["region"],
    ),
    "residuals.tails": (
        lambda: changed(y=lambda t: t.y + 20 * noise() * (ROWS % 20 == 0)),
        {},
        "warning",
        [],
    ),
    "outliers.influence": (lambda: changed(a=lambda t: t.a.mask(ROWS == 9, 60)), {}, "warning", ["a"]),
    "outliers.residual": (lambda: changed(y=lambda t: t.y + 9 * (ROWS == 9)), {}, "note", []),
    "outliers.values": (lambda: changed(idle=np.where(ROWS == 9, 70, noise())), {}, "note", ["idle"]),
    "split.duplicates": (lambda: pd.concat([sound(200)] * 2), {}, "warning", []),
    "split.groups": (
        firm_traits,
        {"group": "firm", "split": "random", "exclude": "firm"},
        "warning",
        ["firm"],
    ),
    "split.time": (
        lambda: changed(True, y=lambda t: t.y + 5 * (ROWS >= 320)),
        {"split": "random"},
        "warning",
        ["day"],
    ),
    "split.scaled": (lambda: changed(a=lambda t: (t.a - t.a.mean()) / t.a.std()), {}, "note", ["a"]),
    "data.blanks": (lambda: changed(a=lambda t: t.a.mask(t.y > 53.5)), {}, "warning", ["a"]),
    "data.strays": (
        lambda: changed(a=lambda t: t.a.astype(object).mask(ROWS == 5, "ask Sam")),
        {},
        "note",
        ["a"],
    ),
    "data.dates": (dates_that_fit_both_orders, {}, "warning", ["day"]),
    "data.units": (
        lambda: changed(mass=[f"{i + 3} {'kg' if i % 2 else 'tons'}" for i in ROWS]),
        {},
        "warning",
        ["mass"],
    ),
    "data.placeholder": (lambda: changed(b=lambda t: t.b.mask(ROWS % 30 == 0, -200)), {}, "warning", ["b"]),
    "data.capped": (lambda: changed(y=lambda t: t.y.clip(upper=52)), {}, "warning", ["y"]),
    "data.target": (lambda: changed(y=lambda t: t.y > 50), {}, "warning", ["y"]),
    "data.codes": (
        lambda: changed(shift=ROWS % 7, y=lambda t: t.y + 3 * (t["shift"] % 2)),
        {},
        "warning",
        ["shift"],
    ),
    "data.size": (lambda: sound(18), {}, "warning", []),
    "data.unseen_levels": (
        lambda: changed(True, region=lambda t: t.region.mask(ROWS > 360, "abroad")),
        {},
        "warning",
        ["region"],
    ),
}


def test_every_check_has_a_planted_fault():
    assert set(CHECKS) - set(FAULTS) == {"leakage.search", "data.total", "confounding.trend"}  # tested apart


@pytest.mark.parametrize("lang", ["en", "zh"])
@pytest.mark.parametrize("check", FAULTS)
def test_a_planted_fault_is_found_and_told(check, lang):
    make, options, status, columns = FAULTS[check]
    report = analyze(make(), lang=lang, **options)
    found = finding(report, check)
    assert found.status == status
    assert set(columns) <= set(found.columns)
    assert len(found.message) > 30 and bool(re.search("[\u4e00-\u9fff]", found.message)) == (lang == "zh")
    assert not re.search(r"\b(nan|inf)\b", page_text(report))
    if lang == "en" and report.cards[0].chart in report.charts:
        assert report.figure(report.cards[0].chart).axes[0].has_data()


@pytest.mark.parametrize(
    "check",
    [
        *(check for check in FAULTS if check.startswith("leakage.")),
        *(
            "collinearity.vif",
            "residuals.curve",
            "residuals.interaction",
            "residuals.trend",
            "accuracy.impossible",
        ),
        *("outliers.influence", "split.groups", "split.time", "data.blanks", "data.dates", "data.units"),
        *("data.placeholder", "data.codes"),
    ],
)
def test_the_remedy_on_offer_removes_the_alarm(check):
    make, options, _, _ = FAULTS[check]
    remedy = finding(analyze(make(), **options), check).facts["remedy"]
    assert check not in alarms(analyze(make(), **options | {remedy["name"]: remedy["value"]}))


@pytest.mark.parametrize("seed", range(12))
def test_sound_tables_are_left_alone(seed):
    report = analyze(sound([150, 600, 3000][seed % 3], seed, dated=seed % 2))
    assert report.verdict == "sound", alarms(report)


@pytest.mark.parametrize(
    ("table", "checks"),
    [
        (
            sound(),
            ["split.time", "split.groups", "residuals.trend", "residuals.autocorrelation", "data.dates"],
        ),
        (
            sound(12)[["a", "y"]],
            ["split.duplicates", "residuals.spread", "residuals.tails", "residuals.curve"],
        ),
        (sound(12)[["a", "y"]], ["accuracy.rule", "accuracy.stability", "data.codes", "data.unseen_levels"]),
        (
            sound()[["a", "y"]],
            ["collinearity.vif", "collinearity.sign_flip", "residuals.interaction", "residuals.segment"],
        ),
        (changed(y=lambda t: t.y - 50), ["accuracy.impossible"]),
    ],
)
def test_a_check_that_cannot_apply_is_not_run(table, checks):
    report = analyze(table)
    assert {finding(report, check).status for check in checks} == {"not_run"}


def test_a_trend_is_found_when_time_is_no_predictor():
    report = analyze(changed(True, y=lambda t: t.y + ROWS / 80), features="a,b,c")
    assert finding(report, "residuals.trend").facts["remedy"]["value"] == ". + day"


def test_a_proven_leak_shows_both_accuracies_and_silences_the_rest():
    report = analyze(changed(fee=lambda t: 0.03 * t.y))
    leaky, honest = finding(report, "leakage.copy").facts["stages"]
    assert report.verdict == "unreliable" and leaky["r2"] == pytest.approx(1)
    assert honest["mae"] == pytest.approx(analyze(sound()).accuracy.mae["test"])
    assert finding(report, "residuals.tails").facts == {"reason": "leak"}
    assert "What matters most" not in page_text(report)


@pytest.mark.parametrize(
    "options", [{"known": "fee"}, {"exclude": "fee"}, {"ignore": "leakage"}, {"ignore": "leakage.copy"}]
)
def test_the_user_can_settle_a_leak(options):
    assert not alarms(analyze(changed(fee=lambda t: 0.03 * t.y), **options), "leakage")


def test_a_random_target_has_no_useful_relationship_and_no_leak():
    report = analyze(changed(y=noise()))
    assert alarms(report) == ["accuracy.baseline"]
    assert "No useful relationship" in page_text(report)


def test_overlap_with_a_square_or_product_is_no_finding():
    table = changed(age=40 + 8 * noise())
    assert finding(analyze(table, formula=". + age^2 + age:b"), "collinearity.vif").status == "passed"
    assert finding(analyze(table.assign(age_sq=table.age**2)), "collinearity.vif").status == "passed"


def test_an_overlap_is_one_finding_one_card_and_one_sentence():
    report = analyze(FAULTS["collinearity.sign_flip"][0]())
    assert alarms(report) == ["collinearity.vif", "collinearity.sign_flip"]
    assert [len(card.findings) for card in report.cards if card.is_alarm] == [2]
    assert report.to_dict()["drivers"][0]["columns"] == ["a", "twin"]


def test_an_overlap_among_idle_columns_is_only_a_note():
    report = analyze(changed(idle=noise(), twin=noise() + 0.05 * noise(seed=1)))
    assert (finding(report, "collinearity.vif").status, report.verdict) == ("note", "sound")


def test_an_interaction_gives_each_slope():
    effects = finding(analyze(FAULTS["residuals.interaction"][0]()), "residuals.interaction").facts["effects"]
    slopes = {effect["partner_value"]: effect["estimate"]["value"] for effect in effects}
    assert (slopes.pop("east"), *slopes.values()) == pytest.approx((5, 2), abs=0.3)


@pytest.mark.parametrize("lang", ["en", "zh"])
@pytest.mark.parametrize(("column", "rows"), [("y", [5]), ("a", [5, 9, 20])])
def test_slipped_decimal_points_are_blamed_for_what_they_cause(column, rows, lang):
    table = changed(a=lambda t: t.a + 10)
    table.loc[rows, column] *= 100
    report = analyze(table, lang=lang)
    assert sorted(finding(report, "outliers.influence").rows) == rows and len(alarms(report)) > 1
    assert [card.findings[0]["check"] for card in report.cards if card.is_alarm] == ["outliers.influence"]


def test_an_outlier_is_named_as_the_user_sees_it(tmp_path):
    table = changed(a=lambda t: t.a.mask(ROWS == 9, 60), y=lambda t: t.y.mask(ROWS < 3))
    table.to_csv(tmp_path / "t.csv", index=False)
    assert finding(analyze(tmp_path / "t.csv"), "outliers.influence").rows == [11]
    report = analyze(table.set_axis([f"r{i % 50}" for i in ROWS]))
    assert finding(report, "outliers.influence").rows == ["r9"] and len(report.rows) == 397
