"""A chart as inline SVG. A page can recolour it and show its values on hover, and it needs no matplotlib."""

import numpy as np

from reportgen.render.charts import marks
from reportgen.render.charts.canvas import Canvas, Scale, through
from reportgen.render.charts.look import ROW, SIZES, fitted, width_of
from reportgen.render.charts.shapes import Bars, Chart, Gaps, Guide, Heat, Line, Points, Ranges, Surface
from reportgen.render.charts.ticks import date_ticks, name_ticks, number_ticks

LINE = 12  # points for a line of text
NAMES_SHARE = 0.42  # of the width, at most, for the names of rows
TALLEST_ROW = 30
PLANE = (300, 230)


def to_svg(chart: Chart, color: str) -> str:
    first = chart.layers[0]
    if isinstance(first, Surface):
        canvas = Canvas(*PLANE, color)
        marks.surface(canvas, first, chart)
    elif isinstance(first, Heat):
        canvas = Canvas(SIZES[chart.size][0], ROW * len(first.names), color)
        marks.heat(canvas, first)
    else:
        is_named = isinstance(first, Ranges | Bars | Gaps)
        canvas, x, y = _rows(chart, first, color) if is_named else _plot(chart, color)  # type: ignore[arg-type]
        for layer in chart.layers:
            marks.LAYERS[type(layer)](canvas, x, y, layer)
        _legend(canvas, _keys(chart), x.start)
        _hover(canvas, x, y, [layer for layer in chart.layers if isinstance(layer, Line)])
    return canvas.svg(chart.caption)


def _plot(chart: Chart, color: str) -> tuple[Canvas, Scale, Scale]:
    canvas = Canvas(*SIZES[chart.size], color)
    xs = [own.x for own in chart.layers if isinstance(own, Points | Line)]
    ys = [own.y for own in chart.layers if isinstance(own, Points | Line)]
    ys += [end for own in chart.layers if isinstance(own, Line) for end in own.band or ()]
    xs += [[own.at] for own in chart.layers if isinstance(own, Guide) and own.kind == "upright"]  # type: ignore[misc]
    ys += [[own.at] for own in chart.layers if isinstance(own, Guide) and own.kind == "level"]  # type: ignore[misc]
    top, bottom = 5 + LINE * bool(_keys(chart)), canvas.height - LINE * (1 + bool(chart.x_label)) - 2
    y = Scale.around(ys, 0.06, start=bottom, end=top, unit=chart.y_unit)
    ticks = _ticks(y, 4)
    left = 5 + LINE * bool(chart.y_label) + max(map(width_of, ticks.values()), default=0)
    x = Scale.around(xs, start=left, end=canvas.width - 4, unit=chart.x_unit, names=chart.x_names)
    canvas.stroke("".join(f"M{left:.1f} {y(at):.1f}H{x.end}" for at in ticks), "faint", 0.6)
    for at, label in ticks.items():
        canvas.text(left - 4, float(y(at)), label, "end")
    canvas.text(5, (top + bottom) / 2, fitted(chart.y_label, bottom), is_upright=True)
    _x_axis(canvas, x, bottom, chart.x_label)
    return canvas, x, y


def _rows(chart: Chart, first: Ranges | Bars | Gaps, color: str) -> tuple[Canvas, Scale, Scale]:
    """A named row for each value. Bars that carry their own figures need no axis."""
    (width, height), count, has_axis = SIZES[chart.size], len(first.names), not isinstance(first, Gaps)
    top, foot = 2 + LINE * bool(_keys(chart)), 2 + LINE * (has_axis + bool(chart.x_label))
    needed = top + foot + ROW * count
    canvas = Canvas(width, needed if chart.size == "wide" else max(height, needed - 3 * count), color)
    bottom = min(canvas.height - foot, top + TALLEST_ROW * count + (canvas.height - needed) / 4)
    y = Scale(-0.5, count - 0.5, max(top, bottom - TALLEST_ROW * count), bottom)
    names = [fitted(name, NAMES_SHARE * width) for name in first.names]
    left, right = 7 + max(map(width_of, names)), width - 4
    for place, name in enumerate(names):
        canvas.text(left - 6, float(y(place)), name, "end", "ink")
    if isinstance(first, Gaps):
        rooms = np.array([4 + width_of(figure) for figure in first.figures])
        left += rooms[first.values < 0].max(initial=0)
        right -= rooms[first.values >= 0].max(initial=0)
    values = [first.low, first.high] if isinstance(first, Ranges) else [np.zeros(1)]
    values += list(first.series.values()) if isinstance(first, Bars) else [first.values]
    values += [np.array([own.at]) for own in chart.layers if isinstance(own, Guide)]
    x = Scale.around(
        values, 0.04 if isinstance(first, Ranges) else 0, start=left, end=right, unit=chart.x_unit
    )
    if has_axis:
        _x_axis(canvas, x, bottom, chart.x_label)
    else:
        canvas.text(width / 2, bottom + LINE * 0.7, fitted(chart.x_label, width))
    return canvas, x, y


def _ticks(scale: Scale, count: int) -> dict[float, str]:
    if scale.names:
        return name_ticks(scale.names, count)
    if scale.is_date:
        return date_ticks(scale.low, scale.high, count)
    return number_ticks(scale.low, scale.high, count, scale.unit)


def _x_axis(canvas: Canvas, x: Scale, level: float, label: str) -> None:
    for count in range(12 if x.names else 6, 0, -1):
        ticks = _ticks(x, count)
        if sum(width_of(text) + 9 for text in ticks.values()) <= x.end - x.start:
            break
    notches = "".join(f"M{x(at):.1f} {level:.1f}v2" for at in ticks)
    canvas.stroke(through([x.start, x.end], [level, level]) + notches, "grid", 0.7)
    for at, text in ticks.items():
        canvas.text(min(float(x(at)), canvas.width - width_of(text) / 2), level + LINE * 0.7, text)
    label = fitted(label, canvas.width)
    canvas.text(min((x.start + x.end) / 2, canvas.width - width_of(label) / 2), level + LINE * 1.65, label)


def _keys(chart: Chart) -> list[tuple[str, str, float, str]]:
    """For the legend: a label with the tone, width and dashes of its mark."""
    keys = []
    for layer in chart.layers:
        if isinstance(layer, Line) and layer.label:
            keys.append((layer.label, marks.TONES[layer.rank % 4], 1.5, marks.DASHES[layer.rank % 4]))
        elif isinstance(layer, Guide) and layer.label:
            keys.append((layer.label, "quiet", 0.8, marks.GUIDE_DASH))
        elif isinstance(layer, Bars):
            keys += [(name, tone, 5, "") for name, tone in zip(layer.series, marks.BAR_TONES, strict=False)]
    return keys


def _legend(canvas: Canvas, keys: list[tuple[str, str, float, str]], left: float) -> None:
    sample, gap = 13, 8
    widths = sum(width_of(key[0]) for key in keys)
    room = min((canvas.width - len(keys) * (sample + 3 + gap)) / (widths or 1), 1)
    left = max(min(left, canvas.width - room * widths - len(keys) * (sample + 3 + gap)), 0)
    for label, tone, width, dashes in keys:
        label = fitted(label, room * width_of(label) + 0.01)
        canvas.stroke(f"M{left:.1f} 6h{sample}", tone, width, dashes)
        canvas.text(left + sample + 3, 6, label, "start", "ink")
        left += sample + 3 + width_of(label) + gap


def _hover(canvas: Canvas, x: Scale, y: Scale, lines: list[Line]) -> None:
    """A strip for each place along the first line, with the values of every line that shares its places."""
    lines = [line for line in lines if len(line.x) > 2 and np.array_equal(line.x, lines[0].x)]
    if not lines:
        return
    places = x(lines[0].x)
    edges = [x.start, *((places[1:] + places[:-1]) / 2), x.end]
    for i, at in enumerate(lines[0].x):
        values = [
            f"{line.label or ''} {y.spell(line.y[i])}"
            + (f" ({y.spell(line.band[0][i])} – {y.spell(line.band[1][i])})" if line.band else "")
            for line in lines
        ]
        text = f"{x.spell(at)}: {'; '.join(map(str.strip, values))}"
        canvas.tip(edges[i], y.end, abs(edges[i + 1] - edges[i]), y.start - y.end, text)
