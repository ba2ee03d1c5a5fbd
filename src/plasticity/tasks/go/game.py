"""The referee and the opponent of one game."""

from collections.abc import Mapping
from typing import Any

from plasticity.store.records import Files, Outcome
from plasticity.tasks.boards import BoardGame
from plasticity.tasks.engines import EngineProgram
from plasticity.tasks.go import gnugo
from plasticity.tasks.go.player import choose, choose_skilled
from plasticity.tasks.go.rules import COLUMNS, PASS, Board

RESISTANCE_PLAYOUTS = 2000


def your_margin(state: Mapping[str, Any]) -> float:
    return float(state["black_margin"] if state["you"] == "black" else 0 - state["black_margin"])


class GoGame(BoardGame):
    def __init__(self, setup: Mapping[str, Any]) -> None:
        self._seed = setup["seed"]
        self._board = Board(setup)
        self._state = state = self._board.state()
        self._prompt = (
            f"You are {state['you']} ({state['you'][0].upper()}). The board is "
            f"{state['size']}x{state['size']}, and komi is {state['komi']:g}. The moves so far, "
            f"Black's first: {' '.join(state['moves'])}.\n\n{self.view()}"
        )

    def prompt(self) -> str:
        return self._prompt

    def state(self) -> dict[str, Any]:
        return self._state

    def position(self) -> dict[str, Any]:
        return {key: self._state[key] for key in ("size", "komi", "you", "moves")}

    def legal_actions(self) -> list[str]:
        return self._board.legal_actions()

    def view(self) -> str:
        state, size = self._state, self._state["size"]
        rows = [f"{size - number}  {' '.join(row)}" for number, row in enumerate(state["board"])]
        status = f"{state['you']} (you) to move, {state['actions_left']} actions left"
        status = f"you {self.outcome({}).summary}" if state["done"] else status
        last = f"; the last move was {state['last_move']}"
        return "\n".join([*rows, f"   {' '.join(COLUMNS[:size])}", status + last])

    def outcome(self, scratch: Files) -> Outcome:
        you, margin = self._state["you"], your_margin(self._state)
        if not self._state["done"]:
            return Outcome(score=0, summary=f"did not finish as {you}", details={"you": you})
        result = f"{'won' if margin > 0 else 'lost'} by {abs(margin):g}" if margin else "drew"
        return Outcome(
            score=100 if margin > 0 else 0 if margin else 50,
            summary=f"{result} as {you}",
            details={"you": you, "winner": self._state["winner"], "margin": margin},
        )

    def _apply(self, action: str) -> None:
        self._board.apply(action)
        self._state = self._board.state()

    @property
    def _pass_wins(self) -> bool:
        """For the opponent."""
        return bool(self._state["passes"] == 1 and your_margin(self._state) < 0)


class GnuGoGame(GoGame):
    def __init__(self, program: EngineProgram, setup: Mapping[str, Any]) -> None:
        super().__init__(setup)
        self._program, self._level = program, setup["level"]

    def _play_engine(self) -> None:
        gnugo.play(self._program, self._state, self._level, self._seed, self._reply)

    def _reply(self, action: str) -> None:
        """GNU Go gives up by passing, even on a nearly empty board, which any play would then win.

        So unless its pass wins the game, a search plays on for it at the points still in dispute.
        """
        if action.lower() == PASS and not self._pass_wins:
            disputed = self._board.reach(0) & self._board.reach(1)
            action = choose(self._board, RESISTANCE_PLAYOUTS, self._seed, disputed).action
        self._apply(action)


class SearchGame(GoGame):
    def __init__(self, setup: Mapping[str, Any]) -> None:
        super().__init__(setup)
        self._playouts = setup["playouts"]

    def _play_engine(self) -> None:
        if self._pass_wins:
            self._apply(PASS)
        else:
            self._apply(choose_skilled(self._board, self._playouts, self._seed).action)
