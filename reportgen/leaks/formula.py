"""A formula over columns: its value on any rows, and its spelling as a person would write it."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.leaks.columns import as_numbers, stored

Monomial = tuple[tuple[str, int], ...]  # columns with their powers; () is the number 1
Term = tuple[float, Monomial]
Sum = tuple[Term, ...]
Lookup = Callable[[str], np.ndarray]
Pieces = list[str | tuple[str]]  # text, and column names wrapped in a tuple

POWERS = {1: "", 2: "²", 3: "³"}


@dataclass(frozen=True)
class Formula:
    """`scale` times a product of sums, each to a whole power."""

    scale: float
    factors: tuple[tuple[Sum, int], ...]
    blank_is_zero: bool = False  # as in a spreadsheet's SUM

    @classmethod
    def sum(cls, terms: Iterable[Term], blank_is_zero: bool = False) -> "Formula":
        return cls(1.0, ((tuple(term for term in terms if term[0]), 1),), blank_is_zero)

    @property
    def columns(self) -> list[str]:
        monomials = (monomial for terms, _ in self.factors for _, monomial in terms)
        return list(dict.fromkeys(name for monomial in monomials for name, _ in monomial))

    @property
    def how(self) -> str:
        (terms, power), *others = self.factors
        if not others and power == 1 and all(not m or m == ((m[0][0], 1),) for _, m in terms):
            return "sum"
        return "product" if all(len(terms) == 1 for terms, _ in self.factors) else "mixed"

    def evaluate(self, column: Lookup) -> np.ndarray:
        read = (lambda name: np.nan_to_num(column(name))) if self.blank_is_zero else column
        result = np.asarray(self.scale)
        for terms, power in self.factors:
            result = result * add_up(terms, read) ** power
        return np.where(np.isfinite(result), result, np.nan)

    def __call__(self, frame: pd.DataFrame) -> np.ndarray:
        with np.errstate(all="ignore"):
            return self.evaluate(lambda name: as_numbers(stored(frame[name])))

    def tokens(self, subject: str) -> list[str]:
        """`subject = …`, with text at the even places and column names at the odd ones."""
        tokens = [""]
        for piece in [(subject,), " = ", *_spell_product(self.scale, self.factors)]:
            if isinstance(piece, tuple):
                tokens += [piece[0], ""]
            else:
                tokens[-1] += piece
        return tokens if tokens[-1] else tokens[:-1]


def multiply_out(monomial: Monomial, column: Lookup) -> np.ndarray:
    result = np.asarray(1.0)
    for name, power in monomial:
        result = result * column(name) ** power
    return result


def add_up(terms: Sum, column: Lookup) -> np.ndarray:
    return np.asarray(sum(weight * multiply_out(monomial, column) for weight, monomial in terms))


def times(monomial: Monomial, other: Monomial, power: int = 1) -> Monomial:
    powers = dict(monomial)
    for name, own in other:
        powers[name] = powers.get(name, 0) + power * own
    return tuple(sorted(item for item in powers.items() if item[1]))


def tidy(value: float, allowance: float, fractions: bool = True) -> float:
    """The number with the fewest digits within the allowance; with `fractions`, 1/3 and 1/12 count too."""
    if abs(value) <= allowance:
        return 0.0
    for digits in range(10):
        options = [float(f"{value:.{digits}e}")]
        if fractions and abs(value) < 1 and digits < 3:
            options.append(1 / float(f"{1 / value:.{digits}e}"))
        for option in options:
            if abs(option - value) <= allowance:
                return option
    return float(value)


def roundest_between(below: float, above: float) -> float:
    return tidy((below + above) / 2, (above - below) / 2 * 1.000001, fractions=False)


def _spell_number(value: float) -> str:
    return np.format_float_positional(value, precision=6, fractional=False, trim="-")


def _spell_product(scale: float, factors: Iterable[tuple[Sum, int]]) -> Pieces:
    parts: list[tuple[Pieces, int, bool]] = []  # spelling, power, and whether it needs brackets
    for terms, power in factors:
        common, weight = _common_factor(terms), abs(terms[0][0])
        if len(terms) == 1 or all(np.isclose(abs(own), weight, rtol=1e-9, atol=0) for own, _ in terms):
            weight = terms[0][0] if len(terms) == 1 else weight
            scale, terms = scale * weight**power, tuple((own / weight, monomial) for own, monomial in terms)
        parts += [([(name,)], own * power, False) for name, own in common]
        if len(terms) > 1:
            parts.append(
                (_spell_sum([(own, times(monomial, common, -1)) for own, monomial in terms]), power, True)
            )
    if scale == 1 and len(parts) == 1 and parts[0][1] == 1:
        return parts[0][0]
    size, above = abs(scale), any(power > 0 for _, power, _ in parts)
    # A rate reads best as 0.05 × price, but an average or a change of unit as a division.
    number, divisor = _spell_number(size), _spell_number(1 / size)
    is_rate = len(number) <= 4 and len(parts) == 1 and not parts[0][2]
    is_shorter = len(divisor.strip("0")) < len(number.lstrip("0.")) or (
        len(divisor.strip("0")) == 1 and not is_rate
    )
    divides = above and size < 1 and number != "1" and is_shorter
    pieces: Pieces = [] if above and (number == "1" or divides) else [number]
    for spelling, power, bracketed in sorted(parts, key=lambda part: part[1] < 0):
        pieces += [" ÷ " if power < 0 else " × "] if pieces else []
        pieces += ["(", *spelling, ")"] if bracketed else spelling
        pieces.append(POWERS.get(abs(power), f"^{abs(power)}"))
    return ["−" if scale < 0 else "", *pieces, f" ÷ {divisor}" if divides else ""]


def _common_factor(terms: Sum) -> Monomial:
    return tuple(factor for factor in terms[0][1] if all(factor in monomial for _, monomial in terms))


def _spell_sum(terms: list[Term]) -> Pieces:
    """Terms that share a factor are bracketed together, and what is added comes before what is taken."""
    groups: list[Sum] = []
    while terms:
        shared = Counter(factor for _, monomial in terms for factor in monomial).most_common(1)
        sharing = [term for term in terms if shared and shared[0][1] > 1 and shared[0][0] in term[1]]
        groups.append(tuple(sorted(sharing, key=lambda term: (term[0] < 0, len(term[1]))) or terms[:1]))
        terms = [term for term in terms if term not in groups[-1]]
    pieces: Pieces = []
    adds = any(weight > 0 and monomial for (weight, monomial), *_ in groups)

    def place(group: Sum) -> tuple[bool, bool]:
        weight, monomial = group[0]
        leads = weight in (1, 100) and len(groups) == 2  # as in 1 + rate
        return (not monomial and (weight < 0 or (adds and not leads)), weight < 0)

    for group in sorted(groups, key=place):
        sign, size = (-1 if group[0][0] < 0 else 1), abs(group[0][0])
        pieces.append((" − " if sign < 0 else " + ") if pieces else ("−" if sign < 0 else ""))
        pieces += _spell_product(size, [(tuple((sign * own / size, monomial) for own, monomial in group), 1)])
    return pieces
