"""The changes that every segment is asked about, and where their effects really differ."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from scipy import special

from reportgen.batch.jobs import Outcome
from reportgen.questions.changes import Change, changes_to, is_price
from reportgen.settings import Settings
from reportgen.study.study import Columns
from reportgen.table import Table

SURPRISE = 0.05  # chance, over all drivers, of calling equal segments different
MOST = 12
COMPARED_LEVELS = 8  # a category with more would crowd out the other drivers


@dataclass(frozen=True)
class Difference:
    """Arrays are (segments,), from the highest effect to the lowest."""

    change: Change
    is_focus: bool
    names: list[str]
    values: np.ndarray
    low: np.ndarray
    high: np.ndarray
    pooled: float
    differs: bool
    higher: list[str]
    lower: list[str]


def common_changes(table: Table, settings: Settings, spared: Collection[str]) -> tuple[Change, ...]:
    """One step and one reference for each column, taken from the whole table."""
    references = {table.find(name, "reference"): level for name, level in settings.reference.items()}
    columns, focus = (
        Columns(table, np.arange(len(table.rows)), frozenset(), references),
        table.match(settings.focus or ""),
    )
    categories, found = table.find_all(settings.categorical, "categorical"), []
    for name, column in table.columns.items():
        if name not in spared and column.blanks < len(table.rows) and not column.is_personal:
            variable = columns.variable(name, "category" if name in categories else "own")
            if len(variable.levels) <= COMPARED_LEVELS * (2 if name == focus else 1):
                found += changes_to(variable, name == focus and is_price(name), name in references)
    return tuple(found)


def effects_by_change(outcomes: list[Outcome]) -> dict[Change, dict[str, dict]]:
    """Each report's effect, with the focus first and then the weightiest drivers."""
    found: dict[Change, dict[str, dict]] = {}
    for outcome in outcomes:
        for effect in outcome.effects:
            found.setdefault(Change(**effect["change"]), {})[outcome.name] = effect

    def weight(change: Change) -> tuple[bool, float, float]:
        own = found[change].values()
        return (
            any(e["is_focus"] for e in own),
            sum(e["share"] for e in own),
            abs(sum(e["value"] for e in own)),
        )

    return {change: found[change] for change in sorted(found, key=weight, reverse=True)}


def differences(outcomes: list[Outcome]) -> list[Difference]:
    """Cochran's Q judges each change, then each segment against the rest. The focus was not searched for."""
    measured = {
        change: {name: effect for name, effect in effects.items() if effect["high"] > effect["low"]}
        for change, effects in effects_by_change(outcomes).items()
    }
    shared = {change: effects for change, effects in measured.items() if len(effects) > 1}
    return [_difference(change, effects, len(shared)) for change, effects in list(shared.items())[:MOST]]


def _difference(change: Change, effects: dict[str, dict], tried: int) -> Difference:
    names = sorted(effects, key=lambda name: -effects[name]["value"])
    values, low, high = (np.array([effects[name][key] for name in names]) for key in ("value", "low", "high"))
    is_focus = effects[names[0]]["is_focus"]
    # From the interval and not the standard error, so that a small segment's wider t counts.
    weights = (2 * special.ndtri(0.975) / (high - low)) ** 2
    pooled = float(np.average(values, weights=weights))
    p_value = special.chdtrc(len(names) - 1, weights @ (values - pooled) ** 2)
    differs = bool(p_value * (1 if is_focus else tried) < SURPRISE)
    distances = (values - pooled) / np.sqrt(np.maximum(1 / weights - 1 / weights.sum(), 1e-300))
    apart = differs * (np.abs(distances) > -special.ndtri(SURPRISE / 2 / len(names))) * np.sign(distances)
    higher, lower = (
        [name for name, side in zip(names, apart, strict=True) if side == sign] for sign in (1, -1)
    )
    return Difference(change, is_focus, names, values, low, high, pooled, differs, higher, lower)
