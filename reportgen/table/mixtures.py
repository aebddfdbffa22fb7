"""What to make of the units that one column's cells carry."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from reportgen.table.conversion import common_base, dimension
from reportgen.table.text import few
from reportgen.table.units import is_currency, is_scale, is_unit, unit_key

_MOST_UNKNOWN = 3  # more different words than this are streets or codes, not units


@dataclass(frozen=True)
class Mixture:
    unit: str | None  # "" once magnitudes are multiplied out
    factors: dict[str, float]  # for each unit that is read; a cell in any other is a stray
    is_converted: bool = False
    kept_apart: dict[str, str] = field(default_factory=dict)  # unit as written -> the row's unit
    clashing: tuple[str, ...] = ()  # these measure one thing, by a factor that is not certain


def settle_units(rows: Counter[str], variety: Counter[str], bare_is_scaled: bool) -> Mixture:
    """`rows` and `variety` count each unit's cells and its different cells. "" is a bare number.

    `bare_is_scaled` says that the header gives bare numbers a magnitude of their own.
    """
    ranked = [unit for unit, _ in rows.most_common()] or [""]
    usual = ranked[0] or next(filter(is_currency, ranked), "")
    alike = {"", *(unit for unit in ranked if unit_key(unit) == unit_key(usual))}
    single = Mixture(usual or None, dict.fromkeys(alike, 1.0))
    known = [unit for unit in ranked if unit and is_unit(unit)]
    # An unknown word is a unit if several numbers carry it. In "1 Low", "2 High" it is a label.
    words = [unit for unit in ranked if len(unit) > 2 or not unit.isascii()]  # 7a and 6mt are codes
    unknown = [word for word in words if usual and word not in known and variety[word] >= 3]
    named = known + (unknown if len(unknown) <= _MOST_UNKNOWN else [])
    bare, with_unit = rows[""], sum(rows[unit] for unit in named)
    if not named or 2 * (bare + with_unit) <= rows.total():
        return single
    is_several = len(set(map(unit_key, named))) > 1

    if is_several or (bare and any(map(is_scale, known))):
        found = common_base(known + [""] * bool(bare)) if named == known else None
        if found and not (bare and bare_is_scaled):
            return Mixture(*found, is_converted=True)
    if is_several and few(bare, with_unit) and (apart := _by_dimension(named)):
        return apart
    bare_clash = is_scale(usual) and bare if usual else not few(with_unit, bare)
    if len(set(map(unit_key, known))) > 1 or bare_clash:
        spelling = {unit_key(unit): unit for unit in reversed(ranked) if not unit or unit in known}
        return Mixture(None, {}, clashing=tuple(unit for unit in ranked if unit in spelling.values()))
    return single


def _by_dimension(units: list[str]) -> Mixture | None:
    """Amounts of different things, such as kg beside l, each in one unit."""
    groups: dict[str | None, list[str]] = defaultdict(list)
    for unit in units:
        groups[dimension(unit)].append(unit)
    if None in groups or len(groups) < 2:
        return None
    factors = {"": 1.0}
    kept: dict[str, str] = {}
    for group in groups.values():
        is_one = len(set(map(unit_key, group))) == 1
        found = (group[0], dict.fromkeys(group, 1.0)) if is_one else common_base(group)
        if not found:
            return None
        factors |= found[1]
        kept |= dict.fromkeys(group, found[0])
    return Mixture(None, factors, is_converted=True, kept_apart=kept)
