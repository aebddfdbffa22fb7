"""A page of HTML whose charts are still to be drawn."""

import base64
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from markupsafe import Markup

from reportgen.errors import ReportgenError
from reportgen.render.charts.shapes import Chart
from reportgen.render.text import defused
from reportgen.render.wording import Words, blaming_templates, environment
from reportgen.settings import Settings

IMAGES = {".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg", ".svg": "image/svg+xml"}
LOGO_BYTES = 600_000  # keeps the HTML file small enough to mail
# Users' text cannot forge this, because its quotes are escaped.
SLOT = re.compile(r'src="chart:(\d+)"')


@dataclass(frozen=True)
class Page:
    draft: str
    charts: list[Chart]
    color: str

    def html(self) -> str:
        from reportgen.render.charts.drawing import to_svg  # matplotlib takes a while to import

        sources = [_data_address("image/svg+xml", to_svg(chart, self.color)) for chart in self.charts]
        return SLOT.sub(lambda slot: f'src="{sources[int(slot[1])]}"', self.draft)


def compose(template: str, words: Words, charts: Mapping[str, Chart], **context: Any) -> Page:
    settings, used = words.settings, []

    def figure(name: str) -> Markup:
        if name not in charts:
            return Markup()
        chart = charts[name]
        used.append(chart)
        layout = '<figure class="{0}"><img src="chart:{1}" alt="{2}"><figcaption>{2}</figcaption></figure>'
        return Markup(layout).format(chart.size, len(used) - 1, chart.caption)

    look = {name: getattr(settings, name) for name in ("lang", "title", "author", "color", "page_size")}
    look["logo"] = _logo_address(settings.logo) if settings.logo else None
    with blaming_templates(settings):
        page = environment(settings.template_dir).get_template(template)
        draft = page.render(words.context, figure=figure, charts=list(charts), look=look, **context)
    return Page(defused(draft), used, settings.color)


def check_look(settings: Settings) -> None:
    """Refuse a bad logo or template folder before the work, not after it."""
    environment(settings.template_dir)
    if settings.logo:
        _logo_address(settings.logo)


def _logo_address(path: Path) -> str:
    if path.suffix.lower() not in IMAGES or not path.is_file():
        raise ReportgenError(f"The logo {path} must be an existing PNG, JPEG or SVG file.")
    if path.stat().st_size > LOGO_BYTES:
        raise ReportgenError(f"The logo {path} is over {LOGO_BYTES // 1000} kB. Use a smaller image.")
    return _data_address(IMAGES[path.suffix.lower()], path.read_bytes())


def _data_address(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"
