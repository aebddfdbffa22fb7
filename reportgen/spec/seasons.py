"""The cycles that a season can follow, and where in one a date stands."""

import numpy as np

from reportgen.spec.variables import Variable

COUNTED_CYCLES = ("4", "7", "12", "52")  # of periods that are only numbered
CYCLES = ("month", "week", "weekday", "hour", "day", *COUNTED_CYCLES)
SMOOTH_CYCLES = ("week", "52")
HOLIDAY = "holiday"  # what a report calls the cycle of all windows together
MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
MONTH_DAYS = np.array([31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31])
DAYS_OF_YEAR = tuple(
    f"{month.lower()}{day + 1}" for month, days in zip(MONTHS, MONTH_DAYS, strict=True) for day in range(days)
)
_NAMES = {
    "month": MONTHS,
    "week": tuple(str(week) for week in range(1, 53)),
    "weekday": ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"),
    "hour": tuple(f"{hour}:00" for hour in range(24)),
    "day": tuple(str(day) for day in (*range(1, 31), "last")),
} | {cycle: tuple(str(place) for place in range(1, int(cycle) + 1)) for cycle in COUNTED_CYCLES}


def window(first: int, last: int) -> str:
    """The cycle that sets those days of every year apart from the others, such as dec15_dec24."""
    return f"{DAYS_OF_YEAR[first]}_{DAYS_OF_YEAR[last]}"


def ends_of(cycle: str) -> list[int]:
    """A window's first and last day."""
    return [DAYS_OF_YEAR.index(day) for day in cycle.split("_")]


def is_window(cycle: str) -> bool:
    first, _, last = cycle.partition("_")
    return first in DAYS_OF_YEAR and last in DAYS_OF_YEAR


def names_in(cycle: str) -> tuple[str, ...]:
    return ("outside", "inside") if is_window(cycle) else _NAMES[cycle]


def day_of_year(variable: Variable, days: np.ndarray) -> np.ndarray:
    """As a leap year counts it, so that a date has the same place in every year."""
    dates, starts = variable.moments(days).astype("M8[D]"), np.cumsum(MONTH_DAYS) - MONTH_DAYS
    months = dates.astype("M8[M]")
    return starts[months.astype(np.int64) % 12] + (dates - months).astype(np.int64)


def position_in_cycle(variable: Variable, days: np.ndarray, cycle: str) -> np.ndarray:
    if cycle in COUNTED_CYCLES:
        return (np.round(days).astype(np.int64) - 1) % int(cycle)
    if is_window(cycle):
        first, last = ends_of(cycle)
        return 1 * (
            (day_of_year(variable, days) - first) % len(DAYS_OF_YEAR) <= (last - first) % len(DAYS_OF_YEAR)
        )
    moments = variable.moments(days)
    dates = moments.astype("M8[D]")
    if cycle == "hour":
        return (moments - dates).astype(np.int64) // 3600
    if cycle == "month":
        return dates.astype("M8[M]").astype(np.int64) % 12
    if cycle == "day":
        months = dates.astype("M8[M]")
        return np.where((dates + 1).astype("M8[M]") > months, 30, (dates - months).astype(np.int64))
    weekday = (dates.astype(np.int64) + 3) % 7
    thursday = dates + (3 - weekday).astype("m8[D]")  # ISO weeks, which keep holidays in place
    week = (thursday - thursday.astype("M8[Y]")).astype(np.int64) // 7
    return weekday if cycle == "weekday" else np.minimum(week, 51)
