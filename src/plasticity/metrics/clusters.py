"""Games that are not independent: replays of one opening, and games of one lineage."""

import numpy as np

from plasticity.metrics.curve import Curve, Floats, Indices, Openings, Residuals
from plasticity.metrics.estimate import normals, resample, student_doubt

LEAST_EFFECT = 0.5
"""Pairing by opening is trusted to halve a variance, and no more."""


def design_effect(curve: Curve, contrast: Floats) -> float:
    """By how much repeated openings multiply the variance of a weighted sum of the scores."""
    if (games := curve.residuals) is None:
        return 1.0
    return replay_effect(games.opening, contrast[games.checkpoint] * games.error)


def replay_effect(openings: Openings, errors: Floats) -> float:
    """The variance of a sum of games' errors, over what it would be with no opening repeated.

    An opening on both sides of a difference cancels, and one replayed on one side adds up.
    """
    opening = _numbered(openings)
    repeated = np.bincount(opening) > 1
    if not repeated.any() or not errors.any():
        return 1.0
    squares = np.bincount(opening, errors) ** 2
    doubt = student_doubt(max(2, repeated.sum() - 1))
    clustered = squares[~repeated].sum() + doubt * squares[repeated].sum()
    return max(LEAST_EFFECT if repeated.sum() >= 8 else 1.0, float(clustered / (errors @ errors)))


def shared_luck(a: Residuals, on_a: Floats, b: Residuals, on_b: Floats) -> float:
    """The correlation, through shared openings, of weighted sums of two curves' scores."""
    opening = _numbered(np.concatenate([a.opening, b.opening]))
    first = np.bincount(opening[: len(a.error)], on_a[a.checkpoint] * a.error, opening.max() + 1)
    second = np.bincount(opening[len(a.error) :], on_b[b.checkpoint] * b.error, opening.max() + 1)
    size = np.sqrt((first @ first) * (second @ second))
    return float(np.clip(first @ second / size, -1, 1)) if size else 0.0


def lineage_luck(means: Floats, variances: Floats, typical: float, count: int) -> Floats:
    """Draws of how far the mean of these lineages lies from the mean of all possible ones.

    Two or three lineages say little about their own spread, so it has a half-Cauchy prior with
    the median `typical`.
    """
    spread = typical * np.tan(np.pi / 2 * (np.arange(400) + 0.5) / 400)
    weight = 1 / (variances + spread[:, None] ** 2)
    centre = weight @ means / weight.sum(axis=1)
    misfit = np.vecdot(weight, (means - centre[:, None]) ** 2)
    log_weight = (np.log(weight).sum(axis=1) - np.log(weight.sum(axis=1)) - misfit) / 2
    spreads = np.random.default_rng(0).permutation(spread[resample(log_weight, count)])
    return np.asarray(spreads * normals(count, 2) / np.sqrt(len(means)))


def _numbered(openings: Openings) -> Indices:
    """A number for each opening. A game with no name for its opening has one to itself."""
    names, number = np.unique(openings, return_inverse=True)
    return np.where(openings == 0, len(names) + np.arange(len(openings)), number)
