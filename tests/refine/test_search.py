"""Refinement finds what was planted, and nothing else, without a look at the test rows."""

import numpy as np
import pandas as pd
import pytest

import reportgen
from planted import assert_effect, counts, driver, events, kept, lines, panel
from samples import EXAMPLES, alarms, analyze, noise, sound

SIZE = np.exp(noise(600, 1))
CODE = np.random.default_rng(2).integers(1, 9, 600) * 110


def with_y(added, dated=False, **columns):
    return sound(600, dated=dated).assign(**columns, y=lambda t: t.y + added(t))


# Each table, and the step that it calls for. The noise has a standard deviation of 1.
PLANTED = {
    "log": (with_y(lambda t: 4 * np.log(t["size"]), size=SIZE), ("log", "size")),
    "curve": (with_y(lambda t: 3 * np.sin(2 * t.a)), ("curve", "a")),
    "power": (with_y(lambda t: 5 * t["size"] ** 1.7, size=SIZE), ("power", "size")),
    "step": (with_y(lambda t: 6 * (t.age >= 40), age=np.arange(600) * 7 % 50 + 18), ("step", "age")),
    "product": (with_y(lambda t: 2 * t.a * t.b), ("interaction", "a", "b")),
    "by level": (with_y(lambda t: 3 * t.c * (t.region == "south")), ("interaction", "c", "region")),
    "idle pair": (
        with_y(lambda t: 2 * t.u * t.v, u=noise(600, 3), v=noise(600, 4)),
        ("interaction", "u", "v"),
    ),
    "season": (with_y(lambda t: 4 * (t.day.dt.day_of_week >= 5), dated=True), ("season", "day")),
    "code": (with_y(lambda t: 3 * (t.k // 110 * 5 % 7), k=CODE), ("code", "k")),
}


@pytest.fixture(scope="module", params=PLANTED)
def found(request):
    table, step = PLANTED[request.param]
    return table, step, analyze(table)


def test_a_planted_shape_is_found_and_nothing_else(found):
    _, step, report = found
    assert kept(report) == {step}
    assert report.results.accuracy.expected.rmse < 1.15 and report.verdict == "sound"


def test_the_options_fit_the_same_model_again(found):
    table, _, report = found
    again = reportgen.analyze(table, **report.results.refinement.options)
    assert again.results.refinement is None
    pd.testing.assert_series_equal(
        again.coefficients.estimate.sort_index(), report.coefficients.estimate.sort_index()
    )


@pytest.mark.parametrize(
    "table",
    [
        panel(),
        counts().drop(columns="years"),
        sound().assign(y=lambda t: np.exp((t.y - 50) / 3), a=lambda t: t.a.mask(t.b > 1)),
        events().assign(y=lambda t: t.y.mask(t.a < -1.2, 1)),
    ],
    ids=["groups", "counts", "log and blanks", "yes or no"],
)
def test_so_they_do_for_every_kind_of_model(table):
    report = analyze(table)
    again = reportgen.analyze(table, **report.results.refinement.options)
    np.testing.assert_allclose(
        again.coefficients.estimate[report.coefficients.index], report.coefficients.estimate
    )


def test_percentages_are_fitted_on_the_log_scale():
    table = sound().assign(y=lambda t: np.exp((t.y - 50) / 4))
    report = analyze(table)
    assert kept(report) == {("scale",)} and report.results.model.scale == "log"
    assert_effect(report, {"a": "+1"}, np.expm1(0.5) * table.y.mean(), within=0.06)


def test_a_curve_in_the_log_odds_is_found():
    table = events(1500).assign(
        y=lambda t: 1 * (t.a**2 - 1 + np.random.default_rng(1).logistic(size=1500) > 0)
    )
    assert kept(analyze(table)) == {("curve", "a")}


@pytest.mark.parametrize("table", [sound(), sound(seed=1, dated=True), sound(45), events()], ids=range(4))
def test_a_linear_table_keeps_its_lines(table):
    report = analyze(table)
    assert not kept(report)
    pd.testing.assert_series_equal(report.coefficients.estimate, lines(table).coefficients.estimate)


def test_a_table_too_small_to_tell_keeps_them_too():
    model = reportgen.analyze(EXAMPLES / "flats.csv", target="price").model
    assert model.predict(EXAMPLES / "flats_new.csv").prediction.item() == pytest.approx(3.0706, abs=5e-5)


@pytest.mark.parametrize("name", ["curve", "season", "code"])
def test_the_test_rows_target_changes_no_step(name):
    table = PLANTED[name][0]
    report = analyze(table)
    is_test = (report.rows.split == "test").to_numpy()
    spoiled = analyze(table.assign(y=table.y.mask(is_test, 40 + 9 * table.b**2 * np.exp(table.c))))
    pd.testing.assert_frame_equal(spoiled.steps, report.steps, rtol=1e-6)


def test_nor_does_it_move_the_limit_that_the_folds_predictions_are_held_at():
    table = sound(200).assign(a=lambda t: np.exp(t.a), y=lambda t: np.exp(t.a.clip(0, 3) + 0.2 * noise(200)))
    report = analyze(table)
    spoiled = analyze(table.assign(y=table.y.mask(report.rows.split.eq("test").to_numpy(), 50 * table.y)))
    pd.testing.assert_frame_equal(spoiled.steps, report.steps, rtol=1e-6)


def test_an_interaction_among_the_likeliest_rows_of_a_rare_event_is_found():
    found = 0
    for seed in range(8):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame(rng.normal(size=(1500, 4))).add_prefix("x").assign(flag=rng.random(1500) < 0.1)
        log_odds = -4 + 3 * table.flag + (0.3 + 1.3 * table.flag) * table.x0
        table["y"] = log_odds > rng.logistic(size=1500)
        found += ("interaction", "flag", "x0") in kept(analyze(table))
    assert found >= 5


@pytest.mark.parametrize("seed", range(3))
def test_a_pair_that_a_larger_one_drowned_is_tried_again(seed):
    table = sound(4000, seed).assign(d=noise(4000), y=lambda t: t.y + 8 * t.a * t.b + 0.7 * t.c * t.d)
    assert kept(analyze(table)) == {("interaction", "a", "b"), ("interaction", "c", "d")}


def test_nothing_is_built_on_a_leak():
    report = analyze(PLANTED["product"][0].assign(fee=lambda t: np.exp(t.y / 5)))
    assert report.results.accuracy.suspects == ["fee"] and "fee" in report.coefficients.index
    assert not report.steps["columns"].str.contains("fee").any()


def test_nothing_is_built_on_a_placeholder():
    report = analyze(sound().assign(a=lambda t: t.a.mask(t.index % 12 == 0, -999)))
    assert "data.placeholder" in alarms(report) and not any("a" in step for step in kept(report))


def test_a_curve_does_not_run_wild_outside_the_training_range():
    table = with_y(lambda t: t.a**3)
    rows = pd.DataFrame({"a": [10, 20, 30], "b": 0, "c": 0, "region": "east"})
    new = analyze(table).model.predict(rows)
    assert np.diff(new.prediction, 2) == pytest.approx(0, abs=1e-6)
    assert set(new.prediction_note) == {"outside training range: a"}


def test_the_plain_report_and_the_steps_tell_what_was_gained():
    table = PLANTED["curve"][0]
    report = analyze(table)
    pd.testing.assert_frame_equal(report.plain.coefficients, lines(table).coefficients)
    assert [own.estimate for own in report.results.plain.coefficients] == list(
        report.plain.coefficients.estimate
    )
    assert report.plain.plain is report.plain and report.plain.steps.empty
    [step] = report.steps[report.steps.kept].itertuples()
    before, after = report.plain.accuracy.rmse["cv"], report.accuracy.rmse["cv"]
    assert (step.terms, step.rmse) == ("spline(a)", pytest.approx(after, rel=0.05))
    assert step.gain == pytest.approx(1 - (after / before) ** 2, abs=0.02)


def test_a_typed_model_is_refined_only_when_asked():
    table = PLANTED["product"][0]
    assert analyze(table, features="a,b").results.refinement is None
    report = analyze(table, features="a,b", refine=True)
    assert kept(report) == {("interaction", "a", "b")} and "c" not in report.coefficients.index


@pytest.mark.parametrize(
    "season",
    [lambda day: np.sin(day.day_of_year / 58.1), lambda day: day.day_of_week >= 5],
    ids=["year", "weekend"],
)
def test_two_series_that_share_a_season_do_not_drive_each_other(season):
    day = pd.date_range("2022-01-01", periods=730)
    shared = 3 * np.asarray(season(day))
    report = analyze(
        pd.DataFrame({"day": day, "a": shared + noise(730, 1), "y": 50 + shared + noise(730, 2)})
    )
    assert not driver(report, "a").is_clear and driver(report, "day").is_clear
