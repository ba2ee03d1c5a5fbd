"""GNU Go over GTP."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from plasticity.tasks.engines import EngineProgram
from plasticity.tasks.go.rules import COLOURS

# Our score takes every stone as alive, so the engine must capture what it holds to be dead.
ARGUMENTS = (
    "--mode=gtp",
    "--chinese-rules",
    "--positional-superko",
    "--forbid-suicide",
    "--never-resign",
    "--capture-all-dead",
)
LAST_LINE = rb"[=?]1\b"

T = TypeVar("T")


def version(program: EngineProgram) -> str:
    return "GNU Go " + program.identify("name\n1 version\n", LAST_LINE, r"GNU Go\s+=1 (.+)")


def ask(
    program: EngineProgram, state: Mapping[str, Any], commands: list[str], read: Callable[[str], T]
) -> T:
    """Set up a game from nothing, run the commands, and read the answer to the last."""
    *lines, last = [
        f"boardsize {state['size']}",
        "clear_board",
        "clear_cache",
        f"komi {state['komi']}",
        *(f"play {COLOURS[ply % 2]} {move}" for ply, move in enumerate(state["moves"])),
        *commands,
    ]

    def check(answer: str) -> T:
        if "?" in answer:
            raise ValueError(f"it answered {answer[answer.index('?') :].splitlines()[0]!r}")
        return read(answer.rpartition("=1")[2].strip())

    return program.ask("\n".join([*lines, f"1 {last}\n"]), LAST_LINE, check)


def play(
    program: EngineProgram,
    state: Mapping[str, Any],
    level: int,
    seed: int,
    apply: Callable[[str], None],
) -> None:
    """Hand the engine's move to `apply`. If that refuses it, the engine is replaced."""
    commands = [f"level {level}", f"set_random_seed {seed}", f"genmove {state['to_move']}"]
    ask(program, state, commands, apply)
