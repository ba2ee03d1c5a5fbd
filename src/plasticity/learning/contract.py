"""The contract of a learner: what is the next inventory?"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

from plasticity.episodes.player import Player
from plasticity.store.records import Files


@dataclass(frozen=True)
class Round:
    """One round of one lineage, once its training games are played and graded."""

    player: Player
    number: int


class Learner(ABC):
    @abstractmethod
    async def learn(self, round: Round) -> Files:
        """The inventory of the next checkpoint.

        It is called once a round, in order, and again for a round that a kill cut short.
        """
