"""Options spelled as a shell takes them."""

import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from reportgen.settings import OPTIONS, Settings
from reportgen.table import Source


def flag(name: str, value: Any) -> str:
    option = "--" + name.replace("_", "-")
    if isinstance(value, bool):
        return option if value else f"--no-{option[2:]}"
    if isinstance(value, Mapping):
        return " ".join(flag(name, f"{key}={text}") for key, text in value.items())
    if isinstance(value, list | tuple):
        items = [str(item) for item in value]
        is_joined = name not in OPTIONS or OPTIONS[name]["kind"].is_joined
        if len(items) > 1 and (any("," in item for item in items) or not is_joined):
            return " ".join(flag(name, item) for item in items)
        value = ",".join(items)
    # A report leaves the building, so a path shows only its last name.
    text = value.name if isinstance(value, Path) else str(value)
    return f"{option}{'=' if text.startswith('-') else ' '}{quote(text)}"


def quote(text: str) -> str:
    """Double quotes work in every shell, as long as nothing inside them expands."""
    if re.fullmatch(r"[\w.,:=/@+-]+", text):
        return text
    return shlex.quote(text) if re.search(r'[$`"\\!]', text) else f'"{text}"'


def report_command(source: Source, settings: Settings, more: Mapping[str, Any] | None = None) -> str:
    """The command that makes the report, or that makes it again with `more` options."""
    if source.is_fitted:
        return "reportgen.analyze(fitted_result)"
    by = source.segment and source.segment[0]
    changed = settings.changed() | dict(more or {})
    if more and "formula" in more and settings.refines:
        changed["refine"] = True
    given = [flag(name, value) for name, value in changed.items() if OPTIONS[name]["group"] != "Monitoring"]
    given += [flag("by", by), "-o reports"] if by else []
    return " ".join(["reportgen", "batch" if by else "report", quote(source.name or "TABLE"), *given])
