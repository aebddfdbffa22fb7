"""A small page with a report's fonts, signs and kinds of content, for a PDF engine to warm up on."""

from reportgen.render.charts.canvas import Canvas
from reportgen.render.templates import environment
from reportgen.settings import Settings

TEXT = "a <b>b</b> <i>c</i> <code>d</code> ✓ ✕ · × − – ± … ² “ ” ’"


def specimen() -> str:
    look = Settings()
    style = environment(None).get_template("style.css").render(look=look)
    chart = Canvas(10, 10, look.color)
    chart.text(5, 5, "a")
    body = "".join(f"<{tag}>{TEXT}</{tag}>" for tag in ("h1", "h2", "h3", "p", "figcaption"))
    return f'<html lang="en"><style>{style}</style>{body}<table><tr><td>{TEXT}</table>{chart.svg("")}'
