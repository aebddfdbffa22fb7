"""The bytes of a table: a local file or standard input, gzipped or not."""

import gzip
import hashlib
import io
import sys
from dataclasses import dataclass
from pathlib import Path
from threading import Event
from typing import IO, cast

import pyarrow as pa

from reportgen.errors import ReportgenError


@dataclass(frozen=True)
class File:
    name: str
    content: Path | bytes

    @classmethod
    def of(cls, given: str | Path) -> "File":
        if str(given) == "-":
            return cls("standard input", sys.stdin.buffer.read())
        if "://" in str(given):
            raise ReportgenError(f"{given} is a web address. Download the table and give the file's path.")
        path = Path(given).expanduser()
        if path.is_dir():
            raise ReportgenError(f"{given} is a folder. Name one table in it.")
        if not path.exists():
            raise ReportgenError(f"There is no file {given}. Check the path and its spelling.")
        return cls(path.name, path if path.is_file() else path.read_bytes())  # a pipe is read only once

    @property
    def path(self) -> Path | None:
        return self.content if isinstance(self.content, Path) else None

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
        stored = pa.OSFile(str(self.path)) if self.path else pa.BufferReader(self.content)
        return pa.CompressedInputStream(stored, "gzip") if self._is_gzipped() else stored

    def read(self, size: int = -1) -> bytes:
        with self.open() as stream:
            return stream.read(size)

    def checksum(self, abandoned: Event) -> str:
        with self._open_stored() as stream:
            digest = hashlib.sha256()
            while not abandoned.is_set() and (chunk := stream.read(1 << 22)):
                digest.update(chunk)
            return digest.hexdigest()

    def _open_stored(self) -> IO[bytes]:
        return io.BytesIO(self.content) if isinstance(self.content, bytes) else self.content.open("rb")

    def _is_gzipped(self) -> bool:
        with self._open_stored() as stream:
            return stream.read(2) == b"\x1f\x8b"
