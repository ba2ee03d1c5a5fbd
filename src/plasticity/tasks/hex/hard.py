"""Hex on a larger board, from even openings, against a Monte Carlo search."""

from typing import Annotated, Any

from pydantic import Field

from plasticity.store.records import Case
from plasticity.tasks.boards import Playouts, seat
from plasticity.tasks.contract import Deal, Game
from plasticity.tasks.hex.task import HexTask

Size = Annotated[int, Field(ge=7, le=8, strict=True)]


class HexHard(HexTask):
    """Hex that a plain search does not win."""

    size: Size = 7
    ood_size: Size = 8
    opening_plies: Annotated[int, Field(ge=6, le=12, multiple_of=2, strict=True)] = 6
    """The stones on the board when the agent is red. When it is blue, there is one more."""
    train_playouts: Playouts = (60_000,)
    id_playouts: Playouts = (60_000,)
    ood_playouts: Playouts = (200_000,)

    def deal(self, deal: Deal) -> Case:
        from plasticity.tasks.hex.openings import is_even, pool

        place = seat(deal, self.train_playouts, self.id_playouts, self.ood_playouts)
        size = self.ood_size if deal.split == "ood" else self.size
        opening = pool(size, self.opening_plies + (not place.first), is_even).draw(deal)
        return Case(
            key=opening,
            setup={"opening": opening, "playouts": place.strength},
            label=f"{place.strength:,} playouts, {'red' if place.first else 'blue'}",
            like_id=place.like_id,
        )

    def start(self, case: Case) -> Game:
        from plasticity.tasks.hex.game import HexGame
        from plasticity.tasks.hex.monte_carlo import choose

        setup: dict[str, Any] = case.setup
        return HexGame(setup["opening"], lambda state: choose(state, setup["playouts"]).action)
