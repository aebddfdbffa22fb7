"""The charts that every report has: effects, accuracy, residuals and correlations."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from reportgen.analysis import Analysis
from reportgen.fit import Accuracy, Estimate, Fit, pictures
from reportgen.fit.accuracy import smearing, unlog
from reportgen.fit.effects import partial_effect
from reportgen.render.charts.shapes import Chart, Guide, Heat, Layer, Line, Points, Ranges, Size, Surface
from reportgen.render.numbers import number
from reportgen.render.text import printable
from reportgen.render.wording import Words

EFFECTS, PARTIALS, LEVELS, HEAT_COLUMNS, NAMED_ROWS = 12, 3, 8, 12, 3


class ModelCharts:
    def __init__(self, analysis: Analysis, words: Words) -> None:
        self.analysis, self.words = analysis, words
        self.evidence = analysis.evidence
        self.fit, self.design = self.evidence.fit, self.evidence.design

    def all(self) -> dict[str, Chart]:
        evidence, design = self.evidence, self.design
        makers: dict[str, Callable[[], Chart | None]] = {"correlations": self.correlations, "loss": self.loss}
        makers["predicted"] = partial(
            self.predicted, evidence.honest if evidence.has_proven_leak else evidence.accuracy
        )
        if not evidence.has_proven_leak:
            makers |= {"effects": self.effects, "fit": self.whole_fit, "over_time": self.over_time}
            # Beside a twin, a column's own line is an accident of the fit.
            shown = [s.columns[0] for s in evidence.stories if s.is_clear and len(s.columns) == 1][:PARTIALS]
            makers |= {
                f"partial:{name}": partial(self.partial, name)
                for name in shown
                if len(design.recipe.columns) > 1
            }
        if not evidence.has_proven_leak and not self.fit.is_exact:
            makers |= {"residuals": self.residuals, "quantiles": self.quantiles, "influence": self.influence}
        return {name: chart for name, make in makers.items() if (chart := make())}

    def chart(
        self, key: str, layers: list[Layer], size: Size = "half", /, x: str = "", y: str = "", **facts: Any
    ) -> Chart:
        """`x` and `y` name the columns on the axes; otherwise the chart's own sentences label them."""
        labels = [
            self.axis(column) if column else self.words.text(f"chart.{key}.{side}", facts)
            for side, column in (("x", x), ("y", y))
        ]
        return Chart(
            self.words.text(f"chart.{key}.caption", facts, x=x, y=y), labels[0], labels[1], layers, size
        )

    def axis(self, column: str) -> str:
        label, unit = self.words.label(column), self.words.units.get(column)
        return f"{label} ({unit})" if unit and unit not in label else label

    def level(self, name: object) -> str:
        own = f"levels.{name}"
        return self.words.text(own) if own in self.words.sentences else printable(name)

    @cached_property
    def flagged(self) -> np.ndarray:
        """Rows that a picture must keep, the most influential first."""
        odd = np.flatnonzero(self.evidence.is_odd)
        return odd[np.argsort(-self.fit.cooks[odd], kind="stable")]

    @cached_property
    def rows(self) -> np.ndarray:
        return pictures.thinned(np.arange(len(self.design)), self.flagged, self.design.seed)

    def points(self, x: np.ndarray, y: np.ndarray, named: np.ndarray | None = None) -> Points:
        """The thinned rows, with crosses on the odd ones and row numbers on those `named`."""
        rows = self.rows if named is None else np.union1d(self.rows, named)
        places = np.searchsorted(rows, [] if named is None else named)
        notes = {int(place): printable(self.design.labels(rows[[place]])[0]) for place in places}
        return Points(x[rows], y[rows], flagged=self.evidence.is_odd[rows], notes=notes)

    def predicted(self, accuracy: Accuracy) -> Chart:
        rows = pictures.thinned(np.flatnonzero(accuracy.is_headline), self.flagged, self.design.seed)
        layers: list[Layer] = [Points(accuracy.unseen[rows], self.design.actual[rows]), Guide("diagonal")]
        without = self.evidence.suspects if accuracy is not self.evidence.accuracy else []
        return self.chart("predicted", layers, y=self.design.target.name, without=without)

    def over_time(self) -> Chart | None:
        if self.design.time is None or len(series := pictures.over_time(self.evidence.accuracy)) < 3:
            return None
        when, say = series["when"].to_numpy(), self.words.text
        layers: list[Layer] = [
            Line(when, series[name].to_numpy(), label=say(f"chart.over_time.{name}"), rank=rank)
            for rank, name in enumerate(["actual", "predicted"])
        ]
        if self.design.split.kind == "time" and (series["test"] > 0).any():
            layers.append(Guide("upright", when[series["test"] > 0][0], say("chart.over_time.test")))
        return self.chart("over_time", layers, "wide", x=self.design.time, y=self.design.target.name)

    def effects(self) -> Chart | None:
        found = [(story, effect) for story in self.evidence.stories for effect in story.effects][:EFFECTS]
        if len(found) < 2:
            return None
        names = [
            self.words.text("chart.effects.name", columns=story.columns, e=vars(effect))
            for story, effect in found
        ]
        logged = bool(self.design.recipe.target.function)
        scale = (lambda logs: 100 * (unlog(logs) - 1)) if logged else np.asarray
        clear = np.array([story.is_clear and effect.estimate.is_clear for story, effect in found])
        ranges = replace(_ranges(names, [effect.estimate for _, effect in found], scale), clear=clear)
        return self.chart("effects", [ranges, Guide("upright")], "wide", logged=logged)

    def partial(self, column: str, size: Size = "third", fit: Fit | None = None) -> Chart:
        fit = fit or self.fit
        variable, lines = self.design.recipe.variables[column], partial_effect(fit, column)
        factor = smearing(fit.residuals) if self.design.recipe.target.function else None
        scale = (lambda logs: factor * unlog(logs)) if factor else np.asarray
        target = self.design.target.name
        if variable.levels or variable.is_flag:
            levels = [self.level(level) for level in variable.levels] or ["0", "1"]
            order, half = np.argsort([-estimate.value for estimate in lines[0][2]]), LEVELS // len(lines) // 2
            shown = [
                (levels[i] + (f" · {self.partner(value)}" if value is not None else ""), estimates[i])
                for i in (order if len(order) <= 2 * half else [*order[:half], *order[-half:]])
                for value, _, estimates in lines
            ]
            ranges = _ranges([name for name, _ in shown], [estimate for _, estimate in shown], scale)
            return self.chart("levels", [ranges], size, x=target, column=column, cut=len(order) > 2 * half)
        layers: list[Layer] = []
        for rank, (value, points, estimates) in enumerate(lines):
            curve = _ranges([], estimates, scale)
            x = _as_dates(points, variable.origin) if variable.origin else points
            layers.append(Line(x, curve.values, (curve.low, curve.high), self.partner(value), rank))
        return self.chart(
            "partial", layers, size, x=column, y=target, partner=fit.design.recipe.partner_of(column)
        )

    def partner(self, value: float | str | None) -> str | None:
        return None if value is None else self.level(value) if isinstance(value, str) else number(value, 4)

    def whole_fit(self) -> Chart | None:
        """With one predictor the fitted line, and with two the fitted plane."""
        names, target = self.design.recipe.columns, self.design.target.name
        variables = self.design.recipe.variables
        if len(names) == 1 and variables[names[0]].kind != "number":
            return self.partial(names[0], "half")
        if len(names) > 2 or any(variables[name].kind != "number" for name in names):
            return None
        columns = [self.design.column(name) for name in names]
        if len(names) == 1:
            layers = [self.points(columns[0], self.design.actual), *self.partial(names[0]).layers]
            return self.chart("line", layers, x=names[0], y=target)
        x, y, z = pictures.plane(self.fit, names)
        points = (columns[0][self.rows], columns[1][self.rows], self.design.actual[self.rows])
        surface = Surface(
            (x, y, unlog(z) if self.design.recipe.target.function else z), points, self.axis(target)
        )
        return self.chart("plane", [surface], x=names[0], y=names[1])

    def residuals(self, size: Size = "third") -> Chart:
        layers: list[Layer] = [self.points(self.fit.fitted, self.fit.residuals), Guide("level")]
        return self.chart("residuals", layers, size, logged=bool(self.design.recipe.target.function))

    def quantiles(self, size: Size = "third") -> Chart:
        expected, observed = pictures.quantile_pairs(self.fit)
        ends = expected[[0, -1]]
        return self.chart("quantiles", [Points(expected, observed), Line(ends, ends, rank=3)], size)

    def influence(self, size: Size = "third") -> Chart:
        points = self.points(self.fit.leverage, self.fit.standardized, self.flagged[:NAMED_ROWS])
        return self.chart("influence", [points, Guide("level")], size)

    def correlations(self) -> Chart | None:
        collinearity = self.evidence.collinearity
        numbers = [d.column for d in self.evidence.drivers if len(collinearity.slots.get(d.column, ())) == 1]
        if len(numbers) < 2:
            return None
        # Overlapping columns are what the map is for, so they are shown even if minor.
        overlapping = {name for overlap in self.evidence.overlaps[:2] for name in overlap.columns[:3]}
        shown = sorted(numbers, key=lambda name: name not in overlapping)[: HEAT_COLUMNS - 1]
        slots = self.design.recipe.slots
        levels = [slots[collinearity.slots[name][0]].level for name in shown]
        names = [
            self.words.label(n) + (f": {self.level(v)}" if v else "")
            for n, v in zip(shown, levels, strict=True)
        ]
        heat = Heat([*names, self.words.label(self.design.target.name)], collinearity.correlations(shown))
        return self.chart("correlations", [heat], "wide", shown=len(shown), of=len(numbers))

    def loss(self) -> Chart | None:
        if (descent := self.analysis.chosen.descent) is None:
            return None
        return self.chart("loss", [Line(np.array(descent.epochs), np.array(descent.losses))])


def _ranges(names: list[str], estimates: list[Estimate], scale: Callable) -> Ranges:
    values, low, high = (
        scale(np.array([getattr(e, end) for e in estimates])) for end in ("value", "low", "high")
    )
    return Ranges(names, values, low, high, np.ones(len(estimates), dtype=bool))


def _as_dates(days: np.ndarray, origin: str) -> np.ndarray:
    return (pd.Timestamp(origin).as_unit("s") + pd.to_timedelta(days, unit="D").as_unit("s")).to_numpy()
