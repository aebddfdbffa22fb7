"""Robust covariances, from sums that add up block by block.

They are those of the scores in the basis Q = X R⁻¹, whose columns are orthonormal. There the classical one is
σ²I, and badly conditioned columns cost no digits.
"""

from dataclasses import dataclass

import numpy as np

from reportgen.errors import ReportgenError
from reportgen.fit.design import Design
from reportgen.fit.moments import add_by_code
from reportgen.fit.solver import Solver
from reportgen.study.kinds import is_constant_within

ALONE = 1 - 1e-8  # the leverage of a row that the fit passes through exactly
FEW_GROUPS = 100  # up to here the plain cluster estimator is too narrow, so the jackknife replaces it
JACKKNIFE_CELLS = 20_000_000
MIN_PERIODS = 10  # fewer dates leave the cosine estimator one degree of freedom
MAX_PERIODS = 20_000  # beyond this, neighbouring dates are summed together
NORMAL = 1e12  # degrees of freedom at which t is the normal distribution


@dataclass(frozen=True)
class Scores:
    """How the kept slots map to the basis Q, and how errors in that basis map back to the coefficients."""

    whiten: np.ndarray  # (kept, kept)
    back: np.ndarray  # (kept, kept); it differs from `whiten` only with absorbed columns
    level_means: list[tuple[np.ndarray, np.ndarray]]  # for each of those: of the slots, and of the residuals
    shrinkage: np.ndarray | None  # the penalties' share of the information
    edf: float  # effective degrees of freedom of the slots
    df: float  # of the residuals
    variance: float  # of the residuals, on the scale of `Design.matrix`


@dataclass(frozen=True)
class Covariance:
    """A (kept, kept) covariance in the basis Q, and the degrees of freedom of its t distribution."""

    matrix: np.ndarray
    df: float


@dataclass(frozen=True)
class Covariances:
    chosen: dict[str, Covariance]  # an estimate gets the widest interval of these
    classical: Covariance

    def plus(self, matrix: np.ndarray | float) -> "Covariances":
        chosen = {name: Covariance(own.matrix + matrix, own.df) for name, own in self.chosen.items()}
        return Covariances(chosen, Covariance(self.classical.matrix + matrix, self.classical.df))


@dataclass(frozen=True)
class Unit:
    """Rows whose misses may go together: those of a group, of an absorbed level, or of a date."""

    name: str  # of the estimator
    column: str | None  # the absorbed column
    count: int

    def codes(self, design: Design, dates: int) -> np.ndarray:
        study = design.study
        if self.name == "time" and study.periods is not None:
            return study.periods * self.count // dates
        return (
            study.groups
            if self.column is None and study.groups is not None
            else design.column(str(self.column))
        )


@dataclass(frozen=True)
class Sandwich:
    """The estimators that `errors` asks for.

    Their sums are the rows' squared scores, each cluster's Gram matrix, and then each unit's total scores.
    """

    errors: str
    scores: Scores
    units: list[Unit]
    dates: int
    corrects_leverage: bool
    jackknifed: int  # clusters

    @classmethod
    def of(cls, solver: Solver, scores: Scores, errors: str) -> "Sandwich":
        design, study, units = solver.design, solver.design.study, []
        if errors in ("robust", "cluster"):
            units += [Unit("cluster", None, study.group_count)] * (study.group_count > 1)
            # A column that belongs to the levels of a further absorbed column has only as many cases as they.
            others = [name for name in design.spec.absorbed if name not in (study.group, study.time)]
            for name in others if errors == "robust" else others[: not units]:
                count = len(design.recipe.variables[name].levels)
                units.append(Unit(f"cluster:{name}" if units else "cluster", name, count))
        groups = units[0].count if units else 0
        dates = 0 if study.periods is None else int(study.periods.max()) + 1
        dates = len(study.stream.dates) if study.stream else dates
        if dates >= MIN_PERIODS and errors in ("robust", "time"):
            units.append(Unit("time", None, min(dates, MAX_PERIODS)))
        if errors in ("cluster", "time") and not units:
            need = (
                "a --group with several values"
                if errors == "cluster"
                else f"{MIN_PERIODS} dates in a --time column"
            )
            raise ReportgenError(f"--errors {errors} needs {need}. Name one, or use --errors robust.")
        # A typed generalized model has the plain sandwich, as statsmodels and R give it.
        corrects_leverage = design.family.is_linear or design.spec.is_guarded
        is_few = groups <= FEW_GROUPS and groups * len(solver.kept) ** 2 <= JACKKNIFE_CELLS
        jackknife = is_few and corrects_leverage and (errors == "robust" or not solver.absorption)
        return cls(errors, scores, units, dates, corrects_leverage, groups * jackknife)

    def units_of(self, design: Design) -> list[np.ndarray]:
        return [unit.codes(design, self.dates) for unit in self.units]

    def empty(self) -> list[np.ndarray]:
        terms = len(self.scores.whiten)
        totals = [np.zeros((unit.count, terms)) for unit in self.units]
        return [np.zeros((terms, terms)), np.zeros((self.jackknifed, terms, terms)), *totals]

    def add(
        self,
        sums: list[np.ndarray],
        units: list[np.ndarray],
        q: np.ndarray,
        residuals: np.ndarray,
        leverage: np.ndarray,
        lift: np.ndarray | float = 1,
    ) -> None:
        """`residuals` is (rows, 1), or (rows, kept) where slots differ in theirs."""
        (squares, grams, *totals), each = sums, q * residuals
        for own, codes in zip(totals, units, strict=True):
            add_by_code(own, codes, np.ones(len(q)), each)
        for group in np.unique(units[0]) if self.jackknifed else ():
            members = q[units[0] == group]
            grams[group] += members.T @ members
        if self.corrects_leverage:
            # A row with leverage 1 shows no residual, so it is given the average variance.
            alone = leverage > ALONE
            each *= (lift / np.where(alone, 1, 1 - leverage))[:, None]
            each[alone] = q[alone] * self.scores.variance**0.5
        squares += each.T @ each

    def covariances(self, solver: Solver, sums: list[np.ndarray]) -> Covariances:
        (squares, grams, *totals), scores, is_linear = sums, self.scores, solver.design.family.is_linear
        identity, df = np.eye(len(squares)), scores.df if is_linear else NORMAL
        is_known = not (is_linear or solver.absorption or solver.penalty.any())
        unshrunken = identity if scores.shrinkage is None else identity - scores.shrinkage
        classical = Covariance((1 if is_known else scores.variance) * unshrunken, df)
        chosen = {}
        if self.errors in ("robust", "hc3"):
            chosen["hc3" if self.corrects_leverage else "hc0"] = Covariance(squares, df)
        for unit, own in zip(self.units, totals, strict=True):
            if unit.name == "time":
                chosen[unit.name] = _cosine(own)
            elif unit.name == "cluster" and self.jackknifed:
                chosen[unit.name] = _jackknife(own, grams)
            else:
                chosen[unit.name] = self._clustered(solver.design, unit, own)
        # With few groups, the model's own variance between them is the surer guide.
        if self.errors == "classical" or (self.errors == "robust" and solver.absorption):
            chosen["classical"] = classical
        return Covariances(chosen, classical)

    def _clustered(self, design: Design, unit: Unit, totals: np.ndarray) -> Covariance:
        codes, rows = unit.codes(design, self.dates), design.study.size
        groups = unit.count if design.study.stream else int(np.count_nonzero(np.bincount(codes)))
        # Levels that lie within the clusters cost them nothing; the others count as terms.
        crossed = [
            name for name in design.spec.absorbed if not is_constant_within(codes, design.column(name))
        ]
        terms = self.scores.edf + sum(len(design.recipe.variables[name].levels) - 1 for name in crossed)
        correction = groups / max(groups - 1, 1) * (rows - 1) / max(rows - terms, self.scores.df)
        return Covariance(correction * totals.T @ totals, max(groups - 1, 1))


def _jackknife(totals: np.ndarray, grams: np.ndarray) -> Covariance:
    """How far the fit moves without each group. A direction that only the group informs stays put."""
    is_present = grams.any(axis=(1, 2))
    groups = int(is_present.sum())
    moves = np.linalg.solve(np.eye(totals.shape[1]) / ALONE - grams, totals[:, :, None])[:, :, 0]
    return Covariance((groups - 1) / groups * moves.T @ moves, max(groups - 1, 1))


def _cosine(totals: np.ndarray) -> Covariance:
    """The equal-weighted cosine estimator of Lazarus, Lewis, Stock and Watson (2018)."""
    from scipy import fft

    waves = max(2, round(0.4 * len(totals) ** (2 / 3)))
    slow = fft.dct(totals, axis=0, norm="ortho")[1 : waves + 1]
    return Covariance(len(totals) / waves * slow.T @ slow, waves)
