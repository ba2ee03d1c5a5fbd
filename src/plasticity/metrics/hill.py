"""The paper's family of curves, and the P_sat of one of them."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logit

from plasticity.metrics.curve import Floats, Indices

Status = Literal["no_rise", "saturated", "extrapolated", "to_date"]
STATUSES: tuple[Status, ...] = ("no_rise", "saturated", "extrapolated", "to_date")

LEAST_RISE = 10
"""Points that 90% of a rise must reach."""
HORIZON = 3
"""How many times the final cost a fit may be followed."""


def progress(cost: ArrayLike, m: ArrayLike, k: ArrayLike) -> Floats:
    """The share of the rise that is done at a cost."""
    return progress_by_log(log_cost(cost), m, k)


def log_cost(cost: ArrayLike) -> Floats:
    with np.errstate(divide="ignore"):
        return np.asarray(np.log10(cost))


def progress_by_log(logs: Floats, m: ArrayLike, k: ArrayLike) -> Floats:
    with np.errstate(over="ignore"):
        return np.asarray(1 / (1 + np.exp(np.multiply(k, np.asarray(m) - logs))))


@dataclass(frozen=True)
class Hill:
    """A curve from `s0` to `u`, both fractions, that is halfway at a cost of 10^m."""

    s0: float
    u: float
    m: float
    k: float

    def score_at(self, cost: ArrayLike) -> Floats:
        return 100 * (self.s0 + (self.u - self.s0) * progress(cost, self.m, self.k))

    def slope_at(self, cost: float) -> float:
        """Instantaneous plasticity, in points per $1,000."""
        if not cost > 0:
            raise ValueError("the slope needs a cost above 0")
        done = float(progress(cost, self.m, self.k))
        return float(1e5 * (self.u - self.s0) * done * (1 - done) * self.k / (np.log(10) * cost))

    def cost_to(self, share: float) -> float:
        """The cost at which this share of the rise is done."""
        if not 0 < share < 1:
            raise ValueError("the share of the rise must lie between 0 and 1")
        return float(10 ** (self.m + logit(share) / self.k))


@dataclass(frozen=True, eq=False)
class Hills:
    """Many curves, a parameter to an array."""

    s0: Floats
    u: Floats
    m: Floats
    k: Floats

    @classmethod
    def of(cls, hill: Hill) -> "Hills":
        return cls(*np.array([[hill.s0], [hill.u], [hill.m], [hill.k]]))

    def one(self, row: int) -> Hill:
        return Hill(*(float(values[row]) for values in (self.s0, self.u, self.m, self.k)))

    @property
    def rise(self) -> Floats:
        return 100 * (self.u - self.s0)

    def progress(self, cost: Floats) -> Floats:
        return progress(cost, self.m[:, None], self.k[:, None])

    def score_at(self, cost: Floats) -> Floats:
        return 100 * self.s0[:, None] + self.rise[:, None] * self.progress(cost)


@dataclass(frozen=True, eq=False)
class Saturation:
    """Where the clock stops for each of many curves."""

    cost: Floats
    gain: Floats
    status: Indices
    """An index into `STATUSES`."""

    @property
    def p_sat(self) -> Floats:
        return np.where(self.status > 0, 1000 * self.gain / self.cost, 0.0)


def saturation(
    hills: Hills, cost: Floats, threshold: float, horizon: float = HORIZON
) -> Saturation:
    with np.errstate(over="ignore"):
        needed = 10 ** (hills.m + logit(threshold) / hills.k)
    saturated = needed <= cost[-1]
    extrapolated = ~saturated & (needed <= horizon * cost[-1])
    reached = cost[np.minimum(np.searchsorted(cost, needed), len(cost) - 1)]
    done = np.where(extrapolated, threshold, progress(reached, hills.m, hills.k))
    status = np.select([0.9 * hills.rise < LEAST_RISE, saturated, extrapolated], [0, 1, 2], 3)
    return Saturation(np.where(extrapolated, needed, reached), hills.rise * done, status)
