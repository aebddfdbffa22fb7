"""The report's model with columns that a question adds, and its columns with groups taken out."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from reportgen.errors import ReportgenError
from reportgen.fit import Fit, fit_design
from reportgen.fit.encoding import make_design
from reportgen.spec import ModelSpec
from reportgen.study import Role, Study
from reportgen.table import Column
from reportgen.table.table import assigned

SWEEPS = 30  # of alternating projections; one is exact for a single grouping


def with_columns(study: Study, added: Mapping[str, pd.Categorical | np.ndarray]) -> Study:
    """Each added column has a value for each of the study's rows. A streamed table keeps only those."""
    table = study.table
    cells = {name: pd.Series(own, index=study.positions) for name, own in added.items()}
    kinds = {name: Column(name, "number" if own.dtype == float else "text") for name, own in cells.items()}
    table = replace(table, frame=assigned(table.frame, cells), columns=table.columns | kinds)
    columns = replace(
        study.columns,
        table=table,
        _variables={key: own for key, own in study.columns._variables.items() if key[0] not in added},
        _values={key: own for key, own in study.columns._values.items() if key[0] not in added},
    )
    return replace(
        study,
        stream=None,
        columns=columns,
        roles=study.roles | dict.fromkeys(added, Role("predictor", "listed")),
    )


def unused_name(study: Study, name: str) -> str:
    return unused_name(study, f"{name}'") if name in study.table.columns else name


def refit(study: Study, spec: ModelSpec, errors: str, rows: np.ndarray | None = None) -> Fit | None:
    """None if the rows cannot bear the model. Fewer rows may not support one named kind of error."""
    try:
        design = make_design(study, spec)
        design = design if rows is None else design.take(rows)
        return fit_design(
            design,
            "robust"
            if errors in ("cluster", "time") and len(design) < len(study.columns.positions)
            else errors,
        )
    except (ReportgenError, np.linalg.LinAlgError):
        return None


def within(matrix: np.ndarray, groupings: Sequence[np.ndarray], weights: np.ndarray) -> np.ndarray:
    """The columns less their weighted averages, overall and in each group."""
    matrix = matrix - weights @ matrix / weights.sum()
    for codes in list(groupings) * (SWEEPS if len(groupings) > 1 else 1):
        sizes = np.maximum(np.bincount(codes, weights), 1e-300)
        for column in matrix.T:
            column -= (np.bincount(codes, weights * column) / sizes)[codes]
    return matrix
