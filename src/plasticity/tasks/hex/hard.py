"""Hex on a larger board, from nearly level openings, against a Monte Carlo search."""

from collections.abc import Mapping
from typing import Any, ClassVar

from plasticity.store.records import Case, Files, Play, Review
from plasticity.tasks.boards import WORST_MOVE, Playouts, mark_worst_move, seat_for
from plasticity.tasks.contract import Deal, Game
from plasticity.tasks.hex.task import HexTask
from plasticity.tasks.opening_pool import WinRates

SIZE = 8
OPENING_PLIES = 6
"""The stones on the board when the agent is red. When it is blue, there is one more."""
AHEAD, LEVEL = WinRates(0.55, 0.66), WinRates(0.44, 0.52)


class HexHard(HexTask):
    """Hex that a plain search loses. The agent starts a little ahead, except in OOD games."""

    failures: ClassVar[Mapping[str, str]] = {**HexTask.failures, "threw_win": WORST_MOVE}

    train_playouts: Playouts = (100_000,)
    id_playouts: Playouts = (100_000,)
    ood_playouts: Playouts = (300_000,)

    def deal(self, deal: Deal) -> Case:
        from plasticity.tasks.hex.openings import pool, rated_within

        seat = seat_for(deal, self.train_playouts, self.id_playouts, self.ood_playouts)
        is_fit = rated_within(LEVEL if deal.split == "ood" else AHEAD)
        openings = pool(SIZE, OPENING_PLIES + (not seat.first), is_fit)
        return self._case(deal, seat, openings, "playouts")

    def start(self, case: Case) -> Game:
        from plasticity.tasks.hex.game import HexGame
        from plasticity.tasks.hex.monte_carlo import choose

        setup: dict[str, Any] = case.setup
        return HexGame(setup["opening"], lambda state: choose(state, setup["playouts"]).action)

    def review(self, play: Play, recordings: Files) -> Review:
        from plasticity.tasks.hex.review import by_playouts, review

        return mark_worst_move(play, review(play, by_playouts))
