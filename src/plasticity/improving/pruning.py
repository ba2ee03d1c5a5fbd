"""Taking out of the winner what no game needed."""

from plasticity.diagnosis.coverage import active
from plasticity.episodes.player import Player
from plasticity.errors import CapReachedError
from plasticity.experiments.removal import without
from plasticity.experiments.trial import play_with
from plasticity.metrics import paired_difference
from plasticity.store.records import Files
from plasticity.tasks.contract import Deal

FEWEST_GAMES, MOST_GAMES = 16, 48
NEGLIGIBLE = 3
"""Points. An artifact goes if its worth is clearly below this, or if no game was worse without."""


async def prune(
    player: Player, inventory: Files, own: Files, deals: list[Deal], games: float
) -> tuple[Files, list[str]]:
    """Play up to `games` games in all. The user's `own` files always stay.

    One goes at a time, largest first, since two that stand in for each other must not both go.
    """
    learnt = [a for a in active(inventory) if not own.keys() & set(a.paths)]
    learnt.sort(key=lambda a: -sum(len(inventory.get(path, b"")) for path in a.paths))
    if len(learnt) < (1 if own else 2):  # the final test asks whether the only one is of use
        return inventory, []
    each = int(min(MOST_GAMES, len(deals), max(FEWEST_GAMES, games / (len(learnt) + 1))))
    if each < FEWEST_GAMES or 2 * each > games:
        return inventory, []

    async def scores(files: Files) -> list[float]:
        return [game.score for game in await play_with(player, "pruning", files, deals[:each])]

    pruned: list[str] = []
    try:
        whole = await scores(inventory)
        for artifact in learnt[: int(min(len(learnt), games / each - 1))]:
            less = without(inventory, artifact)
            part = await scores(less)
            no_loss = all(after >= before for before, after in zip(whole, part, strict=True))
            if less and (no_loss or paired_difference(whole, part).interval.high < NEGLIGIBLE):
                inventory = less
                pruned.append(", ".join(artifact.paths))
    except CapReachedError:
        pass  # what is left of the money is the final test's
    return inventory, pruned
