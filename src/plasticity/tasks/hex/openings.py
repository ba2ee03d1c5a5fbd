"""Which placings of random stones are fit to be openings."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

from plasticity.tasks.hex.bits import distance, position_of
from plasticity.tasks.hex.engine import best_move
from plasticity.tasks.hex.monte_carlo import choose
from plasticity.tasks.hex.rules import COLOURS, Board
from plasticity.tasks.hex.solver import Solver
from plasticity.tasks.opening_pool import OpeningPool, WinRates, in_rows, placing, placings

SOLVED_EMPTY_CELLS = 26
"""With more empty cells than this, the engine's estimate stands in for the solver."""
SOLVER_NODES = 20_000
ESTIMATE_NODES = 30_000
ESTIMATE_SOLVER_NODES = 5_000
NAIVE_OPPONENT_NODES = 10_000
STONES_TO_GO = 4
QUICK_PLAYOUTS, RATING_PLAYOUTS = 2_000, 30_000


def pool(size: int, plies: int, is_fit: Callable[[str], bool]) -> OpeningPool:
    """The openings of so many plies, each as its rows joined by "/"."""
    count = placings({"R": (plies + 1) // 2, "B": plies // 2, ".": size * size - plies})
    return OpeningPool(count, functools.partial(_opening, size, plies, is_fit))


def start_state(opening: str) -> dict[str, Any]:
    """The position that a game starts from, with the agent to move."""
    you = COLOURS[opening.count("R") - opening.count("B")]
    return {"board": opening.split("/"), "you": you, "to_move": you}


def engine_wins(state: Mapping[str, Any], nodes: int, opponent_nodes: int) -> bool:
    """Whether the side to move wins a game between engines with these budgets."""
    board, mover = Board(state), state["to_move"]
    while not (now := board.state())["done"]:
        board.apply(best_move(now, nodes if now["to_move"] == mover else opponent_nodes))
    return bool(now["winner"] == mover)


@functools.lru_cache(maxsize=1 << 16)
def _opening(size: int, plies: int, is_fit: Callable[[str], bool], candidate: int) -> str | None:
    cells = "." * size**2
    for stone, count in (("R", (plies + 1) // 2), ("B", plies // 2)):
        marks = {".": cells.count(".") - count, stone: count}
        candidate, rank = divmod(candidate, placings(marks))
        laid = reversed(placing(marks, rank))
        cells = "".join([next(laid) if held == "." else held for held in cells])
    opening = in_rows(cells)
    # The only twin is the half turn: swapping colours would give the move to the wrong side.
    return opening if opening <= opening[::-1] and is_fit(opening) else None


@functools.cache  # it is a key of `_opening`'s cache
def rated_within(rates: WinRates) -> Callable[[str], bool]:
    """The test of `hex-hard`'s openings."""

    def is_fit(opening: str) -> bool:
        state = start_state(opening)
        return rates.admit(
            lambda: choose(state, QUICK_PLAYOUTS).win_rate,
            lambda: choose(state, RATING_PLAYOUTS).win_rate,
        )

    return is_fit


def is_contested(opening: str) -> bool:
    """Whether strong play wins it and naive play loses it."""
    state = start_state(opening)
    position = position_of(state)
    if not min(STONES_TO_GO, position.shape.size - 2) <= distance(*position) <= opening.count("."):
        return False
    if engine_wins(state, 0, NAIVE_OPPONENT_NODES):
        return False
    if opening.count(".") <= SOLVED_EMPTY_CELLS:
        return Solver().wins(state, SOLVER_NODES) is True
    return _looks_won(state)


def _looks_won(state: Mapping[str, Any]) -> bool:
    """The engine plays both sides until the position is easy enough to solve."""
    board, solver = Board(state), Solver()
    while (wins := solver.wins(now := board.state(), ESTIMATE_SOLVER_NODES)) is None:
        board.apply(best_move(now, ESTIMATE_NODES))
    return wins if now["to_move"] == state["to_move"] else not wins
