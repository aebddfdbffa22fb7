"""Count on every row of a streamed table how often a formula from its sample holds."""

from dataclasses import replace
from functools import partial
from operator import add

import numpy as np

from reportgen.leaks.formula import Formula
from reportgen.leaks.leak import CLOSE_SHARE, Leak, strength_of
from reportgen.study import Study

SLACK = 1.5  # more rows show a little more rounding than the sample did


def confirmed(leak: Leak, study: Study) -> Leak:
    if not (study.stream and leak.rebuilt and leak.kind in ("formula", "copy") and leak.share >= CLOSE_SHARE):
        return leak
    tolerance = SLACK * np.quantile(_gaps(leak.rebuilt, study), 0.99 * leak.share) + 1e-9 * study.target.sd
    held, rows = study.stream.total(
        study, partial(_counts, leak.rebuilt, tolerance), add, leak.rebuilt.columns
    )
    strength = strength_of(held / rows) if leak.strength == "proven" else leak.strength
    return replace(leak, share=float(held / rows), rows=int(rows), strength=strength)


def _gaps(formula: Formula, study: Study) -> np.ndarray:
    gaps = np.abs(formula(study.table.frame)[study.positions] - study.actual)
    return gaps[~np.isnan(gaps)]


def _counts(formula: Formula, tolerance: float, piece: Study) -> np.ndarray:
    gaps = _gaps(formula, piece)
    return np.array([np.count_nonzero(gaps <= tolerance), len(gaps)])
