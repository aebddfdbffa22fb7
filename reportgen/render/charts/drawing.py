"""Draw a chart with matplotlib, leaving the user's backend and settings as they were."""

import io
import threading
import unicodedata
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib import colors, dates, font_manager, ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from reportgen.render.charts.shapes import Bars, Chart, Guide, Heat, Line, Points, Ranges, Surface
from reportgen.render.numbers import fixed, number

INK, QUIET, GRID, ALERT = "#39424e", "#8a94a0", "#c9ced6", "#b8560f"
DASHES = ("-", "--", ":", "-.")
SIZES = {"third": (2.25, 1.85), "half": (3.4, 2.3), "wide": (6.9, 2.2)}  # inches, as printed
SUFFIXES = ((1e9, 1e9, "B"), (1e6, 1e6, "M"), (1e4, 1e3, "k"))  # from which value, and for which unit
LETTER, ROW = 0.062, 0.19  # inches for a character, and for a named row
CJK_FONTS = ("Noto Sans CJK SC", "PingFang SC", "Microsoft YaHei", "Noto Sans CJK JP", "WenQuanYi Micro Hei")
STYLE: dict[Any, Any] = {
    **{
        key: value
        for key, value in mpl.rcParamsDefault.items()
        if not key.startswith(("backend", "interactive"))
    },
    "font.size": 7.5,
    "font.sans-serif": ["DejaVu Sans", CJK_FONTS[0]],
    "svg.fonttype": "none",  # text stays text: selectable, and set in the system's font for any script
    "svg.hashsalt": "reportgen",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": QUIET,
    "axes.linewidth": 0.6,
    "axes.labelcolor": INK,
    "text.color": INK,
    "legend.frameon": False,
    **{f"{axis}tick.{key}": value for axis in "xy" for key, value in (("color", INK), ("major.size", 0))},
}
_SETTINGS_LOCK = threading.RLock()


@contextmanager
def _styled(style: dict[Any, Any]) -> Iterator[None]:
    with _SETTINGS_LOCK, mpl.rc_context(), warnings.catch_warnings():
        # matplotlib only measures the text, so it does not matter that its own font lacks a script.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        dict.update(mpl.rcParams, style)
        yield


def to_svg(chart: Chart, color: str) -> bytes:
    with _styled(STYLE):
        out = io.BytesIO()
        _draw(chart, color).savefig(
            out, format="svg", dpi=220, metadata=dict.fromkeys(["Date", "Creator", "Type", "Format"])
        )
    svg = out.getvalue()
    return svg[svg.index(b"<svg") :]


def warm_up() -> None:
    """Pay for the first chart's lazy imports and font loading ahead of time."""
    to_svg(Chart("", "x", "y", [Points(np.arange(40.0), np.arange(40.0))]), INK)


def to_figure(chart: Chart, color: str) -> Figure:
    installed = set(font_manager.get_font_names())
    family = ["DejaVu Sans", *(name for name in CJK_FONTS if name in installed)]
    with _styled(STYLE | {"font.family": family}):
        figure = _draw(chart, color)
        figure.axes[0].tick_params(labelfontfamily=family, labelsize=STYLE["font.size"], length=0)
    return figure


def _draw(chart: Chart, color: str) -> Figure:
    width, height = SIZES[chart.size]
    first = chart.layers[0]
    left, bottom, top = (
        0.6,
        0.4,
        0.2 if any(getattr(layer, "label", None) for layer in chart.layers) else 0.08,
    )
    names = []
    if isinstance(first, Ranges | Bars | Heat):
        names = [_shortened(name, width * 0.4) for name in first.names]
        left = 0.15 + LETTER * max(map(_columns, names))
        height = max(0.5 + ROW * len(names), 1.2) if chart.size == "wide" else height
        top = 0.2 if isinstance(first, Bars) else top
    if isinstance(first, Heat):
        bottom, height = 0.25, 0.35 + 1.15 * ROW * len(names)
        names = [f"{name} ({i})" for i, name in enumerate(names, 1)]
        left += 5 * LETTER
    if isinstance(first, Surface):
        width, height, left = 4.4, 3.4, 0.0
    figure = Figure((width, height))
    box = (left / width, bottom / height, 1 - (left + 0.12) / width, 1 - (bottom + top) / height)
    axes = figure.add_axes(box, projection="3d" if isinstance(first, Surface) else None)
    for layer in chart.layers:
        _LAYERS[type(layer)](axes, layer, color)
    _label(axes, chart, names, width - left, height - bottom)
    if not isinstance(first, Surface):  # a fixed place spares measuring every tick label
        axes.xaxis.set_label_coords(0.5, -0.22 / (height - bottom - top))
        axes.yaxis.set_label_coords(-(left - 0.15) / (width - left - 0.12), 0.5)
    return figure


def _label(axes: Axes, chart: Chart, names: list[str], width: float, height: float) -> None:
    axes.set_xlabel(_literal(_shortened(chart.x_label, width + 0.3)))
    axes.set_ylabel(_literal(_shortened(chart.y_label, height + 0.2)))
    if names:
        axes.set_yticks(range(len(names)), [_literal(name) for name in names])
        axes.set_ylim(len(names) - 0.5, -0.5)
    else:
        _tick(axes.yaxis, 4)
    if not isinstance(chart.layers[0], Heat):
        _tick(axes.xaxis, int(width * 1.2) + 1)
    if axes.get_legend_handles_labels()[0]:
        axes.legend(
            loc="lower left",
            bbox_to_anchor=(0, 0.98),
            ncols=4,
            borderpad=0,
            columnspacing=1,
            handletextpad=0.4,
        )


def _tick(axis: Axis, count: int) -> None:
    if isinstance(axis.get_major_locator(), dates.DateLocator):
        days = np.ptp(axis.get_view_interval())
        axis.set_major_locator(dates.AutoDateLocator(minticks=min(count - 1, 2), maxticks=count + 1))
        axis.set_major_formatter(
            dates.DateFormatter(
                "%Y-%m" if days > 40 * count else "%Y-%m-%d" if days > count else "%m-%d %H:%M"
            )
        )
        return
    axis.set_major_locator(ticker.MaxNLocator(count, steps=[1, 2, 5, 10], min_n_ticks=2))
    low, high = axis.get_view_interval()
    size, suffix = next(
        ((size, suffix) for start, size, suffix in SUFFIXES if max(-low, high) >= start), (1, "")
    )
    axis.set_major_formatter(
        lambda value, _: number(round(value / size, 12), 6).replace(",", "") + suffix * bool(value)
    )


def _points(axes: Axes, points: Points, color: str) -> None:
    tone = {"main": color, "alert": ALERT, "quiet": GRID}[points.tone]
    many = len(points.x) > 150
    plain = np.ones(len(points.x), dtype=bool) if points.flagged is None else ~points.flagged
    # Thousands of vector dots make a PDF slow to build and to open.
    axes.plot(
        points.x[plain],
        points.y[plain],
        "o",
        color=tone,
        ms=2.4 if many else 3.6,
        mew=0,
        alpha=0.45 if many else 0.8,
        rasterized=len(points.x) > 30,
    )
    if not plain.all():
        axes.plot(
            points.x[~plain],
            points.y[~plain],
            "x",
            color=ALERT,
            ms=3.5,
            mew=0.9,
            rasterized=(~plain).sum() > 30,
        )
    captioned: list[int] = []
    for place, note in points.notes.items():
        if any(abs(points.y[place] - points.y[other]) < 0.08 * np.ptp(points.y) for other in captioned):
            continue
        captioned.append(place)
        rightmost = points.x[place] > (points.x.min() + points.x.max()) / 2
        offset, side = ((-4, -2), "right") if rightmost else ((4, -2), "left")
        axes.annotate(
            _literal(note),
            (points.x[place], points.y[place]),
            offset,
            textcoords="offset points",
            ha=side,
            size=6.5,
        )


def _line(axes: Axes, line: Line, color: str) -> None:
    tone = (color, ALERT, INK, QUIET)[line.rank % 4]
    label = _literal(f" {_shortened(line.label, 1.2)}") if line.label else None
    axes.plot(line.x, line.y, DASHES[line.rank % 4], color=tone, lw=1.3, label=label)
    if line.band:
        axes.fill_between(line.x, *line.band, color=tone, alpha=0.15, lw=0)


def _guide(axes: Axes, guide: Guide, color: str) -> None:
    style: dict[str, Any] = {"color": QUIET, "lw": 0.8, "ls": "--", "label": guide.label}
    if guide.kind == "diagonal":
        ends = np.array([min(axes.dataLim.min), max(axes.dataLim.max)])
        axes.plot(ends, ends, **style)
    else:
        (axes.axhline if guide.kind == "level" else axes.axvline)(guide.at, **style)  # type: ignore[arg-type]


def _ranges(axes: Axes, ranges: Ranges, color: str) -> None:
    places, gaps = np.arange(len(ranges.names)), np.full(len(ranges.names), np.nan)
    axes.plot(
        np.ravel([ranges.low, ranges.high, gaps], "F"),
        np.ravel([places, places, gaps], "F"),
        color=color,
        lw=1.3,
    )
    for chosen, face in ((ranges.clear, color), (~ranges.clear, "white")):
        axes.plot(ranges.values[chosen], places[chosen], "o", color=color, mfc=face, ms=4.5)


def _bars(axes: Axes, bars: Bars, color: str) -> None:
    thickness = 0.8 / len(bars.series)
    for i, ((label, values), tone) in enumerate(zip(bars.series.items(), (GRID, color), strict=False)):
        axes.barh(
            np.arange(len(values)) - 0.4 + thickness * (i + 0.5), values, thickness, color=tone, label=label
        )


def _heat(axes: Axes, heat: Heat, color: str) -> None:
    count = len(heat.names)
    shades = colors.LinearSegmentedColormap.from_list("", [ALERT, "white", color])
    below = np.where(np.tri(count, k=-1, dtype=bool), heat.correlations, np.nan)
    edges = np.arange(count + 1) - 0.5
    axes.pcolormesh(edges, edges, below, cmap=shades, vmin=-1.15, vmax=1.15, rasterized=True)
    axes.set_xticks(range(count - 1), [f"({i})" for i in range(1, count)])
    axes.set_xlim(-0.5, count - 1.5)
    axes.spines[:].set_visible(False)
    # The figures carry the sign where colour cannot; faint links are left unlabelled.
    for row, column in np.argwhere(np.abs(below) >= (0.3 if count > 6 else 0)):
        value = below[row, column]
        axes.text(
            column,
            row,
            fixed(value, 2),
            ha="center",
            va="center_baseline",
            size=6.5,
            color="white" if abs(value) > 0.7 else INK,
        )


def _surface(axes: Any, surface: Surface, color: str) -> None:
    axes.plot_surface(*surface.grid, color=color, alpha=0.2, shade=False, edgecolor=color, lw=0.3)
    axes.plot(
        *surface.points,
        "o",
        color=ALERT,
        ms=2.4 if len(surface.points[0]) > 150 else 4,
        mew=0,
        alpha=0.7,
        rasterized=True,
    )
    axes.set_zlabel(_literal(_shortened(surface.z_label, 2)))
    _tick(axes.zaxis, 4)
    # Seen from its lowest corner, the plane faces the reader instead of showing its edge.
    row, column = np.unravel_index(surface.grid[2][[0, -1]][:, [0, -1]].argmin(), (2, 2))
    axes.view_init(20, [[-125, -55], [125, 55]][row][column])


_LAYERS: dict[type, Any] = {
    Points: _points,
    Line: _line,
    Guide: _guide,
    Ranges: _ranges,
    Bars: _bars,
    Heat: _heat,
    Surface: _surface,
}


def _literal(text: str) -> str:
    """Two dollar signs would otherwise start a formula."""
    return text.replace("$", r"\$")


def _columns(text: str) -> float:
    return sum(
        1.75 if unicodedata.east_asian_width(letter) in "WF" else 1.15 if letter.isupper() else 1
        for letter in text
    )


def _shortened(text: str, inches: float) -> str:
    """Cut from the middle, since long names tend to differ at their ends."""
    keep = int(len(text) * inches / LETTER / max(_columns(text), 1))
    return text if keep >= len(text) else text[: keep * 2 // 3] + "…" + text[len(text) - keep // 3 + 1 :]
