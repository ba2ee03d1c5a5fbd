"""The contract of a schedule: what is played next, and when is it enough?"""

from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from dataclasses import dataclass

from plasticity.episodes.player import Player


@dataclass(frozen=True)
class Step:
    """Work that may run side by side. `store.design` says how many games each part holds."""

    learn: int | None
    """The checkpoint whose training games are played, and then learnt from."""
    score: tuple[int, ...]
    """The checkpoints whose held-out games are played."""


class Schedule(ABC):
    @abstractmethod
    def steps(self, players: list[Player]) -> AsyncIterator[Step]:
        """The steps that one chain of inventories still lacks.

        Each is finished before the next is asked for. A step that was chosen from results must be
        in the store before it is yielded, so that a killed run takes the same one.
        """
