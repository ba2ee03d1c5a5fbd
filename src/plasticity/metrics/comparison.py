"""Differences between two agents, paired on the games that they share."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, stdtrit

from plasticity.metrics.clusters import shared_luck
from plasticity.metrics.curve import Floats, numbers
from plasticity.metrics.estimate import TAIL, Estimate, Interval, middle, normals
from plasticity.metrics.fitting import Fit

DRAWS = 8000


@dataclass(frozen=True)
class Comparison:
    difference: Estimate
    """A's best P_sat less B's. Its `sign` is the verdict."""
    p_greater: float
    """The probability that A's P_sat is the greater, with a tie as a half."""
    correlation: float
    """Of the two estimates' errors, through shared games."""


def paired_difference(
    a: ArrayLike, b: ArrayLike, clusters: Sequence[Hashable] | None = None
) -> Estimate:
    """The mean of a - b, in points, over pairs of games. A cluster's pairs count as one unit."""
    first = numbers("a", a)
    second = numbers("b", b, len(first))
    gaps = first - second
    if not np.isfinite(gaps).all():
        raise ValueError("scores must be finite numbers")
    labels = range(len(gaps)) if clusters is None else clusters
    if len(labels) != len(gaps):
        raise ValueError(f"there are {len(labels)} cluster labels for {len(gaps)} pairs")
    index = {label: n for n, label in enumerate(dict.fromkeys(labels))}
    mean, units = float(gaps.mean()), len(index)
    errors = np.bincount([index[label] for label in labels], gaps - mean) / len(gaps)
    # A few equal differences do not show that all are equal: allow for one unit that is not.
    squares = max(float(errors @ errors), (100 / units) ** 2)
    freedom = max(1, units - 1)
    reach = float(-float(stdtrit(freedom, TAIL)) * np.sqrt(squares * units / freedom))
    limit = 100.0 if np.abs(np.concatenate([first, second]) - 50).max() <= 50 else np.inf
    return Estimate(mean, Interval(max(-limit, mean - reach), min(limit, mean + reach)))


def compare(a: Fit, b: Fit) -> Comparison:
    """Is A more plastic than B? Curves built from games are paired on their shared openings."""
    if a.curve.bounded != b.curve.bounded:
        raise ValueError("scores from 0 to 100 cannot be compared with unbounded points")
    correlation = _correlation(a, b)
    luck = normals(DRAWS, 0)
    other = correlation * luck + np.sqrt(1 - correlation**2) * normals(DRAWS, 1)
    gaps = _quantiles(a.best.draws, ndtr(luck)) - _quantiles(b.best.draws, ndtr(other))
    value = a.best.p_sat - b.best.p_sat
    low, high = middle(gaps)
    return Comparison(
        difference=Estimate(value, Interval(min(low, value), max(high, value))),
        p_greater=float((np.sign(gaps).mean() + 1) / 2),
        correlation=correlation,
    )


def _quantiles(draws: Floats, shares: Floats) -> Floats:
    """`np.quantile` is slow when it is asked for thousands."""
    return np.interp(shares, np.linspace(0, 1, len(draws)), np.sort(draws))


def _correlation(a: Fit, b: Fit) -> float:
    if a.curve.residuals is None or b.curve.residuals is None:
        return 0.0
    shared = shared_luck(a.curve.residuals, a.best.contrast, b.curve.residuals, b.best.contrast)
    return float(shared * np.sqrt(a.best.game_share * b.best.game_share))
