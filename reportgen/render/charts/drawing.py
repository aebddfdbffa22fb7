"""Draw a chart with matplotlib, leaving the user's backend and settings as they were."""

import io
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from reportgen.render.charts.labels import LETTER, letter_widths, literal, shortened, tick
from reportgen.render.charts.layers import INK, LAYERS, QUIET
from reportgen.render.charts.shapes import Bars, Chart, Heat, Points, Ranges, Surface

SIZES = {"third": (2.25, 1.85), "half": (3.4, 2.3), "wide": (6.9, 2.2)}  # inches, as printed
ROW = 0.19  # inches for a named row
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
        names = [shortened(name, width * 0.4) for name in first.names]
        left = 0.15 + LETTER * max(map(letter_widths, names))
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
        LAYERS[type(layer)](axes, layer, color)
    _label(axes, chart, names, width - left, height - bottom)
    if not isinstance(first, Surface):  # a fixed place spares measuring every tick label
        axes.xaxis.set_label_coords(0.5, -0.22 / (height - bottom - top))
        axes.yaxis.set_label_coords(-(left - 0.15) / (width - left - 0.12), 0.5)
    return figure


def _label(axes: Axes, chart: Chart, names: list[str], width: float, height: float) -> None:
    axes.set_xlabel(literal(shortened(chart.x_label, width + 0.3)))
    axes.set_ylabel(literal(shortened(chart.y_label, height + 0.2)))
    if names:
        axes.set_yticks(range(len(names)), [literal(name) for name in names])
        axes.set_ylim(len(names) - 0.5, -0.5)
    else:
        tick(axes.yaxis, 4)
    if not isinstance(chart.layers[0], Heat):
        tick(axes.xaxis, int(width * 1.2) + 1)
    if axes.get_legend_handles_labels()[0]:
        axes.legend(
            loc="lower left",
            bbox_to_anchor=(0, 0.98),
            ncols=4,
            borderpad=0,
            columnspacing=1,
            handletextpad=0.4,
        )
