"""How well `improve` picks, and how honest its verdict is, on simulated learners.

    python -m benchmarks.improve [RUNS] [SEED]

Four ways of learning have eight checkpoints each, from one start. A round costs 16 games and a
reflection as dear as 6. The race has the money for all 28 rounds and 640 more games, and its real
policy spends it. The equal splits get all the rounds, and then 640 or 2,560 games. The loss is how
far the pick's true score lies below the best of all 32, reached or not. Then 200 pairs of new
games, of varied difficulty, give the verdict.
"""

import sys
from collections import Counter
from collections.abc import Callable

import numpy as np
from scipy.special import ndtr, ndtri

from plasticity.experiments.records import verdict_of
from plasticity.improving.schedule import STEP_SHARE
from plasticity.metrics import paired_difference
from plasticity.metrics.race import BATCH, Candidate, Entrant, Race

ENTRANTS, CHECKPOINTS, TRAINING, REFLECTION, GAMES, PAIRS = 4, 8, 16, 6, 640, 200
MONEY = ENTRANTS * (CHECKPOINTS - 1) * (TRAINING + REFLECTION) + GAMES


def rising(rng: np.random.Generator) -> np.ndarray:
    """Gains of up to 40 points, early or late, with each edit a few points off."""
    t, shape = np.arange(CHECKPOINTS), (ENTRANTS, 1)
    half, steepness = rng.uniform(0.7, 6, shape), rng.uniform(1, 4, shape)
    rise = rng.uniform(0, 40, shape) * t**steepness / (t**steepness + half**steepness)
    return rng.uniform(10, 50) + rise + rng.normal(0, 3, rise.shape) * (t > 0)


def falling(rng: np.random.Generator) -> np.ndarray:
    """The same, but one edit in seven does lasting harm."""
    harm = rng.uniform(10, 30, (ENTRANTS, CHECKPOINTS)) * (
        rng.random((ENTRANTS, CHECKPOINTS)) < 1 / 7
    )
    harm[:, 0] = 0
    return rising(rng) - harm.cumsum(axis=1)


def useless(rng: np.random.Generator) -> np.ndarray:
    return np.full((ENTRANTS, CHECKPOINTS), rng.uniform(10, 90))


def play(rng: np.random.Generator, score: float, games: int) -> list[float]:
    return list(100.0 * (rng.random(games) < score / 100))


def race(rng: np.random.Generator, truth: np.ndarray) -> tuple[int, int]:
    scores = [[play(rng, own[0], BATCH)] for own in truth]
    left, price = MONEY - ENTRANTS * BATCH, TRAINING + REFLECTION + BATCH
    while True:
        state = Race(
            [
                Entrant(
                    player=0,
                    candidates=[Candidate(t, games, 1, size=t) for t, games in enumerate(own)],
                    round_cost=price,
                    learning_cost=(price - BATCH) * (len(own) - 1),
                    can_learn=len(own) < CHECKPOINTS,
                )
                for own in scores
            ]
        )
        if not (step := state.next_step(MONEY, STEP_SHARE * left)):
            return state.winner()
        for e in step.learn:
            scores[e][-1] += play(rng, truth[e, len(scores[e]) - 1], TRAINING)
            scores[e].append(play(rng, truth[e, len(scores[e])], BATCH))
        for e, t in step.play:
            scores[e][t] += play(rng, truth[e, t], BATCH)
        left -= price * len(step.learn) + BATCH * len(step.play)


def equal_split_loss(rng: np.random.Generator, truth: np.ndarray, games: int) -> float:
    """The mean of many tries, which cost nothing here."""
    wins = rng.binomial(games // truth.size, truth.ravel() / 100, (200, truth.size))
    return float(truth.max() - truth.ravel()[(wins + rng.random(wins.shape)).argmax(axis=1)].mean())


def measure(world: Callable[[np.random.Generator], np.ndarray], runs: int, seed: int) -> None:
    rng, losses, counts = np.random.default_rng(seed), [], Counter[str]()
    for _ in range(runs):
        truth = world(rng).clip(1, 99)
        e, t = race(rng, truth)
        splits = [equal_split_loss(rng, truth, games) for games in (GAMES, 4 * GAMES)]
        losses.append([truth.max() - truth[e, t], *splits])
        if t == 0:  # the baseline won, and there is nothing to confirm
            counts["covered"] += 1
            continue
        hardness = rng.normal(size=PAIRS)
        new, old = (
            100.0 * (rng.random(PAIRS) < ndtr(ndtri(score / 100) * 2**0.5 + hardness))
            for score in (truth[e, t], truth[0, 0])
        )
        gain = paired_difference(new, old)
        counts[verdict_of(gain)] += 1
        counts["covered"] += gain.interval.low <= truth[e, t] - truth[0, 0] <= gain.interval.high
    ours, equal, fourfold = np.mean(losses, axis=0)
    error = np.std(losses, axis=0)[0] / runs**0.5
    print(
        f"{world.__name__}: the pick loses {ours:.1f} ± {error:.1f} points; an equal split "
        f"{equal:.1f}, and {fourfold:.1f} on four times the games. "
        f"Covered {counts['covered'] / runs:.1%}, called better {counts['better'] / runs:.1%}",
        flush=True,
    )


def main() -> None:
    runs, seed = (int(word) for word in [*sys.argv[1:], *["1000", "0"][len(sys.argv) - 1 :]])
    for world in (rising, falling, useless):
        measure(world, runs, seed)


if __name__ == "__main__":
    main()
