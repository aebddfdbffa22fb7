"""Each value of `model` against a direct fit, and the comparison between them."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.decomposition import PCA
from sklearn.linear_model import ElasticNet, HuberRegressor, Lasso, LinearRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from planted import lines
from reportgen import ReportgenError
from reportgen.settings import MODELS
from samples import noise, page_text, sound


def crowded(rows=120):
    extra = np.random.default_rng(3).normal(size=(rows, 25))
    return sound(rows).drop(columns="region").assign(**{f"x{i}": extra[:, i] for i in range(25)})


def fitted(table, name, **options):
    report = lines(table, model=name, **options)
    return report.model.predict(table).prediction.to_numpy(), report.to_dict()["saved_model"]


@pytest.mark.parametrize(
    ("name", "direct"),
    [
        ("ridge", lambda tuning, n: [Ridge(n * tuning["penalty"])]),
        ("lasso", lambda tuning, n: [Lasso(tuning["penalty"], tol=1e-10)]),
        ("elastic_net", lambda tuning, n: [ElasticNet(tuning["penalty"], l1_ratio=0.5, tol=1e-10)]),
        ("pca", lambda tuning, n: [PCA(tuning["components"]), LinearRegression()]),
        ("huber", lambda tuning, n: [HuberRegressor(alpha=0, max_iter=1000, tol=1e-9)]),
        ("gradient", lambda tuning, n: [LinearRegression()]),
    ],
)
def test_agrees_with_scikit_learn(name, direct):
    table = crowded()
    ours, saved = fitted(table, name)
    x, mean, sd = table.drop(columns="y"), table.y.mean(), table.y.std(ddof=0)
    model = make_pipeline(StandardScaler(), *direct(saved["tuning"], len(table))).fit(
        x, (table.y - mean) / sd
    )
    np.testing.assert_allclose(ours, mean + sd * model.predict(x), atol=5e-3 if name == "huber" else 1e-5)


def test_the_log_model_corrects_its_bias():
    table = sound().drop(columns="region").assign(y=lambda t: np.exp((t.y - 50) / 2))
    direct = sm.OLS(np.log(table.y), sm.add_constant(table[["a", "b", "c"]])).fit()
    np.testing.assert_allclose(
        fitted(table, "log")[0], np.exp(direct.fittedvalues) * np.exp(direct.resid).mean()
    )


def test_the_polynomial_finds_its_degree():
    table = sound()[["a", "y"]].assign(y=lambda t: t.y + t.a**3)
    ours, saved = fitted(table, "polynomial")
    assert list(saved["coefficients"]) == ["Intercept", "a", "a^2", "a^3"]
    np.testing.assert_allclose(ours, np.polyval(np.polyfit(table.a, table.y, 3), table.a))


@pytest.mark.parametrize("batch_size", [1, 32])
def test_mini_batches_converge(batch_size):
    ours, saved = fitted(sound(), "gradient", batch_size=batch_size)
    assert saved["descent"]["converged"] and saved["descent"]["losses"][-1] < saved["descent"]["losses"][0]
    np.testing.assert_allclose(ours, fitted(sound(), "ols")[0], atol=0.03)


def test_a_short_descent_says_that_it_has_not_converged():
    report = lines(sound(), model="gradient", epochs=2, learning_rate=0.01)
    assert "has not converged" in page_text(report) and "loss" in report.charts


@pytest.mark.parametrize("options", [{}, {"batch_size": 16}])
def test_divergence_is_a_clear_error(options):
    with pytest.raises(ReportgenError, match=r"diverged.*--learning-rate"):
        lines(sound(), model="gradient", learning_rate=5, **options)


@pytest.mark.parametrize("name", [name for name in MODELS if name != "best"])
def test_units_and_column_order_change_no_prediction(name):
    table = sound()
    other = table.assign(a=1e6 * table.a).iloc[:, ::-1]
    np.testing.assert_allclose(fitted(table, name)[0], fitted(other, name)[0], atol=5e-3)


def test_tuning_never_sees_the_test_rows():
    table = crowded(300)
    report = lines(table)
    test = (report.rows.split == "test").to_numpy()
    spoiled = table.copy()
    spoiled.loc[test] = 3 * table[test] + 1
    spoiled.loc[test, "y"] = 50 + 9 * spoiled.a[test] ** 2
    before, after = (pd.DataFrame(r.to_dict()["comparison"]["models"]) for r in (report, lines(spoiled)))
    pd.testing.assert_frame_equal(before, after, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize(
    ("table", "best"),
    [
        (sound(), {"ols"}),
        (sound().assign(y=lambda t: t.y + t.a**2), {"polynomial"}),
        (sound().assign(y=lambda t: np.exp((t.y - 50) / 3)), {"log", "polynomial"}),
        (crowded(70), {"lasso", "elastic_net"}),
    ],
)
def test_another_model_wins_only_when_it_is_really_better(table, best):
    assert lines(table, model="best").model.name in best


def test_huber_names_the_effects_that_move():
    table = sound().assign(y=lambda t: t.y + 25 * (t.b > 1.6))
    huber = next(m for m in lines(table).to_dict()["comparison"]["models"] if m["name"] == "huber")
    assert huber["moved"][0]["column"] == "b" and huber["moved"][0]["change"] < -0.5


def test_suspects_stay_out_of_the_comparison():
    comparison = lines(sound().assign(fee=lambda t: t.y + 0.01 * noise())).to_dict()["comparison"]
    assert comparison["without"] == ["fee"]
    assert comparison["models"][0]["mae"] == pytest.approx(lines(sound()).accuracy.mae["cv"])


def test_the_report_says_which_model_is_saved():
    text = page_text(lines(sound(), model="ridge"))
    assert "Forecasts come from another model, “Ridge”" in text and "Ridge, refitted on all rows" in text
