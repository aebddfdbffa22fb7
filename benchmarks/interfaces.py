"""Time each feature through the command and through Python, on a small and a large table.

python benchmarks/interfaces.py [WORD]   # only the features whose name holds WORD
"""

import shlex
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
from inputs import COMMAND, orders, run, write_csv

import reportgen
from reportgen.results.command import flag

SIZES = {1_000: 2, 1_000_000: 1}  # rows, and the runs of which the fastest counts
XLSX_ROWS = 100_000
Feature = tuple[str, str, Callable[[], object]]


def write_inputs(rows: int) -> None:
    table, rng = orders(rows), np.random.default_rng(1)
    write_csv(table, Path("plain.csv"))
    table.to_parquet("plain.parquet")
    table[:XLSX_ROWS].to_excel("plain.xlsx", index=False, engine="xlsxwriter")
    days = pd.Timestamp("2023-01-01") + pd.to_timedelta(np.sort(rng.integers(900, size=rows)), unit="D")
    write_csv(table.assign(day=days.date), Path("dated.csv"))
    customers = pd.Series(rng.integers(rows // 20, size=rows)).map("customer {}".format)
    write_csv(table.assign(customer=customers), Path("grouped.csv"))
    write_csv(table.mask((rng.random(table.shape) < 0.2) & (table.columns != "y")), Path("blanks.csv"))
    write_csv(
        table.assign(y=table["y"] + rng.normal(0, 100, rows) > table["y"].quantile(0.7)), Path("events.csv")
    )
    remarks = pd.Series(rng.permutation(rows)).map("The customer asked about delivery; see ticket {}".format)
    write_csv(table.assign(remark=remarks, invoice=remarks.str[-14:]), Path("texts.csv"))
    messy = table.assign(y=table["y"].map("{:,.2f} €".format).str.translate(str.maketrans(",.", ".,")))
    messy["x3"] = messy["x3"].mask(rng.random(rows) < 0.01)
    text = messy.to_csv(sep=";", decimal=",", index=False, na_rep="n/a")
    Path("messy.csv").write_text(f"Orders export\n\n{text}\nSource: sales system\n", encoding="cp1252")
    reportgen.analyze("dated.csv", target="y", save_model="model.json")


def reporting(name: str, table: str, endings: str = "json", **options: str) -> Feature:
    paths = [f"out.{ending}" for ending in endings.split()]
    words = [*(f"-o {path}" for path in paths), *(flag(option, value) for option, value in options.items())]

    def in_python() -> object:
        report = reportgen.analyze(table, target="y", **options)
        return [report.save(path) for path in paths]

    return name, f"report {table} --target y {' '.join(words)}", in_python


def features() -> Iterator[Feature]:
    yield "inspect", "inspect plain.csv", lambda: reportgen.read_table("plain.csv")
    yield "analyze alone", "", lambda: reportgen.analyze("plain.csv", target="y")
    for endings in ("json", "xlsx", "html", "html pdf"):
        yield reporting(f"output {endings}", "plain.csv", endings)
    yield reporting("Chinese PDF", "plain.csv", "pdf", lang="zh")
    yield reporting("Parquet input", "plain.parquet")
    yield reporting("xlsx input", "plain.xlsx")
    yield reporting("text-heavy input", "texts.csv")
    yield reporting("messy input", "messy.csv")
    yield reporting("time split", "dated.csv")
    yield reporting("many levels", "grouped.csv")
    yield reporting("many blanks", "blanks.csv")
    yield reporting("yes or no", "events.csv")
    yield reporting("focus", "plain.csv", focus="x3")
    yield reporting("what_if", "plain.csv", what_if="x3+5%")
    for model in ("best", "lasso", "huber", "gradient"):
        yield reporting(f"model {model}", "plain.csv", model=model)
    model = reportgen.load_model("model.json")
    yield "predict", "predict model.json dated.csv -o out.csv", lambda: model.predict("dated.csv")
    yield "explain", "predict model.json dated.csv --explain -o out.csv", lambda: model.explain("dated.csv")
    yield "pandas read and write", "", lambda: pd.read_csv("dated.csv").to_csv("out.csv")
    yield "monitor", "monitor model.json dated.csv -o out.pdf", lambda: model.monitor("dated.csv").to_pdf()


def seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def main(word: str = "") -> None:
    print(f"--help: {min(run(COMMAND, '--help')[0] for _ in range(5)):.2f} s")
    lines: dict[str, list[str]] = {}
    for rows, runs in SIZES.items():
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            write_inputs(rows)
            for name, arguments, call in (feature for feature in features() if word in feature[0]):
                times = [run(COMMAND, *shlex.split(arguments))[0] for _ in range(runs * bool(arguments))]
                fastest = min(seconds(call) for _ in range(runs))
                lines.setdefault(name, []).extend([f"{min(times):.1f}" if times else "", f"{fastest:.2f}"])
    for name, cells in lines.items():
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
