"""The parts of a sum's parts. Left in the table, they would stand in for the part that was taken out."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from reportgen.leaks.arithmetic import Proposals
from reportgen.leaks.columns import Columns
from reportgen.leaks.identities import find_formula
from reportgen.leaks.leak import Leak
from reportgen.leaks.measures import FEWEST_ROWS, spread


def find_inner_parts(
    columns: Columns, total: Leak, names: Sequence[str], known: Collection[str]
) -> Iterator[Leak]:
    """Each exact sum that ties a part of `total` to `names`, at any depth, and so each subtotal too."""
    left = [name for name in names if columns.is_number(name)]
    parts = [name for name in total.suspects if columns.is_number(name)]
    waiting = list(parts)
    while waiting and left:
        part = waiting.pop()
        # A subtotal shows only beside the other parts, but those may also add up among themselves.
        leak = _sum_for(columns, part, left + parts, [*known, *parts])
        if leak and not leak.suspects:
            leak = _sum_for(columns, part, left, known)
        if leak and leak.suspects:
            strength = "close" if total.strength == "close" else leak.strength
            yield replace(
                leak, strength=strength, explained=None, facts=leak.facts | {"part": part}, rebuilt=None
            )
            left = [name for name in left if name not in leak.suspects]
            parts += leak.suspects
            waiting += [part, *leak.suspects]


def _sum_for(columns: Columns, part: str, names: Sequence[str], known: Collection[str]) -> Leak | None:
    inner = columns.about(part, names)
    if len(inner.sampled) < FEWEST_ROWS or not spread(inner.sample[part]):
        return None
    leak = find_formula(inner, Proposals(inner, inner.names).sums(), inner.names, known)
    return leak if leak and leak.facts["exact"] else None
