"""The held-out games that would most narrow P_sat."""

import numpy as np
from numpy.typing import NDArray

from plasticity.metrics.best import Best
from plasticity.metrics.curve import Curve, Floats
from plasticity.metrics.hill import saturation
from plasticity.metrics.likelihood import likelihood

Counts = NDArray[np.int64]

TRIM, CUTS = 0.05, 6
PARTS = 12
"""A batch is placed in about so many parts."""
LATE_BONUS = 0.1
"""Checkpoints on a plateau tell the same of P_sat, and the last ones also tell the end score."""


def most_telling(
    curve: Curve, fit: Best, price: Floats, money: float, spare: Floats, fresh: bool, lineages: int
) -> Counts:
    """Games for each lineage by checkpoint, in pairs, for at most `money`.

    Over the curves that the fit leaves possible, a checkpoint's score goes up and down with P_sat
    more or less closely. Each part goes where its games would explain the most for their price,
    given the parts before it.
    """
    size = len(curve)
    data = likelihood(curve.counted, curve.bounded)
    scores = fit.hills.score_at(curve.cost) / 100
    worth = data.weight.sum() / curve.counted.games.sum() * lineages
    noise = data.spread(data.limit(scores)).mean(axis=0) / worth
    covariance = np.cov(np.column_stack([scores, _target(fit, curve.cost)]).T)
    bonus = 1 + LATE_BONUS * np.arange(size) / size
    counts = 2 * np.maximum(1, (money / PARTS / price / 2).astype(int))
    games = np.zeros(size, int)
    while True:
        room = np.minimum(
            spare - (games.sum() if fresh else games), (money - games @ price) / price
        )
        part = np.minimum(counts, room // 2 * 2)
        if not (part > 0).any():
            return games
        part = part.clip(0)
        variance = covariance.diagonal()[:size] + noise / part.clip(1)
        explained = (covariance[:size, size:] ** 2).sum(axis=1) / variance
        best = np.where(part > 0, bonus * explained / (price * part.clip(1)), -1).argmax()
        games[best] += int(part[best])
        covariance -= np.outer(covariance[best], covariance[best]) / variance[best]


def _target(fit: Best, cost: Floats) -> Floats:
    """Whether each curve's P_sat lies above some quantiles, weighted by their spacing in logs.

    The variances of these add up to about the absolute error. That of P_sat itself would be ruled
    by a few unlikely curves.
    """
    draws = saturation(fit.hills, cost, 0.9).p_sat
    usual = np.median(draws[draws > 0]) if (draws > 0).any() else 1.0
    logs = np.log(draws + usual / 10)
    edges = np.quantile(logs, np.linspace(TRIM, 1 - TRIM, CUTS + 1))
    widths = np.maximum(np.diff(edges), 1e-9)
    return np.asarray(((logs[:, None] - edges[:-1]) / widths).clip(0, 1) * np.sqrt(widths))
