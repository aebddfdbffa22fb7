"""The predict command: every row is read, predicted and written, a piece at a time if they are many."""

from collections import Counter
from functools import partial
from pathlib import Path

import pandas as pd

from reportgen.cli.terminal import say, working
from reportgen.errors import ReportgenError
from reportgen.model import load_model
from reportgen.output import format_of, refuse_overwriting
from reportgen.render.rows import ROW_FORMATS, write_pieces, write_rows
from reportgen.settings import Settings
from reportgen.table.partitions import partitions_of


def write_predictions(
    model: Path, table: str, output: Path, settings: Settings, explain: bool, scheduler: str | None
) -> None:
    format_of(output, ROW_FORMATS)
    refuse_overwriting(output, [Path(table), model])
    notes: Counter[str] = Counter()

    def noted(rows: pd.DataFrame) -> pd.DataFrame:
        notes.update(rows.filter(regex="prediction_note$").iloc[:, -1].value_counts().to_dict())
        return rows

    with working("Predicting"):
        loaded = load_model(model)
        work = partial(loaded.predict_with, settings=settings, source_cells=True, with_reasons=explain)
        if pieces := partitions_of(table, scheduler):
            if str(output.resolve()) in {piece.path for piece in pieces.pieces}:
                raise ReportgenError(f"{output} is one of the table's files. Choose another name.")
            write_pieces(map(noted, pieces.each(work)), output)
        else:
            write_rows(noted(work(table)), output)
    if loaded.verdict == "unreliable":
        say("The report on this model said not to rely on it.", "red")
    _show_marks(notes)
    say(f"Wrote {output}")


def _show_marks(notes: Counter[str]) -> None:
    marks: Counter[str] = Counter()
    for note, count in notes.items():
        marks.update(dict.fromkeys(filter(None, note.split("; ")), count))
    for mark, count in (+marks).most_common(10):
        rule = " (given the average effect of the known levels)" if mark.startswith("unseen level") else ""
        say(f"! {count:,} of {notes.total():,} rows: {mark}{rule}", "yellow")
