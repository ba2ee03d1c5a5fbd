"""Our estimator of the same P_sat: the posterior median, from all games that count."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from plasticity.metrics.clusters import lineage_luck
from plasticity.metrics.curve import Curve, Floats, numbers
from plasticity.metrics.estimate import TAIL, Estimate, Interval, middle, summarise
from plasticity.metrics.hill import STATUSES, Hills
from plasticity.metrics.posterior import DRAWS
from plasticity.metrics.rise import Rise, around, fit_rise

BestStatus = Literal["no_rise", "saturated", "still_rising"]

PLATEAU = 0.8
"""How probable a plateau must be before a curve is called saturated."""
CEILING = 90
TYPICAL_SPREAD = 0.25
"""Of lineages' P_sat and gain, relative to their mean, before any are seen."""


@dataclass(frozen=True, eq=False)
class Band:
    """The fitted score at some costs, with its 90% interval."""

    cost: Floats
    score: Floats
    low: Floats
    high: Floats


@dataclass(frozen=True, eq=False)
class Best:
    p_sat: float
    status: BestStatus
    interval: Interval
    p_rise: float
    """The probability that the agent rose at all, from even odds."""
    p_plateau: float
    """The probability that the score has levelled off, where there is a rise; otherwise 0."""
    gain: Estimate
    """Fitted points gained by the last checkpoint."""
    saturation_cost: Estimate | None
    """None unless saturated."""
    p_value: float
    """The share of flat agents that would look this much like learners."""
    poor_fit: bool
    """Scores stray from the curve by more than luck. The intervals are wider for it."""
    lower_bound: bool
    """The rise was probably over by the first checkpoint, so a smaller round might show more."""
    draws: Floats = field(repr=False)
    """Equally likely values of P_sat, as wide as its interval."""
    hills: Hills = field(repr=False)
    """Equally likely curves."""
    contrast: Floats = field(repr=False)
    """The weight of each checkpoint's score in the gain."""
    game_share: float = field(default=1.0, repr=False)
    """The part of the uncertainty that comes from games, not from the spread of lineages."""

    def band(self, costs: ArrayLike) -> Band:
        cost = numbers("costs", costs)
        if not (cost >= 0).all():
            raise ValueError("costs must be 0 or more")
        low, score, high = np.quantile(self.hills.score_at(cost), [TAIL, 0.5, 1 - TAIL], axis=0)
        return Band(cost, score, low, high)


def fit_best(curve: Curve, threshold: float = 0.9) -> Best:
    return best_of(fit_rise(curve, threshold))


def best_of(rise: Rise) -> Best:
    curve, stop, risen = rise.curve, rise.stop, rise.stop.status > 0
    plateau = float(_levelled_off(rise)[risen].mean()) if rise.found else 0.0
    saturated = plateau >= PLATEAU
    best = Best(
        p_sat=rise.p_sat,
        status="saturated" if saturated else "still_rising" if rise.found else "no_rise",
        interval=rise.interval,
        p_rise=rise.posterior.p_rise,
        p_plateau=plateau,
        gain=summarise(rise.gains.clip(*_range(curve))),
        saturation_cost=summarise(stop.cost[risen] * rise.final_cost) if saturated else None,
        lower_bound=bool(saturated and np.median(stop.cost[risen]) <= rise.cost[rise.cost > 0][0]),
        p_value=rise.p_value,
        poor_fit=bool(rise.excess_scatter > 1),
        draws=rise.draws,
        hills=rise.hills,
        contrast=rise.contrast,
    )
    return _across_lineages(best, rise) if curve.lineages and rise.contrast.any() else best


def _levelled_off(rise: Rise) -> NDArray[np.bool_]:
    """Which curves saturate with a checkpoint to spare, or with no room left to rise."""
    stop = rise.stop
    at_ceiling = rise.curve.bounded & (100 * rise.hills.s0 + stop.gain >= CEILING)
    return np.asarray((stop.status == STATUSES.index("saturated")) & ((stop.cost < 1) | at_ceiling))


def _across_lineages(best: Best, rise: Rise) -> Best:
    """Widen the intervals from "these lineages" to "this agent"."""
    curve = rise.curve
    singles = [fit_best(one, rise.threshold) for one in curve.lineages if one.cost[-1] > 0]
    size = best.p_sat or best.interval.high
    if len(singles) < 2:
        return best
    own = np.array([[one.gain.value, *one.gain.interval] for one in singles])
    errors = (own[:, 2] - own[:, 1]) / 3.29
    typical = TYPICAL_SPREAD * max(10, abs(best.gain.value))
    gains = rise.gains + lineage_luck(own[:, 0], errors**2, typical, DRAWS)
    best = replace(best, gain=Estimate(best.gain.value, middle(gains.clip(*_range(curve)))))
    if not size:
        return best
    # This scale is relative near the estimate, as a logarithm is, and allows a P_sat of 0.
    scaled = 2 * np.log1p(np.array([one.draws for one in singles]) / size)
    luck = lineage_luck(scaled.mean(axis=1), scaled.var(axis=1), TYPICAL_SPREAD, DRAWS)
    draws = best.draws * np.exp(luck.clip(-5, 5))
    before, after = (np.ptp(np.log1p(middle(values / size))) for values in (best.draws, draws))
    share = float(before / after) ** 2 if after > before else 1.0
    return replace(best, draws=draws, interval=around(best.p_sat, draws), game_share=share)


def _range(curve: Curve) -> Interval:
    return Interval(-100, 100) if curve.bounded else Interval(-np.inf, np.inf)
