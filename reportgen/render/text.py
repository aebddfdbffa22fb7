"""Keep users' text as text, wherever it is shown."""

import html
import re

# Characters that steer a terminal or the direction of text.
CONTROLS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: object) -> str:
    """On one line, and with no control character."""
    return defused(re.sub(r"\s*[\t\r\n]\s*", " ", str(text)))


def defused(text: str) -> str:
    return CONTROLS.sub("\ufffd", text)


def as_text(markup: str) -> str:
    """One of our sentences without its tags. Users' text in it is escaped, so it survives."""
    return html.unescape(re.sub(r"<[^>]*>", "", markup))
