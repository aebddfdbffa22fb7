"""The chart that shows the evidence for a finding."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from reportgen.design.variables import as_levels, as_numbers
from reportgen.findings import Finding
from reportgen.fit import pictures
from reportgen.render.charts.of_model import LEVELS, NAMED_ROWS, ModelCharts
from reportgen.render.charts.shapes import Chart, Guide, Layer, Line, Points, Ranges


def evidence_chart(charts: ModelCharts, finding: Finding) -> Chart | None:
    family = "leakage" if finding.check.startswith("leakage.") else finding.check
    return CHARTS[family](charts, finding) if family in CHARTS else None


def _leak(charts: ModelCharts, finding: Finding) -> Chart | None:
    design, name = charts.design, finding.columns[0]
    leak = next(leak for leak in charts.evidence.leaks if leak.suspects == finding.columns)
    if leak.rebuilt:
        frame = design.table.frame.iloc[design.positions[charts.rows]]
        layers: list[Layer] = [
            Points(leak.rebuilt(frame), design.actual[charts.rows], "alert"),
            Guide("diagonal"),
        ]
        return charts.chart("formula", layers, y=design.target.name)
    if leak.kind == "blanks":
        return _by_level(charts, design.cells(name).isna().map({True: "(blank)", False: "(filled)"}), name)
    return _pair(charts, name, design.target.name)


def _pair(charts: ModelCharts, x: str, y: str) -> Chart | None:
    """A scatter of two numbers or dates, or a number's span within a category."""
    cells, variables = {name: charts.design.cells(name) for name in (x, y)}, charts.design.recipe.variables
    categories = [
        n for n in cells if cells[n].dtype.kind not in "fM" or (n in variables and variables[n].levels)
    ]
    if not categories:
        points = Points(cells[x].to_numpy()[charts.rows], cells[y].to_numpy()[charts.rows], "alert")
        return charts.chart("pair", [points], x=x, y=y)
    numbers = [name for name in cells if name not in categories and cells[name].dtype == float]
    return _by_level(charts, cells[categories[0]], categories[0], numbers[0]) if numbers else None


def _by_level(charts: ModelCharts, cells: pd.Series, column: str, shown: str | None = None) -> Chart | None:
    """The span of a number within each level."""
    shown = shown or charts.design.target.name
    codes, names = as_levels(cells)
    spans = pictures.spans(codes, as_numbers(charts.design.cells(shown)), LEVELS)
    if spans.empty:
        return None
    labels = [charts.level(names[code]) for code in spans.index]
    middle, low, high = (spans[end].to_numpy() for end in ("median", "min", "max"))
    ranges = Ranges(labels, middle, low, high, np.ones(len(spans), dtype=bool))
    return charts.chart("spans", [ranges], x=shown, column=column)


def _overlap(charts: ModelCharts, finding: Finding) -> Chart | None:
    return _pair(charts, finding.columns[0], finding.facts.get("closest", finding.columns[1]))


def _against(charts: ModelCharts, finding: Finding) -> Chart:
    """The misses along one column, with their average."""
    name = finding.columns[0]
    x, rows = as_numbers(charts.design.cells(name)), charts.design.sample
    average = Line(*pictures.banded(x[rows], charts.fit.residuals[rows]), rank=1)
    layers: list[Layer] = [Points(x[charts.rows], charts.fit.residuals[charts.rows]), Guide("level"), average]
    return charts.chart("against", layers, x=name)


def _interaction(charts: ModelCharts, finding: Finding) -> Chart:
    pattern = next(p for p in charts.evidence.patterns or () if set(p.columns) == set(finding.columns))
    return charts.partial(finding.columns[0], "half", charts.evidence.trial(pattern.terms))


def _spread(charts: ModelCharts, finding: Finding) -> Chart:
    return _against(charts, finding) if finding.columns else charts.residuals("half")


def _over_time(charts: ModelCharts, finding: Finding) -> Chart | None:
    if charts.design.time is None:
        return None
    series = pictures.over_time(charts.evidence.accuracy)
    line = Line(series["when"].to_numpy(), (series["actual"] - series["predicted"]).to_numpy())
    return charts.chart("misses_over_time", [line, Guide("level")], x=charts.design.time)


def _influence(charts: ModelCharts, finding: Finding) -> Chart:
    name, target = finding.facts["worst"][0]["column"], charts.design.target.name
    if name == target:
        return charts.influence("half")
    points = charts.points(charts.design.column(name), charts.design.actual, charts.flagged[:NAMED_ROWS])
    return charts.chart("odd_rows", [points], x=name, y=target)


def _predicted(charts: ModelCharts, finding: Finding) -> Chart:
    return charts.predicted(charts.evidence.accuracy)


def _rules(charts: ModelCharts, finding: Finding) -> Chart:
    rules, say = finding.facts["rules"], charts.words.text
    names = [say("chart.rules.model"), *(say(f"chart.rules.{rule['rule']}") for rule in rules)]
    misses = np.array([finding.facts["mae"], *(rule["mae"] for rule in rules)])
    return charts.chart("rules", [Ranges(names, misses, 0 * misses, misses, misses > 0)])


def _overfit(charts: ModelCharts, finding: Finding) -> Chart | None:
    return (_over_time if finding.facts["split"] == "time" else _predicted)(charts, finding)


def _placeholder(charts: ModelCharts, finding: Finding) -> Chart | None:
    target = charts.design.target.name
    return (
        _predicted(charts, finding)
        if finding.columns[0] == target
        else _pair(charts, finding.columns[0], target)
    )


CHARTS: dict[str, Callable[[ModelCharts, Finding], Chart | None]] = {
    "leakage": _leak,
    "collinearity.vif": _overlap,
    "collinearity.sign_flip": _overlap,
    "residuals.curve": _against,
    "residuals.interaction": _interaction,
    "residuals.spread": _spread,
    "residuals.segment": lambda charts, _: charts.residuals("half"),
    "residuals.tails": lambda charts, _: charts.quantiles("half"),
    "residuals.trend": _over_time,
    "residuals.autocorrelation": _over_time,
    "outliers.influence": _influence,
    "accuracy.baseline": _predicted,
    "accuracy.impossible": _predicted,
    "accuracy.overfit": _overfit,
    "accuracy.rule": _rules,
    "data.codes": _against,
    "data.capped": _predicted,
    "data.placeholder": _placeholder,
}
