"""A column as the estimates of blanks read it: centred, and without its extremes."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from reportgen.spec.transforms import usual_range
from reportgen.spec.variables import Variable


@dataclass(frozen=True)
class Source:
    """A number, or the flag of one level of a category, held within `low` and `high`."""

    column: str
    level: int | None
    centre: float
    low: float
    high: float

    def read(self, values: Mapping[str, np.ndarray], rows: np.ndarray) -> np.ndarray:
        column = values[self.column][rows]
        shown = column if self.level is None else column == self.level
        return np.clip(shown, self.low, self.high) - self.centre


def number_source(variable: Variable, values: np.ndarray) -> Source:
    known = values[~np.isnan(values)]
    if variable.kind == "year" or not len(known):  # no estimate lies between a year and "never"
        usual = 0.0 if variable.kind == "year" and 2 * np.sum(known == 0) > len(known) else variable.mean
        return Source(variable.name, None, usual, usual, usual)
    low, high = usual_range(known)
    return Source(variable.name, None, float(known.clip(low, high).mean()), low, high)
