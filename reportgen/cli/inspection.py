"""Show how a table was read."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pandas as pd
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from reportgen.cli.terminal import say
from reportgen.render.text import printable
from reportgen.table import Column, Table

if TYPE_CHECKING:
    from reportgen.study import Role

VALUES, PLACES = 3, 8
USUAL_ROLES = (("predictor", "number"), ("predictor", "category"), ("target", "target"))


def show_table(table: Table) -> None:
    source, rows = table.source, table.source.rows_streamed or len(table.rows)
    say(
        f"{source.name or 'Standard input'}: {rows:,} rows, {len(table.columns):,} columns",
        "bold",
    )
    read = {"sheet": source.sheet, "encoding": source.encoding, "separator": source.separator}
    read_as = [f"{name} {value!r}" for name, value in read.items() if value]
    if source.header_row:
        say(", ".join([*read_as, f"header on row {source.header_row}"]))
    grid = Grid(box=None, pad_edge=False)
    for heading in ("Column", "Read as", "Unit", "Blanks", "Values"):
        grid.add_column(heading, overflow="fold", justify="right" if heading == "Blanks" else "left")
    for name, column in table.columns.items():
        cells = (
            _named(column),
            _kind(column),
            column.unit or "",
            f"{column.blanks:,}",
            "(personal)" if column.is_personal else _some_values(table.frame[name]),
        )
        grid.add_row(*(Text(printable(cell)) for cell in cells))
    Console().print(grid)
    for column in table.columns.values():
        for remark in _remarks(column):
            say(f"{column.name}: {remark}")
        for cell, places in list(column.strays.items())[:PLACES]:
            say(f"! {column.name}: {cell!r} is read as a blank in row {_some(places)}", "yellow")
        if column.order_assumed:
            say(f"! {column.name}: both day orders fit; --day-first or --no-day-first settles it", "yellow")
    for skipped in table.skipped:
        place = "column" if skipped.reason == "blank_columns" else "row"
        say(f"Skipped {skipped.reason.replace('_', ' ')}: {place} {_some(skipped.places)}")


def show_roles(roles: "dict[str, Role]") -> None:
    for name, role in roles.items():
        if (role.role, role.reason) not in USUAL_ROLES:
            say(f"{name}: {_taken(role)}")


def _taken(role: "Role") -> str:
    job = "left out" if role.role == "left_out" else f"taken as {role.role}"
    why = ": ".join(filter(None, [role.reason.replace("_", " "), _some(list(role.others))]))
    return job if why == role.role else f"{job} ({why})"


def _named(column: Column) -> str:
    return f"{column.name} ({column.label})" if column.label else column.name


def _kind(column: Column) -> str:
    if column.is_clock:
        return "time of day"
    if column.list_separator:
        return f"list split at {column.list_separator!r}"
    return f"{column.period or column.kind} {column.date_format or ''}"


def _remarks(column: Column) -> Iterator[str]:
    """What was done to a column's cells, beyond giving them a kind."""
    if column.filled_down:
        yield f"{_counted(column.filled_down, 'blank')} filled from the label above"
    if column.below_limit:
        yield f"{_counted(column.below_limit, 'cell')} below a limit, read as half of it"
    if column.above_limit:
        yield f"{_counted(column.above_limit, 'cell')} above a limit, read as the limit"
    if column.cell_units is not None:
        yield f"each number keeps its own unit: {_some(list(column.cell_units.categories))}"
    if column.mixed_units:
        yield f"text, because its units differ: {_some(list(map(repr, column.mixed_units.values())))}"
    for level, slips in list(column.merged.items())[:PLACES]:
        yield f"{level!r} also stands for {_some(list(map(repr, slips)))}"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _some_values(cells: pd.Series) -> str:
    values = cells.iloc[:10_000].dropna().unique()[:VALUES]
    return ", ".join(
        f"{v:.10g}" if isinstance(v, float) else str(v).removesuffix(" 00:00:00")[:30] for v in values
    )


def _some(places: list) -> str:
    more = f" and {len(places) - PLACES:,} more" if len(places) > PLACES else ""
    return ", ".join(map(str, places[:PLACES])) + more
