"""The charts that answer a user's questions: the focus, its segments, and the reasons for a row."""

from dataclasses import replace
from typing import Any

import numpy as np

from reportgen.render.charts.of_drivers import DriverCharts
from reportgen.render.charts.shapes import Chart, Gaps, Guide, Line, Ranges
from reportgen.render.questions import Answers

Record = dict[str, Any]
ALLOWANCES = 3  # that get a bar of their own
LEVELS = 10
VISIBLE = 0.02  # share of the longest bar; a shorter one is left out


class QuestionCharts(DriverCharts):
    def all(self) -> dict[str, Chart | None]:
        focus, standouts, charts = self.report["focus"], self.report["standouts"], {}
        if focus:
            charts = {"focus": self.main(focus), "allowances": self.allowances(focus)}
            charts["steadiness"] = self.steadiness(focus)
            charts |= {f"segments:{own['column']}": self.segments(focus, own) for own in focus["segments"]}
        if rows := standouts and standouts["risks"] + standouts["below"] + standouts["above"]:
            charts["reasons"] = self.reasons(rows[0])
        return charts

    @property
    def answers(self) -> Answers:
        return Answers.of(self.words, self.report["focus"])

    def main(self, focus: Record) -> Chart | None:
        if focus["scheme"]:
            return self.scheme(focus, focus["scheme"])
        if levels := focus["levels"]:
            levels = levels if len(levels) <= LEVELS else levels[: LEVELS // 2] + levels[-LEVELS // 2 :]
            names = [self.level(effect["level"]) for effect in levels]
            return self._ranges(self.words.text("focus.levels", f=focus), names, levels)
        column = focus["column"]
        profiles = next(d["profiles"] for d in self.report["drivers"] if d["columns"] == [column])
        if not profiles:
            return None
        chart = replace(
            self.profiles(profiles[:1], column, None), caption=self.words.text("focus.curve", f=focus)
        )
        if not focus["break_even"]:
            return chart
        mark = Guide("upright", focus["break_even"]["value"], self.words.text("focus.break_even", f=focus))
        return replace(chart, layers=[*chart.layers, Guide("level"), mark])

    def scheme(self, focus: Record, scheme: Record) -> Chart:
        text, course = self.words.text, scheme["course"]
        when = [point["when"] for point in course]
        x = np.array(when, dtype="M8[s]" if isinstance(when[0], str) else float)
        names = None
        if len(course) == 2:
            x, names = np.arange(2.0), [text("scheme.before"), text("scheme.after")]
        layers: list[Any] = [
            Line(x, self._expected([point[side] for point in course]), None, text(f"scheme.{side}"), rank)
            for rank, side in enumerate(("reached", "others"))
        ]
        if not names:
            layers.append(Guide("upright", x[when.index(scheme["after"]["when"])], text("scheme.start")))
        x_label = text("scheme.since") if scheme["is_staggered"] and not names else ""
        unit = "%" if self.is_chance else self.symbol(self.target)
        caption = text("scheme.title", f=focus)
        return Chart(caption, x_label, self.axis(self.target), layers, "wide", None, unit, names)

    def allowances(self, focus: Record) -> Chart | None:
        """From the raw difference, by each allowance, to the effect."""
        if not focus["raw"] or not focus["allowed_for"]:
            return None
        text, answers = self.words.text, self.answers
        (raw, _), (effect, is_relative) = (answers.estimate(focus[key]) for key in ("raw", "effect"))
        gap, parts = effect["value"] - raw["value"], focus["allowances"][:ALLOWANCES]
        bars = {text("focus.bridge_raw"): raw["value"]}
        if focus["chief_allowance"]:
            parts = [own for own in parts if abs(own["share"]) >= VISIBLE]
            bars |= {text("focus.bridge_part", column=own["column"]): gap * own["share"] for own in parts}
            bars |= self._rest(bars, gap * (1 - sum(own["share"] for own in parts)))
        bars[text("focus.bridge_effect")] = effect["value"]
        figures = [answers.signed(value, is_relative) for value in bars.values()]
        gaps = Gaps(list(bars), np.array(list(bars.values())), figures, np.arange(len(bars)) < len(bars) - 1)
        return Chart(text("focus.bridge"), "", "", [gaps], "small")

    def steadiness(self, focus: Record) -> Chart | None:
        if not focus["steadiness"]:
            return None
        text, variants = self.words.text, focus["steadiness"]["variants"]
        names = [text("focus.reported"), *(text("focus.way", v=variant) for variant in variants)]
        effects = [focus["effect"], *(variant["effect"] for variant in variants)]
        return self._ranges(text("focus.ways"), names, effects)

    def segments(self, focus: Record, found: Record) -> Chart | None:
        known = [segment for segment in found["segments"] if segment["effect"]]
        if not known:
            return None
        caption = self.words.text("segments.caption", f=focus, s=found)
        return self._ranges(
            caption, [self.level(own["name"]) for own in known], [own["effect"] for own in known]
        )

    def reasons(self, row: Record) -> Chart:
        bars = {self.answers.reason(reason): reason["amount"] for reason in row["reasons"]}
        bars |= self._rest(bars, row["rest"])
        figures = [self.answers.signed(value) for value in bars.values()]
        gaps = Gaps(list(bars), np.array(list(bars.values())), figures)
        return Chart(self.words.text("standouts.why", r=row), "", "", [gaps], "wide")

    def _rest(self, bars: dict[str, float], rest: float) -> dict[str, float]:
        is_visible = abs(rest) >= VISIBLE * max(map(abs, bars.values()), default=0)
        return {self.words.text("focus.bridge_rest"): rest} if is_visible else {}

    def _ranges(self, caption: str, names: list[str], effects: list[Record]) -> Chart:
        estimates, is_relative = zip(*map(self.answers.estimate, effects), strict=True)
        scale = 100 if is_relative[0] or self.is_chance else 1
        value, low, high = (
            scale * np.array([own[end] for own in estimates]) for end in ("value", "low", "high")
        )
        ranges = Ranges(names, value, low, high, np.array([own["is_clear"] for own in estimates]))
        unit = "%" if is_relative[0] else self.symbol(self.target)
        label = self.words.text("focus.axis")
        return Chart(caption, label, "", [ranges, Guide("upright")], "small", unit)
