"""Lay out a PDF with WeasyPrint, which needs the system's Pango. It fetches and prints nothing."""

import logging
import re
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any

from reportgen.errors import ReportgenError

PANGO = {
    "darwin": "brew install pango",
    "win32": "install MSYS2, then run: pacman -S mingw-w64-x86_64-pango",
}.get(sys.platform, "sudo apt install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0 (or dnf: pango)")
CHART = re.compile(
    r'(?P<tag><svg xmlns[^>]* (?P<size>width="\d+" height="\d+") [^>]*>)<g font-family.*?</svg>'
)
# If the text before a tag fills its line but for the last space, WeasyPrint breaks it after its first word.
SPACE_BEFORE_TAG = re.compile(r"(?<=[^\s>]) (<[ib]>)")


class WeasyPrint:
    def __init__(self) -> None:
        try:
            # Without Pango it prints a page of advice, and without optional libraries it warns.
            with redirect_stdout(_OtherThreadsOnly(sys.stdout)), _unlogged():
                import weasyprint
                from weasyprint.text.fonts import FontConfiguration

                self._weasyprint, self._fonts = weasyprint, FontConfiguration()
        except (OSError, ImportError, AttributeError):  # the last is a Pango too old to have a function
            raise ReportgenError(
                f"WeasyPrint cannot load the Pango library. Leave pdf_engine at auto, or get Pango: {PANGO}"
            ) from None

    def to_pdf(self, html: str) -> bytes:
        with _unlogged():
            return self.lay_out(html).write_pdf()

    def without_font(self, characters: list[str]) -> set[str]:
        with _unlogged():
            document = self.lay_out(f"<p>{' '.join(characters)}")
            document.write_pdf()
        return {chr(code) for font in document.fonts.values() for code in font.missing}

    def lay_out(self, html: str) -> Any:
        urls = self._weasyprint.urls
        charts: dict[str, bytes] = {}

        def set_aside(chart: re.Match[str]) -> str:
            """As an image, its marks skip the slow HTML parser and the page's styles."""
            address = f"data:,chart-{len(charts)}"
            charts[address] = chart[0].encode()
            return f'{chart["tag"]}<image href="{address}" {chart["size"]}/></svg>'

        class Fetcher(urls.URLFetcher):  # type: ignore[name-defined]
            def fetch(self, url: str, headers: Any = None) -> Any:
                if url in charts:
                    return urls.URLFetcherResponse(url, charts[url], {"Content-Type": "image/svg+xml"})
                return super().fetch(url, headers)

        html = SPACE_BEFORE_TAG.sub(r"\1 ", html)
        short, fetcher = CHART.sub(set_aside, html), Fetcher(allowed_protocols={"data"})
        return self._weasyprint.HTML(string=short, url_fetcher=fetcher).render(font_config=self._fonts)


class _OtherThreadsOnly:
    """A stream that drops what this thread writes, while the host's other threads go on printing."""

    def __init__(self, stream: Any) -> None:
        self._stream, self._muted = stream, threading.get_ident()

    def write(self, text: str) -> int:
        is_dropped = self._stream is None or threading.get_ident() == self._muted
        return len(text) if is_dropped else self._stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@contextmanager
def _unlogged() -> Iterator[None]:
    """It logs each step, and every screen-only style that it skips, which is no news for the host's log."""
    muted = threading.get_ident()
    loggers = [logging.getLogger(name) for name in ("weasyprint", "weasyprint.progress")]

    def is_from_host(record: logging.LogRecord) -> bool:
        return threading.get_ident() != muted

    for logger in loggers:
        logger.addFilter(is_from_host)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="weasyprint|fontTools")
            yield
    finally:
        for logger in loggers:
            logger.removeFilter(is_from_host)
