"""Time each feature through the command, Python and a batch, at a usual size and at ten times that.

python benchmarks/interfaces.py                      # every part, in about five minutes
python benchmarks/interfaces.py reports scoring      # some parts
python benchmarks/interfaces.py files --only xlsx    # the cases whose name holds a word
python benchmarks/interfaces.py --listed files.json  # your own tables: [{"path", "target", "options"}, ...]
"""

import argparse
import json
import shlex
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import chdir
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from inputs import COMMAND, orders, run, write_csv

import reportgen
from reportgen.results.command import flag
from reportgen.settings import Settings
from reportgen.table import load_table

ROWS, GROWTH = 10_000, 10
PAGES = ("html", "pdf")


@dataclass(frozen=True)
class Case:
    """A table, by a way to write it at some multiple of its usual size, and the report asked of it."""

    name: str
    write: Callable[[int, Path], Path]
    options: dict[str, Any] = field(default_factory=lambda: {"target": "y"})
    endings: tuple[str, ...] = PAGES


def changed(change: Callable[[pd.DataFrame, np.random.Generator], pd.DataFrame]) -> Callable:
    def write(times: int, stem: Path) -> Path:
        return write_csv(change(orders(ROWS * times), np.random.default_rng(1)), stem.with_suffix(".csv"))

    return write


@changed
def plain(table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    return table


@changed
def yes_or_no(table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    return table.assign(y=table["y"] + rng.normal(0, 100, len(table)) > table["y"].quantile(0.7))


@changed
def many_levels(table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    customers = rng.integers(len(table) // 20, size=len(table))
    habits = rng.normal(0, 60, len(table) // 20).round(2)
    return table.assign(customer=[f"customer {n}" for n in customers], y=table["y"] + habits[customers])


@changed
def many_blanks(table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    return table.mask((rng.random(table.shape) < 0.2) & (table.columns != "y"))


@changed
def dated(table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    days = pd.to_timedelta(np.sort(rng.integers(900, size=len(table))), unit="D")
    return table.assign(day=(pd.Timestamp("2023-01-01") + days).date)


@changed
def currency(table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    return table.assign(y=table["y"].map("${:,.2f}".format))


@changed
def remarks(table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    return table.assign(remark=[f"Asked about delivery; see ticket {n}" for n in rng.permutation(len(table))])


def parquet(times: int, stem: Path) -> Path:
    orders(ROWS * times).to_parquet(path := stem.with_suffix(".parquet"))
    return path


def workbook(times: int, stem: Path) -> Path:
    orders(ROWS * times).to_excel(path := stem.with_suffix(".xlsx"), index=False, engine="xlsxwriter")
    return path


def repeated(source: Path, times: int, stem: Path) -> Path:
    """The file itself, or its rows so many times over."""
    if times == 1:
        (path := stem.with_suffix(source.suffix)).write_bytes(source.read_bytes())
        return path
    return write_csv(pd.concat([load_table(source, Settings()).frame] * times), stem.with_suffix(".csv"))


REPORTS = [
    Case("defaults", plain),
    Case("a yes or no", yes_or_no),
    Case("a level for every 20 rows", many_levels),
    Case("a fifth of the cells blank", many_blanks),
    Case("dates", dated),
    Case("`focus`", plain, {"target": "y", "focus": "x3"}),
    Case("`what_if`", plain, {"target": "y", "what_if": ["x3+5%"]}),
    Case("`model` huber", plain, {"target": "y", "model": "huber"}),
    Case("`model` best", plain, {"target": "y", "model": "best"}),
]
FILES = [
    Case("CSV to JSON", plain, endings=("json",)),
    Case("CSV with a currency to JSON", currency, endings=("json",)),
    Case("CSV with free text to JSON", remarks, endings=("json",)),
    Case("Parquet to JSON", parquet, endings=("json",)),
    Case("xlsx to JSON", workbook, endings=("json",)),
    Case("CSV to xlsx", plain, endings=("xlsx",)),
    Case("CSV to a Chinese PDF", plain, {"target": "y", "lang": "zh"}, ("pdf",)),
]
Line = tuple[str, list[float]]  # seconds through the command and through Python, at each size


def seconds(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def both_ways(arguments: str, call: Callable[[], object]) -> list[float]:
    return [run(COMMAND, *shlex.split(arguments))[0], seconds(call)]


def time_report(case: Case, table: Path) -> list[float]:
    outputs = [f"out.{ending}" for ending in case.endings]
    words = [*(f"-o {path}" for path in outputs), *(flag(*option) for option in case.options.items())]

    def in_python() -> None:
        report = reportgen.analyze(table, **case.options)
        for path in outputs:
            report.save(path)

    return both_ways(f"report {table} {' '.join(words)}", in_python)


def time_batch(options: dict[Path, dict[str, Any]]) -> list[float]:
    lines = []
    for table, own in options.items():
        lines += [f'[tables."{table}"]', *(f"{name} = {json.dumps(value)}" for name, value in own.items())]
    Path("batch.toml").write_text("\n".join(lines), encoding="utf-8")
    in_python = partial(reportgen.analyze_many, list(options), config="batch.toml", force=True)
    return both_ways(f"batch {' '.join(map(str, options))} --config batch.toml -o reports --force", in_python)


def time_reports(cases: list[Case], only: str, with_batch: bool = True) -> Iterator[Line]:
    batches: dict[int, dict[Path, dict[str, Any]]] = {1: {}, GROWTH: {}}
    for number, case in enumerate(case for case in cases if only in case.name):
        times = []
        for size, batch in batches.items():
            table = case.write(size, Path(f"table-{number}-{size}"))
            batch[table] = case.options
            times += time_report(case, table)
        yield case.name, times
    if with_batch and len(batches[1]) > 1:
        yield (
            f"these {len(batches[1])} as one batch",
            [t for own in batches.values() for t in time_batch(own)],
        )


def time_scoring(only: str) -> Iterator[Line]:
    tables = [dated(size, Path(f"new-{size}")) for size in (1, GROWTH)]
    model = reportgen.analyze(tables[0], target="y", save_model="model.json").model
    cases: dict[str, tuple[str, Callable[[Path], object]]] = {
        "`predict`": ("predict model.json {} -o out.csv", model.predict),
        "`predict` with `explain`": (
            "predict model.json {} --explain -o out.csv",
            partial(model.predict, explain=True),
        ),
        "`monitor`": ("monitor model.json {} -o out.pdf", lambda table: model.monitor(table).to_pdf()),
    }
    for name, (arguments, call) in cases.items():
        if only in name:
            yield name, [t for own in tables for t in both_ways(arguments.format(own), partial(call, own))]


def listed_cases(listing: Path) -> list[Case]:
    return [
        Case(
            entry["path"],
            partial(repeated, listing.parent / entry["path"]),
            {"target": entry["target"], **entry.get("options", {})},
        )
        for entry in json.loads(listing.read_text(encoding="utf-8"))
    ]


def main() -> None:
    parts: dict[str, Callable[[str], Iterator[Line]]] = {
        "reports": partial(time_reports, REPORTS),
        "scoring": time_scoring,
        "files": partial(time_reports, FILES, with_batch=False),
    }
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="|".join(parts))
    parser.add_argument("--only", default="", metavar="WORD")
    parser.add_argument("--listed", type=Path, metavar="FILE")
    given = parser.parse_args()
    if unknown := set(given.parts) - set(parts):
        parser.error(f"there is no part {', '.join(unknown)}")
    chosen = [parts[name] for name in given.parts]
    if given.listed:
        chosen.append(partial(time_reports, listed_cases(given.listed.resolve())))

    reportgen.analyze(orders(100), target="y").to_pdf()  # Python's figures leave out the imports
    print(f"| Case | Command | Python | Command, × {GROWTH} | Python, × {GROWTH} |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for part in chosen or parts.values():
            for name, times in part(given.only):
                print(f"| {name} | {' | '.join(f'{t:.1f}' for t in times)} |", flush=True)


if __name__ == "__main__":
    main()
