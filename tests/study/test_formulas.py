"""What a formula fits, and what it refuses."""

import numpy as np
import pytest
import statsmodels.formula.api as smf

from planted import lines
from reportgen import ReportgenError
from samples import noise, sound


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("y ~ a*region + b^2", "y ~ a*region + I(b**2)"),
        ("log(y) ~ . - c + a:b", "np.log(y) ~ a*b + region"),
        ("(a + b + c)^2", "y ~ (a + b + c)**2"),
        ("a:region + np.log(size)", "y ~ a:region + np.log(size)"),
        ("I(a*b) + I(c**2) + sqrt(size) - 1", "y ~ I(a*b) + I(c**2) + np.sqrt(size) - 1"),
    ],
)
def test_formulas_fit_what_statsmodels_fits(ours, theirs):
    table = sound().assign(size=np.exp(noise()))
    report = lines(table.drop(columns="size") if "." in ours.split() else table, formula=ours)
    np.testing.assert_allclose(
        report.to_statsmodels().fittedvalues, smf.ols(theirs, table).fit().fittedvalues
    )


def test_names_in_a_formula_need_no_quotes():
    table = sound().rename(columns={"a": "ad spend ($)", "b": "ad spend"})
    report = lines(table, formula="ad spend ($) + `ad spend`^2")
    assert list(report.coefficients.index) == ["Intercept", "ad spend ($)", "ad spend^2"]


@pytest.mark.parametrize(
    "formula",
    ["a +", "exp(a)", "__import__('os').getcwd()", "a^b", "I(a + b)", "log(a)", "log(region)", "a $ b"],
)
def test_a_bad_formula_is_refused_and_never_run(formula):
    with pytest.raises(ReportgenError):
        lines(sound(), formula=formula)
