"""A model on the training folds, ready to try edits.

Weights, a generalized model's working response and absorbed groups are whitened away, which leaves
least squares.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from reportgen.fit.drifts import learn_drifts
from reportgen.fit.encoding import make_design
from reportgen.fit.estimation import ROUGHLY, solve_design
from reportgen.fit.moments import add_by_code
from reportgen.refine.folds import STEADYING, Extension, Folds, Solved
from reportgen.spec import Edit, ModelSpec, Term, columns_of
from reportgen.spec.basis import Basis, blank_term, estimates_key
from reportgen.study import Study
from reportgen.study.kinds import is_constant_within
from reportgen.validate import Score

LEVEL_FORGIVEN = 0.5  # share of a forward fold's average miss that is put down to luck
BLANKS_MATTER = 0.01  # what the estimated cells make, as a share of the squared miss
SAME_WEIGHTS = 0.04  # share of the loss that edits may remove before the working weights are renewed
USUAL_LOPSIDEDNESS = 2.0  # a true term, too, is least sure where it matters most
MOST_LOPSIDED = 15.0  # overwhelming evidence stands, even if one far row holds most of it
LONGEST_STEP = 8.0  # of a working residual; a row that the model thought impossible pulls no harder

Groups = list[tuple[np.ndarray, float]]  # each row's level, and the ridge that shrinks the levels' effects


@dataclass(frozen=True)
class Change:
    """What accepting a trial needs."""

    fit: Extension
    raw: np.ndarray
    whitened: np.ndarray
    spans: dict[Term, list[int]]
    linear: np.ndarray


@dataclass(frozen=True)
class Trial:
    edit: Edit
    gain: float = 0.0  # share of the folds' loss that it removes
    errors: float = 0.0  # that gain in its own standard errors
    wins: float = 0.0  # share of the folds that gain
    evidence: float = 0.0  # twice the log of the odds that all rows give it, less 2 for each free coefficient
    losses: np.ndarray = field(default_factory=lambda: np.zeros(0), repr=False)
    forecasts_better: bool = True  # even when a fold's whole level counts in full
    change: Change | None = field(default=None, repr=False)

    @property
    def width(self) -> int:
        return self.change.raw.shape[1] if self.change else 0

    @property
    def p_value(self) -> float:
        return float(np.exp(-max(self.evidence, 0) / 2))


class Bench:
    """The rows of `study` must stand in the order of their parts."""

    def __init__(self, study: Study, spec: ModelSpec) -> None:
        design = make_design(study, spec)
        solution, block = solve_design(design, tolerance=ROUGHLY), design.block(np.arange(len(study)))
        solver, self.study, self.spec, self.design = solution.solver, study, spec, design
        self.folds, self.offset, self.family = Folds(study.split), block.offset, design.family
        self._values = {(name, spec.view(name)): block.values[name] for name in spec.columns}
        self._blanks = {
            name: ~np.isnan(block.values[estimates_key(name)]) for name in design.recipe.estimated
        }
        self._alike = study.groups if study.split.kind == "group" else None
        ridges = solver.absorption.ridges if solver.absorption else ()
        self.groups = [(block.values[name], ridge) for name, ridge in zip(spec.absorbed, ridges, strict=True)]
        # Where each level lies in one part, as a date does, no fold learns anything of those it is scored on.
        self._knows_no_level = all(is_constant_within(study.split.parts, codes) for codes, _ in self.groups)
        place = {slot: i for i, slot in enumerate(solver.kept)}
        self.spans = {
            term: [place[slot] for slot in range(span.start, span.stop) if slot in place]
            for term, span in design.recipe.spans.items()
        }
        centre, scale = design.scaling
        encoded = design.encode(block)
        self.raw = np.asfortranarray(((encoded - centre[:-1]) / scale[:-1])[:, solver.kept])
        self.penalty = solver.penalty
        self._linearize(solution.model.linear(encoded, block.values) + self.offset)

    def _linearize(self, linear: np.ndarray) -> None:
        """Set up the least-squares problem that improves on this linear predictor."""
        study, (centre, scale) = self.study, self.design.scaling
        (response, weights), self._gained = self.family.working(study.actual, linear), 0.0
        if weights is not None:
            damping = np.maximum(np.abs(response - linear) / LONGEST_STEP, 1)
            response, weights = linear + (response - linear) / damping, weights * damping
        if study.weights is not None:
            weights = study.weights if weights is None else weights * study.weights
        self.weights, self._is_weighted = (
            np.ones(len(study)) if weights is None else weights,
            weights is not None,
        )
        self.response = (response - self.offset - centre[-1]) / scale[-1]
        self.z, self.x = self.whiten(self.response[:, None])[:, 0], self.whiten(self.raw)
        self.fit = Solved.of(self.folds, self.x, self.z, self.penalty)
        if (
            self.spec.family == "binomial" and study.target.whole
        ):  # its variance is known, and damping hides it
            self.fit = replace(
                self.fit, missed=self.spare * (1 if study.weights is None else study.weights.mean())
            )
        self._settle(self.held_out(self.fit.beta))

    def _settle(self, linear: np.ndarray) -> None:
        self.linear, self.losses = linear, self.losses_of(linear)
        # Each row's pull on a further column, in the fit on all rows.
        self.residuals = (self.z - self.x @ self.fit.beta[-1]) * np.sqrt(self.weights)
        # Weights that count cases, and say nothing of a row's precision, make chance gains look larger.
        squares, given = self.residuals**2 / self.weights, self.study.weights
        self.design_effect = (
            1.0 if given is None else max(float(given @ squares / (squares.sum() * given.mean() or 1)), 1)
        )
        if self._alike is not None:  # and so do rows that miss alike
            totals = np.bincount(self._alike, self.residuals)
            self.design_effect *= max(float(totals @ totals / (self.residuals @ self.residuals or 1)), 1)

    @property
    def live(self) -> list[int]:
        """The columns that have not been removed, the constant first."""
        return sorted({0, *(column for span in self.spans.values() for column in span)})

    @property
    def spare(self) -> int:
        """The rows beyond the unpenalized coefficients."""
        return len(self.study) - int(np.count_nonzero(self.penalty[self.live] == 0))

    @property
    def is_stale(self) -> bool:
        """Blanks are estimated from the model's terms, so new terms call for new estimates."""
        recipe = self.design.recipe
        if self.spec == recipe.spec or not recipe.estimated:
            return False
        made = self.importance()
        from_blanks = sum(is_blank.mean() * made.get(name, 0) for name, is_blank in self._blanks.items())
        return bool(from_blanks >= BLANKS_MATTER * self.fit.missed)

    @property
    def is_exact(self) -> bool:
        return self.family.is_linear and self.fit.missed <= 30 * STEADYING * float(self.z @ self.z)

    def column(self, name: str, spec: ModelSpec | None = None) -> np.ndarray:
        key = name, (spec or self.spec).view(name)
        if key not in self._values:  # a column that the model lacks stands at its average where it is blank
            self._values[key] = np.nan_to_num(
                self.study.values(*key), nan=self.study.columns.variable(*key).mean
            )
        return self._values[key]

    def importance(self) -> dict[str, float]:
        """The sum of squares that each column's own terms make."""
        found: dict[str, float] = {}
        for term, columns in self.spans.items():
            if len(term) == 1:
                made = self.x[:, columns] @ self.fit.beta[-1, columns]
                found[term[0].column] = found.get(term[0].column, 0) + float(made @ made)
        return found

    def score(self) -> Score:
        """Of the folds, in the target's own units."""
        study, rows = self.study, self.folds.rows
        weights = None if study.weights is None else study.weights[rows]
        return Score.of(study.actual[rows], self.predicted(), weights, self.spec.family == "binomial")

    def predicted(self) -> np.ndarray:
        study, rows, family = self.study, self.folds.rows, self.family
        actual, weights = study.actual[rows], None if study.weights is None else study.weights[rows]
        correction = family.neutral_correction
        if family.is_linear and not family.is_additive:
            misses = family.link(actual) - self.linear
            correction = family.correction(np.minimum(misses, np.quantile(misses, 0.998)), weights)
        return np.clip(family.mean(self.linear, correction), *self.design.limits)

    def added_variable_fits(
        self, columns: np.ndarray, fit: Solved
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each of (rows, columns), added alone: its slope, its own sum of squares, and its regression."""
        new = self.whiten(columns - columns.mean(axis=0))
        cross, sizes = self.x.T @ new, np.einsum("ij,ij->j", new, new)
        pull = fit.inverse[-1] @ cross
        own = np.maximum(sizes - np.einsum("ij,ij->j", cross, pull), 1e-6 * sizes + 1e-300)
        return (self.z @ new - fit.beta[-1] @ cross) / own, own, pull

    def trial(self, edit: Edit) -> Trial:
        removed = [column for term in self._terms_removed(edit) for column in self.spans.get(term, ())]
        raw, spans, is_free = self._encode(edit.added, edit.apply(self.spec))
        new, spare = self.whiten(raw), self.spare
        cross = self.folds.crossed(self.x, new)
        own = np.dstack([self.folds.crossed(new, new), self.folds.crossed(new, self.z[:, None])])
        fit = self.fit.without(removed).extended(cross, own, is_free, spare)
        linear = self.held_out(fit.beta, raw)
        charge = fit.charge + 2 * (is_free.sum() - np.count_nonzero(self.penalty[removed] == 0))
        trial = self.judged(edit, linear, 0.0)
        effect = max(self.design_effect, self._lopsidedness(fit, new, trial.losses) if trial.gain > 0 else 1)
        evidence = float(spare * np.log(self.fit.missed / fit.missed) / effect - charge)
        return replace(trial, evidence=evidence, change=Change(fit, raw, new, spans, linear))

    def _lopsidedness(self, fit: Extension, new: np.ndarray, losses: np.ndarray) -> float:
        """How badly the folds still miss the rows that an edit moves, beside the others.

        A term that only bends to a few wild rows fits them well, and no fold can foresee them.
        """
        is_rare = (
            self.spec.family == "poisson"
            and self.study.target.whole
            and np.mean(self.study.actual == 0) > 0.5
        )
        # The latest rows are both moved and missed the most, and so are the likeliest rows of a rare event.
        if self.study.split.kind == "time" or self.spec.family == "binomial" or is_rare:
            return 1.0
        old, added = np.split(fit.beta[-1], [self.x.shape[1]])
        moves = (self.x @ (old - self.fit.beta[-1]) + new @ added)[self.folds.rows] ** 2
        ratio = float(moves @ losses / (moves.sum() * losses.mean() or 1))
        return min(ratio / USUAL_LOPSIDEDNESS, MOST_LOPSIDED)

    def judged(self, edit: Edit, linear: np.ndarray, evidence: float) -> Trial:
        losses = self.losses_of(linear)
        saved = self.losses - losses
        cases = saved if self._alike is None else np.bincount(self._alike[self.folds.rows], saved)
        errors = cases.mean() * len(cases) ** 0.5 / (cases.std() or np.inf)
        wins = np.mean(np.add.reduceat(saved, self.folds.starts) > 0)
        return Trial(
            edit,
            float(saved.sum() / (self.losses.sum() or np.inf)),
            float(errors),
            float(wins),
            evidence,
            losses,
            self.study.split.kind != "time" or self._losses(linear).sum() < self._losses(self.linear).sum(),
        )

    def accept(self, trial: Trial) -> None:
        change, is_shared = trial.change, self.x is self.raw
        assert change is not None
        removed = self._terms_removed(trial.edit)
        self.spans = {term: span for term, span in self.spans.items() if term not in removed} | change.spans
        self.spec = trial.edit.apply(self.spec)
        self.raw, self.penalty = _widened(self.raw, change.raw), np.append(self.penalty, change.fit.penalty)
        self._gained += abs(trial.gain)
        if self.family.is_linear or self._gained < SAME_WEIGHTS:
            self.x, self.fit = (
                self.raw if is_shared else _widened(self.x, change.whitened),
                change.fit.solved(),
            )
            self._settle(change.linear)
            return
        live, fitted = self.live, self._with_groups(self.raw @ change.fit.beta[-1], self.groups, self.weights)
        linear = self._unscaled(fitted, slice(None))
        if len(live) < len(self.penalty):
            self.raw, self.penalty = self.raw.T[live].T, self.penalty[live]
        self.spans = {term: np.searchsorted(live, span).tolist() for term, span in self.spans.items()}
        self._linearize(linear)

    def held_out(
        self, beta: np.ndarray, new: np.ndarray | None = None, further: Groups | None = None
    ) -> np.ndarray:
        """The linear predictor of each scored row, by the fold that did not see it."""
        new, groups, folds = (
            self.raw[:, :0] if new is None else new,
            self.groups + (further or []),
            self.folds,
        )
        if not further and self._knows_no_level:
            return self._unscaled(folds.fitted(beta, self.raw, new), folds.rows)
        width = self.raw.shape[1]
        each = beta[:-1, :width] @ self.raw.T + beta[:-1, width:] @ new.T
        fitted = [
            self._with_groups(own, groups, self.weights * learns)[rows]
            for own, learns, rows in zip(each, folds.learning, folds.scored, strict=True)
        ]
        return self._unscaled(np.concatenate(fitted), folds.rows)

    def losses_of(self, linear: np.ndarray) -> np.ndarray:
        study, rows, (centre, scale) = self.study, self.folds.rows, self.design.scaling
        if study.split.kind == "time":
            # A later fold's whole level is off, by luck more than by any term. In full, that drowns the rest.
            misses = (self.response * scale[-1] + centre[-1] + self.offset)[rows] - linear
            starts, weights = self.folds.starts, self.weights[rows]
            levels = np.add.reduceat(weights * misses, starts) / np.add.reduceat(weights, starts)
            linear = linear + LEVEL_FORGIVEN * np.repeat(levels, np.diff([*starts, len(linear)]))
        return self._losses(linear)

    def _losses(self, linear: np.ndarray) -> np.ndarray:
        study, rows, scale = self.study, self.folds.rows, self.design.scaling[1]
        if self.family.is_linear:  # in units that cannot underflow
            losses = ((self.family.link(study.actual[rows]) - linear) / scale[-1]) ** 2
        else:
            losses = self.family.deviance(study.actual[rows], linear)
        return losses if study.weights is None else losses * study.weights[rows]

    def _with_groups(self, fitted: np.ndarray, groups: Groups, weights: np.ndarray) -> np.ndarray:
        """Each row also gets what the rows that have weight show of its groups."""
        for codes, ridge in groups:
            pulls = np.bincount(codes, weights * (self.response - fitted))
            fitted = fitted + (pulls / (np.bincount(codes, weights) + ridge))[codes]
        return fitted

    def _unscaled(self, fitted: np.ndarray, rows: slice) -> np.ndarray:
        centre, scale = self.design.scaling
        return fitted * scale[-1] + centre[-1] + (self.offset[rows] if np.ndim(self.offset) else 0)  # type: ignore[index]

    def _terms_removed(self, edit: Edit) -> list[Term]:
        """As a category, a column has a level for its blanks."""
        return [*edit.removed, *(map(blank_term, edit.columns) if edit.kind == "code" else ())]

    def _encode(
        self, terms: tuple[Term, ...], spec: ModelSpec
    ) -> tuple[np.ndarray, dict[Term, list[int]], np.ndarray]:
        """The terms' centred columns, where each term would stand, and which columns are unpenalized."""
        names, study = columns_of(terms), self.study
        variables = {name: study.columns.variable(name, spec.view(name)) for name in names}
        values = {name: self.column(name, spec) for name in names} | learn_drifts(study, spec, terms)
        blocks, spans, is_free = [self.raw[:, :0]], {}, list[bool]()
        for term in terms:
            basis, start = (
                Basis.learn(term, spec, variables, values, study.time),
                self.raw.shape[1] + len(is_free),
            )
            block, free = basis.apply(values), np.array([not slot.is_penalized for slot in basis.slots])
            block = block - block.mean(axis=0)
            for name in columns_of([term]):
                if len(term) > 1 and name in self.design.recipe.imputation.numbers:
                    block[self._blanks[name]] = 0  # or it would gain by telling estimates from real values
            spread = np.abs(block[:: 1 + len(block) // 500]).mean(axis=0)
            spread[~free] = spread[~free].max(initial=0)
            block /= np.where(spread > 0, spread, 1)
            blocks.append(block)
            spans[term] = list(range(start, start + len(free)))
            is_free += free.tolist()
        return blocks[-1] if len(blocks) <= 2 else np.hstack(blocks), spans, np.array(is_free, dtype=bool)

    def whiten(self, columns: np.ndarray) -> np.ndarray:
        """Take from each row as much of its groups' averages as makes the errors independent."""
        for codes, ridge in self.groups:
            counts = np.bincount(codes, self.weights) + 1e-300
            sums = np.zeros((len(counts), columns.shape[1]))
            add_by_code(sums, codes, self.weights, columns)
            sums *= ((1 - np.sqrt(ridge / (counts + ridge))) / counts)[:, None]
            taken = sums.T.take(codes, axis=1).T  # column by column, as the matrix is laid out
            columns = np.subtract(columns, taken, out=taken)
        if not self._is_weighted:
            return columns
        return np.multiply(columns, np.sqrt(self.weights)[:, None], out=columns if self.groups else None)


def _widened(matrix: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return np.vstack([matrix.T, columns.T]).T
