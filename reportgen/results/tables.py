"""The analyst's tables, cut down to the lines that a reader needs."""

from collections import Counter
from dataclasses import dataclass
from itertools import groupby

from reportgen.results.records import Coefficient, JointTest, ModelRecord, Results

LISTED_LEVELS = 12  # a category with more gets one line; the JSON and the workbook keep every level
LISTED_COLUMNS = 40  # in a wider table, plain drivers and unlisted columns are named together
PLAIN_LINES = 120  # a longer table is set as text, and that of the plain fit shows the leading drivers only
EQUATION_TERMS = 30  # a longer equation only repeats its table
PLAIN_REASONS = ("number", "listed", "not_listed")


@dataclass(frozen=True)
class TermLine:
    """One coefficient, or a term whose `pieces` mean little one by one."""

    column: str | None
    coefficient: Coefficient | None
    pieces: int
    vif: float | None
    is_smooth: bool = False
    df: float | None = None
    p_value: float | None = None


@dataclass(frozen=True)
class Tables:
    terms: list[TermLine]
    plain_terms: list[TermLine]  # empty if the plain fit is the model itself
    plain_omitted: int  # further lines, which only the JSON has
    has_equation: bool  # the table's lines are the whole model
    joint_tests: list[JointTest]  # of the terms whose line does not show it
    usual_columns: list[str]
    not_kept: dict[str, int]  # how many edits of each kind were tried in vain
    most_table_lines: int = PLAIN_LINES


def tables_of(results: Results) -> Tables:
    columns, plain, terms = results.data.columns, results.plain, term_lines(results.model)
    is_wide = len(columns) > LISTED_COLUMNS
    usual = [c.name for c in columns if is_wide and c.reason_code in PLAIN_REASONS and not c.strays]
    listed = {line.column for line in terms if line.coefficient}
    steps = results.refinement.steps if results.refinement else []
    lines = term_lines(plain.model) if plain and not _is_same(plain.model, results.model) else []
    leading = {None, *[name for driver in results.drivers for name in driver.columns][:LISTED_COLUMNS]}
    shown = [line for line in lines if line.column in leading or len(lines) <= PLAIN_LINES]
    return Tables(
        terms=terms,
        plain_terms=shown,
        plain_omitted=len(lines) - len(shown),
        has_equation=len(terms) <= EQUATION_TERMS and all(line.coefficient for line in terms),
        joint_tests=[t for t in results.model.joint_tests if t.p_value is not None and t.column in listed],
        usual_columns=usual,
        not_kept=dict(Counter(step.kind for step in steps if not step.kept)),
    )


def term_lines(model: ModelRecord) -> list[TermLine]:
    tests, lines = {test.column: test for test in model.joint_tests}, []

    def folded(column: str | None, pieces: int, is_smooth: bool = False) -> TermLine:
        test = tests.get(str(column))
        return TermLine(
            column,
            None,
            pieces,
            model.vif.get(str(column)),
            is_smooth,
            *(test.df, test.p_value) if test else (),
        )

    for column, members in groupby(model.coefficients, lambda c: c.column):
        own = list(members)
        is_smooth = any(c.is_penalized for c in own)
        if is_smooth or len(own) > LISTED_LEVELS:
            lines.append(folded(column, len(own), is_smooth))
        else:
            lines += [TermLine(column, c, 1, model.vif.get(str(column))) for c in own]
    return lines + [folded(name, levels) for name, levels in model.absorbed.items()]


def _is_same(first: ModelRecord, second: ModelRecord) -> bool:
    def figures(model: ModelRecord) -> list[tuple[str, str]]:
        return [(c.term, f"{c.estimate:.6g}") for c in model.coefficients]

    return figures(first) == figures(second)
