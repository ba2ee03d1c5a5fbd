"""Simulated learners, and the precision that a design gives on them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from plasticity.metrics.curve import Curve, Floats, divide, numbers
from plasticity.metrics.estimate import Interval, middle
from plasticity.metrics.fitting import FEWEST_CHECKPOINTS
from plasticity.metrics.hill import Hill, Hills, saturation
from plasticity.metrics.rise import fit_rise


@dataclass(frozen=True)
class Design:
    id_games: Sequence[int]
    """At each checkpoint, as `schedule.id_games` gives them."""
    train_games: int = 0
    """The training games of a checkpoint that count: new, and drawn like the ID games."""
    lineages: int = 1


@dataclass(frozen=True)
class Precision:
    """What to expect of `best`, for learners that gain 20 to 45 points, from game luck alone."""

    error: float
    """The mean of `error` over them. Lower is better."""
    factor: float
    """Half of the estimates lie within this factor of the truth. Infinite if half are 0."""
    ratio: Interval
    """The middle 90% of estimate over truth."""
    detected: float
    """The share whose rise is found."""


@dataclass(frozen=True, eq=False)
class Learner:
    """A true curve, and what its rounds cost."""

    hill: Hill
    price: Floats
    """Of the round that each checkpoint plays. Its games are dear in proportion."""

    @property
    def cost(self) -> Floats:
        return _running(self.price)

    @property
    def score(self) -> Floats:
        return self.hill.score_at(self.cost)

    @property
    def p_sat(self) -> float:
        return float(saturation(Hills.of(self.hill), self.cost, 0.9).p_sat[0])


def _running(price: Floats) -> Floats:
    return np.append(0.0, price[:-1].cumsum())


def random_learner(
    rng: np.random.Generator,
    rounds: int = 20,
    saturates: tuple[float, float] | None = None,
    steepness: tuple[float, float] = (2, 20),
    rise: tuple[float, float] = (20, 45),
) -> Learner:
    """One that starts at 5 to 50, and whose first round is up to 2.5 times dearer.

    It has 90% of its rise in a round within `saturates`: by default, anywhere from the first to
    half as far again as the last. That round and k are drawn evenly on a log scale. It starts
    lower where its rise needs the room.
    """
    steps = np.arange(rounds + 1)
    dearer = 1 + rng.uniform(0, 1.5) * np.exp(-steps / rng.uniform(1, 5))
    price = 10 ** rng.uniform(0, 2) * dearer * rng.lognormal(0, 0.15, rounds + 1)
    cost = _running(price)
    when, k = np.exp(rng.uniform(*np.log([saturates or (0.7, 1.5 * rounds), steepness]).T))
    needed = np.interp(when, steps, cost) * max(1, when / rounds)
    start, gain = rng.uniform(0.05, 0.5), rng.uniform(*rise) / 100
    if start + gain > 1:
        start *= 2 * (1 - gain)
    top = start + gain
    return Learner(Hill(start, top, float(np.log10(needed) - np.log(9) / k), float(k)), price)


def play(rng: np.random.Generator, cost: Floats, score: Floats, design: Design) -> Curve:
    """The curve that a study would measure, given the true scores."""
    held_out = design.lineages * np.array(design.id_games)
    training = np.full(len(cost), design.lineages * design.train_games)

    def measured(games: np.typing.NDArray[np.int64]) -> Floats:
        return divide(100 * rng.binomial(games, score / 100).astype(float), games.astype(float))

    return Curve(cost, measured(held_out), held_out).with_training(measured(training), training)


def error(estimate: Floats, truth: Floats) -> Floats:
    """About the relative error where it is small. Missing a rise altogether counts 2.4."""
    return np.asarray(np.abs(np.log((estimate + truth / 10) / (1.1 * truth))))


def expected_precision(design: Design, curves: int = 150) -> Precision:
    """Every design meets the same learners, so that two can be compared."""
    games = numbers("id_games", design.id_games)
    if min(games.min(), design.train_games) < 0 or min(design.lineages, curves) < 1:
        raise ValueError("games cannot be negative, and lineages and curves must be at least 1")
    if np.count_nonzero(games + design.train_games) < FEWEST_CHECKPOINTS:
        raise ValueError(f"a fit needs at least {FEWEST_CHECKPOINTS} scored checkpoints")
    if not games[0] + design.train_games:
        raise ValueError("checkpoint 0 has no games, and every gain is measured from it")
    ratios = np.zeros(curves)
    for n in range(curves):
        rng = np.random.default_rng(n)
        learner = random_learner(rng, len(games) - 1)
        ratios[n] = fit_rise(play(rng, learner.cost, learner.score, design)).p_sat / learner.p_sat
    with np.errstate(divide="ignore"):
        factor = float(np.median(np.maximum(ratios, 1 / ratios)))
    mean_error = float(error(ratios, np.ones(curves)).mean())
    return Precision(mean_error, factor, middle(ratios), float((ratios > 0).mean()))
