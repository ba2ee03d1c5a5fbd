"""A number with its 90% interval."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from plasticity.metrics.curve import Floats, Indices

TAIL = 0.05


class Interval(NamedTuple):
    low: float
    high: float


@dataclass(frozen=True)
class Estimate:
    value: float
    interval: Interval

    @property
    def sign(self) -> int:
        """1 or -1 where the whole interval is on that side of 0. 0 means "cannot tell"."""
        return (self.interval.low > 0) - (self.interval.high < 0)


def middle(draws: Floats) -> Interval:
    return Interval(*np.quantile(draws, [TAIL, 1 - TAIL]).tolist())


def summarise(draws: Floats) -> Estimate:
    return Estimate(float(np.median(draws)), middle(draws))


def student_doubt(freedom: float) -> float:
    """What a variance must be multiplied by when so few degrees of freedom estimate it."""
    return float(stdtrit(max(1, freedom), TAIL) / ndtri(TAIL)) ** 2


def uniforms(count: int, stream: int) -> Floats:
    """Evenly spread stand-ins for random numbers. The streams are independent of each other."""
    stride = np.sqrt([2, 3, 7, 13, 19, 23][stream])
    return np.asarray((np.arange(count) + 0.5) * stride % 1)


@lru_cache(16)  # every fit asks for the same ones
def normals(count: int, stream: int) -> Floats:
    values = np.asarray(ndtri(uniforms(count, stream)))
    values.flags.writeable = False
    return values


def resample(log_weight: Floats, count: int) -> Indices:
    """Indices, each about as often as its weight asks."""
    total = np.exp(log_weight - log_weight.max()).cumsum()
    return np.asarray(np.searchsorted(total, (np.arange(count) + 0.5) / count * total[-1]))
