"""The answers to a user's questions in words: an effect's figures, how steady it is, and a row's reasons."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import pandas as pd
from markupsafe import Markup

from reportgen.render import numbers
from reportgen.render.text import printable
from reportgen.render.wording import Words
from reportgen.results.rows import Reason

Record = Mapping[str, Any]
IN_WORDS, IN_A_CELL = 3, 2  # reasons for a row
UNSTEADY = 3  # figures that disagree, in one sentence


@dataclass(frozen=True)
class Answers:
    """The helpers that the sentences and sections of questions use."""

    words: Words
    in_percent: bool

    @classmethod
    def of(cls, words: Words, focus: Record | None) -> "Answers":
        return cls(words, bool(focus and focus["in_percent"]))

    def helpers(self) -> dict[str, Any]:
        names = ("told", "signed", "for_a_row", "in_total", "steadiness", "bare", "raising")
        return {name: getattr(self, name) for name in names}

    def estimate(self, effect: Record) -> tuple[Record, bool]:
        """The figure that tells an effect, and whether it is a share."""
        is_relative = self.in_percent and effect["relative"] is not None
        return effect["relative" if is_relative else "estimate"], is_relative

    def told(self, effect: Record) -> dict[str, Any]:
        """Its `gap`, with the signed ends of its range as `least` and `most`."""
        estimate, is_relative = self.estimate(effect)
        return self._with_range(estimate, is_relative)

    def for_a_row(self, scenario: Record) -> dict[str, Any]:
        return self._with_range(
            {"value": scenario["change"], "low": scenario["low"], "high": scenario["high"]}
        )

    def in_total(self, scenario: Record) -> dict[str, Any]:
        """A total of chances is a count of cases, and no percentage."""
        figures = _rounded_alike(*(scenario[key] for key in ("total", "total_low", "total_high")))
        digits = numbers.digits_within(figures[0], figures[1], figures[2])
        texts = (_sign(figure) + self.words.amount(abs(figure), digits=digits) for figure in figures)
        return dict(zip(("signed", "least", "most"), texts, strict=True))

    def signed(self, value: float, is_relative: bool = False) -> str:
        return self.words.gap(dict.fromkeys(("value", "low", "high"), value), is_relative)["signed"]

    def steadiness(self, steadiness: Record) -> Markup:
        say, variants = self.words.say, steadiness["variants"]
        if steadiness["holds"]:
            ways = list(dict.fromkeys(say("focus.variant", v=own, each=True) for own in variants))
            low, high = (self.signed(steadiness[end], self.in_percent) for end in ("low", "high"))
            return say("focus.steady", low=low, high=high, ways=ways)
        ways = [
            say(
                "focus.is",
                figure=self.told(own["effect"])["signed"],
                way=say("focus.variant", v=own, each=False),
            )
            for own in variants
            if not own["agrees"]
        ]
        return say("focus.unsteady", ways=ways[:UNSTEADY])

    def reason(self, reason: Record) -> str:
        return _what(self.words, reason["column"], reason["value"])

    def raising(self, row: Record) -> str:
        """What puts a row at risk."""
        reasons = [self.reason(reason) for reason in row["reasons"] if reason["amount"] > 0]
        return self.words.sentences["reasons.joint"].join(reasons[:IN_A_CELL])

    def bare(self, level: str) -> str:
        """A level in a table's cell, where it needs no quotes."""
        key = f"levels.{level}"
        return self.words.text(key) if key in self.words.sentences else printable(level)

    def _with_range(self, estimate: Record, is_relative: bool = False) -> dict[str, Any]:
        value, low, high = _rounded_alike(*(estimate[key] for key in ("value", "low", "high")))
        gap = self.words.gap({"value": value, "low": low, "high": high}, is_relative)
        return gap | {"least": _sign(low) + gap["low"], "most": _sign(high) + gap["high"]}


def reasons_in_words(words: Words, rows: Iterable[Sequence[Reason]], is_chance: bool) -> list[str]:
    """From plain patterns, since a template for each row would take longer than the prediction."""
    raises, lowers, joint = (words.sentences[f"reasons.{key}"] for key in ("raises", "lowers", "joint"))
    unit = words.text("units.points") if is_chance else words.units.get(words.target)
    scale, digits = (100, 2) if is_chance else (1, 3)

    # Values and rounded sizes recur from row to row, so each is spelled once.
    what = cache(partial(_what, words))

    @cache
    def size(rounded: str) -> str:
        return numbers.with_unit(numbers.number(float(rounded), digits), unit)

    def told(reason: Reason) -> str:
        pattern, rounded = raises if reason.amount > 0 else lowers, f"{scale * abs(reason.amount):.{digits}g}"
        return pattern.format(what=what(reason.column, reason.value), size=size(rounded))

    return [joint.join(map(told, reasons[:IN_WORDS])) for reasons in rows]


def answer_tables(report: Record) -> dict[str, pd.DataFrame]:
    """The workbook's sheets of segments and scenarios, where there are any."""
    segments = [
        {"column": own["column"], "segment": segment["name"], "rows": segment["rows"]}
        | {key: segment["effect"]["estimate"][key] for key in ("value", "low", "high") if segment["effect"]}
        for own in (report["focus"] or {}).get("segments", ())
        for segment in own["segments"]
    ]
    figures = ["scenario", "rows", "change", "low", "high", "total", "total_low", "total_high"]
    tables = {"segments": pd.DataFrame(segments), "what_if": pd.DataFrame(report["what_if"], columns=figures)}
    return {name: table for name, table in tables.items() if len(table)}


def _what(words: Words, column: str, value: float | str | None) -> str:
    if value is None:
        return words.label(column)
    shown = printable(value) if isinstance(value, str) else words.exact(value, column, 5)
    return words.sentences["reasons.what"].format(column=words.label(column), value=shown)


def _rounded_alike(value: float, low: float, high: float) -> list[float]:
    """An end that lies near zero is no more exact than the other."""
    size = max(abs(low), abs(high))
    decimals = numbers.digits_within(value, low, high) - math.floor(math.log10(size or 1))
    return [value, *(end if abs(end) >= size / 10 else round(end, decimals - 1) for end in (low, high))]


def _sign(value: float) -> str:
    return "+" if value > 0 else numbers.MINUS if value else ""
