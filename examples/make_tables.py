"""Write the example tables. All of them are synthetic: no row describes a real business."""

from pathlib import Path

import numpy as np
import pandas as pd

HERE = Path(__file__).parent
REGIONS = {"North": 3300, "South": 0, "East": 400, "West": -300}


def stores(rng: np.random.Generator, rows: int) -> pd.DataFrame:
    """A sound table: one week of sales in each store."""
    table = pd.DataFrame(
        {
            "region": rng.choice(list(REGIONS), rows, p=[0.25, 0.35, 0.2, 0.2]),
            "visitors": rng.normal(2400, 420, rows).round().astype(int),
            "price ($)": rng.normal(14, 1.5, rows).round(2),
            "promotion": rng.choice(["yes", "no"], rows, p=[0.3, 0.7]),
            "rain (mm)": rng.gamma(2, 8, rows).round(1),
        }
    )
    sales = 48_000 + 12.4 * table["visitors"] - 2050 * table["price ($)"] + table["region"].map(REGIONS)
    sales += 4200 * (table["promotion"] == "yes") + rng.normal(0, 3000, rows)
    return table.assign(sales=sales.round().map("${:,.0f}".format))


def deals(rng: np.random.Generator, rows: int) -> pd.DataFrame:
    """A leak: the commission is 3% of the revenue that it is meant to explain."""
    table = pd.DataFrame(
        {
            "segment": rng.choice(["Small business", "Mid-market", "Enterprise"], rows, p=[0.5, 0.3, 0.2]),
            "seats": rng.integers(20, 200, rows),
            "meetings": rng.poisson(4, rows),
            "discount (%)": rng.uniform(0, 20, rows).round(1),
        }
    )
    revenue = 14_000 + 110 * table["seats"] + 450 * table["meetings"] - 160 * table["discount (%)"]
    revenue += 6000 * (table["segment"] == "Enterprise") + rng.normal(0, 3200, rows)
    return table.assign(commission=(0.03 * revenue).round(2), revenue=revenue.round(2))


def campaigns(rng: np.random.Generator, rows: int) -> pd.DataFrame:
    """An overlap: impressions are bought with the ad spend, whose sign flips beside them."""
    spend = rng.gamma(14, 350, rows)
    impressions = 40 * spend + rng.normal(0, 9000, rows)
    emails = rng.integers(0, 5, rows)
    orders = 180 + 0.004 * impressions - 0.07 * spend + 22 * emails + rng.normal(0, 40, rows)
    return pd.DataFrame(
        {
            "day": pd.date_range("2025-01-06", periods=rows),
            "ad spend ($)": spend.round(),
            "impressions": impressions.round().astype(int),
            "emails": emails,
            "orders": orders.round().astype(int),
        }
    )


def churn(rng: np.random.Generator, rows: int) -> pd.DataFrame:
    """A yes or no in words, an id, and a level that two columns take from a third."""
    internet = rng.choice(["Fibre", "DSL", "None"], rows, p=[0.45, 0.35, 0.2])
    table = pd.DataFrame(
        {
            "customer_id": [f"C-{number}" for number in rng.choice(90_000, rows, replace=False) + 10_000],
            "contract": rng.choice(["Monthly", "One year", "Two years"], rows, p=[0.55, 0.25, 0.2]),
            "tenure (months)": rng.integers(1, 73, rows),
            "internet": internet,
        }
    )
    for extra in ("tech support", "streaming"):
        table[extra] = np.where(internet == "None", "No internet service", rng.choice(["Yes", "No"], rows))
    table["support calls"] = rng.poisson(1.2, rows)
    log_odds = 1.6 - 0.8 * np.log(table["tenure (months)"]) + 0.35 * table["support calls"]
    log_odds += table["contract"].map({"Monthly": 0, "One year": -1.1, "Two years": -2.0})
    log_odds += table["internet"].map({"Fibre": 0.7, "DSL": 0, "None": -0.8})
    log_odds -= 0.7 * (table["tech support"] == "Yes")
    return table.assign(status=np.where(log_odds + rng.logistic(size=rows) > 0, "left", "stayed"))


def rollout(rng: np.random.Generator, stores: int, months: int) -> pd.DataFrame:
    """A panel: self-checkout adds $4,000 a month, but it came first to the stores that sold most anyway."""
    store, month = np.divmod(np.arange(stores * months), months)
    area, appeal = rng.normal(900, 150, stores).round(-1).astype(int), rng.normal(0, 1, stores)
    start = np.round(15 - 7 * appeal + rng.normal(0, 3, stores))
    table = pd.DataFrame(
        {
            "store": [f"S{number + 1:02}" for number in store],
            "month": pd.period_range("2024-01", periods=months, freq="M")[month].astype(str),
            "area (m2)": area[store],
            "self-checkout": np.where(month >= start[store], "yes", "no"),
            "staff hours": (rng.normal(1400, 90, len(store)) + 60 * appeal[store]).round().astype(int),
        }
    )
    sales = 30_000 + 60 * table["area (m2)"] + 12_000 * appeal[store] + 20 * table["staff hours"]
    sales += 4000 * (table["self-checkout"] == "yes") + 250 * month + 9000 * (month % 12 == 11)
    return table.assign(**{"sales ($)": (sales + rng.normal(0, 2500, len(store))).round().astype(int)})


def make_all() -> dict[str, pd.DataFrame]:
    rng = np.random.default_rng(2026)
    return {
        "stores": stores(rng, 480),
        "stores_next_month": stores(rng, 120),
        "deals": deals(rng, 300),
        "campaigns": campaigns(rng, 364),
        "churn": churn(rng, 2000),
        "rollout": rollout(rng, 40, 24),
    }


if __name__ == "__main__":
    for name, table in make_all().items():
        table.to_csv(HERE / f"{name}.csv", index=False, lineterminator="\n")
