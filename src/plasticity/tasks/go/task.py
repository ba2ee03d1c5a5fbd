"""The task's options and deals. Modules that need numba are imported only when they are used."""

from collections.abc import Mapping
from importlib import resources
from typing import Annotated, Any, ClassVar

from pydantic import Field, JsonValue

from plasticity.errors import InputError
from plasticity.store.records import Case, Files, Limits, Play, Review
from plasticity.study import Split
from plasticity.tasks.boards import BoardTask, Seat, Several, seat_for
from plasticity.tasks.contract import Deal, Game
from plasticity.tasks.engines import EngineTask
from plasticity.tasks.go import gnugo
from plasticity.tasks.go.cues import CUES
from plasticity.tasks.go.rules import COLOURS
from plasticity.tasks.opening_pool import OpeningPool

INSTRUCTIONS = """\
The game is Go, on a small square board. Black and White take turns to put a stone on an empty \
point, or to pass. A group with no liberty is captured. Suicide is illegal, and so is any move \
that recreates an earlier arrangement of the stones (positional superko).

The game ends after two passes in a row, or after three actions for each point of the board (75 on \
5x5), counting both sides and the opening. It is scored by area, as the board stands: your stones, \
plus the empty regions that touch only your stones; White adds komi. No stone is judged dead, so \
capture what you think is dead before you pass. The higher total wins; the margin is irrelevant.

An action is "pass" or a point's name: its column's letter from the left, then its row's number \
from the bottom, such as "C3".

A game starts with some moves already played, and with you to move. The opponent answers each move \
at once. The state has `done`, `size`, `komi`, `board` (a string for each row, top row first: "B" \
black, "W" white, "." empty), `you` and `to_move` ("black" or "white"), `winner`, `black_margin` \
(Black's lead after komi, were the game to end now), `passes` (in a row), `actions_left`, \
`last_move` and `moves` (all so far)."""

Size = Annotated[int, Field(ge=5, le=7, strict=True)]
Levels = Several[Annotated[int, Field(ge=0, le=10, strict=True)]]


class GoTask(BoardTask):
    """What `go` and `go-hard` share."""

    limits = Limits(games={"train": 20, "id": 20, "ood": 12})
    family = "go"
    picture = "go"
    cues = CUES
    failures: ClassVar[Mapping[str, str]] = {
        "self_atari": "the move captured nothing, and left its own group with one liberty",
        "passed_behind": "the agent passed while it was behind on the board",
        "threw_win": "a search rates the position as winning before the move, and losing after it",
    }

    def instructions(self) -> str:
        return INSTRUCTIONS

    def board_source(self) -> str:
        return resources.files(__package__).joinpath("rules.py").read_text(encoding="utf-8")

    def _case(
        self, deal: Deal, seat: Seat, pool: OpeningPool, komi: float, unit: str, opponent: str
    ) -> Case:
        """`unit` is what the opponent's strength is counted in, and `opponent` is for the label."""
        from plasticity.tasks.go.openings import moves_of

        opening, rng = pool.draw(deal), deal.rng()
        you = "black" if seat.first else "white"
        return Case(
            key=opening,
            setup={
                "size": len(opening.split("/")),
                "komi": komi,
                "you": you,
                "moves": list[JsonValue](moves_of(opening, rng)),
                unit: seat.strength,
                "seed": rng.randrange(1, 2**31),
            },
            label=f"{opponent}, {you}",
            like_id=seat.like_id,
        )

    def _second_setup(self, setup: dict[str, Any], move: str) -> dict[str, Any]:
        moves = [*setup["moves"], move]
        return setup | {"you": COLOURS[len(moves) % 2], "moves": moves}


class Go(GoTask, EngineTask):
    """Go against GNU Go, from contested openings. The defaults are the paper's."""

    size: Size = 5
    ood_size: Size | None = None
    komi: Annotated[float, Field(ge=-25, le=25, multiple_of=0.5, strict=True)] = 9.5
    opening_plies: Several[Annotated[int, Field(ge=2, le=16, multiple_of=2, strict=True)]] = (4, 6)
    """The stones on the board when the agent is Black. When it is White, there is one more."""
    train_levels: Levels = (5, 6, 7, 8, 9)
    id_levels: Levels = (5, 6, 7, 8, 9)
    ood_levels: Levels = (10,)

    def engines(self) -> dict[str, str]:
        return {"gnugo": gnugo.version(self.program("gnugo", *gnugo.ARGUMENTS))}

    def prepare(self, seed: int, needed: Mapping[Split, int]) -> list[str]:
        self.engines()
        for split, games in needed.items():
            if games and not all(self._pool(split, b).holds(seed, games) for b in (True, False)):
                size = self._size(split)
                raise InputError(
                    f"opening_plies: {size}x{size} Go with komi {self.komi:g} has too few "
                    f"contested openings of {list(self.opening_plies)} plies for {games:,} {split} "
                    "games; raise opening_plies, change size or komi, or play fewer games"
                )
        return []

    def deal(self, deal: Deal) -> Case:
        seat = seat_for(deal, self.train_levels, self.id_levels, self.ood_levels)
        pool = self._pool(deal.split, seat.first)
        return self._case(deal, seat, pool, self.komi, "level", f"level {seat.strength}")

    def start(self, case: Case) -> Game:
        from plasticity.tasks.go.game import GnuGoGame

        return GnuGoGame(self.program("gnugo", *gnugo.ARGUMENTS), case.setup)

    def review(self, play: Play, recordings: Files) -> Review:
        from plasticity.tasks.go.review import by_quick_search, review

        return review(play, by_quick_search)

    def _size(self, split: Split) -> int:
        return self.ood_size if split == "ood" and self.ood_size else self.size

    def _pool(self, split: Split, black: bool) -> OpeningPool:
        from plasticity.tasks.go.openings import is_contested, pool

        lengths = tuple(plies + (not black) for plies in self.opening_plies)
        return pool(self._size(split), self.komi, lengths, is_contested)
