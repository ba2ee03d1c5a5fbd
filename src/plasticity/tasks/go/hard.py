"""Go on a larger board, from nearly level openings, against a Monte Carlo search."""

from collections.abc import Mapping
from typing import ClassVar

from plasticity.store.records import Case, Files, Play, Review
from plasticity.tasks.boards import WORST_MOVE, Playouts, mark_worst_move, seat_for
from plasticity.tasks.contract import Deal, Game
from plasticity.tasks.go.task import GoTask
from plasticity.tasks.opening_pool import WinRates

SIZE = 7
KOMI = 7.5
OPENING_PLIES = 6
"""The stones on the board when the agent is Black. When it is White, there is one more."""
AHEAD, LEVEL = WinRates(0.52, 0.6), WinRates(0.44, 0.52)


class GoHard(GoTask):
    """Go that a plain search loses. The agent starts a little ahead, except in OOD games."""

    limits = GoTask.limits.model_copy(update={"max_calls": 96})
    failures: ClassVar[Mapping[str, str]] = {**GoTask.failures, "threw_win": WORST_MOVE}

    train_playouts: Playouts = (20_000,)
    id_playouts: Playouts = (20_000,)
    ood_playouts: Playouts = (60_000,)

    def deal(self, deal: Deal) -> Case:
        from plasticity.tasks.go.openings import pool, rated_within

        seat = seat_for(deal, self.train_playouts, self.id_playouts, self.ood_playouts)
        is_fit = rated_within(LEVEL if deal.split == "ood" else AHEAD)
        openings = pool(SIZE, KOMI, (OPENING_PLIES + (not seat.first),), is_fit)
        return self._case(deal, seat, openings, KOMI, "playouts", f"{seat.strength:,} playouts")

    def start(self, case: Case) -> Game:
        from plasticity.tasks.go.game import SearchGame

        return SearchGame(case.setup)

    def review(self, play: Play, recordings: Files) -> Review:
        from plasticity.tasks.go.review import by_skilled_search, review

        return mark_worst_move(play, review(play, by_skilled_search))
