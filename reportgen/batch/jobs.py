"""One report's work order and its outcome. Both travel between processes and machines."""

import hashlib
import os
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePath
from typing import Any

from reportgen.errors import ReportgenError
from reportgen.output import encodable
from reportgen.questions.changes import Change
from reportgen.settings import Settings
from reportgen.table import Table
from reportgen.version import VERSION

VERDICTS = ("failed", "unreliable", "caution", "sound")
TEMPLATE_ENDINGS = (".html", ".css", ".toml", ".svg", ".txt", ".j2", ".jinja")


@dataclass(frozen=True)
class Job:
    name: str  # as the index shows it
    key: str  # tells this input from every other, from one run to the next
    data: Path | Table | str  # a packed job has a file's name in place of its path
    settings: Settings
    formats: tuple[str, ...]
    changes: tuple[Change, ...] = ()  # for segments: those whose effects are compared between them
    carried: dict[str, bytes] | None = None  # files for a worker on another machine

    def fingerprint(self) -> str:
        """Changes whenever the report would."""
        options = {name: value for name, value in self.settings.changed().items() if name != "fail_on"}
        digest = hashlib.sha256(repr((VERSION, self.formats, self.name, options, self.changes)).encode())
        if isinstance(self.data, Table):
            digest.update(
                repr((self.data.source.checksum, self.data.columns, self.data.rows.tolist())).encode()
            )
        for name, path in self._files().items():
            with _opened(path) as file:
                digest.update(os.fsencode(name) + hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()

    def packed(self) -> "Job":
        """With the content of every file that it needs, and no Path, which another system cannot unpickle."""
        carried = {}
        for name, path in self._files().items():
            with _opened(path) as file:
                carried[name] = file.read()
        options = vars(self.settings).items()
        names: dict[str, Any] = {name: path.name for name, path in options if isinstance(path, PurePath)}
        data = self.data.name if isinstance(self.data, Path) else self.data
        if isinstance(data, Table):
            data = replace(data, source=replace(data.source, path=None))
        return replace(self, data=data, settings=replace(self.settings, **names), carried=carried)

    def unpacked(self, folder: Path) -> "Job":
        """With its carried files written into `folder`, and its paths pointing there."""
        if self.carried is None:
            return self
        for name, content in self.carried.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        logo, templates = self.settings.logo, self.settings.template_dir
        if templates:
            templates = folder / "templates" / templates
            templates.mkdir(parents=True, exist_ok=True)
        settings = replace(self.settings, logo=logo and folder / "logo" / logo, template_dir=templates)
        data = folder / "table" / self.data if isinstance(self.data, str) else self.data
        return replace(self, data=data, settings=settings, carried=None)

    def _files(self) -> dict[str, Path]:
        files = {}
        if isinstance(table := self.data, Path):
            parts = sorted(path for path in table.rglob("*") if path.is_file()) if table.is_dir() else [table]
            files = {f"table/{path.relative_to(table.parent).as_posix()}": path for path in parts}
        if logo := self.settings.logo:
            files[f"logo/{logo.name}"] = logo
        if folder := self.settings.template_dir:
            paths = sorted(
                path for path in folder.rglob("*") if path.suffix in TEMPLATE_ENDINGS and path.is_file()
            )
            files |= {
                f"templates/{folder.name}/{path.relative_to(folder).as_posix()}": path for path in paths
            }
        return files


@dataclass(frozen=True)
class Outcome:
    """A line of the index."""

    name: str
    verdict: str
    target: str | None = None
    rows: int | None = None
    r2: float | None = None
    rmse: float | None = None
    mae: float | None = None
    top_driver: str | None = None
    chief_warning: str | None = None
    error: str | None = None
    files: list[str] = field(default_factory=list)
    effects: list[dict[str, Any]] = field(default_factory=list)  # see `summary._line`
    units: dict[str, str] = field(default_factory=dict)  # of every column
    is_chance: bool = False
    skipped: bool = False  # it was up to date

    @classmethod
    def failure(cls, name: str, cause: object) -> "Outcome":
        return cls(name, "failed", error=encodable(str(cause)))


@dataclass(frozen=True)
class Result:
    outcome: Outcome
    contents: dict[str, bytes] = field(default_factory=dict)  # by format

    def lacking(self, kind: str, cause: str) -> "Result":
        """With the reason why one format is not among its files. The verdict stands."""
        error = " ".join(filter(None, [self.outcome.error, f"No {kind.upper()}: {encodable(cause)}"]))
        return replace(self, outcome=replace(self.outcome, error=error))


def _opened(path: Path) -> Any:
    try:
        return path.open("rb")
    except OSError as error:
        raise ReportgenError(f"Cannot read {path.name}: {error.strerror}.") from None
