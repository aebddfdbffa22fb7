"""Seeded synthetic tables for the timings, and a way to time a whole process."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

COMMAND = Path(sys.executable).with_name("reportgen")


def orders(rows: int, numbers: int = 12, seed: int = 0) -> pd.DataFrame:
    """Skewed amounts, two overlapping columns, a curve, two categories and a positive target `y`."""
    rng = np.random.default_rng(seed)
    x = rng.gamma(6, 10, (rows, numbers))
    x[:, 1] = x[:, 0] + rng.normal(0, 6, rows)
    table = pd.DataFrame(x.round(2), columns=[f"x{i}" for i in range(numbers)])
    region, product = rng.integers(5, size=rows), rng.integers(12, size=rows)
    table["region"] = pd.Categorical.from_codes(region, ["north", "south", "east", "west", "abroad"])
    table["product"] = pd.Categorical.from_codes(product, [f"product {i}" for i in range(12)])
    signal = x @ np.linspace(3, 0, numbers) + 0.02 * x[:, 2] ** 2 + 30 * region + 5 * product
    return table.assign(y=(500 + signal + rng.normal(0, 80, rows)).round(2))


def write_csv(table: pd.DataFrame, path: Path) -> Path:
    pyarrow.csv.write_csv(pa.Table.from_pandas(table, preserve_index=False), path)
    return path


def run(*command: object, cwd: Path | None = None) -> tuple[float, float]:
    """Wall seconds, and peak MB of the largest process."""
    # A child's peak starts from its parent's size, so a small process in between does the waiting.
    waiter = (
        "import os, subprocess, sys, time; start = time.perf_counter();"
        "_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0);"
        "print(time.perf_counter() - start, usage.ru_maxrss / 1024); sys.exit(bool(status))"
    )
    shown = subprocess.check_output([sys.executable, "-c", waiter, *map(str, command)], cwd=cwd, text=True)
    seconds, megabytes = map(float, shown.split())
    return seconds, megabytes
