"""Fitted statsmodels results keep their own figures or are refused, and a report's fit becomes one."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula
import statsmodels.formula.api as smf

import reportgen
from reportgen import ReportgenError
from samples import analyze, noise, sound

RNG = np.random.default_rng(4)
TABLE = sound().assign(
    firm=np.arange(400) % 20,
    size=np.exp(noise() / 2),
    member=noise(seed=2) > 0,
    hours=RNG.integers(1, 9, 400),
    left=lambda t: 1 * (t.a + RNG.logistic(size=400) > 0.5),
    claims=lambda t: RNG.poisson(t.hours * np.exp(0.3 * t.a - 0.5)),
    won=lambda t: RNG.binomial(t.hours, 1 / (1 + np.exp(-t.b))),
    lost=lambda t: t.hours - t.won,
)
TABLE.loc[:1, "region"], TABLE.loc[2:4, "region"] = "isle", "moor"
BINOMIAL, POISSON = sm.families.Binomial(), sm.families.Poisson()
CLUSTERED = {"cov_type": "cluster", "cov_kwds": {"groups": TABLE.firm}}


@pytest.fixture(params=["patsy", "formulaic"])
def engine(request, monkeypatch):
    pytest.importorskip(request.param)
    monkeypatch.setattr(statsmodels.formula.options, "formula_engine", request.param)
    return request.param


def assert_same_figures(report, result):
    ours = report.coefficients.sort_values("estimate")
    theirs = np.column_stack([result.params, result.bse, result.pvalues, np.asarray(result.conf_int())[:, 1]])
    found = ours[["estimate", "std_error", "p_value", "ci_high"]]
    np.testing.assert_allclose(found, theirs[np.argsort(theirs[:, 0])], rtol=1e-6, atol=1e-12)
    model = report.results.model
    assert (model.aic, model.df_model) == (pytest.approx(result.aic), result.df_model)
    if hasattr(result, "fvalue"):
        assert (model.r_squared, model.f_statistic, model.f_p_value) == pytest.approx(
            (result.rsquared, result.fvalue, result.f_pvalue), abs=0, rel=1e-6
        )


RESULTS = {
    "ols": lambda: smf.ols("y ~ a + np.exp(b) + region", TABLE).fit(),
    "hc1": lambda: smf.ols("y ~ a + np.exp(b) + region", TABLE).fit(cov_type="HC1"),
    "clustered": lambda: smf.ols("y ~ a + b", TABLE).fit(**CLUSTERED, use_t=True),
    "hac": lambda: smf.ols("y ~ a + b", TABLE).fit(cov_type="HAC", cov_kwds={"maxlags": 3}),
    "implicit constant": lambda: smf.ols("y ~ 0 + region + c", TABLE).fit(),
    "no constant": lambda: sm.OLS(TABLE.y, TABLE[["a", "size"]]).fit(),
    "arrays": lambda: sm.OLS(TABLE.y.to_numpy(), np.column_stack([TABLE.a, np.ones(400)])).fit(),
    "wls": lambda: smf.wls("y ~ a + region", TABLE, weights=TABLE.hours).fit(),
    "robust wls": lambda: smf.wls("y ~ a + b", TABLE, weights=1 / TABLE["size"]).fit(cov_type="HC3"),
    "logit": lambda: smf.logit("left ~ a + member", TABLE).fit(disp=0),
    "clustered logit": lambda: smf.logit("left ~ a + b", TABLE).fit(disp=0, **CLUSTERED),
    "exposure": lambda: smf.poisson("claims ~ a", TABLE, exposure=TABLE.hours).fit(disp=0),
    "offset": lambda: smf.glm("claims ~ a", TABLE, family=POISSON, offset=np.log(TABLE.hours)).fit(tol=1e-12),
    "quasi": lambda: smf.glm("claims ~ a", TABLE, family=POISSON).fit(scale="X2", tol=1e-12),
    "gaussian": lambda: smf.glm("y ~ a + b", TABLE, freq_weights=TABLE.hours).fit(),
    "trials": lambda: smf.glm("won + lost ~ b", TABLE, family=BINOMIAL).fit(tol=1e-12),
    "share": lambda: smf.glm("I(won / hours) ~ b", TABLE, family=BINOMIAL, var_weights=TABLE.hours).fit(),
    "two values": lambda: smf.ols("left ~ a", TABLE).fit(),
    "blanks": lambda: smf.ols("y ~ a + region", TABLE.assign(a=TABLE.a.mask(TABLE.b > 1))).fit(),
    "equal labels": lambda: smf.ols("y ~ a + region", TABLE.set_axis(np.arange(400) // 2)).fit(),
}


@pytest.mark.parametrize("kind", RESULTS)
def test_a_result_keeps_its_own_figures(kind):
    result = RESULTS[kind]()
    report = reportgen.analyze(result)
    assert_same_figures(report, result)
    np.testing.assert_allclose(np.sort(report.to_statsmodels().bse), np.sort(result.bse), rtol=1e-7)


@pytest.mark.parametrize(
    ("formula", "columns"),
    [
        ("y ~ a * region + member", {"a", "region", "member"}),
        ("np.log(y) ~ np.log(size) + a + I(a**2) + C(firm)", {"size", "a", "firm"}),
        (
            "y ~ np.exp(b) + C(region, levels=['west', 'east', 'north', 'south', 'isle', 'moor'])",
            {"np.exp(b)", "region"},
        ),
    ],
)
def test_a_formula_keeps_its_columns_and_categories(engine, formula, columns):
    result = smf.ols(formula, TABLE).fit(cov_type="HC1")
    report = reportgen.analyze(result)
    assert_same_figures(report, result)
    assert {name for driver in report.results.drivers for name in driver.columns} == columns
    assert report.results.target == "y"


def test_effects_and_predictions_go_through_the_formula():
    result = smf.poisson("claims ~ a * member + I(a**2)", TABLE, exposure=TABLE.hours).fit(disp=0)
    report = reportgen.analyze(result)
    before, after = (result.predict(t, exposure=t.hours) for t in (TABLE, TABLE.assign(a=TABLE.a + 1)))
    np.testing.assert_allclose(report.model.predict(TABLE).prediction, before, rtol=1e-7)
    assert report.what_if({"a": "+1"}).change == pytest.approx((after - before).mean())


@pytest.mark.parametrize(
    "formula", ["y ~ a + C(region, Sum)", "y ~ bs(a, 4) + region", "y ~ firm + C(firm):a"]
)
def test_other_codings_stay_the_columns_of_the_matrix(formula):
    result = smf.ols(formula, TABLE).fit()
    assert_same_figures(reportgen.analyze(result), result)


@pytest.mark.parametrize(
    "column",
    [
        {"date": 45_000 + np.arange(400)},
        {"month": 202_101 + np.arange(400) % 12},
        {"renovated": np.where(np.arange(400) % 4, 0, 1970 + np.arange(400) % 50)},
        {"zip": 10_000 + np.arange(400) % 9},
    ],
    ids=lambda column: next(iter(column)),
)
def test_a_number_stays_a_number_whatever_it_looks_like(column):
    table = TABLE[["a"]].assign(**column)
    result = sm.OLS(TABLE.y, sm.add_constant(table)).fit()
    report = reportgen.analyze(result)
    assert_same_figures(report, result)
    np.testing.assert_allclose(report.model.predict(table).prediction, result.fittedvalues)


def test_dates_and_ids_come_from_the_formulas_table():
    table = TABLE.assign(day=pd.date_range("2024-01-01", periods=400)).set_axis(np.arange(400) + 1000)
    report = reportgen.analyze(smf.ols("y ~ a", table).fit(), time="day", id="firm")
    assert report.results.accuracy.split == "time" and report.rows.id[1003] == 3


def test_people_stay_unnamed():
    table = TABLE.assign(email=[f"p{i}@corp.test" for i in TABLE.firm])
    result = smf.ols("y ~ a + email", table).fit()
    report = reportgen.analyze(result)
    assert_same_figures(report, result)
    assert "corp.test" not in repr(report.results)


def without_data():
    result = smf.ols("y ~ a", TABLE).fit()
    result.remove_data()
    return result


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("make", "options", "message"),
    [
        (lambda: smf.ols("y ~ a", TABLE), {}, "no fitted result"),
        (lambda: smf.rlm("y ~ a", TABLE).fit(), {}, "not RLM"),
        (lambda: smf.probit("left ~ a", TABLE).fit(disp=0), {}, "not Probit"),
        (
            lambda: smf.glm("y ~ a", TABLE, family=sm.families.Gaussian(sm.families.links.Log())).fit(),
            {},
            "Gaussian, log",
        ),
        (lambda: smf.ols("y ~ a + b", TABLE).fit_regularized(alpha=0.5), {}, "fit_regularized"),
        (lambda: smf.ols("y ~ a + c", TABLE).fit_regularized(alpha=1.2, refit=True), {}, "penalized"),
        (
            lambda: smf.logit("left ~ a + b", TABLE).fit_regularized(alpha=5, disp=0),
            {},
            "penalized|fit_regularized",
        ),
        (lambda: smf.logit("left ~ a", TABLE).fit(maxiter=1, disp=0), {}, "not converged"),
        (lambda: smf.glm("left ~ a", TABLE, family=BINOMIAL, offset=TABLE.b).fit(), {}, "offset"),
        (lambda: smf.wls("y ~ a", TABLE, weights=TABLE.firm).fit(), {}, "weight is zero"),
        (lambda: smf.ols("y ~ a + b + I(a + b)", TABLE).fit(), {}, "follow exactly"),
        (without_data, {}, "remove_data"),
        (RESULTS["ols"], {"exclude": "a", "refine": True}, "settles exclude, refine"),
        (RESULTS["ols"], {"ignore": "residual"}, "no check 'residual'"),
    ],
)
def test_what_cannot_be_reported_as_it_is_is_refused(make, options, message):
    result = make()
    with pytest.raises(ReportgenError, match=message):
        reportgen.analyze(result, **options)


@pytest.mark.parametrize(
    "options",
    [
        {"formula": "y ~ a + region"},
        {"formula": "log(y) ~ a", "errors": "classical"},
        {"formula": "y ~ a + b", "group": "firm", "errors": "cluster"},
        {"formula": "y ~ a + b", "weights": "hours"},
        {"formula": "left ~ a + member"},
        {"formula": "left ~ a", "weights": "hours", "errors": "classical"},
        {"formula": "claims ~ a", "exposure": "hours"},
        {"formula": "y ~ spline(a) + b"},
        {"formula": "left ~ spline(a) + b"},
        {"formula": "y ~ a + absorb(firm)", "errors": "cluster"},
    ],
    ids=str,
)
def test_the_statsmodels_result_has_the_reports_figures(options):
    report = reportgen.analyze(TABLE, **options)
    result, ours = report.to_statsmodels(), report.coefficients
    theirs = np.column_stack([result.params, result.bse, result.pvalues, result.conf_int()[0]])
    np.testing.assert_allclose(ours[["estimate", "std_error", "p_value", "ci_low"]], theirs, 1e-6, 1e-12)
    assert list(result.params.index) == list(ours.index) and "coef" in str(result.summary())
    if not report.results.model.log_target:
        np.testing.assert_allclose(result.fittedvalues, report.rows.fitted, rtol=1e-7)


def test_so_has_that_of_a_default_report_on_a_curved_and_dated_table():
    report = analyze(sound(dated=True).assign(y=lambda t: t.y + 3 * np.sin(2 * t.a)))
    result = report.to_statsmodels()
    assert "spline(a)" in report.results.model.formula and "penalties" in str(result.summary())
    np.testing.assert_allclose(result.bse, report.coefficients.std_error)
    np.testing.assert_allclose(result.resid, report.rows.residual, atol=1e-8)
    assert result.rsquared == pytest.approx(report.results.model.r_squared, abs=0.002)
