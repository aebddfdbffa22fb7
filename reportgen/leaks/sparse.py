"""Find the few terms that fit a response on most rows, whatever the other rows hold."""

from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from reportgen.leaks.leak import CLOSE_SHARE
from reportgen.leaks.measures import FEWEST_ROWS, median, quantile

Item = TypeVar("Item", bound=Hashable)

ROUNDS = 6  # each one picks terms, then sets aside the rows that they miss
PROGRESS = 0.8  # near an identity the miss collapses from round to round; on honest data it stalls
EXACT = 1e-10  # share of the variation below which the Gram matrix has no digits left
RIDGE = 1e-13  # keeps exactly dependent columns solvable
REWEIGHTINGS = 8  # an identity settles in about four
TRUST_ROUNDS = 3  # bad rows shield each other at first


@dataclass(frozen=True)
class Fit(Generic[Item]):
    items: list[Item]
    slopes: np.ndarray
    errors: np.ndarray  # standard errors of the slopes
    misses: np.ndarray  # NaN where a term is blank
    weights: np.ndarray  # near 0 on bad rows
    miss: float  # the typical miss, as a share of the response's typical distance from its median


def pursue(
    response: np.ndarray,
    weights: np.ndarray,
    offer: Callable[[Fit[Item] | None], Sequence[Item]],
    value: Callable[[Item], np.ndarray],
    most: int,
    hunch: Collection[Item] = (),
) -> Fit[Item] | None:
    """The best fit of at most `most` terms.

    `offer` lists the terms worth trying, given the fit so far. `hunch` is one more set to start from.
    """
    weights = np.where(np.isfinite(response), weights, 0)
    most = min(most, (int(np.count_nonzero(weights)) - 4) // 2)
    best: Fit[Item] | None = None
    for _ in range(ROUNDS if most > 1 else 0):
        items = offer(best)
        terms = np.array([*map(value, items), response])
        start = best.weights if best else _trust(terms, weights)
        chosen = _choose(*_gram(terms, start), most, [i for i, item in enumerate(items) if item in hunch])
        fit = robust_fit([items[i] for i in chosen], terms[chosen], response, weights, start)
        if fit is None:
            break
        before = best.miss if best else 1.0
        is_shorter = best is not None and len(fit.items) < len(best.items)
        if best is None or fit.miss <= max(before * (2 if is_shorter else 1), EXACT**0.5):
            best = fit
        if fit.miss > PROGRESS * before:
            break
    return best


def robust_fit(
    items: list[Item], terms: np.ndarray, response: np.ndarray, weights: np.ndarray, start: np.ndarray
) -> Fit[Item] | None:
    """Least squares on the complete rows, reweighted until the bad ones no longer count."""
    complete = np.isfinite(terms).all(axis=0) & np.isfinite(response) & (weights > 0)
    if not items or complete.sum() < max(FEWEST_ROWS, 2 * len(items) + 2):
        return None
    x, y, base = terms[:, complete], response[complete], weights[complete]
    size = quantile(np.abs(y - median(y)), CLOSE_SHARE)
    weight, typical = start[complete] + 1e-9 * base, np.inf
    for _ in range(REWEIGHTINGS):
        share = weight / weight.sum()
        centred, centred_y = x - (x @ share)[:, None], y - y @ share
        gram = (centred * share) @ centred.T
        scales = np.sqrt(gram.diagonal())
        if not (size > 0 and np.isfinite(gram).all() and scales.all()):
            return None
        inverse = _inverse(gram / np.outer(scales, scales))
        slopes = inverse @ (centred @ (share * centred_y) / scales) / scales
        misses = centred_y - slopes @ centred
        before, typical = typical, max(quantile(np.abs(misses), CLOSE_SHARE), 1e-9 * size)
        weight = base / (1 + (misses / (3 * typical)) ** 2) ** 2
        if typical > 0.9 * before:
            break
    errors = typical * np.sqrt(np.abs(inverse.diagonal()) / (len(y) - len(items))) / scales
    all_misses, all_weights = np.full(len(response), np.nan), np.zeros(len(response))
    all_misses[complete], all_weights[complete] = misses, weight
    return Fit(items, slopes, errors, all_misses, all_weights, typical / size)


def _trust(terms: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Less weight for rows that break the pattern of the others, by Mahalanobis distance.

    Where the parts vary far more than their total, a few bad rows would otherwise hide the sum altogether.
    """
    trusted, usable = weights, weights > 0
    for _ in range(TRUST_ROUNDS if usable.sum() > 2 * len(terms) else 0):
        scaled = _standardise(terms, trusted)
        distances = ((_inverse((scaled * trusted) @ scaled.T / trusted.sum()) @ scaled) * scaled).sum(axis=0)
        trusted = weights / np.fmax(distances / quantile(distances[usable], CLOSE_SHARE), 1) ** 2
    return trusted


def _standardise(terms: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each term at mean 0 and deviation 1. Blanks, constants and rows of no weight become 0."""
    share, known = weights / weights.sum(), np.isfinite(terms) & (weights > 0)
    terms = np.where(known, terms, 0)
    means = np.nan_to_num(terms @ share / (known @ share))
    terms = (terms - means[:, None]) * known
    scales = np.sqrt(terms**2 @ share)
    return terms / np.where(scales > 1e-14 * np.abs(means), scales, np.inf)[:, None]


def _gram(terms: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, float]:
    """Weighted correlations, and the number of rows that they are worth."""
    share = weights / weights.sum()
    scaled = _standardise(terms, weights) * np.sqrt(share)
    return scaled @ scaled.T, float(1 / (share @ share))


def _inverse(gram: np.ndarray) -> np.ndarray:
    return np.linalg.inv(gram + RIDGE * len(gram) * np.eye(len(gram)))


def _choose(gram: np.ndarray, rows: float, most: int, hunch: list[int]) -> list[int]:
    """Stepwise selection from nothing, and again from starts that see terms which only work together."""
    penalty = 2 * np.log(len(gram)) + 6  # above the best F that this many useless terms reach by chance
    tries = [_stepwise(gram, [], rows, most, penalty)]
    start, reachable = _all_at_once(gram, rows, most) if rows > 1.2 * len(gram) else _best_pair(gram)
    if reachable < tries[0][1] / 2:
        tries.append(_stepwise(gram, start, rows, most, penalty))
    if hunch:
        tries.append(_stepwise(gram, hunch, rows, most, penalty))
    return sorted(min(tries, key=lambda tried: rows * np.log(tried[1]) + penalty * len(tried[0]))[0])


def _all_at_once(gram: np.ndarray, rows: float, most: int) -> tuple[list[int], float]:
    inverse = _inverse(gram[:-1, :-1])
    slopes = inverse @ gram[:-1, -1]
    left = max(1 - slopes @ gram[:-1, -1], EXACT) * rows / (rows - len(slopes))
    return np.argsort(-(slopes**2) / inverse.diagonal())[:most].tolist(), left


def _best_pair(gram: np.ndarray) -> tuple[list[int], float]:
    between, own = gram[:-1, :-1], gram[:-1, -1]
    explained = own[:, None] ** 2 + (own - between * own[:, None]) ** 2 / np.maximum(1 - between**2, 1e-8)
    first, second = divmod(int(explained.argmax()), len(own))
    return list({first, second}), 1 - explained[first, second]


def _stepwise(
    gram: np.ndarray, start: list[int], rows: float, most: int, penalty: float
) -> tuple[list[int], float]:
    """The terms that earn their place, and the share of the variation that they leave."""
    chosen, left = list(start), 1.0
    for _ in range(3 * most + 1):
        across = gram[chosen]
        inverse = _inverse(across[:, chosen])
        slopes = inverse @ across
        unexplained = gram.diagonal() - (across * slopes).sum(axis=0)
        left, freedom = max(unexplained[-1], EXACT), max(rows - len(chosen) - 2, 1)
        losses = slopes[:, -1] ** 2 / inverse.diagonal()
        if chosen and losses.min() < max(penalty * left / freedom, EXACT):
            del chosen[losses.argmin()]
            continue
        shared = gram[-1, :-1] - across[:, -1] @ slopes[:, :-1]
        gains = np.where(unexplained[:-1] > 10 * EXACT, shared**2 / unexplained[:-1], 0)
        needed = max(1.01 * penalty * (left - gains.max()) / freedom, 2 * EXACT)
        if len(chosen) >= most or gains.max() <= needed:
            break
        chosen.append(int((gains >= gains.max() * (1 - 1e-9)).argmax()))  # of equals, the first is simplest
    return chosen, left
