"""How counts, amounts and dollars are written for people."""

import math


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """The count with its noun: "1 round", "1,200 rounds". Give `plural` if adding "s" is wrong."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def number(value: float | None, digits: int = 3) -> str:
    """Rounded to so many significant digits. Millions are short, as in "91M"."""
    if value is None:
        return "-"
    rounded = float(f"{value:.{digits}g}")
    if abs(rounded) >= 1e6:
        return f"{number(rounded / 1e6, digits)}M"
    decimals = max(0, digits - 1 - math.floor(math.log10(abs(rounded)))) if rounded else 0
    return f"{rounded:,.{min(decimals, 6)}f}"


def dollars(value: float | None) -> str:
    if value is None:
        return "-"
    return f"${number(value, 2)}" if 0 < value < 0.095 else f"${value:,.2f}"
