"""Step through a typed condition or scenario. Names and levels may hold spaces, so the table guides it."""

import re
from collections.abc import Iterable
from typing import NoReturn

from reportgen.errors import ReportgenError
from reportgen.table import Table

QUOTED = r"""`[^`]*`|"(?:[^"]|"")*"|'[^']*'|“[^”]*”"""
# A name ends at a sign, or at a word of the language.
BARE_NAME = r"[^\s<>=!≤≥≠()\[\],+*&|].*?(?=\s*(?:[<>=!≤≥≠(),+*&|]|[-−]\s*\d|$)|\s+(?:is|in|not|between)\b)"


class Scanner:
    def __init__(self, text: str, table: Table, option: str, example: str) -> None:
        self.text, self.rest = text, text.strip()
        self.table, self.option, self.example = table, option, example

    def sees(self, pattern: str) -> bool:
        return bool(re.match(pattern, self.rest, re.IGNORECASE | re.DOTALL))

    def take(self, pattern: str) -> str:
        """The text that the pattern matches here, or nothing."""
        found = re.match(pattern, self.rest, re.IGNORECASE | re.DOTALL)
        return self._advance(found.end()) if found else ""

    def expect(self, pattern: str, wanted: str) -> str:
        return self.take(pattern) or self.fail(
            f"{wanted} is missing" + (f" before {self.rest!r}" if self.rest else " at the end")
        )

    def take_known(self, names: Iterable[str], end: str) -> str | None:
        """The longest of the names that stands here, whatever its case, and is followed by `end`."""
        folded, ends = self.rest.lower(), re.compile(end, re.IGNORECASE)
        here = [n for n in names if n and folded.startswith(n.lower()) and ends.match(self.rest, len(n))]
        if not here:
            return None
        name = max(here, key=lambda name: (len(name), self.rest.startswith(name)))
        self._advance(len(name))
        return name

    def take_quoted(self) -> str | None:
        text = self.take(QUOTED)
        return text[1:-1].replace(text[0] * 2, text[0]) if text else None

    def column(self, end: str) -> str:
        if (name := self.take_known(self.table.columns, end)) is None:
            name = self.take_quoted() or self.expect(BARE_NAME, "a column")
        return self.table.find(name, self.option)

    def value(self, levels: Iterable[str], end: str) -> str:
        """A level, quoted text, or whatever stands before `end`."""
        if (known := self.take_known(levels, end)) is not None:
            return known
        text = self.take_quoted()
        return self.expect(rf"(?!{end}).+?(?={end})", "a value").strip() if text is None else text

    def finish(self) -> None:
        if self.rest:
            self.fail(f"{self.rest!r} is not expected there")

    def fail(self, reason: str) -> NoReturn:
        raise ReportgenError(
            f"Cannot read {self.text!r} ({self.option}): {reason}. Write it like {self.example}."
        )

    def _advance(self, length: int) -> str:
        taken, self.rest = self.rest[:length], self.rest[length:].lstrip()
        return taken


def levels_of(table: Table, column: str) -> list[str]:
    return list(table.frame[column].cat.categories) if table.columns[column].kind == "text" else []
