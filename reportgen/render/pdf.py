"""HTML to PDF through WeasyPrint, fetching nothing."""

import contextlib
import io
import logging
import sys
import threading
import warnings
from functools import cache
from typing import Any

from reportgen.errors import ReportgenError

PANGO = {
    "darwin": "brew install pango",
    "win32": "install MSYS2, then run: pacman -S mingw-w64-x86_64-pango",
}.get(sys.platform, "sudo apt install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0 (or dnf: pango)")
FONTS = "Noto Sans CJK SC for Chinese (sudo apt install fonts-noto-cjk), or the Noto font of that script"
_LOCK = threading.Lock()  # Pango's font map serves one thread at a time


@cache
def engine() -> tuple[Any, Any]:
    """WeasyPrint and its fonts, loaded once."""
    try:
        # Without Pango it prints a page of advice, and without optional libraries it warns.
        with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
            import weasyprint
            from weasyprint.text.fonts import FontConfiguration
    except OSError:
        raise ReportgenError(
            f"PDF output needs the Pango library; HTML works without it. To get it: {PANGO}"
        ) from None
    return weasyprint, FontConfiguration()


class _MissingLetters(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.letters: dict[str, None] = {}

    def emit(self, record: logging.LogRecord) -> None:
        if ".notdef" in str(record.msg) and isinstance(record.args, tuple):
            self.letters[str(record.args[0])] = None


def to_pdf(html: str) -> bytes:
    weasyprint, fonts = engine()
    logger, missing = logging.getLogger("weasyprint"), _MissingLetters()
    with _LOCK, warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        # It logs every screen-only style that it skips, which is no news for the user's log.
        logger.addHandler(missing)
        propagates, logger.propagate = logger.propagate, False
        try:
            fetcher = weasyprint.urls.URLFetcher(allowed_protocols={"data"})
            content = weasyprint.HTML(string=html, url_fetcher=fetcher).write_pdf(font_config=fonts)
        finally:
            logger.removeHandler(missing)
            logger.propagate = propagates
    if missing.letters:
        raise ReportgenError(
            f"No installed font has the characters {' '.join(list(missing.letters)[:5])}, so the PDF would "
            f"show boxes. Install {FONTS}; HTML works without it."
        )
    return content
