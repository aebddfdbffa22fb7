"""HTML to PDF, with the engine that loads on this machine, and with no character shown as a box."""

import base64
import re
import threading
import unicodedata
from collections import defaultdict
from functools import cache

from reportgen.errors import ReportgenError
from reportgen.render.pdf_plutoprint import PlutoPrint
from reportgen.render.pdf_weasyprint import WeasyPrint

FONTS = "Noto Sans CJK SC for Chinese (sudo apt install fonts-noto-cjk), or the Noto font of that script"
CHART = re.compile(r"(?<=data:image/svg\+xml;base64,)[A-Za-z0-9+/]+=*")
# Paper shows none of these, but an engine would spend time on each.
SCREEN_ONLY = re.compile(
    r'<g class="tips".*?</g>|<details class="screen-only">.*?</details>|<style media="screen">.*?</style>',
    re.DOTALL,
)
UNSEEN = ("Zs", "Zl", "Zp", "Cc", "Cf", "Cs")  # Unicode's categories of spaces and controls
# The engines' fonts serve one thread at a time, and so do Python's warning filters.
RENDERING = threading.RLock()
_WITH_FONT: defaultdict[str, set[str]] = defaultdict(set)  # by engine


def to_pdf(html: str, engine: str = "auto") -> bytes:
    html = SCREEN_ONLY.sub("", html)
    with RENDERING:
        missing = _without_font(_characters(html), engine)
        letters = sorted(filter(str.isalpha, missing))
        if len(letters) > 1:
            raise ReportgenError(
                f"No installed font has the characters {' '.join(letters[:5])}, so the PDF would "
                f"show boxes. Install {FONTS}; HTML works without it."
            )
        return load_engine(engine).to_pdf(_with_stand_ins(html, missing) if missing else html)


@cache
def load_engine(name: str) -> WeasyPrint | PlutoPrint:
    if name != "auto":
        return WeasyPrint() if name == "weasyprint" else PlutoPrint()
    try:
        return load_engine("weasyprint")
    except ReportgenError:
        return load_engine("plutoprint")


def _without_font(characters: set[str], engine: str) -> set[str]:
    untried = sorted(characters - _WITH_FONT[engine])
    missing = load_engine(engine).without_font(untried) if untried else set()
    _WITH_FONT[engine] |= characters - missing
    return missing


def _characters(html: str) -> set[str]:
    """Those of the page and its charts that a font may lack."""
    found = set(html).union(*map(_decoded, CHART.findall(html)))
    return {one for one in found if not one.isascii() and unicodedata.category(one) not in UNSEEN}


def _with_stand_ins(html: str, missing: set[str]) -> str:
    """Two boxes could not be told apart. A mark is short enough for a chart, and a key says what it is."""
    marks = {ord(one): f"[*{number}]" for number, one in enumerate(sorted(missing), 1)}
    key = [f"{mark} U+{code:04X} {unicodedata.name(chr(code), '').lower()}" for code, mark in marks.items()]

    def in_chart(chart: re.Match[str]) -> str:
        return base64.b64encode(_decoded(chart[0]).translate(marks).encode(errors="surrogateescape")).decode()

    return CHART.sub(in_chart, html).translate(marks) + f'<p class="quiet">{"<br>".join(key)}</p>'


def _decoded(chart: str) -> str:
    return base64.b64decode(chart).decode(errors="surrogateescape")  # a logo may be in any encoding
