"""Each kind of layer in SVG. Whatever differs in colour also differs in shape, for greyscale."""

from collections.abc import Callable

import numpy as np

from reportgen.render.charts.canvas import Canvas, Scale, finite_pairs, through
from reportgen.render.charts.look import ROW, fitted, width_of
from reportgen.render.charts.shapes import Bars, Chart, Gaps, Guide, Heat, Line, Points, Ranges, Surface
from reportgen.render.charts.ticks import number_ticks
from reportgen.render.numbers import fixed

TONES, BAR_TONES = ("main", "alert", "ink", "quiet"), ("grid", "main")
DASHES = ("", *(f'stroke-dasharray="{dashes}"' for dashes in ("4 2", "1.5 1.5", "5 2 1 2")))
GUIDE_DASH = 'stroke-dasharray="3 2"'
CROWD = 150  # dots, from which they are drawn smaller and paler
FAINT_LINK = 0.3  # a weaker correlation gets no figure in a large map


def _points(canvas: Canvas, x: Scale, y: Scale, points: Points) -> None:
    across, up = x(points.x), y(points.y)
    odd = np.zeros(len(up), dtype=bool) if points.flagged is None else points.flagged
    canvas.dots(across[~odd], up[~odd], points.tone, *((2.4, 0.35) if len(up) > CROWD else (3.8, 0.8)))
    crosses = (
        f"M{a - 1.7:.1f} {b - 1.7:.1f}l3.4 3.4m0 -3.4l-3.4 3.4" for a, b in finite_pairs(across[odd], up[odd])
    )
    canvas.stroke("".join(crosses), "alert", 0.9)
    captioned: list[float] = []
    for place, note in points.notes.items():
        if np.isfinite(across[place] + up[place]) and all(abs(up[place] - other) > 8 for other in captioned):
            captioned.append(up[place])
            is_right = across[place] > (x.start + x.end) / 2
            side = "end" if is_right else "start"
            canvas.text(
                across[place] + (-4 if is_right else 4),
                up[place],
                fitted(note, canvas.width / 2.4),
                side,
                "ink",
            )
    for i in np.flatnonzero((odd | (len(up) <= CROWD)) & np.isfinite(across + up)):
        canvas.tip(across[i] - 3, up[i] - 3, 6, 6, f"{x.spell(points.x[i])}: {y.spell(points.y[i])}")


def _line(canvas: Canvas, x: Scale, y: Scale, line: Line) -> None:
    across, tone = x(line.x), TONES[line.rank % 4]
    if line.band:
        edge = through(np.append(across, across[::-1]), np.append(y(line.band[0]), y(line.band[1])[::-1]))
        canvas.fill(edge or "M0 0", tone, 0.15)
    canvas.stroke(through(across, y(line.y)), tone, 1.5, f'stroke-linejoin="round" {DASHES[line.rank % 4]}')


def _guide(canvas: Canvas, x: Scale, y: Scale, guide: Guide) -> None:
    if guide.kind == "diagonal":
        ends = [max(x.low, y.low), min(x.high, y.high)]
        path = through(x(ends), y(ends)) if ends[0] < ends[1] else ""
    elif guide.kind == "level":
        path = through([x.start, x.end], y([guide.at] * 2))
    else:
        path = through(x([guide.at] * 2), [y.start, y.end])
    canvas.stroke(path, "quiet", 0.8, GUIDE_DASH)


def _ranges(canvas: Canvas, x: Scale, y: Scale, ranges: Ranges) -> None:
    rows = y(np.arange(len(ranges.names)))
    ends = zip(x(ranges.low), x(ranges.high), rows, strict=True)
    canvas.stroke("".join(through([low, high], [row, row]) for low, high, row in ends), "main", 1.3)
    canvas.dots(x(ranges.values), rows, "main", 5.5)
    canvas.dots(x(ranges.values)[~ranges.clear], rows[~ranges.clear], "paper", 3.3)
    for i, name in enumerate(ranges.names):
        value, low, high = (x.spell(own[i]) for own in (ranges.values, ranges.low, ranges.high))
        _row_tip(canvas, y, i, f"{name}: {value} ({low} – {high})")


def _bars(canvas: Canvas, x: Scale, y: Scale, bars: Bars) -> None:
    thickness = 0.8 * float(y(1) - y(0)) / len(bars.series)
    for place, name in enumerate(bars.names):
        for i, (values, tone) in enumerate(zip(bars.series.values(), BAR_TONES, strict=False)):
            top = float(y(place - 0.4)) + i * thickness
            canvas.box(float(x(0)), top, float(x(values[place]) - x(0)), thickness, tone)
        figures = "; ".join(f"{label} {x.spell(values[place])}" for label, values in bars.series.items())
        _row_tip(canvas, y, place, f"{name}: {figures}")


def _gaps(canvas: Canvas, x: Scale, y: Scale, gaps: Gaps) -> None:
    zero, thickness = float(x(0)), min(0.66 * float(y(1) - y(0)), 18)
    for place, (value, figure) in enumerate(zip(gaps.values.tolist(), gaps.figures, strict=True)):
        end, row = float(x(value)), float(y(place))
        tone = "grid" if gaps.muted is not None and gaps.muted[place] else "alert" if value < 0 else "main"
        canvas.box(zero, row - thickness / 2, end - zero, thickness, tone)
        canvas.text(end + (-3 if value < 0 else 3), row, figure, "end" if value < 0 else "start", "ink")
        _row_tip(canvas, y, place, f"{gaps.names[place]}: {gaps.tips[place] if gaps.tips else figure}")
    canvas.stroke(through([zero, zero], [y.start, y.end]), "quiet", 0.6)


def _row_tip(canvas: Canvas, y: Scale, place: int, text: str) -> None:
    canvas.tip(0, float(y(place - 0.5)), canvas.width, float(y(1) - y(0)), text)


LAYERS: dict[type, Callable] = {
    Points: _points,
    Line: _line,
    Guide: _guide,
    Ranges: _ranges,
    Bars: _bars,
    Gaps: _gaps,
}


def heat(canvas: Canvas, heat: Heat) -> None:
    """The lower triangle, with each name atop its column. Figures carry the sign where colour cannot."""
    names = [fitted(name, canvas.width * 0.24) for name in heat.names]
    left = 6 + max(map(width_of, names))
    cell = min((canvas.width - left - width_of(names[-2])) / max(len(names) - 2, 1), 60)
    for row, name in enumerate(names):
        middle = ROW * (row + 0.5)
        canvas.text(left - 5, middle, name * bool(row), "end", "ink")
        canvas.text(left + row * cell + 3, middle, name * (row < len(names) - 1), "start")
        for column, value in enumerate(np.nan_to_num(heat.correlations[row, :row]).tolist()):
            area = (
                left + column * cell,
                ROW * row,
                min(cell, canvas.width - left - column * cell) - 1,
                ROW - 1,
            )
            canvas.box(*area, "alert" if value < 0 else "main", 0.04 + 0.5 * abs(value))
            canvas.tip(*area, f"{heat.names[row]} · {heat.names[column]}: {fixed(value, 2)}")
            if abs(value) >= FAINT_LINK or len(names) <= 6:
                canvas.text(area[0] + area[2] / 2, middle - 0.5, fixed(value, 2), tone="ink")


def surface(canvas: Canvas, surface: Surface, chart: Chart) -> None:
    """Seen from its lowest corner, the plane faces the reader instead of showing its edge."""
    row, column = divmod(int(surface.grid[2][[0, -1]][:, [0, -1]].argmin()), 2)
    scales = [
        Scale.around([grid, rows], 0, start=flip, end=1 - flip)
        for grid, rows, flip in zip(surface.grid, surface.points, (column, row, 0), strict=True)
    ]

    def seen(*sides: np.ndarray | list[float] | float) -> tuple[np.ndarray, np.ndarray]:
        a, b, up = (np.asarray(side, dtype=float) for side in sides)
        return canvas.width * (0.5 + 0.42 * a - 0.3 * b), canvas.height * (
            0.88 - 0.14 * a - 0.2 * b - 0.52 * up
        )

    canvas.stroke(through(*seen([0, 0, 1, 1, 0, 0], [1, 0, 0, 1, 1, 1], [0, 0, 0, 0, 0, 1])), "grid", 0.7)
    grid = [scale(own) for scale, own in zip(scales, surface.grid, strict=True)]
    rim = [np.concatenate([own[0], own[:, -1], own[-1, ::-1], own[::-1, 0]]) for own in grid]
    canvas.fill(through(*seen(*rim)), "main", 0.15)
    wires = [*zip(*grid, strict=True), *zip(*(own.T for own in grid), strict=True)]
    canvas.stroke("".join(through(*seen(*wire)) for wire in wires), "main", 0.4)
    canvas.dots(
        *seen(*(scale(own) for scale, own in zip(scales, surface.points, strict=True))), "alert", 2.6, 0.6
    )
    edges: list[tuple[Callable, str]] = [
        (lambda at: seen(at, -0.08, -0.03), "start"),
        (lambda at: seen(-0.05, at, -0.03), "end"),
        (lambda at: seen(-0.02, 1, at + 0.03), "end"),
    ]
    for scale, (edge, side) in zip(scales, edges, strict=True):
        for at, label in number_ticks(scale.low, scale.high, 3).items():
            if 0.05 < scale(at) < 0.95:
                canvas.text(*map(float, edge(scale(at))), label, side)  # type: ignore[call-arg, arg-type]
    room = canvas.width * 0.4
    canvas.text(canvas.width * 0.78, canvas.height * 0.94, fitted(chart.x_label, room), tone="ink")
    canvas.text(canvas.width * 0.21, canvas.height * 0.92, fitted(chart.y_label, room), tone="ink")
    canvas.text(canvas.width * 0.2, canvas.height * 0.11, fitted(surface.z_label, room), tone="ink")
