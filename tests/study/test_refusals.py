"""The tables and options that cannot be fitted."""

import numpy as np
import pytest

from planted import lines
from reportgen import ReportgenError
from samples import sound


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda t: t.assign(y=t.region), {}, "holds text"),
        (lambda t: t.assign(y=5), {}, "same in every usable row"),
        (lambda t: t.assign(y=np.nan), {}, "has no values"),
        (lambda t: t[:4], {}, "Too few rows"),
        (lambda t: t.assign(a=t.a.mask(t.index == 3, np.inf)), {}, "'a' is infinite.* row 3"),
        (lambda t: t[["y"]], {}, "No column is left"),
        (lambda t: t.rename(columns={"y": "yy"}), {}, "Did you mean 'yy'"),
        (lambda t: t, {"features": "a,y"}, "is the target"),
        (lambda t: t, {"split": "time"}, "needs a time column"),
        (lambda t: t, {"errors": "cluster"}, "needs a --group"),
        (lambda t: t, {"drop_rows": [999]}, "no such row"),
        (lambda t: t, {"test_size": 20}, "between 0 and 1, not 20"),
        (lambda t: t, {"exclud": "a"}, "Did you mean 'exclude'"),
        (lambda t: t, {"ignore": "residual.curve"}, "Did you mean 'residuals.curve'"),
        (lambda t: t.assign(k=t.index % 80, m=t.index // 5), {"formula": "C(k)*C(m)"}, "limit is 2,000"),
    ],
)
def test_unusable_input_gets_a_message_that_names_the_cause(change, options, message):
    with pytest.raises(ReportgenError, match=message):
        lines(change(sound()), **options)
