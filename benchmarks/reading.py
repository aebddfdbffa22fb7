"""Reading a clean CSV file of about 300 MB, against plain `pandas.read_csv`."""

import statistics
import tempfile
import time
from pathlib import Path

import pandas as pd
from inputs import orders, write_csv

import reportgen


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        path = write_csv(orders(1_200_000, numbers=40), Path(name) / "table.csv")
        times: list[list[float]] = [[], []]
        for _ in range(5):
            for read, taken in zip((reportgen.read_table, pd.read_csv), times, strict=True):
                start = time.perf_counter()
                read(path)
                taken.append(time.perf_counter() - start)
        ours, theirs = map(statistics.median, times)
        size = path.stat().st_size / 1e6
        print(f"{size:.0f} MB: {ours:.2f} s against {theirs:.2f} s, {ours / theirs:.2f} times")


if __name__ == "__main__":
    main()
