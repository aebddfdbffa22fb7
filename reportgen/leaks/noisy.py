"""Copies with noise added, and how they differ from a tight honest driver."""

import numpy as np

from reportgen.leaks.columns import Columns
from reportgen.leaks.leak import CLOSE_SHARE, PROVEN_SHARE, SMALL_TABLE, Leak
from reportgen.leaks.measures import Line, commonest, correlation, fit_line, median, ranks, spread
from reportgen.leaks.pairs import Pair
from reportgen.leaks.timelines import Timeline, timeline

FEWEST_VALUES = 30  # noise makes nearly every value distinct
SAME_SLOPE = 0.03  # how far from 1 the slope of a column on the target's own scale may be
NOISY_FIT = 0.995  # R² of a copy with 7% noise; honest drivers seldom reach it
NOISY_FIT_SAME_SCALE = 0.98  # 14% noise, when the column also has the target's own scale
NOISY_LOG_FIT = 0.999  # in logarithms, any two measures of size fit closely
FEW_PERCENT = 0.06  # further off than this, a column of the same size is another measurement
EVEN_NOISE = 0.25  # noise that grows with the target marks two measures of one size, such as a town's
ECHO_ROWS = 10_000  # long enough to span the eras of a daily series
ECHO = 0.4  # a copy's noise is unrelated to the rows before it; a lag's or a shared trend's is not


def find_noisy_copy(pair: Pair) -> Leak | None:
    """The target or its logarithm plus even noise, or the target off by a few percent either way."""
    telling = pair.y != commonest(pair.y)
    if telling.sum() < SMALL_TABLE or len(np.unique(pair.x)) < FEWEST_VALUES:
        return None
    for x_is_log, y_is_log in ((False, False), (False, True), (True, True)):
        x, y = _scaled(pair.x[telling], x_is_log), _scaled(pair.y[telling], y_is_log)
        both = np.isfinite(x + y)
        line = _noisy_line(x[both], y[both], x_is_log, y_is_log) if both.mean() >= PROVEN_SHARE else None
        if line and not pair.is_counter:
            x, y = _scaled(pair.everywhere[0], x_is_log), _scaled(pair.everywhere[1], y_is_log)
            share, rows = line.share(y, x)
            if share >= CLOSE_SHARE:
                return Leak(
                    "copy", "close", [pair.name], [], "noisy", None, share, rows, correlation(x, y) ** 2
                )
    return None


def _scaled(values: np.ndarray, is_log: bool) -> np.ndarray:
    return np.log(np.abs(values)) if is_log else values


def _noisy_line(x: np.ndarray, y: np.ndarray, x_is_log: bool, y_is_log: bool) -> Line | None:
    """The line, three deviations of the noise wide, if it is tight enough for a copy."""
    line = fit_line(y, x)
    misses = line.misses(y, x)
    noise = spread(misses)
    good = np.abs(misses) <= 5 * noise
    growth = correlation(ranks(np.abs(misses)), ranks(y if y_is_log else np.abs(y)))
    if good.mean() < PROVEN_SHARE or growth > EVEN_NOISE:
        return None
    fit = correlation(x[good], y[good]) ** 2
    same_scale = x_is_log == y_is_log and abs(line.slope - 1) < SAME_SLOPE and abs(median(x - y)) < noise / 3
    if same_scale and (not x_is_log or noise <= FEW_PERCENT):
        is_tight = fit >= NOISY_FIT_SAME_SCALE
    else:  # a few giant rows make any two columns correlate, so these must rank alike too
        ranked = correlation(ranks(x[good]), ranks(y[good])) ** 2
        is_tight = fit >= (NOISY_LOG_FIT if x_is_log else NOISY_FIT) and ranked >= NOISY_FIT_SAME_SCALE
    return Line(line.slope, line.intercept, 3 * noise) if is_tight else None


def echoes(columns: Columns, name: str, line: Timeline) -> bool:
    """Whether the column differs from the target in a way that the previous row foretells."""
    line = timeline(columns, line.time, line.key, ECHO_ROWS)
    x, y = columns.values(name, line.rows), columns.y[line.rows]
    misses = fit_line(y, x).misses(y, x)
    step = y - line.shift(y, -1)
    if np.isfinite(misses + step).sum() < FEWEST_VALUES:
        return False
    limit = 3 * spread(misses)
    misses, step = misses.clip(-limit, limit), step.clip(-3 * spread(step), 3 * spread(step))
    return max(abs(correlation(misses, step)), correlation(misses, line.shift(misses, -1))) > ECHO
