"""Extra games of the training kind: a gate's, which no learner sees, and practice games.

They have negative serials, in blocks as long as a round. `reflect` plays no practice games, so
its gate takes every block. For other learners the gate and practice take turns.
"""

from plasticity.episodes.player import Player
from plasticity.tasks.contract import Deal

MOST_PRACTICE_GAMES = 10_000


def gate_deals(player: Player, t: int) -> list[Deal]:
    size = player.limits.games["train"]
    block = t if player.agent.learner == "reflect" else 2 * t
    return [_deal(player, t, i, block * size + i) for i in range(size)]


def practice_deals(player: Player, t: int, count: int) -> list[Deal]:
    size = player.limits.games["train"]
    if not size:
        raise ValueError("games.train is 0, so there are no practice games")
    if not 0 <= count <= MOST_PRACTICE_GAMES:
        raise ValueError(f"practice takes from 0 to {MOST_PRACTICE_GAMES:,} games, not {count}")
    return [
        _deal(player, t, size + i, (2 * (t + i // size) + 1) * size + i % size)
        for i in range(count)
    ]


def _deal(player: Player, t: int, index: int, serial: int) -> Deal:
    return Deal(player.manifest.study.seed, player.lineage.number, t, "train", ~index, ~serial)
