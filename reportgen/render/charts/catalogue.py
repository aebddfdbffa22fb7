"""Every chart of a report, by name."""

from typing import Any

from reportgen.findings import Finding
from reportgen.render.cards import Card
from reportgen.render.charts.of_drivers import DriverCharts
from reportgen.render.charts.of_findings import evidence_chart
from reportgen.render.charts.of_model import ModelCharts
from reportgen.render.charts.of_questions import QuestionCharts
from reportgen.render.charts.shapes import Chart
from reportgen.render.wording import Words
from reportgen.results.chart_data import ChartData

EVIDENCE_CHARTS = 6  # the findings after these are told in words alone


def report_charts(
    report: dict[str, Any], data: ChartData, words: Words, cards: list[Card]
) -> dict[str, Chart]:
    model = ModelCharts(report, data, words)
    charts = model.all()
    if not report["accuracy"]["has_proven_leak"]:
        charts |= DriverCharts(report, data, words).all() | QuestionCharts(report, data, words).all()
    charts |= {
        card.chart: evidence_chart(model, Finding(**card.findings[0])) for card in cards[:EVIDENCE_CHARTS]
    }
    return {name: chart for name, chart in charts.items() if chart}
