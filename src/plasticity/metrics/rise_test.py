"""The test that a rise is more than luck.

Its statistic is the likelihood ratio averaged over plausible rises, which is the most powerful
against them. Its threshold comes from flat agents simulated under the curve's own design, so
the rate of false rises holds for any number of games and rounds.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from plasticity.metrics.curve import Floats
from plasticity.metrics.hill import progress
from plasticity.metrics.likelihood import Likelihood, mean_score
from plasticity.metrics.posterior import lattice
from plasticity.metrics.prior import USUAL, rise_scale

SHAPES = 21
FLAT_AGENTS = 4000


@lru_cache(maxsize=8)
def _noise(checkpoints: int) -> NDArray[np.float32]:
    """In blocks too small for NumPy to hand to its threads, which would spin for longer."""
    half = np.random.default_rng(0).standard_normal((FLAT_AGENTS // 2, checkpoints), np.float32)
    return np.concatenate([half, -half]).reshape(-1, 100, checkpoints)


def _plausible_rises(cost: Floats) -> Floats:
    """The progress of curves that level off anywhere from the first round to just past the last."""
    when, steep = lattice(SHAPES).T[:, :, None]
    k = 2 * 20**steep
    needed = (1 - when) * np.log10(0.7 * cost[cost > 0].min()) + when * np.log10(1.3)
    return progress(cost, needed - np.log(9) / k, k)


def p_value(cost: Floats, data: Likelihood) -> float:
    """The share of flat agents that look at least this much like learners."""
    done = _plausible_rises(cost)
    mean = mean_score(data)
    root = np.sqrt(data.weight / data.spread(mean))
    contrasts = (done - (done @ data.weight / data.weight.sum())[:, None]) * root
    information = np.vecdot(contrasts, contrasts)
    rise, deviation = rise_scale(data) * np.array(USUAL)
    precision = information + deviation**-2

    slopes = (contrasts.T / np.sqrt(2 * precision)).astype(np.float32)
    offsets = (rise / deviation**2 / np.sqrt(2 * precision)).astype(np.float32)
    shares = (precision**-0.5).astype(np.float32)

    def statistic(errors: NDArray[np.float32]) -> NDArray[np.float32]:
        return np.asarray(np.exp((errors @ slopes + offsets).clip(0, 8) ** 2) @ shares)

    seen = statistic(((data.score - mean) * root).astype(np.float32))
    return float((statistic(_noise(len(cost))) >= seen).mean())
