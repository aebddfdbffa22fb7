"""Tables with a known truth, and ways to look into a report's records."""

import numpy as np
import pandas as pd

from samples import ROOT, analyze

DATA = ROOT / "tests/data"


def lines(table, **options):
    """The report of straight lines on the target `y`."""
    return analyze(table, refine=False, **options)


def column(report, name):
    return next(own for own in report.results.data.columns if own.name == name)


def reasons(report):
    return {own.name: own.reason_code for own in report.results.data.columns}


def driver(report, name):
    return next(own for own in report.results.drivers if name in own.columns)


def kept(report):
    """The kind and the columns of each step that refinement kept."""
    return {(step.kind, *sorted(step.columns)) for step in report.results.refinement.steps if step.kept}


def assert_effect(report, changes, truth, within, **options):
    """The effect is near the truth, and so is its range, with room for the one seed in twenty that misses."""
    outcome = report.what_if(changes, **options)
    assert abs(outcome.change - truth) <= within, outcome
    assert abs(outcome.change - truth) <= outcome.high - outcome.low, outcome


def panel(stores=60, rows_each=8, seed=0):
    """y = -2 price + 3 area + store + noise. Better stores charge more, so the raw link is positive."""
    rng, store = np.random.default_rng(seed), np.arange(stores).repeat(rows_each)
    quality, area = rng.normal(size=(2, stores))[:, store]
    price = 10 + quality + 0.5 * rng.normal(size=len(store))
    y = 100 - 2 * price + 3 * area + 7 * quality + rng.normal(size=len(store))
    return pd.DataFrame({"store": [f"S{i:03}" for i in store], "price": price, "area": area, "y": y})


def events(rows=800, seed=0):
    """The log-odds of y = 1 are -1 + a - 0.5 b + (plan is monthly)."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(rows, 2)), columns=list("ab"))
    table["plan"] = rng.choice(["annual", "monthly"], rows, p=[0.6, 0.4])
    log_odds = -1 + table.a - 0.5 * table.b + (table.plan == "monthly")
    return table.assign(y=1 * (log_odds + rng.logistic(size=rows) > 0))


def counts(rows=800, seed=0):
    """y is Poisson, and the log of its rate for each of `years` is -1 + 0.8 a - 0.4 b."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(rows, 2)), columns=list("ab")).assign(
        years=rng.uniform(0.5, 4, rows)
    )
    return table.assign(y=rng.poisson(table.years * np.exp(-1 + 0.8 * table.a - 0.4 * table.b)))
