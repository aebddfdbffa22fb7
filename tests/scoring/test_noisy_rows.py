"""A range is wider where the held-out misses were, and nowhere else."""

import numpy as np
import pandas as pd
import pytest

import reportgen
from planted import panel
from samples import analyze, noise, sound

DAYS, HOURS = sound(1500, dated=True), sound(3000).assign(day=pd.date_range("2024", periods=3000, freq="h"))
SHOPS = panel(stores=40, rows_each=80).sample(frac=1, random_state=0)
NOISY = {
    "region": (sound(1500), lambda t: t.region == "east"),
    "number": (sound(1500).assign(age=noise(1500, 5)), lambda t: t.age > 0.7),
    "weekend": (DAYS, lambda t: t.day.dt.day_of_week >= 5),
    "night": (HOURS, lambda t: t.day.dt.hour < 6),
    "stores": (SHOPS, lambda t: t.store < "S010"),
    "every other hour": (
        sound(60_000).assign(day=pd.date_range("2020", periods=60_000, freq="h")),
        lambda t: t.day.dt.hour % 2 == 1,
    ),
}


@pytest.mark.parametrize("name", NOISY)
def test_noisy_rows_get_a_range_that_holds_and_the_others_a_narrow_one(name, tmp_path):
    table, is_noisy = NOISY[name]
    table = table.assign(y=table.y + 3 * noise(len(table)) * is_noisy(table))
    train, new = table[: len(table) * 2 // 3], table[len(table) * 2 // 3 :]
    rows = reportgen.load_model(analyze(train).model.save(tmp_path / "model.json")).predict(new)
    holds, widths = new.y.between(rows.prediction_low, rows.prediction_high), _widths(rows)
    assert holds[is_noisy(new)].mean() > 0.88 and holds[~is_noisy(new)].mean() > 0.9
    assert widths[is_noisy(new)].mean() > 2 * widths[~is_noisy(new)].mean()


@pytest.mark.parametrize("table", [DAYS, HOURS, SHOPS], ids=["days", "hours", "shops"])
def test_even_noise_gives_even_ranges(table):
    widths = _widths(analyze(table).model.predict(table))
    assert np.quantile(widths, 0.95) < 1.35 * np.quantile(widths, 0.05)


def test_a_row_of_few_cases_gets_a_wider_range():
    cases = np.random.default_rng(0).choice([1, 50, 50, 50], 1500)
    table = sound(1500).assign(cases=cases, y=lambda t: t.y + 8 * noise(1500) / cases**0.5)
    rows = analyze(table[:1000], weights="cases").model.predict(new := table[1000:])
    assert new.y.between(rows.prediction_low, rows.prediction_high)[new.cases == 1].mean() > 0.88


def test_a_row_without_its_date_may_be_a_noisy_one():
    table = DAYS.assign(y=DAYS.y + 6 * noise(1500) * (DAYS.day.dt.day_of_week == 5))
    rows = analyze(table).model.predict(table.assign(day=table.day.where(table.index == 0)))
    assert table.y.between(rows.prediction_low, rows.prediction_high).mean() > 0.935


def _widths(rows):
    return rows.prediction_high - rows.prediction_low
