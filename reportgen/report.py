"""The public face of an analysis: `analyze` and the Report that it returns."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reportgen.analysis import Analysis, analyze_fit, analyze_study, one_thread, plain_fit, plain_settings
from reportgen.checks import refuse_unknown
from reportgen.errors import ReportgenError
from reportgen.explain.scenarios import Outcome
from reportgen.fit.statsmodels_results import adopt, is_statsmodels, to_statsmodels
from reportgen.model import Model
from reportgen.output import refuse_overwriting
from reportgen.questions.scenario_text import TypedScenario, parse_scenario
from reportgen.questions.what_if import ask
from reportgen.questions.where import narrowed
from reportgen.render.charts.catalogue import report_charts
from reportgen.render.charts.shapes import Chart
from reportgen.render.document import Document
from reportgen.render.page import check_look
from reportgen.render.questions import Answers, answer_tables, reasons_in_words
from reportgen.render.wording import Words
from reportgen.results.assemble import results_of
from reportgen.results.chart_data import POINTS, ChartData
from reportgen.results.plain import plain
from reportgen.results.records import Results
from reportgen.results.rows import Ranking
from reportgen.results.tables import tables_of
from reportgen.settings import Settings
from reportgen.study import make_study
from reportgen.study.cases import as_cases
from reportgen.study.whole_groups import with_whole_groups
from reportgen.table import Table
from reportgen.table.partitions import load_or_sample

SHEET_ROWS = 10_000
RANKED_ROWS = 100_000  # more make a workbook slow to write and to open; `rows` has them all


def analyze(data: Any, target: str | None = None, *, scheduler: Any = None, **options: Any) -> "Report":
    """Fit and check a regression.

    `data` is a path, a pandas, Polars, Arrow or Dask table, or a fitted statsmodels result. The options
    are those of the command, with underscores, and `config` names a TOML file of them.
    """
    settings = Settings.of(table=data if isinstance(data, str | Path) else None, target=target, **options)
    return build_report(data, settings, scheduler=scheduler)


def build_report(
    data: Any, settings: Settings, show: Callable[[str], None] = lambda step: None, scheduler: Any = None
) -> "Report":
    """`show` is told each step as it begins."""
    check_look(settings)
    refuse_unknown(settings.ignore)
    with one_thread():
        if is_statsmodels(data):
            fit, settings = adopt(data, settings)
            table, analysis = fit.study.table, analyze_fit(fit, _matched(settings, fit.study.table))
        else:
            show("Reading the table")
            table, settings = narrowed(load_or_sample(data, settings, scheduler), settings)
            table = with_whole_groups(table, settings)
            table = as_cases(table, settings)
            show(f"Modelling {table.source.rows_streamed or len(table.rows):,} rows")
            study = make_study(table, settings)
            refuse_bad_questions(study.table, settings)
            analysis = analyze_study(study, _matched(settings, study.table))
        results = results_of(analysis, plain_fit(table, settings, analysis.evidence), table)
        report = Report(analysis, results, table)
    if settings.save_model:
        refuse_overwriting(settings.save_model, [table.source.path])
        report.model.save(settings.save_model)
    return report


def refuse_bad_questions(table: Table, settings: Settings) -> None:
    """Before the work, not after it."""
    for name in ("segments", "after"):
        if getattr(settings, name) and not settings.focus:
            raise ReportgenError(
                f"The option {name} needs a focus. Name the column of interest with --focus."
            )
    if settings.segments != ("none",):
        table.find_all(settings.segments, "segments")
    for text in settings.what_if:
        parse_scenario(text, table)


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

    def __init__(self, analysis: Analysis, results: Results, table: Table) -> None:
        self.results, self._analysis, self._table = results, analysis, table
        record = plain(results)
        settings, summary = analysis.evidence.settings, results.summary
        words = Words(settings, results.target, record["data"]["columns"], summary.told_in)
        words.context["event"] = summary.event
        words.context |= Answers.of(words, record["focus"]).helpers()
        super().__init__(words, record, table.source.path)

    @property
    def coefficients(self) -> pd.DataFrame:
        """A row for each term of the model."""
        frame = pd.DataFrame(self._facts["model"]["coefficients"]).set_index("term")
        frame = frame.drop(columns=["is_penalized", *["ratio"] * (self.results.model.family == "gaussian")])
        return frame.astype(dict.fromkeys(frame.columns[2:], float))

    @property
    def steps(self) -> pd.DataFrame:
        """Each edit that refinement tried: its gain on the folds, and whether it was kept."""
        lines = [
            (
                s.kind,
                ", ".join(s.columns),
                " + ".join(s.terms),
                s.gain,
                s.kept,
                s.reason,
                s.score and s.score.mae,
                s.score and s.score.rmse,
            )
            for s in (self.results.refinement.steps if self.results.refinement else [])
        ]
        frame = pd.DataFrame(
            lines, columns=["kind", "columns", "terms", "gain", "kept", "reason", "mae", "rmse"]
        )
        return frame.astype({"gain": float, "kept": bool, "mae": float, "rmse": float})

    @cached_property
    def plain(self) -> "Report":
        """The report of straight lines alone, as `refine=False` gives it."""
        settings = self._analysis.evidence.settings
        return build_report(self._table, plain_settings(settings)) if self.results.refinement else self

    def what_if(
        self,
        changes: Mapping[str, Any] | str,
        against: Mapping[str, Any] | None = None,
        by: str | None = None,
        where: str | None = None,
    ) -> Outcome:
        """What the model expects of changes such as {"price": "+5%", "plan": "annual"} or "TV+10, radio-10".

        They are made in the rows that `where` picks, and compared with today's values or those of `against`.
        """
        evidence = self._analysis.evidence
        if isinstance(changes, str):
            typed = parse_scenario(changes, evidence.study.table)
            typed = replace(typed, against=against or typed.against, where=where or typed.where)
        else:
            typed = TypedScenario("", None, changes, against or {}, where)
        with one_thread():
            outcome, notes = ask(evidence.fit, evidence.drivers, self._table, typed, by, self.results.focus)
        return replace(outcome, notes=tuple(self._words.text(f"what_if.{n.kind}", plain(n)) for n in notes))

    @property
    def answers(self) -> list[str]:
        """A line for the focus and for each scenario."""
        text, focus = self._words.text, self._facts["focus"]
        if not self._is_answered:
            return []
        lines = [text("focus.answer", f=focus)] if focus else []
        for scenario in self._facts["what_if"]:
            notes = (text(f"what_if.{note['kind']}", note) for note in scenario["notes"])
            lines.append(" ".join([text("what_if.outcome", w=scenario), *notes]))
        return lines

    @property
    def accuracy(self) -> pd.DataFrame:
        """A row each for train, test, cv and baseline."""
        scores = {name: self._facts["accuracy"][name] or {} for name in ("train", "test", "cv", "baseline")}
        measures = [
            "r2",
            "rmse",
            "mae",
            "rows",
            *["auc", "brier", "log_loss"] * (self.results.model.family == "binomial"),
        ]
        return pd.DataFrame(list(scores.values()), pd.Index(scores, name="split"), measures, float)

    @property
    def rows(self) -> pd.DataFrame:
        """A row for each row of the fit, under its number or label in the source."""
        evidence = self._analysis.evidence
        study, fit = evidence.study, evidence.fit
        columns = {
            **({"id": study.cells(study.id).to_numpy()} if study.id else {}),
            "actual": study.actual,
            "fitted": fit.predicted,
            "residual": study.actual - fit.predicted,
            "standardized_residual": fit.standardized,
            "leverage": fit.rows.leverage,
            "cooks_distance": fit.cooks,
            "split": pd.Categorical.from_codes(study.split.is_test.astype(int), ["train", "test"]),
            "flagged": evidence.is_odd,
            "expected": self._ranking.expected,
            "gap": self._ranking.gap,
            "relative_gap": self._ranking.relative_gap,
        }
        return pd.DataFrame(columns, index=study.table.rows[study.positions])

    @cached_property
    def model(self) -> Model:
        """The model that `model=` chose, ready to predict, monitor and save."""
        with one_thread():
            return Model(self._ranking.saved)

    @cached_property
    def _ranking(self) -> Ranking:
        return Ranking(self._analysis)

    def to_statsmodels(self) -> Any:
        """The same fit as a full statsmodels result, with the report's errors."""
        return to_statsmodels(self._analysis.evidence.fit)

    def _worded(self, record: dict[str, Any]) -> dict[str, Any]:
        text = self._words.text
        columns = [
            column | {"reason": text(f"reason.{column['reason_code']}", column)}
            for column in record["data"]["columns"]
        ]
        return record | {"data": record["data"] | {"columns": columns}}

    @property
    def _is_answered(self) -> bool:
        """A leak, or a model that cannot be relied on, takes the page from any question."""
        return self.verdict != "unreliable" and not self.results.accuracy.suspects

    def _describe_charts(self) -> dict[str, Chart]:
        with one_thread():
            return report_charts(self._facts, ChartData(self._analysis), self._words, self.cards)

    def _extras(self) -> dict[str, Any]:
        return {"tables": tables_of(self.results), "chart_rows": POINTS, "is_answered": self._is_answered}

    def _sheets(self) -> dict[str, pd.DataFrame]:
        rows = self.rows
        flagged = rows.iloc[np.flatnonzero(rows.pop("flagged"))].nlargest(SHEET_ROWS, "cooks_distance")
        flagged.insert(0, "row", flagged.index.to_flat_index())
        sheets = {
            "coefficients": self.coefficients.reset_index(),
            "accuracy": self.accuracy.reset_index(),
            "findings": self._findings_table(),
            "flagged_rows": flagged,
            "rows": self._ranked_rows(rows),
        } | answer_tables(self._facts)
        return {self._words.text(f"sheet.{name}"): sheet for name, sheet in sheets.items()}

    def _ranked_rows(self, rows: pd.DataFrame) -> pd.DataFrame:
        """From the highest risk, or from the furthest below expectation. A long table keeps its two ends."""
        ranking, order = self._ranking, self._ranking.order
        if len(order) > RANKED_ROWS:
            last = 0 if ranking.is_chance else RANKED_ROWS // 2
            order = np.r_[order[: RANKED_ROWS - last], order[len(order) - last :]]
        with one_thread():
            low, high, _, reasons = ranking.explained(order)
        kept = ["id", "actual", "expected", *["gap", "relative_gap"] * (not ranking.is_chance)]
        sheet = rows.iloc[order].filter(kept)
        sheet.insert(0, "row", sheet.index.to_flat_index())
        is_chance = self.results.model.family == "binomial"
        return sheet.assign(low=low, high=high, reasons=reasons_in_words(self._words, reasons, is_chance))
