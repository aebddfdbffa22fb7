"""Read a condition such as `region != West and year >= 2024`. Nothing in it is ever evaluated.

A blank passes `!=` and `not in` and fails every other comparison, so a condition and its opposite share out
the rows between them.
"""

import operator
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from reportgen.errors import ReportgenError, nearest
from reportgen.explain.scenarios import YES_NO
from reportgen.questions.scanner import Scanner, levels_of
from reportgen.settings import Settings
from reportgen.spec.variables import BLANK, as_numbers
from reportgen.study.build import dropped_rows
from reportgen.table import Table, fold
from reportgen.table.table import assigned

EXAMPLE = '"region != West and year >= 2024", "size in (S, M)" or "price is not blank"'
OR, AND, NOT = r"or\b|\|\|?", r"and\b|&&?", r"not\b|!(?!=)|~"
SIGN = r"<=|>=|==|!=|<>|[<>=≤≥≠]"
SPELLINGS = {"=": "==", "<>": "!=", "≠": "!=", "≤": "<=", "≥": ">="}
SIGNS: dict[str, Callable[[Any, Any], Any]] = {
    "==": operator.eq,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
VALUE_END = r"\s*(?:$|[)&|])|\s+(?:and|or)\b"
ITEM_END = r"\s*(?:$|[,，)\]])"
NAME_END = rf"{VALUE_END}|\s*(?:{SIGN})|\s+(?:is|in|not|between)\b"
BLANK_WORDS = ("blank", "empty", "missing", "null", "na", "nan", "none", "", BLANK)
NUMBER = re.compile(
    r"([-+]?)[$€£¥₹]?((?:\d{1,3}(?:,\d{3})+|\d+)\.?\d*|\.\d+)(e[-+]?\d+)?\s*(%?)", re.IGNORECASE
)
# Only orders that cannot be misread. A year, quarter, month or day stands for all of its moments.
DATE = re.compile(
    r"[12]\d{3}(?:-?q[1-4]|[-/]\d\d?(?:[-/]\d\d?(?:[ t]\d\d?:\d\d(?::\d\d)?)?)?)?", re.IGNORECASE
)


def matching(table: Table, condition: str, option: str = "where") -> np.ndarray:
    """(rows,): whether each row meets the condition. At least one does."""
    parser = _Parser(condition, table, option, EXAMPLE)
    try:
        rows = parser.either()
    except RecursionError:
        parser.fail("it is nested too deeply")
    parser.finish()
    if not rows.any():
        raise ReportgenError(f"No row meets {condition!r} ({option}). Loosen the condition.")
    return rows


def narrowed(table: Table, settings: Settings) -> tuple[Table, Settings]:
    """The rows that `where` picks, and the settings for them."""
    if not settings.where or table.source.where == settings.where:
        return table, settings
    rows = matching(table, settings.where)
    if table.partitions:  # the sample is drawn again, from the wanted rows alone
        part = replace(table.partitions, select=picker(table, settings.where)).sample(
            settings, float(rows.mean())
        )
    else:
        part = take_rows(table, np.flatnonzero(rows))
    outside = (table.source.rows_streamed or len(table.rows)) - len(part.rows)
    source = replace(
        part.source,
        where=settings.where,
        rows_outside=part.source.rows_outside if table.partitions else outside,
    )
    return replace(part, source=source), settings_for(part, table, settings)


def picker(sample: Table, condition: str) -> Callable[[Table], Table]:
    """What picks the rows of each piece of a streamed table."""
    levels = {name: cells.cat.categories for name, cells in sample.frame.items() if cells.dtype == "category"}
    return partial(_picked, condition, levels)


def _picked(condition: str, levels: dict[str, pd.Index], piece: Table) -> Table:
    """A piece may lack a level that the condition names, or have no row that meets it."""
    known = {
        n: piece.frame[n].cat.set_categories(own.union(piece.frame[n].cat.categories))
        for n, own in levels.items()
    }
    parser = _Parser(condition, replace(piece, frame=assigned(piece.frame, known)), "where", EXAMPLE)
    return take_rows(piece, np.flatnonzero(parser.either()))


def take_rows(table: Table, positions: np.ndarray) -> Table:
    """They keep their numbers in the source."""
    frame, rows = table.frame.iloc[positions].reset_index(drop=True), table.rows[positions]
    members = set(rows) if any(column.strays for column in table.columns.values()) else set()
    columns = {}
    for name, column in table.columns.items():
        if column.kind == "text":
            frame[name] = frame[name].cat.remove_unused_categories()
        strays = {
            cell: own for cell, found in column.strays.items() if (own := [r for r in found if r in members])
        }
        units = None if column.cell_units is None else column.cell_units[positions]
        columns[name] = replace(column, blanks=int(frame[name].isna().sum()), strays=strays, cell_units=units)
    return Table(frame, rows, columns, table.source, table.skipped)


def settings_for(part: Table, whole: Table, settings: Settings) -> Settings:
    """Only the rows that a part has can be dropped from it."""
    dropped = whole.rows[dropped_rows(whole, settings.drop_rows)]
    return replace(settings, drop_rows=tuple(dropped[dropped.isin(part.rows)].tolist()))


def spelled(column: str, sign: str, level: str) -> str:
    """A comparison as `matching` reads it back."""
    name = column if re.fullmatch(r"\w+( \w+)*", column) else f"`{column}`"
    value = level if re.fullmatch(r"\w+", level) else '"' + level.replace('"', '""') + '"'
    return f"{name} {sign} {value}"


class _Parser(Scanner):
    """Recursive descent, loosest binding first: or, and, not."""

    def either(self) -> np.ndarray:
        rows = self.both()
        while self.take(OR):
            rows = rows | self.both()
        return rows

    def both(self) -> np.ndarray:
        rows = self.single()
        while self.take(AND):
            rows = rows & self.single()
        return rows

    def single(self) -> np.ndarray:
        if (column := self.take_known(self.table.columns, NAME_END)) is not None:
            return self.test(column)
        if self.take(NOT):
            return ~self.single()
        if self.take(r"\("):
            rows = self.either()
            self.expect(r"\)", "')'")
            return rows
        if bound := self.take(r"[-+.]?\d[-\d.,/%]*(?=\s*[<>≤≥])"):  # as in 10 <= age < 20
            sign, column = (
                MIRRORED.get(self.sign()) or self.fail("a range needs < or >"),
                self.column(NAME_END),
            )
            rows = self.compare(column, sign, bound)
            return rows & self.test(column) if self.sees(SIGN) else rows
        return self.test(self.column(NAME_END))

    def test(self, column: str) -> np.ndarray:
        if self.table.columns[column].kind != "text" and self.sees(VALUE_END.replace(r"\s+", "")):
            return self.flag(column)
        is_said = bool(self.take(r"is\b"))
        is_negated = bool(self.take(r"not\b"))
        levels = levels_of(self.table, column)
        if self.take(r"in\b"):
            rows = self.among(column, levels)
        elif self.take(r"between\b"):
            rows = self.compare(column, ">=", self.value(levels, VALUE_END))
            self.expect(AND, "'and'")
            rows = rows & self.compare(column, "<=", self.value(levels, VALUE_END))
        else:
            sign = "==" if is_said else self.sign()
            is_negated, sign = is_negated != (sign == "!="), sign.replace("!", "=")
            other = None if levels else self.take_known(self.table.columns, VALUE_END)
            rows = (
                self.compare(column, sign, self.value(levels, VALUE_END))
                if other is None
                else self.compare_columns(column, sign, other)
            )
        return rows != is_negated

    def sign(self) -> str:
        sign = self.expect(SIGN, "a comparison such as == or >=")
        return SPELLINGS.get(sign, sign)

    def flag(self, column: str) -> np.ndarray:
        cells = self.table.frame[column]
        if cells.dtype.kind == "M" or not cells.dropna().isin([0, 1]).all():
            self.fail(f"{column!r} is not a yes or no, so it needs a comparison")
        return as_numbers(cells) == 1

    def among(self, column: str, levels: list[str]) -> np.ndarray:
        self.expect(r"[(\[]", "a list in brackets")
        rows = self.compare(column, "==", self.value(levels, ITEM_END))
        while self.take("[,，]"):
            rows = rows | self.compare(column, "==", self.value(levels, ITEM_END))
        self.expect(r"[)\]]", "')'")
        return rows

    def compare_columns(self, column: str, sign: str, other: str) -> np.ndarray:
        kinds = {self.table.columns[name].kind for name in (column, other)}
        if len(kinds) > 1:
            self.fail(f"{column!r} and {other!r} hold different kinds of value")
        return SIGNS[sign](self.table.frame[column], self.table.frame[other]).to_numpy(bool, na_value=False)

    def compare(self, column: str, sign: str, value: str) -> np.ndarray:
        cells, kind = self.table.frame[column], self.table.columns[column].kind
        levels = levels_of(self.table, column)
        named = [value] if value in levels else [level for level in levels if fold(level) == fold(value)]
        if sign == "==" and named:
            return cells.isin(named).to_numpy()
        if sign == "==" and fold(value) in BLANK_WORDS:
            return cells.isna().to_numpy()
        if kind == "date":
            period = self.period(column, value)
            first, last = (cells >= period.start_time).to_numpy(), (cells <= period.end_time).to_numpy()
            known = cells.notna().to_numpy()
            return {"==": first & last, ">=": first, "<=": last, "<": known & ~first, ">": known & ~last}[
                sign
            ]
        if kind != "text":
            return SIGNS[sign](as_numbers(cells), self.number(column, value))
        if sign == "==":
            offer = "" if self.table.columns[column].is_personal else nearest(value, levels)
            raise ReportgenError(f"{column!r} has no level {value!r} ({self.option}). {offer}".strip())
        numbers = pd.to_numeric(pd.Series(levels, dtype=object), errors="coerce").to_numpy(float)
        if np.isnan(numbers).any():
            self.fail(f"{column!r} holds text, which takes ==, != or in, and not {sign}")
        return SIGNS[sign](np.append(numbers, np.nan)[cells.cat.codes], self.number(column, value))

    def number(self, column: str, value: str) -> float:
        own = self.table.columns[column]
        if fold(value) in YES_NO:
            return float(YES_NO[fold(value)])
        if own.kind == "boolean":
            self.fail(f"{column!r} holds yes or no, and not {value!r}")
        if not (found := NUMBER.fullmatch(value.replace("−", "-"))):
            self.fail(f"{column!r} holds numbers, and {value!r} is not one")
        number = float(found[1] + found[2].replace(",", "") + (found[3] or ""))
        return number / 100 if found[4] and own.unit != "%" else number

    def period(self, column: str, value: str) -> pd.Period:
        with suppress(ValueError):
            if DATE.fullmatch(value):
                return pd.Period(value.upper().replace("/", "-"))
        return self.fail(f"{column!r} holds dates such as 2024-03-31, 2024-03 or 2024, and not {value!r}")
