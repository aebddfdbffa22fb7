"""Time reportgen beside recipe.py, as whole processes in turn: speed.py CASE...

Both write HTML and PDF with their defaults. A figure is the median of the pairs' ratios.
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).resolve().parent
REPORTGEN = Path(sys.executable).with_name("reportgen")
SEED = 0


class Case(NamedTuple):
    rows: int
    numeric: int
    tables: int
    pairs: int
    times_faster: float
    memory_share: float


CASES = {
    "small": Case(1_000, 8, 1, 5, 1.4, 1.2),
    "medium": Case(100_000, 20, 1, 3, 2.5, 1.0),
    "wide": Case(5_000, 300, 1, 1, 12.0, 1.2),
    "batch": Case(1_000, 8, 40, 1, 1.8, 1.2),
    "large": Case(1_000_000, 40, 1, 1, 35.0, 0.4),
}


def run(*command: object) -> tuple[float, float]:
    """Wall seconds, and peak MiB of the largest process."""
    start = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(map(str, command[:3]))}")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def measure(name: str, case: Case, folder: Path) -> bool:
    tables = [folder / f"t{i}.csv" for i in range(case.tables)]
    for i, table in enumerate(tables):
        run(sys.executable, HERE / "make_table.py", case.rows, case.numeric, table, SEED + i)
    out = folder / "ours"
    out.mkdir()
    if case.tables > 1:
        ours = ["batch", *tables, "-o", out, "--format", "pdf,html"]
    else:
        ours = ["report", *tables, "-o", out / "r.html", "-o", out / "r.pdf"]
    recipe = [sys.executable, HERE / "recipe.py", "y", folder / "recipe", *tables]
    pairs = [(run(REPORTGEN, *ours, "--target", "y"), run(*recipe)) for _ in range(case.pairs)]
    if len(list(out.rglob("*.pdf"))) < case.tables:
        sys.exit(f"{name}: PDFs are missing")
    faster = statistics.median(theirs[0] / mine[0] for mine, theirs in pairs)
    memory = statistics.median(mine[1] / theirs[1] for mine, theirs in pairs)
    print(
        f"{name}: {faster:.2f}x as fast (bar {case.times_faster}), {memory:.2f}x the memory "
        f"(bar {case.memory_share}); {pairs[-1][0][0]:.1f} s against {pairs[-1][1][0]:.1f} s"
    )
    return faster >= case.times_faster and memory <= case.memory_share


if __name__ == "__main__":
    held = []
    for name in sys.argv[1:] or CASES:
        with tempfile.TemporaryDirectory() as folder:
            held.append(measure(name, CASES[name], Path(folder)))
    sys.exit(0 if all(held) else 1)
