"""The shell commands `game` and `validate`."""

import _signal  # type: ignore[import-not-found]
import sys

from .client import line

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def game() -> None:
    match sys.argv[1:]:
        case ["state"]:
            _show(_ask("state"))
        case ["legal"]:
            print(*_ask("legal")["actions"], sep="\n")
        case ["submit", *words] if words:
            _ask("submit", " ".join(words))
            _show(_ask("state"))
        case _:
            sys.exit("usage: game state | game legal | game submit ACTION")


def validate() -> None:
    reply = _ask("validate")
    print(reply["text"])
    sys.exit(not reply["ok"])


def _ask(op: str, action: str | None = None) -> "dict[str, Any]":
    try:
        reply = line.ask(op, action)
    except ValueError as error:
        sys.exit(str(error))
    # As other commands do, end in silence when `head` has read enough.
    _signal.signal(_signal.SIGPIPE, _signal.SIG_DFL)
    return reply


def _show(reply: "dict[str, Any]") -> None:
    if reply.get("view"):
        print(reply["view"])
    else:
        import json

        print(json.dumps(reply["state"], ensure_ascii=False))
