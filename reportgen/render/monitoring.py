"""The monitoring report: its words, its tables and its sheets."""

from dataclasses import fields
from typing import Any

import pandas as pd

from reportgen.render.charts.of_monitoring import monitoring_charts
from reportgen.render.charts.shapes import Chart
from reportgen.render.document import Document
from reportgen.render.monitoring_words import MonitorWords
from reportgen.results.monitoring import DriftRecord, MonitorRecord, monitor_record
from reportgen.results.plain import plain
from reportgen.scoring.change import Move
from reportgen.scoring.monitor import Monitoring
from reportgen.scoring.outcome import Period, Segment
from reportgen.scoring.refit import Refitted

SHOWN_EFFECTS = 15  # the workbook and the JSON have all


class MonitorReport(Document):
    """Whether a saved model still holds on new rows."""

    _template = "monitor.html"
    _words: MonitorWords

    def __init__(self, monitoring: Monitoring) -> None:
        self.results: MonitorRecord = monitor_record(monitoring)
        record = plain(self.results)
        super().__init__(MonitorWords(monitoring.settings, record), record, monitoring.table.source.path)

    @property
    def headline(self) -> str:
        """The finding and the verdict, in the report's language."""
        return self._words.text("monitor.both", report=self._facts)

    @property
    def drift(self) -> pd.DataFrame:
        """Each predictor's PSI and impact; last those of the predictions, whose `column` is blank."""
        return _table(DriftRecord, self.results.drift)

    @property
    def periods(self) -> pd.DataFrame:
        """RMSE, and actual against expected, by period; empty without a target or a time column."""
        return _table(Period, self.results.accuracy.periods)

    @property
    def segments(self) -> pd.DataFrame:
        """Actual against expected, by the columns whose segments differ the most."""
        rows = [{"column": b.column} | vars(own) for b in self.results.segments for own in b.segments]
        return pd.DataFrame(rows, columns=["column", *(field.name for field in fields(Segment))])

    @property
    def change(self) -> pd.DataFrame:
        """How far each driver has moved the target's average since training."""
        return _table(Move, self.results.change.moves if self.results.change else [])

    @property
    def effects(self) -> pd.DataFrame:
        """Each effect in the model, and refitted on the new rows."""
        return _table(Refitted, self.results.effects)

    def _extras(self) -> dict[str, Any]:
        return {"shown_effects": SHOWN_EFFECTS}

    def _worded(self, record: dict[str, Any]) -> dict[str, Any]:
        return record | {"headline": self.headline}

    def _describe_charts(self) -> dict[str, Chart]:
        return monitoring_charts(self.results, self._words, self.cards)

    def _sheets(self) -> dict[str, pd.DataFrame]:
        sheets = {
            "sheet.findings": self._findings_table(),
            "sheet.drift": self.drift,
            "sheet.periods": self.periods,
            "monitor.sheet.segments": self.segments,
            "monitor.sheet.change": self.change,
            "monitor.sheet.effects": self.effects,
        }
        return {self._words.text(key): sheet for key, sheet in sheets.items()}


def _table(kind: type, records: list[Any]) -> pd.DataFrame:
    return pd.DataFrame(map(vars, records), columns=[field.name for field in fields(kind)])
