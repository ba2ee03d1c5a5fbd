"""The referee and the opponent of one game."""

from collections.abc import Mapping
from typing import Any

from plasticity.store.records import Files, Outcome
from plasticity.tasks.boards import BoardGame
from plasticity.tasks.chess import stockfish
from plasticity.tasks.chess.rules import MOVE_LIMIT, Board
from plasticity.tasks.engines import EngineProgram

RECORD = "moves.uci"
"""The whole game. `Play.moves` lacks White's first move when that is the engine's."""


class ChessGame(BoardGame):
    def __init__(self, program: EngineProgram, setup: Mapping[str, Any], nodes: int) -> None:
        self._program, self._skill, self._nodes = program, setup["skill"], nodes
        you = setup["you"]
        self._board = Board({"you": you, "moves": setup.get("moves", [])})
        self._state = self._board.state()
        if self._state["to_move"] != you:
            self._play_engine()
        self._prompt = f"You are {you}.\n\n{self.view()}"

    def prompt(self) -> str:
        return self._prompt

    def state(self) -> dict[str, Any]:
        return self._state

    def position(self) -> dict[str, Any]:
        return {"you": self._state["you"], "moves": self._state["moves"]}

    def legal_actions(self) -> list[str]:
        return self._board.legal_actions()

    def view(self) -> str:
        state = self._state
        rows = [f"{8 - number}  {' '.join(row)}" for number, row in enumerate(state["board"])]
        status = f"{state['you']} (you) to move{', in check' if state['in_check'] else ''}"
        status = f"you {self.outcome({}).summary}" if state["done"] else status
        last = f"; the last move was {state['last_move']}" if state["last_move"] else ""
        return "\n".join([*rows, "   a b c d e f g h", f"FEN {state['fen']}", status + last])

    def outcome(self, scratch: Files) -> Outcome:
        you, winner, ending = (self._state[key] for key in ("you", "winner", "ending"))
        drawn = not winner and ending not in (None, MOVE_LIMIT)
        result = "drew" if drawn else "won" if winner == you else "lost"
        return Outcome(
            score=50 if drawn else 100 if winner == you else 0,
            summary=f"{result} as {you}, by {ending}" if ending else f"did not finish as {you}",
            details={"you": you, "winner": winner, "ending": ending},
        )

    def recordings(self) -> Files:
        return {RECORD: " ".join(self._state["moves"]).encode() + b"\n"}

    def _apply(self, action: str) -> None:
        self._board.apply(action)
        self._state = self._board.state()

    def _play_engine(self) -> None:
        stockfish.play(self._program, self._state["moves"], self._skill, self._nodes, self._apply)
