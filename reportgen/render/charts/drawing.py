"""A chart as a matplotlib Figure for a notebook, leaving the user's backend and settings as they were."""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from reportgen.render.charts.layers import LAYERS, literal, tick
from reportgen.render.charts.look import INK, QUIET, ROW, SIZES, fitted, width_of
from reportgen.render.charts.shapes import Bars, Chart, Gaps, Heat, Ranges, Surface

INCH = 72  # points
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


def to_figure(chart: Chart, color: str) -> Figure:
    installed = set(font_manager.get_font_names())
    family = ["DejaVu Sans", *(name for name in CJK_FONTS if name in installed)]
    with _styled(STYLE | {"font.family": family}):
        figure = _draw(chart, color)
        figure.axes[0].tick_params(labelfontfamily=family, labelsize=STYLE["font.size"], length=0)
    return figure


def _draw(chart: Chart, color: str) -> Figure:
    width, height = (points / INCH for points in SIZES[chart.size])
    first = chart.layers[0]
    left, bottom, top = (
        0.6,
        0.4,
        0.2 if any(getattr(layer, "label", None) for layer in chart.layers) else 0.08,
    )
    names = []
    if isinstance(first, Ranges | Bars | Gaps | Heat):
        names = [fitted(name, width * 0.4 * INCH) for name in first.names]
        left = 0.15 + max(map(width_of, names)) / INCH
        height = max(0.5 + ROW / INCH * len(names), 1.2) if chart.size == "wide" else height
        top = 0.2 if isinstance(first, Bars) else top
    if isinstance(first, Heat):
        bottom, height = 0.25, 0.35 + 1.15 * ROW / INCH * len(names)
        names = [f"{name} ({i})" for i, name in enumerate(names, 1)]
        left += width_of(" (10)") / INCH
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
    axes.set_xlabel(literal(fitted(chart.x_label, (width + 0.3) * INCH)))
    axes.set_ylabel(literal(fitted(chart.y_label, (height + 0.2) * INCH)))
    if names:
        axes.set_yticks(range(len(names)), [literal(name) for name in names])
        axes.set_ylim(len(names) - 0.5, -0.5)
    else:
        tick(axes.yaxis, 4, chart.y_unit)
    if not isinstance(chart.layers[0], Heat):
        tick(axes.xaxis, int(width * 1.2) + 1, chart.x_unit, chart.x_names)
    if axes.get_legend_handles_labels()[0]:
        axes.legend(
            loc="lower left",
            bbox_to_anchor=(0, 0.98),
            ncols=4,
            borderpad=0,
            columnspacing=1,
            handletextpad=0.4,
        )
