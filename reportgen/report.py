"""The public face of an analysis: `analyze` and the Report that it returns."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reportgen.analysis import Analysis, examine, fit_table, one_thread
from reportgen.checks import refuse_unknown
from reportgen.findings import Finding
from reportgen.fit.fitted import adopt, is_statsmodels, to_statsmodels
from reportgen.model import Model
from reportgen.output import refuse_overwriting
from reportgen.render.charts.of_findings import evidence_chart
from reportgen.render.charts.of_model import ModelCharts
from reportgen.render.charts.shapes import Chart
from reportgen.render.document import Document
from reportgen.render.page import check_look
from reportgen.render.record import record_of
from reportgen.render.wording import Words
from reportgen.scoring.saved import freeze
from reportgen.settings import Settings
from reportgen.table import Table, load_table

EVIDENCE_CHARTS = 6
SHEET_ROWS = 10_000


def analyze(data: Any, target: str | None = None, **options: Any) -> "Report":
    """Fit and check a regression.

    `data` is a path, a pandas, Polars or Arrow table, or a fitted statsmodels OLS result. The options
    are those of the command, with underscores, and `config` names a TOML file of them.
    """
    return build_report(
        data, Settings.of(table=data if isinstance(data, str | Path) else None, target=target, **options)
    )


def build_report(data: Any, settings: Settings, show: Callable[[str], None] = lambda step: None) -> "Report":
    """`show` is told each step as it begins."""
    check_look(settings)
    refuse_unknown(settings.ignore)
    with one_thread():
        if is_statsmodels(data):
            fit, settings = adopt(data, settings)
        else:
            show("Reading the table")
            data = load_table(data, settings)
            show(f"Fitting {len(data.rows):,} rows")
            fit = fit_table(data, settings)
        show("Running the checks")
        report = Report(examine(fit, _matched(settings, fit.design.table)))
    if settings.save_model:
        refuse_overwriting(settings.save_model, [fit.design.table.source.path])
        report.model.save(settings.save_model)
    return report


def _matched(settings: Settings, table: Table) -> Settings:
    """Labels and units under the table's own names. One settings file may serve many tables."""
    labels, units = (
        {table.match(n) or n: text for n, text in given.items()}
        for given in (settings.labels, settings.units)
    )
    return replace(settings, labels=labels, units=units)


class Report(Document):
    """A checked regression: its verdict, findings and tables, and the report in any format."""

    _template = "report.html"

    def __init__(self, analysis: Analysis) -> None:
        self._analysis, evidence, record = analysis, analysis.evidence, record_of(analysis)
        words = Words(evidence.settings, record["target"], record["data"]["columns"])
        words.context["logged"] = record["model"]["log_target"]
        super().__init__(words, record, evidence.design.table.source.path)

    @property
    def coefficients(self) -> pd.DataFrame:
        """A row for each term of the OLS fit."""
        frame = pd.DataFrame(self._facts["model"]["coefficients"])
        slots = self._analysis.evidence.design.recipe.slots
        frame.index = pd.Index([slots[slot].name for slot in self._analysis.evidence.fit.kept], name="term")
        return frame.astype(dict.fromkeys(frame.columns[2:], float))

    @property
    def accuracy(self) -> pd.DataFrame:
        """A row each for train, test, cv and baseline."""
        scores = {name: self._facts["accuracy"][name] or {} for name in ("train", "test", "cv", "baseline")}
        return pd.DataFrame(
            list(scores.values()), pd.Index(scores, name="split"), ["r2", "rmse", "mae", "rows"], float
        )

    @property
    def rows(self) -> pd.DataFrame:
        """A row for each row of the fit, under its number or label in the source."""
        evidence = self._analysis.evidence
        design, fit = evidence.design, evidence.fit
        columns = {
            **({"id": design.cells(design.id).to_numpy()} if design.id else {}),
            "actual": design.actual,
            "fitted": evidence.predicted,
            "residual": design.actual - evidence.predicted,
            "standardized_residual": fit.standardized,
            "leverage": fit.leverage,
            "cooks_distance": fit.cooks,
            "split": pd.Categorical.from_codes(design.split.is_test.astype(int), ["train", "test"]),
            "flagged": evidence.is_odd,
        }
        return pd.DataFrame(columns, index=design.table.rows[design.positions])

    @cached_property
    def model(self) -> Model:
        """The model that `model=` chose, ready to predict, monitor and save."""
        with one_thread():
            return Model(freeze(self._analysis))

    def to_statsmodels(self) -> Any:
        """The same OLS fit as a full statsmodels result, with HC3 or classical errors."""
        return to_statsmodels(self._analysis.evidence.fit)

    def _worded(self, record: dict[str, Any]) -> dict[str, Any]:
        text = self._words.text
        columns = [
            column | {"reason": text(f"reason.{column['reason_code']}", column)}
            for column in record["data"]["columns"]
        ]
        return record | {"data": record["data"] | {"columns": columns}}

    def _describe_charts(self) -> dict[str, Chart]:
        charts = ModelCharts(self._analysis, self._words)
        described = charts.all()
        shown = [
            card for card in self.cards if card.is_alarm or card.findings[0]["check"] == "residuals.curve"
        ]
        for card in shown[:EVIDENCE_CHARTS]:
            if chart := evidence_chart(charts, Finding(**card.findings[0])):
                described[card.chart] = chart
        return described

    def _sheets(self) -> dict[str, pd.DataFrame]:
        rows = self.rows
        flagged = rows.iloc[np.flatnonzero(rows.pop("flagged"))].nlargest(SHEET_ROWS, "cooks_distance")
        flagged.insert(0, "row", flagged.index.to_flat_index())
        sheets = {
            "coefficients": self.coefficients.reset_index(),
            "accuracy": self.accuracy.reset_index(),
            "findings": self._findings_table(),
            "flagged_rows": flagged,
        }
        return {self._words.text(f"sheet.{name}"): sheet for name, sheet in sheets.items()}
