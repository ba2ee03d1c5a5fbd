"""How far a checkpoint's score may lie from the truth. Scores here are fractions, not points."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit, logit

from plasticity.metrics.curve import COIN_VARIANCE, Floats, Tally

EDGE = 1e-9
PRIOR_GAMES = 2
"""A variance is estimated as if this many coin flips had been seen too."""


@dataclass(frozen=True, eq=False)
class Binomial:
    """Scores from 0 to 1. Partial credit varies less, and so counts as more games."""

    score: Floats
    weight: Floats
    """The effective number of games."""

    def level(self, free: Floats) -> Floats:
        """A score, from a parameter that may take any value."""
        return np.asarray(expit(free)).clip(EDGE, 1 - EDGE)

    def free(self, level: Floats) -> Floats:
        return np.asarray(logit(level.clip(0.005, 0.995)))

    def slope(self, level: Floats) -> Floats:
        """The derivative of `level`."""
        return level * (1 - level)

    def spread(self, expected: Floats) -> Floats:
        """The variance of a score of weight 1."""
        return expected * (1 - expected)

    def loss(self, expected: Floats) -> Floats:
        """Minus the log likelihood, summed over the last axis."""
        won = self.weight * self.score
        return -(dot(np.log(expected), won) + dot(np.log(1 - expected), self.weight - won))

    def simulate(self, expected: Floats, draws: int, rng: np.random.Generator) -> Self:
        games = np.maximum(1, self.weight.round()).astype(np.int64)
        return replace(self, score=rng.binomial(games, expected, (draws, len(games))) / games)

    def limit(self, level: Floats) -> Floats:
        return level.clip(EDGE, 1 - EDGE)


@dataclass(frozen=True, eq=False)
class Normal:
    """Scores with no bounds."""

    score: Floats
    weight: Floats
    """One over the squared standard error."""
    scale: float
    """The size of the scores, against which a prior is wide."""

    def level(self, free: Floats) -> Floats:
        return free * self.scale

    def free(self, level: Floats) -> Floats:
        return level / self.scale

    def slope(self, level: Floats) -> Floats:
        return np.full_like(level, self.scale)

    def spread(self, expected: Floats) -> Floats:
        return np.ones_like(expected)

    def loss(self, expected: Floats) -> Floats:
        return dot((self.score - expected) ** 2, self.weight) / 2

    def simulate(self, expected: Floats, draws: int, rng: np.random.Generator) -> Self:
        errors = np.where(self.weight > 0, self.weight, np.inf) ** -0.5
        return replace(self, score=rng.normal(expected, errors, (draws, len(errors))))

    def limit(self, level: Floats) -> Floats:
        return level


Likelihood = Binomial | Normal


def dot(a: Floats, b: Floats) -> Floats:
    """Along the last axis."""
    return np.asarray(a @ b if b.ndim == 1 else np.einsum("...t,...t->...", a, b))


def mean_score(data: Likelihood) -> Floats:
    """The best flat curve, with a last axis of length 1."""
    return data.limit(dot(data.score, data.weight)[..., None] / data.weight.sum())


def likelihood(tally: Tally, bounded: bool) -> Likelihood:
    tally = tally.effective
    score = np.nan_to_num(tally.score) / 100
    if bounded:
        return Binomial(score, tally.games / _dispersion(tally))
    return Normal(score, 1e4 * tally.games / _variances(tally), max(1, np.abs(score).max()))


def squared_errors(tally: Tally, bounded: bool) -> Floats:
    """Of each checkpoint's score, in points. Never 0, even where every game was lost."""
    data = likelihood(tally, bounded)
    shrunk = (data.score * data.weight + 1) / (data.weight + 2)
    return 1e4 * data.spread(shrunk) / np.where(data.weight > 0, data.weight, np.nan)


def freedom(tally: Tally) -> float:
    """The degrees of freedom behind the variance of unbounded points."""
    known = (tally.games > 1) & np.isfinite(tally.variance)
    return float((tally.games[known] - 1).sum() or np.count_nonzero(tally.games) - 1)


def _dispersion(tally: Tally) -> float:
    """The variance of a game, as a share of what wins and losses alone would give."""
    known = (tally.games > 1) & np.isfinite(tally.variance)
    binary = tally.total * (100 - tally.score)
    prior = PRIOR_GAMES * COIN_VARIANCE
    return float((tally.squares[known].sum() + prior) / (binary[known].sum() + prior))


def _variances(tally: Tally) -> Floats:
    """A game's variance at each checkpoint, pooled over those that score about the same.

    With skewed points, an unlucky checkpoint has both a low mean and a low variance. Weighing it
    by its own variance would pull the curve down, so its neighbours say where it stands.
    """
    played = tally.games > 0
    score, games = tally.score[played], tally.games[played]
    known = (tally.games > 1) & np.isfinite(tally.variance)
    least = 1e-6 * max(1, np.ptp(score) ** 2)
    if not known.any():
        jumps = np.diff(score) ** 2 / (1 / games[1:] + 1 / games[:-1])
        return np.full(len(played), max(least, jumps.sum() / max(1, len(jumps))))
    steps = np.arange(len(played))
    near = np.exp(-np.abs(steps[:, None] - steps[played])) * games + EDGE
    level = near @ score / near.sum(axis=1)
    width = max(np.ptp(level) / 4, EDGE)
    alike = np.exp(-(((level[:, None] - level[known]) / width) ** 2) / 2) + 0.01
    pooled = alike @ tally.squares[known] / (alike @ (tally.games[known] - 1))
    return np.asarray(np.maximum(least, pooled))
