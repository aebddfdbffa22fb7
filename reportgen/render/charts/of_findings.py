"""The chart that shows the evidence for a finding."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from reportgen.findings import Finding
from reportgen.render.charts.captions import as_points
from reportgen.render.charts.of_drivers import DriverCharts
from reportgen.render.charts.of_model import ModelCharts
from reportgen.render.charts.shapes import Chart, Gaps, Guide, Layer, Line, Ranges
from reportgen.results.chart_data import Dots, Spans


def evidence_chart(charts: ModelCharts, finding: Finding) -> Chart | None:
    family = "leakage" if finding.check.startswith("leakage.") else finding.check
    return CHARTS[family](charts, finding) if family in CHARTS else None


def _leak(charts: ModelCharts, finding: Finding) -> Chart | None:
    found = charts.data.leak(finding)
    if isinstance(found, Dots):
        return charts.chart("formula", [as_points(found, "alert"), Guide("diagonal")], y=charts.target)
    return _spans(charts, found) if found else _pair(charts, finding.columns[0], charts.target)


def _pair(charts: ModelCharts, x: str, y: str, key: str = "pair") -> Chart | None:
    found = charts.data.pair(x, y, names_rows=key == "odd_rows")
    if isinstance(found, Dots):
        return charts.chart(key, [as_points(found, "alert" if key == "pair" else "main")], x=x, y=y)
    return _spans(charts, found) if found else None


def _spans(charts: ModelCharts, spans: Spans) -> Chart:
    names = [charts.level(level) for level in spans.levels]
    ranges = Ranges(names, spans.middle, spans.low, spans.high, np.ones(len(names), dtype=bool))
    return charts.chart("spans", [ranges], x=spans.number, column=spans.column)


def _overlap(charts: ModelCharts, finding: Finding) -> Chart | None:
    return _pair(charts, finding.columns[0], finding.facts.get("closest") or finding.columns[-1])


def _against(charts: ModelCharts, finding: Finding) -> Chart | None:
    """The misses along one column, with their average."""
    if (found := charts.data.misses_along(finding.columns[0])) is None:
        return None
    layers: list[Layer] = [as_points(found[0]), Guide("level"), Line(found[1].x, found[1].y, rank=1)]
    return charts.chart("against", layers, x=finding.columns[0])


def _interaction(charts: ModelCharts, finding: Finding) -> Chart | None:
    if not (lines := finding.facts.get("profiles", [])[1:]):
        return None
    return DriverCharts(charts.report, charts.data, charts.words).profiles(lines, *finding.columns[:2])


def _spread(charts: ModelCharts, finding: Finding) -> Chart | None:
    """Where it is only a note, the residuals' own chart shows it."""
    if finding.columns:
        return _against(charts, finding)
    return charts.residuals("half") if finding.is_alarm else None


def _over_time(charts: ModelCharts, finding: Finding) -> Chart | None:
    if (series := charts.data.over_time()) is None:
        return None
    return charts.chart(
        "misses_over_time", [Line(series.when, series.actual - series.predicted), Guide("level")]
    )


def _influence(charts: ModelCharts, finding: Finding) -> Chart | None:
    name = next((row.get("column") for row in finding.facts.get("worst", ())), None)
    if name in (None, charts.target) or charts.is_chance:
        return charts.influence("half")
    return _pair(charts, str(name), charts.target, "odd_rows")


def _predicted(charts: ModelCharts, finding: Finding) -> Chart:
    return charts.calibration() if charts.is_chance else charts.predicted()


def _rules(charts: ModelCharts, finding: Finding) -> Chart:
    rules, text = finding.facts["rules"], charts.words.text
    names = [text("chart.rules.model"), *(text(f"chart.rules.{rule['rule']}") for rule in rules)]
    misses = [finding.facts["mae"], *(rule["mae"] for rule in rules)]
    bars = Gaps(names, np.array(misses), [*map(charts.words.amount, misses)], np.arange(len(names)) > 0)
    return replace(charts.chart("rules", [bars]), size="small")


def _overfit(charts: ModelCharts, finding: Finding) -> Chart | None:
    return (_over_time if charts.accuracy["split"] == "time" else _predicted)(charts, finding)


def _placeholder(charts: ModelCharts, finding: Finding) -> Chart | None:
    name = finding.columns[0]
    return _predicted(charts, finding) if name == charts.target else _pair(charts, name, charts.target)


CHARTS: dict[str, Callable[[ModelCharts, Finding], Chart | None]] = {
    "leakage": _leak,
    "collinearity.vif": _overlap,
    "collinearity.sign_flip": _overlap,
    "residuals.curve": _against,
    "residuals.interaction": _interaction,
    "residuals.spread": _spread,
    "residuals.segment": lambda charts, _: charts.residuals("half"),
    "residuals.tails": lambda charts, finding: charts.quantiles("half") if finding.is_alarm else None,
    "residuals.trend": _over_time,
    "residuals.autocorrelation": _over_time,
    "outliers.influence": _influence,
    "accuracy.baseline": _predicted,
    "accuracy.calibration": _predicted,
    "accuracy.impossible": _predicted,
    "accuracy.overfit": _overfit,
    "accuracy.rule": _rules,
    "data.codes": _against,
    "data.capped": _predicted,
    "data.placeholder": _placeholder,
}
