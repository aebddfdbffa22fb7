"""How a model's linear predictor relates to its target. Least squares is the case that takes one pass."""

import numpy as np
from scipy import special

from reportgen.spec import ModelSpec
from reportgen.spec.terms import FUNCTIONS

LARGEST_LOG = 150  # keeps the powers of a wild extrapolation finite
LARGEST_LOGIT = 25  # beyond this a chance rounds to certainty, and its row would lose all weight


class Family:
    """The Gaussian family on the target's own scale. The others override what differs."""

    is_linear = True  # one least-squares solve is the fit
    is_multiplicative = False  # an effect is the same percentage for every row
    is_additive = True  # an effect is the same amount for every row
    neutral_correction = 0.0

    def link(self, mean: np.ndarray) -> np.ndarray:
        return mean

    def working(self, actual: np.ndarray, linear: np.ndarray | None) -> tuple[np.ndarray, np.ndarray | None]:
        """The response and weights of the least-squares problem that improves on `linear`."""
        return self.link(actual), None

    def unlink(self, linear: np.ndarray) -> np.ndarray:
        return linear

    def mean(self, linear: np.ndarray, correction: float) -> np.ndarray:
        """The expected target. Undoing a log or a root gives a median, which `correction` lifts to a mean."""
        return self.unlink(linear)

    def slope(self, linear: np.ndarray, correction: float) -> np.ndarray:
        """The derivative of `mean`."""
        return np.ones(len(linear))

    def correction(self, residuals: np.ndarray, weights: np.ndarray | None) -> float:
        return self.neutral_correction

    def deviance(self, actual: np.ndarray, linear: np.ndarray) -> np.ndarray:
        """Each row's loss, as the fit itself counts it."""
        return (self.link(actual) - linear) ** 2


class Logged(Family):
    is_multiplicative, is_additive, neutral_correction = True, False, 1.0

    def __init__(self, shift: int) -> None:
        self.shift = shift  # 1 for log1p
        self.is_multiplicative = not shift

    def link(self, mean: np.ndarray) -> np.ndarray:
        return FUNCTIONS["log1p" if self.shift else "log"](mean)

    def unlink(self, linear: np.ndarray) -> np.ndarray:
        return _exp(linear) - self.shift

    def mean(self, linear: np.ndarray, correction: float) -> np.ndarray:
        return correction * _exp(linear) - self.shift

    def slope(self, linear: np.ndarray, correction: float) -> np.ndarray:
        return correction * _exp(linear)

    def correction(self, residuals: np.ndarray, weights: np.ndarray | None) -> float:
        """Duan's smearing factor."""
        return float(np.average(_exp(residuals), weights=weights))


class Rooted(Family):
    is_additive = False

    def link(self, mean: np.ndarray) -> np.ndarray:
        return np.sqrt(mean)

    def unlink(self, linear: np.ndarray) -> np.ndarray:
        return np.maximum(linear, 0) ** 2

    def mean(self, linear: np.ndarray, correction: float) -> np.ndarray:
        return self.unlink(linear) + correction

    def slope(self, linear: np.ndarray, correction: float) -> np.ndarray:
        return 2 * np.maximum(linear, 0)

    def correction(self, residuals: np.ndarray, weights: np.ndarray | None) -> float:
        return float(np.average(residuals**2, weights=weights))


class Generalized(Family):
    """A family with its canonical link, fitted by iteratively reweighted least squares."""

    is_linear = is_additive = False

    def start(self, actual: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def working(self, actual: np.ndarray, linear: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        linear = self.link(self.start(actual)) if linear is None else linear
        weights = self.slope(linear, 1.0)
        weights = np.maximum(weights, np.exp(-LARGEST_LOGIT) * min(weights.max(), 1) + 1e-300)
        return linear + (actual - self.unlink(linear)) / weights, weights

    def log_likelihood(self, actual: np.ndarray, mean: np.ndarray, weights: np.ndarray | None) -> float:
        raise NotImplementedError


class Binomial(Generalized):
    def start(self, actual: np.ndarray) -> np.ndarray:
        return (actual + 0.5) / 2

    def link(self, mean: np.ndarray) -> np.ndarray:
        return special.logit(mean)

    def unlink(self, linear: np.ndarray) -> np.ndarray:
        return special.expit(linear)

    def slope(self, linear: np.ndarray, correction: float) -> np.ndarray:
        chance = special.expit(linear)
        return chance * (1 - chance)

    def deviance(self, actual: np.ndarray, linear: np.ndarray) -> np.ndarray:
        return 2 * (
            np.logaddexp(0, linear) - actual * linear - special.entr(actual) - special.entr(1 - actual)
        )

    def log_likelihood(self, actual: np.ndarray, mean: np.ndarray, weights: np.ndarray | None) -> float:
        each = special.xlogy(actual, mean) + special.xlog1py(1 - actual, -mean)
        return float(each.sum() if weights is None else each @ weights)


class Poisson(Generalized):
    is_multiplicative = True

    def start(self, actual: np.ndarray) -> np.ndarray:
        return actual + (actual.mean() or 1) / 10

    def link(self, mean: np.ndarray) -> np.ndarray:
        return np.log(mean)

    def unlink(self, linear: np.ndarray) -> np.ndarray:
        return _exp(linear)

    def slope(self, linear: np.ndarray, correction: float) -> np.ndarray:
        return _exp(linear)

    def deviance(self, actual: np.ndarray, linear: np.ndarray) -> np.ndarray:
        return 2 * special.kl_div(actual, _exp(linear))

    def log_likelihood(self, actual: np.ndarray, mean: np.ndarray, weights: np.ndarray | None) -> float:
        each = special.xlogy(actual, mean) - mean - special.gammaln(actual + 1)
        return float(each.sum() if weights is None else each @ weights)


def _exp(logs: np.ndarray) -> np.ndarray:
    return np.exp(np.minimum(logs, LARGEST_LOG))


# By the spec's family and scale.
FAMILIES: dict[tuple[str, str], Family] = {
    ("gaussian", ""): Family(),
    ("gaussian", "log"): Logged(shift=0),
    ("gaussian", "log1p"): Logged(shift=1),
    ("gaussian", "sqrt"): Rooted(),
    ("binomial", ""): Binomial(),
    ("poisson", ""): Poisson(),
}


def family_of(spec: ModelSpec) -> Family:
    return FAMILIES[spec.family, spec.scale]
