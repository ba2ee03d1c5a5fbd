"""`even` and `front-loaded`: every game is settled before the first call."""

from collections.abc import AsyncIterator

from plasticity.episodes.player import Player
from plasticity.running.schedules.contract import Schedule, Step
from plasticity.store.run import Run


class Fixed(Schedule):
    def __init__(self, run: Run) -> None:
        self.run = run

    async def steps(self, players: list[Player]) -> AsyncIterator[Step]:
        done = min(self.run.rounds_done(player.lineage) for player in players)
        for t in range(done, self.run.study.rounds + 1):
            yield Step(learn=t, score=(t,))
