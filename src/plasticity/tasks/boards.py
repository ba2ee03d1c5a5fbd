"""What the board games share: two sides, self-play, and the rotation of colours and opponents."""

import random
from abc import abstractmethod
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, Any, TypeVar

from pydantic import BeforeValidator, Field

from plasticity.store.records import Case, Play, Review
from plasticity.tasks.contract import Deal, Game, IllegalActionError, Task

T = TypeVar("T")

SELF_PLAY = "self-play"
"""The opponent's name in a case's label."""
WALKOVER = "walkover"
"""A key of an outcome's details: the other side of a game of self-play forfeited."""

WORST_MOVE = "the move threw a clear win away or, by a search's estimate, cost most in a lost game"
"""What `threw_win` means in the hard tasks."""


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


Several = Annotated[tuple[T, ...], Field(min_length=1), BeforeValidator(_listed)]
"""An option that is one value or a list of them."""

Playouts = Several[Annotated[int, Field(ge=1, le=1_000_000, strict=True)]]


class BoardGame(Game):
    """A game of two sides. Its state has `you` and `last_move`."""

    @abstractmethod
    def _apply(self, action: str) -> None:
        """Play for the side to move, or raise `ValueError` with the reason."""

    @abstractmethod
    def _play_engine(self) -> None:
        """Have the engine play for the side to move."""

    def move(self, action: str) -> str:
        """Play for the side to move, with no reply, and return the move in its standard form."""
        try:
            self._apply(action)
        except ValueError as error:
            raise IllegalActionError(str(error)) from None
        return str(self.state()["last_move"])

    def submit(self, action: str) -> str | None:
        self.move(action)
        if self.state()["done"]:
            return None
        self._play_engine()
        return str(self.state()["last_move"])


class BoardTask(Task):
    """A task whose games are `BoardGame`s, which two instances of the agent can play."""

    self_play: bool = Field(False, strict=True, exclude_if=lambda on: not on)
    """Whether the agent plays itself in training. All other games stay against the engine."""

    def first_side(self, case: Case) -> Case:
        """The self-play case of whoever moves first from a dealt case."""
        return self._side(case, self._first_setup(case.setup))

    def second_side(self, first: Case, move: str) -> Case:
        """The other side's, which begins after that first move."""
        return self._side(first, self._second_setup(first.setup, move))

    def _first_setup(self, setup: dict[str, Any]) -> dict[str, Any]:
        return setup

    @abstractmethod
    def _second_setup(self, setup: dict[str, Any], move: str) -> dict[str, Any]: ...

    def _colour(self, setup: dict[str, Any]) -> str:
        return str(setup["you"])

    def _side(self, case: Case, setup: dict[str, Any]) -> Case:
        label = f"{SELF_PLAY}, {self._colour(setup)}"
        return Case(key=case.key, setup=setup, label=label, like_id=False)


@dataclass(frozen=True)
class Seat:
    """The agent's side, and its opponent."""

    first: bool
    """Whether the agent has the colour that moves first from the empty board."""
    strength: int
    like_id: bool
    """As in `Case`."""


def seat_for(deal: Deal, train: Sequence[int], held_out: Sequence[int], ood: Sequence[int]) -> Seat:
    """Games come in pairs, one of each colour, and the pairs take the strengths in turn.

    The rotation runs on across checkpoints from a random start, so small splits get the same mix.
    """
    start = random.Random(repr((deal.seed, deal.lineage, deal.split)))
    pair, side = divmod(deal.serial, 2)
    first = side == start.randrange(2)
    strengths = {"train": train, "id": held_out, "ood": ood}[deal.split]
    strength = strengths[(pair + start.randrange(len(strengths))) % len(strengths)]
    return Seat(first, strength, deal.split != "train" or drawn_like_id(strength, train, held_out))


def drawn_like_id(strength: int, train: Sequence[int], held_out: Sequence[int]) -> bool:
    """Whether training games at this strength belong to a part that has the ID split's mix."""
    have, want = Counter(train), Counter(held_out)
    shares = {have[each] / count for each, count in want.items()}
    return have[strength] > 0 and strength in want and len(shares) == 1


def mark_worst_move(play: Play, review: Review) -> Review:
    """In a lost game with no `threw_win`, give that to the move where the evaluation fell most.

    From a nearly level opening, a game is mostly lost before any position is clearly won or lost.
    """
    details = play.outcome.details
    lost = details.get("winner") not in (None, details.get("you"))
    falls = {
        after.move: (before.evaluation or 0) - (after.evaluation or 0)
        for before, after in pairwise(review.frames)
    }
    if lost and review.grades and not any("threw_win" in g.failures for g in review.grades):
        max(review.grades, key=lambda grade: falls[grade.move]).failures.append("threw_win")
    return review
