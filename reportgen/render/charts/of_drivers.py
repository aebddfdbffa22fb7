"""The chart beside each driver's sentence, and those that show all drivers at once."""

from dataclasses import replace
from typing import Any

import numpy as np

from reportgen.render.charts.captions import Captions, as_points
from reportgen.render.charts.shapes import Chart, Gaps, Guide, Layer, Line, Ranges, Surface
from reportgen.render.numbers import percent
from reportgen.render.text import as_text
from reportgen.render.wording import Words
from reportgen.results.chart_data import ChartData, Dots

Record = dict[str, Any]
BARS, EFFECTS = 8, 12
SHORT_LEVEL = 4  # letters; "yes" or "B" needs its column's name, and a longer level needs the room


class DriverCharts(Captions):
    def __init__(self, report: Record, data: ChartData, words: Words) -> None:
        super().__init__(words)
        self.report, self.data = report, data

    def all(self) -> dict[str, Chart | None]:
        summary, drivers = self.report["summary"], {d["columns"][0]: d for d in self.report["drivers"]}
        points = summary["leading"] + summary["further"] + summary["minor"][:3]
        own = {f"partial:{p['columns'][0]}": self.of(p, drivers[p["columns"][0]]) for p in points}
        return own | {"shares": self.shares(), "effects": self.effects(), "fit": self.whole_fit()}

    def of(self, point: Record, driver: Record) -> Chart | None:
        column, effects, kind = point["columns"][0], point["effects"], point["kind"]
        if kind in ("overlap", "unnamed"):
            dots, is_ranked = self.data.together(point["columns"]), "low" not in self._figures_of(column)
            line = Line(dots.x if is_ranked else self.places(dots.x, column), self._expected(dots.y))
            chart = self._along("ranked" if is_ranked else "together", [line], column)
            return (
                replace(chart, x_label=self.words.text("chart.ranked.x"), x_unit="%") if is_ranked else chart
            )
        if effects[0]["change"] == "season":
            return self._season([e for e in driver["effects"] if e["cycle"] == effects[0]["cycle"]], column)
        if driver["profiles"]:
            lines = driver["profiles"][1:] if kind == "interaction" else []
            partner = driver["partner"] if lines else None
            return self.profiles(lines or driver["profiles"][:1], column, partner)
        if kind == "interaction":
            names = [self._setting(e["partner"], e["partner_value"]) for e in effects]
            return self._gaps("levels", names, effects, column)
        if kind == "flag" or (len(driver["effects"]) == 1 and effects[0]["reference"]):
            return self._flag(effects[0], column)
        if kind != "levels":
            return None
        effects = driver["effects"]
        effects = effects if len(effects) <= BARS else effects[: BARS // 2] + effects[-BARS // 2 :]
        count = self.words.columns[column]["level_count"] or 0
        names = [self.level(effect["level"]) for effect in effects]
        return self._gaps(
            "levels", names, effects, column, of=count if count > len(effects) >= BARS else None
        )

    def profiles(self, profiles: list[Record], column: str, partner: str | None) -> Chart:
        layers: list[Layer] = [
            Line(
                self.places(own["points"], column),
                self._expected(own["values"]),
                (self._expected(own["low"]), self._expected(own["high"])),
                self._setting(partner, own["partner_value"]) if partner else None,
                rank,
            )
            for rank, own in enumerate(profiles)
        ]
        return self._along("partial", layers, column, partner=partner)

    def shares(self) -> Chart | None:
        drivers = sorted(self.report["drivers"], key=lambda driver: -driver["share"])[:BARS]
        if not drivers:
            return None
        names = [self.words.text("chart.shares.name", columns=driver["columns"]) for driver in drivers]
        shares, muted = (np.array([driver[key] for driver in drivers]) for key in ("share", "is_clear"))
        return self.chart("shares", [Gaps(names, shares, [percent(s) for s in shares], ~muted)], "small")

    def effects(self) -> Chart | None:
        found = [(d, e) for d in self.report["drivers"] for e in d["effects"][:3] if e["change"] != "season"][
            :EFFECTS
        ]
        if len(found) < 2:
            return None
        names = [self.words.text("chart.effects.name", columns=d["columns"], e=e) for d, e in found]
        sizes = [self.words.sizes(effect) for _, effect in found]
        clear = np.array([driver["is_clear"] and e["estimate"]["is_clear"] for driver, e in found])
        value, low, high = np.array(sizes).T
        return self.chart("effects", [Ranges(names, value, low, high, clear), Guide("upright")], "wide")

    def whole_fit(self) -> Chart | None:
        """With one predictor the fitted line, and with two the fitted plane."""
        drivers = self.report["drivers"]
        names = [c["name"] for c in self.report["data"]["columns"] if c["role"] == "predictor"]
        is_numeric = all("low" in self._figures_of(name) for name in names)
        if len(names) == 1 and not (is_numeric and drivers[0]["profiles"]):
            points = self.report["summary"]["leading"]
            return self.of(points[0], drivers[0]) if points else None
        has_season = any(effect["cycle"] for driver in drivers for effect in driver["effects"])
        if not is_numeric or len(names) > 2 or has_season or self.report["data"]["exposure"]:
            return None
        if len(names) == 2:
            plane = Surface(*self.data.plane(*names), self.axis(self.target))
            return self.chart("plane", [plane], x=names[0], y=names[1])
        line, rows = (
            self.profiles(drivers[0]["profiles"][:1], names[0], None),
            self.data.pair(names[0], self.target),
        )
        dots = [as_points(Dots(rows.x, self._expected(rows.y)))] if isinstance(rows, Dots) else []
        chart = self.chart("line", [*dots, *line.layers], x=names[0], y=self.target)
        return replace(chart, y_unit=line.y_unit)

    def _along(self, key: str, layers: list[Layer], column: str, **facts: Any) -> Chart:
        chart = self.chart(key, layers, "small", x=column, y=self.target, **facts)
        return (
            replace(chart, y_label=self.words.text("chart.flag.x"), y_unit="%") if self.is_chance else chart
        )

    def _season(self, effects: list[Record], column: str) -> Chart:
        cycle = effects[0]["cycle"]
        names = [self.words.text("cycle.tick", cycle=cycle, name=effect["level"]) for effect in effects]
        if cycle == "holiday":  # they follow no order that a line could join
            return self._gaps("levels", names, effects, column)
        value, low, high = (
            self._expected([e["before"] + e["estimate"][end] for e in effects])
            for end in ("value", "low", "high")
        )
        chart = self._along(
            "season", [Line(np.arange(len(effects)), value, (low, high))], column, cycle=cycle
        )
        return replace(chart, x_label=self.words.text(f"cycle.{cycle}"), x_names=names)

    def _flag(self, effect: Record, column: str) -> Chart:
        ends = [effect["reference"], effect["level"]] if effect["level"] else [0, 1]
        values = np.array([effect["before"], effect["before"] + effect["estimate"]["value"]])
        figures = [self.words.expected(value) for value in values.tolist()]
        bars = Gaps([self._bare(end, column) for end in ends], values, figures, np.array([True, False]))
        return self.chart("flag", [bars], "small", column=column)

    def _gaps(
        self, key: str, names: list[str], effects: list[Record], column: str, of: int | None = None
    ) -> Chart:
        values = np.array([self.words.sizes(effect)[0] for effect in effects])
        figures = [self.words.change(effect)["signed"] for effect in effects]
        tips = [self.words.text("effect.size", e=effect) for effect in effects]
        bars = Gaps(names, values, figures, np.array([not e["estimate"]["is_clear"] for e in effects]), tips)
        return self.chart(key, [bars], "small", column=column, e=effects[0], of=of)

    def _expected(self, values: Any) -> np.ndarray:
        return np.array(values, dtype=float) * (100 if self.is_chance else 1)

    def _setting(self, column: str, value: float | str) -> str:
        if isinstance(value, str) and len(value) > SHORT_LEVEL:
            return self.level(value)
        return self.words.text(
            "chart.setting", name=self.words.label(column), shown=self._bare(value, column)
        )

    def _bare(self, value: float | str, column: str) -> str:
        return (
            as_text(self.words.value(value, column)).strip("“”")
            if not isinstance(value, str)
            else self.level(value)
        )

    def _figures_of(self, column: str) -> set[str]:
        return {key for key, figure in self.words.columns[column].items() if figure is not None}
