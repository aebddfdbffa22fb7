"""The accuracy of stated chances, as a manager uses them: who is at the top, and whether 30% means 30%."""

from dataclasses import dataclass

import numpy as np

from reportgen.validate.accuracy import Accuracy

BANDS = 10
BAND_ROWS = 25


@dataclass(frozen=True)
class Band:
    """Held-out rows with about the same stated chance."""

    rows: int
    predicted: float
    actual: float


def calibration(accuracy: Accuracy) -> list[Band]:
    """From the lowest chances to the highest."""
    actual, predicted, weights = _ranked(accuracy)
    bands = np.array_split(np.arange(len(actual))[::-1], int(np.clip(len(actual) // BAND_ROWS, 1, BANDS)))
    return [
        Band(len(own), *(float(np.average(side[own], weights=weights[own])) for side in (predicted, actual)))
        for own in bands
    ]


def gains(accuracy: Accuracy) -> list[float]:
    """The share of all events in the tenth of held-out rows with the highest chance, in two tenths..."""
    actual, predicted, weights = _ranked(accuracy)
    ends = np.append(np.flatnonzero(np.diff(predicted)), len(actual) - 1)  # rows that tie come in together
    rows, found = (np.append(0, np.cumsum(own)[ends]) for own in (weights, weights * actual))
    return np.interp(np.arange(1, BANDS + 1) / BANDS, rows / rows[-1], found / (found[-1] or 1)).tolist()


def _ranked(accuracy: Accuracy) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    study, rows = accuracy.study, np.flatnonzero(accuracy.is_held_out)
    rows = rows[np.argsort(-accuracy.unseen[rows])]
    return (
        study.actual[rows],
        accuracy.unseen[rows],
        np.ones(len(rows)) if study.weights is None else study.weights[rows],
    )
