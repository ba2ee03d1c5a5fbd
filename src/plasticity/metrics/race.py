"""A race between ways of learning: what to pay for next, and which checkpoint won.

Scores have a Gaussian prior that is smooth along a lineage, with its roughness taken from the
games. So a checkpoint borrows evidence from its neighbours, unless the curve shows that it jumps.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import product

import numpy as np

from plasticity.metrics.curve import Floats
from plasticity.metrics.estimate import Estimate, Interval, normals

BATCH = 8
"""Games that are added to one checkpoint at a time."""
BATCHES_A_STEP = 4
LEARNING_SHARE = 0.65
"""Of the race's money. The rest, and all that learning leaves, goes to choosing the winner."""
FEWEST_ROUNDS = 3
ROUNDS_AHEAD = 3
"""An entrant is dropped if it has under a 5% chance to lead after so many more rounds."""
NO_ROOM = 97
LEAST_WORTH = 0.002
"""Points. No batch is played that is expected to better the pick by less."""
POINTS_A_DOUBLING = 1.0
"""What a checkpoint must gain to make up for twice the cost an episode."""
EQUAL = 0.5
"""Of checkpoints within so many points of the best, the one with the smallest inventory wins."""

_START, _RISE, _OWN_RISE = 30.0, 15.0, 10.0
_ROUGHNESS = (1.5, 3, 6, 12, 24, 48)
_LUCK = normals(64, 0)
_Z90 = 1.645

Position = tuple[int, int]
"""An entrant's index, and a checkpoint."""


@dataclass(frozen=True)
class Candidate:
    """A checkpoint. Costs are in dollars."""

    version: int
    """How often the inventory has changed since checkpoint 0."""
    scores: Sequence[float]
    """Of games that it had not learnt from."""
    game_cost: float
    size: int = 0
    can_play: bool = True


@dataclass(frozen=True)
class Entrant:
    player: int
    """Equal for entrants whose checkpoint 0 is one and the same agent."""
    candidates: Sequence[Candidate]
    round_cost: float
    learning_cost: float
    can_learn: bool


@dataclass(frozen=True)
class RaceStep:
    learn: list[int] = field(default_factory=list)
    """The entrants that get another round."""
    play: list[Position] = field(default_factory=list)
    """A batch of held-out games for each."""


class Race:
    """What the games so far say of every checkpoint."""

    def __init__(self, entrants: Sequence[Entrant]) -> None:
        self.entrants = entrants
        self.positions = [
            (e, t) for e, one in enumerate(entrants) for t in range(len(one.candidates))
        ]
        candidates = [entrants[e].candidates[t] for e, t in self.positions]
        self._costs = np.array([candidate.game_cost for candidate in candidates])
        self._open = np.array([candidate.can_play for candidate in candidates])
        self._sizes = [candidate.size for candidate in candidates]
        self._noise = _game_variance(candidates)
        self._mean, self._covariance = self._posterior(candidates)
        dearness = np.log2(np.maximum(self._costs, 1e-9) / max(self._costs[0], 1e-9))
        self._worth = self._mean[: len(candidates)] - POINTS_A_DOUBLING * dearness

    def score(self, position: Position) -> Estimate:
        n = self.positions.index(position)
        mean, reach = float(self._mean[n]), _Z90 * float(self._covariance[n, n]) ** 0.5
        return Estimate(mean, Interval(mean - reach, mean + reach))

    def winner(self) -> Position:
        """Only a checkpoint that has been seen to play can win."""
        played = [n for n, (e, t) in enumerate(self.positions) if self._played(e, t)] or [0]
        best = self._worth[played].max()
        equals = [n for n in played if self._worth[n] >= best - EQUAL]
        return self.positions[
            min(equals, key=lambda n: (self._sizes[n], -round(self._worth[n], 6)))
        ]

    def behind(self, entrant: int) -> bool:
        """Whether more rounds are clearly unlikely to put it in the lead."""
        leader, ahead = int(self._worth.argmax()), len(self.positions) + entrant
        if len(self.entrants[entrant].candidates) <= FEWEST_ROUNDS:
            return False
        spread = self._covariance[[leader, ahead]][:, [leader, ahead]]
        doubt = max(spread[0, 0] + spread[1, 1] - 2 * spread[0, 1], 0) ** 0.5
        return bool(self._mean[leader] - self._mean[ahead] > _Z90 * doubt)

    def no_room(self) -> bool:
        return self.score(self.winner()).interval.low >= NO_ROOM

    def next_step(self, money: float, left: float) -> RaceStep | None:
        """`money` is all that the race may spend, and `left` what remains of it."""
        if learning := self._learners(money, left):
            return RaceStep(learn=learning)
        return RaceStep(play=batches) if (batches := self._batches(left)) else None

    def _learners(self, money: float, left: float) -> list[int]:
        """Entrants share the money equally, so a cheap one gets more rounds."""
        spent = sum(entrant.learning_cost for entrant in self.entrants)
        room = min(left, LEARNING_SHARE * money - spent)
        live = [
            (entrant.learning_cost, n, entrant.round_cost)
            for n, entrant in enumerate(self.entrants)
            if entrant.can_learn and entrant.round_cost <= room and not self.behind(n)
        ]
        if not live or self.no_room():
            return []
        least, _, its_round = min(live)
        chosen = []
        for so_far, n, cost in sorted(live):
            if so_far <= least + its_round and cost <= room:
                chosen.append(n)
                room -= cost
        return sorted(chosen)

    def _batches(self, left: float) -> list[Position]:
        """Each goes where it is expected to better the pick most for its cost."""
        count = len(self.positions)
        covariance = self._covariance[:count, :count]
        chosen: list[Position] = []
        while len(chosen) < BATCHES_A_STEP:
            # Looking several batches ahead, since one alone seldom changes the pick.
            shifts = covariance / np.sqrt(covariance.diagonal() + self._noise / (4 * BATCH))
            outcomes = self._worth[:, None, None] + shifts[:, :, None] * (_LUCK - _LUCK.mean())
            gains = outcomes.max(axis=0).mean(axis=1) - self._worth.max()
            gains[~self._open | (self._costs * BATCH > left)] = 0
            leader = int(self._worth.argmax())
            if not chosen and not self._played(*self.positions[leader]) and self._open[leader]:
                gains[leader] += 1e6 * (self._costs[leader] * BATCH <= left)
            n = int((gains / np.maximum(self._costs, 1e-9) * (gains >= LEAST_WORTH)).argmax())
            if gains[n] < LEAST_WORTH:
                break
            chosen.append(self.positions[n])
            left -= self._costs[n] * BATCH
            column = covariance[:, n]
            covariance = covariance - np.outer(column, column) / (column[n] + self._noise / BATCH)
        return chosen

    def _played(self, entrant: int, t: int) -> bool:
        candidates = self.entrants[entrant].candidates
        return any(len(c.scores) for c in candidates if c.version == candidates[t].version)

    def _posterior(self, candidates: list[Candidate]) -> tuple[Floats, Floats]:
        """Of every checkpoint, and then of each entrant `ROUNDS_AHEAD` changes from now."""
        owners = np.array([e for e, _ in self.positions] + list(range(len(self.entrants))))
        ahead = [entrant.candidates[-1].version + ROUNDS_AHEAD for entrant in self.entrants]
        versions = np.array([candidate.version for candidate in candidates] + ahead)
        players = np.array([entrant.player for entrant in self.entrants])[owners]
        same, rise = owners[:, None] == owners, 1 - 0.6**versions
        smooth = _START**2 * (1 + (players[:, None] == players)) / 2
        smooth = smooth + np.outer(rise, rise) * (_RISE**2 + _OWN_RISE**2 * same)
        walk = same * np.minimum.outer(versions, versions)
        jump = same * (versions[:, None] == versions) * (versions > 0)

        seen = [n for n, candidate in enumerate(candidates) if len(candidate.scores)]
        means = np.array([np.mean(candidates[n].scores) for n in seen])
        noise = np.diag([self._noise / len(candidates[n].scores) for n in seen])
        prior_mean = 40 + 5 * rise
        gaps, fits = means - prior_mean[seen], []
        for roughness, share in product(_ROUGHNESS, (0.2, 0.8)):
            prior = smooth + roughness**2 * (share * walk + (1 - share) * jump)
            observed = prior[np.ix_(seen, seen)] + noise
            inverse = np.linalg.inv(observed)
            weights = prior[:, seen] @ inverse
            evidence = -(gaps @ inverse @ gaps + np.linalg.slogdet(observed)[1]) / 2
            fits.append((evidence, prior_mean + weights @ gaps, prior - weights @ prior[seen]))
        evidence, centres, spreads = map(np.array, zip(*fits, strict=True))
        chances = np.exp(evidence - evidence.max())
        chances /= chances.sum()
        mean = chances @ centres
        apart = centres - mean
        return mean, np.tensordot(chances, spreads, 1) + (apart.T * chances) @ apart


def _game_variance(candidates: list[Candidate]) -> float:
    """Pooled, with a few games' worth of doubt: equal scores so far do not show that all are."""
    samples = [np.asarray(c.scores) for c in candidates if len(c.scores)]
    squares = sum(float(sample.var()) * len(sample) for sample in samples)
    return (squares + 4 * 50**2) / (sum(len(sample) - 1 for sample in samples) + 4)
