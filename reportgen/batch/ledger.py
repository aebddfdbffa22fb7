"""What a batch has written into its folder: it gives out file names, and lets a rerun skip finished work."""

import hashlib
import json
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from reportgen.batch.jobs import Job, Outcome, Result
from reportgen.errors import ReportgenError
from reportgen.output import REPORT_FORMATS, table_stem, write_bytes

FOLDER = ".reportgen"
INDEX_FILES = ("index.html", "summary.csv")
STEM_BYTES = 120


def written_in(folder: Path) -> set[str]:
    """The names of the files that batches own in a folder."""
    stems = [entry["stem"] for entry in _entries(folder).values()]
    owned = {f"{stem}.{ending}" for stem in stems for ending in REPORT_FORMATS}
    return owned | set(INDEX_FILES) if (folder / FOLDER).is_dir() else set()


def _entries(folder: Path) -> dict[str, dict[str, Any]]:
    entries = {}
    for path in (folder / FOLDER).glob("*.json"):
        try:
            entry = json.loads(path.read_bytes())
            if Path(entry["stem"]).name == entry["stem"]:
                entries[path.stem] = entry
        except (OSError, ValueError, KeyError, TypeError):
            continue  # its report is simply made again
    return entries


class Ledger:
    """One small file for each report, so that a crash loses at most the report in hand."""

    def __init__(self, folder: Path, inputs: Iterable[Path]) -> None:
        self.folder, self.entries = folder, _entries(folder)
        foreign = [
            name for name in INDEX_FILES if (folder / name).exists() and not (folder / FOLDER).is_dir()
        ]
        if foreign:
            raise ReportgenError(
                f"{folder} already holds a {foreign[0]} that no batch wrote. Choose another folder."
            )
        try:
            (folder / FOLDER).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise ReportgenError(
                f"Cannot write into {folder}: {error.strerror}. Choose another folder."
            ) from None
        own_stems = {entry["stem"] for entry in self.entries.values()}
        self.taken = {_folded(stem) for stem in own_stems | {table_stem(path) for path in inputs}}

    def claim(self, job: Job) -> None:
        """Names are given in the order of the inputs, never in the order that workers finish."""
        if _id(job) in self.entries:
            return
        name = table_stem(job.data) if isinstance(job.data, Path) else job.name
        safe = re.sub(r"[^\w-]+", "_", unicodedata.normalize("NFC", name)).strip("_-")
        base = safe.encode()[:STEM_BYTES].decode(errors="ignore") or "segment"
        stem, number = f"{base}-report", 1
        while _folded(stem) in self.taken:
            number += 1
            stem = f"{base}-{number}-report"
        self.taken.add(_folded(stem))
        self.entries[_id(job)] = {"stem": stem}

    def finished(self, job: Job, fingerprint: str) -> Outcome | None:
        entry = self.entries[_id(job)]
        if entry.get("fingerprint") != fingerprint:
            return None
        outcome = Outcome(**entry["outcome"] | {"skipped": True})
        return outcome if all((self.folder / name).is_file() for name in outcome.files) else None

    def record(self, job: Job, fingerprint: str, result: Result) -> Outcome:
        stem = self.entries[_id(job)]["stem"]
        self._write(job, {"stem": stem})  # from here the files are known to be ours, and not yet finished
        for ending, content in result.contents.items():
            write_bytes(self.folder / f"{stem}.{ending}", content)
        outcome = replace(result.outcome, files=[f"{stem}.{ending}" for ending in result.contents])
        if not result.outcome.error:
            self._write(job, {"stem": stem, "fingerprint": fingerprint, "outcome": asdict(outcome)})
        return outcome

    def _write(self, job: Job, entry: dict[str, Any]) -> None:
        write_bytes(self.folder / FOLDER / f"{_id(job)}.json", json.dumps(entry).encode())


def _id(job: Job) -> str:
    return hashlib.sha256(job.key.encode(errors="surrogatepass")).hexdigest()[:24]


def _folded(stem: str) -> str:
    """Windows and macOS take names that differ only in case for one file."""
    return unicodedata.normalize("NFKC", stem).casefold()
