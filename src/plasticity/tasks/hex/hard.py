"""Hex on a larger board, from nearly level openings, against a Monte Carlo search."""

from typing import Annotated, Any

from pydantic import Field

from plasticity.store.records import Case
from plasticity.tasks.boards import Playouts, seat
from plasticity.tasks.contract import Deal, Game
from plasticity.tasks.hex.task import HexTask

LEAD, OOD_LEAD = (0.55, 0.66), (0.44, 0.52)
"""The agent starts a little ahead, and in OOD games level or behind."""

Size = Annotated[int, Field(ge=7, le=8, strict=True)]


class HexHard(HexTask):
    """Hex that a plain search does not win."""

    size: Size = 8
    opening_plies: Annotated[int, Field(ge=6, le=12, multiple_of=2, strict=True)] = 6
    """The stones on the board when the agent is red. When it is blue, there is one more."""
    train_playouts: Playouts = (100_000,)
    id_playouts: Playouts = (100_000,)
    ood_playouts: Playouts = (300_000,)

    def deal(self, deal: Deal) -> Case:
        from plasticity.tasks.hex.openings import leads_by, pool

        place = seat(deal, self.train_playouts, self.id_playouts, self.ood_playouts)
        plies = self.opening_plies + (not place.first)
        opening = pool(self.size, plies, leads_by(OOD_LEAD if deal.split == "ood" else LEAD)).draw(
            deal
        )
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
