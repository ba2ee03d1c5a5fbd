"""An agent's curve, with what only a run can tell: transfer, forfeits and deployment cost."""

import math

import numpy as np

from plasticity import metrics
from plasticity.analysis.checkpoint_summary import CheckpointSummary
from plasticity.analysis.history import LineageHistory
from plasticity.analysis.pricing import Basis
from plasticity.analysis.results.fits import (
    FitOptions,
    FitResult,
    add_fit,
    attempt,
    band_of,
    describe_curve,
    final_mean,
)
from plasticity.analysis.results.lineages import split_result
from plasticity.analysis.results.series import Series
from plasticity.store.records import Record

NOTABLE_FORFEIT_SHARE = 0.25


class Transfer(Record):
    id_gain: metrics.Estimate | None = None
    ood_gain: metrics.Estimate | None = None
    train_minus_id: float | None = None
    """Over the last five checkpoints."""


class Deployment(Record):
    """What it costs to use a checkpoint, on the scored split."""

    checkpoint: int
    usd_per_episode: float
    payback_episodes: int | None
    """After so many, the saving over checkpoint 0 has paid for learning. None with no saving."""


class CurveResult(FitResult):
    agent: str
    task: str | None
    """None for the combined curve."""
    weights: dict[str, float]
    """Of each task in the curve."""
    scale: str
    lineages: int
    nominal: bool
    """The agent is a reference program, whose dollars nobody paid."""
    transfer: Transfer = Transfer()
    forfeit_gain: float | None = None
    """The points of the gain that come merely from forfeiting fewer games."""
    forfeit_share: float | None = None
    """That, as a fraction of the gain. None without a clear gain."""
    deployment: list[Deployment] = []


def curve_result(series: Series, name: str, basis: Basis, options: FitOptions) -> CurveResult:
    tasks = list(series.by_task)
    result = CurveResult(
        name=name,
        agent=series.agent,
        task=tasks[0] if len(tasks) == 1 else None,
        weights=dict(zip(tasks, series.weights.tolist(), strict=True)),
        scale=series.infos[0].scale,
        lineages=max(map(len, series.begun)),
        nominal=series.nominal,
    )
    if not series.length:
        result.flag("not_fitted", _why_unscored(series))
        return result
    curve, held_out = series.curve(basis, training=True), series.curve(basis)
    describe_curve(result, curve, held_out, options)
    try:
        fit = metrics.fit(curve, options.draws, options.threshold)
    except ValueError as error:
        if len(curve) > 1 and not curve.cost.any():
            result.best.status = result.paper.status = "no_cost"
            result.flag("not_fitted", "learning cost nothing; use --by tokens, or give --prices")
        else:
            result.flag("not_fitted", str(error))
    else:
        add_fit(result, fit)
        result.band = band_of(fit)
    result.transfer = _transfer(series, basis, held_out, result.gain)
    result.deployment = _deployment(series, basis)
    _add_forfeits(result, series, held_out)
    if any(not history.finished or history.reach > series.length for history in series.histories):
        message = f"the curve ends at checkpoint {series.length - 1}, the last that all its "
        result.flag(
            "unfinished", message + "lineages have scored; partly played splits are left out"
        )
    return result


def _why_unscored(series: Series) -> str:
    info = series.infos[0]
    if info.limits.games.get(info.scored_split):
        return "no checkpoint has all its games yet"
    return f"the study has no {info.scored_split} games, on which the curve is scored"


def _transfer(
    series: Series, basis: Basis, held_out: metrics.Curve, gain: metrics.Estimate | None
) -> Transfer:
    if any(info.scored_split != "id" for info in series.infos):
        return Transfer()
    return Transfer(
        id_gain=gain,
        ood_gain=attempt(lambda: metrics.final_gain(series.curve(basis, "ood"))),
        train_minus_id=final_mean(series.curve(basis, "train").score - held_out.score),
    )


def _deployment(series: Series, basis: Basis) -> list[Deployment]:
    def price(history: LineageHistory, summary: CheckpointSummary) -> float | None:
        split = history.info.scored_split
        if not summary.scored(split):
            return None
        return split_result(summary, split, basis).usd_per_episode

    prices = series.mean(price)
    learning = series.mean(lambda _, summary: summary.learning.usd(basis))
    savings = (prices[0] - prices).round(12)
    return [
        Deployment(
            checkpoint=t,
            usd_per_episode=prices[t],
            payback_episodes=(
                math.ceil(round(learning[t] / savings[t], 6)) if savings[t] > 0 else None
            ),
        )
        for t in np.flatnonzero(np.isfinite(prices)).tolist()
    ]


def _add_forfeits(result: CurveResult, series: Series, held_out: metrics.Curve) -> None:
    def share(history: LineageHistory, summary: CheckpointSummary) -> float:
        games = summary.played[history.info.scored_split]
        return games.forfeits / max(1, len(games))

    # Where a cut game keeps its points, finishing more games is no gain in itself.
    if not series.bounded:
        return
    forfeits = series.mean(share).clip(0, 1) * held_out.games
    if (lost := forfeits.sum() / held_out.games.sum()) >= NOTABLE_FORFEIT_SHARE:
        result.flag("forfeits", f"{lost:.0%} of the scored games were forfeited, and count as 0")
    if not result.gain:
        return
    result.forfeit_gain = metrics.forfeit_gain(held_out, forfeits)
    if result.gain.sign > 0:
        result.forfeit_share = min(1, max(0, result.forfeit_gain / result.gain.value))
        if result.forfeit_share >= NOTABLE_FORFEIT_SHARE:
            result.flag(
                "forfeits", f"{result.forfeit_share:.0%} of the gain is merely fewer forfeits"
            )
