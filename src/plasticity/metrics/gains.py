"""Scores and gains that need no fit.

Each is measured on every lineage and task alone, and then averaged with their weights. So a gain
is its end less its start, and a combined figure is the mean of those that it combines.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from plasticity.metrics.clusters import lineage_luck, replay_effect
from plasticity.metrics.curve import Curve, Floats, Tally, numbers
from plasticity.metrics.estimate import TAIL, Estimate, Interval, middle, normals, student_doubt
from plasticity.metrics.likelihood import freedom, squared_errors

LONGEST_END = 5
DRAWS = 4000


def end_window(checkpoints: int) -> int:
    """How many checkpoints make the end: the last quarter, which is five of the paper's 21."""
    return min(LONGEST_END, max(1, checkpoints // 4))


def end_weights(games: Floats) -> Floats:
    """Each checkpoint's share of the end, of a curve that stops at its last games."""
    if not games[1:].any():
        raise ValueError("a gain needs games after checkpoint 0")
    length = int(np.flatnonzero(games)[-1]) + 1
    weights = np.where(np.arange(len(games)) >= length - end_window(length), games, 0.0)
    if weights.max() <= 2 * weights[weights > 0].min():
        weights = np.sign(weights)  # about even, so the paper's plain mean
    return np.asarray(weights / weights.sum())


def start_score(curve: Curve) -> float:
    """The held-out score at checkpoint 0."""
    return _Measure(_start).value(curve)


def end_score(curve: Curve) -> float:
    """The held-out score over the last quarter of the checkpoints."""
    return _Measure(_end).value(curve)


def final_gain(curve: Curve) -> Estimate:
    """The end less the start."""
    return _Measure(lambda one: _end(one) - _start(one)).estimate(curve)


def gain_at(curve: Curve, spend: float) -> Estimate:
    """Points gained for `spend` dollars, on a straight line between the checkpoints around it."""
    _check_reached(curve, spend)
    return _Measure(lambda one: _at(spend, one) - _at(0, one), training=True).estimate(curve)


def end_difference(a: Curve, b: Curve) -> Estimate:
    """A's end less B's, paired on the openings that they share."""
    return _Measure(_end).estimate(a, b)


def difference_at(a: Curve, b: Curve, spend: float) -> Estimate:
    """A's score less B's, when each had spent `spend` dollars."""
    _check_reached(a, spend)
    _check_reached(b, spend)
    return _Measure(partial(_at, spend), training=True).estimate(a, b)


def forfeit_gain(curve: Curve, forfeits: ArrayLike) -> float:
    """The points of the ID gain that come merely from forfeiting fewer games.

    That is the drop in the share of games forfeited, times the final score in finished games.
    """
    counts = numbers("forfeits", forfeits, len(curve))
    if not ((counts >= 0) & (counts <= curve.games)).all() or not curve.games[0]:
        raise ValueError("forfeits must lie between 0 and the games, and checkpoint 0 needs games")
    finished = 1 - counts / np.where(curve.games > 0, curve.games, 1)
    before, after = _start(curve) @ finished, _end(curve) @ finished
    return float((after - before) * (_end(curve) @ np.nan_to_num(curve.score)) / (after or 1))


def _start(curve: Curve) -> Floats:
    if not curve.games[0]:
        raise ValueError("checkpoint 0 has no games, and every gain is measured from it")
    if curve.games[1:].any() and _ends_as_it_began(curve):
        return _end(curve)
    return np.eye(1, len(curve)).ravel()


def _end(curve: Curve) -> Floats:
    """With the first inventory again at the end, start and end are both all of its games."""
    if _ends_as_it_began(curve):
        return np.asarray(curve.pooling(curve.games)[0])
    return end_weights(curve.games)


def _ends_as_it_began(curve: Curve) -> bool:
    return not end_weights(curve.games)[curve.first_seen > 0].any()


def _at(spend: float, curve: Curve) -> Floats:
    """A lineage or task that stopped short of the spend stays as it was."""
    played = curve.counted.games > 0
    if not played[0]:
        raise ValueError("checkpoint 0 has no games, and every gain is measured from it")
    cost, weights = curve.cost[played], np.zeros(len(curve))
    rows = np.eye(len(cost))
    weights[played] = [np.interp(spend, cost, row) for row in rows] if spend else rows[0]
    return np.asarray(weights @ curve.pooling(curve.counted.games)).round(12)


def _check_reached(curve: Curve, spend: float) -> None:
    reached = curve.cost[curve.counted.games > 0].max(initial=0)
    if not 0 <= spend <= reached:
        raise ValueError(f"the spend must lie between $0 and the ${reached:,.6g} that was scored")


Terms = Sequence[tuple[Curve, Floats]]
"""Single lineages, each with the weights of its checkpoints in some sum."""


@dataclass(frozen=True)
class _Measure:
    """A weighted sum of checkpoints' scores."""

    weigh: Callable[[Curve], Floats]
    """Gives the weights for one lineage on one task."""
    training: bool = False
    """Whether the training games that count are used."""

    def value(self, curve: Curve) -> float:
        return self._sum(self._terms(curve))

    def estimate(self, curve: Curve, less: Curve | None = None) -> Estimate:
        """Of one curve, where the weights add up to 0, or of one curve less another."""
        sides = [curve] if less is None else [curve, less]
        terms = self._terms(curve) + (self._terms(less, -1) if less else [])
        value, variance = self._sum(terms), self._variance(terms)
        variance *= student_doubt(self._freedom(terms, curve.bounded))
        reach = float(-ndtri(TAIL) * np.sqrt(variance))
        if variance and (several := [side for side in sides if side.lineages]):
            luck = np.sqrt(variance) * normals(DRAWS, 0)
            for n, side in enumerate(several):
                luck += np.random.default_rng(n).permutation(self._lineage_luck(side, value))
            reach = (middle(luck).high - middle(luck).low) / 2
        limit = max(100.0, abs(value)) if curve.bounded else np.inf
        return Estimate(value, Interval(max(-limit, value - reach), min(limit, value + reach)))

    def _tally(self, curve: Curve) -> Tally:
        return curve.counted if self.training else curve.held_out

    def _terms(self, curve: Curve, sign: int = 1) -> list[tuple[Curve, Floats]]:
        return [(one, sign * share * self.weigh(one)) for share, one in curve.singles]

    def _sum(self, terms: Terms) -> float:
        return float(sum(on @ np.nan_to_num(self._tally(one).score) for one, on in terms))

    def _variance(self, terms: Terms) -> float:
        variance, openings, errors = 0.0, [], []
        for one, on in terms:
            variance += float(on**2 @ np.nan_to_num(squared_errors(self._tally(one), one.bounded)))
            if games := one.residuals:
                openings.append(games.opening)
                own = games.error if self.training else games.held_out_error
                errors.append(on[games.checkpoint] * own)
        if len(errors) < len(terms):
            return float(variance)
        return float(variance * replay_effect(np.concatenate(openings), np.concatenate(errors)))

    def _freedom(self, terms: Terms, bounded: bool) -> float:
        tallies = [self._tally(one) for one, _ in terms]
        games = np.concatenate([tally.games for tally in tallies])
        weights = np.concatenate([on for _, on in terms])
        if bounded:
            return float(games[weights != 0].sum() - 2)
        # Points may spread quite differently on the two sides, so the thinner side decides.
        thinner = min(games[weights > 0].sum(), games[weights < 0].sum())
        return float(min(thinner - 1, sum(map(freedom, tallies))))

    def _lineage_luck(self, curve: Curve, value: float) -> Floats:
        each = [self._terms(lineage) for lineage in curve.lineages]
        means = np.array([self._sum(terms) for terms in each])
        variances = np.array([self._variance(terms) for terms in each])
        return lineage_luck(means, variances, max(10, abs(value)) / 4, DRAWS)
