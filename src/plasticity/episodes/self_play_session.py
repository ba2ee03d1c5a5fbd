"""One side of a game of self-play, in which another session's moves replace the engine's."""

from queue import SimpleQueue
from typing import Any

from plasticity.episodes.session import GameSession
from plasticity.sandbox import cores
from plasticity.store.records import Files, Outcome
from plasticity.tasks.boards import WALKOVER, BoardGame
from plasticity.tasks.contract import Game, IllegalActionError


class SelfPlaySession(GameSession):
    def __init__(self, *setting: Any) -> None:
        self._own_moves: SimpleQueue[str | None] = SimpleQueue()
        self._replies: SimpleQueue[str | None] = SimpleQueue()
        self.left = False
        super().__init__(*setting)

    def next_move(self) -> str | None:
        """Wait for this side's move. None once it has left."""
        return self._own_moves.get()

    def hear(self, reply: str | None) -> None:
        """None says that the other side has left."""
        self._replies.put(reply)

    def leave(self) -> None:
        """End every wait. The agent's program may have one going on in the background."""
        self.left = True
        self._own_moves.put(None)
        self._replies.put(None)

    def tell(self, move: str) -> None:
        self._own_moves.put(move)

    def wait_for_reply(self) -> str | None:
        """Without the core, which the other side may need."""
        sandbox = self._sandbox
        with cores.hold() as lease:
            lease.release()
            if sandbox:
                sandbox.pause()
            reply = self._replies.get()
            if sandbox:
                sandbox.resume()
        return reply

    def _start_game(self) -> Game:
        game = super()._start_game()
        assert isinstance(game, BoardGame)
        return _OneSide(game, self)

    def _close_sandbox(self) -> None:
        self.leave()
        super()._close_sandbox()


class _OneSide(Game):
    def __init__(self, game: BoardGame, session: SelfPlaySession) -> None:
        self._game, self._session = game, session
        self._walkover = False

    def submit(self, action: str) -> str | None:
        if self._session.left:
            raise IllegalActionError("the game is over")
        self._session.tell(self._game.move(action))
        if self._game.state()["done"]:
            return None
        if reply := self._session.wait_for_reply():
            return self._game.move(reply)
        self._walkover = not self._session.left
        return None

    def state(self) -> dict[str, Any]:
        state = self._game.state()
        return state | {"done": True, "winner": state["you"]} if self._walkover else state

    def view(self) -> str:
        return "The opponent has forfeited, and you win." if self._walkover else self._game.view()

    def outcome(self, scratch: Files) -> Outcome:
        if self._walkover:
            you = self.state()["you"]
            details = {"you": you, "winner": you, WALKOVER: True}
            outcome = Outcome(score=100, summary=f"won as {you}, by forfeit", details=details)
        else:
            outcome = self._game.outcome(scratch)
        outcome.summary += ", against another instance with the same inventory"
        return outcome

    def prompt(self) -> str:
        return self._game.prompt()

    def legal_actions(self) -> list[str]:
        return self._game.legal_actions()

    def position(self) -> Any:
        return self._game.position()

    def recordings(self) -> Files:
        return self._game.recordings()

    def close(self) -> None:
        self._game.close()
