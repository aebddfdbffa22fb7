"""Fit names and tick labels into a chart's margins."""

import unicodedata

from matplotlib import dates, ticker
from matplotlib.axis import Axis

from reportgen.render.numbers import number

LETTER = 0.062  # inches for an ordinary character
# From which value on an axis counts in which unit.
UNITS = ((1e12, 1e12, "T"), (1e9, 1e9, "B"), (1e6, 1e6, "M"), (1e4, 1e3, "k"), (0, 1, ""))


def tick(axis: Axis, count: int) -> None:
    low, high = axis.get_view_interval()
    if isinstance(axis.get_major_locator(), dates.DateLocator):
        days = high - low
        pattern = "%Y-%m" if days > 40 * count else "%Y-%m-%d" if days > count else "%m-%d %H:%M"
        axis.set_major_locator(dates.AutoDateLocator(minticks=min(count - 1, 2), maxticks=count + 1))
        axis.set_major_formatter(dates.DateFormatter(pattern))
        return
    unit, suffix = next((unit, suffix) for start, unit, suffix in UNITS if max(-low, high) >= start)

    def label(value: float, _: float) -> str:
        if abs(value) < 1e-9 * (high - low):
            return "0"
        return number(value / unit, 8, plain=(1e-4, 1e5)).replace(",", "") + suffix

    axis.set_major_locator(ticker.MaxNLocator(count, steps=[1, 2, 5, 10], min_n_ticks=2))
    axis.set_major_formatter(label)


def literal(text: str) -> str:
    """Two dollar signs would otherwise start a formula."""
    return text.replace("$", r"\$")


def letter_widths(text: str) -> float:
    return sum(
        1.75 if unicodedata.east_asian_width(letter) in "WF" else 1.15 if letter.isupper() else 1
        for letter in text
    )


def shortened(text: str, inches: float) -> str:
    """Cut from the middle, since long names tend to differ at their ends."""
    keep = int(len(text) * inches / LETTER / max(letter_widths(text), 1))
    return text if keep >= len(text) else text[: keep * 2 // 3] + "…" + text[len(text) - keep // 3 + 1 :]
