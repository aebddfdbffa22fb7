"""Write a report's files, with a second process that loads the drawing libraries meanwhile."""

import multiprocessing
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Self

import typer

from reportgen.cli import terminal
from reportgen.errors import ReportgenError
from reportgen.output import format_of, refuse_overwriting, table_stem, write_bytes
from reportgen.processes import become_helper
from reportgen.render import pdf
from reportgen.settings import Settings

if TYPE_CHECKING:
    from reportgen.render.document import Document


class Publisher(ExitStack):
    """Enter it before importing the analysis, so that both processes import at once."""

    def __init__(
        self, table: str, outputs: list[Path] | None, kind: str, others: Sequence[str | Path | None]
    ) -> None:
        super().__init__()
        default = [Path(f"{table_stem(table)}-{kind}.{ending}") for ending in ("html", "pdf")]
        # The PDF comes last, so that the other files are there even if it cannot be made.
        self.paths = sorted(dict.fromkeys(outputs or default), key=lambda path: format_of(path) == "pdf")
        self.formats = set(map(format_of, self.paths))
        for path in self.paths:
            refuse_overwriting(path, [Path(table), *(Path(other) for other in others if other)])

    def __enter__(self) -> Self:
        if self.formats & {"html", "pdf"}:
            self.helper = ProcessPoolExecutor(
                1, initializer=become_helper, initargs=("reportgen.render.charts.drawing",)
            )
            self.callback(_stop, self.helper)
            self.helper.submit(_warm_up, "pdf" in self.formats)
        self.show = self.enter_context(terminal.working("Starting"))
        return self

    def publish(self, document: "Document", settings: Settings) -> None:
        written = [settings.save_model] if settings.save_model and hasattr(document, "model") else []
        try:
            self.show("Writing the report")
            html = self.helper.submit(document.page().html).result() if self.formats & {"html", "pdf"} else ""
            for path in self.paths:
                write_bytes(path, self._content(document, html, format_of(path)))
                written.append(path)
        finally:
            self.close()
            if written:
                terminal.show_verdict(document, written)
        raise typer.Exit(terminal.fails(document.verdict, settings.fail_on))

    def _content(self, document: "Document", html: str, kind: str) -> bytes:
        if kind == "pdf":
            return self.helper.submit(pdf.to_pdf, html).result()
        return html.encode() if kind == "html" else document.encoded(kind)


def _warm_up(for_pdf: bool) -> None:
    from reportgen.render.charts import drawing

    drawing.warm_up()
    if for_pdf:
        with suppress(ReportgenError):  # told when the PDF is asked for
            pdf.to_pdf("<p>a <b>b</b> <i>c</i> <code>d</code>")


def _stop(helper: ProcessPoolExecutor) -> None:
    """It holds nothing to save, so bad input need not wait for its imports."""
    for process in multiprocessing.active_children():
        process.kill()
    helper.shutdown(cancel_futures=True)
