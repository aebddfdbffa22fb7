"""Write a file whole or not at all."""

import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from reportgen.errors import ReportgenError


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
        if source and source.exists() and path.exists() and path.samefile(source):
            raise ReportgenError(f"{path} is an input of this run. Choose another name for the output.")
