"""The record of the table: where it came from, and how each column was taken."""

from typing import Any

from reportgen.fit import Fit
from reportgen.refine import Refinement
from reportgen.results.records import ColumnRecord, DataRecord
from reportgen.study import Role
from reportgen.table import Column, Table

SHOWN_ROWS = 20
LISTED_LEVELS = 200


def source_record(table: Table) -> dict[str, Any]:
    source = {name: value for name, value in vars(table.source).items() if name != "path"}
    return {
        "source": source,
        "rows_read": table.source.rows_streamed or len(table.rows) + table.source.rows_outside,
        "skipped": table.skipped,
    }


def data_record(fit: Fit, refinement: Refinement | None) -> DataRecord:
    study, table = fit.study, fit.study.table
    when = study.cells(study.time) if study.time else None
    tried = (
        {step.edit.columns[0] for step in refinement.steps if step.edit.kind == "group"}
        if refinement
        else set()
    )
    return DataRecord(
        **source_record(table),
        where=table.source.where,
        rows_used=study.size,
        dropped_rows=table.rows[study.dropped].tolist(),
        sample_rows=len(study.sample),
        held_rows=len(study),
        time=study.time,
        group=study.group,
        groups=study.group_count or None,
        id=study.id,
        weights=study.column_for("weights"),
        exposure=study.column_for("exposure"),
        period=None if when is None else [when.min(), when.max()],
        columns=[
            _column(fit, column, _final_role(fit, name, name in tried))
            for name, column in table.columns.items()
            if name not in study.in_reserve or name in fit.spec.columns
        ],
    )


def _final_role(fit: Fit, name: str, was_tried: bool) -> Role:
    """The study's role, unless the search or the fit has changed it."""
    role, spec, start = fit.study.roles[name], fit.spec, fit.study.start
    if name not in spec.columns:
        return Role(role.role, "no_link") if was_tried else role
    if name not in fit.columns:
        return Role("time" if name == fit.study.time else "left_out", "repeats")
    if name in spec.absorbed:
        return Role("predictor", "absorbed")
    if (name in spec.categorical) != (name in start.categorical):
        return Role("predictor", "code" if name in spec.categorical else "number")
    return (
        role
        if role.role == "predictor"
        else Role("predictor", "trend" if name == fit.study.time else "number")
    )


def _column(fit: Fit, column: Column, role: Role) -> ColumnRecord:
    study, name = fit.study, column.name
    variable = study.target if role.role == "target" else fit.recipe.variables.get(name)
    strays = [row for rows in column.strays.values() for row in rows]
    figures: dict[str, Any] = {}
    if variable and variable.levels and role.role == "predictor":
        listed = () if column.is_personal or len(variable.levels) > LISTED_LEVELS else variable.levels
        figures = {"level_count": len(variable.levels), "levels": listed, "pooled": len(variable.pooled)}
    elif variable and variable.kind in ("number", "year"):
        figures = {key: getattr(variable, key) for key in ("low", "high", "mean", "sd", "whole")}
    elif variable:
        figures = {"origin": variable.origin}
    return ColumnRecord(
        name=name,
        kind=column.kind,
        role=role.role,
        reason_code=role.reason,
        reason_columns=role.others,
        unit=column.unit or None,
        label=column.label,
        blanks=column.blanks,
        strays=len(strays),
        stray_rows=sorted(strays, key=str)[:SHOWN_ROWS],
        period=column.period,
        is_clock=column.is_clock,
        is_personal=column.is_personal,
        made_from=next(
            (own.sources for own in study.derived if own.name == name and own.kind != "pseudonym"), ()
        ),
        filled_down=column.filled_down,
        merged=dict(list(column.merged.items())[:SHOWN_ROWS]),
        is_estimated=name in fit.recipe.estimated and not fit.recipe.variables[name].levels,
        **figures,
    )
