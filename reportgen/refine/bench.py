"""Try an edit on every fold at the cost of one thin matrix product.

Each fold keeps the inverse of its normal equations. Terms are added by a Schur complement and removed by a
downdate. Weights, a generalized model's working response and absorbed groups are whitened away beforehand.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy import special

from reportgen.fit import Design
from reportgen.fit.absorption import between_variance
from reportgen.fit.estimation import ROUGHLY, solve_design
from reportgen.fit.moments import add_by_code
from reportgen.fit.qr import cholesky, inverse_of
from reportgen.spec import Edit, ModelSpec, Term, columns_of
from reportgen.spec.recipe import Basis, blank_term
from reportgen.study import Study
from reportgen.validate import Score

STEADYING = 1e-7  # a ridge that lets a fold lack a level
PENALTIES = np.geomspace(1e-6, 10, 29)  # tried for a smooth term, as shares of its columns' information
MOVED_SHARE, MOVED_ERRORS = 0.1, 0.5  # an effect that changes by less than either has not moved
LEVEL_FORGIVEN = 0.5
CLEAR_ERRORS = 2.5
OVERLAPPING = 1.4  # a term that widens a clear effect's variance this much could be what that effect is
SURELY_MOVED = 3.0  # standard errors of the change itself, as in Hausman's test


@dataclass(frozen=True)
class State:
    """The first axis has each fold, and last the fit on all the bench's rows."""

    inverse: np.ndarray  # (fits, columns, columns); zero for a column that has been removed
    beta: np.ndarray  # (fits, columns)
    missed: float  # the penalized sum of squares on all rows

    def without(self, columns: list[int]) -> "State":
        if not columns:
            return self
        side = self.inverse[:, :, columns]
        pull = np.linalg.solve(side[:, columns], np.dstack([side.mT, self.beta[:, columns, None]]))
        missed = self.missed + float(self.beta[-1, columns] @ pull[-1, :, -1])
        return State(
            self.inverse - side @ pull[:, :, :-1], self.beta - (side @ pull[:, :, -1:])[:, :, 0], missed
        )


@dataclass(frozen=True)
class Trial:
    edit: Edit
    gain: float  # share of the folds' loss that it removes
    errors: float  # that gain in its own standard errors
    wins: float  # share of the folds that gain
    evidence: (
        float  # twice the log of the odds that all rows give it, less a charge for each free coefficient
    )
    moves: tuple[str, ...] = ()  # columns whose effects it changes
    overlaps: bool = False  # whether a clear effect could be its doing
    change: "Change | None" = field(default=None, repr=False)

    @property
    def p_value(self) -> float:
        return float(np.exp(-max(self.evidence, 0) / 2))


@dataclass(frozen=True)
class Change:
    """What accepting a trial needs."""

    rest: State
    raw: np.ndarray
    whitened: np.ndarray
    spans: dict[Term, list[int]]
    lines: list[int]  # its unpenalized columns
    pull: np.ndarray  # (fits, columns, new)
    inverse: np.ndarray  # (fits, new, new)
    beta: np.ndarray  # (fits, columns + new)
    missed: float
    linear: np.ndarray
    losses: np.ndarray

    @property
    def state(self) -> State:
        side = self.pull @ self.inverse
        inverse = np.block([[self.rest.inverse + side @ self.pull.mT, -side], [-side.mT, self.inverse]])
        return State(inverse, self.beta, self.missed)


class Bench:
    """The rows of `study` must stand in the order of their parts."""

    def __init__(self, study: Study, spec: ModelSpec, start: np.ndarray | None = None) -> None:
        design = Design.of(study, spec)
        solution, block = solve_design(design, start, ROUGHLY), design.block(np.arange(len(study)))
        solver, self.study, self.spec, self.design = solution.solver, study, spec, design
        self.values = {
            (name, spec.view(name) if name in spec.columns else "own"): v for name, v in block.values.items()
        }
        self.offset, self.family = block.offset, design.family
        matrix, weights = design.matrix(block, solution.model)
        self.weights = np.ones(len(study)) if weights is None else weights
        self.root = None if weights is None else np.sqrt(weights)[:, None]
        ridges = solver.absorption.ridges if solver.absorption else ()
        self.groups = [(block.values[name], ridge) for name, ridge in zip(spec.absorbed, ridges, strict=True)]

        ends = np.searchsorted(block.parts, np.arange(study.split.count + 1))
        self.parts = [slice(a, b) for a, b in zip(ends, ends[1:], strict=False)]
        self.scored = [self.parts[part] for _, part in study.split.folds]
        self.first_scored = self.scored[0].start
        learned = [*(parts for parts, _ in study.split.folds), range(len(self.parts))]
        self.learns = np.array(
            [[part in parts for part in range(len(self.parts))] for parts in learned], float
        )

        self.response, self.raw = matrix[:, -1], np.asfortranarray(matrix[:, solver.kept])
        self.z, self.x = self._whiten(matrix[:, -1:])[:, 0], self._whiten(self.raw)
        place = {slot: i for i, slot in enumerate(solver.kept)}
        self.spans = {
            term: [place[slot] for slot in range(span.start, span.stop) if slot in place]
            for term, span in design.recipe.spans.items()
        }
        self.lines = set(np.flatnonzero(solver.penalty == 0).tolist())
        grams, right = self._crossed(self.x, self.x), self._crossed(self.x, self.z[:, None])
        ridge = np.diag(solver.penalty + STEADYING * np.diag(grams[-1]) + 1e-12 * np.diag(grams[-1]).max())
        roots = np.array([inverse_of(cholesky(gram + ridge, 1e-14)) for gram in grams])
        inverse = roots @ roots.mT
        beta = (inverse @ right)[:, :, 0]
        self.state = State(inverse, beta, float(self.z @ self.z - beta[-1] @ right[-1, :, 0]))
        self.linear = self._held_out(beta, self.raw[:, :0])
        self.losses = self._losses(self.linear)
        self._residuals: np.ndarray | None = None

    @property
    def spare(self) -> int:
        """The rows beyond the unpenalized coefficients."""
        return len(self.study) - len(self.lines)

    @property
    def is_exact(self) -> bool:
        return self.state.missed <= 30 * STEADYING * float(self.z @ self.z)

    @property
    def residuals(self) -> np.ndarray:
        """(rows,): each row's pull on a further column, in the fit on all rows."""
        if self._residuals is None:
            self._residuals = (self.z - self.x @ self.state.beta[-1]) * np.sqrt(self.weights)
        return self._residuals

    def with_spec(self, spec: ModelSpec) -> "Bench":
        """Built anew, as absorbing a group or a generalized model's new working response demands."""
        every = np.broadcast_to(self.state.beta[-1], self.state.beta.shape)
        return Bench(self.study, spec, self._linear(every, self.raw[:, :0]).clip(-15, None))

    def column(self, name: str, spec: ModelSpec | None = None) -> np.ndarray:
        key = name, (spec or self.spec).view(name)
        if key not in self.values:  # a column that the model lacks stands at its average where it is blank
            self.values[key] = np.nan_to_num(
                self.study.values(*key), nan=self.study.columns.variable(*key).mean
            )
        return self.values[key]

    def importance(self) -> dict[str, float]:
        """The sum of squares that each column's own terms make."""
        found: dict[str, float] = {}
        for term, columns in self.spans.items():
            if len(term) == 1:
                made = self.x[:, columns] @ self.state.beta[-1, columns]
                found[term[0].column] = found.get(term[0].column, 0) + float(made @ made)
        return found

    def predictions(self) -> np.ndarray:
        """Of the scored rows by the folds that did not see them, in the target's own units."""
        actual, family = self.study.actual[self.first_scored :], self.family
        misses = family.link(actual) - self.linear if family.is_linear else actual
        correction = family.correction(np.minimum(misses, np.quantile(misses, 0.998)), None)
        return np.clip(family.mean(self.linear, correction), *self.design.limits)

    def score(self) -> Score:
        study, rows = self.study, slice(self.first_scored, None)
        weights = None if study.weights is None else study.weights[rows]
        return Score.of(study.actual[rows], self.predictions(), weights, self.spec.family == "binomial")

    def trial(self, edit: Edit) -> Trial:
        spec = edit.apply(self.spec)
        gone = [*edit.removed, *(map(blank_term, edit.columns) if edit.kind == "code" else ())]
        removed = [column for term in gone for column in self.spans.get(term, ())]
        raw, spans, is_free = self._encode(edit.added, spec)
        new, rest = self._whiten(raw), self.state.without(removed)
        cross = self._crossed(self.x, new)
        own = self._crossed(new, np.column_stack([new, self.z]))
        pull = rest.inverse @ cross
        schur, right = own[:, :, :-1] - cross.mT @ pull, own[:, :, -1] - (rest.beta[:, None] @ cross)[:, 0]
        sizes = np.diag(own[-1, :, :-1])
        schur += np.diag(STEADYING * 10 * sizes + 1e-300)
        penalty, charge = self._penalty(schur[-1], right[-1], is_free, sizes, rest.missed)
        inverse = np.linalg.inv(schur + np.diag(penalty))
        gamma = (inverse @ right[:, :, None])[:, :, 0]
        beta = np.hstack([rest.beta - (pull @ gamma[:, :, None])[:, :, 0], gamma])
        missed = max(rest.missed - float(gamma[-1] @ right[-1]), 1e-12 * rest.missed)
        linear = self._held_out(beta, raw)
        lines = (self.x.shape[1] + np.flatnonzero(is_free)).tolist()
        change = Change(
            rest, raw, new, spans, lines, pull, inverse, beta, missed, linear, self._losses(linear)
        )
        charge += 2 * (len(lines) - len(self.lines.intersection(removed)))
        evidence = self.spare * np.log(self.state.missed / missed) - charge
        moves, overlaps = (), False
        if edit.kind in ("season", "trend"):
            variances = np.diag(rest.inverse[-1]) + np.einsum("ij,jk,ik->i", pull[-1], inverse[-1], pull[-1])
            moves, overlaps = self._moves(beta[-1], variances, missed, len(lines), edit.columns)
        return self._judged(edit, change.losses, float(evidence), moves, overlaps, change)

    def accept(self, trial: Trial) -> None:
        change, edit = trial.change, trial.edit
        assert change is not None
        for term in [*edit.removed, *(map(blank_term, edit.columns) if edit.kind == "code" else ())]:
            self.lines -= set(self.spans.pop(term, ()))
        is_shared = self.x is self.raw
        self.raw = _widened(self.raw, change.raw)
        self.x = self.raw if is_shared else _widened(self.x, change.whitened)
        self.spec, self.state, self._residuals = edit.apply(self.spec), change.state, None
        self.spans |= change.spans
        self.lines |= set(change.lines)
        self.linear, self.losses = change.linear, change.losses

    def group_trial(self, column: str) -> Trial:
        """Absorbing a column that is not in the model: its gain from shrunken levels, and its fixed effects' test."""
        codes = self.study.values(column, "group").astype(np.intp)
        live = sorted({0, *(i for span in self.spans.values() for i in span)})
        both = np.column_stack([self.x[:, live], self.z])
        sums, counts = np.zeros((codes.max() + 1, both.shape[1])), np.bincount(codes, self.weights)
        add_by_code(sums, codes, np.sqrt(self.weights), both)
        means, seen = sums / np.maximum(counts, 1e-300)[:, None], counts > 0
        within = -sums.T @ means
        within[:-1, :-1] += np.linalg.inv(self.state.inverse[-1][np.ix_(live, live)])
        within[-1] += self.z @ both
        root = inverse_of(cholesky(within[:-1, :-1], 1e-9))
        beta, variances = np.zeros((2, self.x.shape[1]))
        beta[live], variances[live] = root @ (root.T @ within[-1, :-1]), np.einsum("ij,ij->i", root, root)
        missed, df = (
            max(within[-1, -1] - beta[live] @ within[-1, :-1], 1e-12 * self.state.missed),
            seen.sum() - 1,
        )
        edit, spare = Edit("group", (column,)), self.spare - df
        if spare < 5 or not df:
            return Trial(edit, 0, 0, 0, 0)
        p_value = special.fdtrc(df, spare, max(self.state.missed - missed, 0) / df / (missed / spare))
        pooled = means @ np.append(-self.state.beta[-1, live], 1)
        noise = missed / spare
        ridge = noise / max(between_variance(pooled[seen], noise / counts[seen]), 1e-9 * noise)
        linear = self._held_out(self.state.beta, self.raw[:, :0], [(codes, ridge)])
        moves, _ = self._moves(beta, variances, missed, int(df), (), within_groups=True)
        return self._judged(edit, self._losses(linear), -2 * np.log(max(p_value, 1e-300)), moves, False, None)

    def _encode(self, terms: tuple[Term, ...], spec: ModelSpec) -> tuple[np.ndarray, dict, np.ndarray]:
        """The terms' centred columns, where each term would stand, and which columns are unpenalized."""
        names, study = columns_of(terms), self.study
        variables = {name: study.columns.variable(name, spec.view(name)) for name in spec.columns}
        values = {name: self.column(name, spec) for name in names}
        blocks, spans, is_free = [self.raw[:, :0]], {}, []
        for term in terms:
            basis = Basis.learn(term, spec, variables, values, study.time)
            block, free = basis.apply(values), np.array([not slot.is_penalized for slot in basis.slots])
            block = block - block.mean(axis=0)
            spread = np.abs(block[:: 1 + len(block) // 500]).mean(axis=0)
            spread[~free] = spread[~free].max(initial=0)
            blocks.append(block / np.where(spread > 0, spread, 1))
            spans[term] = list(
                range(self.x.shape[1] + len(is_free), self.x.shape[1] + len(is_free) + len(free))
            )
            is_free += free.tolist()
        return np.hstack(blocks), spans, np.array(is_free, dtype=bool)

    def _penalty(
        self, schur: np.ndarray, right: np.ndarray, is_free: np.ndarray, sizes: np.ndarray, missed: float
    ) -> tuple[np.ndarray, float]:
        """The penalty with the highest marginal likelihood, and what that likelihood charges for the term."""
        if is_free.all():
            return np.zeros(len(is_free)), 0.0
        free, smooth = np.flatnonzero(is_free), np.flatnonzero(~is_free)
        solved = np.linalg.solve(
            schur[np.ix_(free, free)], np.column_stack([schur[np.ix_(free, smooth)], right[free]])
        )
        across = schur[np.ix_(smooth, free)] @ solved
        variances, axes = np.linalg.eigh(schur[np.ix_(smooth, smooth)] - across[:, :-1])
        pulls, variances = axes.T @ (right[smooth] - across[:, -1]), np.maximum(variances, 0)
        strengths = PENALTIES[:, None] * (sizes[smooth].mean() + 1e-300)
        left = missed - right[free] @ solved[:, -1] - np.sum(pulls**2 / (variances + strengths), axis=1)
        charges = np.log1p(variances / strengths).sum(axis=1)
        best = np.argmin(self.spare * np.log(np.maximum(left, 1e-12 * missed)) + charges)
        return ~is_free * strengths[best], float(charges[best])

    def _moves(
        self,
        beta: np.ndarray,
        variances: np.ndarray,
        missed: float,
        added: int,
        own: tuple[str, ...],
        within_groups: bool = False,
    ) -> tuple[tuple[str, ...], bool]:
        """The columns whose effects a new fit changes, and whether a clear one overlaps with what it added."""
        pairs = [
            (term[0].column, i)
            for term, span in self.spans.items()
            for i in span
            if i in self.lines
            and len(term) == 1
            and term[0].column not in own
            and term[0].function != "blank"
        ]
        lines, spare = [i for _, i in pairs], max(self.spare - added, 1)
        before, was = self.state.beta[-1, lines], np.diag(self.state.inverse[-1])[lines]
        after, now, noise = beta[lines], variances[lines], missed / spare
        was_clear = np.abs(before) > CLEAR_ERRORS * np.sqrt(was * self.state.missed / self.spare)
        is_clear, gap = (
            was_clear | (np.abs(after) > CLEAR_ERRORS * np.sqrt(now * noise)),
            np.abs(after - before),
        )
        moved = is_clear & (gap > MOVED_SHARE * np.maximum(np.abs(before), np.abs(after)))
        # Many levels cost precision, so their change must be more than that loss would give by chance.
        least = SURELY_MOVED * np.sqrt(np.abs(now - was)) if within_groups else MOVED_ERRORS * np.sqrt(now)
        moved &= gap > least * noise**0.5
        overlaps = was_clear & (now / was > OVERLAPPING * (self.spare / spare) ** 2)
        return tuple(dict.fromkeys(pairs[i][0] for i in np.flatnonzero(moved))), bool(overlaps.any())

    def _judged(
        self,
        edit: Edit,
        losses: np.ndarray,
        evidence: float,
        moves: tuple[str, ...],
        overlaps: bool,
        change: Change | None,
    ) -> Trial:
        saved = self.losses - losses
        errors = saved.mean() * len(saved) ** 0.5 / (saved.std() or np.inf)
        wins = np.mean(np.add.reduceat(saved, [rows.start - self.first_scored for rows in self.scored]) > 0)
        gain = saved.sum() / (self.losses.sum() or np.inf)
        return Trial(edit, float(gain), float(errors), float(wins), evidence, moves, overlaps, change)

    def _whiten(self, columns: np.ndarray) -> np.ndarray:
        """Take from each row as much of its groups' averages as makes the errors independent."""
        for codes, ridge in self.groups:
            counts = np.bincount(codes, self.weights) + 1e-300
            sums = np.zeros((len(counts), columns.shape[1]))
            add_by_code(sums, codes, self.weights, columns)
            columns = columns - (sums * ((1 - np.sqrt(ridge / (counts + ridge))) / counts)[:, None])[codes]
        return columns if self.root is None else columns * self.root

    def _crossed(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """(fits, left's columns, right's columns), over the rows that each fit learns from."""
        each = np.array([left[rows].T @ right[rows] for rows in self.parts])
        return (self.learns @ each.reshape(len(each), -1)).reshape(len(self.learns), *each.shape[1:])

    def _held_out(self, beta: np.ndarray, new: np.ndarray, further: list | None = None) -> np.ndarray:
        """The linear predictor of each scored row, by the fold that did not see it."""
        return self._linear(beta, new, further)[self.first_scored :]

    def _linear(self, beta: np.ndarray, new: np.ndarray, further: list | None = None) -> np.ndarray:
        width, (centre, scale) = self.raw.shape[1], self.design.scaling
        fits = [(slice(0, self.first_scored), beta[0]), *zip(self.scored, beta, strict=False)]
        fitted = np.concatenate(
            [self.raw[rows] @ own[:width] + new[rows] @ own[width:] for rows, own in fits]
        )
        for codes, ridge in self.groups + (further or []):  # each row gets what its group's other rows show
            pulls = self.weights * (self.response - fitted)
            others = np.bincount(codes, self.weights)[codes] - self.weights
            fitted += (np.bincount(codes, pulls)[codes] - pulls) / (others + ridge)
        return fitted * scale[-1] + centre[-1] + self.offset

    def _losses(self, linear: np.ndarray) -> np.ndarray:
        study, rows = self.study, slice(self.first_scored, None)
        if study.split.kind == "time":
            # A later fold's whole level is off, by luck more than by any term. Counted in full, it drowns the rest.
            centre, scale = self.design.scaling
            misses = (self.response * scale[-1] + centre[-1] + self.offset)[rows] - linear
            starts, weights = [own.start - self.first_scored for own in self.scored], self.weights[rows]
            levels = np.add.reduceat(weights * misses, starts) / np.add.reduceat(weights, starts)
            linear = linear + LEVEL_FORGIVEN * np.repeat(levels, np.diff([*starts, len(linear)]))
        if self.family.is_linear:  # in units that cannot underflow
            losses = ((self.family.link(study.actual[rows]) - linear) / self.design.scaling[1][-1]) ** 2
        else:
            losses = self.family.deviance(study.actual[rows], linear)
        return losses if study.weights is None else losses * study.weights[rows]


def _widened(matrix: np.ndarray, columns: np.ndarray) -> np.ndarray:
    return np.vstack([matrix.T, columns.T]).T
