"""The commands and their help."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from reportgen.cli.options import takes
from reportgen.settings import Settings
from reportgen.version import VERSION

app = typer.Typer(
    help="Turn a table into a checked, plain-language regression report.",
    epilog="Example: reportgen report sales.csv --target sales",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,  # Typer's tracebacks would print the user's data
    context_settings={"help_option_names": ["-h", "--help"]},
)
TABLE = Annotated[str, typer.Argument(metavar="TABLE", help="A table file, or - for standard input.")]
MODEL = Annotated[Path, typer.Argument(metavar="MODEL", help="A file that --save-model wrote.")]
OUTPUTS = Annotated[
    list[Path] | None,
    typer.Option("-o", "--output", metavar="FILE", help="A .pdf, .html, .json or .xlsx file; may repeat."),
]
SCHEDULER = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler.")]
Options = dict[str, Any]


def _examples(*lines: str) -> str:
    return "Examples:\n\n" + "\n\n".join(f"reportgen {line}" for line in lines)


def _version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"reportgen {VERSION}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


@app.command(
    epilog=_examples(
        "report sales.csv --target sales",
        "report sales.xlsx --target sales --exclude commission -o sales.pdf",
        'report orders.csv --target profit --focus discount --what-if "discount<=0.2"',
        'report homes.csv --formula "log(price) ~ . + age^2" --save-model model.json',
    )
)
@takes("Reading", "Model", "Questions", "Rows", "Checks", "Look", "Model file")
def report(table: TABLE, output: OUTPUTS = None, scheduler: SCHEDULER = None, *, options: Options) -> None:
    """Fit a regression, check it, and write the report as HTML and PDF."""
    from reportgen.cli.publish import Publisher

    settings = Settings.of(table=table, **options)
    with Publisher(
        table, output, "report", [options.get("config"), settings.save_model], settings.pdf_engine
    ) as publisher:
        from reportgen.report import build_report

        publisher.publish(build_report(table, settings, publisher.show, scheduler), settings)


@app.command(epilog=_examples("inspect sales.csv", "inspect book.xlsx --sheet 2026 --missing=-200"))
@takes("Reading", "target")
def inspect(table: TABLE, *, options: Options) -> None:
    """Show how each column of a table is read and, given a target, how it is taken."""
    from reportgen.cli.inspection import show_roles, show_table
    from reportgen.table.partitions import load_or_sample

    settings = Settings.of(table=table, **options)
    read = load_or_sample(table, settings)
    show_table(read)
    if settings.target:
        from reportgen.study import make_study

        study = make_study(replace(read, partitions=None), settings)
        show_roles({name: role for name, role in study.roles.items() if name not in study.in_reserve})


@app.command(
    epilog=_examples(
        'batch "exports/*.csv" --target sales -o reports',
        "batch sales.csv --target sales --by region -o reports",
    )
)
@takes("Reading", "Model", "Questions", "Rows", "Checks", "Look")
def batch(
    tables: Annotated[list[str], typer.Argument(metavar="TABLE...", help="Files, folders or patterns.")],
    output: Annotated[Path, typer.Option("-o", "--output", metavar="DIR", help="Folder for the reports.")],
    by: Annotated[
        list[str] | None, typer.Option(metavar="COL,...", help="A report for each segment of these columns.")
    ] = None,
    formats: Annotated[str, typer.Option("--format", help="Any of pdf, html, json and xlsx.")] = "pdf,html",
    jobs: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Processes; by default one per core.")
    ] = None,
    scheduler: SCHEDULER = None,
    force: Annotated[bool, typer.Option("--force", help="Redo reports that are up to date.")] = False,
    *,
    options: Options,
) -> None:
    """Write a report for each table or segment, and an index of them all."""
    from reportgen.batch import run_batch
    from reportgen.cli.terminal import fails, progress_bar, show_batch

    with progress_bar() as progress:
        outcomes = run_batch(tables, output, by, formats, jobs, scheduler, force, progress, options)
    show_batch(outcomes, output)
    fail_on = Settings.of(**options).fail_on
    raise typer.Exit(any(outcome.error or fails(outcome.verdict, fail_on) for outcome in outcomes))


@app.command(epilog=_examples("predict model.json next_month.csv -o forecast.csv"))
@takes("Reading", "lang")
def predict(
    model: MODEL,
    table: TABLE,
    output: Annotated[
        Path,
        typer.Option("-o", "--output", metavar="FILE", help="A .csv, .tsv, .xlsx, .parquet or .jsonl file."),
    ],
    explain: Annotated[bool, typer.Option("--explain", help="Add each row's leading reasons.")] = False,
    scheduler: SCHEDULER = None,
    *,
    options: Options,
) -> None:
    """Add a prediction and its 95% interval to every row of a table."""
    from reportgen.cli.predictions import write_predictions

    write_predictions(model, table, output, Settings.of(**options), explain, scheduler)


@app.command(
    epilog=_examples("monitor model.json october.csv", "monitor old.json october.csv --challenger new.json")
)
@takes("Reading", "time", "seed", "ignore", "fail_on", "Monitoring", "Look")
def monitor(
    model: MODEL,
    table: TABLE,
    output: OUTPUTS = None,
    challenger: Annotated[
        Path | None, typer.Option(metavar="MODEL", help="A second model to compare.")
    ] = None,
    *,
    options: Options,
) -> None:
    """Check new rows for drift and lost accuracy."""
    from reportgen.cli.publish import Publisher

    settings = Settings.of(**options)
    with Publisher(
        table, output, "monitor", [model, challenger, options.get("config")], settings.pdf_engine
    ) as publisher:
        from reportgen.model import load_model

        publisher.publish(load_model(model).monitor_with(table, challenger, settings), settings)
