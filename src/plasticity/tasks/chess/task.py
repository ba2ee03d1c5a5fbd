"""The two chess profiles. Modules that need python-chess are imported only when they are used."""

from collections.abc import Mapping
from functools import cache
from importlib import resources
from typing import Annotated, Any, ClassVar

from pydantic import Field

from plasticity.store.records import Case, Files, Limits, Play, Review
from plasticity.study import Split
from plasticity.tasks.boards import SELF_PLAY, BoardTask, Several, seat_for
from plasticity.tasks.chess import stockfish
from plasticity.tasks.chess.cues import CUES
from plasticity.tasks.contract import Deal, Game
from plasticity.tasks.engines import EngineTask

INSTRUCTIONS = """\
The game is standard chess, from the initial position. Checkmate wins. Stalemate, threefold \
repetition, fifty moves with no capture or pawn move, and insufficient material each draw the game \
at once, with no claim. A win scores 100, a draw 50. A game that is still going after 300 plies \
(150 moves each) scores 0, like a loss. Nobody resigns or offers a draw.

An action is a move in UCI ("e2e4", "e1g1" to castle, "e7e8q" to promote) or in SAN ("Nf3", "O-O", \
"e8=Q"). Legal actions and the opponent's moves are given in UCI.

The opponent answers each move at once. The state has `done`, `fen`, `board` (a string for each \
rank, from rank 8: White in capitals, "." empty), `you` and `to_move` ("white" or "black"), \
`in_check`, `winner`, `ending` (why the game is over), `last_move` and `moves` (all so far)."""

# Dataclasses look their module up while they are defined. After that, nothing can import it.
LOADER = """\
import sys, types
chess = sys.modules["_chess_rules"] = types.ModuleType("_chess_rules")
exec(compile({source!r}, "<chess rules>", "exec", optimize=2), vars(chess))
del sys.modules["_chess_rules"]
"""

Skills = Several[Annotated[int, Field(ge=0, le=stockfish.FULL_SKILL, strict=True)]]
Nodes = Annotated[int, Field(ge=1, le=100_000_000, strict=True)]


@cache
def _board_source() -> str:
    """Our rules, with the installed python-chess in place of its import."""
    library = resources.files("chess").joinpath("__init__.py").read_text(encoding="utf-8")
    rules = resources.files(__package__).joinpath("rules.py").read_text(encoding="utf-8")
    return rules.replace("\nimport chess\n", "\n" + LOADER.format(source=library), 1)


class ChessHard(BoardTask, EngineTask):
    """Chess against Stockfish. The defaults are the paper's."""

    limits = Limits(
        games={"train": 16, "id": 12, "ood": 12},
        max_calls=64,
        reflection_attempts=6,
        reflection_tool_seconds=1800,
    )
    repeatable = False  # Stockfish seeds its weaker skills from the clock
    family = "chess"
    picture = "chess"
    cues = CUES
    failures: ClassVar[Mapping[str, str]] = {
        "inaccuracy": "the move lost 50 to 99 centipawns against the engine's choice",
        "mistake": "the move lost 100 to 199 centipawns against the engine's choice",
        "blunder": "the move lost 200 centipawns or more, or allowed a forced mate",
    }

    train_skills: Skills = (1, 2, 3, 4, 5, 6, 7, 8)
    id_skills: Skills = (3, 4, 5, 6, 7, 8)
    ood_skills: Skills = (12,)
    nodes: Nodes = 20_000
    """The opponent's search for each move."""
    grading_nodes: Nodes = 10_000

    def instructions(self) -> str:
        return INSTRUCTIONS

    def board_source(self) -> str:
        return _board_source()

    def engines(self) -> dict[str, str]:
        return {"stockfish": stockfish.version(self.program("stockfish"))}

    def prepare(self, seed: int, needed: Mapping[Split, int]) -> list[str]:
        self.engines()
        return []

    def deal(self, deal: Deal) -> Case:
        seat = seat_for(deal, self.train_skills, self.id_skills, self.ood_skills)
        split = "final" if deal.final else deal.split
        you = "white" if seat.first else "black"
        return Case(
            # Stockfish draws its own moves at random, so no game gives away another.
            key=f"{deal.seed}/{deal.lineage}/{deal.checkpoint}/{split}/{deal.serial}",
            setup={"you": you, "skill": seat.strength},
            label=f"skill {seat.strength}, {you}",
            like_id=seat.like_id,
        )

    def start(self, case: Case) -> Game:
        from plasticity.tasks.chess.game import ChessGame

        return ChessGame(self.program("stockfish"), case.setup, self.nodes)

    def review(self, play: Play, recordings: Files) -> Review:
        from plasticity.tasks.chess.game import RECORD
        from plasticity.tasks.chess.review import review

        you, moves = str(play.case.setup["you"]), recordings[RECORD].decode().split()
        return review(self.program("stockfish"), you, moves, self.grading_nodes)

    def feedback(self, play: Play, review: Review, recordings: Files) -> Files:
        """Self-play has no teacher, so it gets none of Stockfish's notes."""
        alone = play.case.label.startswith(SELF_PLAY)
        return super().feedback(play, Review() if alone else review, recordings)

    def _first_setup(self, setup: dict[str, Any]) -> dict[str, Any]:
        return setup | {"you": "white"}

    def _second_setup(self, setup: dict[str, Any], move: str) -> dict[str, Any]:
        return setup | {"you": "black", "moves": [move]}


class ChessEasy(ChessHard):
    """Chess against Stockfish's lowest skills, which the paper does not name."""

    limits = ChessHard.limits.model_copy(update={"games": {"train": 16, "id": 16, "ood": 12}})

    train_skills: Skills = (0, 1, 2, 3)
    id_skills: Skills = (0, 1, 2, 3)
    ood_skills: Skills = (6,)
