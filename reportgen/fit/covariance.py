"""The second pass over the rows: their residuals and leverage, and robust covariances summed block by block.

Covariances are those of the scores in the basis Q = X R⁻¹, whose columns are orthonormal. There the classical
one is σ²I, and badly conditioned columns cost no digits.
"""

from dataclasses import dataclass

import numpy as np

from reportgen.errors import ReportgenError
from reportgen.fit.absorption import LevelEffects
from reportgen.fit.design import Block
from reportgen.fit.fitted_model import FittedModel
from reportgen.fit.moments import add_by_code
from reportgen.fit.solver import Solver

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


@dataclass(frozen=True)
class Rows:
    """Arrays are (rows,), on the linear scale."""

    linear: np.ndarray  # with any exposure
    residuals: np.ndarray  # Pearson's: the working residual times the root of its weight
    leverage: np.ndarray
    unseen_residuals: (
        np.ndarray
    )  # unweighted, and as they would be if the row had not shaped its group's effect


def row_pass(
    solver: Solver,
    model: FittedModel,
    beta: np.ndarray,
    levels: list[LevelEffects],
    scores: Scores,
    errors: str,
) -> tuple[Rows, Covariances]:
    design, plan, (centre, scale) = solver.design, solver.absorption, solver.design.scaling
    sums, rows = CovarianceSums(solver, scores, errors), Rows(*np.empty((4, len(design))))
    padded = np.zeros((len(scale), len(beta) + 1))  # one product gives Q and the residuals
    padded[solver.kept, :-1], padded[solver.kept, -1], padded[-1, -1] = scores.whiten, -beta, 1
    whitened_means = [means @ scores.whiten for means, _ in scores.level_means]
    for block in design.blocks():
        matrix, weights = design.matrix(block, model)
        product, root = matrix @ padded, 1.0 if weights is None else np.sqrt(weights)
        q, across = product[:, :-1], product[:, -1]
        residuals, within, share, pull = across.copy(), across.copy(), 0.0, 0.0
        for k, name in enumerate(design.spec.absorbed):
            codes = block.values[name]
            q -= whitened_means[k][codes]
            within -= scores.level_means[k][1][codes]
            residuals -= levels[k].effects[codes]
            own = root**2 / levels[k].weights[codes]
            share, pull = np.maximum(share, own), np.maximum(pull, own * levels[k].reliability[codes])
        if weights is not None:
            q *= np.sqrt(weights)[:, None]
        leverage = np.einsum("ij,ij->i", q, q)
        rows.linear[block.rows] = (matrix[:, -1] - residuals) * scale[-1] + centre[-1] + block.offset
        rows.residuals[block.rows] = residuals * root * scale[-1]
        rows.unseen_residuals[block.rows] = residuals * scale[-1] / np.maximum(1 - pull, 0.3)
        rows.leverage[block.rows] = np.minimum(leverage + pull, 1)
        if plan:
            # A slot's score takes the residual of its own equation. Demeaning has shrunk the within one.
            room = np.maximum(1 - share, 1e-9)
            each = np.where(plan.within, (within * root)[:, None], (across * root)[:, None])
            sums.add(block, q, each, np.minimum(leverage / room, 0.5), np.maximum(room, 0.25) ** -0.5)
        else:
            sums.add(block, q, (residuals * root)[:, None], leverage)
    return rows, sums.finish()


class CovarianceSums:
    """Collects what the estimators that `errors` asks for need."""

    def __init__(self, solver: Solver, scores: Scores, errors: str) -> None:
        design, study, terms = solver.design, solver.design.study, len(solver.kept)
        self.solver, self.scores, self.errors = solver, scores, errors
        # A typed generalized model has the plain sandwich, as statsmodels and R give it.
        self.corrects_leverage = design.family.is_linear or design.spec.is_guarded
        self.df = scores.df if design.family.is_linear else NORMAL
        self.squares = np.zeros((terms, terms))
        self.units: dict[str, np.ndarray] = {}
        if errors in ("robust", "cluster"):
            if study.groups is not None and study.groups.max() > 0:
                self.units["cluster"] = study.groups
            # A column that belongs to the levels of a further absorbed column has only as many cases as they.
            others = [name for name in design.spec.absorbed if name not in (study.group, study.time)]
            for name in others if errors == "robust" else others[: not self.units]:
                self.units[f"cluster:{name}" if self.units else "cluster"] = design.column(name)
        dates = 0 if study.periods is None else study.periods.max() + 1
        if study.periods is not None and dates >= MIN_PERIODS and errors in ("robust", "time"):
            self.units["time"] = study.periods * min(dates, MAX_PERIODS) // dates
        if errors in ("cluster", "time") and errors not in self.units:
            need = (
                "a --group with several values"
                if errors == "cluster"
                else f"{MIN_PERIODS} dates in a --time column"
            )
            raise ReportgenError(f"--errors {errors} needs {need}. Name one, or use --errors robust.")
        self.totals = {name: np.zeros((int(unit.max()) + 1, terms)) for name, unit in self.units.items()}
        groups = len(self.totals.get("cluster", ()))
        jackknife = groups <= FEW_GROUPS and groups * terms**2 <= JACKKNIFE_CELLS and self.corrects_leverage
        jackknife &= errors == "robust" or not solver.absorption
        self.grams = np.zeros((groups * jackknife, terms, terms))

    def add(
        self,
        block: Block,
        q: np.ndarray,
        residuals: np.ndarray,
        leverage: np.ndarray,
        lift: np.ndarray | float = 1,
    ) -> None:
        """`residuals` is (rows, 1), or (rows, kept) where slots differ in theirs."""
        each = q * residuals
        for name, unit in self.units.items():
            add_by_code(self.totals[name], unit[block.rows], np.ones(len(q)), each)
        for group in np.unique(clusters := self.units["cluster"][block.rows]) if len(self.grams) else ():
            members = q[clusters == group]
            self.grams[group] += members.T @ members
        if self.corrects_leverage:
            # A row with leverage 1 shows no residual, so it is given the average variance.
            alone = leverage > ALONE
            each *= (lift / np.where(alone, 1, 1 - leverage))[:, None]
            each[alone] = q[alone] * self.scores.variance**0.5
        self.squares += each.T @ each

    def finish(self) -> Covariances:
        scores, identity = self.scores, np.eye(len(self.squares))
        is_known = not (
            self.solver.design.family.is_linear or self.solver.absorption or self.solver.penalty.any()
        )
        unshrunken = identity if scores.shrinkage is None else identity - scores.shrinkage
        classical = Covariance((1 if is_known else scores.variance) * unshrunken, self.df)
        chosen = {}
        if self.errors in ("robust", "hc3"):
            chosen["hc3" if self.corrects_leverage else "hc0"] = Covariance(self.squares, self.df)
        for name, totals in self.totals.items():
            chosen[name] = _cosine(totals) if name == "time" else self._clustered(name, totals)
        # With few groups, the model's own variance between them is the surer guide.
        if self.errors == "classical" or (self.errors == "robust" and self.solver.absorption):
            chosen["classical"] = classical
        return Covariances(chosen, classical)

    def _clustered(self, name: str, totals: np.ndarray) -> Covariance:
        design, groups = self.solver.design, np.count_nonzero(np.bincount(self.units[name]))
        if name != "cluster" or not len(self.grams):
            # Levels that lie within the clusters cost them nothing; the others count as terms.
            crossed = [
                column
                for column in design.spec.absorbed
                if not _nests(self.units[name], design.column(column))
            ]
            terms = self.scores.edf + sum(
                len(design.recipe.variables[column].levels) - 1 for column in crossed
            )
            correction = (
                groups / max(groups - 1, 1) * (len(design) - 1) / max(len(design) - terms, self.scores.df)
            )
            return Covariance(correction * totals.T @ totals, max(groups - 1, 1))
        # How far the fit moves without each group. A direction that only the group informs stays put.
        moves = np.linalg.solve(np.eye(totals.shape[1]) / ALONE - self.grams, totals[:, :, None])[:, :, 0]
        return Covariance((groups - 1) / groups * moves.T @ moves, groups - 1)


def _nests(clusters: np.ndarray, codes: np.ndarray) -> bool:
    one_of = np.empty(int(codes.max()) + 1, clusters.dtype)
    one_of[codes] = clusters
    return bool(np.array_equal(one_of[codes], clusters))


def _cosine(totals: np.ndarray) -> Covariance:
    """The equal-weighted cosine estimator of Lazarus, Lewis, Stock and Watson (2018)."""
    from scipy import fft

    waves = max(2, round(0.4 * len(totals) ** (2 / 3)))
    slow = fft.dct(totals, axis=0, norm="ortho")[1 : waves + 1]
    return Covariance(len(totals) / waves * slow.T @ slow, waves)
