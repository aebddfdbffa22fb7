"""Write a report's files, with a second process that loads the PDF engine meanwhile."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

import typer

from reportgen.cli import terminal
from reportgen.cli.helper import Helper
from reportgen.errors import ReportgenError
from reportgen.output import format_of, refuse_overwriting, table_stem, write_bytes
from reportgen.render import pdf
from reportgen.settings import Settings

if TYPE_CHECKING:
    from reportgen.render.document import Document

DRAWN = ("html", "pdf")
ORDER = ("json", "xlsx", *DRAWN)  # the others are written while the PDF is laid out


class Publisher(ExitStack):
    """Enter it before importing the analysis, so that both processes import at once."""

    def __init__(
        self,
        table: str,
        outputs: list[Path] | None,
        kind: str,
        others: Sequence[str | Path | None],
        pdf_engine: str = "auto",
    ) -> None:
        super().__init__()
        default = [Path(f"{table_stem(table)}-{kind}.{ending}") for ending in DRAWN]
        self.paths = list(dict.fromkeys(outputs or default))
        self.formats, self.pdf_engine = set(map(format_of, self.paths)), pdf_engine
        for path in self.paths:
            refuse_overwriting(path, [Path(table), *(Path(other) for other in others if other)])

    def __enter__(self) -> Self:
        if "pdf" in self.formats:
            self.helper = Helper("reportgen.render.pdf")
            self.callback(self.helper.stop)
            self.helper.begin(_warm_up, self.pdf_engine)
        self.show = self.enter_context(terminal.working("Starting"))
        return self

    def publish(self, document: "Document", settings: Settings) -> None:
        """A file that cannot be made costs no other."""
        written = [settings.save_model] if settings.save_model and hasattr(document, "model") else []
        makers: dict[str, Callable[[], bytes]] = {
            kind: partial(document.encoded, kind) for kind in self.formats
        }
        failures = []
        try:
            self.show("Writing the report")
            if "pdf" in self.formats:
                makers["pdf"] = self.helper.begin(pdf.to_pdf, document.to_html(), settings.pdf_engine)
            for path in sorted(self.paths, key=lambda path: ORDER.index(format_of(path))):
                try:
                    write_bytes(path, makers[format_of(path)]())
                    written.append(path)
                except ReportgenError as error:
                    failures.append(error)
        finally:
            self.close()
            if written:
                terminal.show_verdict(document, written)
        if failures:
            raise ReportgenError(" ".join(dict.fromkeys(map(str, failures))))
        raise typer.Exit(terminal.fails(document.verdict, settings.fail_on))


def _warm_up(pdf_engine: str) -> None:
    """Pay for the engine's imports and fonts ahead of time."""
    from reportgen.render.specimen import specimen

    with suppress(ReportgenError):  # told when the PDF is asked for
        pdf.to_pdf(specimen(), pdf_engine)
