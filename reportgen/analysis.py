"""Run the stages in order: leak search, refinement, fit, checks, and other models."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from functools import cache, cached_property

from threadpoolctl import ThreadpoolController

from reportgen.alternatives import Chosen, Comparison, choose, compare
from reportgen.checks import Evidence, is_ignored, run_checks
from reportgen.checks.accuracy import against_guessing
from reportgen.checks.evidence import accused, is_proven
from reportgen.errors import ReportgenError
from reportgen.findings import Finding, Verdict, verdict_of, worst_first
from reportgen.fit import Fit, fit_model
from reportgen.leaks import Leak, find_leaks
from reportgen.leaks.confirmation import confirmed
from reportgen.refine import Refinement, Scope, refine
from reportgen.refine.repeats import without_repeats
from reportgen.settings import Settings
from reportgen.spec import Edit, ModelSpec, columns_of
from reportgen.study import Study, make_study
from reportgen.table import Table

RESHAPING = ("log", "polynomial")  # the values of `model` that are edits to the spec


@dataclass(frozen=True, eq=False)
class Analysis:
    evidence: Evidence
    refinement: Refinement | None
    findings: list[Finding]  # the worst first
    comparison: Comparison | None
    chosen: Chosen

    @cached_property
    def verdict(self) -> Verdict:
        return verdict_of(self.findings)

    @cached_property
    def chosen_verdict(self) -> Verdict:
        """Another estimator answers for the table, the leaks and its own accuracy, and for no effect."""
        if self.chosen.model is self.evidence.fit.model:
            return self.verdict
        shared = [
            finding for finding in self.findings if finding.check.startswith(("leakage.", "data.", "split."))
        ]
        is_judged = not is_ignored("accuracy.baseline", self.evidence.settings.ignore)
        return verdict_of(shared + [against_guessing(self.evidence, self.chosen.accuracy)] * is_judged)


def one_thread() -> AbstractContextManager:
    """BLAS threads slow these small blocks down, and would make the last digits depend on the machine."""
    return _thread_pools().limit(limits=1, user_api="blas")


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def analyze_study(study: Study, settings: Settings, leaks: list[Leak] | None = None) -> Analysis:
    leaks = search_leaks(study, settings) if leaks is None else leaks
    study = without_repeats(study, accused(leaks)) if settings.refines else study
    start = _start(study, settings)
    suspects = [name for name in accused(leaks) if name in start.columns]
    refinement = _search(study, start.without(suspects), settings, leaks)
    honest = refinement.spec if refinement else start.without(suspects)
    # A suspect is never dropped unasked, and nothing is built on it.
    spec = start if is_proven(leaks, start) else _with_columns(honest, start, suspects)
    if not spec.columns:
        raise ReportgenError(
            f"No column is left to explain {spec.target!r} with: the others only name rows or groups that do "
            "not differ. Add a column that varies, or name one with --features."
        )
    honest = replace(honest, intercept=honest.intercept or not honest.terms)
    try:
        fit = fit_model(study, spec, settings.errors)
        without_suspects = fit_model(study, honest, "classical") if suspects else None
    except ReportgenError:
        if honest.family == start.family:
            raise
        return analyze_study(
            study, replace(settings, family=start.family), leaks
        )  # the search's choice failed
    evidence = Evidence(
        settings,
        fit,
        leaks,
        is_refined=settings.refines,
        optimism=refinement.optimism if refinement else 0.0,
        without_suspects=without_suspects,
    )
    return _examine(evidence, refinement, start)


def analyze_fit(fit: Fit, settings: Settings) -> Analysis:
    """A model that was fitted elsewhere, and stays as it is."""
    leaks = search_leaks(fit.study, settings)
    suspects = [name for name in accused(leaks) if name in fit.spec.columns]
    honest = replace(fit.spec.without(suspects), intercept=True)
    without = fit_model(fit.study, honest, "classical") if suspects else None
    return _examine(
        Evidence(settings, fit, leaks, is_refined=False, without_suspects=without), None, fit.spec
    )


def _examine(evidence: Evidence, refinement: Refinement | None, start: ModelSpec) -> Analysis:
    settings, study, name = evidence.settings, evidence.study, evidence.settings.model
    straight = replace(start, is_guarded=False) if not refinement else start
    reshaped = {}
    if name == "best" and not settings.refines and start.family == "gaussian":
        can_log = study.target.low > 0 and not start.scale
        for other in RESHAPING[not can_log :]:
            asked = replace(settings, model=other)
            spec = _start(study, asked).without(evidence.suspects)
            reshaped[other] = found.spec if (found := _search(study, spec, asked, evidence.leaks)) else spec
    lines = straight.without(evidence.suspects)
    with _refitting_meanwhile(evidence):
        comparison = compare(evidence.honest, lines, reshaped, evidence.suspects, name == "best")
    if name == "best":
        name = comparison.best.name if comparison and comparison.best.name != "plain" else "ols"
        if name in RESHAPING:
            return replace(
                analyze_study(study, replace(settings, model=name), evidence.leaks), comparison=comparison
            )
    chosen = choose(name, evidence.fit, evidence.accuracy, straight, settings)
    return Analysis(evidence, refinement, worst_first(run_checks(evidence)), comparison, chosen)


@contextmanager
def _refitting_meanwhile(evidence: Evidence) -> Iterator[None]:
    """A second thread finds the drivers while this one refits. The checks will ask for both."""
    if evidence.fit.design.is_large and not (
        evidence.study.stream or evidence.fit.is_exact or evidence.has_proven_leak
    ):
        with ThreadPoolExecutor(1) as thread:
            drivers = thread.submit(lambda: evidence.drivers)
            yield
            if not is_ignored("outliers.influence", evidence.settings.ignore):
                _ = evidence.without_pulling
            drivers.result()
    else:
        yield


def _start(study: Study, settings: Settings) -> ModelSpec:
    spec = replace(study.start, is_guarded=settings.refines or settings.model in RESHAPING)
    if settings.refines and not spec.intercept:
        raise ReportgenError("Refinement needs the constant. Leave out either --refine or --no-intercept.")
    if settings.model != "log":
        return spec
    if study.target.low <= 0 or spec.family != "gaussian":
        raise ReportgenError(
            f"--model log needs a positive number as its target, but {spec.target!r} goes down to "
            f"{study.target.low:g}. Choose another model."
        )
    return Edit("scale", scale="log").apply(spec)


def _search(study: Study, spec: ModelSpec, settings: Settings, leaks: list[Leak]) -> Refinement | None:
    is_polynomial = settings.model == "polynomial"
    if not (settings.refines or is_polynomial):
        return None
    scope = Scope(
        frozen=frozenset([*accused(leaks), *study.placeholders]),
        named_categories=frozenset(study.table.find_all(settings.categorical, "categorical")),
        group_is_asked=settings.group is not None,
        changes_scale=settings.refines and settings.family == "auto" and not is_polynomial,
        restructures=settings.refines,
        allows=settings.refines,
        polynomial=is_polynomial,
    )
    found = refine(study, replace(spec, intercept=True), scope)
    return replace(found, spec=replace(found.spec, intercept=spec.intercept))


def _with_columns(spec: ModelSpec, source: ModelSpec, columns: list[str]) -> ModelSpec:
    terms = tuple(term for term in source.terms if set(columns_of([term])) & set(columns))
    absorbed = tuple(name for name in source.absorbed if name in columns)
    return (
        replace(spec, terms=spec.terms + terms, absorbed=spec.absorbed + absorbed)
        if spec != source.without(columns)
        else source
    )


def plain_fit(table: Table, settings: Settings, evidence: Evidence) -> Fit | None:
    """Straight lines on the rows without blanks, as `--no-refine` fits them. None if those allow no fit."""
    fit, study = evidence.fit, evidence.study
    is_same = replace(study.start, is_guarded=True) == fit.spec and not (
        fit.recipe.estimated or study.time or study.group
    )
    if not settings.refines or (is_same and fit.model.family.is_linear):
        return fit
    try:
        study = make_study(table, plain_settings(settings), like=study)
        return fit_model(study, study.start, settings.errors)
    except ReportgenError:
        return None


def plain_settings(settings: Settings) -> Settings:
    return replace(settings, refine=False, model="ols", save_model=None)


def search_leaks(study: Study, settings: Settings) -> list[Leak]:
    """Among every column that the user has not left out, on rows that blanks have not thinned."""
    known = study.table.find_all(settings.known, "known")
    if is_ignored("leakage.search", settings.ignore):
        return []
    spared = ("gap", "target", "excluded", "not_listed", "id", "weights", "exposure")
    made = {
        derived.name
        for derived in study.derived
        if derived.kind in ("date", "unit", "period", "case", "pair")
    } - {study.time}
    candidates = [
        name for name, role in study.roles.items() if role.reason not in spared and name not in made
    ]
    frame = study.table.frame
    frame = frame.drop(index=study.dropped).reset_index(drop=True) if len(study.dropped) else frame
    leaks = find_leaks(
        frame, study.target.name, candidates, known=known, time=study.time, group=study.group, seed=study.seed
    )
    return [
        confirmed(leak, study) for leak in leaks if not is_ignored(f"leakage.{leak.kind}", settings.ignore)
    ]
