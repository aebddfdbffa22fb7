"""Write a file whole or not at all."""

import re
import secrets
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from reportgen.errors import ReportgenError

REPORT_FORMATS = ("pdf", "html", "json", "xlsx")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft's path; the draft takes the place of `path` only if the block succeeds."""
    draft = path.parent / f".reportgen-{secrets.token_hex(6)}.part"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield draft
        if path.exists():
            draft.chmod(path.stat().st_mode)  # a private report stays private
        draft.replace(path)
    except OSError as error:
        raise ReportgenError(
            f"Cannot write {path}: {error.strerror or error}. Choose another path."
        ) from None
    finally:
        with suppress(OSError):
            draft.unlink()


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)


def refuse_overwriting(path: Path, inputs: Iterable[Path | None]) -> None:
    for source in inputs:
        if source and (
            path.samefile(source) if source.exists() and path.exists() else path.resolve() == source.resolve()
        ):
            raise ReportgenError(f"{path} is another file of this run. Choose a new name for the output.")


def format_of(path: Path, allowed: Sequence[str] = REPORT_FORMATS) -> str:
    kind = path.suffix.lower().removeprefix(".")
    if kind not in allowed or path.is_dir():
        endings = ", ".join(f".{ending}" for ending in allowed)
        raise ReportgenError(f"Cannot write {path}: name a file that ends in one of {endings}.")
    return kind


def encodable(text: str) -> str:
    """A file's name need not be UTF-8. Its other bytes are spelled out, so that two names stay apart."""
    return re.sub("[\udc80-\udcff]", lambda byte: f"%{ord(byte[0]) & 0xFF:02X}", text)


def table_stem(table: str | Path) -> str:
    """The name that a table's reports start with."""
    return "table" if table == "-" else Path(Path(table).name.removesuffix(".gz")).stem
