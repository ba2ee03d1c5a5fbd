"""The contract of a scorer: how good was it?"""

from abc import ABC, abstractmethod

from plasticity.store.records import Outcome, Play


class Scorer(ABC):
    @abstractmethod
    async def score(self, play: Play) -> Outcome:
        """The outcome of a game whose sandbox has closed. The game counts once this returns.

        A scorer that cannot tell raises `StoppedError`: its failure is never a score.
        """


class RefereeScorer(Scorer):
    """Takes the word of the game itself."""

    async def score(self, play: Play) -> Outcome:
        return play.outcome
