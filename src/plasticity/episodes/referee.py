"""Stands between agent code and a game: answers its requests and records its decisions."""

import json
import threading
from collections.abc import Callable
from typing import Any

from plasticity.episodes.task_errors import task_code
from plasticity.errors import PlasticityError
from plasticity.store.records import Move
from plasticity.tasks.contract import Game, IllegalActionError, Task


class Referee:
    def __init__(self, task: Task, game: Game, count_used: Callable[[], int]) -> None:
        self.task = task
        self.game = game
        self.count_used = count_used
        self.moves: list[Move] = []
        self.illegal = 0
        self.turn = 0
        self.recovery_from: int | None = None
        """The number of moves when the recovery call began, for as long as it lasts."""
        self.fault: PlasticityError | None = None
        """A failure that is not the agent's. It ends the game unscored."""
        self.lock = threading.Lock()
        self.state = game.state()

    @property
    def over(self) -> bool:
        return bool(self.state["done"])

    @property
    def view(self) -> str:
        with self.lock, task_code():
            return self.game.view() or json.dumps(self.state, ensure_ascii=False)

    def serve(self, request: dict[str, Any]) -> dict[str, Any]:
        with self.lock:
            try:
                if self.fault is None:
                    with task_code():
                        return self._answer(request)
            except IllegalActionError as error:
                self.illegal += 1
                return {"error": f"Illegal action: {error}"}
            except PlasticityError as error:
                self.fault = error
        return {"error": "The game has been stopped."}

    def _answer(self, request: dict[str, Any]) -> dict[str, Any]:
        match request:
            case {"op": "state"}:
                game = self.game
                return {"state": self.state, "view": game.view(), "position": game.position()}
            case {"op": "legal"}:
                return {"actions": [] if self.over else self.game.legal_actions()}
            case {"op": "submit", "action": str() | int() | float() as action}:
                # A lone surrogate could not be stored.
                return self._submit(str(action).encode(errors="replace").decode())
            case {"op": "board"} if self.recovery_from is not None:
                return {"error": "There is no analysis board in the recovery call."}
            case {"op": "board"}:
                source = self.task.board_source()
                return {"source": source} if source else {"error": "No analysis board here."}
        return {"error": "That request is not possible in a game. An action is a string."}

    def _submit(self, action: str) -> dict[str, Any]:
        if self.over:
            return {"error": "The episode is over."}
        if self.recovery_from is not None and len(self.moves) > self.recovery_from:
            return {"error": "The recovery call may submit only one action."}
        used = self.count_used()
        reply = self.game.submit(action)
        self.moves.append(Move(action=action, reply=reply, turn=self.turn, used=used))
        self.state = self.game.state()
        return {"state": self.state}
