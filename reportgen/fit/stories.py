"""The drivers as a report may tell them: overlapping columns together, surprising signs explained."""

from dataclasses import dataclass, field

import numpy as np
from scipy import special

from reportgen.fit.effects import Driver, Effect
from reportgen.fit.ols import CLEAR, Fit
from reportgen.fit.overlap import Collinearity, Overlap

VISIBLE_TREND = 0.1  # correlation with the target below which a column has no direction of its own


@dataclass(frozen=True)
class Story:
    """One driver, or several that cannot be told apart. For several, the effect is of all moving together."""

    columns: list[str]
    share: float
    p_value: float | None
    is_clear: bool
    effects: list[Effect]
    unique: float | None = None
    adds_little: bool = False
    held_fixed: str | None = None  # the column that explains a surprising sign
    overlaps_with: list[str] = field(default_factory=list)


def tell(
    drivers: list[Driver], overlaps: list[Overlap], reversed_by: dict[str, tuple[str, float]]
) -> list[Story]:
    """The clear ones first, and among them the largest share."""
    stories, told = [], set()
    for overlap in overlaps:
        if overlap.together:
            effect = Effect("step", overlap.together, overlap.step)
            stories.append(Story(overlap.columns, overlap.share, overlap.p_value, overlap.is_clear, [effect]))
            told.update(overlap.columns)
    twins = {name: overlap.columns + overlap.partners for overlap in overlaps for name in overlap.columns}
    stories += [
        Story(
            columns=[driver.column],
            share=driver.share,
            p_value=driver.p_value,
            is_clear=driver.is_clear,
            effects=driver.telling,
            unique=driver.unique,
            adds_little=driver.adds_little,
            held_fixed=reversed_by[driver.column][0] if driver.column in reversed_by else None,
            overlaps_with=[name for name in twins.get(driver.column, ()) if name != driver.column],
        )
        for driver in drivers
        if driver.column not in told
    ]
    return sorted(stories, key=lambda story: (not story.is_clear, -round(story.share, 12)))


def reversed_signs(
    fit: Fit, drivers: list[Driver], collinearity: Collinearity
) -> dict[str, tuple[str, float]]:
    """For each clear effect that runs against its column's trend: the column behind that, and the trend."""
    numbers = [driver for driver in drivers if collinearity.is_number(driver.column)]
    if len(drivers) < 2 or not numbers:
        return {}
    trends = collinearity.correlations([driver.column for driver in numbers])[-1, :-1]
    p_values = special.betainc((len(fit.design) - 2) / 2, 0.5, 1 - trends**2)
    centred, found = fit.factors.whole[1:], {}
    for driver, trend, p_value in zip(numbers, trends, p_values, strict=True):
        estimate = driver.effects[0].estimate
        if (
            estimate.is_clear
            and estimate.value * trend < 0
            and abs(trend) >= VISIBLE_TREND
            and p_value < CLEAR
        ):
            # How much of the column's own trend comes through each of the others.
            pulls = (
                np.sign(trend)
                * (centred[:, fit.slots_of(driver.column)[0]] @ centred[:, fit.kept])
                * fit.beta
            )
            through = {
                d.column: pulls[fit.places(fit.slots_of(d.column))].sum() for d in drivers if d is not driver
            }
            found[driver.column] = max(through, key=through.__getitem__), float(trend)
    return found
