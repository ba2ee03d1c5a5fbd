"""Go on a larger board, from nearly level openings, against a Monte Carlo search."""

from typing import Annotated

from pydantic import Field, JsonValue

from plasticity.store.records import Case
from plasticity.tasks.boards import Playouts, seat
from plasticity.tasks.contract import Deal, Game
from plasticity.tasks.go.task import GoTask

KOMI = 7.5

LEAD, OOD_LEAD = (0.52, 0.6), (0.44, 0.52)
"""The agent starts a little ahead, and in OOD games level or behind."""

Size = Annotated[int, Field(ge=6, le=7, strict=True)]


class GoHard(GoTask):
    """Go that a plain search does not win."""

    limits = GoTask.limits.model_copy(update={"max_calls": 96})

    size: Size = 7
    opening_plies: Annotated[int, Field(ge=6, le=12, multiple_of=2, strict=True)] = 6
    """The stones on the board when the agent is Black. When it is White, there is one more."""
    train_playouts: Playouts = (5_000,)
    id_playouts: Playouts = (5_000,)
    ood_playouts: Playouts = (15_000,)

    def deal(self, deal: Deal) -> Case:
        from plasticity.tasks.go.openings import leads_by, moves_of, pool

        place = seat(deal, self.train_playouts, self.id_playouts, self.ood_playouts)
        plies, rng = self.opening_plies + (not place.first), deal.rng()
        opening = pool(
            self.size, KOMI, (plies,), leads_by(OOD_LEAD if deal.split == "ood" else LEAD)
        ).draw(deal)
        you = "black" if place.first else "white"
        return Case(
            key=opening,
            setup={
                "size": self.size,
                "komi": KOMI,
                "you": you,
                "moves": list[JsonValue](moves_of(opening, rng)),
                "playouts": place.strength,
                "seed": rng.randrange(1, 2**31),
            },
            label=f"{place.strength:,} playouts, {you}",
            like_id=place.like_id,
        )

    def start(self, case: Case) -> Game:
        from plasticity.tasks.go.game import SearchGame

        return SearchGame(case.setup)
