"""Run the stages in order: design, fit, leak search, checks, other models."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache, cached_property

from threadpoolctl import ThreadpoolController

from reportgen.alternatives import Chosen, Comparison, choose, compare
from reportgen.checks import Evidence, is_ignored, run_checks
from reportgen.design import Design, build_design
from reportgen.findings import Finding, Verdict, verdict_of, worst_first
from reportgen.fit import Fit, fit_ols
from reportgen.leaks import Leak, find_leaks
from reportgen.settings import Settings
from reportgen.table import Table


@dataclass(frozen=True)
class Analysis:
    evidence: Evidence
    findings: list[Finding]  # the worst first
    comparison: Comparison | None
    chosen: Chosen

    @cached_property
    def verdict(self) -> Verdict:
        return verdict_of(self.findings)


def one_thread() -> AbstractContextManager:
    """BLAS threads slow these small blocks down, and would make the last digits depend on the machine."""
    return _thread_pools().limit(limits=1, user_api="blas")


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def fit_table(table: Table, settings: Settings) -> Fit:
    return fit_ols(build_design(table, settings), settings.errors)


def examine(fit: Fit, settings: Settings) -> Analysis:
    evidence = Evidence.of(fit, settings, _search_leaks(fit.design, settings))
    comparison = compare(fit.design, without=evidence.suspects)
    chosen = choose(fit, evidence.accuracy, comparison, settings)
    return Analysis(evidence, worst_first(run_checks(evidence)), comparison, chosen)


def _search_leaks(design: Design, settings: Settings) -> list[Leak]:
    """Among every column that the user has not left out, on rows that blanks have not thinned."""
    known = design.table.find_all(settings.known, "known")
    if is_ignored("leakage.search", settings.ignore):
        return []
    candidates = [
        name
        for name, role in design.roles.items()
        if role.reason not in ("target", "excluded", "not_listed", "id")
    ]
    frame = (
        design.table.frame.drop(index=design.dropped).reset_index(drop=True)
        if len(design.dropped)
        else design.table.frame
    )
    leaks = find_leaks(
        frame,
        design.target.name,
        candidates,
        known=known,
        time=design.time,
        group=design.group,
        seed=design.seed,
    )
    return [leak for leak in leaks if not is_ignored(f"leakage.{leak.kind}", settings.ignore)]
