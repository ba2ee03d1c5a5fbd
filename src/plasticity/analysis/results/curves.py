"""An agent's curve, with what only a run can tell: transfer, forfeits and deployment cost."""

import numpy as np

from plasticity import metrics
from plasticity.analysis.results.deployment import Deployment, deployment
from plasticity.analysis.results.fits import (
    FitOptions,
    FitResult,
    add_fit,
    attempt,
    band_of,
    describe_curve,
)
from plasticity.analysis.results.flags import Flag
from plasticity.analysis.results.ideal import Ideal, ideal_curve
from plasticity.analysis.results.series import Series
from plasticity.metrics.gains import end_weights
from plasticity.models.spend import Basis
from plasticity.store.records import Record
from plasticity.store.run import plays_itself

NOTABLE_FORFEIT_SHARE = 0.25

RoundSizes = frozenset[tuple[str, int]]


class Transfer(Record):
    id_gain: metrics.Estimate | None = None
    ood_gain: metrics.Estimate | None = None
    train_minus_id: float | None = None
    """At the end, over checkpoints that played both."""


class CurveResult(FitResult):
    agent: str
    task: str | None
    """None for the combined curve."""
    weights: dict[str, float]
    """Of each task in the curve."""
    round_sizes: dict[str, int] = {}
    """By task, the training games of a round. P_sat compares only where these are equal."""
    scale: str
    graded_by: dict[str, str] = {}
    """By task, the model that graded its games, where one did."""
    lineages: int
    nominal: bool
    """The agent is a reference program, whose dollars nobody paid."""
    transfer: Transfer = Transfer()
    forfeit_gain: float | None = None
    """The points of the gain that come merely from forfeiting fewer games."""
    forfeit_share: float | None = None
    """That, as a fraction of the gain. None without a clear gain."""
    deployment: list[Deployment] = []
    ideal: Ideal | None = None
    """Of one task that knows the truth."""
    file: str | None = None
    """The name of the CSV that it came from. It then has no task, weights or lineages."""

    @property
    def league(self) -> RoundSizes:
        """Equal for curves whose P_sat can be compared."""
        return frozenset(self.round_sizes.items())


def _named(series: Series, name: str) -> CurveResult:
    tasks = list(series.by_task)
    return CurveResult(
        name=name,
        agent=series.agent,
        task=tasks[0] if len(tasks) == 1 else None,
        weights=dict(zip(tasks, series.weights.tolist(), strict=True)),
        round_sizes=series.round_sizes,
        scale=series.infos[0].scale,
        graded_by={
            task: info.graded_by
            for task, info in zip(tasks, series.infos, strict=True)
            if info.graded_by
        },
        lineages=max(map(len, series.begun)),
        nominal=series.nominal,
    )


def curve_result(series: Series, name: str, basis: Basis, options: FitOptions) -> CurveResult:
    result = _named(series, name)
    result.ideal = ideal_curve(series.histories) if result.task else None
    if not series.length:
        result.flag("not_fitted", _why_unscored(series))
        _add_schedule(result, series)
        return result
    curve = series.curve(basis)
    describe_curve(result, curve, options, series.infos[0].name)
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
    result.transfer = _transfer(series, basis, curve, result.gain)
    got_worse = bool(result.gain and result.gain.sign < 0)
    result.deployment = deployment(series, basis, got_worse=got_worse)
    _add_forfeits(result, series, curve)
    _add_schedule(result, series)
    if result.task and any(map(plays_itself, series.infos)):
        result.flag("self_play", "it trained by self-play; held-out games were against the engine")
    if not series.finished:
        result.flag("unfinished", _where_it_ends(series))
    return result


def caveats(series: Series, curve: metrics.Curve, fit: metrics.Fit | None) -> list[Flag]:
    """What `curve_result` says of the scores themselves, for a reader that has fitted them."""
    result = _named(series, series.agent)
    describe_curve(result, curve, FitOptions(), series.infos[0].name)
    if fit:
        add_fit(result, fit)
    _add_forfeits(result, series, curve)
    return result.flags


def _where_it_ends(series: Series) -> str:
    if len(set(series.lengths)) > 1:
        ends = f"its tasks end at checkpoints {min(series.lengths) - 1} to {series.length - 1}"
    else:
        ends = f"the curve ends at checkpoint {series.length - 1}"
    return f"{ends}, the last that all its lineages have scored; partly played splits are left out"


def _add_schedule(result: CurveResult, series: Series) -> None:
    """Say why an adaptive run stopped, and what its choices mean for the paper's estimate."""
    adaptive = [history for history in series.histories if history.run.design.adaptive]
    decisions = (h.run.design.latest(h.lineage.agent, h.task) for h in adaptive if result.task)
    for reason in dict.fromkeys(one.reason for one in decisions if one and one.stop):
        result.flag("schedule", reason)
    if adaptive and result.paper.p_sat is not None:
        result.flag(
            "schedule",
            "games were placed for the best estimate; the paper's leaves out the training games "
            "and expects an even design, so it is only a rough guide here",
        )


def _why_unscored(series: Series) -> str:
    info = series.infos[0]
    if info.limits.games.get(info.scored_split):
        return "no checkpoint has all its games yet"
    return f"the study has no {info.scored_split} games, on which the curve is scored"


def _transfer(
    series: Series, basis: Basis, curve: metrics.Curve, gain: metrics.Estimate | None
) -> Transfer:
    if any(info.scored_split != "id" for info in series.infos):
        return Transfer()
    self_play = any(map(plays_itself, series.infos))
    return Transfer(
        id_gain=gain,
        ood_gain=attempt(lambda: metrics.final_gain(series.curve(basis, "ood"))),
        train_minus_id=None if self_play else _end_gap(series.curve(basis, "train"), curve),
    )


def _end_gap(train: metrics.Curve, held_out: metrics.Curve) -> float | None:
    gap = 0.0
    for (share, ours), (_, theirs) in zip(train.singles, held_out.singles, strict=True):
        games = np.minimum(ours.games, theirs.games)
        if not games[1:].any():
            return None
        gap += share * float(end_weights(games) @ np.nan_to_num(ours.score - theirs.score))
    return gap


def _add_forfeits(result: CurveResult, series: Series, curve: metrics.Curve) -> None:
    # Where a cut game keeps its points, finishing more games is no gain in itself.
    if not series.bounded:
        return
    (counts,) = series.columns(lambda h, summary: [summary.played[h.info.scored_split].forfeits])
    singles = [
        (share, one, np.where(one.games > 0, own[: len(one)], 0))
        for (share, one), own in zip(curve.singles, counts, strict=True)
    ]
    games = sum(one.games.sum() for _, one, _ in singles)
    if (lost := sum(own.sum() for *_, own in singles) / max(1, games)) >= NOTABLE_FORFEIT_SHARE:
        result.flag("forfeits", f"{lost:.0%} of the scored games were forfeited, and count as 0")
    if not result.gain:
        return
    merely = sum(share * metrics.forfeit_gain(one, own) for share, one, own in singles)
    result.forfeit_gain = merely
    if result.gain.sign > 0:
        result.forfeit_share = min(1, max(0, merely / result.gain.value))
        if result.forfeit_share >= NOTABLE_FORFEIT_SHARE:
            result.flag(
                "forfeits", f"{result.forfeit_share:.0%} of the gain is merely fewer forfeits"
            )
