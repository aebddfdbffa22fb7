"""An analysis as plain data: the JSON document, which the templates read too."""

import platform
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd
import scipy
import sklearn
import statsmodels

from reportgen.analysis import Analysis
from reportgen.checks import Evidence
from reportgen.design import Role
from reportgen.fit import Accuracy, Fit
from reportgen.fit.pictures import POINTS
from reportgen.render.command import report_command
from reportgen.render.plain import FORMAT, plain
from reportgen.table import Table
from reportgen.version import VERSION

LIBRARIES = (statsmodels, sklearn, pd, np, scipy)
SHOWN_ROWS = 20


def record_of(analysis: Analysis) -> dict[str, Any]:
    evidence, design = analysis.evidence, analysis.evidence.design
    accuracy = _accuracy(evidence.accuracy) | {
        "suspects": evidence.suspects,
        "has_proven_leak": evidence.has_proven_leak,
    }
    accuracy["without_suspects"] = _accuracy(evidence.honest) if evidence.suspects else None
    versions = {"reportgen": VERSION, "Python": platform.python_version()}
    return plain(
        {
            "format": FORMAT,
            "verdict": analysis.verdict,
            "target": design.target.name,
            "data": _data(evidence.fit),
            "model": _model(evidence),
            "accuracy": accuracy,
            "drivers": evidence.stories,
            "findings": [vars(finding) for finding in analysis.findings],
            "comparison": _comparison(analysis),
            "saved_model": _chosen(analysis),
            "command": report_command(design.table.source, evidence.settings),
            "seed": design.seed,
            "versions": versions | {library.__name__: library.__version__ for library in LIBRARIES},
        }
    )


def source_record(table: Table) -> dict[str, Any]:
    source = {name: value for name, value in vars(table.source).items() if name != "path"}
    return {"source": source, "rows_read": len(table.rows), "skipped": table.skipped}


def _data(fit: Fit) -> dict[str, Any]:
    design, table, columns = fit.design, fit.design.table, []
    for name, column in table.columns.items():
        role = design.roles[name]
        if name in design.recipe.terms_with and not fit.slots_of(name):
            role = Role("time" if name == design.time else "left_out", "repeats")
        variable = design.target if role.role == "target" else design.recipe.variables.get(name)
        strays = [row for rows in column.strays.values() for row in rows]
        shown: dict[str, Any] = {
            "name": name,
            "kind": column.kind,
            "role": role.role,
            "reason_code": role.reason,
        }
        shown |= {"reason_columns": role.others, "unit": column.unit, "label": column.label}
        shown |= {
            "blanks": column.blanks,
            "strays": len(strays),
            "stray_rows": sorted(strays, key=str)[:SHOWN_ROWS],
        }
        if variable and variable.levels and role.role == "predictor":
            shown |= {"levels": variable.levels, "pooled": len(variable.pooled)}
        elif variable and variable.kind in ("number", "year"):
            shown |= {"low": variable.low, "high": variable.high, "mean": variable.mean, "sd": variable.sd}
            shown |= {"whole": variable.whole}
        columns.append(shown)
    when = design.cells(design.time) if design.time else None
    return source_record(table) | {
        "rows_used": len(design),
        "dropped_rows": table.rows[design.dropped].tolist(),
        "sample_rows": len(design.sample),
        "chart_rows": min(len(design), POINTS),
        "time": design.time,
        "group": design.group,
        "groups": None if design.groups is None else design.groups.max() + 1,
        "id": design.id,
        "period": None if when is None else [when.min(), when.max()],
        "columns": columns,
    }


def _model(evidence: Evidence) -> dict[str, Any]:
    fit, recipe = evidence.fit, evidence.design.recipe
    categories = [term for term in recipe.terms if any(recipe.variables[part.column].levels for part in term)]
    variables = recipe.variables.values()
    return fit.summary | {
        "intercept": recipe.intercept,
        "log_target": bool(recipe.target.function),
        "is_exact": fit.is_exact,
        "df_model": fit.df_model,
        "df_resid": fit.df_resid,
        "errors": fit.errors,
        "error_estimators": list(fit.spreads),
        "vif": evidence.collinearity.vif,
        "coefficients": _coefficients(fit),
        "joint_tests": [
            {
                "column": recipe.slots[slots[0]].column,
                "df": len(fit.places(slots)),
                "p_value": fit.joint_p_value(slots),
            }
            for slots in (recipe.positions([term]) for term in categories)
            if fit.places(slots)
        ],
        "origins": {v.name: v.origin.removesuffix(" 00:00:00") for v in variables if v.origin}
        | {v.name: round(v.mean) for v in variables if v.kind == "year"},
    }


def _coefficients(fit: Fit) -> list[dict[str, Any]]:
    slots = fit.design.recipe.slots
    weights = np.eye(len(slots))[fit.kept]
    rows = []
    for slot, robust, classical in zip(
        fit.kept, fit.estimates(weights), fit.estimates(weights, [fit.classical]), strict=True
    ):
        rows.append(
            {
                "column": slots[slot].column,
                "level": slots[slot].level,
                "estimate": robust.value,
                "std_error": robust.std_error,
                "p_value": robust.p_value,
                "ci_low": robust.low,
                "ci_high": robust.high,
                "classical_std_error": classical.std_error,
                "classical_p_value": classical.p_value,
                "per_sd": robust.value * fit.sds[slot] if slot else None,
            }
        )
    return rows


def _accuracy(accuracy: Accuracy) -> dict[str, Any]:
    design, split = accuracy.design, accuracy.design.split
    when = design.cells(design.time)[split.is_test] if design.time and split.kind == "time" else None
    return {
        "split": split.kind,
        "train": accuracy.train,
        "test": accuracy.test,
        "cv": accuracy.cv,
        "baseline": accuracy.baseline,
        "folds": accuracy.folds,
        "test_period": None if when is None else [when.min(), when.max()],
    }


def _comparison(analysis: Analysis) -> dict[str, Any] | None:
    if (comparison := analysis.comparison) is None:
        return None
    models = [
        {
            "name": c.method.name,
            **asdict(c.score),
            "cut": c.cut,
            "is_better": c.is_better,
            "is_best": c is comparison.best,
            **c.method.tuning,
            **c.facts,
        }
        for c in comparison.candidates
    ]
    return {
        "best": comparison.best.method.name,
        "rows": comparison.rows,
        "without": comparison.without,
        "models": models,
    }


def _chosen(analysis: Analysis) -> dict[str, Any]:
    chosen = analysis.chosen
    descent = chosen.descent and {k: v for k, v in vars(chosen.descent).items() if k != "coefficients"}
    slots = chosen.method.recipe.slots
    return {
        "name": chosen.method.name,
        "tuning": chosen.method.tuning,
        "accuracy": chosen.accuracy.headline,
        "coefficients": {slots[slot].name: chosen.coefficients[slot] for slot in chosen.factors.independent},
        "descent": descent,
    }
