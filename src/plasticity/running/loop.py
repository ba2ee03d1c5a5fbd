"""The loop: act, reflect and validate, and score each checkpoint on held-out games.

Every step does only what the store lacks, so starting, resuming and extending are all this.
"""

from plasticity.episodes.batch import Batch
from plasticity.episodes.dealer import deals
from plasticity.episodes.jobs import together
from plasticity.episodes.player import Player
from plasticity.learning.contract import Round
from plasticity.learning.reflect.learner import Reflect
from plasticity.running.schedules.contract import Schedule
from plasticity.store.design import trains
from plasticity.store.records import Files
from plasticity.study import Split


async def run_lineage(players: list[Player], start: Files, schedule: Schedule) -> None:
    """Run one chain of inventories. It has one player, or one a task if the study carries it."""
    inherit(players, 0, start)
    async for step in schedule.steps(players):
        learning = [] if step.learn is None else [learn(players, step.learn)]
        await together(*learning, *(score(players, t) for t in step.score))


async def learn(players: list[Player], t: int) -> None:
    study = players[0].manifest.study
    await together(*(play(player, t, "train") for player in players))
    if t < study.rounds and not all(p.lineage.checkpoint(t + 1).exists() for p in players):
        trainee = next(player for player in players if trains(study, player.lineage.task, t))
        inherit(players, t + 1, await Reflect().learn(Round(trainee, t)))


async def score(players: list[Player], t: int) -> None:
    await together(*(play(player, t, split) for split in ("id", "ood") for player in players))


async def play(player: Player, t: int, split: Split) -> None:
    lineage = player.lineage
    games = deals(player.manifest, lineage.task, lineage.number, t, split, player.dealer.totals)
    await Batch(player, lineage.checkpoint(t), t, split).play(games)


def inherit(players: list[Player], t: int, inventory: Files) -> None:
    for player in players:
        if not player.lineage.checkpoint(t).exists():
            player.lineage.checkpoint(t).save_inventory(inventory)
