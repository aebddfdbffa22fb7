"""The model as a value, and a change to it."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from reportgen.spec.terms import COMPARISONS, Part, Term, columns_of, quoted, spell
from reportgen.spec.variables import View

FamilyName = Literal["gaussian", "binomial", "poisson"]
Scale = Literal["", "log", "log1p", "sqrt"]
EditKind = Literal[
    "scale", "group", "code", "number", "season", "trend",
    "clip", "log", "step", "curve", "power", "interaction",
]  # fmt: skip


@dataclass(frozen=True)
class ModelSpec:
    """Everything that is chosen about a model. With a study's rows, it decides the fit."""

    target: str
    terms: tuple[Term, ...]
    family: FamilyName = "gaussian"
    scale: Scale = ""  # the function of the target that is fitted
    intercept: bool = True
    categorical: frozenset[str] = frozenset()  # columns of numbers or dates that are read as levels
    absorbed: tuple[str, ...] = ()  # categories whose levels get an intercept each, and no term
    keeps_blanks: bool = False
    is_guarded: bool = False  # predictions stay within what the target can be

    @cached_property
    def columns(self) -> list[str]:
        return list(dict.fromkeys([*columns_of(self.terms), *self.absorbed]))

    def view(self, column: str) -> View:
        return "group" if column in self.absorbed else "category" if column in self.categorical else "own"

    def has_only_its_line(self, column: str) -> bool:
        return self._terms_by_column.get(column) == [(Part(column),)]

    @cached_property
    def _terms_by_column(self) -> dict[str, list[Term]]:
        found: dict[str, list[Term]] = {}
        for term in self.terms:
            for column in columns_of([term]):
                found.setdefault(column, []).append(term)
        return found

    def without(self, columns: Collection[str]) -> "ModelSpec":
        terms = tuple(term for term in self.terms if not any(part.needs_any(columns) for part in term))
        return replace(self, terms=terms, absorbed=tuple(n for n in self.absorbed if n not in columns))

    def formula(self, dot: "ModelSpec | None" = None) -> str:
        """Text that parses back to this model. `dot` is the model that "." stands for, if it may be used."""

        if dot and (dot.categorical - self.categorical) & set(columns_of(self.terms)):
            dot = None  # "." would take that column for a code

        def name(column: str) -> str:
            is_new = column in self.categorical and not (dot and column in dot.categorical)
            return f"C({quoted(column)})" if is_new else quoted(column)

        def written(term: Term) -> str:
            return ":".join(part.spell(name if part.is_plain else quoted) for part in term)

        given, own = dict.fromkeys(dot.terms if dot else ()), set(self.terms)
        replaced = replaced_columns(self.terms) | set(self.absorbed)
        added = [
            written(term)
            for term in self.terms
            if term not in given or term[0].column in replaced or written(term) != spell(term, quoted)
        ]
        added += [f"absorb({quoted(column)})" for column in self.absorbed]
        removed = [spell(t, quoted) for t in given if t not in own and t[0].column not in replaced]
        right = " + ".join(["."] * bool(dot) + added) or "1"
        target = Part(self.target, self.scale).spell(quoted)
        return " - ".join([f"{target} ~ {right}", *removed, *["1"] * (not self.intercept)])


def replaced_columns(terms: Collection[Term]) -> set[str]:
    """Beside ".", log(x) or spline(x) takes the place of x. A season or a threshold only adds to it."""
    alone = (term[0] for term in terms if len(term) == 1)
    return {part.column for part in alone if part.function not in ("", "season", *COMPARISONS)}


@dataclass(frozen=True)
class Edit:
    """One change to a spec. Refinement applies it, and a check offers it as a remedy."""

    kind: EditKind
    columns: tuple[str, ...] = ()
    added: tuple[Term, ...] = ()
    removed: tuple[Term, ...] = ()
    family: FamilyName = "gaussian"  # these two belong to an edit of the scale
    scale: Scale = ""

    def apply(self, spec: ModelSpec) -> ModelSpec:
        if self.kind == "scale":
            return replace(spec, family=self.family, scale=self.scale)
        if self.kind == "group":
            return replace(spec.without(self.columns), absorbed=(*spec.absorbed, *self.columns))
        if self.kind == "code":
            spec = replace(spec, categorical=spec.categorical | set(self.columns))
        elif self.kind == "number":
            spec = replace(spec, categorical=spec.categorical - set(self.columns))
        elif self.kind == "trend":  # a trend for each group is measured from the group's own level
            spec = replace(
                spec, absorbed=(*spec.absorbed, *(n for n in self.columns[1:] if n not in spec.columns))
            )
        # A new shape stands where the old one stood, so that the terms keep the table's order.
        terms = [new for term in spec.terms for new in (self.added if term in self.removed else [term])]
        return replace(spec, terms=tuple(dict.fromkeys([*terms, *self.added])))
