"""Reports per minute on one process, two, and Dask; then a worker's memory over 500 reports."""

import tempfile
import time
from pathlib import Path
from typing import Any

import distributed
import psutil
from inputs import orders, write_csv

import reportgen

TIMED, WATCHED = 60, 500


def per_minute(tables: list[Path], out: Path, **options: Any) -> str:
    start = time.perf_counter()
    summary = reportgen.analyze_many(tables, target="y", out=out, force=True, **options)
    assert summary["error"].isna().all()
    return f"{60 * len(tables) / (time.perf_counter() - start):.0f} reports per minute"


def show_memory(done: int, total: int) -> None:
    if done in (10, 50, 100, 200, 300, 400, 500):
        largest = max(child.memory_info().rss for child in psutil.Process().children())
        print(f"after {done} reports: {largest / 2**20:.0f} MB in the largest worker", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, out = Path(name), Path(name) / "reports"
        tables = [write_csv(orders(1000, 8, seed), folder / f"{seed}.csv") for seed in range(WATCHED)]
        for jobs in (1, 2):
            print(f"{jobs} local:", per_minute(tables[:TIMED], out, jobs=jobs), flush=True)
        cluster = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
        with distributed.Client(**cluster) as client:
            print("2 Dask workers:", per_minute(tables[:TIMED], out, client=client), flush=True)
        per_minute(tables, out, jobs=2, progress=show_memory)


if __name__ == "__main__":
    main()
