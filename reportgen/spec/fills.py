"""Quick estimates for the blanks that new rows may have in a number that had none in training."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from reportgen.spec.sources import Source, number_source
from reportgen.spec.variables import Variable

SOURCES = 12  # the most closely related columns and levels that an estimate draws on
SOURCE_LEVELS = 30
STEADYING = 0.02  # added to the correlations' diagonal, since each pair is measured on rows of its own


@dataclass(frozen=True)
class Fill:
    own: Source
    sources: tuple[Source, ...]
    weights: tuple[float, ...]
    explained: float = 0.0  # share of the column's variance that the estimates capture

    def estimate(self, values: Mapping[str, np.ndarray], rows: np.ndarray) -> np.ndarray:
        estimate = np.full(len(rows), self.own.centre)
        for source, weight in zip(self.sources, self.weights, strict=True):
            estimate += weight * np.nan_to_num(source.read(values, rows))
        return np.clip(estimate, self.own.low, self.own.high)


def learn_fills(
    wanted: Collection[str], variables: Mapping[str, Variable], values: Mapping[str, np.ndarray]
) -> dict[str, Fill]:
    """A fill for each of the `wanted` columns, from a sample of every column's values."""
    if not wanted:
        return {}
    sources = [source for name in variables for source in _sources(variables[name], values[name])]
    rows = np.arange(len(values[sources[0].column]))
    matrix = np.column_stack([source.read(values, rows) for source in sources])
    known = (~np.isnan(matrix)).astype(np.float32)
    spreads = np.nan_to_num(np.abs(matrix)).sum(axis=0) / np.maximum(known.sum(axis=0), 1)
    spreads[spreads == 0] = 1
    matrix = np.nan_to_num(matrix) / spreads
    covariance = matrix.T @ matrix / np.maximum(known.T @ known, 10)
    sds = np.sqrt(np.maximum(np.diag(covariance), 1e-12))
    correlation = np.clip(covariance / sds / sds[:, None], -1, 1)
    can_inform = np.array([variables[source.column].kind != "date" for source in sources])
    fills = {}
    for i, own in enumerate(sources):
        if own.column in wanted:
            likeness = np.abs(correlation[i]) * can_inform * (np.arange(len(sources)) != i)
            near = np.argsort(-likeness, kind="stable")[: min(SOURCES, np.count_nonzero(likeness))]
            variances, axes = np.linalg.eigh(correlation[np.ix_(near, near)])
            weights = axes @ (axes.T @ correlation[near, i] / (np.abs(variances) + STEADYING))
            explained = float(np.clip(weights @ correlation[near, i], 0, 1))
            weights *= (sds * spreads)[i] / (sds * spreads)[near]
            fills[own.column] = Fill(own, tuple(sources[j] for j in near), tuple(weights.tolist()), explained)
    return fills


def _sources(variable: Variable, values: np.ndarray) -> list[Source]:
    if variable.kind == "category":
        shares = variable.shares if len(variable.levels) <= SOURCE_LEVELS else ()
        return [Source(variable.name, i, share, 0, 1) for i, share in enumerate(shares) if i]
    return [number_source(variable, values)]
