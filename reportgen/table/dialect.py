"""How a text file is written: its encoding, separator and quotes."""

import codecs
import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby

from reportgen.errors import ReportgenError
from reportgen.table.file import File

_SEPARATORS = "\t;|,"  # the comma comes last, since the others rarely stand in every row by chance
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252", "gb18030"]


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
    if not (telling := _lines_beyond_ascii(file)):
        return "utf-8"
    import chardet

    found = chardet.detect(telling, include_encodings=_ENCODINGS)["encoding"]
    if found is None:
        raise unreadable_text(file)
    return codecs.lookup(found).name


def _lines_beyond_ascii(file: File) -> bytes:
    """The first that tell encodings apart, however deep in a large file they lie."""
    with file.open() as stream:
        while block := stream.read(1 << 20):
            end = stream.readline()
            if not (block.isascii() and end.isascii()):
                lines = (block + end).splitlines(keepends=True)
                return b"".join(line for line in lines if not line.isascii())
    return b""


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
    """The longest run of rows that the separator splits. Titles and notes may outnumber them."""
    is_split = [len(row) > 1 and not _is_sentence(row) for row in dialect.split(lines, strict=False) if row]
    longest = max((len(list(run)) for split, run in groupby(is_split) if split), default=0)
    return longest if longest > 2 or is_split[:1] == [True] or 2 * longest > len(is_split) else 0


def _is_sentence(row: list[str]) -> bool:
    return len(row[0].split()) > 2 and all(re.match(r" [^\W\d]", cell) for cell in row[1:])


def _has_loose_quote(lines: list[str]) -> bool:
    return any(re.search(r'(?:^|\t)"(?:[^"\t]|"")*"[^"\t\r\n]', line) for line in lines)
