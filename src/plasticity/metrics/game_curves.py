"""Curves from single games, and from other curves."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, reduce
from hashlib import blake2b
from operator import add
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from plasticity.metrics.curve import (
    COIN_VARIANCE,
    Curve,
    Floats,
    Indices,
    Residuals,
    Tally,
    divide,
    numbers,
)
from plasticity.metrics.gains import end_weights


class ScoredGame(NamedTuple):
    checkpoint: int
    score: float
    opening: str = ""
    """Equal for games from the same start. Empty for a game that shares its start with none."""
    lineage: int = 0
    training: bool = False
    """It must have been new, and drawn like an ID game. Only `best` counts it."""


def from_games(
    games: Iterable[ScoredGame],
    costs: Mapping[int, ArrayLike],
    inventories: Mapping[int, Sequence[Hashable]] | None = None,
    bounded: bool = True,
) -> Curve:
    """One agent's curve on one task. `costs` and `inventories` are by lineage, then checkpoint."""
    by_lineage: dict[int, list[ScoredGame]] = {lineage: [] for lineage in costs}
    for game in games:
        if game.lineage not in by_lineage:
            raise ValueError(f"lineage {game.lineage} has games but no costs")
        by_lineage[game.lineage].append(game)
    labels = inventories or {}
    return pool([_lineage(own, costs[n], labels.get(n), bounded) for n, own in by_lineage.items()])


def pool(lineages: Sequence[Curve]) -> Curve:
    """The mean of one agent's lineages on one task. The spread between them widens intervals."""
    mean = combine(lineages)
    if len(lineages) == 1:
        return mean
    return replace(mean, lineages=tuple(_head(one, len(mean)) for one in lineages))


def combine(
    curves: Sequence[Curve], weights: ArrayLike | None = None, *, whole: bool = False
) -> Curve:
    """The weighted mean of tasks' scores and costs, over the checkpoints that all of them have.

    With `whole`, none is cut short: a task that ended sooner stays at its end, at no more cost.
    """
    if not curves:
        raise ValueError("there are no curves to combine")
    shares = numbers("weights", 1 if weights is None else weights, len(curves))
    if not (np.isfinite(shares) & (shares > 0)).all():
        raise ValueError("weights must be above 0")
    if len({curve.bounded for curve in curves}) > 1:
        raise ValueError("scores from 0 to 100 cannot be combined with unbounded points")
    if len(curves) == 1:
        return curves[0]
    shares /= shares.sum()
    length = (max if whole else min)(map(len, curves))
    curves = [_head(curve, length) for curve in curves]
    parts = [_continued(curve, length) for curve in curves]
    held_out = _mean([part.held_out for part in parts], shares, parts[0].bounded)
    # Lineage n of the whole is lineage n of each task. A task with fewer lends its own again.
    members = [curve.lineages or (curve,) for curve in curves]
    count = max(len(curve.lineages) for curve in curves)
    lineages = [[own[n % len(own)] for own in members] for n in range(count)]
    return Curve(
        cost=sum(share * part.cost for share, part in zip(shares, parts, strict=True)),
        score=held_out.score,
        games=held_out.games,
        variance=held_out.variance,
        bounded=parts[0].bounded,
        counted=_mean([_by_inventory(part) for part in parts], shares, parts[0].bounded),
        inventories=list(zip(*(part.inventories for part in parts), strict=True)),
        residuals=_merge([part.residuals for part in parts], shares),
        lineages=[combine(tasks, shares, whole=whole) for tasks in lineages],
        parts=list(zip(shares.tolist(), curves, strict=True)),
    )


def _lineage(
    games: list[ScoredGame], cost: ArrayLike, inventories: Sequence[Hashable] | None, bounded: bool
) -> Curve:
    length = len(numbers("cost", cost))
    checkpoint = np.array([game.checkpoint for game in games], dtype=np.intp)
    scores = np.array([game.score for game in games], dtype=float)
    training = np.array([game.training for game in games], dtype=bool)
    if (outside := (checkpoint < 0) | (checkpoint >= length)).any():
        raise ValueError(f"checkpoint {checkpoint[outside][0]} has games but no cost")
    if (wrong := ~np.isfinite(scores) | (bounded & ((scores < 0) | (scores > 100)))).any():
        game = games[wrong.argmax()]
        raise ValueError(f"checkpoint {game.checkpoint}: a game cannot score {game.score}")
    held_out = _tally(checkpoint[~training], scores[~training], length)
    counted = _tally(checkpoint, scores, length)
    openings = np.array([_digest(game.opening) for game in games], dtype=np.int64)
    error, held_out_error = (
        divide(scores - tally.score[checkpoint], tally.games[checkpoint])
        for tally in (counted, held_out)
    )
    held_out_error[training] = 0
    residuals = Residuals(openings, checkpoint, error, held_out_error)
    score, count, variance = held_out.score, held_out.games, held_out.variance
    return Curve(cost, score, count, variance, bounded, counted, inventories, residuals)


@lru_cache(2**15)
def _digest(opening: str) -> int:
    """Unlike `hash`, this is the same in every process."""
    digest = blake2b(opening.encode(errors="surrogatepass"), digest_size=8).digest()
    return int.from_bytes(digest, signed=True) if opening else 0


def _tally(checkpoint: Indices, scores: Floats, length: int) -> Tally:
    def total(values: Floats) -> Floats:
        return np.bincount(checkpoint, values, length).astype(float)

    count = total(np.ones_like(scores))
    mean = divide(total(scores), count)
    return Tally(mean, count, divide(total((scores - mean[checkpoint]) ** 2), count - 1))


def _head(curve: Curve, length: int) -> Curve:
    if len(curve) <= length:
        return curve
    residuals = curve.residuals
    if residuals is not None:
        kept = residuals.checkpoint < length
        residuals = Residuals(*(column[kept] for column in vars(residuals).values()))
    return Curve(
        curve.cost[:length],
        curve.score[:length],
        curve.games[:length],
        curve.variance[:length],
        curve.bounded,
        curve.counted[:length],
        curve.inventories[:length],
        residuals,
        [_head(one, length) for one in curve.lineages],
        [(share, _head(part, length)) for share, part in curve.parts],
    )


def _continued(curve: Curve, length: int) -> Curve:
    """The curve, and then its end again. The copies share half of the end's games among them."""
    if not (more := length - len(curve)):
        return curve

    def longer(tally: Tally) -> Tally:
        last = (
            np.flatnonzero(end_weights(tally.games)) if tally.games[1:].any() else [len(curve) - 1]
        )
        end = reduce(add, (tally[t : t + 1] for t in last))
        copy = end.score, np.ceil(end.games / (2 * more)), end.variance
        columns = zip((tally.score, tally.games, tally.variance), copy, strict=True)
        return Tally(*(np.append(own, last.repeat(more)) for own, last in columns))

    held_out = longer(curve.held_out)
    return Curve(
        np.pad(curve.cost, (0, more), "edge"),
        held_out.score,
        held_out.games,
        held_out.variance,
        curve.bounded,
        longer(curve.counted.effective),
        curve.inventories + curve.inventories[-1:] * more,
        curve.residuals,
    )


def _by_inventory(curve: Curve) -> Tally:
    """Checkpoints with one inventory share a score, or their luck would pass for learning."""
    tally = curve.counted.effective
    score = curve.pooling(tally.games) @ np.nan_to_num(tally.score)
    return replace(curve.counted, score=np.where(tally.games > 0, score, np.nan))


def _mean(tallies: list[Tally], shares: Floats, bounded: bool) -> Tally:
    """The games add up, and the variance is that which gives the mean its true standard error.

    A checkpoint that one part did not play has no score: the others' mean would be off the curve.
    """
    counts = np.array([tally.games for tally in tallies])
    games = np.where(counts.all(axis=0), counts.sum(axis=0), 0)
    effective = np.array([tally.effective.games for tally in tallies])
    efficiency = np.nan_to_num(divide(1 / (shares**2 @ divide(np.ones(1), effective)), games))
    variances = np.array([tally.variance for tally in tallies])
    if bounded:
        variances = np.nan_to_num(variances, nan=COIN_VARIANCE)
    score = shares @ np.array([tally.score for tally in tallies])
    return Tally(score, games, games * (shares**2 @ divide(variances, counts)), efficiency)


def _merge(parts: list[Residuals | None], shares: Floats) -> Residuals | None:
    known = [part for part in parts if part is not None]
    if len(known) < len(parts):
        return None
    weighted = list(zip(shares, known, strict=True))
    return Residuals(
        np.concatenate([part.opening for part in known]),
        np.concatenate([part.checkpoint for part in known]),
        np.concatenate([share * part.error for share, part in weighted]),
        np.concatenate([share * part.held_out_error for share, part in weighted]),
    )
