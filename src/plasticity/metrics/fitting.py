"""Everything that is measured on one curve."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from scipy.special import ndtri

from plasticity.metrics.best import Best, fit_best
from plasticity.metrics.clusters import design_effect
from plasticity.metrics.curve import Curve, divide
from plasticity.metrics.gains import end_score, start_score
from plasticity.metrics.hill import LEAST_RISE, Hills, saturation
from plasticity.metrics.likelihood import likelihood
from plasticity.metrics.paper import Paper, fit_papers

FEWEST_CHECKPOINTS = 3
FALSE_COLLAPSES = 0.02
BEFORE_COLLAPSE = 5


@dataclass(frozen=True)
class Measures:
    """The paper's other measures, from the ID games. Rates are in points per $1,000."""

    before: float
    after: float
    """The start and the end, as `start_score` and `end_score` give them."""
    average: float
    """Average plasticity at the last scored checkpoint."""
    peak: float
    """The largest average plasticity at any checkpoint."""
    slope: float
    """Of the straight line through the checkpoints up to saturation."""
    p_sat_95: float
    """The paper's P_sat with a threshold of 95%."""
    cost_50: float | None
    cost_90: float | None
    """The cost of 50% and of 90% of the paper's fitted rise. None with no rise."""
    by_checkpoint: tuple[float | None, ...]
    """Average plasticity. None at a checkpoint with no cost or no games."""


@dataclass(frozen=True, eq=False)
class Fit:
    curve: Curve = field(repr=False)
    best: Best
    paper: Paper
    measures: Measures
    late_collapse: bool
    """The last checkpoints score well below those before them, which P_sat does not show."""


def fit(curve: Curve, draws: int = 1000, threshold: float = 0.9) -> Fit:
    """Both estimates of P_sat. `draws` is the size of the paper's bootstrap, and may be 0."""
    return fit_many([curve], draws, threshold)[0]


def fit_many(curves: Iterable[Curve], draws: int = 1000, threshold: float = 0.9) -> list[Fit]:
    """The same as `fit` on each curve, and quicker."""
    curves = list(curves)
    for curve in curves:
        _check(curve, draws, threshold)
    fits = []
    for curve, paper in zip(curves, fit_papers(curves, draws, threshold), strict=True):
        best = fit_best(curve, threshold)
        fits.append(Fit(curve, best, paper, _measures(curve, paper), _collapsed(curve)))
    return fits


def _check(curve: Curve, draws: int, threshold: float) -> None:
    played = curve.games > 0
    if draws < 0:
        raise ValueError("draws must be 0 or more")
    if not 0 < threshold < 1:
        raise ValueError(f"the threshold must lie between 0 and 1, such as 0.9, not {threshold}")
    if played.sum() < FEWEST_CHECKPOINTS:
        raise ValueError(
            f"a fit needs at least {FEWEST_CHECKPOINTS} scored checkpoints, not {played.sum()}"
        )
    if not played[0]:
        raise ValueError("checkpoint 0 has no games, and every gain is measured from it")
    if not curve.cost[played].any():
        raise ValueError("every cost is 0, so there is no gain per dollar to measure")


def _measures(curve: Curve, paper: Paper) -> Measures:
    played, hill, rose = curve.games > 0, paper.parameters, paper.status != "no_rise"
    rates = 1000 * divide(curve.score - curve.score[0], curve.cost)
    known = rates[np.isfinite(rates)]
    first_paid = curve.cost[np.isfinite(rates)][0]
    early = played & (curve.cost <= max(first_paid, paper.saturation_cost or np.inf))
    cost, games = curve.cost[early], curve.games[early]
    apart = cost - np.average(cost, weights=games)
    return Measures(
        before=start_score(curve),
        after=end_score(curve),
        average=float(known[-1]),
        peak=float(known.max()),
        slope=float(1000 * (games * apart) @ curve.score[early] / (games @ apart**2)),
        p_sat_95=float(saturation(Hills.of(hill), curve.cost, 0.95).p_sat[0]) if rose else 0.0,
        cost_50=hill.cost_to(0.5) if rose else None,
        cost_90=hill.cost_to(0.9) if rose else None,
        by_checkpoint=tuple(None if np.isnan(rate) else rate for rate in rates.tolist()),
    )


def _collapsed(curve: Curve) -> bool:
    """Whether some tail of the curve lies clearly below the five checkpoints before it."""
    data = likelihood(curve.counted, curve.bounded)
    rank = (data.weight > 0).cumsum() - 1
    cuts = np.arange(2, rank[-1] + 1)[:, None]
    earlier = data.weight * ((rank >= np.maximum(1, cuts - BEFORE_COLLAPSE)) & (rank < cuts))
    tail = data.weight * (rank >= cuts)
    sizes = earlier.sum(axis=1), tail.sum(axis=1)
    contrasts = earlier / sizes[0][:, None] - tail / sizes[1][:, None]
    drops = contrasts @ data.score
    level = data.limit((earlier + tail) @ data.score / (sizes[0] + sizes[1]))
    z = drops / np.sqrt(data.spread(level) * (1 / sizes[0] + 1 / sizes[1]))
    worst = z.argmax()
    clear = -ndtri(FALSE_COLLAPSES / len(cuts)) * np.sqrt(design_effect(curve, contrasts[worst]))
    return bool(100 * drops[worst] >= LEAST_RISE and z[worst] > clear)
