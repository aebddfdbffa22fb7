"""The monitoring report: its record, its charts and its sheets."""

from typing import Any

import numpy as np
import pandas as pd

from reportgen.render.charts.shapes import Bars, Chart, Guide, Layer, Line, Points
from reportgen.render.document import Document
from reportgen.render.numbers import number
from reportgen.render.text import printable
from reportgen.render.wording import Words
from reportgen.results.columns import source_record
from reportgen.results.plain import FORMAT, plain
from reportgen.scoring.monitor import Monitoring
from reportgen.version import VERSION

DRIFT_CHARTS, BARS = 6, 11


class MonitorReport(Document):
    """Whether a saved model still holds on new rows."""

    _template = "monitor.html"

    def __init__(self, monitoring: Monitoring) -> None:
        model, training = monitoring.model, monitoring.model.training
        self._periods, target = monitoring.periods, model.target
        columns = [
            {"name": name, "unit": training.units.get(name), "label": training.labels.get(name)}
            for name in (target, *model.recipe.spec.columns)
        ]
        drifts = [finding for finding in monitoring.findings if "psi" in finding.facts]
        record = {
            "format": FORMAT,
            "verdict": monitoring.verdict,
            "target": target,
            "data": source_record(monitoring.table)
            | {"window_rows": monitoring.window_rows, "window": monitoring.window_span},
            "model": {
                "name": model.name,
                "rows": training.rows,
                "first": training.first,
                "last": training.last,
            },
            "accuracy": {
                "now": monitoring.score,
                "baseline": model.baseline,
                "periods": [] if self._periods is None else self._periods.to_dict("records"),
            },
            "retrain": any(finding.facts.get("retrain") for finding in monitoring.findings),
            "drift": [
                {
                    "column": next(iter(f.columns), None),
                    "psi": f.facts["psi"],
                    "by_chance": f.facts["by_chance"],
                    "status": f.status,
                }
                for f in sorted(drifts, key=lambda finding: -finding.facts["psi"])
            ],
            "findings": [vars(finding) for finding in monitoring.findings],
            "versions": {"reportgen": VERSION},
        }
        super().__init__(
            Words(monitoring.settings, target, columns), plain(record), monitoring.table.source.path
        )

    @property
    def drift(self) -> pd.DataFrame:
        """The PSI of each predictor, and of the predictions, whose `column` is blank."""
        return pd.DataFrame(self._facts["drift"], columns=["column", "psi", "by_chance", "status"])

    @property
    def periods(self) -> pd.DataFrame:
        """Rows and RMSE by period; empty without a target or a time column."""
        return (
            pd.DataFrame(columns=["period", "rows", "rmse"])
            if self._periods is None
            else self._periods.copy()
        )

    def _describe_charts(self) -> dict[str, Chart]:
        charts = {}
        accuracy = next(
            finding for finding in self._facts["findings"] if finding["check"] == "drift.accuracy"
        )
        if self._periods is not None and len(self._periods) > 1 and "limit" in accuracy["facts"]:
            charts["periods"] = self._by_period(self._periods, accuracy["facts"]["limit"])
        for card in [card for card in self.cards if "psi" in card.findings[0]["facts"]][:DRIFT_CHARTS]:
            charts[card.chart] = self._shift(card.findings[0])
        return charts

    def _by_period(self, periods: pd.DataFrame, limit: float) -> Chart:
        text, when, rmse = self._words.text, periods["period"].to_numpy(), periods["rmse"].to_numpy()
        layers: list[Layer] = [Line(when, rmse), Points(when, rmse, flagged=rmse > limit)]
        layers.append(Guide("level", limit, text("chart.periods.limit")))
        return Chart(text("chart.periods.caption"), "", text("chart.periods.y"), layers, "wide")

    def _shift(self, finding: dict[str, Any]) -> Chart:
        text, facts = self._words.text, finding["facts"]
        before, now = np.array(facts["before"]), np.array(facts["now"])
        if facts["edges"] is None:
            names = [*map(printable, facts["levels"]), text("chart.shift.new")]
            shown = np.argsort(-np.abs(now - before), kind="stable")[:BARS]
        else:
            edges = [number(edge) for edge in facts["edges"]]
            names = [
                *(f"≤ {edge}" for edge in edges),
                f"> {edges[-1]}" if edges else "",
                text("levels.(blank)"),
            ]
            shown = np.arange(len(names))
        shown = shown[(before + now)[shown] > 0]
        series = {text("chart.shift.before"): 100 * before[shown], text("chart.shift.now"): 100 * now[shown]}
        bars = Bars([names[i] for i in shown], series)
        return Chart(
            text("chart.shift.caption", columns=finding["columns"]), text("chart.shift.x"), "", [bars]
        )

    def _sheets(self) -> dict[str, pd.DataFrame]:
        sheets = {"findings": self._findings_table(), "drift": self.drift, "periods": self.periods}
        return {self._words.text(f"sheet.{name}"): sheet for name, sheet in sheets.items()}
