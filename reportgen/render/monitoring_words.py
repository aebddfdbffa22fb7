"""The further helpers that monitoring's sentences write gaps and segments with."""

from collections.abc import Mapping
from typing import Any

from markupsafe import Markup

from reportgen.render import numbers
from reportgen.render.text import printable
from reportgen.render.wording import Words
from reportgen.scoring.outcome import NEW
from reportgen.settings import Settings


class MonitorWords(Words):
    def __init__(self, settings: Settings, record: Mapping[str, Any]) -> None:
        told_in = "chance" if record["model"]["event"] else "units"
        super().__init__(settings, record["target"], record["model"]["columns"], told_in)
        # Enough to show the gap between two averages, where it is more than a sliver of a miss.
        outcome = record["outcome"] or {"actual": 0, "gap": 0}
        width = max(abs(outcome["gap"]), record["accuracy"]["baseline"]["mae"] / 4)
        self._digits = numbers.digits_within(outcome["actual"], 0, width)
        self.context |= {
            name: getattr(self, name) for name in ("size", "signed", "total", "signed_total", "segment")
        }

    def expected(self, value: float | None) -> str:
        return (
            super().expected(value) if self.told_in == "chance" else self.amount(value, digits=self._digits)
        )

    def value(self, value: float | str, column: str) -> Markup | str:
        """A quartile is no figure of the user's own, so it can be round."""
        return (
            self.level(value)
            if isinstance(value, str)
            else self.exact(value, column, 3 + (abs(value) >= 100))
        )

    def size(self, gap: float) -> str:
        """A difference in the target's average, without its sign. Between chances it is in points."""
        return self.step(abs(gap) * (100 if self.told_in == "chance" else 1), self.target)

    def signed(self, gap: float) -> str:
        return _sign(gap) + self.size(gap)

    def total(self, value: float) -> str:
        """A sum over rows. For a yes or no it is a count of cases."""
        return f"{value:,.0f}" if self.told_in == "chance" else self.expected(value)

    def signed_total(self, gap: float) -> str:
        return _sign(gap) + self.amount(abs(gap))

    def segment(self, breakdown: Mapping[str, Any], segment: Mapping[str, Any]) -> Markup | str:
        level, column = segment["level"], breakdown["column"]
        if level == NEW:
            return self.say("monitor.segments.new")
        if level is not None and breakdown["is_weekday"]:
            return self.say("monitor.segments.weekday", day=int(level))
        if level is not None:
            return self.say(own) if (own := f"levels.{level}") in self.sentences else printable(level)
        ends = {end: self.value(segment[end], column) for end in ("low", "high") if segment[end] is not None}
        kinds = {(): "others", ("high",): "up_to", ("low",): "over", ("low", "high"): "between"}
        return self.say(f"monitor.segments.{kinds[tuple(ends)]}", ends)


def _sign(gap: float) -> str:
    return "+" if gap > 0 else numbers.MINUS if gap else ""
