"""What a chart shows. Importing this costs nothing, and a chart can be sent to another process."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

Size = Literal["third", "half", "small", "wide"]
Tone = Literal["main", "alert"]


@dataclass(frozen=True)
class Points:
    """The `flagged` are drawn as crosses, and `notes` maps a point's place to its caption."""

    x: np.ndarray
    y: np.ndarray
    tone: Tone = "main"
    flagged: np.ndarray | None = None
    notes: dict[int, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Line:
    """Lines differ in dash as well as colour, by their `rank`."""

    x: np.ndarray
    y: np.ndarray
    band: tuple[np.ndarray, np.ndarray] | None = None
    label: str | None = None
    rank: int = 0


@dataclass(frozen=True)
class Guide:
    kind: Literal["level", "upright", "diagonal"]
    at: float | np.datetime64 = 0.0
    label: str | None = None


@dataclass(frozen=True)
class Ranges:
    """A dot and a whisker for each name. A hollow dot is an unclear estimate."""

    names: list[str]
    values: np.ndarray
    low: np.ndarray
    high: np.ndarray
    clear: np.ndarray


@dataclass(frozen=True)
class Bars:
    """Shares for each name, with a second set to compare if `series` has two."""

    names: list[str]
    series: dict[str, np.ndarray]


@dataclass(frozen=True)
class Gaps:
    """A bar from zero for each name, with its figure in words at its end. A `muted` bar is grey."""

    names: list[str]
    values: np.ndarray
    figures: list[str]
    muted: np.ndarray | None = None
    tips: list[str] | None = None  # shown on hover


@dataclass(frozen=True)
class Heat:
    names: list[str]
    correlations: np.ndarray


@dataclass(frozen=True)
class Surface:
    """A fit over two predictors, with the rows as points."""

    grid: tuple[np.ndarray, ...]
    points: tuple[np.ndarray, ...]
    z_label: str


Layer = Points | Line | Guide | Ranges | Bars | Gaps | Heat | Surface


@dataclass(frozen=True)
class Chart:
    caption: str  # also the text for readers who cannot see it
    x_label: str
    y_label: str
    layers: list[Layer]
    size: Size = "half"
    x_unit: str | None = None  # shown on the ticks
    y_unit: str | None = None
    x_names: list[str] | None = None  # of the places 0, 1, 2... on the x axis
