"""Made the files beside it. Never run it over them again: every release must read them."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import special

import reportgen

SHOPS, WEEKS, NEW_WEEKS = 40, 156, 2


def shops() -> pd.DataFrame:
    """Weekly sales, with a curve in the temperature, a season, a level for each shop, and blank prices."""
    rng = np.random.default_rng(0)
    week, shop = (own.ravel() for own in np.indices((WEEKS + NEW_WEEKS, SHOPS)))
    day = pd.Timestamp("2021-01-04") + pd.to_timedelta(7 * week, unit="D")
    heat, price = rng.uniform(0, 30, len(week)).round(1), rng.uniform(8, 12, len(week)).round(2)
    display = rng.choice(["none", "shelf", "window"], len(week))
    logs = 7 + rng.normal(0, 0.5, SHOPS)[shop] + 0.3 * np.sin(heat / 5) - 0.1 * price
    logs += 0.4 * (day.month == 12) + 0.1 * (display == "window") + rng.normal(0, 0.08, len(week))
    return pd.DataFrame(
        {
            "day": day,
            "shop": [f"shop {number}" for number in shop],
            "heat": heat,
            "price": np.where(rng.random(len(week)) < 0.1, np.nan, price),
            "display": display,
            "sales": np.exp(logs).round(2),
        }
    )


def customers() -> pd.DataFrame:
    rng = np.random.default_rng(1)
    months, plan = rng.integers(1, 60, 2100), rng.choice(["monthly", "annual"], 2100)
    has_left = rng.random(2100) < special.expit(0.5 - 0.05 * months - (plan == "annual"))
    return pd.DataFrame({"months": months, "plan": plan, "status": np.where(has_left, "left", "stayed")})


def freeze(path: Path, table: pd.DataFrame, target: str, new_rows: int) -> None:
    model, new = reportgen.analyze(table[:-new_rows], target=target).model, table[-new_rows:].copy()
    new.iloc[0, 1] = "never seen"
    model.save(path.with_suffix(".json"))
    model.predict(new).to_csv(path.with_suffix(".csv"), index=False)
    print(model.saved.recipe.spec.formula())


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    freeze(folder / "refined", shops(), "sales", NEW_WEEKS * SHOPS)
    freeze(folder / "yes_or_no", customers(), "status", 100)
