"""Which placings of random stones are fit to be openings."""

import functools
import random
from collections.abc import Callable
from itertools import chain, zip_longest

from plasticity.tasks.go.player import choose, choose_skilled, naive_wins
from plasticity.tasks.go.rules import COLOURS, COLUMNS, Board
from plasticity.tasks.opening_pool import OpeningPool, WinRates, in_rows, placing, placings

HURDLES = ((100, 0.35), (600, 0.6), (3000, 0.75))
"""Playouts, and the win rate that they must show. Cheap searches turn most candidates away."""
LOW_HURDLES = ((100, 0.5), (600, 0.52), (3000, 0.55))
"""For Black above 5x5, where playouts are too poor to show a large lead over komi."""
NAIVE_GAMES = 3
NAIVE_OPPONENT_PLAYOUTS = 40
QUICK_PLAYOUTS, RATING_PLAYOUTS = 600, 6_000

Test = Callable[[Board], bool]


def pool(size: int, komi: float, lengths: tuple[int, ...], is_fit: Test) -> OpeningPool:
    """The openings of these lengths, each as its rows joined by "/"."""
    counts = {plies: placings(_marks(size, plies)) for plies in sorted(lengths)}

    def opening(candidate: int) -> str | None:
        for plies, count in counts.items():
            if candidate < count:
                return _opening(size, komi, plies, is_fit, candidate)
            candidate -= count
        return None

    return OpeningPool(sum(counts.values()), opening)


def moves_of(opening: str, rng: random.Random) -> list[str]:
    """Moves that lead to one of an opening's twins. No order of them captures anything."""
    return _moves(rng.choice(_twins(opening)))


def _marks(size: int, plies: int) -> dict[str, int]:
    return {"B": (plies + 1) // 2, "W": plies // 2, ".": size * size - plies}


def _twins(opening: str) -> list[str]:
    """The eight turns and mirror images."""
    rows, twins = opening.split("/"), []
    for _ in range(4):
        rows = ["".join(column) for column in zip(*reversed(rows), strict=True)]
        twins += ["/".join(rows), "/".join(reversed(rows))]
    return twins


def _moves(opening: str) -> list[str]:
    rows = opening.split("/")
    points = [
        (f"{COLUMNS[c]}{len(rows) - r}", held)
        for r, row in enumerate(rows)
        for c, held in enumerate(row)
    ]
    black, white = ([name for name, held in points if held == stone] for stone in "BW")
    return [move for move in chain(*zip_longest(black, white)) if move]


@functools.lru_cache(maxsize=1 << 16)
def _opening(size: int, komi: float, plies: int, is_fit: Test, candidate: int) -> str | None:
    opening = in_rows(placing(_marks(size, plies), candidate))
    if opening != min(_twins(opening)):
        return None
    try:
        position = {"size": size, "komi": komi, "you": COLOURS[plies % 2]}
        board = Board(position | {"moves": _moves(opening)})
    except ValueError:
        return None
    whole = sum(board.steps[-1].stones).bit_count() == plies
    return opening if whole and is_fit(board) else None


@functools.cache  # it is a key of `_opening`'s cache
def rated_within(rates: WinRates) -> Callable[[Board], bool]:
    """The test of `go-hard`'s openings."""

    def is_fit(board: Board) -> bool:
        return rates.admit(
            lambda: choose_skilled(board, QUICK_PLAYOUTS).win_rate,
            lambda: choose_skilled(board, RATING_PLAYOUTS).win_rate,
        )

    return is_fit


def is_contested(board: Board) -> bool:
    """Whether strong play wins it and naive play loses it."""

    def clears(hurdle: tuple[int, float]) -> bool:
        return choose(board, playouts=hurdle[0]).win_rate >= hurdle[1]

    *quick, last = LOW_HURDLES if board.grid.size > 5 and board.turn == 0 else HURDLES
    return (
        all(map(clears, quick))
        and not any(naive_wins(board, NAIVE_OPPONENT_PLAYOUTS, n) for n in range(NAIVE_GAMES))
        and clears(last)
    )
