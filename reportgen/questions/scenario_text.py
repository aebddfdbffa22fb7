"""Read a scenario such as `Move budget: TV+10, Newspaper-10 where region == North`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from reportgen.questions.scanner import Scanner, levels_of
from reportgen.table import Table

EXAMPLE = '"TV+10, Newspaper-10", "price+5%", "discount<=0.2" or "plan=annual where region == North"'
OPERATOR = r"<=|>=|==?|[-+*/]=?|[−×≤≥]"
SPELLINGS = {"==": "=", "−": "-", "×": "*", "≤": "<=", "≥": ">=", "+=": "+", "-=": "-", "*=": "*", "/=": "/"}
NAME_END = rf"\s*(?:{OPERATOR})"
JOIN = r"[,，;]|and\b"
VALUE_END = r"\s*(?:$|[，;]|,(?!\d{3}\b))|\s+(?:and|where|against)\b"  # the comma of 1,000 joins nothing


@dataclass(frozen=True)
class TypedScenario:
    text: str
    name: str | None
    changes: Mapping[str, Any]
    against: Mapping[str, Any]
    where: str | None


def parse_scenario(text: str, table: Table) -> TypedScenario:
    scanner, name = Scanner(text, table, "what_if", EXAMPLE), None
    if not any(re.match(rf"`|{re.escape(column)}{NAME_END}", scanner.rest, re.I) for column in table.columns):
        name = scanner.take(r'"[^"]*"\s*[:：]|[^:：=]+[:：]')[:-1].strip().strip('"') or None
    changes = _changes(scanner)
    against = _changes(scanner) if scanner.take(r"against\b") else {}
    where = scanner.expect(r".+", "a condition") if scanner.take(r"where\b") else None
    scanner.finish()
    return TypedScenario(text, name, changes, against, where)


def _changes(scanner: Scanner) -> dict[str, str]:
    changes: dict[str, str] = {}
    while not changes or scanner.take(JOIN):
        column = scanner.column(NAME_END)
        if column in changes:
            scanner.fail(f"{column!r} is changed twice")
        operator = scanner.expect(OPERATOR, "a change such as +10, -5%, *2, <=0.2 or =annual")
        value = scanner.value(levels_of(scanner.table, column), VALUE_END)
        changes[column] = SPELLINGS.get(operator, operator) + value
    return changes
