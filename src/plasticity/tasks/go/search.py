"""A small, deterministic Go engine: Monte Carlo tree search with RAVE.

It judges openings, evaluates positions and plays `go-hard`. It knows simple ko only, so the caller
gives it the moves that are legal at the root. The unskilled search chooses the openings of `go`,
so any change to its results changes that task.
"""

import math
from typing import cast

import numpy as np
from numpy.typing import NDArray

from plasticity.tasks.go.playouts import (
    PASS,
    Ints,
    Position,
    after,
    compiled,
    count,
    first_impression,
    is_ahead,
    is_sensible,
    quick_move,
    skilled_move,
)

Floats = NDArray[np.float32]

# Not literals, for each of which numba would compile a function once more.
ROOT = cast(int, np.int64(0))
UNSKILLED = cast(bool, np.False_)
VISITS, WINS, RAVE_VISITS, RAVE_WINS, BIAS = range(5)
MOVE, FIRST_CHILD, CHILDREN = range(3)
EXPAND_AT = 4
RAVE_EQUIVALENCE, SKILLED_RAVE_EQUIVALENCE = 300, 1_500
EXPLORATION, SKILLED_EXPLORATION = 0.15, 0.02
CHECK_EVERY = 100


@compiled
def _select(tree: Ints, stats: Floats, node: int, skilled: bool) -> int:
    best, top = 0, -1.0
    equivalence = SKILLED_RAVE_EQUIVALENCE if skilled else RAVE_EQUIVALENCE
    exploration = SKILLED_EXPLORATION if skilled else EXPLORATION
    exploration *= math.sqrt(math.log(stats[node, VISITS] + 1))
    for child in range(tree[node, FIRST_CHILD], tree[node, FIRST_CHILD] + tree[node, CHILDREN]):
        visits, rave = stats[child, VISITS], stats[child, RAVE_VISITS]
        weight = rave / (rave + visits + rave * visits / equivalence)
        bonus = (exploration + stats[child, BIAS]) / math.sqrt(visits + 1)
        value = weight * stats[child, RAVE_WINS] / rave + bonus
        value += (1 - weight) * stats[child, WINS] / max(visits, 1)
        if value > top:
            best, top = child, value
    return best


@compiled
def _expand(
    p: Position, moves: int, tree: Ints, stats: Floats, node: int, free: int, skilled: bool
) -> int:
    tree[node, FIRST_CHILD] = free
    while True:
        move = moves & -moves
        moves ^= move
        if move == PASS or is_sensible(p, move):
            tree[free, MOVE], tree[free, CHILDREN] = move, 0
            stats[free, VISITS] = stats[free, WINS] = 0
            stats[free, BIAS] = first_impression(p, move) if skilled and move else 0
            stats[free, RAVE_VISITS] = 4
            stats[free, RAVE_WINS] = 2 if move else 4 * (p.passes == 1 and is_ahead(p))
            free += 1
        if move == PASS:
            tree[node, CHILDREN] = free - tree[node, FIRST_CHILD]
            return free


@compiled
def _learn(tree: Ints, stats: Floats, path: Ints, line: Ints, first_won: bool) -> None:
    """Credit a playout to its path, and to each sibling whose move that side played later."""
    later = [0, 0]
    for ply in range(len(line) - 1, -1, -1):
        side = ply % 2
        later[side] |= line[ply]
        later[1 - side] &= ~line[ply]
        if ply + 1 < len(path):
            node, won = path[ply], first_won != bool(side)
            stats[path[ply + 1], VISITS] += 1
            stats[path[ply + 1], WINS] += won
            first = tree[node, FIRST_CHILD]
            for child in range(first, first + tree[node, CHILDREN]):
                if tree[child, MOVE] & later[side]:
                    stats[child, RAVE_VISITS] += 1
                    stats[child, RAVE_WINS] += won
    stats[ROOT, VISITS] += 1


@compiled
def _visits_ahead(tree: Ints, stats: Floats) -> float:
    """How many more visits the root's most tried move has than any other."""
    most = second = 0.0
    for visits in stats[1 : 1 + tree[ROOT, CHILDREN], VISITS]:
        most, second = max(most, visits), max(second, min(most, visits))
    return most - second


@compiled
def search(
    root: Position, legal: int, playouts: int, salt: int, skilled: bool
) -> tuple[int, float]:
    """The best of the legal moves, and how often it won.

    A skilled search knows more of Go, and stops once its choice can no longer change.
    """
    seed = np.full(1, salt ^ root.own ^ root.other << 1, np.int64)
    longest = 3 * count(root.points)
    tree = np.empty(((playouts // EXPAND_AT + 2) * (count(root.points) + 1), 3), np.int64)
    stats = np.empty((len(tree), 5), np.float32)
    path, line = np.zeros(longest + 1, np.int64), np.zeros(longest, np.int64)
    stats[ROOT, VISITS] = 0
    free = _expand(root, legal, tree, stats, ROOT, ROOT + 1, skilled)
    for left in range(playouts, 0, -1):
        if skilled and left % CHECK_EVERY == 0 and _visits_ahead(tree, stats) > left:
            break
        p, node, depth, ply, move = root, ROOT, 0, 0, PASS
        while p.passes < 2 and ply < longest:
            if depth == ply and not tree[node, CHILDREN] and stats[node, VISITS] >= EXPAND_AT:
                free = _expand(p, p.points & ~p.own & ~p.other, tree, stats, node, free, skilled)
            if tree[node, CHILDREN]:
                depth += 1
                node = path[depth] = _select(tree, stats, node, skilled)
                move = tree[node, MOVE]
            elif skilled:
                move = skilled_move(p, move, seed)
            else:
                move = quick_move(p, move, seed)
            line[ply], p = move, after(p, move)
            ply += 1
        _learn(tree, stats, path[: depth + 1], line[:ply], is_ahead(p) != bool(ply % 2))
    best = 1 + np.argmax(stats[1 : 1 + tree[ROOT, CHILDREN], VISITS])
    return tree[best, MOVE], stats[best, WINS] / stats[best, VISITS]


@compiled
def naive_wins(p: Position, playouts: int, salt: int) -> bool:
    """Whether the side to move, playing with no search, beats a search of this size."""
    seed = np.full(1, salt ^ p.own ^ p.other << 1, np.int64)
    ply, move = 0, PASS
    while p.passes < 2 and ply < 3 * count(p.points):
        if ply % 2:
            move = search(p, p.points & ~p.own & ~p.other, playouts, salt, UNSKILLED)[0]
        else:
            move = quick_move(p, move, seed)
        p = after(p, move)
        ply += 1
    return is_ahead(p) != bool(ply % 2)
