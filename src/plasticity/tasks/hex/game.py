"""The referee and the opponent of one game."""

from collections.abc import Callable
from string import ascii_lowercase
from typing import Any

from plasticity.store.records import Files, Outcome
from plasticity.tasks.boards import BoardGame
from plasticity.tasks.hex.openings import start_state
from plasticity.tasks.hex.rules import Board

GOALS = {
    "red": "red (R), and join north to south",
    "blue": "blue (B), and join west to east",
}


def diagram(rows: list[str]) -> str:
    """The board with each row set further right, so that cells touch as they do in play."""
    lines = [f"{' ' * number}{number + 1}  {' '.join(row)}" for number, row in enumerate(rows)]
    return "\n".join([f"   {' '.join(ascii_lowercase[: len(rows)])}", *lines])


class HexGame(BoardGame):
    def __init__(self, opening: str, engine: Callable[[dict[str, Any]], str]) -> None:
        self._start = start_state(opening)
        self._board = Board(self._start)
        self._engine = engine

    def prompt(self) -> str:
        rows = self._start["board"]
        return (
            f"You are {GOALS[self._start['you']]}. The board is {len(rows)}x{len(rows)}, "
            f"and it is your move.\n\n{diagram(rows)}"
        )

    def state(self) -> dict[str, Any]:
        return self._board.state()

    def position(self) -> dict[str, Any]:
        return self.state()

    def legal_actions(self) -> list[str]:
        return self._board.legal_actions()

    def view(self) -> str:
        state = self.state()
        status = f"{state['winner']} has won" if state["done"] else f"{state['you']} (you) to move"
        last = f"; the last move was {state['last_move']}" if state["last_move"] else ""
        return f"{diagram(state['board'])}\n{status}{last}"

    def _apply(self, action: str) -> None:
        self._board.apply(action)

    def _play_engine(self) -> None:
        self._board.apply(self._engine(self.state()))

    def outcome(self, scratch: Files) -> Outcome:
        state = self.state()
        won = state["winner"] == state["you"]
        result = "won" if won else "lost" if state["done"] else "did not finish"
        return Outcome(
            score=100 if won else 0,
            summary=f"{result} as {state['you']}",
            details={"you": state["you"], "winner": state["winner"]},
        )
