"""The figures behind the charts, as plain arrays, thinned so that a million rows draw like a thousand."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from reportgen.analysis import Analysis
from reportgen.findings import Finding
from reportgen.spec.variables import RARE_ROWS, as_levels, as_numbers

POINTS = 800  # more dots only hide one another
FLAGGED, NAMED_ROWS = 60, 3
TIME_POINTS = 160
BANDS = 12
LEVELS = 8
HEAT_COLUMNS = 9
GRID = 6


@dataclass(frozen=True)
class Dots:
    x: np.ndarray
    y: np.ndarray
    flagged: np.ndarray | None = None
    names: dict[int, str] = field(default_factory=dict)  # of a few rows, by their place here


@dataclass(frozen=True)
class Spans:
    """The least, middle and greatest value of a number in the commonest levels of a column."""

    column: str
    number: str
    levels: list[str]
    low: np.ndarray
    middle: np.ndarray
    high: np.ndarray


@dataclass(frozen=True)
class Timeline:
    when: np.ndarray
    actual: np.ndarray
    predicted: np.ndarray  # from the training rows
    test_start: np.datetime64 | float | None


class ChartData:
    """Reads the finished analysis when a chart is asked for, and fits nothing."""

    def __init__(self, analysis: Analysis) -> None:
        self._evidence = analysis.evidence
        self._fit, self._study = analysis.evidence.fit, analysis.evidence.study

    def predicted(self) -> Dots:
        """Held-out rows, without any suspected leak."""
        accuracy = self._evidence.honest
        rows = self._thinned(np.flatnonzero(accuracy.is_held_out))
        return Dots(accuracy.unseen[rows], self._study.actual[rows])

    def residuals(self) -> Dots:
        return self._dots(self._fit.rows.linear, self._fit.rows.residuals)

    def influence(self) -> Dots:
        return self._dots(self._fit.rows.leverage, self._fit.standardized, NAMED_ROWS)

    def quantiles(self) -> Dots:
        """Bell-curve and observed quantiles of the standardized residuals, dense in the tails."""
        observed = np.sort(self._fit.standardized)
        count, ranks = len(observed), np.arange(len(observed))
        if count > POINTS / 4:
            reach = special.ndtri(1 - 0.5 / count)
            ranks = np.unique((special.ndtr(np.linspace(-reach, reach, POINTS // 4)) * count).astype(int))
        return Dots(special.ndtri((ranks + 0.5) / count), observed[ranks])

    def misses_along(self, column: str) -> tuple[Dots, Dots] | None:
        """The rows' misses, and their average in bands of the column."""
        if not self._is_number(column):
            return None
        x, misses, rows = as_numbers(self._study.cells(column)), self._fit.rows.residuals, self._study.sample
        return self._dots(x, misses), _banded(x[rows], misses[rows])

    def pair(self, x: str, y: str, names_rows: bool = False) -> Dots | Spans | None:
        """A scatter of two numbers or dates, or a number's span within a category."""
        cells = {name: self._study.cells(name) for name in (x, y)}
        variables = self._fit.recipe.variables
        labels = [
            n for n in cells if cells[n].dtype.kind not in "fM" or (n in variables and variables[n].levels)
        ]
        if not labels:
            dots = self._dots(cells[x].to_numpy(), cells[y].to_numpy(), NAMED_ROWS * names_rows)
            return dots if names_rows else Dots(dots.x, dots.y)
        number = next((name for name in cells if name not in labels and self._is_number(name)), None)
        return self._spans(cells[labels[0]], labels[0], number) if number else None

    def leak(self, finding: Finding) -> Dots | Spans | None:
        """The suspects' formula against the target, or the target by whether a cell is blank."""
        study, name = self._study, finding.columns[0]
        leak = next((leak for leak in self._evidence.leaks if leak.suspects == finding.columns), None)
        if leak and leak.rebuilt:
            return Dots(
                leak.rebuilt(study.table.frame.iloc[study.positions[self._rows]]), study.actual[self._rows]
            )
        if leak and leak.kind == "blanks":
            filled = study.cells(name).isna().map({True: "(blank)", False: "(filled)"})
            return self._spans(filled, name, study.target.name)
        return None

    def over_time(self) -> Timeline | None:
        """Averages by date; neighbouring dates are joined if there are many."""
        study = self._study
        if study.time is None or study.periods is None:
            return None
        dates = int(study.periods.max()) + 1
        columns = {"actual": study.actual, "predicted": self._evidence.accuracy.learned}
        frame = pd.DataFrame({"when": study.cells(study.time), "test": study.split.is_test} | columns)
        means = frame.groupby(study.periods * min(dates, TIME_POINTS) // dates).mean().dropna()
        when, actual, predicted, test = (means[n].to_numpy() for n in ("when", "actual", "predicted", "test"))
        start = when[test > 0][0] if study.split.kind == "time" and test.any() else None
        return Timeline(when, actual, predicted, start) if len(means) > 2 else None

    def together(self, columns: list[str]) -> Dots:
        """The expected target as these columns move with the first, or by rank if that is no number."""
        population, model = self._evidence.effects.population, self._fit.model
        parts = model.contributions(population.block.values)
        own = np.sum([parts[name] for name in columns], axis=0)
        x = population.block.values[columns[0]]
        if self._fit.recipe.variables[columns[0]].levels:
            x = 100 * pd.Series(own).rank(pct=True).to_numpy()
        bands, rest = _banded(x, own), population.linear - own
        expected = [np.average(model.predict(rest + part), weights=population.weights) for part in bands.y]
        return Dots(bands.x, np.array(expected))

    def plane(self, x: str, y: str) -> tuple[tuple[np.ndarray, ...], tuple[np.ndarray, ...]]:
        """The predictions over a grid of two predictors, as three square arrays, and the rows."""
        fit, study = self._fit, self._study
        variables = [fit.recipe.variables[name] for name in (x, y)]
        grid = np.meshgrid(*(np.linspace(own.low, own.high, GRID) for own in variables))
        values = fit.design.block(np.resize(study.sample, GRID**2)).values
        values = {name: np.full(GRID**2, np.nan) for name in values} | {
            x: grid[0].ravel(),
            y: grid[1].ravel(),
        }
        heights = fit.model.predict(fit.model.linear(fit.recipe.encode(values, GRID**2), values))
        rows = tuple(own[self._rows] for own in (study.values(x), study.values(y), study.actual))
        return (*grid, heights.reshape(GRID, GRID)), rows

    def correlations(self) -> tuple[list[str], int, np.ndarray]:
        """The leading numbers, how many there are in all, and their correlations, with the target last."""
        collinearity, drivers = self._evidence.collinearity, self._evidence.drivers
        numbers = [name for name in drivers.each if collinearity.is_number(name)]
        # Overlapping columns are what the map is for, so they are shown even if minor.
        overlapping = {name for overlap in drivers.overlaps[:2] for name in overlap.columns[:3]}
        shown = sorted(numbers, key=lambda name: name not in overlapping)[:HEAT_COLUMNS]
        return shown, len(numbers), collinearity.correlations(shown)

    @cached_property
    def _flagged(self) -> np.ndarray:
        """Rows that a picture must keep, the most influential first."""
        odd = np.flatnonzero(self._evidence.is_odd)
        return odd[np.argsort(-self._fit.cooks[odd], kind="stable")][:FLAGGED]

    @cached_property
    def _rows(self) -> np.ndarray:
        return self._thinned(np.arange(len(self._study)))

    def _thinned(self, rows: np.ndarray) -> np.ndarray:
        if len(rows) <= POINTS:
            return rows
        chosen = np.random.default_rng(self._study.seed).choice(rows, POINTS, replace=False)
        return np.union1d(chosen, self._flagged[np.isin(self._flagged, rows, kind="table")])

    def _dots(self, x: np.ndarray, y: np.ndarray, named: int = 0) -> Dots:
        rows, first = self._rows, self._flagged[:named]
        names = dict(
            zip(np.searchsorted(rows, first).tolist(), map(str, self._study.labels(first)), strict=True)
        )
        return Dots(x[rows], y[rows], self._evidence.is_odd[rows], names)

    def _is_number(self, column: str) -> bool:
        return self._study.table.frame[column].dtype == float

    def _spans(self, cells: pd.Series, column: str, number: str) -> Spans | None:
        codes, names = as_levels(cells)
        found = (
            pd.Series(as_numbers(self._study.cells(number)))
            .groupby(codes)
            .agg(["min", "median", "max", "count"])
        )
        found = found[found["count"] >= RARE_ROWS].nlargest(LEVELS, "count").sort_values("median")
        if found.empty or self._study.table.columns[column].is_personal:
            return None
        ends = (found[end].to_numpy() for end in ("min", "median", "max"))
        return Spans(column, number, [names[code] for code in found.index], *ends)


def _banded(x: np.ndarray, y: np.ndarray) -> Dots:
    """The average of y in bands of x that hold about equally many rows."""
    x, y = x[~np.isnan(x)], y[~np.isnan(x)]
    is_few = len(np.unique(x)) <= 2 * BANDS
    bands = x if is_few else np.searchsorted(np.quantile(x, np.arange(1, BANDS) / BANDS), x)
    means = pd.DataFrame({"x": x, "y": y}).groupby(bands).mean()
    return Dots(means["x"].to_numpy(), means["y"].to_numpy())
