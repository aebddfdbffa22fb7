"""The sentences of a language, and the helpers that they write names and figures with."""

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any

from markupsafe import Markup, escape

from reportgen.render import numbers
from reportgen.render.labels import default_labels, shortened
from reportgen.render.templates import (
    TEMPLATES,
    blaming_templates,
    built_in_sentences,
    compiled,
    read_sentences,
)
from reportgen.render.text import as_text, printable
from reportgen.results.command import flag
from reportgen.settings import Settings

LISTED = 5  # names in one sentence
NAME_LETTERS, LIST_LETTERS = 40, 100  # a longer name, or list of names, would swamp its sentence
LARGEST_SHARE = 4  # nobody can picture "51,000% higher", so a larger rise is told in units
YEARS = (1800, 2200)


def _first(names: Sequence[Any], most: int) -> Sequence[Any]:
    """Naming one more is shorter than saying that there is one more."""
    return names if len(names) == most + 1 else names[:most]


class Words:
    """Says the sentences of one report, knowing its columns' labels and units.

    `told_in` is how differences in the target read: in its "units", in "percent", or as a "chance".
    """

    def __init__(
        self,
        settings: Settings,
        target: str = "",
        columns: Iterable[Mapping[str, Any]] = (),
        told_in: str = "units",
    ) -> None:
        self.settings, self.target, self.told_in = settings, target, told_in
        self.columns = {column["name"]: column for column in columns}
        self.labels = default_labels(self.columns) | dict(settings.labels)
        self.units = {name: c["unit"] for name, c in self.columns.items() if c.get("unit")} | dict(
            settings.units
        )
        self.sentences = built_in_sentences(TEMPLATES / settings.lang)
        if settings.template_dir:
            with blaming_templates(settings):
                self.sentences = self.sentences | read_sentences(settings.template_dir / settings.lang)
        helpers = (
            "say",
            "col",
            "cols",
            "label",
            "level",
            "levels",
            "listing",
            "amount",
            "exact",
            "step",
            "gap",
            "change",
            "expected",
            "value",
            "moment",
            "option",
            "equation",
        )
        self.context: dict[str, Any] = {name: getattr(self, name) for name in helpers}
        self.context |= {"target": target, "column_info": self.columns, "told_in": told_in, "event": ()}

    def say(self, key: str, *facts: Mapping[str, Any], **more: Any) -> Markup:
        source = self.sentences[key]
        if "{" not in source:
            return Markup(source)
        values = self.context | {name: value for mapping in facts for name, value in mapping.items()} | more
        with blaming_templates(self.settings):
            return Markup(re.sub(r"[ \n]+", " ", compiled(source).render(values)).strip())

    def text(self, key: str, *facts: Mapping[str, Any], **more: Any) -> str:
        return printable(as_text(self.say(key, *facts, **more)))

    def label(self, name: str) -> str:
        return printable(self.labels.get(name, name))

    def col(self, name: str) -> Markup:
        return Markup("<i>{}</i>").format(shortened(self.label(name), NAME_LETTERS))

    def cols(self, names: Sequence[str], most: int = LISTED) -> Markup:
        shown = [self.col(name) for name in _first(names, most)]
        while len(shown) > 2 and len(as_text("".join(shown))) > LIST_LETTERS:
            shown.pop()
        return self.listing(shown, total=len(names))

    def level(self, name: object) -> Markup:
        own = f"levels.{name}"
        if own in self.sentences:
            return self.say(own)
        return self.say("levels.named", name=shortened(printable(name), NAME_LETTERS))

    def levels(self, names: Sequence[object], most: int = LISTED) -> Markup:
        return self.listing([self.level(name) for name in _first(names, most)], total=len(names))

    def listing(self, items: Sequence[object], total: int | None = None) -> Markup:
        """Joined as "a, b and c", or as "a, b and 7 more" if there are `total` in all."""
        shown = [item if isinstance(item, Markup) else escape(printable(item)) for item in items]
        if total and total > len(shown):
            shown.append(self.say("list.more", count=total - len(shown)))
        head = self.say("list.comma").join(shown[:-1])
        return head + (self.say("list.and") if head else "") + Markup("").join(shown[-1:])

    def amount(self, value: float | None, column: str | None = None, digits: int = 3) -> str:
        """A rounded figure in the unit of a column, by default the target."""
        return numbers.with_unit(numbers.number(value, digits), self.units.get(column or self.target))

    def exact(self, value: float | None, column: str, digits: int = 7) -> str:
        """A value as the table holds it. A year takes no thousands mark."""
        if value is not None and self._is_year(column):
            return f"{value:.6g}{self._unit_of_change(column) or ''}"
        return self.amount(value, column, digits)

    def _is_year(self, column: str) -> bool:
        info, unit = self.columns.get(column, {}), self.units.get(column, "年")
        return (
            unit.startswith("年") and YEARS[0] <= (info.get("low") or 0) <= (info.get("high") or 0) < YEARS[1]
        )

    def step(self, size: float, column: str) -> str:
        return numbers.with_unit(numbers.number(size), self._unit_of_change(column))

    def _unit_of_change(self, column: str) -> str | None:
        """From 5% to 6% is one point, not one percent."""
        is_share = self.units.get(column) == "%" or (column == self.target and self.told_in == "chance")
        if self._is_year(column) and column in self.units:  # "1992年建" counts in years
            return self.units[column][0]
        return self.text("units.points") if is_share else self.units.get(column)

    def expected(self, value: float | None) -> str:
        """A value that the target takes on average: for a yes or no, a chance."""
        return numbers.percent(value) if self.told_in == "chance" else self.amount(value)

    def value(self, value: float | str, column: str) -> Markup | str:
        """A level, a number or a date of a column, as effects and profiles hold it."""
        info = self.columns.get(column, {})
        if isinstance(value, str):
            return self.level(value)
        if info.get("origin"):
            return self.moment(str(datetime.fromisoformat(info["origin"]) + timedelta(days=value)))
        if info.get("kind") == "boolean":
            return self.level("yes" if value else "no")
        return self.exact(value, column, 5)

    def change(self, effect: Mapping[str, Any]) -> dict[str, Any]:
        """The `gap` of an effect, in percent if the report is told that way."""
        estimate, is_relative = self._told(effect)
        if is_relative and estimate["value"] > LARGEST_SHARE:
            return self.gap(effect["estimate"])
        return self.gap(estimate, is_relative)

    def sizes(self, effect: Mapping[str, Any]) -> list[float]:
        """An effect and the ends of its range, on the one scale that a chart needs."""
        return self._figures(*self._told(effect))

    def _told(self, effect: Mapping[str, Any]) -> tuple[Mapping[str, float], bool]:
        is_relative = self.told_in == "percent" and bool(effect.get("relative"))
        return effect["relative" if is_relative else "estimate"], is_relative

    def _figures(self, estimate: Mapping[str, float], is_relative: bool) -> list[float]:
        scale = 100 if is_relative or self.told_in == "chance" else 1
        return [scale * (estimate.get(key, estimate["value"]) or 0) for key in ("value", "low", "high")]

    def gap(self, estimate: Mapping[str, float], is_relative: bool = False) -> dict[str, Any]:
        """A difference in the target: its size, and its range from the `near` end to the `far` one."""
        figures = self._figures(estimate, is_relative)
        unit = "%" if is_relative else self._unit_of_change(self.target)
        least = 2 if is_relative or self.told_in == "chance" else 3
        digits = numbers.digits_within(*figures, least=least)
        bare, up = [numbers.number(abs(figure), digits) for figure in figures], figures[0] > 0
        size, low, high = (numbers.with_unit(figure, unit) for figure in bare)
        near = numbers.with_unit(bare[1 if up else 2], unit if unit and numbers.is_symbol(unit) else None)
        signed = ("+" if up else numbers.MINUS if figures[0] else "") + size
        return {
            "up": up,
            "size": size,
            "signed": signed,
            "low": low,
            "high": high,
            "near": near,
            "far": high if up else low,
        }

    def moment(self, value: str | float) -> Markup | str:
        """A date, or a value of a time column that holds numbers."""
        if isinstance(value, str):
            return self.say("date", date=datetime.fromisoformat(value))
        return f"{value:.10g}"

    def option(self, remedy: Mapping[str, Any]) -> Markup:
        name, _, value = printable(flag(remedy["name"], remedy["value"])).partition(" ")
        return Markup("<code><span>{}</span>{}</code>").format(name, value and f" {value}")

    def equation(self, parts: Sequence[str]) -> Markup:
        """From a formula whose parts are plain text and column names by turns."""
        return Markup("").join(self.col(part) if i % 2 else part for i, part in enumerate(parts))
