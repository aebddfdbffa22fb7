"""Time and memory of a full report, and of predictions, on 21 columns: scaling.py [MILLIONS...]

The table is a folder of Parquet files of a million rows each. The smallest is held in memory.
"""

import sys
import tempfile
from pathlib import Path

from inputs import COMMAND, orders, run


def main(*sizes: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, written = Path(name), 0
        (folder / "table").mkdir()
        for millions in sorted(sizes or (1, 10, 50)):
            for seed in range(written, written := millions):
                orders(1_000_000, numbers=18, seed=seed).to_parquet(folder / "table" / f"{seed:03}.parquet")
            report = run(
                COMMAND, "report", "table", "--target", "y", "--save-model", "model.json", cwd=folder
            )
            predict = run(COMMAND, "predict", "model.json", "table", "-o", "out.parquet", cwd=folder)
            cells = [f"{seconds:.0f} s | {megabytes:,.0f} MB" for seconds, megabytes in (report, predict)]
            print(f"| {millions},000,000 | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
