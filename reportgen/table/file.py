"""The bytes of a table: a local file, a stream or standard input, gzipped or not."""

import gzip
import hashlib
import io
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import IO, Any, cast

import pyarrow as pa

from reportgen.errors import ReportgenError

Given = str | os.PathLike[str] | IO[Any] | io.IOBase


@dataclass(frozen=True)
class File:
    name: str
    content: Path | bytes

    @classmethod
    def of(cls, given: Given) -> "File":
        if not isinstance(given, str | os.PathLike):
            content, name = given.read(), getattr(given, "name", None)
            name = legible(Path(name).name) if isinstance(name, str) else "the stream"
            return cls(name, content.encode() if isinstance(content, str) else content)
        if given == "-":
            return cls("standard input", sys.stdin.buffer.read())
        if "://" in str(given):
            raise ReportgenError(f"{given} is a web address. Download the table and give the file's path.")
        path = Path(given).expanduser()
        if not path.exists():
            raise ReportgenError(f"There is no file {legible(given)}. Check the path and its spelling.")
        is_pipe = not (path.is_file() or path.is_dir())  # it can be read only once
        return cls(legible(path.name), path.read_bytes() if is_pipe else path)

    @property
    def path(self) -> Path | None:
        return self.content if isinstance(self.content, Path) else None

    @property
    def is_folder(self) -> bool:
        return isinstance(self.content, Path) and self.content.is_dir()

    @property
    def parts(self) -> list["File"]:
        """A folder's files, without the markers and hidden files that writers leave among them."""
        if not (self.path and self.is_folder):
            return [self]
        names = sorted(path.relative_to(self.path) for path in self.path.rglob("*") if path.is_file())
        return [File(legible(name), self.path / name) for name in names if not is_hidden(name)]

    @property
    def suffix(self) -> str:
        return Path(self.name.lower().removesuffix(".gz")).suffix

    @property
    def size(self) -> int:
        return len(self.content) if isinstance(self.content, bytes) else self.content.stat().st_size

    def open(self) -> IO[bytes]:
        if not self._is_gzipped():
            return self._open_stored()
        stored = self.path or self._open_stored()
        return cast(IO[bytes], gzip.open(stored))

    def open_in_arrow(self) -> pa.NativeFile:
        stored = pa.OSFile(os.fsencode(self.path)) if self.path else pa.BufferReader(self.content)
        return pa.CompressedInputStream(stored, "gzip") if self._is_gzipped() else stored

    def read(self, size: int = -1) -> bytes:
        with self.open() as stream:
            return stream.read(size)

    def checksum(self, abandoned: Event) -> str:
        digest = hashlib.sha256()
        for part in self.parts:
            with part._open_stored() as stream:
                while not abandoned.is_set() and (chunk := stream.read(1 << 22)):
                    digest.update(chunk)
        return digest.hexdigest()

    def _open_stored(self) -> IO[bytes]:
        return io.BytesIO(self.content) if isinstance(self.content, bytes) else self.content.open("rb")

    def _is_gzipped(self) -> bool:
        with self._open_stored() as stream:
            return stream.read(2) == b"\x1f\x8b"


def legible(name: str | os.PathLike[str]) -> str:
    """A file's name that can be printed and saved, even if its bytes are not UTF-8."""
    return os.fsencode(name).decode(errors="replace")


def is_hidden(name: Path) -> bool:
    """As .DS_Store, __MACOSX and _SUCCESS are."""
    return any(part.startswith((".", "_")) for part in name.parts)
