"""What `best` believes before any game. Costs are shares of the final cost, and scores fractions.

Agents learn in two ways. Some find the one note or tool that a task needs in their first round,
and mostly leap. The others take any time, and mostly gain what the paper's models did.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaln, ndtr

from plasticity.metrics.curve import Floats
from plasticity.metrics.hill import Hills
from plasticity.metrics.likelihood import Likelihood, Normal

Mask = NDArray[np.bool_]

AT_ONCE = 0.22
"""The share of learners that are done in their first round."""
EARLIEST, LATEST = 0.3, 4.0
"""Most curves reach 90% of their rise between these multiples of the first and final cost."""
LONG_RUN = 40
"""In first rounds. The prior reaches this far however short the run, since stopping early does
not make an agent any faster."""
SHALLOW = 1.5
STEEPNESS = {0.0: 0.5, 0.02: SHALLOW, 0.85: 20.0, 1.0: 400.0}
"""Quantiles of k. Some lie past the paper's bound: one good tool can make a plain step."""

USUAL, LEAP, ANY = (0.31, 0.12), (0.75, 0.17), (0.2, 0.45)
"""The rise, u - s0, is a mixture of normals with these means and deviations."""
SHARES_AT_ONCE, SHARES_LATER = (0.22, 0.68, 0.1), (0.71, 0.04, 0.25)
FLAT = 0.38
"""With the falls that the mixture allows, this makes even odds of a rise."""
DOUBT = 4
"""How far off the odds of a fast or a slow learner may be."""


def shapes(first_cost: float, points: Floats) -> tuple[Floats, Floats]:
    """The m and k of points in the unit square, over which the prior is even."""
    before = 1 - np.minimum(1, points[:, 0] / AT_ONCE)
    after = np.maximum(0, points[:, 0] - AT_ONCE) / (1 - AT_ONCE)
    k = np.exp(np.interp(points[:, 1], list(STEEPNESS), np.log(list(STEEPNESS.values()))))
    # These are logs of the cost of 90% of the rise. A tenth of it, at least, is within the run:
    # no data could rule out a step that comes after the end.
    first, furthest = np.log10(first_cost), np.minimum(3, 2 * np.log(9) / k)
    late = np.minimum(np.log10(max(LATEST, LONG_RUN * first_cost)), furthest)
    tail = (furthest - late) * np.maximum(0, 10 * after - 9) ** 2
    needed = first + np.log10(EARLIEST) * before + (late - first) * after + tail
    return needed - np.log(9) / k, k


def done_at_once(points: Floats) -> Mask:
    return points[:, 0] < AT_ONCE


def rise_scale(data: Likelihood) -> float:
    """Points with no ceiling may rise by many hundreds."""
    return data.scale if isinstance(data, Normal) else 1.0


def levels(data: Likelihood, ends: Floats, at_once: Mask) -> Floats:
    """The log density of each row's start and top, as free parameters."""
    start, top = ends.T
    # The start has Jeffreys' prior, or an even one where there are no bounds.
    of_start = 1.0 if isinstance(data, Normal) else np.sqrt(data.slope(start))
    return np.asarray(np.log(of_start * _rise(data, start, top, at_once) * data.slope(top)))


def flat_evidence(data: Likelihood) -> float:
    """The log likelihood of a flat curve, averaged over the prior of its level."""
    total, won = data.weight.sum(), data.weight @ data.score
    if isinstance(data, Normal):
        return float(np.log(2 * np.pi / total) / 2 - np.log(data.scale) - data.loss(won / total))
    return float(betaln(won + 0.5, total - won + 0.5))


def other_priors(data: Likelihood, hills: Hills, at_once: Mask) -> Floats:
    """Weights that turn draws into those of two other priors, a row for each.

    Neither expects the usual rise. One leans to fast and large rises, the other to slow ones.
    """
    start, top = hills.s0, hills.u
    if isinstance(data, Normal):
        free = _normal(data, start, top, *ANY)
    else:
        free = 1 / np.sqrt(top * (1 - top) + 0.01)
    free /= _rise(data, start, top, at_once)
    large = np.exp(2.5 * np.clip((top - start) / rise_scale(data), -1, 1))
    fast = np.where(at_once, DOUBT, 1.0) * large
    # The shallowest curves jump at once and then creep, which is not what slow means here.
    jumps = at_once | (hills.k < SHALLOW)
    unfinished = hills.progress(np.ones(1))[:, 0] < 0.9
    slow = np.select([jumps, unfinished], [1 / DOUBT, DOUBT], 1.0)
    return np.asarray(free * np.array([fast, slow]))


def _rise(data: Likelihood, start: Floats, top: Floats, at_once: Mask) -> Floats:
    density = np.full(len(start), 1e-300)
    for kind, early, late in zip((USUAL, LEAP, ANY), SHARES_AT_ONCE, SHARES_LATER, strict=True):
        density += np.where(at_once, early, late) * _normal(data, start, top, *kind)
    return density


def _normal(data: Likelihood, start: Floats, top: Floats, mean: float, deviation: float) -> Floats:
    """The density of a rise, cut to the room that the start leaves."""
    scale = rise_scale(data)
    z = ((top - start) / scale - mean) / deviation
    density = np.exp(-z * z / 2) / (deviation * scale * np.sqrt(2 * np.pi))
    if isinstance(data, Normal):
        return np.asarray(density)
    room = ndtr((1 - start - mean) / deviation) - ndtr(-(start + mean) / deviation)
    return np.asarray(density / room)
