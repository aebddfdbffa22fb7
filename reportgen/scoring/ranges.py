"""Prediction ranges: from the misses on held-out rows, sized for the row in hand."""

from dataclasses import dataclass
from math import prod

import numpy as np
from scipy import special

from reportgen.fit import Fit, FittedModel
from reportgen.scoring.stretches import AnyStretch, known_of, learn_stretches
from reportgen.spec import Values
from reportgen.spec.variables import root_mean_square
from reportgen.validate import Accuracy

COVERAGE = 0.95
FEWEST_MISSES = 60  # with fewer held-out rows, their extremes say less than a bell curve does
MOST_MISSES = 200_000
BAND_ROWS, MOST_BANDS = 70, 10
OWN_SHAPE_ROWS = 300  # a band with this many rows is half trusted on its own quantiles


@dataclass(frozen=True, eq=False)
class Leverage:
    """How unusual a row is: the variance of its prediction, in residual variances."""

    centre: np.ndarray  # (slots,)
    weights: np.ndarray  # (slots, kept)

    @classmethod
    def of(cls, fit: Fit) -> "Leverage":
        centre, scale = fit.design.scaling
        weights = np.zeros((len(centre) - 1, len(fit.kept)))
        weights[fit.kept] = fit.scores.back / scale[fit.kept, None]
        return cls(centre[:-1], weights)

    def at(self, matrix: np.ndarray) -> np.ndarray:
        q = (matrix - self.centre) @ self.weights
        return np.einsum("ij,ij->i", q, q)


@dataclass(frozen=True, eq=False)
class Misses:
    """How far below and above their predictions the held-out rows fell, at several sizes of prediction.

    They are on the linear scale for least squares, and in the target's units for a count.
    """

    knots: np.ndarray
    below: np.ndarray
    above: np.ndarray
    sd: float  # of the misses on the linear scale
    leverage: float  # of a usual held-out row
    horizon: float | None  # how far ahead in time they were predicted
    wander: float  # the share of their variance that grows with that distance
    stretches: tuple[AnyStretch, ...] = ()


@dataclass(frozen=True, eq=False)
class Ranges:
    leverage: Leverage
    residual_sd: float  # of a row with the usual weight
    usual_weight: float
    df: float
    misses: Misses | None  # None: the classical interval, or for a yes or no the range of its chance

    @classmethod
    def of(cls, fit: Fit, model: FittedModel, accuracy: Accuracy) -> "Ranges":
        study = fit.study
        weight = 1.0 if study.weights is None else float(study.weights.mean())
        df = fit.scores.df if model.family.is_linear else 1e12
        has_misses = not accuracy.is_chance and not fit.is_exact
        has_misses &= accuracy.is_held_out.sum() >= (FEWEST_MISSES if model.family.is_linear else 10)
        sd = (
            fit.residual_sd
            if model is fit.model
            else fit.residual_sd * max(accuracy.train.rmse / _rmse(fit), 1)
        )
        leverage = Leverage.of(fit)
        misses = _misses(fit, model, accuracy, leverage) if has_misses else None
        return cls(leverage, sd / weight**0.5, weight, df, misses)

    def around(
        self,
        model: FittedModel,
        linear: np.ndarray,
        matrix: np.ndarray,
        values: Values,
        further: np.ndarray,
        ahead: np.ndarray | None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """`further` is the standard deviation that unknown values add, and `ahead` the time past training."""
        family, leverage, misses = model.family, self.leverage.at(matrix) * self.usual_weight, self.misses
        if misses is None:
            sd = self.residual_sd * np.sqrt(leverage + family.is_linear)
            margin = special.stdtrit(self.df, (1 + COVERAGE) / 2) * np.hypot(sd, further)
            return family.unlink(linear - margin), family.unlink(linear + margin)
        stretch = prod(own.of(values) for own in misses.stretches)
        variance = (
            np.maximum((1 + leverage) / (1 + misses.leverage), 1) * stretch**2 + (further / misses.sd) ** 2
        )
        if ahead is not None and misses.horizon:
            variance *= 1 + misses.wander * np.maximum(np.nan_to_num(ahead) / misses.horizon - 1, 0)
        # The misses were those of predictions that were held within their limits.
        centre = linear if family.is_linear and not family.is_additive else model.predict(linear)
        # Past the last band the misses go on growing as they did, but never faster than the prediction.
        ends = [
            centre
            + np.sqrt(variance)
            * _along(centre, misses.knots, own, family.is_additive or not family.is_linear)
            for own in (misses.below, misses.above)
        ]
        low, high = (family.unlink(end) for end in ends) if family.is_linear else ends
        return low, high


def _along(centre: np.ndarray, knots: np.ndarray, offsets: np.ndarray, grows: bool) -> np.ndarray:
    found = np.interp(centre, knots, offsets)
    if not grows or len(knots) < 3 or knots[-1] <= 0:
        return found
    middle = len(knots) // 2
    rate = np.clip(
        (abs(offsets[-1]) - abs(offsets[middle])) / (knots[-1] - knots[middle]),
        0,
        abs(offsets[-1]) / knots[-1],
    )
    return found + np.sign(offsets[-1]) * rate * np.maximum(centre - knots[-1], 0)


def _rmse(fit: Fit) -> float:
    return root_mean_square(fit.study.actual - fit.predicted, fit.study.weights) or 1


def _misses(fit: Fit, model: FittedModel, accuracy: Accuracy, leverage: Leverage) -> Misses:
    study, family = fit.study, model.family
    rows = np.flatnonzero(accuracy.is_held_out)
    if len(rows) > MOST_MISSES:
        rows = np.random.default_rng(0).choice(rows, MOST_MISSES, replace=False)
    actual, centre = study.actual[rows], accuracy.unseen[rows]
    if family.is_linear and not family.is_additive:  # back to where the correction was made
        grid = np.linspace(fit.rows.linear.min() - 5, fit.rows.linear.max() + 5, 4000)
        actual, centre = family.link(actual), np.interp(centre, accuracy.trained.mean(grid), grid)
    misses = (actual - centre) * accuracy.inflation[rows]
    # Ties, such as predictions held at zero, stay in one band.
    edges = np.quantile(
        centre, np.linspace(0, 1, int(np.clip(len(rows) // BAND_ROWS, 1, MOST_BANDS)) + 1)[1:-1]
    )
    band = np.unique(np.searchsorted(edges, centre), return_inverse=True)[1]
    counts = np.bincount(band)
    knots = np.bincount(band, centre) / counts

    def usual_sizes(misses: np.ndarray) -> np.ndarray:
        return (np.bincount(band, np.abs(misses)) + 8 * np.abs(misses).mean()) / (counts + 8) + 1e-300

    sd = root_mean_square(misses) if family.is_linear else root_mean_square(misses) / study.target.mean
    values = known_of(fit, rows)
    stretches = learn_stretches(fit, values, np.abs(misses) / np.interp(centre, knots, usual_sizes(misses)))
    for stretch in stretches:
        misses = misses / stretch.of(values)
    sizes = usual_sizes(misses)
    is_forward = study.split.kind == "time"
    pooled = _ends(misses / np.interp(centre, knots, sizes), is_forward)
    own = np.array([_ends(misses[band == i], is_forward) for i in range(len(counts))])
    trust = (counts / (counts + OWN_SHAPE_ROWS))[:, None]
    below, above = (trust * own + (1 - trust) * sizes[:, None] * pooled).T

    horizon, wander = None, 0.0
    if is_forward and study.time in fit.recipe.variables:
        horizon = float(np.ptp(fit.design.column(study.time)[study.split.is_test])) or None
        wander = max(1 - (accuracy.train.rmse / (accuracy.overall.rmse or 1)) ** 2, 0)
    usual = float(
        leverage.at(fit.design.glimpse[1]).mean() * (1 if study.weights is None else study.weights.mean())
    )
    return Misses(knots, below, above, sd or 1.0, usual, horizon, wander, stretches)


def _ends(misses: np.ndarray, is_forward: bool) -> np.ndarray:
    """The quantiles that a further miss falls between. A forecast that ran high can as well run low next."""
    tail = max((1 - COVERAGE) / 2 * (len(misses) + 1) - 1, 0) / max(len(misses) - 1, 1)
    low, high = np.quantile(misses, [tail, 1 - tail])
    if is_forward:
        middle = np.median(misses)
        return np.array([low - middle - abs(middle), high - middle + abs(middle)])
    return np.array([min(low, 0), max(high, 0)])
