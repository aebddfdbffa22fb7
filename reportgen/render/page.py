"""A page of HTML whose charts are still to be drawn."""

import base64
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from markupsafe import Markup

from reportgen.errors import ReportgenError
from reportgen.render.cards import first_alarms
from reportgen.render.charts.shapes import Chart, Size
from reportgen.render.charts.svg import to_svg
from reportgen.render.templates import blaming_templates, environment
from reportgen.render.text import defused
from reportgen.render.wording import Words
from reportgen.settings import Settings

IMAGES = {".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg", ".svg": "image/svg+xml"}
LOGO_BYTES = 600_000  # keeps the HTML file small enough to mail
# Users' text cannot forge this, because its quotes are escaped.
SLOT = re.compile(r'<svg id="chart:(\d+)"/>')


@dataclass(frozen=True)
class Page:
    draft: str
    charts: list[Chart]
    color: str

    def html(self) -> str:
        return SLOT.sub(lambda slot: to_svg(self.charts[int(slot[1])], self.color), self.draft)


def compose(template: str, words: Words, charts: Mapping[str, Chart], **context: Any) -> Page:
    settings, used = words.settings, []

    def figure(name: str, size: Size | None = None, captioned: bool = True) -> Markup:
        if name not in charts:
            return Markup()
        used.append(chart := replace(charts[name], size=size or charts[name].size))
        caption = Markup("<figcaption>{}</figcaption>").format(chart.caption) if captioned else ""
        layout = Markup('<figure class="{}"><svg id="chart:{}"/>{}</figure>')
        return layout.format(chart.size, len(used) - 1, caption)

    look = {
        name: getattr(settings, name) for name in ("lang", "title", "author", "color", "page_size", "brief")
    }
    look["logo"] = _logo_address(settings.logo) if settings.logo else None
    with blaming_templates(settings):
        page = environment(settings.template_dir).get_template(template)
        draft = page.render(
            words.context, figure=figure, charts=list(charts), look=look, first_alarms=first_alarms, **context
        )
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
