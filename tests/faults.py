"""A seeded table with a planted fault, for each check."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from samples import noise, sound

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


def stores(count=201):
    """Better stores charge more and sell more, yet in each store a rise of 1 in x sells 2 less."""
    rng, store = np.random.default_rng(0), np.repeat(np.arange(count), 4)
    quality = rng.normal(size=count)[store]
    x = 20 + 3 * quality + rng.normal(size=len(store))
    y = 200 + 20 * quality - 2 * x + rng.normal(0, 3, len(store))
    return pd.DataFrame({"store": [f"S{i:04}" for i in store], "x": x, "y": y})


def shared_weekends():
    table = sound(dated=True)
    weekend = table.day.dt.day_of_week >= 5
    return table.assign(idle=3 * weekend + noise(), y=table.y + 8 * weekend)


def postcodes():
    district = np.random.default_rng(2).integers(8, size=400)
    codes = [f"{'ABCDEFGH'[d]}{d}X {i:03}Q" for i, d in enumerate(district)]
    return changed(postcode=codes, y=lambda t: t.y + district % 3 * 2)


def yes_or_no(rows=400, shift=0.0, dated=False):
    table = sound(rows, dated=dated)
    odds = (table.y - 50) / 2 + shift + np.random.default_rng(5).logistic(size=rows)
    return table.assign(y=np.where(odds > 0, "yes", "no"))


def averages():
    cases = np.random.default_rng(3).choice([1, 4, 30, 200], 400)
    return changed(cases=cases, y=lambda t: 50 + 5 * t.a + 4 * noise() / np.sqrt(cases))


class Fault(NamedTuple):
    """The plain fit of `table()` with `options` gets that status, in a finding that names the columns."""

    table: Callable[[], pd.DataFrame]
    options: dict
    status: str
    columns: list[str]


PLANTED = {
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
        {"errors": "classical"},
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
    "data.blanks": (lambda: changed(a=lambda t: t.a.mask(t.y + 2 * noise() > 53)), {}, "warning", ["a"]),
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
    "data.target": (lambda: changed(y=lambda t: t.y > 50), {"family": "gaussian"}, "warning", ["y"]),
    "data.codes": (
        lambda: changed(shift=ROWS % 23, y=lambda t: t.y + 2 * noise(23)[t["shift"]]),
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
    "confounding.group": (stores, {"features": ["x"]}, "warning", ["x", "store"]),
    "confounding.season": (shared_weekends, {}, "warning", ["idle", "day"]),
    "data.left_out": (postcodes, {}, "warning", ["postcode"]),
    "data.limits": (
        lambda: changed(a=lambda t: (t.a + 5).round(2).astype(str).mask(t.a > 0.5, ">5.5")),
        {},
        "warning",
        ["a"],
    ),
    "data.weights": (averages, {}, "note", ["cases"]),
    "data.events": (lambda: yes_or_no(shift=-4.5), {}, "warning", []),
    "data.separation": (
        lambda: yes_or_no().assign(region=lambda t: t.region.mask((t.y == "no") & (ROWS < 40), "abroad")),
        {},
        "note",
        ["region"],
    ),
    "accuracy.calibration": (
        lambda: yes_or_no(1200, 3.0 * (np.arange(1200) > 700) - 1, dated=True),
        {"features": "a,b,c"},
        "warning",
        [],
    ),
}
FAULTS = {check: Fault(*fault) for check, fault in PLANTED.items()}
