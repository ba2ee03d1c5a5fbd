"""Stockfish over UCI."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from plasticity.tasks.engines import EngineProgram

FULL_SKILL = 20
NODES_PER_HASH_MB = 20_000
MAX_HASH_MB = 64

T = TypeVar("T")


@dataclass(frozen=True)
class Analysis:
    """A position's worth to the side to move."""

    best: str = ""
    centipawns: int = 0
    mate: int | None = None
    """Moves to mate: above 0 for a win, and 0 or below for a loss."""


def version(program: EngineProgram) -> str:
    return program.identify("uci\n", b"uciok", r"(?s)id name ([^\n]+).*Skill Level")


def play(
    program: EngineProgram,
    moves: Sequence[str],
    skill: int,
    nodes: int,
    apply: Callable[[str], None],
) -> None:
    """Hand the engine's move to `apply`. If that refuses it, the engine is replaced."""
    _search(program, moves, skill, nodes, lambda answer: apply(_best(answer)))


def analyse(program: EngineProgram, moves: Sequence[str], nodes: int) -> Analysis:
    """At full skill, which always gives the same answer."""
    return _search(program, moves, FULL_SKILL, nodes, _analysis)


def _search(
    program: EngineProgram, moves: Sequence[str], skill: int, nodes: int, read: Callable[[str], T]
) -> T:
    request = (
        f"setoption name Hash value {min(1 + nodes // NODES_PER_HASH_MB, MAX_HASH_MB)}\n"
        f"setoption name Skill Level value {skill}\n"
        "ucinewgame\n"
        f"position startpos moves {' '.join(moves)}\n"
        f"go nodes {nodes}\n"
    )
    return program.ask(request, b"bestmove ", read)


def _best(answer: str) -> str:
    return answer.rpartition("bestmove ")[2].split()[0]


def _analysis(answer: str) -> Analysis:
    """The last score. If that is only a bound, it has already ruled out the exact one before it."""
    kind, number = re.split(r"\s", answer.rpartition(" score ")[2], maxsplit=2)[:2]
    if kind == "mate":
        return Analysis(_best(answer), mate=int(number))
    return Analysis(_best(answer), centipawns=int(number))
