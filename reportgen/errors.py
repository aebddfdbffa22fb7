"""The one error that bad input causes."""

from collections.abc import Iterable
from difflib import get_close_matches


class ReportgenError(Exception):
    """Bad input or usage. The message names the cause and the way out."""


def nearest(name: str, known: Iterable[str]) -> str:
    """A sentence that offers the likeliest names for a mistyped one."""
    folded = {candidate.casefold(): candidate for candidate in known}
    close = get_close_matches(name.casefold(), folded, n=3, cutoff=0.6)
    if close:
        return "Did you mean " + " or ".join(repr(folded[match]) for match in close) + "?"
    names = [repr(candidate) for candidate in folded.values()]
    return "Choose from " + ", ".join(names[:12]) + (", ..." if len(names) > 12 else ".")
