"""Draw each kind of layer in matplotlib. Whatever differs in colour also differs in shape, for greyscale."""

from typing import Any

import numpy as np
from matplotlib import colors, dates
from matplotlib.axes import Axes
from matplotlib.axis import Axis

from reportgen.render.charts.look import ALERT, GRID, INK, QUIET, fitted
from reportgen.render.charts.shapes import Bars, Gaps, Guide, Heat, Line, Points, Ranges, Surface
from reportgen.render.charts.ticks import date_ticks, name_ticks, number_ticks
from reportgen.render.numbers import fixed

DASHES = ("-", "--", ":", "-.")


def literal(text: str) -> str:
    """Two dollar signs would otherwise start a formula."""
    return text.replace("$", r"\$")


def tick(axis: Axis, count: int, unit: str | None = None, names: list[str] | None = None) -> None:
    low, high = axis.get_view_interval()
    if isinstance(axis.get_major_locator(), dates.DateLocator):
        ticks = date_ticks(low, high, count)
    else:
        ticks = name_ticks(names, 2 * count) if names else number_ticks(low, high, count, unit)
    axis.set_ticks(list(ticks), [literal(label) for label in ticks.values()])


def _points(axes: Axes, points: Points, color: str) -> None:
    tone = ALERT if points.tone == "alert" else color
    many = len(points.x) > 150
    plain = np.ones(len(points.x), dtype=bool) if points.flagged is None else ~points.flagged
    axes.plot(
        points.x[plain],
        points.y[plain],
        "o",
        color=tone,
        ms=2.4 if many else 3.6,
        mew=0,
        alpha=0.45 if many else 0.8,
    )
    if not plain.all():
        axes.plot(
            points.x[~plain],
            points.y[~plain],
            "x",
            color=ALERT,
            ms=3.5,
            mew=0.9,
        )
    captioned: list[int] = []
    for place, note in points.notes.items():
        if any(abs(points.y[place] - points.y[other]) < 0.08 * np.ptp(points.y) for other in captioned):
            continue
        captioned.append(place)
        rightmost = points.x[place] > (points.x.min() + points.x.max()) / 2
        offset, side = ((-4, -2), "right") if rightmost else ((4, -2), "left")
        axes.annotate(
            literal(note),
            (points.x[place], points.y[place]),
            offset,
            textcoords="offset points",
            ha=side,
            size=6.5,
        )


def _line(axes: Axes, line: Line, color: str) -> None:
    tone = (color, ALERT, INK, QUIET)[line.rank % 4]
    label = literal(f" {fitted(line.label, 90)}") if line.label else None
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


def _gaps(axes: Axes, gaps: Gaps, color: str) -> None:
    tones = np.where(gaps.values < 0, ALERT, color)
    tones = tones if gaps.muted is None else np.where(gaps.muted, GRID, tones)
    bars = axes.barh(np.arange(len(gaps.names)), gaps.values, 0.65, color=tones.tolist())
    axes.bar_label(bars, [literal(figure) for figure in gaps.figures], padding=3)
    axes.margins(x=0.25)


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
            color="white" if abs(value) > 0.85 else INK,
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
    axes.set_zlabel(literal(fitted(surface.z_label, 140)))
    tick(axes.zaxis, 4)
    # Seen from its lowest corner, the plane faces the reader instead of showing its edge.
    row, column = np.unravel_index(surface.grid[2][[0, -1]][:, [0, -1]].argmin(), (2, 2))
    axes.view_init(20, [[-125, -55], [125, 55]][row][column])


LAYERS: dict[type, Any] = {
    Points: _points,
    Line: _line,
    Guide: _guide,
    Ranges: _ranges,
    Bars: _bars,
    Gaps: _gaps,
    Heat: _heat,
    Surface: _surface,
}
