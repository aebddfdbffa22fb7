"""Time and memory of a full report at 1 and at 10 million rows."""

import tempfile
from pathlib import Path

from inputs import COMMAND, orders, run, write_csv


def main() -> None:
    costs = []
    for rows in (1_000_000, 10_000_000):
        with tempfile.TemporaryDirectory() as name:
            table = write_csv(orders(rows, numbers=20), Path(name) / "table.csv")
            costs.append(run(COMMAND, "report", table, "--target", "y", cwd=table.parent))
        print(f"{rows:,} rows: {costs[-1][0]:.1f} s, {costs[-1][1]:,.0f} MB")
    time, memory = (large / small for small, large in zip(*costs, strict=True))
    print(f"ten times the rows: {time:.1f} times the time, {memory:.1f} times the memory")


if __name__ == "__main__":
    main()
