"""From an analysis to its records."""

import platform
from dataclasses import asdict, replace
from functools import cache
from importlib import metadata
from typing import Any

import numpy as np

from reportgen.analysis import Analysis
from reportgen.checks import Evidence
from reportgen.checks.advice import joined_remedies
from reportgen.explain import Collinearity, Effects
from reportgen.fit import Fit
from reportgen.fit.summary import summarize
from reportgen.questions.focus import focus_of
from reportgen.questions.scenario_text import parse_scenario
from reportgen.questions.what_if import what_if_record
from reportgen.results import records
from reportgen.results.columns import data_record
from reportgen.results.command import report_command
from reportgen.results.plain import FORMAT
from reportgen.results.rows import Ranking
from reportgen.results.summary import summary_of
from reportgen.spec.terms import spell
from reportgen.study import Study
from reportgen.table import Table
from reportgen.validate import Accuracy, assess
from reportgen.validate.accuracy import assess_on_split
from reportgen.validate.chances import calibration, gains
from reportgen.version import VERSION

LIBRARIES = ("statsmodels", "pandas", "numpy", "scipy")


def results_of(analysis: Analysis, plain: Fit | None, table: Table) -> records.Results:
    """`table` has the study's rows as they were read."""
    evidence, study = analysis.evidence, analysis.evidence.study
    model, source = model_record(evidence.fit, evidence.collinearity), study.table.source
    remedies = joined_remedies(analysis.findings, has_dropped=bool(len(study.dropped)))
    return records.Results(
        format=FORMAT,
        verdict=analysis.verdict,
        target=study.target.name,
        outcome=_outcome(study),
        summary=summary_of(analysis),
        data=data_record(evidence.fit, analysis.refinement),
        model=model,
        accuracy=_accuracy(evidence),
        drivers=evidence.drivers.told,
        focus=(focus := focus_of(evidence.effects, evidence.drivers, plain, evidence.settings)),
        what_if=[
            what_if_record(evidence.fit, evidence.drivers, table, parse_scenario(text, study.table), focus)
            for text in evidence.settings.what_if
        ],
        standouts=Ranking(analysis).standouts(),
        findings=analysis.findings,
        refinement=_refinement(analysis, model.formula),
        plain=_plain(plain, evidence, model) if plain else None,
        comparison=_comparison(analysis),
        saved_model=_saved(analysis),
        advice=records.Advice(remedies, report_command(source, evidence.settings, remedies))
        if remedies
        else None,
        command=report_command(source, evidence.settings),
        seed=study.seed,
        versions=dict(_versions()),
    )


@cache
def _versions() -> dict[str, str]:
    return {"reportgen": VERSION, "Python": platform.python_version()} | {
        n: metadata.version(n) for n in LIBRARIES
    }


def _outcome(study: Study) -> records.TargetRecord:
    weights = None if study.weights is None else study.weights[study.sample]
    method = "linear" if weights is None else "inverted_cdf"
    low, median, high = np.quantile(
        study.actual if weights is None else study.actual[study.sample],
        [0.1, 0.5, 0.9],
        weights=weights,
        method=method,
    ).tolist()  # type: ignore[call-overload]
    total = float(study.actual.sum() if study.weights is None else study.actual @ study.weights)
    event = (study.event.values, study.event.others[:10]) if study.event else (None, None)
    return records.TargetRecord(
        float(np.average(study.actual, weights=study.weights)),
        median,
        low,
        high,
        total * study.stands_for,
        *event,
    )


def model_record(fit: Fit, collinearity: Collinearity) -> records.ModelRecord:
    spec, recipe, variables = fit.spec, fit.recipe, fit.recipe.variables.values()
    several = [
        recipe.positions([term])
        for term in spec.terms
        if any(slot.level for slot in recipe.slots[recipe.spans[term]])
    ]
    tests = [
        records.JointTest(
            str(recipe.slots[slots[0]].column), round(fit.edf(slots), 1), fit.joint_p_value(slots)
        )
        for slots in several
        if fit.places(slots)
    ]
    absorbed = {name: len(recipe.variables[name].levels) for name in spec.absorbed}
    return records.ModelRecord(
        family=spec.family,
        scale=spec.scale or "identity",
        formula=spec.without(set(spec.columns) - set(fit.columns)).formula(fit.study.dot),
        intercept=spec.intercept,
        log_target=spec.scale == "log",
        is_exact=fit.is_exact,
        absorbed=absorbed,
        df_model=fit.df_model,
        df_resid=fit.df_resid,
        errors=fit.errors,
        error_estimators=list(fit.covariances.chosen),
        vif=collinearity.vif,
        coefficients=_coefficients(fit),
        joint_tests=tests
        + [records.JointTest(name, n - 1, fit.p_value_of(name)) for name, n in absorbed.items()],
        origins={v.name: v.origin.removesuffix(" 00:00:00") for v in variables if v.origin}
        | {v.name: round(v.mean) for v in variables if v.kind == "year"},
        **vars(summarize(fit)),
    )


def _coefficients(fit: Fit) -> list[records.Coefficient]:
    slots, rows = fit.recipe.slots, fit.study.size
    gradients = np.eye(len(slots))[fit.kept]
    sds = (
        np.sqrt(np.abs(np.diag(fit.centred_gram)) / fit.whole.gram[0, 0] * rows / (rows - 1))
        * fit.design.scaling[1]
    )
    both = zip(
        fit.kept,
        fit.estimates(gradients),
        fit.estimates(gradients, covariance=fit.covariances.classical),
        strict=True,
    )
    return [
        records.Coefficient(
            term=slots[slot].name,
            column=slots[slot].column,
            level=slots[slot].level,
            estimate=robust.value,
            std_error=robust.std_error,
            p_value=robust.p_value,
            ci_low=robust.low,
            ci_high=robust.high,
            classical_std_error=classical.std_error,
            classical_p_value=classical.p_value,
            per_sd=robust.value * float(sds[slot]) if slot else None,
            is_penalized=slots[slot].is_penalized,
            ratio=None if fit.model.family.is_linear else float(np.exp(min(robust.value, 700))),
        )
        for slot, robust, classical in both
    ]


def _scores(accuracy: Accuracy) -> records.Scores:
    study, split = accuracy.study, accuracy.study.split
    when = study.cells(study.time)[split.is_test] if study.time and split.kind == "time" else None
    return records.Scores(
        split=split.kind,
        train=accuracy.train,
        test=accuracy.test,
        cv=accuracy.cv,
        baseline=accuracy.baseline,
        folds=accuracy.folds,
        expected=accuracy.expected,
        test_period=None if when is None else [when.min(), when.max()],
        gains=gains(accuracy) if accuracy.is_chance else None,
        calibration=calibration(accuracy) if accuracy.is_chance else None,
    )


def _accuracy(evidence: Evidence) -> records.AccuracyRecord:
    fit = evidence.without_suspects or evidence.fit
    is_known = fit.study.group in fit.spec.columns and fit.study.split.kind != "group"
    new_groups = assess_on_split(fit, "group", evidence.settings.test_size) if is_known else None
    return records.AccuracyRecord(
        **vars(_scores(evidence.accuracy)),
        suspects=evidence.suspects,
        has_proven_leak=evidence.has_proven_leak,
        without_suspects=_scores(evidence.honest) if evidence.suspects else None,
        new_groups=replace(new_groups, optimism=evidence.optimism).expected if new_groups else None,
    )


def _refinement(analysis: Analysis, formula: str) -> records.RefinementRecord | None:
    if (found := analysis.refinement) is None:
        return None
    evidence, steps = analysis.evidence, []
    for step in found.steps:
        edit = step.edit
        terms = [spell(term) for term in edit.added] or [edit.scale or edit.family] * (edit.kind == "scale")
        cycle = next((str(p.argument) for term in edit.added for p in term if p.function == "season"), None)
        steps.append(
            records.StepRecord(
                edit.kind, edit.columns, terms, cycle, step.gain, step.is_kept, step.reason, step.score
            )
        )
    options: dict[str, Any] = {"formula": formula}
    options |= {"family": "poisson"} if evidence.spec.family != evidence.study.start.family else {}
    options |= (
        {"blanks": "keep"}
        if evidence.spec.keeps_blanks and any(c.blanks for c in evidence.study.table.columns.values())
        else {}
    )
    options |= {"group": evidence.study.group} if evidence.study.group else {}
    accuracy = evidence.accuracy
    guessing = accuracy.score(accuracy.split_guess, accuracy.is_validation) if found.start else None
    return records.RefinementRecord(found.start, guessing, steps, options)


def _plain(fit: Fit, evidence: Evidence, own: records.ModelRecord) -> records.PlainRecord:
    is_own = fit is evidence.fit
    model = own if is_own else model_record(fit, Collinearity(Effects(fit)))
    return records.PlainRecord(
        fit.study.size, model, model.coefficients, _scores(evidence.accuracy if is_own else assess(fit))
    )


def _comparison(analysis: Analysis) -> records.ComparisonRecord | None:
    if (found := analysis.comparison) is None:
        return None
    models = [
        {
            "name": own.name,
            **asdict(own.score),
            "cut": own.cut,
            "is_better": own.is_better,
            "is_best": own is found.best,
            **own.facts,
        }
        for own in found.candidates
    ]
    return records.ComparisonRecord(found.best.name, found.rows, found.without, models)


def _saved(analysis: Analysis) -> records.SavedRecord:
    chosen, slots = analysis.chosen, analysis.chosen.model.recipe.slots
    return records.SavedRecord(
        name=chosen.name,
        is_described=chosen.model is analysis.evidence.fit.model,
        verdict=analysis.chosen_verdict,
        tuning=chosen.tuning,
        accuracy=chosen.accuracy.test or chosen.accuracy.overall,
        expected=chosen.accuracy.expected,
        coefficients={slots[slot].name: float(chosen.model.coefficients[slot]) for slot in chosen.fit.kept},
        descent=chosen.descent,
    )
