"""A sheet of SVG to draw on, and the scales that carry values onto it."""

from dataclasses import dataclass
from html import escape
from typing import Any

import numpy as np

from reportgen.render.charts import look
from reportgen.render.charts.ticks import as_days
from reportgen.render.numbers import number, with_unit
from reportgen.render.text import printable

FONTS = "Inter, Segoe UI, Helvetica Neue, DejaVu Sans, Noto Sans CJK SC, sans-serif"
DOT_LAYERS = 4  # dots of one path do not darken one another, so a crowd is drawn in several


def as_numbers(values: Any) -> np.ndarray:
    values = np.asarray(values)
    return as_days(values) if values.dtype.kind == "M" else values.astype(float)


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    start: float = 0.0  # on the canvas
    end: float = 1.0
    unit: str | None = None
    is_date: bool = False
    names: list[str] | None = None

    @classmethod
    def around(cls, arrays: list[Any], margin: float = 0.04, **more: Any) -> "Scale":
        values = np.concatenate([as_numbers(own).ravel() for own in arrays])
        values = values[np.isfinite(values)]
        low, high = (values.min(), values.max()) if len(values) else (0, 1)
        # Values that differ only by rounding get room around them, and no ticks of sixteen digits.
        pad = margin * (high - low) if high - low > 1e-9 * abs(high) else abs(high) / 10 or 1
        is_date = np.asarray(arrays[0]).dtype.kind == "M"
        return cls(float(low - pad), float(high + pad), is_date=is_date, **more)

    def __call__(self, values: Any) -> np.ndarray:
        return self.start + (as_numbers(values) - self.low) / (self.high - self.low) * (self.end - self.start)

    def spell(self, value: Any) -> str:
        if self.names:
            return self.names[int(value)]
        return str(value)[:10] if self.is_date else with_unit(number(float(value), 4), self.unit)


class Canvas:
    """Every PDF engine reads a colour as an attribute; a mark's class lets a dark page recolour it."""

    def __init__(self, width: float, height: float, color: str) -> None:
        self.width, self.height = width, height
        self._marks: list[str] = []
        self._tips: list[str] = []
        self._colors = {"main": color, "alert": look.ALERT, "ink": look.INK, "quiet": look.QUIET}
        self._colors |= {"grid": look.GRID, "faint": look.FAINT, "paper": look.PAPER}

    def stroke(self, path: str, tone: str, width: float = 1.0, more: str = "") -> None:
        if path:
            paint = f'class="tone-{tone}" fill="none" stroke="{self._colors[tone]}" stroke-width="{width}"'
            self._marks.append(f'<path {paint} {more} d="{path}"/>')

    def fill(self, path: str, tone: str, opacity: float = 1.0) -> None:
        paint = f'class="tone-{tone}" fill="{self._colors[tone]}" fill-opacity="{opacity:.2f}"'
        self._marks.append(f'<path {paint} d="{path}Z"/>')

    def box(self, x: float, y: float, width: float, height: float, tone: str, opacity: float = 1.0) -> None:
        self.fill(f"M{x:.1f} {y:.1f}h{width:.1f}v{height:.1f}h{-width:.1f}", tone, opacity)

    def dots(self, x: np.ndarray, y: np.ndarray, tone: str, size: float, opacity: float = 1.0) -> None:
        """Each is a line of almost no length with round ends: one path holds hundreds, and draws quickly."""
        places = [f"M{a:.1f} {b:.1f}h.01" for a, b in finite_pairs(x, y)]
        layers = DOT_LAYERS if opacity < 1 else 1
        for first in range(layers):
            path = "".join(dict.fromkeys(places[first::layers]))
            self.stroke(path, tone, size, f'stroke-linecap="round" stroke-opacity="{opacity}"')

    def text(
        self,
        x: float,
        y: float,
        text: str,
        anchor: str = "middle",
        tone: str = "quiet",
        is_upright: bool = False,
    ) -> None:
        """`y` is the middle of the line."""
        place = f'x="{x:.1f}" y="{y + 0.35 * look.FONT:.1f}"'
        place += f' transform="rotate(-90 {x:.1f} {y:.1f})"' * is_upright
        paint = f'class="tone-{tone}" fill="{self._colors[tone]}" text-anchor="{anchor}"'
        self._marks += [f"<text {place} {paint}>{escape(printable(text))}</text>"] * bool(text)

    def tip(self, x: float, y: float, width: float, height: float, text: str) -> None:
        """An area that shows its values under the pointer."""
        area = f'x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}"'
        self._tips.append(f"<rect {area}><title>{escape(printable(text))}</title></rect>")

    def svg(self, caption: str) -> str:
        width, height, label = round(self.width), round(self.height), escape(printable(caption))
        size = f'viewBox="0 0 {width} {height}" width="{width}" height="{height}"'
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} role="img" aria-label="{label}">'
            f'<g font-family="{FONTS}" font-size="{look.FONT}">{"".join(self._marks)}</g>'
            f'<g class="tips" fill-opacity="0">{"".join(self._tips)}</g></svg>'
        )


def finite_pairs(x: np.ndarray, y: np.ndarray) -> list[list[float]]:
    pairs = np.column_stack([x, y])
    return pairs[np.isfinite(pairs).all(axis=1)].tolist()


def through(x: Any, y: Any) -> str:
    """The path through these places."""
    places = "L".join(f"{a:.1f} {b:.1f}" for a, b in finite_pairs(x, y))
    return places and f"M{places}"
