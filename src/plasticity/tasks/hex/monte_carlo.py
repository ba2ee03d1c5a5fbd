"""The opponent of `hex-hard`: Monte Carlo tree search with RAVE, whose playouts save bridges."""

import functools
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from plasticity.tasks.hex.bits import Shape, edges, flood, position_of, winning_cells
from plasticity.tasks.hex.engine import best_move
from plasticity.tasks.hex.rules import cell_name

Ints = NDArray[np.int64]
Floats = NDArray[np.float32]

AROUND = ((-1, 0), (-1, 1), (0, 1), (1, 0), (1, -1), (0, -1))
"""A cell's neighbours, clockwise."""
EMPTY = 2
VISITS, WINS, RAVE_VISITS, RAVE_WINS = range(4)
CELL, FIRST_CHILD, CHILDREN = range(3)
EXPAND_AT = 10
RAVE_EQUIVALENCE = 1_000
CHECK_EVERY = 2_000
SURE = 0.98
RESISTANCE_NODES = 10_000


class Choice(NamedTuple):
    action: str
    win_rate: float
    """For the side to move."""


def choose(state: Mapping[str, Any], playouts: int, salt: int = 0) -> Choice:
    """The same arguments give the same choice."""
    position = position_of(state)
    size = position.shape.size
    if winning_cells(*position):
        return Choice(best_move(state, 0), 1)
    cell, win_rate = _search(*position, _rings(size), playouts, salt)
    if win_rate < 1 - SURE:  # playouts cannot tell lost moves apart, and alpha-beta resists longest
        return Choice(best_move(state, RESISTANCE_NODES), float(win_rate))
    return Choice(cell_name(int(cell), size), float(win_rate))


@functools.cache
def _rings(size: int) -> Ints:
    """Each cell's neighbours, and the first two again. Past the cells lie red's edge and blue's."""

    def number(row: int, column: int) -> int:
        if not 0 <= row < size:
            return size * size
        return row * size + column if 0 <= column < size else size * size + 1

    places = (divmod(cell, size) for cell in range(size * size))
    return np.array([[number(r + i, c + j) for i, j in AROUND + AROUND[:2]] for r, c in places])


@njit(cache=True, nogil=True)
def _fill(board: Ints, side: int, last: int, rings: Ints, empty: Ints, seed: Ints) -> None:
    """Fill the board at random, but answer each stone that is put into a bridge."""
    left = 0
    for cell in range(len(rings)):
        empty[left] = cell
        left += board[cell] == EMPTY
    state = seed[0]
    for _ in range(left):
        cell = -1
        for n in range(6):
            held = (board[rings[last, n]] == side) & (board[rings[last, n + 2]] == side)
            if held & (board[rings[last, n + 1]] == EMPTY):
                cell = rings[last, n + 1]
        while cell < 0 or board[cell] != EMPTY:
            state = state * 6364136223846793005 + 1442695040888963407
            place = (state >> 33 & 0xFFFFFF) * left >> 24
            left -= 1
            cell, empty[place] = empty[place], empty[left]
        board[cell], side, last = side, 1 - side, cell
    seed[0] = state


@njit(cache=True, nogil=True)
def _winner(board: Ints, shape: Shape) -> int:
    """Of a full board."""
    red = 0
    for cell in range(shape.size * shape.size):
        red |= (1 - board[cell]) << cell
    north, south = edges(0, shape)
    return 0 if flood(red & north, red, shape) & south else 1


@njit(cache=True, nogil=True)
def _expand(board: Ints, tree: Ints, stats: Floats, node: int, free: int) -> int:
    tree[node, FIRST_CHILD] = free
    for cell in range(len(board) - 2):
        if board[cell] == EMPTY:
            tree[free, CELL], tree[free, CHILDREN] = cell, 0
            stats[free, VISITS] = stats[free, WINS] = 0
            stats[free, RAVE_VISITS], stats[free, RAVE_WINS] = 8, 4
            free += 1
    tree[node, CHILDREN] = free - tree[node, FIRST_CHILD]
    return free


@njit(cache=True, nogil=True, error_model="numpy")
def _select(tree: Ints, stats: Floats, node: int) -> int:
    best, top = 0, -1.0
    for child in range(tree[node, FIRST_CHILD], tree[node, FIRST_CHILD] + tree[node, CHILDREN]):
        rave = stats[child, RAVE_VISITS]
        worth = RAVE_EQUIVALENCE / (rave + RAVE_EQUIVALENCE)  # of a RAVE visit, in real ones
        wins = stats[child, WINS] + worth * stats[child, RAVE_WINS]
        value = wins / (stats[child, VISITS] + worth * rave)
        if value > top:
            best, top = child, value
    return best


@njit(cache=True, nogil=True)
def _learn(tree: Ints, stats: Floats, path: Ints, board: Ints, side: int, winner: int) -> None:
    """Credit a playout to its path, and to each sibling whose cell that side took later."""
    for ply in range(len(path) - 1):
        node, won = path[ply], side == winner
        stats[path[ply + 1], VISITS] += 1
        stats[path[ply + 1], WINS] += won
        for child in range(tree[node, FIRST_CHILD], tree[node, FIRST_CHILD] + tree[node, CHILDREN]):
            taken = board[tree[child, CELL]] == side
            stats[child, RAVE_VISITS] += taken
            stats[child, RAVE_WINS] += taken & won
        side = 1 - side


@njit(cache=True, nogil=True)
def _search(
    own: int, other: int, side: int, shape: Shape, rings: Ints, playouts: int, salt: int
) -> tuple[int, float]:
    """The most tried cell, and how often it won. It stops once the choice or the game is sure."""
    cells = len(rings)
    start = np.empty(cells + 2, np.int64)
    for cell in range(cells):
        start[cell] = side if own >> cell & 1 else 1 - side if other >> cell & 1 else EMPTY
    start[cells], start[cells + 1] = 0, 1
    board, empty, path = start.copy(), start.copy(), np.zeros(cells + 1, np.int64)
    seed = np.full(1, salt ^ own ^ other << 1, np.int64)
    tree = np.empty(((playouts // EXPAND_AT + 2) * cells, 3), np.int64)
    stats = np.empty((len(tree), 4), np.float32)
    free = _expand(start, tree, stats, path[0], path[0] + 1)
    best, win_rate = 1, 0.5
    for played in range(1, playouts + 1):
        for cell in range(cells):
            board[cell] = start[cell]
        node, depth, turn = path[0], 0, side
        while tree[node, CHILDREN]:
            depth += 1
            node = path[depth] = _select(tree, stats, node)
            board[tree[node, CELL]], turn = turn, 1 - turn
            if not tree[node, CHILDREN] and stats[node, VISITS] == EXPAND_AT:
                free = _expand(board, tree, stats, node, free)
        _fill(board, turn, tree[node, CELL], rings, empty, seed)
        _learn(tree, stats, path[: depth + 1], board, side, _winner(board, shape))
        if played % CHECK_EVERY == 0 or played == playouts:
            best = 1 + int(np.argmax(stats[1 : 1 + tree[0, CHILDREN], VISITS]))
            win_rate = stats[best, WINS] / stats[best, VISITS]
            if 2 * stats[best, VISITS] > playouts or not 1 - SURE <= win_rate <= SURE:
                break
    return tree[best, CELL], win_rate
