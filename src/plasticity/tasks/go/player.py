"""The compiled search, asked about a `Board`."""

from typing import NamedTuple

from plasticity.tasks.go import search
from plasticity.tasks.go.playouts import Position
from plasticity.tasks.go.rules import PASS, Board

QUICK_PLAYOUTS = 1_000
SURE = 0.93


class Choice(NamedTuple):
    action: str
    win_rate: float
    """For the side to move."""


def choose(
    board: Board, playouts: int, salt: int = 0, among: int = -1, skilled: bool = False
) -> Choice:
    """A pass, or a move on the points `among`. The same arguments give the same choice."""
    legal = among & sum(board.grid.bits.get(action, 0) for action in board.legal_actions())
    move, win_rate = search.search(_position(board), legal, playouts, salt, skilled)
    return Choice(board.grid.names.get(move, PASS), float(win_rate))


def choose_skilled(board: Board, playouts: int, salt: int = 0) -> Choice:
    """The search at its strongest. A quick one is enough for a game that is decided."""
    quick = choose(board, min(playouts, QUICK_PLAYOUTS), salt, skilled=True)
    decided = not 1 - SURE <= quick.win_rate <= SURE
    if decided or playouts <= QUICK_PLAYOUTS:
        return quick
    return choose(board, playouts, salt, skilled=True)


def naive_wins(board: Board, playouts: int, salt: int) -> bool:
    """Whether the side to move, capturing or playing at random, beats a search of this size."""
    return search.naive_wins(_position(board), playouts, salt)


def _position(board: Board) -> Position:
    step, turn = board.steps[-1], board.turn
    return Position(
        own=step.stones[turn],
        other=step.stones[1 - turn],
        before=-1,
        passes=step.passes,
        lead=float(board.komi if turn else -board.komi),
        points=board.grid.points,
        stride=board.grid.stride,
    )
