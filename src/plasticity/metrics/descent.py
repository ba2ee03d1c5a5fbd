"""The paper's penalised best fit, for many sets of scores at once.

A row of parameters holds the two levels as free parameters, then m and k. A library's solver
takes one row at a time, which is hundreds of times too slow for a bootstrap.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from plasticity.metrics.curve import Floats, Indices
from plasticity.metrics.hill import Hills, log_cost, progress, progress_by_log
from plasticity.metrics.likelihood import Likelihood, dot, mean_score

PENALTY = 1 / 18
STEEPNESS = (0.2, 20.0)
DECADES = 2
STARTS = np.array([0.6, 2.0, 5.0, 10.0, 20.0])
"""One search starts from the best midpoint at each of these values of k."""


@dataclass(frozen=True, eq=False)
class Problem:
    """Costs, and one or more rows of scores to fit against them."""

    cost: Floats
    data: Likelihood


@dataclass(frozen=True, eq=False)
class _Rows:
    """Searches that run side by side, each with its own costs, scores and weights."""

    logs: Floats
    """Of the costs."""
    data: Likelihood

    def __getitem__(self, rows: Indices) -> "_Rows":
        data = replace(self.data, score=self.data.score[rows], weight=self.data.weight[rows])
        return _Rows(self.logs[rows], data)


def best_fits(problems: Sequence[Problem]) -> Hills:
    """A curve for each row of scores. The problems share a length and a kind of score."""
    columns = [
        np.broadcast_arrays(log_cost(p.cost), np.atleast_2d(p.data.score), p.data.weight)
        for p in problems
    ]
    logs, score, weight = np.concatenate(columns, axis=1).repeat(len(STARTS), axis=1)
    rows = _Rows(logs, replace(problems[0].data, score=score, weight=weight))
    found = _descend(rows, np.concatenate([_starts(p.cost, p.data) for p in problems]))
    best = _objective(rows, found).reshape(-1, len(STARTS)).argmin(axis=1)
    start, top, m, k = found[np.arange(len(best)) * len(STARTS) + best].T
    return Hills(rows.data.level(start), rows.data.level(top), m, k)


def _objective(rows: _Rows, theta: Floats) -> Floats:
    ends = rows.data.level(theta[:, :2])
    done = progress_by_log(rows.logs, theta[:, 2:3], theta[:, 3:])
    expected = ends[:, :1] + (ends[:, 1:] - ends[:, :1]) * done
    return rows.data.loss(expected) + PENALTY * dot(theta[:, :2], theta[:, :2])


def _starts(cost: Floats, data: Likelihood) -> Floats:
    """At a given m and k the curve is linear in its levels, so least squares finds them."""
    data = replace(data, score=np.atleast_2d(data.score)[:, None, None])
    logs = np.log10(cost[cost > 0])
    inside = np.interp(np.linspace(0, len(logs) - 1, 39), np.arange(len(logs)), logs)
    m = np.concatenate([logs[0] - [1, 0.3, 0.1], inside, logs[-1] + [0.05, 0.15, 0.4, 1]])
    done = progress(cost, m[:, None], STARTS[:, None, None])
    centre = done @ data.weight / data.weight.sum()
    apart = done - centre[..., None]
    mean = mean_score(data)[..., 0]
    # The ridge stands in for the penalty, where no checkpoint has seen much of the rise.
    rise = dot(apart * data.weight, data.score) / (apart**2 @ data.weight + 0.3)
    free = data.free(np.stack([mean - rise * centre, mean + rise * (1 - centre)], axis=-1))
    ends = data.level(free)
    loss = data.loss(ends[..., :1] + (ends[..., 1:] - ends[..., :1]) * done)
    best = (loss + PENALTY * dot(free, free)).argmin(axis=-1)
    levels = np.take_along_axis(free, best[..., None, None], axis=2)[:, :, 0]
    return np.dstack([levels, m[best], np.broadcast_to(STARTS, best.shape)]).reshape(-1, 4)


def _descend(rows: _Rows, theta: Floats) -> Floats:
    """Levenberg-Marquardt steps within the bounds, until each row stops improving."""
    low, high = np.full_like(theta, -np.inf), np.full_like(theta, np.inf)
    low[:, 2] = rows.logs.min(axis=1, where=np.isfinite(rows.logs), initial=np.inf) - DECADES
    high[:, 2] = rows.logs[:, -1] + DECADES
    low[:, 3], high[:, 3] = STEEPNESS
    value, damping = _objective(rows, theta), np.full(len(theta), 0.01)
    live = np.arange(len(theta))
    for _ in range(100):
        part, here = rows[live], theta[live]
        gradient, curvature = _derivatives(part, here)
        free = np.where(gradient > 0, here > low[live], here < high[live])
        curvature *= free[:, None] & free[:, :, None]
        diagonal = np.einsum("bii->bi", curvature)
        diagonal += damping[live, None] * (diagonal + 1e-3)
        step = np.linalg.solve(curvature, (gradient * free)[..., None])[..., 0].astype(float)
        trial = (here - step).clip(low[live], high[live])
        gained = value[live] - _objective(part, trial)
        better = gained > 0
        theta[live[better]] = trial[better]
        value[live[better]] -= gained[better]
        # Far less than the promised gain means that the step was too long.
        change = np.where(gained > np.abs(dot(step, gradient)) / 8, 0.25, 6)
        damping[live] = np.maximum(1e-7, damping[live] * change)
        live = live[np.abs(gained) > 1e-8]
        if not live.size:
            break
    return theta


def _derivatives(rows: _Rows, theta: Floats) -> tuple[Floats, Floats]:
    """The objective's gradient, and its expected second derivatives."""
    data = rows.data
    ends, m, k = data.level(theta[:, :2]), theta[:, 2:3], theta[:, 3:]
    slopes, rise = data.slope(ends), ends[:, 1:] - ends[:, :1]
    done = progress_by_log(rows.logs, m, k)
    bend = rise * done * (1 - done)
    logs = np.where(np.isfinite(rows.logs), rows.logs, 0)
    columns = [slopes[:, :1] * (1 - done), slopes[:, 1:] * done, -k * bend, (logs - m) * bend]
    jacobian = np.stack(columns, axis=1)
    expected = ends[:, :1] + rise * done
    weighted = jacobian * (data.weight / data.spread(expected))[:, None]
    penalty = np.array([2 * PENALTY, 2 * PENALTY, 0, 0])
    gradient = dot(weighted, (expected - data.score)[:, None]) + penalty * theta
    return gradient, weighted @ jacobian.transpose(0, 2, 1) + np.diag(penalty)
