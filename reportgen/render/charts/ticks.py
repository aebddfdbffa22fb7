"""Where an axis is marked, and with what. Each function maps places to their labels."""

import math

import numpy as np

from reportgen.render.numbers import number, with_unit

# From which value on an axis counts in which unit.
MAGNITUDES = ((1e12, 1e12, "T"), (1e9, 1e9, "B"), (1e6, 1e6, "M"), (1e4, 1e3, "k"), (0, 1, ""))
# Strides of a calendar, as NumPy's unit and a count of it, with their length in days.
STRIDES = [
    (unit, count, count * days)
    for unit, days, counts in (
        ("m", 1 / 1440, (1, 10, 30)),
        ("h", 1 / 24, (1, 3, 6, 12)),
        ("D", 1, (1, 2, 7, 14)),
        ("M", 30.4, (1, 2, 3, 6)),
        ("Y", 365.25, (1, 2, 5, 10, 20, 50, 100, 1000)),
    )
    for count in counts
]


def as_days(moments: np.ndarray) -> np.ndarray:
    """Since 1970, as matplotlib counts too."""
    return (moments - np.datetime64(0, "s")) / np.timedelta64(1, "D")


def number_ticks(low: float, high: float, count: int, unit: str | None = None) -> dict[float, str]:
    power = 10.0 ** math.floor(math.log10((high - low) / count))
    step = next(power * factor for factor in (1, 2, 5, 10) if (high - low) / (power * factor) < count + 1)
    size, suffix = next((size, suffix) for start, size, suffix in MAGNITUDES if max(-low, high) >= start)
    if step < size / 100:  # 98.001k is harder to read than 98001
        size, suffix = 1, ""
    places = [i * step for i in range(math.ceil(low / step), math.floor(high / step) + 1)]
    return {
        place: with_unit(
            number(place / size, 8, plain=(1e-4, 1e9)).replace(",", "") + suffix * bool(place), unit
        )
        for place in places
    }


def date_ticks(low: float, high: float, count: int) -> dict[float, str]:
    unit, stride, _ = next((own for own in STRIDES if (high - low) / own[2] <= count), STRIDES[-1])
    first, last = (np.datetime64(round(day * 86_400), "s").astype(f"M8[{unit}]") for day in (low, high))
    moments = np.arange(first, last + 1)
    moments = moments[moments.astype(int) % stride == 0]
    labels = np.datetime_as_string(moments.astype("M8[m]") if unit in "mh" else moments).tolist()
    return {
        day: label[5:].replace("T", " ") if unit in "mh" else label
        for day, label in zip(as_days(moments.astype("M8[s]")).tolist(), labels, strict=True)
        if low <= day <= high
    }


def name_ticks(names: list[str], count: int) -> dict[float, str]:
    stride = math.ceil(len(names) / count)
    return {float(place): names[place] for place in range(0, len(names), stride)}
