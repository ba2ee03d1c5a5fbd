"""A learning curve, and the evidence behind it."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Openings = NDArray[np.int64]
"""A digest of each game's opening, or 0 for a game that shares its start with none."""

COIN_VARIANCE = 2500.0
"""Of one game that is won half the time: the most that a score of 0 to 100 can have."""


@dataclass(frozen=True, eq=False)
class Tally:
    """Games summed up by checkpoint."""

    score: Floats
    """The mean, or NaN with no games."""
    games: Floats
    variance: Floats
    """The sample variance of one game's score, or NaN where it is unknown."""
    efficiency: Floats | None = None
    """For a mean of unequal parts, what a game is worth: the thinnest part limits the whole."""

    @property
    def effective(self) -> "Tally":
        """The same evidence, as games of equal worth."""
        if self.efficiency is None:
            return self
        return Tally(self.score, self.games * self.efficiency, self.variance * self.efficiency)

    def __getitem__(self, checkpoints: slice) -> "Tally":
        efficiency = None if self.efficiency is None else self.efficiency[checkpoints]
        columns = self.score, self.games, self.variance
        score, games, variance = (column[checkpoints] for column in columns)
        return Tally(score, games, variance, efficiency)

    @property
    def total(self) -> Floats:
        return np.nan_to_num(self.score) * self.games

    @property
    def squares(self) -> Floats:
        """The sum of the squared distances of games from their checkpoint's mean."""
        return np.where(self.games > 1, self.variance * (self.games - 1), 0.0)

    def __add__(self, other: "Tally") -> "Tally":
        games = self.games + other.games
        apart = np.nan_to_num(self.score - other.score) ** 2 * self.games * other.games
        squares = self.squares + other.squares + divide(apart, games)
        return Tally(divide(self.total + other.total, games), games, divide(squares, games - 1))


@dataclass(frozen=True, eq=False)
class Residuals:
    """What each game adds to the error of its checkpoint's score."""

    opening: Openings
    checkpoint: Indices
    error: Floats
    held_out_error: Floats
    """The same, where training games are left out."""


@dataclass(frozen=True, eq=False, init=False)
class Curve:
    """Held-out ID score against learning cost, for checkpoints 0, 1, 2 and so on."""

    cost: Floats
    """Dollars spent on learning before each checkpoint."""
    score: Floats
    """From 0 to 100 if `bounded`. NaN at a checkpoint with no games."""
    games: Floats
    variance: Floats
    """The sample variance of one game's score. Left out, games are taken as won or lost."""
    bounded: bool
    """False for points that have no ceiling, such as NetHack's."""
    counted: Tally
    """All that `best` counts: the ID games, and any new training games drawn like them."""
    inventories: tuple[Hashable, ...]
    """A label for each checkpoint, equal where the inventory is the same."""
    residuals: Residuals | None
    """Known for a curve that was built from single games."""
    lineages: tuple["Curve", ...]
    """The independent lineages that this curve is the mean of, if several."""
    parts: tuple[tuple[float, "Curve"], ...]
    """The tasks or lineages that this curve is the mean of, each after its weight."""

    def __init__(
        self,
        cost: ArrayLike,
        score: ArrayLike,
        games: ArrayLike,
        variance: ArrayLike | None = None,
        bounded: bool = True,
        counted: Tally | None = None,
        inventories: Sequence[Hashable] | None = None,
        residuals: Residuals | None = None,
        lineages: Sequence["Curve"] = (),
        parts: Sequence[tuple[float, "Curve"]] = (),
    ) -> None:
        costs = _costs(cost)
        held_out = _tally(len(costs), score, games, variance, bounded)
        labels = tuple(range(len(costs)) if inventories is None else inventories)
        if len(labels) != len(costs):
            raise ValueError(f"there are {len(labels)} inventories for {len(costs)} checkpoints")
        vars(self).update(
            cost=costs,
            score=held_out.score,
            games=held_out.games,
            variance=held_out.variance,
            bounded=bounded,
            counted=counted or held_out,
            inventories=labels,
            residuals=residuals,
            lineages=tuple(lineages),
            parts=tuple(parts),
        )

    def __len__(self) -> int:
        return len(self.cost)

    @property
    def held_out(self) -> Tally:
        return Tally(self.score, self.games, self.variance)

    @property
    def singles(self) -> list[tuple[float, "Curve"]]:
        """Each lineage of each task, after its weight in this curve."""
        nested = [(share * own, one) for share, part in self.parts for own, one in part.singles]
        return nested or [(1.0, self)]

    @property
    def first_seen(self) -> Indices:
        """For each checkpoint, the first one that had its inventory."""
        return np.array([self.inventories.index(label) for label in self.inventories])

    def pooling(self, weight: Floats) -> Floats:
        """The matrix that gives each checkpoint the mean score of all that have its inventory."""
        first = self.first_seen
        alike = (first[:, None] == first) * weight
        return np.nan_to_num(divide(alike, alike.sum(axis=1, keepdims=True)))

    def with_training(
        self, score: ArrayLike, games: ArrayLike, variance: ArrayLike | None = None
    ) -> Self:
        """Count training games too. They must have been new, and drawn like the ID games."""
        training = _tally(len(self), score, games, variance, self.bounded)
        return replace(self, counted=self.counted.effective + training, parts=())


def divide(top: Floats, bottom: Floats) -> Floats:
    """NaN where there is nothing to divide by."""
    return top / np.where(bottom > 0, bottom, np.nan)


def numbers(name: str, values: ArrayLike, length: int | None = None) -> Floats:
    """A checked copy. Given a length, one number stands for all."""
    try:
        array = np.array(values, dtype=float)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be a list of numbers") from None
    if array.ndim == 0 and length is not None:
        return np.full(length, array)
    if array.ndim != 1 or not array.size:
        raise ValueError(f"{name} must be a flat list of one or more numbers")
    if length not in (None, len(array)):
        raise ValueError(f"{name} has {len(array)} values, but {length} are needed")
    return array


def _refuse(bad: NDArray[np.bool_], problem: str) -> None:
    if bad.any():
        raise ValueError(f"checkpoint {bad.argmax()}: {problem}")


def _costs(cost: ArrayLike) -> Floats:
    costs = numbers("cost", cost)
    _refuse(~np.isfinite(costs), "the cost is not a finite number")
    _refuse(costs[:1] != 0, "the cost must be 0, since nothing has been learnt yet")
    _refuse(np.diff(costs, prepend=0) < 0, "the cost falls, but it must be a running total")
    return costs


def _tally(
    length: int, score: ArrayLike, games: ArrayLike, variance: ArrayLike | None, bounded: bool
) -> Tally:
    counts = numbers("games", games, length)
    _refuse(~np.isfinite(counts) | (counts < 0), "games must be a number, 0 or more")
    scores = np.where(counts > 0, numbers("score", score, length), np.nan)
    _refuse((counts > 0) & ~np.isfinite(scores), "the score is not a finite number")
    if bounded:
        _refuse(np.abs(scores - 50) > 50 + 1e-9, "the score is outside 0 to 100")
        scores = scores.clip(0, 100)
    if variance is not None:
        variances = numbers("variance", variance, length)
        _refuse(np.isinf(variances) | (variances < 0), "the variance must be finite, 0 or more")
    elif bounded:
        variances = divide(scores * (100 - scores) * counts, counts - 1)
    else:
        variances = np.full(length, np.nan)
    return Tally(scores, counts, variances)
