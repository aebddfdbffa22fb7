"""The same least squares, solved by gradient descent on standardized columns."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil

import numpy as np

from reportgen.alternatives.method import Method, Standardized
from reportgen.errors import ReportgenError
from reportgen.fit import FittedModel
from reportgen.settings import Settings

MOST_STEPS, FEWEST_BATCH_STEPS = 200_000, 10_000  # bounds on the default number of epochs
SETTLED = 1e-9  # a gradient this short ends a full-batch run
DIVERGED = 100  # the loss starts at 1
CONVERGED = 0.01  # distance from the exact weights, as a share of their length
CURVE_POINTS = 120


@dataclass(frozen=True)
class Descent:
    """`losses` are mean squared misses of the standardized target, after the epochs in `epochs`."""

    learning_rate: float
    epochs: list[int]
    losses: list[float]
    distance: float
    converged: bool


def gradient(settings: Settings) -> Method:
    return Method(
        "gradient", lambda problem: descend(problem, settings)[0], {"batch_size": settings.batch_size}
    )


def descend(problem: Standardized, settings: Settings) -> tuple[FittedModel, Descent]:
    steepest, flattest = problem.components[0][[0, -1]] if problem.slots else (1, 1)
    rows = problem.moments.rows
    if settings.batch_size and settings.batch_size < rows:
        x, y, row_weights = problem.rows()
        x, y = x * np.sqrt(row_weights)[:, None], y * np.sqrt(row_weights)
        # A batch can be as steep as its most extreme row makes it.
        safe = 1 / (steepest + np.einsum("ij,ij->i", x, x).max() / settings.batch_size)
        rate = settings.learning_rate or safe
        steps = np.clip(40 / (rate * flattest), FEWEST_BATCH_STEPS, MOST_STEPS)
        epochs = settings.epochs or max(3, ceil(steps * settings.batch_size / rows))
        path = _mini_batches(x, y, rate, epochs, settings)
    else:
        safe = 1 / steepest
        rate, epochs = settings.learning_rate or 1.8 / (steepest + flattest), settings.epochs or MOST_STEPS
        path = _full_batches(problem, rate, epochs)

    curve: dict[int, float] = {}
    due = 1.0
    with np.errstate(all="ignore"):
        for epoch, (weights, last) in enumerate(path, 1):
            if epoch >= due or last:
                loss = problem.loss(weights)
                if not loss < (1.001 if last else DIVERGED):
                    raise ReportgenError(
                        f"Gradient descent diverged in epoch {epoch} with a learning rate of {rate:.3g}. "
                        f"Use --learning-rate {safe:.2g} or less, or leave the option out."
                    )
                curve[epoch], due = loss, due * epochs ** (1 / CURVE_POINTS)
    exact = problem.least_squares
    distance = np.linalg.norm(weights - exact) / (np.linalg.norm(exact) or 1)
    return problem.model(weights), Descent(
        float(rate),
        list(curve),
        list(curve.values()),
        float(distance),
        bool(distance < CONVERGED),
    )


def _full_batches(problem: Standardized, rate: float, epochs: int) -> Iterator[tuple[np.ndarray, bool]]:
    """The weights after each epoch, and whether it is the last. The sums give the exact gradient."""
    gram, pull = problem.gram, problem.pull
    weights = np.zeros(len(pull))
    for epoch in range(1, epochs + 1):
        slope = gram @ weights - pull
        weights = weights - rate * slope
        settled = slope @ slope < SETTLED**2
        yield weights, settled or epoch == epochs
        if settled:
            return


def _mini_batches(
    x: np.ndarray, y: np.ndarray, rate: float, epochs: int, settings: Settings
) -> Iterator[tuple[np.ndarray, bool]]:
    size, rng = settings.batch_size or len(y), np.random.default_rng(settings.seed)
    weights = np.zeros(x.shape[1])
    for epoch in range(epochs):
        order = rng.permutation(len(y))
        for start in range(0, len(y), size):
            batch = order[start : start + size]
            # The step shrinks to nothing, or the batches' noise would never let it settle.
            step = rate * (1 - (epoch + start / len(y)) / epochs) ** 2
            weights = weights - step / size * ((x[batch] @ weights - y[batch]) @ x[batch])
        yield weights, epoch == epochs - 1
