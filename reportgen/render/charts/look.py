"""The sizes and colours of every chart, and how much room its text takes. Lengths are in points."""

import unicodedata

from reportgen.render.labels import shortened

SIZES = {"third": (160, 132), "half": (240, 160), "small": (240, 142), "wide": (498, 160)}
ROW = 15  # for a named row
FONT = 7.5
LETTER = 0.61 * FONT  # an ordinary character in DejaVu Sans, the widest font that may be used
INK, QUIET, GRID, FAINT, ALERT, PAPER = "#39424e", "#66717f", "#b9c0c9", "#e6e9ed", "#b8560f", "#ffffff"


def width_of(text: str) -> float:
    return LETTER * sum(map(_letters, text))


def _letters(letter: str) -> float:
    if unicodedata.east_asian_width(letter) in "WF" or letter in "%mwMW…":
        return 1.65
    return 0.55 if letter in " .,:;'iljtf()" else 1.15 if letter.isupper() else 1.05


def fitted(text: str, room: float) -> str:
    return shortened(text, max(int(len(text) * room / max(width_of(text), 1)), 3))
