"""Where a driver's effect really differs between segments."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from reportgen.batch.jobs import Outcome

SURPRISE = 0.05  # chance, over all drivers, of calling equal segments different
MOST = 12


@dataclass(frozen=True)
class Difference:
    """Arrays are (segments,), for one `step` of a number or for a level against its reference."""

    effect: dict[str, Any]
    step: float
    names: list[str]
    values: np.ndarray
    margins: np.ndarray
    pooled: float
    differs: bool
    higher: list[str]
    lower: list[str]


def differences(outcomes: list[Outcome]) -> list[Difference]:
    """The weightiest drivers first. Cochran's Q judges each, and then each segment against the rest."""
    terms: dict[tuple, dict[str, dict]] = {}
    for outcome in outcomes:
        for effect in outcome.effects:
            if effect["margin"] > 0:
                terms.setdefault((effect["column"], effect["level"]), {})[outcome.name] = effect
    shared = [effects for effects in terms.values() if len(effects) > 1]
    shared.sort(key=lambda effects: -sum(effect["share"] for effect in effects.values()))
    return [_difference(effects, SURPRISE / len(shared)) for effects in shared[:MOST]]


def _difference(effects: dict[str, dict], surprise: float) -> Difference:
    names = sorted(effects, key=lambda name: -effects[name]["value"])
    step = sorted(effect["step"] for effect in effects.values())[len(effects) // 2]
    values, margins = (step * np.array([effects[name][key] for name in names]) for key in ("value", "margin"))
    # From the interval and not the standard error, so that a small segment's wider t counts.
    weights = (special.ndtri(0.975) / margins) ** 2
    pooled = float(np.average(values, weights=weights))
    differs = bool(special.chdtrc(len(names) - 1, weights @ (values - pooled) ** 2) < surprise)
    distances = (values - pooled) / np.sqrt(np.maximum(1 / weights - 1 / weights.sum(), 1e-300))
    apart = differs * (np.abs(distances) > -special.ndtri(SURPRISE / 2 / len(names))) * np.sign(distances)
    higher, lower = (
        [name for name, side in zip(names, apart, strict=True) if side == sign] for sign in (1, -1)
    )
    return Difference(effects[names[0]], step, names, values, margins, pooled, differs, higher, lower)
