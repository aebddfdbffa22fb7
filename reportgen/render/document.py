"""What every kind of report can do: show itself, and be saved in each format."""

from abc import ABC, abstractmethod
from copy import deepcopy
from functools import cached_property
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from reportgen.errors import ReportgenError, nearest
from reportgen.findings import ALARMS, Finding, Verdict
from reportgen.output import format_of, refuse_overwriting, write_bytes
from reportgen.render.cards import Card, cards, message, report_card
from reportgen.render.charts.shapes import Chart
from reportgen.render.page import Page, compose
from reportgen.render.pdf import RENDERING, to_pdf
from reportgen.render.wording import Words
from reportgen.results.plain import to_json

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Document(ABC):
    """Nothing is worded, drawn or laid out until it is asked for."""

    _template: str

    def __init__(self, words: Words, record: dict[str, Any], source: Path | None) -> None:
        self._words, self._facts, self._source = words, record, source

    @property
    def verdict(self) -> Verdict:
        """One of sound, caution and unreliable."""
        return self._facts["verdict"]

    @property
    def findings(self) -> list[Finding]:
        """Every check's outcome, the worst first."""
        return [Finding(**finding) for finding in deepcopy(self._record["findings"])]

    @property
    def charts(self) -> list[str]:
        """The names that `figure` takes."""
        return list(self._charts)

    def figure(self, name: str) -> "Figure":
        """One of the report's charts as a new matplotlib Figure."""
        from reportgen.render.charts.drawing import to_figure

        if name not in self._charts:
            raise ReportgenError(f"This report has no chart {name!r}. {nearest(name, self._charts)}")
        return to_figure(self._charts[name], self._words.settings.color)

    def to_dict(self) -> dict[str, Any]:
        return deepcopy(self._record)

    def to_html(self) -> str:
        return self._html

    def to_pdf(self) -> bytes:
        return to_pdf(self._html, self._words.settings.pdf_engine)

    def save(self, path: str | Path) -> Path:
        """Write a .pdf, .html, .json or .xlsx file, whole or not at all."""
        path = Path(path).expanduser()
        refuse_overwriting(path, [self._source])
        write_bytes(path, self.encoded(format_of(path)))
        return path

    def encoded(self, kind: str) -> bytes:
        """The content of a file in the format "pdf", "html", "json" or "xlsx"."""
        if kind == "xlsx":
            from reportgen.render.workbook import to_workbook

            return to_workbook(self._sheets())
        if kind == "json":
            return to_json(self._record)
        return self.to_pdf() if kind == "pdf" else self._html.encode()

    def page(self) -> Page:
        """The HTML with its charts still to be drawn, which another process can finish."""
        shown = {
            "report": self._record,
            "cards": self.cards,
            "checks": report_card(self._words, self._record["findings"]),
        }
        return compose(self._template, self._words, self._charts, **shown, **self._extras())

    @cached_property
    def cards(self) -> list[Card]:
        """The raised findings as the report tells them, one card for each cause."""
        return cards(self._words, self._facts["findings"])

    @property
    def headline(self) -> str:
        """The verdict in the report's language."""
        return self._words.text(f"{Path(self._template).stem}.verdict", report=self._facts)

    @property
    def advice(self) -> str | None:
        """The one command that follows every remedy, in a sentence."""
        found = self._facts.get("advice")
        return f"{self._words.text('card.advice')} {found['command']}" if found else None

    def __repr__(self) -> str:
        alarms = [f["check"] for f in self._facts["findings"] if f["status"] in ALARMS]
        summary = ", ".join([self.verdict, *dict.fromkeys(alarms)])
        return f"<{type(self).__name__} on {self._words.target!r}: {summary}>"

    def _repr_html_(self) -> str:
        # A frame keeps the report's styles out of the notebook, and the base keeps its links inside.
        page = escape(self._html.replace("<head>", '<head><base href="about:srcdoc">', 1))
        style = "width:100%;height:720px;border:0"
        return f'<iframe title="reportgen" sandbox style="{style}" srcdoc="{page}"></iframe>'

    @cached_property
    def _record(self) -> dict[str, Any]:
        worded = [finding | {"message": message(self._words, finding)} for finding in self._facts["findings"]]
        return self._worded(self._facts | {"findings": worded})

    @cached_property
    def _html(self) -> str:
        with RENDERING:
            return self.page().html()

    @cached_property
    def _charts(self) -> dict[str, Chart]:
        return self._describe_charts()

    def _findings_table(self) -> pd.DataFrame:
        findings = pd.DataFrame(self._record["findings"], columns=["check", "status", "columns", "message"])
        return findings.assign(columns=findings["columns"].map(", ".join))

    def _extras(self) -> dict[str, Any]:
        """What the page can use beside the record."""
        return {}

    def _worded(self, record: dict[str, Any]) -> dict[str, Any]:
        return record

    @abstractmethod
    def _describe_charts(self) -> dict[str, Chart]: ...

    @abstractmethod
    def _sheets(self) -> dict[str, pd.DataFrame]: ...
