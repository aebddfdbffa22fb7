"""The second pass over the rows: their residuals and leverage, and the sums that robust errors need."""

from dataclasses import dataclass

import numpy as np

from reportgen.fit.absorption import LevelEffects
from reportgen.fit.covariance import Covariances, Sandwich, Scores
from reportgen.fit.design import Block, Design
from reportgen.fit.fitted_model import FittedModel
from reportgen.fit.imputation_error import shared_covariance, shared_variances
from reportgen.fit.solver import Solver
from reportgen.spec.basis import estimates_key
from reportgen.study.streaming import added


@dataclass(frozen=True)
class Rows:
    """Arrays are (rows,), on the linear scale."""

    linear: np.ndarray  # with any exposure
    residuals: np.ndarray  # Pearson's: the working residual times the root of its weight
    leverage: np.ndarray
    unseen_residuals: np.ndarray  # unweighted, and as if the row had not shaped its group's effect


def row_pass(
    solver: Solver,
    model: FittedModel,
    beta: np.ndarray,
    levels: list[LevelEffects],
    scores: Scores,
    errors: str,
) -> tuple[Rows, Covariances]:
    design, sandwich = solver.design, Sandwich.of(solver, scores, errors)
    within = solver.absorption.within if solver.absorption else None
    shared = shared_variances(design, model, scores.variance)
    visit = RowPass(solver.kept, within, model, beta, levels, scores, sandwich, tuple(shared))
    rows, sums = visit.over(design)
    if design.study.stream:  # those rows are a sample
        sums = design.total(visit.sums, added)
    covariances = sandwich.covariances(solver, sums[:-1])
    return rows, covariances.plus(
        sum(map(shared_covariance, sums[-1], shared.values()))
    ) if shared else covariances


@dataclass(frozen=True)
class RowPass:
    kept: list[int]
    within: np.ndarray | None  # with absorbed columns, the kept slots that are estimated within their levels
    model: FittedModel
    beta: np.ndarray
    levels: list[LevelEffects]
    scores: Scores
    sandwich: Sandwich
    gapped: tuple[str, ...]  # the last of the sums has a Gram matrix for the blank rows of each

    def sums(self, design: Design) -> list[np.ndarray]:
        return self.over(design)[1]

    def over(self, design: Design) -> tuple[Rows, list[np.ndarray]]:
        model, beta, levels, scores, (centre, scale) = (
            self.model,
            self.beta,
            self.levels,
            self.scores,
            design.scaling,
        )
        sums, rows = self.sandwich.empty(), Rows(*np.empty((4, len(design))))
        units, blank_grams = (
            self.sandwich.units_of(design),
            np.zeros((len(self.gapped), len(beta), len(beta))),
        )
        padded = np.zeros((len(scale), len(beta) + 1))  # one product gives Q and the residuals
        padded[self.kept, :-1], padded[self.kept, -1], padded[-1, -1] = scores.whiten, -beta, 1
        whitened_means = [means @ scores.whiten for means, _ in scores.level_means]

        def multiplied(block: Block) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
            matrix, weights = design.matrix(block, model)
            return matrix, matrix @ padded, weights

        for block, (matrix, product, weights) in design.each(multiplied):
            root = 1.0 if weights is None else np.sqrt(weights)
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
            for gram, name in zip(blank_grams, self.gapped, strict=True):
                blank = q[~np.isnan(block.values[estimates_key(name)])]
                gram += blank.T @ blank
            leverage = np.einsum("ij,ij->i", q, q)
            rows.linear[block.rows] = (matrix[:, -1] - residuals) * scale[-1] + centre[-1] + block.offset
            rows.residuals[block.rows] = residuals * root * scale[-1]
            rows.unseen_residuals[block.rows] = residuals * scale[-1] / np.maximum(1 - pull, 0.3)
            rows.leverage[block.rows] = np.minimum(leverage + pull, 1)
            own_units = [unit[block.rows] for unit in units]
            if self.within is not None:
                # A slot's score takes the residual of its own equation. Demeaning has shrunk the within one.
                room = np.maximum(1 - share, 1e-9)
                each = np.where(self.within, (within * root)[:, None], (across * root)[:, None])
                self.sandwich.add(
                    sums, own_units, q, each, np.minimum(leverage / room, 0.5), np.maximum(room, 0.25) ** -0.5
                )
            else:
                self.sandwich.add(sums, own_units, q, (residuals * root)[:, None], leverage)
        return rows, [*sums, blank_grams]
