"""The charts of a monitoring report."""

from typing import Any

import numpy as np
import pandas as pd
from markupsafe import escape

from reportgen.render.cards import Card
from reportgen.render.charts.shapes import Bars, Chart, Gaps, Layer, Line, Points
from reportgen.render.labels import capital
from reportgen.render.monitoring_words import MonitorWords
from reportgen.render.numbers import number
from reportgen.render.text import as_text, printable
from reportgen.results.monitoring import MonitorRecord
from reportgen.scoring.change import Change
from reportgen.scoring.outcome import Breakdown, Period

DRIFT_CHARTS, BARS = 6, 11
MOVES = 5  # drivers with a bar of their own
VISIBLE = 0.01  # share of the longest bar below which one is left to the others
MOST_PERIODS = 400  # more are thinned, as a page cannot show them


def monitoring_charts(record: MonitorRecord, words: MonitorWords, cards: list[Card]) -> dict[str, Chart]:
    charts: dict[str, Chart] = {}
    if len(periods := record.accuracy.periods) > 1:
        periods = periods[::-1][:: 1 + len(periods) // MOST_PERIODS][::-1]
        charts |= {"outcome": _outcome(periods, words), "periods": _errors(periods, words)}
    if record.segments:
        charts["segments"] = _segments(record.segments[0], words)
    if record.change:
        charts["change"] = _change(record.change, words)
    shifts = {card.chart: card.findings[0] for card in cards if _is_charted(card.findings[0])}
    charts |= {name: _shift(shifts[name], words) for name in list(shifts)[:DRIFT_CHARTS]}
    return charts


def _is_charted(finding: dict[str, Any]) -> bool:
    """A personal or an absorbed column has no levels to show."""
    facts = finding["facts"]
    return "psi" in facts and finding["cause"] != "calendar" and facts.get("levels") != []


def _columns(periods: list[Period], *names: str) -> list[np.ndarray]:
    return [pd.Series([getattr(own, name) for own in periods]).to_numpy() for name in names]


def _outcome(periods: list[Period], words: MonitorWords) -> Chart:
    is_chance = words.told_in == "chance"
    when, *figures = _columns(periods, "period", "actual", "expected", "low", "high")
    actual, expected, low, high = (own * (100 if is_chance else 1) for own in figures)
    layers: list[Layer] = [
        Line(when, expected, (low, high), words.text("monitor.chart.expected"), rank=1),
        Line(when, actual, label=words.text("monitor.chart.actual")),
    ]
    unit = "%" if is_chance else words.units.get(words.target)
    return Chart(
        words.text("monitor.chart.outcome"), "", words.label(words.target), layers, "wide", y_unit=unit
    )


def _errors(periods: list[Period], words: MonitorWords) -> Chart:
    when, rmse, limit = _columns(periods, "period", "rmse", "limit")
    layers: list[Layer] = [
        Line(when, rmse),
        Line(when, limit, label=words.text("chart.periods.limit"), rank=1),
    ]
    layers.append(Points(when, rmse, flagged=rmse > limit))
    return Chart(words.text("chart.periods.caption"), "", words.text("chart.periods.y"), layers, "wide")


def _segments(breakdown: Breakdown, words: MonitorWords) -> Chart:
    # All the others together would dwarf the largest ones.
    segments = [own for own in breakdown.segments if (own.level, own.low, own.high) != (None, None, None)]
    names = [as_text(escape(words.segment(vars(breakdown), vars(own)))) for own in segments]
    gaps = [own.total_gap for own in segments]
    bars = Gaps(names, np.array(gaps), [words.signed_total(gap) for gap in gaps])
    caption = words.text("monitor.chart.segments", b=vars(breakdown), is_cut=segments != breakdown.segments)
    return Chart(caption, "", "", [bars])


def _change(change: Change, words: MonitorWords) -> Chart:
    longest = max(
        abs(own) for own in (*(m.amount for m in change.moves), change.together, change.unexplained or 0)
    )
    shown = [move for move in change.moves[:MOVES] if abs(move.amount) > VISIBLE * longest]
    bars = [
        (words.text("monitor.change.time") if m.is_time else as_text(capital(words.col(m.column))), m.amount)
        for m in shown
    ]
    rest = change.together + sum(move.amount for move in change.moves[len(shown) :])
    if abs(rest) > VISIBLE * longest or not bars:
        bars.append((words.text("monitor.change.others"), rest))
    muted = [False] * len(bars)
    if change.unexplained is not None:
        bars, muted = [*bars, (words.text("monitor.change.unexplained"), change.unexplained)], [*muted, True]
    names, amounts = (list(own) for own in zip(*bars, strict=True))
    gaps = Gaps(names, np.array(amounts), [words.signed(amount) for amount in amounts], np.array(muted))
    return Chart(words.text("monitor.chart.change"), "", "", [gaps])


def _shift(finding: dict[str, Any], words: MonitorWords) -> Chart:
    text, facts = words.text, finding["facts"]
    before, now = np.array(facts["before"]), np.array(facts["now"])
    if facts["edges"] is None:
        names = [*map(printable, facts["levels"]), text("chart.shift.new")]
        shown = np.argsort(-np.abs(now - before), kind="stable")[:BARS]
    else:
        edges = [number(edge) for edge in facts["edges"]]
        names = [*(f"≤ {edge}" for edge in edges), f"> {edges[-1]}" if edges else "", text("levels.(blank)")]
        shown = np.arange(len(names))
    shown = shown[(before + now)[shown] > 0]
    series = {text("chart.shift.before"): 100 * before[shown], text("chart.shift.now"): 100 * now[shown]}
    bars = Bars([names[i] for i in shown], series)
    return Chart(text("chart.shift.caption", columns=finding["columns"]), text("chart.shift.x"), "", [bars])
