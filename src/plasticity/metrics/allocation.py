"""The rounds and held-out games that would most narrow P_sat.

Over the curves that a fit leaves possible, each checkpoint's score goes up and down with P_sat
more or less closely. Games are worth what they would explain of it, as in a linear regression.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from plasticity.metrics.curve import Curve, Floats
from plasticity.metrics.hill import Hills, saturation
from plasticity.metrics.likelihood import likelihood

Counts = NDArray[np.int64]

PARTS = 8
"""A sum of money is placed in about so many parts."""
TRIM, CUTS = 0.05, 6
LATE_BONUS = 0.1
"""Checkpoints on a plateau tell the same of P_sat, and the last ones also tell the end score."""


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """How unsure each checkpoint's score is, and P_sat with them."""

    covariance: Floats
    """Of the checkpoints' scores, and then of the columns of `_target`."""
    noise: Floats
    """At each checkpoint, the variance of the mean of one game in each lineage."""

    @classmethod
    def of(cls, curve: Curve, hills: Hills, cost: Floats) -> "Uncertainty":
        """`cost` may go on past the curve, to checkpoints that do not exist yet."""
        data = likelihood(curve.counted, curve.bounded)
        scores = hills.score_at(cost) / 100
        worth = data.weight.sum() / curve.counted.games.sum() * max(1, len(curve.lineages))
        noise = data.spread(data.limit(scores)).mean(axis=0) / worth
        columns = np.column_stack([scores, _target(hills, cost)])
        # In blocks too small for NumPy to hand to its threads, which would spin for longer.
        blocks = (columns - columns.mean(axis=0)).reshape(-1, 50, columns.shape[1])
        return cls((blocks.mT @ blocks).sum(axis=0) / (len(columns) - 1), noise)

    @property
    def error(self) -> float:
        return float(self.covariance.diagonal()[len(self.noise) :].sum())

    def after(self, t: int, games: float) -> Self:
        row = self.covariance[t]
        explained = np.outer(row, row / (row[t] + self.noise[t] / games))
        return replace(self, covariance=self.covariance - explained)

    def spend(self, money: float, price: Floats, spare: Floats, fresh: bool) -> tuple[Counts, Self]:
        """Games by checkpoint, in pairs. Each part goes where it explains most for its price."""
        uncertainty, size, targets = self, len(price), slice(len(self.noise), None)
        bonus = 1 + LATE_BONUS * np.arange(size) / size
        parts = 2 * np.ceil(money / PARTS / price / 2)
        games = np.zeros(size, int)
        while True:
            undealt = spare - (games.sum() if fresh else games)
            part = np.minimum(parts, np.minimum(undealt, (money - games @ price) / price) // 2 * 2)
            if not (open_ := part > 0).any():
                return games, uncertainty
            part[~open_] = 1
            variance = uncertainty.covariance.diagonal()[:size] + self.noise[:size] / part
            explained = (uncertainty.covariance[:size, targets] ** 2).sum(axis=1) / variance
            best = int(np.where(open_, bonus * explained / (price * part), -1).argmax())
            games[best] += int(part[best])
            uncertainty = uncertainty.after(best, part[best])


def _target(hills: Hills, cost: Floats) -> Floats:
    """The logarithm of P_sat, cut into slices whose variances add up to about its absolute error.

    Its own variance would be ruled by a few unlikely curves.
    """
    draws = saturation(hills, cost, 0.9).p_sat
    usual = np.median(draws[draws > 0]) if (draws > 0).any() else 1.0
    logs = np.log(draws + usual / 10)
    edges = np.quantile(logs, np.linspace(TRIM, 1 - TRIM, CUTS + 1))
    widths = np.maximum(np.diff(edges), 1e-9)
    return np.asarray(((logs[:, None] - edges[:-1]) / widths).clip(0, 1) * np.sqrt(widths))
