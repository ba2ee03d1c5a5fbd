"""The contract of a schedule: what is played next, and when is it enough?"""

from abc import ABC, abstractmethod
from collections.abc import Collection

from plasticity.errors import CapReachedError, StoppedError
from plasticity.models.meter import Meter
from plasticity.store.design import Decision
from plasticity.store.run import Run


class Schedule(ABC):
    """The loop calls `share`, plays all that the design holds, calls `decide`, and repeats.

    It stores each decision before it acts on it.
    """

    def __init__(self, run: Run, meter: Meter) -> None:
        self.run, self.meter = run, meter

    def share(self) -> None:
        """Set `meter.shares` for the games that are about to be played."""
        self.meter.shares.working = {agent.name for agent in self.run.study.agents}

    @abstractmethod
    def decide(self, stopped: Collection[str]) -> list[Decision]:
        """What to play next, or nothing if it is enough. Agents in `stopped` cannot play.

        It may depend on finished records alone, so that a killed run decides the same.
        """

    def cut(self, agent: str, task: str, error: CapReachedError) -> Decision | None:
        """What stands in for a decision that met the cap. With None, the agent stops."""
        return None

    def unfinished(self) -> StoppedError | None:
        """Asked last: why the run has no answer, although nothing more was decided."""
        return None
