"""How a text file is written: its encoding, separator and quotes."""

import codecs
import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from statistics import mode

from reportgen.errors import ReportgenError
from reportgen.table.file import File

_SEPARATORS = "\t;|,"  # the comma comes last, since the others rarely stand in every row by chance
_ENCODINGS = ["utf_16", "cp1252", "gb18030"]


@dataclass(frozen=True)
class Dialect:
    separator: str
    padded: bool = False  # spaces stand between a separator and a quote
    quoted: bool = True

    def split(self, lines: Iterable[str], strict: bool = True) -> Iterator[list[str]]:
        return csv.reader(
            map(str.strip, lines) if self.separator == " " else lines,
            delimiter=self.separator,
            skipinitialspace=self.padded,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            strict=strict,
        )


def find_encoding(file: File, given: str | None) -> str:
    if given:
        try:
            return codecs.lookup(given).name
        except LookupError:
            raise ReportgenError(f"There is no encoding {given!r}. Try utf-8, cp1252 or shift_jis.") from None
    with file.open() as stream:
        # ASCII is the same in all of them, so the evidence is the first stretch that holds more.
        while (sample := stream.read(1 << 20) + stream.readline()).isascii():
            if not sample:
                return "utf-8"
        if sample.decode(errors="ignore").encode() == sample:
            return "utf-8"
        sample += stream.read(1).strip(bytes(range(1, 256)))  # the other half of a UTF-16 line end

    from charset_normalizer import from_bytes

    match = from_bytes(sample, cp_isolation=_ENCODINGS).best()
    if match is None:
        raise unreadable_text(file)
    return codecs.lookup(match.encoding).name


def unreadable_text(file: File) -> ReportgenError:
    return ReportgenError(
        f"Cannot read {file.name} as text. If it is a CSV file, set encoding to the one it was saved in, "
        "such as shift_jis, or save it as UTF-8."
    )


def find_dialect(lines: list[str]) -> Dialect:
    text = "".join(lines)
    hint = re.match(r'"?sep=(.)"?\s', text)
    candidates = [
        Dialect(separator, padded=f'{separator} "' in text)
        for separator in (hint[1] if hint else _SEPARATORS)
        if separator in text
    ]
    best = max(candidates, key=lambda dialect: _rows_split(dialect, lines), default=Dialect(","))
    if not _rows_split(best, lines):
        spaces = Dialect(" ", padded=True)
        widths = {len(row) for row in spaces.split(lines, strict=False) if row}
        return spaces if len(widths) == 1 and widths != {1} and re.search(r" -?\d", text) else Dialect(",")
    # Tab-separated exports seldom quote, so there a quote in mid-cell is only a character.
    return replace(best, quoted=False) if best.separator == "\t" and _has_loose_quote(lines) else best


def _rows_split(dialect: Dialect, lines: list[str]) -> int:
    """How many rows the separator splits, from the first of the usual width."""
    widths = [len(row) for row in dialect.split(lines, strict=False) if row]
    usual = mode(widths or [1])
    start = next((place for place, width in enumerate(widths) if width >= usual), 0)
    return sum(width > 1 for width in widths[start:]) if usual > 1 or widths[:1] > [1] else 0


def _has_loose_quote(lines: list[str]) -> bool:
    return any(re.search(r'(?:^|\t)"(?:[^"\t]|"")*"[^"\t\r\n]', line) for line in lines)
