"""Numbers as a reader wants them: few digits, never 0.000, never p = 0."""

import math
import unicodedata

MINUS, NONE = "−", "–"


def number(value: float | None, digits: int = 3, plain: tuple[float, float] = (1e-6, 1e15)) -> str:
    """Rounded to significant digits, with thousands marks; outside `plain`, with an exponent."""
    if value is None:
        return NONE
    size = abs(value)
    if size and not plain[0] <= size < plain[1]:
        mantissa, exponent = f"{size:.{digits - 1}e}".split("e")
        text = f"{_trimmed(mantissa)}e{int(exponent)}"
    else:
        decimals = digits - 1 - math.floor(math.log10(size)) if size else 0
        text = _trimmed(f"{round(size, decimals):,.{max(decimals, 0)}f}")
    return (MINUS if value < 0 else "") + text.replace("-", MINUS)


def narrow(value: float | None, digits: int = 3) -> str:
    """For a table cell, in which a number must never break."""
    return number(value, digits, plain=(1e-3, 1e8))


def _trimmed(text: str) -> str:
    return text.rstrip("0").rstrip(".") if "." in text else text


def digits_within(value: float, low: float, high: float, *, least: int = 3) -> int:
    """Enough digits to tell the ends of a range apart, and no false precision for a wide one."""
    size, width = max(abs(value), 1e-300), high - low
    needed = math.floor(math.log10(size)) - math.floor(math.log10(width)) + 1 if width > 0 else least
    return min(max(needed, least), 6)


def percent(share: float | None) -> str:
    """Whole percent, except where rounding would claim none or all."""
    if share is None:
        return NONE
    size = 100 * abs(share)
    if 99.95 <= size < 100 - 1e-9:
        return ">99.9%" if share > 0 else f"{MINUS}100%"
    if 1e-9 < size < 0.05:
        return "<0.1%" if share > 0 else "0%"
    text = _trimmed(f"{size:.1f}") if size < 1 or 99 < size < 100 else f"{size:,.0f}"
    return f"{MINUS if share < 0 and text != '0' else ''}{text}%"


def fixed(value: float | None, decimals: int = 3) -> str:
    if value is None or abs(value) >= 1e6:
        return number(value)
    return f"{value:z,.{decimals}f}".replace("-", MINUS)


def p_value(value: float | None) -> str:
    return NONE if value is None else "<0.001" if value < 0.001 else f"{value:.3f}"


def is_symbol(unit: str) -> bool:
    """A currency sign or a percent sign, which is repeated on every figure."""
    return unit == "%" or unicodedata.category(unit[-1]) == "Sc"


def with_unit(text: str, unit: str | None) -> str:
    if not unit or text == NONE:
        return text
    if unicodedata.category(unit[-1]) == "Sc":
        return f"{MINUS}{unit}{text[1:]}" if text.startswith(MINUS) else unit + text
    joined = unit[0] in "%‰°" or unicodedata.east_asian_width(unit[0]) == "W"
    return text + ("" if joined else "\N{NO-BREAK SPACE}") + unit
