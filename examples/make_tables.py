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


def make_all() -> dict[str, pd.DataFrame]:
    rng = np.random.default_rng(2026)
    return {
        "stores": stores(rng, 480),
        "stores_next_month": stores(rng, 120),
        "deals": deals(rng, 300),
        "campaigns": campaigns(rng, 364),
    }


if __name__ == "__main__":
    for name, table in make_all().items():
        table.to_csv(HERE / f"{name}.csv", index=False, lineterminator="\n")
