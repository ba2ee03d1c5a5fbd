"""How scores and estimates are written for people."""

from collections.abc import Callable
from functools import partial

from plasticity.metrics import Estimate, Interval
from plasticity.wording import number

Write = Callable[[float | None], str]


def as_precise_as(interval: Interval | None) -> Write:
    """Two digits, or three for an interval within about 5% either way."""
    narrow = interval and interval.high - interval.low < 0.1 * abs(interval.high)
    return partial(number, digits=3 if narrow else 2)


def score(value: float | None) -> str:
    return "-" if value is None else str(round(value))


def signed(value: float | None) -> str:
    return "-" if value is None else f"{round(value):+,}"


def span(interval: Interval | None, write: Write) -> str:
    return f"{write(interval.low)} to {write(interval.high)}" if interval else "-"


def points(estimate: Estimate | None) -> str:
    """As "+12 (+3 to +21)". A gain that is exactly 0 by definition has no interval."""
    if estimate is None:
        return "-"
    exact = estimate.interval == (0, 0)
    return signed(estimate.value) + f" ({span(estimate.interval, signed)})" * (not exact)


def shown_gain(gain: Estimate, before: float, after: float) -> Estimate:
    """In whole points, so that it is the difference of the two scores as they are shown."""
    value, (low, high) = round(after) - round(before), gain.interval
    return Estimate(value, Interval(min(low, value), max(high, value)))
