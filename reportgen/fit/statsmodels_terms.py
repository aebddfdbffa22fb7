"""The columns and terms behind a statsmodels matrix, read from the names that patsy and formulaic give it."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from reportgen.spec import Part
from reportgen.spec.terms import FUNCTIONS
from reportgen.table.text import spell

_FACTORS = re.compile(r"(?:\((?:[^()]|\([^()]*\))*\)|\[[^\]]*\]|`[^`]*`|[^:])+")  # between outer colons
_LEVEL = re.compile(r"(?P<code>C\(.+?\)(?=\[)|.+?)\[(?P<contrast>T\.)?(?P<level>.*)\]")
_CATEGORY = re.compile(r"C\((?P<name>.+?)(?:, *(?:Treatment|contr\.treatment|levels\b).*)?\)")
_FUNCTION = re.compile(rf"(?:np\.|numpy\.)?(?P<function>{'|'.join(FUNCTIONS)})\((?P<name>.+)\)")
_POWER = re.compile(r"I\((?P<name>.+?) *\*\* *(?P<power>\d)\)")
_QUOTED = re.compile(r"""Q\((["'])(?P<name>.+)\1\)""")


@dataclass
class Reading:
    """A model's matrix as a table and a formula."""

    columns: dict[str, Any] = field(default_factory=dict)
    terms: list[str] = field(default_factory=list)
    levels: dict[str, set[str]] = field(default_factory=dict)  # each category's contrasts, as they are named

    def add(self, name: str, values: np.ndarray, source: pd.DataFrame) -> None:
        """One column of the matrix: as a term of the source's columns, or else as a number of its own."""
        factors = [_factor(code, source) for code in _FACTORS.findall(name)]
        if not factors or None in factors:
            self.terms.append(self.number(name, values))
            return
        parts = []
        for part, level in filter(None, factors):
            cells = source[part.column]
            if level is None:
                self.columns.setdefault(part.column, cells.to_numpy(float))
            else:
                self.columns[part.column] = pd.Categorical([spell(cell) for cell in cells])
                contrasts = self.levels.setdefault(part.column, set())
                if level.startswith("T."):
                    contrasts.add(level[2:])
            parts.append(part.spell(_quoted))
        self.terms.append(":".join(parts))

    def number(self, name: str, values: np.ndarray) -> str:
        name = name.replace("`", "").strip()
        self.columns[name] = values
        return _quoted(name)

    def target(self, name: str, values: np.ndarray, source: pd.DataFrame) -> str:
        found = _FUNCTION.fullmatch(name)
        if (
            found
            and found["function"] in ("log", "log1p", "sqrt")
            and (column := _column(found["name"], source))
        ):
            return f"{found['function']}({self.number(column, source[column].to_numpy(float))})"
        return self.number(_column(name, source) or name, values)

    def reference_rows(self, source: pd.DataFrame) -> dict[str, int]:
        """For each category, a row at the level that has no contrast."""
        unnamed = {name: ~source[name].map(str).isin(named).to_numpy() for name, named in self.levels.items()}
        return {name: int(np.argmax(rows)) for name, rows in unnamed.items()}


def _factor(code: str, source: pd.DataFrame) -> tuple[Part, str | None] | None:
    """The part that a factor stands for and, for a category, its level."""
    if column := _column(code, source):
        return (Part(column), None) if source[column].dtype.kind in "iufb" else None
    if leveled := _LEVEL.fullmatch(code):
        inner = _CATEGORY.fullmatch(leveled["code"])
        column = _column(inner["name"] if inner else leveled["code"], source)
        return (Part(column), (leveled["contrast"] or "") + leveled["level"]) if column else None
    found = _FUNCTION.fullmatch(code) or _POWER.fullmatch(code)
    if not found or not (column := _column(found["name"], source)):
        return None
    shape = found.groupdict()
    return Part(column, shape.get("function", ""), int(shape.get("power", 1))), None


def _column(code: str, source: pd.DataFrame) -> str | None:
    name = found["name"] if (found := _QUOTED.fullmatch(code)) else code.strip("`")
    return name if name in source.columns else None


def _quoted(name: str) -> str:
    return f"`{name.strip()}`"
