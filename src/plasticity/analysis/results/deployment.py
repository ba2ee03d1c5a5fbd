"""What a game costs with each checkpoint, and when learning has paid for itself."""

import math
from functools import partial

import numpy as np
from scipy.special import stdtrit

from plasticity.analysis.checkpoint_summary import CheckpointSummary
from plasticity.analysis.history import LineageHistory
from plasticity.analysis.results.series import Series
from plasticity.metrics.curve import Floats
from plasticity.models.spend import Basis
from plasticity.store.records import Record

FALSE_SAVINGS = 0.01
"""The share of curves in which luck alone shows a saving at some checkpoint."""


class Deployment(Record):
    """What it costs to use a checkpoint, on the scored split."""

    checkpoint: int
    usd_per_episode: float
    payback_episodes: int | None
    """After so many, the saving over checkpoint 0 has paid for learning. None unless the saving
    is clear of noise."""


def deployment(series: Series, basis: Basis, *, got_worse: bool) -> list[Deployment]:
    """An agent that `got_worse` saves nothing: giving up sooner is cheap too."""
    price, squared_error, games = series.columns(partial(_price, basis=basis))
    learning, edited = series.columns(
        lambda history, summary: (
            summary.learning.usd(basis),
            summary.inventory != history.summaries[0].inventory,
        )
    )
    prices, paid = series.shares @ price, series.shares @ learning
    savings = (prices[0] - prices).round(12)
    noise = _noise(series.shares**2 @ squared_error, games.sum(axis=0))
    clear = edited.any(axis=0) & (savings > noise) & (not got_worse)
    return [
        Deployment(
            checkpoint=t,
            usd_per_episode=prices[t],
            payback_episodes=math.ceil(round(paid[t] / savings[t], 6)) if clear[t] else None,
        )
        for t in np.flatnonzero(np.isfinite(prices)).tolist()
    ]


def _price(
    history: LineageHistory, summary: CheckpointSummary, basis: Basis
) -> tuple[float, float, float]:
    """The mean cost of a scored game, its squared standard error, and the number of games."""
    split = history.info.scored_split
    if not summary.scored(split):
        return math.nan, math.nan, 0
    games, cost = len(summary.played[split]), summary.account_costs[split]
    mean = cost.used.usd(basis) / games
    spread = max(0, cost.squares.usd(basis) / games - mean**2)
    return mean, spread / (games - 1) if games > 1 else mean**2, games


def _noise(squared_error: Floats, games: Floats) -> Floats:
    """The largest saving over checkpoint 0 that luck would explain."""
    freedom = np.maximum(1, np.minimum(games, games[0]) - 1)
    chance = FALSE_SAVINGS / len(games)
    return np.asarray(-stdtrit(freedom, chance) * np.sqrt(squared_error + squared_error[0]))
