"""The loop: act, reflect and validate, and score each checkpoint on held-out games.

Every step does only what the store lacks, so starting, resuming and extending are all this.
"""

from dataclasses import dataclass, field

from plasticity.episodes.batch import Batch
from plasticity.episodes.dealer import deals
from plasticity.episodes.jobs import together
from plasticity.episodes.player import Player
from plasticity.learning.trainer import Trainer
from plasticity.store.records import Files
from plasticity.store.run import Run
from plasticity.study import SPLITS, Split


@dataclass(frozen=True)
class Chain:
    """One chain of inventories. It has one player, or one a task if the study carries it."""

    run: Run
    players: list[Player]
    start: Files
    trainer: Trainer
    _visited: set[str] = field(default_factory=set)

    async def catch_up(self) -> None:
        """Play all that the design holds."""
        lineage = self.players[0].lineage
        self._inherit(0, self.start)
        first = min(self.run.rounds_done(player.lineage) for player in self.players)
        last = self.run.design.rounds(lineage.agent, lineage.task)
        newest = min(last, max(first, len(lineage.checkpoints()) - 1))
        await together(*(self._visit(t, last) for t in range(first, newest + 1)))
        for t in range(newest + 1, last + 1):
            await self._visit(t, last)

    async def _visit(self, t: int, last: int) -> None:
        games = [self.run.design.games(p.agent.name, p.lineage.task, t) for p in self.players]
        if (work := repr((t, t < last, games))) not in self._visited:
            await together(self.learn(t) if t < last else self.play(t, "train"), self.score(t))
            self._visited.add(work)

    async def learn(self, t: int) -> None:
        """Play checkpoint t's training games, and make the next checkpoint from them."""
        self._inherit(0, self.start)
        await self.play(t, "train")
        if not all(player.lineage.checkpoint(t + 1).exists() for player in self.players):
            inventory = await self.trainer.next_inventory(self.run.design, self.players, t)
            self._inherit(t + 1, inventory)

    async def score(self, t: int) -> None:
        await together(*(self.play(t, split) for split in SPLITS if split != "train"))

    async def play(self, t: int, split: Split) -> None:
        await together(*(self._play(player, t, split) for player in self.players))

    async def _play(self, player: Player, t: int, split: Split) -> None:
        lineage = player.lineage
        if games := deals(self.run.design, lineage, t, split):
            await Batch(player, lineage.checkpoint(t), t, split).play(games)

    def _inherit(self, t: int, inventory: Files) -> None:
        for player in self.players:
            if not player.lineage.checkpoint(t).exists():
                player.lineage.checkpoint(t).save_inventory(inventory)
