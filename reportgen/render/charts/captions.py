"""Put a chart's words on it: the caption, the axes' names and their units."""

from datetime import datetime
from typing import Any

import numpy as np

from reportgen.render.charts.shapes import Chart, Layer, Points, Size, Tone
from reportgen.render.numbers import is_symbol
from reportgen.render.text import printable
from reportgen.render.wording import Words
from reportgen.results.chart_data import Dots


class Captions:
    def __init__(self, words: Words) -> None:
        self.words, self.target = words, words.target
        self.is_chance = words.told_in == "chance"

    def chart(
        self, key: str, layers: list[Layer], size: Size = "half", /, x: str = "", y: str = "", **facts: Any
    ) -> Chart:
        """`x` and `y` name the columns on the axes; otherwise the chart's own sentences label them."""
        own = {side: f"chart.{key}.{side}" for side in "xy"}
        x_label, y_label = (
            self.axis(column)
            if column
            else self.words.text(own[side], facts)
            if own[side] in self.words.sentences
            else ""
            for side, column in (("x", x), ("y", y))
        )
        caption = self.words.text(f"chart.{key}.caption", facts, x=x, y=y)
        return Chart(caption, x_label, y_label, layers, size, self.symbol(x), self.symbol(y))

    def symbol(self, column: str) -> str | None:
        """A unit that is short enough to stand on every tick."""
        unit = self.words.units.get(column)
        return unit if unit and is_symbol(unit) else None

    def axis(self, column: str) -> str:
        label, unit = self.words.label(column), self.words.units.get(column)
        return f"{label} ({unit})" if unit and unit not in label and not is_symbol(unit) else label

    def level(self, name: object) -> str:
        own = f"levels.{name}"
        return self.words.text(own) if own in self.words.sentences else printable(name)

    def places(self, values: Any, column: str) -> np.ndarray:
        """A date column's values count days from its origin."""
        if origin := self.words.columns[column].get("origin"):
            start = np.datetime64(datetime.fromisoformat(origin).replace(tzinfo=None), "s")
            return start + np.round(np.array(values) * 86_400).astype("m8[s]")
        return np.array(values)


def as_points(dots: Dots, tone: Tone = "main") -> Points:
    return Points(dots.x, dots.y, tone, dots.flagged, dots.names)
