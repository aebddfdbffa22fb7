"""Which units measure the same thing, and the factors between them that are certain."""

import re
from collections.abc import Collection

import numpy as np

from reportgen.table.units import is_currency, is_unit, unit_key

_MAGNITUDES = {
    "k thousand 千": 1e3,
    "万": 1e4,
    "lakh": 1e5,
    "m mn mio million 百万": 1e6,
    "crore 千万": 1e7,
    "亿": 1e8,
    "b bn billion": 1e9,
    "万亿": 1e12,
}
# A column of several units is read in their base, whatever its values, so that new rows agree with it.
_BASES: dict[str, dict[str, float]] = {
    "kg": {
        "mg": 1e-6,
        "g gram 克": 1e-3,
        "kg kilo kilogram 千克 公斤": 1,
        "tonne 吨": 1e3,
        "oz": 0.028349523125,
        "lb": 0.45359237,
    },
    "m": {
        "mm": 1e-3,
        "cm 厘米": 1e-2,
        "m meter metre 米": 1,
        "km kilometer kilometre 公里": 1e3,
        "in inch inches": 0.0254,
        "ft feet": 0.3048,
        "yd": 0.9144,
        "mi mile": 1609.344,
    },
    "m2": {"m2 sqm 平 平米 平方米": 1, "ha": 1e4, "km2": 1e6, "ft2 sqft": 0.09290304, "acre": 4046.8564224},
    "l": {"ml cc": 1e-3, "l litre liter 升": 1, "m3": 1e3},
    "h": {
        "ms": 1 / 3_600_000,
        "s sec second 秒": 1 / 3600,
        "m min minute 分钟": 1 / 60,
        "h hr hour 小时": 1,
        "day 天": 24,
        "week": 168,
    },
    "years": {"month": 1 / 12, "yr year": 1},
    "kWh": {"wh": 1e-3, "kwh": 1, "mwh": 1e3, "gwh": 1e6},
    "": _MAGNITUDES,
}
_SIZES = {
    base: {word: size for words, size in sizes.items() for word in words.split()}
    for base, sizes in _BASES.items()
}
_RATIOS = {"kmpl": "km/l", "mpg": "mi/l", "kph": "km/h", "mph": "mi/h"}
_CHINESE_MAGNITUDE = re.compile(r"(万亿|[百千]?万|[千亿])?(元|美元|人|个|件)")


def _sizes(unit: str) -> dict[str, float]:
    """How much one `unit` is in each base that it may belong to: an m is a metre, a minute or a million."""
    first, _, last = unit.partition(" ")
    if found := _CHINESE_MAGNITUDE.fullmatch(unit):
        return {found[2]: _SIZES[""].get(found[1], 1)}
    if is_currency(first):
        magnitude = _sizes(last).get("")
        return {first: magnitude} if magnitude else {}
    if unit in ("", "M"):
        return {"": 1e6 if unit else 1}
    word = unit_key(unit)
    return {base: sizes[word] for base, sizes in _SIZES.items() if word in sizes}


def common_base(units: Collection[str]) -> tuple[str, dict[str, float]] | None:
    """The one unit that all of these convert to, and the factor of each. "" is a bare number."""
    sizes = {unit: _sizes(unit) for unit in units if unit}
    bases = set.intersection(*map(set, sizes.values())) if sizes else set()
    if "" in units:
        # A bare number may be a count or money. Beside it alone, 5m may be metres and 12B a flat.
        bases = {base for base in bases if not base or base not in _SIZES}
        if set(sizes) <= {"m", "b", "B"}:
            return None
    if len(bases) != 1:
        return None
    base = bases.pop()
    return base, {"": 1.0} | {unit: size[base] for unit, size in sizes.items()}


def factor_between(unit: str, wanted: str) -> float | None:
    if unit_key(unit) == unit_key(wanted):
        return 1.0
    have, want = _sizes(unit), _sizes(wanted)
    return next((have[base] / want[base] for base in have if base in want), None)


def dimension(unit: str) -> str | None:
    """What a unit measures, or None if that is open. A word that is no known unit counts its own thing."""
    if not is_unit(unit):
        return unit_key(unit)
    parts = [next(iter(_sizes(part)), "") for part in _RATIOS.get(unit_key(unit), unit).split("/")]
    return "/".join(parts).replace("years", "h") if all(part and part in _SIZES for part in parts) else None


def scaled(values: np.ndarray, factors: np.ndarray | float) -> np.ndarray:
    """The product, in which 4.35K is 4350 and not a hair less."""
    with np.errstate(invalid="ignore", over="ignore"):
        product = values * factors
        whole = np.rint(product)
        return np.where(np.abs(product - whole) <= 1e-15 * np.abs(whole), whole, product)
