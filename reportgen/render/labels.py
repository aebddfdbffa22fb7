"""What a column is called in a sentence."""

import re
from collections import Counter
from collections.abc import Mapping
from typing import Any

from markupsafe import Markup, escape

JOINS = re.compile(r"_+|(?<=[a-z]{2})(?=[A-Z][a-z])|(?<=[A-Za-z]{2})\.(?=[A-Za-z]{2})")
CAPITALIZED = re.compile(r"(?<![\w'’])[A-Z][a-z]+\b")


def default_labels(columns: Mapping[str, Mapping[str, Any]]) -> dict[str, str]:
    """Columns that would read alike keep their names."""
    labels = {name: c.get("label") or as_words(name, c.get("unit")) for name, c in columns.items()}
    counts = Counter(labels.values())
    return {name: label if counts[label] == 1 else name for name, label in labels.items()}


def as_words(name: str, unit: str | None = None) -> str:
    """`Weekly_Sales ($)` is "weekly sales", since its figures carry the unit. Initials such as TV stay."""
    bare = re.sub(rf"\s*[(\[（]\s*{re.escape(unit)}\s*[)\]）]\s*$", "", name) if unit else name
    words = " ".join(JOINS.sub(" ", bare).split())
    return CAPITALIZED.sub(lambda word: word[0].lower(), words) or name


def capital(markup: Markup) -> Markup:
    """For a heading that starts with a label. A word with capitals inside, as in "pH", stays as it is."""
    return Markup(
        re.sub(r"^(<i>)?([a-z])(?![a-z]*[A-Z])", lambda m: (m[1] or "") + m[2].upper(), escape(markup))
    )


def shortened(text: str, letters: int) -> str:
    """Cut from the middle, since long names tend to differ at their ends."""
    if len(text) <= letters:
        return text
    tail = letters // 3
    return f"{text[: letters - tail - 1].rstrip()}…{text[len(text) - tail :].lstrip()}"
