"""Plan a batch, skip what is finished, run the rest and write the index."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from reportgen.batch.differences import common_changes
from reportgen.batch.index import summary_table, write_index
from reportgen.batch.inputs import Input, find_inputs, segments
from reportgen.batch.jobs import VERDICTS, Job, Outcome
from reportgen.batch.ledger import Ledger
from reportgen.batch.runners import run_locally, run_on_dask
from reportgen.errors import ReportgenError
from reportgen.output import REPORT_FORMATS, encodable
from reportgen.questions.where import narrowed, settings_for, take_rows
from reportgen.render.page import check_look
from reportgen.settings import COLUMNS, WORDS, Settings
from reportgen.study.build import dropped_rows
from reportgen.study.target import target_of
from reportgen.table import load_table

JOINT = " · "  # between the values in a segment's name
# A job's name, and a way to make the job once there is room for it.
Plan = list[tuple[str, Callable[[], Job]]]


def analyze_many(
    tables: Any,
    target: str | None = None,
    *,
    out: str | Path = "reports",
    by: str | Iterable[str] | None = None,
    format: str | Iterable[str] = "pdf,html",
    jobs: int | None = None,
    scheduler: str | None = None,
    client: Any = None,
    force: bool = False,
    progress: Callable[[int, int], None] = lambda done, total: None,
    **options: Any,
) -> pd.DataFrame:
    """Write a report for each table, or each segment of `by`, into `out`. Returns the summary, worst first.

    `tables` holds files, folders, patterns or tables in memory; a dict gives them names. A table that
    fails does not raise: its verdict is "failed", and `error` says why.
    """
    folder, options = Path(out).expanduser(), options | {"target": target}
    return summary_table(
        run_batch(tables, folder, by, format, jobs, client or scheduler, force, progress, options)
    )


def run_batch(
    tables: Any,
    out: Path,
    by: str | Iterable[str] | None,
    format: str | Iterable[str],
    processes: int | None,
    cluster: Any,
    force: bool,
    progress: Callable[[int, int], None],
    options: dict[str, Any],
) -> list[Outcome]:
    settings, formats = (
        Settings.of(**options),
        tuple(dict.fromkeys(kind.lower() for kind in WORDS.parse(format))),
    )
    _refuse_bad_usage(settings, formats, processes, options)
    inputs = [replace(given, name=encodable(given.name)) for given in find_inputs(tables, out)]
    plan: Plan = [(given.name, partial(_job, given, formats, options)) for given in inputs]
    columns: list[str] = []
    if by:
        plan, columns = _by_segment(inputs, COLUMNS.parse(by), formats, options)
    ledger = Ledger(out, [given.data for given in inputs if isinstance(given.data, Path)])
    outcomes: list[Outcome] = []
    fingerprints: dict[str, str] = {}

    def note(outcome: Outcome) -> None:
        outcomes.append(outcome)
        progress(len(outcomes), len(plan))

    def unfinished() -> Iterator[Job]:
        for name, make in plan:
            try:
                job = make()
                fingerprints[job.key] = job.fingerprint()
            except ReportgenError as error:
                note(Outcome.failure(name, error))
                continue
            ledger.claim(job)
            if not force and (outcome := ledger.finished(job, fingerprints[job.key])):
                note(outcome)
            else:
                yield job

    progress(0, len(plan))
    with closing(
        run_on_dask(unfinished(), cluster) if cluster else run_locally(unfinished(), processes)
    ) as results:
        for job, result in results:
            try:
                note(ledger.record(job, fingerprints[job.key], result))
            except ReportgenError as error:
                note(Outcome.failure(job.name, str(error).replace(str(out), out.name)))
    outcomes.sort(
        key=lambda outcome: (VERDICTS.index(outcome.verdict), round(outcome.r2 or 0, 9), outcome.name)
    )
    write_index(outcomes, out, settings, columns)
    return outcomes


def _refuse_bad_usage(
    settings: Settings, formats: tuple[str, ...], processes: int | None, options: dict
) -> None:
    check_look(settings)
    if not formats or set(formats) - set(REPORT_FORMATS):
        raise ReportgenError(
            f"The format must be among {', '.join(REPORT_FORMATS)}, not {','.join(formats)!r}."
        )
    if processes is not None and processes < 1:
        raise ReportgenError(f"The option jobs must be a whole number from 1, not {processes!r}.")
    if not (settings.target or settings.formula or options.get("config")):
        raise ReportgenError(
            "Name the column to explain with --target, or for each table in a --config file."
        )


def _settings(given: Input, options: dict[str, Any]) -> Settings:
    settings = Settings.of(table=given.data if isinstance(given.data, Path) else given.name, **options)
    return replace(settings, save_model=None)  # every table would write to the one path


def _job(given: Input, formats: tuple[str, ...], options: dict[str, Any]) -> Job:
    settings = _settings(given, options)
    data = given.data if isinstance(given.data, Path) else load_table(given.data, settings)
    return Job(given.name, given.key, data, settings, formats)


def _by_segment(
    inputs: list[Input], by: tuple[str, ...], formats: tuple[str, ...], options: dict[str, Any]
) -> tuple[Plan, list[str]]:
    """Also gives the columns as the table names them."""
    if len(inputs) > 1:
        raise ReportgenError(f"--by divides one table, but {len(inputs)} were given. Run a batch for each.")
    settings = _settings(inputs[0], options)
    table, settings = narrowed(load_table(inputs[0].data, settings), settings)
    columns, target = table.find_all(by, "by"), target_of(table, settings).column
    focus = settings.focus and table.find(settings.focus, "focus")
    if not columns:
        raise ReportgenError("Name the column that divides the table with --by.")
    for name, job_of_it in ((target, "target"), (focus, "focus")):
        if name in columns:
            raise ReportgenError(
                f"{name!r} is the {job_of_it}, so it cannot also divide the table. Choose another --by."
            )
    dropped_rows(table, settings.drop_rows)  # a row that is not there is refused once, for all segments
    changes = common_changes(table, settings, {target, *columns})

    def job(values: tuple[str, ...], positions: Any) -> Job:
        name, part = JOINT.join(values), take_rows(table, positions)
        source = replace(part.source, segment=(",".join(columns), name), rows_outside=0)
        part = replace(part, source=source, skipped=())
        key = repr((inputs[0].key, *columns, *values))
        return Job(name, key, part, settings_for(part, table, settings), formats, changes)

    found = segments(table, columns).items()
    return [(JOINT.join(values), partial(job, values, positions)) for values, positions in found], columns
