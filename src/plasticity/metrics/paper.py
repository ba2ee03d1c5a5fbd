"""The paper's estimator: the penalised best fit, a test of its rise, and a bootstrap."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri

from plasticity.metrics.curve import Curve, Floats
from plasticity.metrics.descent import Problem, best_fits
from plasticity.metrics.estimate import Interval, middle
from plasticity.metrics.hill import STATUSES, Hill, Hills, Status, saturation
from plasticity.metrics.likelihood import Binomial, likelihood, mean_score

BATCH_SCORES = 5000
"""Fitted side by side. Fewer are slower, and each needs about 10 kB."""
SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Paper:
    p_sat: float
    status: Status
    interval: Interval | None
    """None without a bootstrap."""
    parameters: Hill
    saturation_cost: float | None
    """The cost that P_sat divides by. None with no rise."""
    likelihood_ratio: float
    """Twice the log likelihood gained over a flat curve."""


def fit_papers(curves: Sequence[Curve], draws: int = 0, threshold: float = 0.9) -> list[Paper]:
    problems = [_problem(curve) for curve in curves]
    alike = defaultdict(list)
    for n, curve in enumerate(curves):
        # An unbounded curve has a scale of its own, and is fitted alone.
        alike[len(curve), None if curve.bounded else n].append(n)
    hills: dict[int, Hill] = {}
    for group in alike.values():
        size = _batch(curves[group[0]].cost)
        for start in range(0, len(group), size):
            batch = group[start : start + size]
            found = best_fits([problems[n] for n in batch])
            hills.update((n, found.one(row)) for row, n in enumerate(batch))
    return [_result(problem, hills[n], draws, threshold) for n, problem in enumerate(problems)]


def _batch(cost: Floats) -> int:
    return -(-BATCH_SCORES // len(cost))


def _problem(curve: Curve) -> Problem:
    data = likelihood(curve.held_out, curve.bounded)
    return Problem(curve.cost, Binomial(data.score, curve.games) if curve.bounded else data)


def _result(problem: Problem, hill: Hill, draws: int, threshold: float) -> Paper:
    hills = Hills.of(hill)
    ratio = float(_likelihood_ratio(problem, hills)[0])
    stop = saturation(hills, problem.cost, threshold)
    rose = ratio > chdtri(3, SIGNIFICANCE) and stop.status[0] > 0
    return Paper(
        p_sat=float(stop.p_sat[0]) if rose else 0.0,
        status=STATUSES[stop.status[0]] if rose else "no_rise",
        interval=_bootstrap(problem, hill, draws, threshold) if draws else None,
        parameters=hill,
        saturation_cost=float(stop.cost[0]) if rose else None,
        likelihood_ratio=ratio,
    )


def _likelihood_ratio(problem: Problem, hills: Hills) -> Floats:
    cost, data = problem.cost, problem.data
    flat = mean_score(data).repeat(len(cost), axis=-1)
    return 2 * (data.loss(flat) - data.loss(hills.score_at(cost) / 100))


def _bootstrap(problem: Problem, hill: Hill, draws: int, threshold: float) -> Interval:
    cost, rng = problem.cost, np.random.default_rng(0)
    expected = hill.score_at(cost) / 100
    values, size = [], _batch(cost)
    for done in range(0, draws, size):
        again = Problem(cost, problem.data.simulate(expected, min(size, draws - done), rng))
        hills = best_fits([again])
        supported = _likelihood_ratio(again, hills) > chdtri(3, SIGNIFICANCE)
        values.append(np.where(supported, saturation(hills, cost, threshold).p_sat, 0.0))
    return middle(np.concatenate(values))
