"""What the board games share: two sides, turns at sides and strengths, and pools of openings."""

import hashlib
import itertools
import math
import random
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Generic, TypeVar

from pydantic import BeforeValidator, Field

from plasticity.errors import InputError
from plasticity.store.records import Case
from plasticity.tasks.contract import Deal, Game, IllegalActionError, Task

T = TypeVar("T")

SELF_PLAY = "self-play"
"""The opponent's name in a case's label."""
WALKOVER = "walkover"
"""A key of an outcome's details: the other side of a game of self-play forfeited."""

LANES = ("train", "id", "ood", "gate")
STRIPE = 5_000
"""Candidates in a stripe: so many that every stripe holds about the same number of openings."""
SPARE = 5
"""Openings beyond those needed that a stripe must show, since small counts vary most."""
SAMPLE = 40
"""Openings enough to tell how many a stripe holds."""
GLANCE_ERROR = 0.08
MOST_FINAL = 1_000_000
"""Candidates for final deals. They are the first of the gate's lane, and at most half of it."""


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


Several = Annotated[tuple[T, ...], Field(min_length=1), BeforeValidator(_listed)]
"""An option that is one value or a list of them."""

Lead = tuple[float, float]
"""The win rates between which a search puts the agent in an opening."""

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
    """Whether training games are played so. All others stay against the engine."""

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


def seat(deal: Deal, train: Sequence[int], held_out: Sequence[int], ood: Sequence[int]) -> Seat:
    """Games come in pairs, one of each colour, and the pairs take the strengths in turn.

    The turn runs on across checkpoints from a random start, so small splits get the same mix.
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


def has_lead(lead: Lead, glance: Callable[[], float], search: Callable[[], float]) -> bool:
    """Whether a search rates an opening so. A cheap one turns most candidates away first."""
    low, high = lead
    return low - GLANCE_ERROR <= glance() <= high + GLANCE_ERROR and low <= search() <= high


def placings(counts: Mapping[str, int]) -> int:
    """The number of ways to line up so many of each mark."""
    return math.factorial(sum(counts.values())) // math.prod(map(math.factorial, counts.values()))


def placing(counts: Mapping[str, int], rank: int) -> str:
    """One of those ways, which are ranked as words are, with the marks as their alphabet."""
    left, ways, cells = dict(counts), placings(counts), ""
    for remaining in range(sum(counts.values()), 0, -1):
        for mark, count in left.items():
            if rank < (share := ways * count // remaining):
                cells, ways, left[mark] = cells + mark, share, count - 1
                break
            rank -= share
    return cells


def in_rows(cells: str) -> str:
    """A square board's cells as an opening is written: its rows joined by "/"."""
    size = math.isqrt(len(cells))
    return "/".join(cells[start : start + size] for start in range(0, len(cells), size))


def shuffled(index: int, size: int, key: object) -> int:
    """Item `index` of a keyed shuffle of `range(size)`, however large (a Feistel network)."""
    side = math.isqrt(size - 1) + 1
    while True:
        left, right = divmod(index, side)
        for step in range(4):
            digest = hashlib.blake2b(f"{key} {step} {right}".encode()).digest()
            left, right = right, (left + int.from_bytes(digest)) % side
        index = left * side + right
        if index < size:
            return index


@dataclass(frozen=True)
class OpeningPool(Generic[T]):
    """The openings for one colour, dealt without repeats and with nothing remembered.

    The seed shuffles the candidates into a lane for each split, and one that the gate and final
    deals divide. A lineage shuffles each lane into stripes, and its games take the stripes'
    openings in turn.
    """

    size: int
    """The number of candidates."""
    opening: Callable[[int], T | None]
    """A candidate's opening, or None if it is unfit. Of symmetric twins, only one may be fit."""

    def draw(self, deal: Deal) -> T:
        """The opening of a deal whose colour comes from `seat`."""
        lane = "final" if deal.final else deal.split if deal.serial >= 0 else "gate"
        pair = deal.serial // 2 if deal.serial >= 0 else ~deal.serial // 2
        depth, stripe = divmod(pair, self._stripes(lane))
        openings = self._walk(deal.seed, deal.lineage, lane, stripe)
        # The gate's games are never scored, and a final test passes over a key that it has had.
        if lane in ("gate", "final"):
            openings = itertools.cycle(openings)
        for opening in itertools.islice(openings, depth, None):
            return opening
        raise InputError("the pool of openings is used up; choose longer openings")

    def holds(self, seed: int, games: int) -> bool:
        """Whether a split of so many games fits, with a wide margin: half a stripe must do."""
        stripes = self._stripes("train")
        wanted = math.ceil(math.ceil(games / 2) / stripes) + SPARE
        enough = min(wanted, SAMPLE)
        tries = self._length("train") // stripes // 2 * enough // wanted
        sample = itertools.islice(self._walk(seed, 0, "train", 0, tries), enough)
        return enough <= tries and len(list(sample)) == enough

    def _length(self, lane: str) -> int:
        whole = self.size // len(LANES)
        return min(whole // 2, MOST_FINAL) if lane == "final" else whole

    def _stripes(self, lane: str) -> int:
        return max(1, self._length(lane) // STRIPE)

    def _walk(
        self, seed: int, lineage: int, lane: str, stripe: int, limit: int | None = None
    ) -> Iterator[T]:
        length, number = self._length(lane), LANES.index("gate" if lane == "final" else lane)
        for place in range(stripe, length, self._stripes(lane))[:limit]:
            index = shuffled(place, length, (seed, lineage, lane))
            if lane == "gate" and index < self._length("final"):
                continue
            candidate = shuffled(index * len(LANES) + number, self.size, seed)
            if (opening := self.opening(candidate)) is not None:
                yield opening
