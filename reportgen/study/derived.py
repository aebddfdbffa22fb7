"""Columns that are made from others before any model sees them. A saved model makes them again."""

import hashlib
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from reportgen.spec.variables import as_levels, glance
from reportgen.study.periods import part_numbers, unit_named
from reportgen.table import Column, Table, fold, split_items
from reportgen.table.table import assigned

COMMON_ITEM = 0.02  # share of rows, and never under five, that must list an item for it to get a flag
MOST_ITEMS = 20
GAP_UNITS = {"years": 365.25, "days": 1.0, "h": 1 / 24, "min": 1 / 1440}


@dataclass(frozen=True)
class Derived:
    """A date from its parts, each cell's unit, an item's flag, a gap, a period, or a new name for a case."""

    name: str
    kind: Literal["date", "unit", "item", "gap", "period", "case", "pair", "pseudonym"]
    sources: tuple[str, ...]
    arguments: tuple[str, ...] = ()


def date_from(parts: Sequence[str]) -> Derived:
    return Derived("-".join(parts), "date", tuple(parts), tuple(unit_named(name) or "" for name in parts))


def pseudonyms(table: Table, spared: Sequence[str | None]) -> list[Derived]:
    """Each takes its source's place, so that no later stage can show who a row is about."""
    personal = [name for name, column in table.columns.items() if column.is_personal and name not in spared]
    return [pseudonym(table, name, name) for name in personal]


def pseudonym(table: Table, source: str, name: str) -> Derived:
    salt = hashlib.sha256(f"salt {table.source.checksum}".encode()).hexdigest()[:32]
    return Derived(name, "pseudonym", (source,), (salt,))


def hidden_in_cells(table: Table, names: Sequence[str]) -> list[Derived]:
    """The units and list items that these columns hold."""
    found = []
    for name in names:
        column = table.columns[name]
        if column.cell_units is not None:
            found.append(Derived(f"{name} unit", "unit", (name,)))
        if (separator := column.list_separator) and not column.is_personal:
            cells = table.frame[name].iloc[glance(np.arange(len(table.rows)))].dropna()
            counts = Counter(item for cell in cells for item in split_items(cell, separator))
            common = [i for i, n in counts.most_common(MOST_ITEMS) if n >= max(COMMON_ITEM * len(cells), 5)]
            found += [Derived(f"{name}: {item}", "item", (name,), (separator, item)) for item in common]
    return [derived for derived in found if derived.name not in table.columns]


def gaps_between_dates(table: Table, names: Sequence[str], time: str | None) -> list[Derived]:
    """A further date, as of birth or of delivery, tells by its distance from the row's own."""
    if time is None or table.columns[time].kind != "date":
        return []
    found = []
    for name in (name for name in names if table.columns[name].kind == "date"):
        days = ((table.frame[name] - table.frame[time]) / pd.Timedelta(days=1)).dropna()
        sources = (time, name) if len(days) and days.median() >= 0 else (name, time)
        usual = days.abs().quantile(0.75) if len(days) else 0
        unit = next((unit for unit, length in GAP_UNITS.items() if usual >= 3 * length), "min")
        found.append(Derived(" to ".join(sources), "gap", sources, (unit,)))
    return [derived for derived in found if derived.name not in table.columns]


def derive(table: Table, wanted: Sequence[Derived]) -> Table:
    """With each column whose sources the table has."""
    for derived in wanted:
        sources = [name for name in map(table.match, derived.sources) if name]
        if len(sources) == len(derived.sources):
            name, (cells, column) = (
                table.match(derived.name) or derived.name,
                MAKERS[derived.kind](table, sources, derived),
            )
            table = replace(
                table, frame=assigned(table.frame, {name: cells}), columns=table.columns | {name: column}
            )
    return table


def _date(table: Table, sources: list[str], derived: Derived) -> tuple[pd.Series, Column]:
    parts = {u: part_numbers(table.frame[n]) for u, n in zip(derived.arguments, sources, strict=True)}
    month = parts.get("month", 3 * parts.get("quarter", 1) - 2)
    fields = pd.DataFrame({"year": parts["year"], "month": month, "day": parts.get("day", 1)})
    dates = pd.to_datetime(fields, errors="coerce")
    if "week" in parts:
        dates += pd.to_timedelta(7 * (parts["week"] - 1), unit="D")
    period = next((unit for unit in ("month", "quarter", "week") if unit in parts), None)
    column = Column(derived.name, "date", int(dates.isna().sum()))
    return dates.astype("M8[us]"), replace(column, period=None if "day" in parts else period)


def _unit(table: Table, sources: list[str], derived: Derived) -> tuple[pd.Categorical, Column]:
    source = table.columns[sources[0]]
    units = source.cell_units if source.cell_units is not None else [source.unit] * len(table.rows)
    # A blank number has no unit, and already has a flag of its own.
    cells = pd.Series(units, dtype="category")
    return cells.fillna(cells.mode().get(0, np.nan)).array, Column(derived.name, "text")


def _item(table: Table, sources: list[str], derived: Derived) -> tuple[pd.Series, Column]:
    (separator, item), (codes, cells) = derived.arguments, as_levels(table.frame[sources[0]])
    holds = np.array([fold(item) in map(fold, split_items(cell, separator)) for cell in cells])
    return pd.Series(holds[codes], dtype="boolean"), Column(derived.name, "boolean")


def _gap(table: Table, sources: list[str], derived: Derived) -> tuple[pd.Series, Column]:
    (first, last), unit = (
        (pd.to_datetime(table.frame[name], errors="coerce") for name in sources),
        derived.arguments[0],
    )
    gaps = (last - first) / pd.Timedelta(days=GAP_UNITS[unit])
    return gaps, Column(derived.name, "number", int(gaps.isna().sum()), unit)


def _period(table: Table, sources: list[str], derived: Derived) -> tuple[pd.Series, Column]:
    source = table.columns[sources[0]]
    cells = table.frame[sources[0]]
    is_by_day = derived.arguments and cells.dtype.kind == "M"
    return cells.dt.normalize() if is_by_day else cells, Column(derived.name, source.kind, source.blanks)


def _case(table: Table, sources: list[str], derived: Derived) -> tuple[pd.Series, Column]:
    keys = pd.util.hash_pandas_object(table.frame[sources], index=False)
    return (keys % 2**48).astype(float), Column(derived.name, "number")


def _pair(table: Table, sources: list[str], derived: Derived) -> tuple[pd.Categorical, Column]:
    (first, outer), (second, inner) = (as_levels(table.frame[name]) for name in sources)
    cells, keys = pd.factorize(first * len(inner) + second, sort=True)
    merged, names = pd.factorize(
        pd.Index([f"{outer[k // len(inner)]} / {inner[k % len(inner)]}" for k in keys.tolist()], dtype=str)
    )
    is_personal = any(table.columns[name].is_personal for name in sources)
    is_blank = (first == len(outer) - 1) | (second == len(inner) - 1)
    return pd.Categorical.from_codes(
        np.where(is_blank, -1, merged[cells]), names
    ).remove_unused_categories(), Column(derived.name, "text", is_personal=is_personal)


def _pseudonym(table: Table, sources: list[str], derived: Derived) -> tuple[pd.Categorical, Column]:
    source, (codes, names) = table.columns[sources[0]], as_levels(table.frame[sources[0]])
    key = derived.arguments[0].encode()
    hashes = [hashlib.blake2b(fold(name).encode(), key=key, digest_size=6).hexdigest() for name in names[:-1]]
    merged, levels = pd.factorize(pd.Index(hashes, dtype=str), sort=True)
    cells = pd.Categorical.from_codes(np.append(merged, -1)[codes], "#" + levels)
    return cells, Column(derived.name, "text", source.blanks, label=source.label, is_personal=True)


MAKERS: dict[str, Callable] = {
    "date": _date,
    "unit": _unit,
    "item": _item,
    "gap": _gap,
    "period": _period,
    "case": _case,
    "pair": _pair,
    "pseudonym": _pseudonym,
}
