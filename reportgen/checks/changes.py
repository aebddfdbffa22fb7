"""Whether another fit changes what the report says about a driver."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from itertools import islice
from typing import Any

from reportgen.explain import Driver, Effect, Effects

LEADING = 0.05  # share of the explained variation from which a driver is a conclusion of the report
# An effect that moves by a quarter, and by two standard errors, is a changed conclusion.
MOVED_SHARE, MOVED_ERRORS = 0.25, 2.0
COMMON_LEVEL = 0.02  # share of rows; the effect of a rarer level is no conclusion of the report
WATCHED = 30  # drivers whose effects are compared


def overturned(drivers: Iterable[Driver], other: Effects) -> Iterator[dict[str, Any]]:
    """Those of the drivers whose effect the other fit changes."""
    return filter(None, (_change(driver, other) for driver in islice(drivers, WATCHED)))


def _change(driver: Driver, other: Effects) -> dict[str, Any] | None:
    """The driver's effect that moves most, before and after, if one moves enough to matter."""
    name = driver.columns[0]
    if name not in other.fit.columns or driver.form == "time" or name in other.fit.spec.absorbed:
        return None
    # A driver that was hidden, and comes out as a leading one, counts too.
    is_minor = driver.share < LEADING and other.fit.gain(other.fit.slots_of(name)) < LEADING / 2
    if is_minor and name != other.study.focus:
        return None
    after = {_key(effect): effect for effect in other.of(name)}
    pairs = [(old, after[_key(old)]) for old in driver.effects if _key(old) in after]
    old, new = max(pairs, key=lambda pair: _moved(*pair), default=(None, None))
    if not (old and new and _moved(old, new)):
        return None
    return {"column": name, "before": asdict(old), "after": asdict(new)}


def _key(effect: Effect) -> tuple:
    return effect.change, effect.level, effect.reference, effect.step


def _moved(old: Effect, new: Effect) -> float:
    a, b = old.estimate, new.estimate
    gap = abs(a.value - b.value)
    is_large = gap >= MOVED_SHARE * max(abs(a.value), abs(b.value))
    is_beyond_chance = gap >= MOVED_ERRORS * min(a.std_error, b.std_error)
    is_common = old.rows is None or old.rows >= COMMON_LEVEL
    return gap if is_large and is_beyond_chance and is_common and (a.is_clear or b.is_clear) else 0
