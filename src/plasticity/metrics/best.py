"""Our estimator of the same P_sat: the posterior median, from all games that count."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import chdtrc

from plasticity.metrics.clusters import design_effect, lineage_luck
from plasticity.metrics.curve import Curve, Floats, numbers
from plasticity.metrics.estimate import TAIL, Estimate, Interval, middle, student_doubt, summarise
from plasticity.metrics.hill import HORIZON, STATUSES, Hills, Saturation, saturation
from plasticity.metrics.likelihood import Likelihood, freedom, likelihood, mean_score
from plasticity.metrics.posterior import DRAWS, Posterior, posterior
from plasticity.metrics.rise_test import p_value

BestStatus = Literal["no_rise", "saturated", "still_rising"]

FALSE_RISES = 0.045
POOR_FIT = 0.01
PLATEAU = 0.8
"""How probable a plateau must be before a curve is called saturated."""
CEILING = 90
ROUNDING = 1e-6
"""More than costs lose in single precision."""
FAR_HORIZON = 1.5 * HORIZON
"""How far the low end of the interval follows a fit."""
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
    data = likelihood(curve.counted, curve.bounded)
    # Rounded shares of the final cost are the same in any currency, and so is all that follows.
    cost = (curve.cost / curve.cost[-1]).astype(np.float32).astype(float)
    learnt_at = cost[curve.first_seen]
    if not (learnt_at * data.weight).any():
        return _unchanged(data)
    if not curve.bounded:
        # Variances are pooled over checkpoints that score alike, which is about half of them.
        data = replace(data, weight=data.weight / student_doubt(freedom(curve.counted) / 2))
    apart, data = data, replace(data, score=curve.pooling(data.weight) @ data.score)
    found = posterior(cost, data)
    contrast = _contrast(found.hills, learnt_at, data)
    excess = _excess_scatter(found.hills, cost, apart)
    inflation = design_effect(curve, contrast) * excess
    if inflation != 1:
        data = replace(data, weight=data.weight / inflation)
        found = posterior(cost, data)
    hills, final = found.hills, float(curve.cost[-1])
    stop = saturation(hills, cost, threshold)
    values, risen = stop.p_sat / final, stop.status > 0
    chance = p_value(learnt_at, data)
    rose = chance <= FALSE_RISES and found.p_rise > 0.5 and risen.mean() > 0.5
    plateau = float(_levelled_off(hills, stop, curve.bounded)[risen].mean()) if rose else 0.0
    saturated = plateau >= PLATEAU
    p_sat = float(np.median(values[risen])) if rose else 0.0
    draws = _cautious(found, curve, lambda some: saturation(some, cost, threshold).p_sat / final)
    draws = _lowered(
        draws, found.cautious(saturation(hills, cost, threshold, FAR_HORIZON).p_sat / final)
    )
    gains = _cautious(found, curve, lambda some: some.rise * some.progress(cost[-1:])[:, 0])
    best = Best(
        p_sat=p_sat,
        status="saturated" if saturated else "still_rising" if rose else "no_rise",
        interval=_interval(draws, p_sat),
        p_rise=found.p_rise,
        p_plateau=plateau,
        gain=summarise(gains.clip(*_range(curve))),
        saturation_cost=summarise(stop.cost[risen] * final) if saturated else None,
        lower_bound=bool(saturated and np.median(stop.cost[risen]) <= cost[cost > 0][0]),
        p_value=chance,
        poor_fit=bool(excess > 1),
        draws=draws,
        hills=replace(hills, m=hills.m + np.log10(final)),
        contrast=contrast,
    )
    return _across_lineages(best, gains, curve, threshold) if curve.lineages else best


def _cautious(found: Posterior, curve: Curve, measure: Callable[[Hills], Floats]) -> Floats:
    """Draws of a measure, for its interval.

    No draw starts at exactly 0 or ends at exactly 100, though an agent may. So where the games
    did, the highest quarter of the draws are those of curves that do.
    """
    hills, draws = found.hills, found.cautious(measure(found.hills))
    first, last = curve.counted.score[curve.counted.games > 0][[0, -1]].round(9)
    if curve.bounded and (first == 0 or last == 100):
        start = np.full(DRAWS, -ROUNDING) if first == 0 else hills.s0
        top = np.ones(DRAWS) if last == 100 else hills.u
        utmost = np.sort(found.cautious(measure(replace(hills, s0=start, u=top))))
        highest = np.argsort(draws)[-DRAWS // 4 :]
        draws[highest] = np.maximum(draws[highest], utmost[-DRAWS // 4 :])
    return draws


def _lowered(draws: Floats, followed: Floats) -> Floats:
    """The lower half of the draws, as low as when fits are followed further.

    A fit that saturates just past the horizon is scored to date, at several times the P_sat that
    a few more rounds would give it. So where a run happened to end must not set the low end.
    """
    lowest, lowered = np.argsort(draws)[: DRAWS // 2], draws.copy()
    lowered[lowest] = np.minimum(draws[lowest], np.sort(followed)[: DRAWS // 2])
    return lowered


def _levelled_off(hills: Hills, stop: Saturation, bounded: bool) -> NDArray[np.bool_]:
    """Which curves saturate with a checkpoint to spare, or with no room left to rise."""
    at_ceiling = bounded & (100 * hills.s0 + stop.gain >= CEILING)
    return np.asarray((stop.status == STATUSES.index("saturated")) & ((stop.cost < 1) | at_ceiling))


def _interval(draws: Floats, p_sat: float) -> Interval:
    low, high = middle(draws)
    return Interval(min(low, p_sat), max(high, p_sat))


def _unchanged(data: Likelihood) -> Best:
    """Every game was played with the first inventory, so there can be no gain."""
    mean, nothing = mean_score(data), Interval(0.0, 0.0)
    error = np.sqrt(data.spread(mean) / data.weight.sum())
    level = data.limit(np.random.default_rng(0).normal(mean, error, DRAWS))
    return Best(
        p_sat=0.0,
        status="no_rise",
        interval=nothing,
        p_rise=0.0,
        p_plateau=0.0,
        gain=Estimate(0.0, nothing),
        saturation_cost=None,
        p_value=1.0,
        poor_fit=False,
        lower_bound=False,
        draws=np.zeros(DRAWS),
        hills=Hills(level, level, np.zeros(DRAWS), np.ones(DRAWS)),
        contrast=np.zeros_like(data.weight),
    )


def _few(hills: Hills) -> Hills:
    return Hills(hills.s0[::10], hills.u[::10], hills.m[::10], hills.k[::10])


def _contrast(hills: Hills, cost: Floats, data: Likelihood) -> Floats:
    done = _few(hills).progress(cost).mean(axis=0)
    return np.asarray(data.weight * (done - np.average(done, weights=data.weight)))


def _excess_scatter(hills: Hills, cost: Floats, data: Likelihood) -> float:
    """Pearson's statistic over its degrees of freedom where that is too large, or else 1."""
    spare = np.count_nonzero(data.weight) - 3
    expected = data.limit(_few(hills).score_at(cost).mean(axis=0) / 100)
    # The last term keeps one win at a checkpoint that should have none from counting as a misfit.
    variance = data.spread(expected) + (0.25 / np.maximum(1, data.weight))
    misfit = float(data.weight @ ((data.score - expected) ** 2 / variance))
    return misfit / spare if spare > 0 and chdtrc(spare, misfit) < POOR_FIT else 1.0


def _across_lineages(best: Best, gains: Floats, curve: Curve, threshold: float) -> Best:
    """Widen the intervals from "these lineages" to "this agent"."""
    singles = [fit_best(one, threshold) for one in curve.lineages if one.cost[-1] > 0]
    size = best.p_sat or best.interval.high
    if len(singles) < 2:
        return best
    own = np.array([[one.gain.value, *one.gain.interval] for one in singles])
    errors = (own[:, 2] - own[:, 1]) / 3.29
    typical = TYPICAL_SPREAD * max(10, abs(best.gain.value))
    gains = gains + lineage_luck(own[:, 0], errors**2, typical, DRAWS)
    best = replace(best, gain=Estimate(best.gain.value, middle(gains.clip(*_range(curve)))))
    if not size:
        return best
    # This scale is relative near the estimate, as a logarithm is, and allows a P_sat of 0.
    scaled = 2 * np.log1p(np.array([one.draws for one in singles]) / size)
    luck = lineage_luck(scaled.mean(axis=1), scaled.var(axis=1), TYPICAL_SPREAD, DRAWS)
    draws = best.draws * np.exp(luck.clip(-5, 5))
    before, after = (np.ptp(np.log1p(middle(values / size))) for values in (best.draws, draws))
    share = float(before / after) ** 2 if after > before else 1.0
    return replace(best, draws=draws, interval=_interval(draws, best.p_sat), game_share=share)


def _range(curve: Curve) -> Interval:
    return Interval(-100, 100) if curve.bounded else Interval(-np.inf, np.inf)
