"""The task's options and deals. Modules that need numba are imported only when they are used."""

from collections.abc import Mapping
from importlib import resources
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, model_validator

from plasticity.errors import InputError
from plasticity.store.records import Case, Files, Limits, Play, Review
from plasticity.study import Split
from plasticity.tasks.boards import BoardTask, Seat, Several, seat_for
from plasticity.tasks.contract import Deal, Game
from plasticity.tasks.hex.cues import CUES
from plasticity.tasks.hex.rules import Board
from plasticity.tasks.opening_pool import OpeningPool

INSTRUCTIONS = """\
The game is Hex, on a rhombus of hexagonal cells. Red and blue take turns to put one stone on an \
empty cell. Stones never move, and there is no swap and no pass. Red wins by joining the north \
edge (row 1) to the south edge (the last row) with a chain of touching stones. Blue wins by \
joining the west edge (column a) to the east edge (the last column). There are no draws. \
Only the win counts, however long it takes.

An action is a cell's name: its column's letter, then its row's number, such as "c4". Counting \
from 0, the cell at (row, column) = (r, c) touches (r-1, c), (r-1, c+1), (r, c-1), (r, c+1), \
(r+1, c-1) and (r+1, c). So c4 touches c3, d3, b4, d4, b5 and c5.

A game starts with some stones already placed, and with you to move. The opponent answers each \
move at once. The state has `done`, `size`, `board` (a string for each row, from row 1: "R" red, \
"B" blue, "." empty), `you` and `to_move` ("red" or "blue"), `winner` and `last_move`."""


Size = Annotated[int, Field(ge=4, le=8, strict=True)]
Budgets = Several[Annotated[int, Field(ge=1, le=1_000_000_000, strict=True)]]


class HexTask(BoardTask):
    """What `hex` and `hex-hard` share."""

    limits = Limits(games={"train": 40, "id": 40, "ood": 32})
    family = "hex"
    picture = "hex"
    cues = CUES
    failures: ClassVar[Mapping[str, str]] = {
        "missed_win": "a move would have won at once, and another was played",
        "missed_block": "the opponent's one immediate win could have been blocked, and was not",
        "threw_win": "the position was won with best play before the move, and lost after it",
    }

    def instructions(self) -> str:
        return INSTRUCTIONS

    def board_source(self) -> str:
        return resources.files(__package__).joinpath("rules.py").read_text(encoding="utf-8")

    def _case(self, deal: Deal, seat: Seat, pool: OpeningPool, unit: str) -> Case:
        """`unit` is what the opponent's strength is counted in."""
        opening = pool.draw(deal)
        return Case(
            key=opening,
            setup={"opening": opening, unit: seat.strength},
            label=f"{seat.strength:,} {unit}, {'red' if seat.first else 'blue'}",
            like_id=seat.like_id,
        )

    def _second_setup(self, setup: dict[str, Any], move: str) -> dict[str, Any]:
        from plasticity.tasks.hex.openings import start_state

        board = Board(start_state(setup["opening"]))
        board.apply(move)
        return setup | {"opening": "/".join(board.state()["board"])}

    def _colour(self, setup: dict[str, Any]) -> str:
        from plasticity.tasks.hex.openings import start_state

        return str(start_state(setup["opening"])["you"])


class Hex(HexTask):
    """Hex from contested openings. The defaults are the paper's."""

    size: Size = 6
    ood_size: Size | None = None
    opening_plies: Annotated[int, Field(ge=2, strict=True)] = 10
    """The stones on the board when the agent is red. When it is blue, there is one more."""
    train_nodes: Budgets = (10_000, 100_000, 1_000_000)
    id_nodes: Budgets = (10_000, 100_000, 1_000_000)
    ood_nodes: Budgets = (10_000_000,)

    @model_validator(mode="after")
    def _opening_fits(self) -> Self:
        most = min(self.size, self._size("ood")) ** 2 // 4 * 2
        if self.opening_plies % 2 or self.opening_plies > most:
            raise ValueError(
                f"opening_plies: must be even and at most {most} on this board, "
                f"not {self.opening_plies}"
            )
        return self

    def prepare(self, seed: int, needed: Mapping[Split, int]) -> list[str]:
        from plasticity.tasks.hex.openings import is_contested, pool

        for split, games in needed.items():
            size, plies = self._size(split), self.opening_plies
            pools = (pool(size, plies + more, is_contested) for more in (0, 1))
            if games and not all(each.holds(seed, games) for each in pools):
                raise InputError(
                    f"opening_plies: {size}x{size} Hex has too few contested openings of {plies} "
                    f"plies for {games:,} {split} games; change opening_plies, raise size, "
                    "or play fewer games"
                )
        return []

    def deal(self, deal: Deal) -> Case:
        from plasticity.tasks.hex.openings import is_contested, pool

        seat = seat_for(deal, self.train_nodes, self.id_nodes, self.ood_nodes)
        plies = self.opening_plies + (not seat.first)
        return self._case(deal, seat, pool(self._size(deal.split), plies, is_contested), "nodes")

    def start(self, case: Case) -> Game:
        from plasticity.tasks.hex.engine import best_move
        from plasticity.tasks.hex.game import HexGame

        setup: dict[str, Any] = case.setup
        return HexGame(setup["opening"], lambda state: best_move(state, setup["nodes"]))

    def review(self, play: Play, recordings: Files) -> Review:
        from plasticity.tasks.hex.review import by_distance, review

        return review(play, by_distance)

    def _size(self, split: Split) -> int:
        return self.ood_size if split == "ood" and self.ood_size else self.size
