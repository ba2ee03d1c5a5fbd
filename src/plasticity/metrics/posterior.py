"""Which curves of the paper's family could have given the scores.

At a given shape (m and k) a curve is linear in its two levels, whose posterior is then nearly
normal. So shapes are laid on a lattice, levels are drawn for each, and the exact likelihood
corrects the draws. Nothing is random. Costs here are shares of the final cost.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from plasticity.metrics import prior
from plasticity.metrics.curve import Floats, Indices
from plasticity.metrics.estimate import normals, resample
from plasticity.metrics.hill import Hills, progress
from plasticity.metrics.likelihood import Likelihood, Normal, mean_score

SHAPES = 377
FEW_SHAPES = 8
PROPOSALS = 3000
DRAWS = 2000
WIDEN = 1.3


@dataclass(frozen=True, eq=False)
class Posterior:
    hills: Hills
    """Equally likely curves, given that the score is not exactly flat."""
    p_rise: float
    weigh_other_priors: Callable[[], Floats]

    @cached_property
    def other_priors(self) -> Floats:
        """Weights for `hills`, a row for each prior that intervals also allow for."""
        return self.weigh_other_priors()

    def cautious(self, values: Floats) -> Floats:
        """One value a curve, moved out from the median as far as any of the priors would put it.

        Few games leave much to the prior. Intervals from these values also hold for agents that
        it finds unusual.
        """
        order = np.argsort(values)
        own = np.arange(len(values))
        total = self.other_priors[:, order].cumsum(axis=1)
        shares = (own + 0.5) / len(values)
        ranks = np.array([own, *(np.searchsorted(row, shares * row[-1]) for row in total)])
        moved = np.empty_like(values)
        moved[order] = values[order][np.where(shares < 0.5, ranks.min(axis=0), ranks.max(axis=0))]
        return moved


@dataclass(frozen=True, eq=False)
class _Levels:
    """For each shape, a normal guess at the two levels as free parameters."""

    mode: Floats
    a: Floats
    b: Floats
    c: Floats
    """The precision matrix is L L', where L is [[a, 0], [b, c]]."""
    log_mass: Floats


def lattice(count: int) -> Floats:
    steps = np.arange(count) + 0.5
    return np.column_stack([steps / count, steps * (np.sqrt(5) - 1) / 2 % 1])


def posterior(cost: Floats, data: Likelihood) -> Posterior:
    corner, size, count = np.zeros(2), np.ones(2), SHAPES
    for _ in range(8):
        points, area = corner + size * lattice(count), size.prod()
        m, k = prior.shapes(cost[cost > 0].min(), points)
        done = progress(cost, m[:, None], k[:, None])
        at_once = prior.done_at_once(points)
        levels = _levels(done, at_once, data)
        # Many games leave few shapes standing: close in on those.
        alive = points[levels.log_mass > levels.log_mass.max() - 12]
        margin = size * 1.5 / np.sqrt(count)
        corner = np.maximum(0, alive.min(axis=0) - margin)
        size = np.minimum(1, alive.max(axis=0) + margin) - corner
        if len(alive) < FEW_SHAPES and count < 16 * SHAPES:
            count *= 4
        elif size.prod() > area / 2:
            break
    shape = resample(levels.log_mass, PROPOSALS)
    ends, log_weight = _propose(done, at_once, data, levels, shape)
    kept = resample(log_weight, DRAWS)
    changed = _log_mean(log_weight) + _log_mean(levels.log_mass) + np.log(area)
    odds = changed - prior.flat_evidence(data) + np.log((1 - prior.FLAT) / prior.FLAT)
    hills = Hills(ends[kept, 0], ends[kept, 1], m[shape[kept]], k[shape[kept]])
    p_rise = float((hills.rise > 0).mean() * np.exp(-np.logaddexp(0, -odds)))
    return Posterior(hills, p_rise, partial(prior.other_priors, data, hills, at_once[shape[kept]]))


def _log_mean(logs: Floats) -> float:
    return float(logs.max() + np.log(np.exp(logs - logs.max()).mean()))


def _levels(done: Floats, at_once: prior.Mask, data: Likelihood) -> _Levels:
    """Fisher scoring under a wide prior, which is enough for a guess."""
    left = 1 - done
    sides = np.stack([left, done], axis=1) * data.weight
    guess = (sides @ data.score + mean_score(data)) / (sides.sum(axis=2) + 1)
    mode = data.free(guess)
    pull = 0.01 if isinstance(data, Normal) else 0.4
    for _ in range(12):
        ends = data.level(mode)
        slopes = data.slope(ends)
        expected = ends[:, :1] * left + ends[:, 1:] * done
        weight = data.weight / data.spread(expected)
        on_start, on_top, miss = weight * left, weight * done, data.score - expected
        a = np.sqrt(slopes[:, 0] ** 2 * np.vecdot(on_start, left) + pull)
        b = slopes[:, 0] * slopes[:, 1] * np.vecdot(on_start, done) / a
        c = np.sqrt(np.maximum(slopes[:, 1] ** 2 * np.vecdot(on_top, done) - b * b, 0) + pull)
        first = (slopes[:, 0] * np.vecdot(on_start, miss) - pull * mode[:, 0]) / a
        second = (slopes[:, 1] * np.vecdot(on_top, miss) - pull * mode[:, 1] - b * first) / c
        mode = mode + _unwhiten(a, b, c, first, second).clip(-1.5, 1.5)
        if (first**2 + second**2).max() < 0.3:
            break
    ends = data.level(mode)
    loss = data.loss(ends[:, :1] * left + ends[:, 1:] * done)
    return _Levels(mode, a, b, c, prior.levels(data, ends, at_once) - loss - np.log(a * c))


def _unwhiten(a: Floats, b: Floats, c: Floats, first: Floats, second: Floats) -> Floats:
    return np.column_stack([(first - b * second / c) / a, second / c])


def _propose(
    done: Floats, at_once: prior.Mask, data: Likelihood, levels: _Levels, shape: Indices
) -> tuple[Floats, Floats]:
    """Levels for the given shapes, with the log of their importance weights."""
    a, b, c = levels.a[shape], levels.b[shape], levels.c[shape]
    first, second = normals(len(shape), 0), normals(len(shape), 1)
    ends = data.level(levels.mode[shape] + WIDEN * _unwhiten(a, b, c, first, second))
    proposal = np.log(a * c / (2 * np.pi * WIDEN**2)) - (first**2 + second**2) / 2
    loss = data.loss(ends[:, :1] + (ends[:, 1:] - ends[:, :1]) * done[shape])
    return ends, prior.levels(data, ends, at_once[shape]) - loss - proposal - levels.log_mass[shape]
