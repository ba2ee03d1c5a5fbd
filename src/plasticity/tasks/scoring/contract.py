"""The contract of a scorer: how good was it?"""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Protocol, TypeVar

from pydantic import BaseModel

from plasticity.errors import StoppedError
from plasticity.store.records import Outcome, Play
from plasticity.study import ModelSpec

Shape = TypeVar("Shape", bound=BaseModel)


class NoVerdictError(StoppedError):
    """A scorer's model would not answer a question. The user may, in the file `verdict`."""

    def __init__(self, problem: str, question: str, verdict: Path) -> None:
        super().__init__(problem)
        self.question, self.verdict = question, verdict


class Ask(Protocol):
    """A scorer's only way to its model. Every call passes the meter, and every reply is stored."""

    async def __call__(self, system: str, prompt: str, shape: type[Shape]) -> Shape:
        """Put a question to `Scorer.model` in a fresh context.

        Args:
            system: The system prompt, which should ask for one JSON object.
            prompt: The user message.
            shape: The pydantic model of that object.

        Returns:
            The last object of that shape in the reply. A question that has been answered
            before is answered from the store, with no call.

        Raises:
            StoppedError: The cap is reached, the provider is down, or several replies in a row
                held no such object. Let it pass: the run stops, and can go on later.
        """
        ...


class Scorer(ABC):
    """Gives each finished game of a task its final score. `Task.make_scorer` gives it.

    The order of calls:

    1. `Task.make_scorer` is called once a run, before any game.
    2. A game is played, its sandbox is closed, and it is stored with no score.
    3. `score` is awaited in the run's own event loop, for many games at once. Work that blocks
       belongs in `asyncio.to_thread`. A forfeited game is not scored: it keeps its 0.
    4. The outcome is stored, and the game counts. `Task.review` and `Task.feedback` follow.

    If the run ends between 2 and 4, the next one starts at 3: the game is not played again. So
    `score` may be called twice for a game, and should put the same questions each time.

    A scorer is told nothing of the agent, the checkpoint or the split.
    """

    model: ModelSpec | None = None
    """The model behind `ask`. With one, results call the task's scores model-graded."""

    @abstractmethod
    async def score(self, play: Play, ask: Ask) -> Outcome:
        """Score one game.

        Args:
            play: The game. Its `outcome` is what `Game.outcome` gave.
            ask: Calls `model`. The calls for a training game are learning cost.

        Returns:
            The outcome to keep. A learner sees the `summary` of a training game.

        Raises:
            Exception: Any exception stops the run. A scorer's failure is never a score.
        """


class RefereeScorer(Scorer):
    """The default: the score is the game's own outcome."""

    async def score(self, play: Play, ask: Ask) -> Outcome:
        return play.outcome
