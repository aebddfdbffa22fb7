"""The charts of the model as a whole: how it was built, its accuracy, residuals and correlations."""

from dataclasses import replace
from typing import Any

import numpy as np

from reportgen.render.charts.captions import Captions, as_points
from reportgen.render.charts.shapes import Chart, Gaps, Guide, Heat, Layer, Line, Points, Size
from reportgen.render.numbers import number
from reportgen.render.wording import Words
from reportgen.results.chart_data import ChartData

Record = dict[str, Any]


class ModelCharts(Captions):
    def __init__(self, report: Record, data: ChartData, words: Words) -> None:
        super().__init__(words)
        self.report, self.data, self.accuracy = report, data, report["accuracy"]

    def all(self) -> dict[str, Chart | None]:
        charts = {"steps": self.steps(), "correlations": self.correlations(), "loss": self.loss()}
        if self.is_chance:
            charts |= {"gains": self.gains(), "calibration": self.calibration()}
        else:
            charts["predicted"] = self.predicted()
        if self.accuracy["has_proven_leak"]:
            return charts
        charts["over_time"] = self.over_time()
        if not self.report["model"]["is_exact"] and not self.is_chance:
            charts |= {
                "residuals": self.residuals(),
                "quantiles": self.quantiles(),
                "influence": self.influence(),
            }
        return charts

    def steps(self) -> Chart | None:
        found = self.report["refinement"]
        kept = (
            [step for step in found["steps"] if step["kept"] and step["score"]]
            if found and found["start"]
            else []
        )
        if not kept:
            return None
        names = [self.words.text(f"built.{name}") for name in ("guessing", "start")]
        names += [self.words.text("built.step", s=step) for step in kept]
        scores = [found["guessing"], found["start"], *(step["score"] for step in kept)]
        misses = [score["rmse"] ** 2 if self.is_chance else score["mae"] for score in scores]
        figures = [number(miss) if self.is_chance else self.words.amount(miss) for miss in misses]
        return self.chart(
            "steps", [Gaps(names, np.array(misses), figures, np.arange(len(names)) < 2)], "wide"
        )

    def predicted(self) -> Chart:
        layers: list[Layer] = [as_points(self.data.predicted()), Guide("diagonal")]
        chart = self.chart("predicted", layers, y=self.target, without=self.accuracy["suspects"])
        return replace(chart, x_unit=chart.y_unit)

    def gains(self) -> Chart:
        found = 100 * np.array([0, *self._honest["gains"]])
        layers: list[Layer] = [Line(np.linspace(0, 100, len(found)), found)]
        layers.append(Guide("diagonal", label=self.words.text("chart.gains.chance")))
        return replace(self.chart("gains", layers, without=self.accuracy["suspects"]), x_unit="%", y_unit="%")

    def calibration(self) -> Chart:
        stated, actual = (
            100 * np.array([b[n] for b in self._honest["calibration"]]) for n in ("predicted", "actual")
        )
        return replace(
            self.chart("calibration", [Points(stated, actual), Guide("diagonal")]), x_unit="%", y_unit="%"
        )

    def over_time(self) -> Chart | None:
        if (series := self.data.over_time()) is None:
            return None
        text = self.words.text
        layers: list[Layer] = [
            Line(series.when, getattr(series, name), label=text(f"chart.over_time.{name}"), rank=rank)
            for rank, name in enumerate(["actual", "predicted"])
        ]
        if series.test_start is not None:
            layers.append(Guide("upright", series.test_start, text("chart.over_time.test")))
        return self.chart("over_time", layers, "wide", y=self.target)

    def residuals(self, size: Size = "third") -> Chart:
        model = self.report["model"]
        is_scaled = model["scale"] != "identity" or model["family"] != "gaussian"
        return self.chart(
            "residuals", [as_points(self.data.residuals()), Guide("level")], size, is_scaled=is_scaled
        )

    def quantiles(self, size: Size = "third") -> Chart:
        return self.chart("quantiles", [as_points(self.data.quantiles()), Guide("diagonal")], size)

    def influence(self, size: Size = "third") -> Chart:
        return self.chart("influence", [as_points(self.data.influence()), Guide("level")], size)

    def correlations(self) -> Chart | None:
        shown, count, correlations = self.data.correlations()
        if count < 2:
            return None
        heat = Heat([self.words.label(name) for name in (*shown, self.target)], correlations)
        return self.chart("correlations", [heat], "wide", shown=len(shown), of=count)

    def loss(self) -> Chart | None:
        if (descent := self.report["saved_model"]["descent"]) is None:
            return None
        return self.chart(
            "loss", [Line(np.array(descent["epochs"]), np.array(descent["losses"], dtype=float))]
        )

    @property
    def _honest(self) -> Record:
        return self.accuracy["without_suspects"] or self.accuracy
