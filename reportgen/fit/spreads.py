"""Robust covariances, summed block by block.

Everything here is in the basis Q = X R⁻¹, whose columns are orthonormal. There the classical
covariance is σ²I, and badly conditioned columns cost no digits.
"""

from dataclasses import dataclass

import numpy as np
from scipy import fft, sparse

from reportgen.design import Design
from reportgen.errors import ReportgenError

ALONE = 1 - 1e-8  # the leverage of a row that the fit passes through exactly
FEW_GROUPS = 100  # up to here the plain cluster estimator is too narrow, so the jackknife replaces it
JACKKNIFE_CELLS = 50_000_000
MIN_PERIODS = 10  # fewer dates leave the cosine estimator one degree of freedom
MAX_PERIODS = 20_000  # beyond this, neighbouring dates are summed together


@dataclass(frozen=True)
class Spread:
    """A (terms, terms) covariance and the degrees of freedom of its t distribution."""

    covariance: np.ndarray
    df: float


class SpreadSums:
    """Collects what the estimators that `errors` asks for need."""

    def __init__(self, design: Design, terms: int, variance: float, errors: str) -> None:
        self.rows, self.terms, self.variance, self.errors = len(design), terms, variance, errors
        self.squares = np.zeros((terms, terms))
        self.units: dict[str, np.ndarray] = {}
        if design.groups is not None and design.groups.max() > 0 and errors in ("robust", "cluster"):
            self.units["cluster"] = design.groups
        dates = 0 if design.periods is None else design.periods.max() + 1
        if design.periods is not None and dates >= MIN_PERIODS and errors in ("robust", "time"):
            self.units["time"] = design.periods * min(dates, MAX_PERIODS) // dates
        if errors in ("cluster", "time") and errors not in self.units:
            need = (
                "a --group with several values"
                if errors == "cluster"
                else f"{MIN_PERIODS} dates in a --time column"
            )
            raise ReportgenError(f"--errors {errors} needs {need}. Name one, or use --errors robust.")
        self.scores = {name: np.zeros((unit.max() + 1, terms)) for name, unit in self.units.items()}
        groups = len(self.scores.get("cluster", ()))
        jackknife = groups <= FEW_GROUPS and groups * terms**2 <= JACKKNIFE_CELLS
        self.grams = np.zeros((groups * jackknife, terms, terms))

    def add(self, rows: np.ndarray, q: np.ndarray, residuals: np.ndarray, leverage: np.ndarray) -> None:
        # A row with leverage 1 shows no residual, so it is given the average variance.
        alone = leverage > ALONE
        weighted = (
            q * np.where(alone, self.variance**0.5, residuals / np.where(alone, 1, 1 - leverage))[:, None]
        )
        self.squares += weighted.T @ weighted
        for name, unit in self.units.items():
            present, local = np.unique(unit[rows], return_inverse=True)
            self.scores[name][present] += sparse.csr_array((residuals, (local, np.arange(len(rows))))) @ q
        for group in np.unique(self.units["cluster"][rows]) if len(self.grams) else ():
            members = q[self.units["cluster"][rows] == group]
            self.grams[group] += members.T @ members

    @property
    def hc3(self) -> Spread:
        return Spread(self.squares, self.rows - self.terms)

    @property
    def classical(self) -> Spread:
        return Spread(self.variance * np.eye(self.terms), self.rows - self.terms)

    def chosen(self) -> dict[str, Spread]:
        if self.errors == "classical":
            return {"classical": self.classical}
        spreads = {"hc3": self.hc3} if self.errors in ("robust", "hc3") else {}
        if "cluster" in self.scores:
            spreads["cluster"] = self._clustered(self.scores["cluster"])
        if "time" in self.scores:
            spreads["time"] = _cosine(self.scores["time"])
        return spreads

    def _clustered(self, scores: np.ndarray) -> Spread:
        groups = len(scores)
        if not len(self.grams):
            correction = groups / (groups - 1) * (self.rows - 1) / (self.rows - self.terms)
            return Spread(correction * scores.T @ scores, groups - 1)
        # How far the fit moves without each group. A direction that only the group informs stays put.
        shares, axes = np.linalg.eigh(self.grams)
        gains = np.where(shares > ALONE, 0, 1 / np.maximum(1 - shares, 1 - ALONE))
        moves = np.einsum("gij,gj->gi", axes, gains * np.einsum("gij,gi->gj", axes, scores))
        return Spread((groups - 1) / groups * moves.T @ moves, groups - 1)


def _cosine(scores: np.ndarray) -> Spread:
    """The equal-weighted cosine estimator of Lazarus, Lewis, Stock and Watson (2018)."""
    waves = max(2, round(0.4 * len(scores) ** (2 / 3)))
    slow = fft.dct(scores, axis=0, norm="ortho")[1 : waves + 1]
    return Spread(len(scores) / waves * slow.T @ slow, waves)
