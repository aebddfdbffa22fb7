"""Read a formula such as `log(price) ~ . + age^2 + bmi:smoker`. Nothing in it is ever evaluated."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import product
from typing import NoReturn

from reportgen.errors import ReportgenError
from reportgen.spec.seasons import CYCLES, is_window
from reportgen.spec.terms import COMPARISONS, FUNCTIONS, Part, Term
from reportgen.spec.transforms import LEARNERS
from reportgen.table import Table

NUMBER = re.compile(r"(\d+\.?\d*|\.\d+)(e[+-]?\d+)?")
MAX_DEGREE = 10
MAX_TERMS = 2_000  # the fit costs the cube of this, and no reader takes in more
SCALES = ("", "log", "log1p", "sqrt")
SHAPES = (*FUNCTIONS, *sorted(set(LEARNERS) - {"", "blank", "drift", "season"}))


@dataclass
class Formula:
    target: Part | None = None
    terms: list[Term] = field(default_factory=list)
    removed: list[Term] = field(default_factory=list)
    categorical: list[str] = field(default_factory=list)
    absorbed: list[str] = field(default_factory=list)
    has_dot: bool = False  # "." stands for the columns that would be chosen automatically
    intercept: bool = True


def parse_formula(text: str, table: Table) -> Formula:
    try:
        return _Parser(text, table).parse()
    except RecursionError:
        raise ReportgenError("The formula has too many nested brackets. Write its terms out.") from None


def _tokens(text: str, table: Table) -> list[str]:
    # The table's own names come first, longest first, so most names need no backticks.
    names = sorted(table.columns, key=len, reverse=True)
    known = "|".join(re.escape(name) for name in names)
    return re.findall(rf"(?:{known})(?![\w.])|`[^`]*`|\*\*|[<>=]=|\d[\d.]*e[+-]\d+|[\w.]+|\S", text)


def _cross(left: list[Term], right: list[Term]) -> list[Term]:
    if len(left) * len(right) > 10 * MAX_TERMS:
        raise ReportgenError(f"The formula has too many terms: the limit is {MAX_TERMS:,}.")
    return [tuple(dict.fromkeys(a + b)) for a, b in product(left, right)]


class _Parser:
    """Recursive descent, loosest binding first: + and -, then *, then :, then ^."""

    def __init__(self, text: str, table: Table) -> None:
        self.text, self.table = text, table
        self.tokens = _tokens(text, table)
        self.formula = Formula()

    def parse(self) -> Formula:
        if "~" in self.tokens and not self.take("~"):
            self.formula.target = self.single(self.power())
            if self.formula.target.function not in SCALES or self.formula.target.power != 1:
                self.fail("the target can stand plain or inside log(), log1p() or sqrt()")
            self.expect("~")
        sign = self.take("-", "+") or "+"
        while sign:
            self.summand(adds=sign == "+")
            sign = self.take("+", "-")
        if self.tokens:
            self.fail(f"{self.tokens[0]!r} is not expected there")
        return self.formula

    def summand(self, adds: bool) -> None:
        if constant := self.take("0", "1"):
            self.formula.intercept = adds == (constant == "1")
        elif adds and self.take("."):
            self.formula.has_dot = True
        elif adds and self.tokens[:2] == ["absorb", "("]:
            del self.tokens[:2]
            self.formula.absorbed.append(self.column())
            self.expect(")")
        else:
            (self.formula.terms if adds else self.formula.removed).extend(self.crossing())

    def crossing(self) -> list[Term]:
        terms = self.interaction()
        while self.take("*"):
            right = self.interaction()
            terms = terms + right + _cross(terms, right)
        return terms

    def interaction(self) -> list[Term]:
        terms = self.power()
        while self.take(":"):
            terms = _cross(terms, self.power())
        return terms

    def power(self) -> list[Term]:
        terms = self.atom()
        if not self.take("^", "**"):
            return terms
        exponent = self.exponent()
        if len(terms) == 1:
            return [(self.raised(self.single(terms), exponent),)]
        crossed = terms  # (a + b + c)^2 means every pair, as in R
        for _ in range(min(int(exponent), len(terms)) - 1):
            crossed = list({frozenset(term): term for term in crossed + _cross(crossed, terms)}.values())
        return crossed

    def atom(self) -> list[Term]:
        if self.take("("):
            terms = self.crossing()
            while self.take("+"):
                terms += self.crossing()
            self.expect(")")
            return terms
        if not self.tokens:
            self.fail("it ends too early")
        token = self.tokens.pop(0)
        if self.take("("):
            terms = self.call(token.removeprefix("np."))
            self.expect(")")
            return terms
        if token not in self.table.columns and not re.search(r"\w|`.+`", token):
            self.fail(f"{token!r} is not expected there")
        return [(Part(self.table.match(token) or self.table.find(token.strip("`"), "formula")),)]

    def call(self, function: str) -> list[Term]:
        calls: dict[str, Callable[[], list[Term]]] = {
            "I": self.arithmetic,
            "C": self.category,
            "poly": self.poly,
            "season": self.season,
            "drift": self.drift,
        }
        if function in calls:
            return calls[function]()
        if function == "absorb":
            self.fail("absorb() must stand alone, as in '+ absorb(store)'")
        if function not in SHAPES:
            self.fail(f"{function}() is not one of {', '.join([*SHAPES, *calls, 'absorb'])}")
        return [(Part(self.column(), function),)]

    def arithmetic(self) -> list[Term]:
        parts = [self.single(self.power())]
        if comparison := self.take(*COMPARISONS):
            return [(Part(self.plain(parts[0]), comparison, argument=self.number()),)]
        while operator := self.take("*", "/"):
            part = self.single(self.power())
            parts.append(part if operator == "*" else self.raised(part, -1))
        return [tuple(self.raised(part, parts.count(part)) for part in dict.fromkeys(parts))]

    def raised(self, part: Part, exponent: float) -> Part:
        if exponent != 1 and part.function not in ("", *FUNCTIONS):
            self.fail(f"{part.spell()} takes no power")
        return replace(part, power=part.power * exponent)

    def season(self) -> list[Term]:
        column = self.column()
        self.expect(",")
        if not (cycle := self.take(*CYCLES, *filter(is_window, self.tokens))):
            self.fail(f"a season is one of {', '.join(CYCLES)}, or some days of each year, as in dec15_dec24")
        return [(Part(column, "season", argument=cycle),)]

    def drift(self) -> list[Term]:
        group = self.column()
        self.expect(",")
        return [(Part(group, "drift", argument=self.column()),)]

    def category(self) -> list[Term]:
        self.formula.categorical.append(self.column())
        return [(Part(self.formula.categorical[-1]),)]

    def poly(self) -> list[Term]:
        column = self.column()
        self.expect(",")
        return [(Part(column, power=power),) for power in range(1, int(self.exponent()) + 1)]

    def column(self) -> str:
        return self.plain(self.single(self.atom()))

    def plain(self, part: Part) -> str:
        if not part.is_plain:
            self.fail("a function takes one plain column")
        return part.column

    def single(self, terms: list[Term]) -> Part:
        if len(terms) != 1 or len(terms[0]) != 1:
            self.fail("one column is expected where several stand")
        return terms[0][0]

    def exponent(self) -> float:
        if not 0 < abs(exponent := self.number()) <= MAX_DEGREE:
            self.fail(f"a power must be a number up to {MAX_DEGREE}")
        return exponent

    def number(self) -> float:
        sign = -1 if self.take("-") else 1
        if not self.tokens or not NUMBER.fullmatch(self.tokens[0]):
            self.fail("a number is missing" + (f" before {self.tokens[0]!r}" if self.tokens else ""))
        return sign * float(self.tokens.pop(0))

    def take(self, *wanted: str) -> str:
        return self.tokens.pop(0) if self.tokens and self.tokens[0] in wanted else ""

    def expect(self, wanted: str) -> None:
        if not self.take(wanted):
            self.fail(f"{wanted!r} is missing" + (f" before {self.tokens[0]!r}" if self.tokens else ""))

    def fail(self, reason: str) -> NoReturn:
        raise ReportgenError(
            f"Cannot read the formula {self.text!r}: {reason}. It may hold columns, + - * : ^ and a few "
            "functions, as in 'log(price) ~ . + age^2 + bmi:smoker'."
        )
