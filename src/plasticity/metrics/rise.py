"""What the games say of one curve's rise. Each figure is worked out when it is first asked for.

The adaptive schedule asks after every step, and mostly needs no interval.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import chdtrc

from plasticity.metrics.clusters import design_effect
from plasticity.metrics.curve import Curve, Floats
from plasticity.metrics.estimate import Interval, middle, student_doubt
from plasticity.metrics.hill import HORIZON, Hills, Saturation, saturation
from plasticity.metrics.likelihood import Likelihood, freedom, likelihood, mean_score
from plasticity.metrics.posterior import DRAWS, Posterior, posterior
from plasticity.metrics.rise_test import p_value

FALSE_RISES = 0.045
POOR_FIT = 0.01
ROUNDING = 1e-6
"""More than costs lose in single precision."""
FAR_HORIZON = 1.5 * HORIZON
"""How far the low end of the interval follows a fit."""


@dataclass(frozen=True, eq=False)
class Rise:
    """Of the lineages that were played. It leaves out how much another would differ."""

    curve: Curve
    threshold: float
    cost: Floats
    """As shares of the final cost, like all costs in `posterior`."""
    data: Likelihood
    posterior: Posterior
    contrast: Floats
    """The weight of each checkpoint's score in the gain. All 0 if the inventory never changed."""
    excess_scatter: float = 1

    @property
    def final_cost(self) -> float:
        return float(self.curve.cost[-1])

    @cached_property
    def hills(self) -> Hills:
        """Equally likely curves, against the curve's own costs."""
        return replace(self.posterior.hills, m=self.posterior.hills.m + np.log10(self.final_cost))

    @cached_property
    def stop(self) -> Saturation:
        return saturation(self.posterior.hills, self.cost, self.threshold)

    @cached_property
    def p_value(self) -> float:
        return p_value(self.cost[self.curve.first_seen], self.data) if self.contrast.any() else 1.0

    @cached_property
    def found(self) -> bool:
        """Whether the rise counts."""
        probable = self.posterior.p_rise > 0.5 and (self.stop.status > 0).mean() > 0.5
        return bool(probable and self.p_value <= FALSE_RISES)

    @cached_property
    def p_sat(self) -> float:
        risen = self.stop.p_sat[self.stop.status > 0]
        return float(np.median(risen / self.final_cost)) if self.found else 0.0

    @cached_property
    def draws(self) -> Floats:
        """Values of P_sat, as wide as its interval.

        A fit that saturates just past the horizon is scored to date, at several times the P_sat
        that a few more rounds would give it. Where a run happened to end must not set the low
        end, so the lower half of the draws are as low as when fits are followed further.
        """
        draws = self._cautious(lambda hills: saturation(hills, self.cost, self.threshold).p_sat)
        far = saturation(self.posterior.hills, self.cost, self.threshold, FAR_HORIZON).p_sat
        lowest, followed = np.argsort(draws)[: DRAWS // 2], np.sort(self.posterior.cautious(far))
        draws[lowest] = np.minimum(draws[lowest], followed[: DRAWS // 2])
        return draws / self.final_cost

    @cached_property
    def interval(self) -> Interval:
        return around(self.p_sat, self.draws)

    @cached_property
    def gains(self) -> Floats:
        """Values of the points gained by the last checkpoint, as wide as their interval."""
        return self._cautious(lambda hills: hills.rise * hills.progress(self.cost[-1:])[:, 0])

    def _cautious(self, measure: Callable[[Hills], Floats]) -> Floats:
        """Draws of a measure, for its interval.

        No draw starts at exactly 0 or ends at exactly 100, though an agent may. So where the games
        did, the highest quarter of the draws are those of curves that do.
        """
        hills, counted = self.posterior.hills, self.curve.counted
        draws = self.posterior.cautious(measure(hills))
        first, last = counted.score[counted.games > 0][[0, -1]].round(9)
        if self.curve.bounded and self.contrast.any() and (first == 0 or last == 100):
            start = np.full(DRAWS, -ROUNDING) if first == 0 else hills.s0
            top = np.ones(DRAWS) if last == 100 else hills.u
            utmost = np.sort(self.posterior.cautious(measure(replace(hills, s0=start, u=top))))
            highest = np.argsort(draws)[-DRAWS // 4 :]
            draws[highest] = np.maximum(draws[highest], utmost[-DRAWS // 4 :])
        return draws


def fit_rise(curve: Curve, threshold: float = 0.9) -> Rise:
    data = likelihood(curve.counted, curve.bounded)
    # Rounded shares of the final cost are the same in any currency, and so is all that follows.
    cost = (curve.cost / curve.cost[-1]).astype(np.float32).astype(float)
    learnt_at = cost[curve.first_seen]
    if not (learnt_at * data.weight).any():
        return Rise(curve, threshold, cost, data, _flat(data), np.zeros_like(cost))
    if not curve.bounded:
        # Variances are pooled over checkpoints that score alike, which is about half of them.
        data = replace(data, weight=data.weight / student_doubt(freedom(curve.counted) / 2))
    apart, data = data, replace(data, score=curve.pooling(data.weight) @ data.score)
    found = posterior(cost, data)
    contrast = _contrast(found.hills, learnt_at, data)
    excess = _excess_scatter(found.hills, cost, apart)
    if (inflation := design_effect(curve, contrast) * excess) != 1:
        data = replace(data, weight=data.weight / inflation)
        found = posterior(cost, data)
    return Rise(curve, threshold, cost, data, found, contrast, excess)


def around(p_sat: float, draws: Floats) -> Interval:
    """The middle of the draws, stretched to hold the estimate."""
    low, high = middle(draws)
    return Interval(min(low, p_sat), max(high, p_sat))


def _flat(data: Likelihood) -> Posterior:
    """Every game was played with the first inventory, so there can be no gain."""
    mean = mean_score(data)
    error = np.sqrt(data.spread(mean) / data.weight.sum())
    level = data.limit(np.random.default_rng(0).normal(mean, error, DRAWS))
    hills = Hills(level, level, np.zeros(DRAWS), np.ones(DRAWS))
    return Posterior(hills, p_rise=0.0, weigh_other_priors=lambda: np.ones((1, DRAWS)))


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
