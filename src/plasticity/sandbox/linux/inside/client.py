"""The `game` object: the real game, which the host referees, and an analysis board beside it."""

import _json
import _socket
import _thread
import os

from . import SERVICE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class _Decoding:
    """The settings that `json.JSONDecoder` would give to the scanner."""

    strict = True
    object_hook = object_pairs_hook = None
    parse_float = parse_constant = float
    parse_int = int


class Line:
    """A connection to the host's service, which threads share and a fork makes anew."""

    def __init__(self) -> None:
        self.folder = os.environ["PLASTICITY_RUN"]
        self._scan = _json.make_scanner(_Decoding)  # type: ignore[arg-type]
        self._reset()
        os.register_at_fork(after_in_child=self._reset)

    def ask(self, op: str, action: object = None) -> "dict[str, Any]":
        detail = "" if action is None else f',"action":{_json.encode_basestring_ascii(str(action))}'
        with self._lock:
            text = self._exchange(f'{{"op":"{op}"{detail}}}\n'.encode())
        reply: dict[str, Any] = self._scan(text, 0)[0]
        if "error" in reply:
            raise ValueError(reply["error"])
        return reply

    def _reset(self) -> None:
        self._lock = _thread.allocate_lock()
        self._idle: _socket.socket | None = None

    def _exchange(self, request: bytes) -> str:
        # If an alarm of the agent's cuts in, the connection is dropped along with its late reply.
        connection, self._idle = self._idle, None
        if connection is None:
            connection = _socket.socket(_socket.AF_UNIX)
            connection.connect(SERVICE)
        connection.sendall(request)
        reply = b""
        while not reply.endswith(b"\n"):
            if not (more := connection.recv(1 << 16)):
                raise ConnectionError(
                    "the game hung up: too many connections, or too long a request"
                )
            reply += more
        self._idle = connection
        return reply.decode()


class GameClient:
    """While analysis moves are applied, the getters describe the analysis board."""

    def __init__(self, line: Line) -> None:
        self._line = line
        self._board_class: Any = None
        self._board: Any = None
        self._real: str | None = None
        self._depth = 0
        # The host changes these shared bytes whenever the real game may have moved on.
        self._epoch: Any = b""
        self._seen: bytes | None = None

    def get_state(self) -> "dict[str, Any]":
        """The state, with the key `done`."""
        return dict(self._board.state() if self._analysing() else self._line.ask("state")["state"])

    def get_legal_actions(self) -> list[str]:
        """The actions that the player to move may take."""
        if self._analysing():
            return list(self._board.legal_actions())
        return list(self._line.ask("legal")["actions"])

    def current_player(self) -> "Any":
        """Who is to move."""
        if self._epoch[:] != self._seen:
            self._sync()
        return self._board.current_player()

    def apply_action(self, action: str) -> None:
        """Make a move, for either side, on the analysis board alone."""
        if self._epoch[:] != self._seen:
            self._sync()
        self._board.apply(action)
        self._depth += 1

    def undo_action(self) -> None:
        """Take back the last analysis move."""
        if not self._analysing():
            raise ValueError("there is no analysis move to undo")
        self._board.undo()
        self._depth -= 1

    def submit_action(self, action: str) -> "dict[str, Any]":
        """Make a real move, and return the state after the opponent's reply."""
        state: dict[str, Any] = self._line.ask("submit", str(action))["state"]
        self._real = self._seen = None
        self._depth = 0
        return state

    def _analysing(self) -> bool:
        if self._depth and self._epoch[:] != self._seen:
            self._sync()
        return self._depth > 0

    def _sync(self) -> None:
        if self._board_class is None:
            self._load_board()
        epoch = self._epoch[:]
        real = self._line.ask("state")
        if repr(real) != self._real:
            self._real, self._depth = repr(real), 0
            self._board = self._board_class(real["position"])
        self._seen = epoch

    def _load_board(self) -> None:
        import mmap
        import sys

        source = self._line.ask("board")["source"]
        if not source:
            raise ValueError("this task has no analysis board")
        module = sys.modules[f"{__package__}.board"] = type(sys)(f"{__package__}.board")
        exec(compile(source, f"<{__package__}>", "exec"), vars(module))
        with open(f"{self._line.folder}/epoch", "rb") as file:
            self._epoch = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        self._board_class = module.Board


line = Line()
game = GameClient(line)
