"""Gates: real games that an edit must get through, beyond being valid."""

from plasticity import metrics
from plasticity.episodes.batch import Batch
from plasticity.episodes.player import Player
from plasticity.learning.deals import gate_deals
from plasticity.store.checkpoint import Checkpoint
from plasticity.wording import counted

TRIAL_GAMES = 4


async def objections(player: Player, t: int, proposal: Checkpoint) -> list[str]:
    """Why the agent's gate rejects an edit of checkpoint `t`, if it does."""
    parent = player.lineage.checkpoint(t)
    if player.agent.gate == "valid" or proposal.inventory() == parent.inventory():
        return []
    deals = gate_deals(player, t)
    trial = Batch(player, proposal, t, "gate")
    for stage in [deals[:TRIAL_GAMES], deals if player.agent.gate == "improves" else []]:
        plays = map(proposal.play, await trial.play(stage))
        if faults := [fault for play in plays for fault in play.faults]:
            return [f"in a trial game, a tool failed: {faults[0]}"]
    if player.agent.gate == "plays":
        return []

    baseline = parent.baseline()
    if not baseline.exists():
        baseline.save_inventory(parent.inventory())
    new = [episode.score for episode in await trial.play(deals)]
    old = [episode.score for episode in await Batch(player, baseline, t, "gate").play(deals)]
    change = metrics.paired_difference(new, old)
    if change.sign < 0:
        games, points = counted(len(deals), "new game"), counted(round(-change.value), "point")
        return [f"on {games}, it scored {points} lower"]
    return []
