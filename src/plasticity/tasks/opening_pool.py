"""Openings of random stones for Hex and Go: numbering them, and dealing them without repeats.

Every placing of the stones has a number, and is a candidate. A task says which are fit to play.
There are far too many to list, so each is built from its number when it is needed.
"""

import hashlib
import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from plasticity.errors import InputError
from plasticity.tasks.contract import Deal

LANES = ("train", "id", "ood", "gate")
STRIPE = 5_000
"""Candidates in a stripe: so many that every stripe holds about the same number of openings."""
SPARE = 5
"""Openings beyond those needed that a stripe must show, since small counts vary most."""
SAMPLE = 40
"""Openings enough to tell how many a stripe holds."""
MOST_FINAL = 1_000_000
"""Candidates for final deals. They are the first of the gate's lane, and at most half of it."""


@dataclass(frozen=True)
class WinRates:
    """The agent's chances, as a search estimates them, that make an opening fit to play."""

    low: float
    high: float

    def admit(self, quick_estimate: Callable[[], float], estimate: Callable[[], float]) -> bool:
        """The quick estimate is rough, but it spares most candidates the slow one."""
        error = 0.08
        return (
            self.low - error <= quick_estimate() <= self.high + error
            and self.low <= estimate() <= self.high
        )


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
class OpeningPool:
    """The openings for one colour, dealt without repeats and with nothing remembered.

    The study's seed shuffles the candidates into four lanes: one for each split, and one that the
    gate and final deals share. Each lineage shuffles a lane into stripes. With s stripes, pair n
    of games gets fit opening number n // s of stripe n % s, so a deal tests few candidates.
    """

    size: int
    """The number of candidates."""
    opening: Callable[[int], str | None]
    """A candidate's opening, or None if it is unfit. Of symmetric twins, only one may be fit."""

    def draw(self, deal: Deal) -> str:
        """The opening of a deal whose colour comes from `seat_for`."""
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
    ) -> Iterator[str]:
        length, number = self._length(lane), LANES.index("gate" if lane == "final" else lane)
        for place in range(stripe, length, self._stripes(lane))[:limit]:
            index = shuffled(place, length, (seed, lineage, lane))
            if lane == "gate" and index < self._length("final"):
                continue
            candidate = shuffled(index * len(LANES) + number, self.size, seed)
            if (opening := self.opening(candidate)) is not None:
                yield opening
