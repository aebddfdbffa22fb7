"""Lay out a PDF with PlutoPrint, which needs no system package. It fetches nothing."""

import io
import re
from typing import Any

from reportgen.errors import ReportgenError

# Under `overflow-wrap`, PlutoPrint cuts any word that follows a tag and does not fit on the line.
# So that is off, except inside a box around each word that may be wider than its column.
WORD_BREAKS = """
* { overflow-wrap: normal !important }
long-word { display: inline-block; max-width: 100%; overflow-wrap: break-word !important }
"""
FOLDS = "summary { display: block }"  # paper cannot unfold, so all are open and show no arrow
# It ignores `break-after: avoid`, so a heading takes unseen room for the first lines under it.
HEADINGS = """
summary, details > h3 { break-inside: avoid; padding-bottom: 90pt; margin-bottom: -87pt !important }
"""
MARKUP_OR_LONG_WORD = re.compile(
    r"<(style|title|svg)\b.*?</\1>|<[^>]*>|(?P<word>[^\s<\u2e80-\uffff-]{14,})", re.DOTALL
)
NO_FONT_HAS = "\U0010fffd"
SQUARE = 24  # pixels in which one character is drawn
SQUARES = 1000  # in one picture, whose height is limited
EMPTY_IMAGE = '<svg xmlns="http://www.w3.org/2000/svg" width="1" height="1"/>'


class PlutoPrint:
    def __init__(self) -> None:
        try:
            import plutoprint
        except ImportError as error:
            raise ReportgenError(
                f"PlutoPrint does not load ({error}). Install it again, or install Pango for WeasyPrint; "
                "HTML works without either."
            ) from None

        class NoFetcher(plutoprint.ResourceFetcher):
            """The engine decodes data: addresses itself, and asks here for all others."""

            def fetch_url(self, url: str) -> Any:
                return plutoprint.ResourceData(EMPTY_IMAGE, "image/svg+xml")  # an error would be printed

        self._plutoprint, self._fetcher = plutoprint, NoFetcher()

    def to_pdf(self, html: str) -> bytes:
        boxed = MARKUP_OR_LONG_WORD.sub(
            lambda found: f"<long-word>{found[0]}</long-word>" if found["word"] else found[0], html
        )
        out = io.BytesIO()
        self._book(boxed.replace("<details", "<details open")).write_to_pdf_stream(out)
        return out.getvalue()

    def without_font(self, characters: list[str]) -> set[str]:
        """It does not say which it lacks, so each is drawn and compared with the box."""
        missing: set[str] = set()
        for start in range(0, len(characters), SQUARES):
            some = characters[start : start + SQUARES]
            box, *pictures = self._pictures([NO_FONT_HAS, *some])
            missing.update(one for one, picture in zip(some, pictures, strict=True) if picture == box)
        return missing

    def _pictures(self, characters: list[str]) -> list[bytes]:
        style = f"body {{ margin: 0 }} div {{ height: {SQUARE}px; overflow: hidden }}"
        squares = "".join(f"<div>{one}</div>" for one in characters)
        canvas = self._plutoprint.ImageCanvas(SQUARE, SQUARE * len(characters))
        book = self._book(f"<style>{style}</style>{squares}", media=self._plutoprint.MEDIA_TYPE_SCREEN)
        book.render_document(canvas)
        pixels, size = bytes(canvas.get_data()), SQUARE * canvas.get_stride()
        return [pixels[start : start + size] for start in range(0, len(pixels), size)]

    def _book(self, html: str, **options: Any) -> Any:
        book = self._plutoprint.Book(**options)
        book.custom_resource_fetcher = self._fetcher
        # Without a base it prints a warning for each link within the page.
        book.load_html(html, user_style=WORD_BREAKS + FOLDS + HEADINGS, base_url="about:blank")
        return book
