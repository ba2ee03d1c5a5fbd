"""A small, deterministic Go engine: Monte Carlo tree search with RAVE, on bitboards.

It judges openings, evaluates positions and plays `go-hard`. It knows simple ko only, so the caller
gives it the moves that are legal at the root.

A point is bit `row * (size + 1) + column`, as in `rules`.
"""

import math
from collections.abc import Callable
from typing import NamedTuple, ParamSpec, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

from plasticity.tasks.go.shapes import urgent_shapes

P = ParamSpec("P")
R = TypeVar("R")
Ints = NDArray[np.int64]
Floats = NDArray[np.float32]

# Not literals, for each of which numba would compile a function once more.
PASS = ROOT = cast(int, np.int64(0))
UNSKILLED = cast(bool, np.False_)
VISITS, WINS, RAVE_VISITS, RAVE_WINS = range(4)
MOVE, FIRST_CHILD, CHILDREN = range(3)
EXPAND_AT = 4
RAVE_EQUIVALENCE = 300
EXPLORATION = 0.15
CHECK_EVERY = 100
LARGEST_SACRIFICE = 3
URGENT = urgent_shapes()


def compiled(function: Callable[P, R]) -> Callable[P, R]:
    return cast(Callable[P, R], numba.njit(cache=True, nogil=True)(function))


class Position(NamedTuple):
    """A position as the side to move sees it."""

    own: int
    other: int
    before: int
    """The other side's stones before its last move, which a ko must not bring back."""
    passes: int
    lead: float
    """Komi, counted for the side to move."""
    points: int
    stride: int


@compiled
def _count(bits: int) -> int:
    total = 0
    while bits:
        bits &= bits - 1
        total += 1
    return total


@compiled
def _beside(p: Position, bits: int) -> int:
    return (bits << 1 | bits >> 1 | bits << p.stride | bits >> p.stride) & p.points


@compiled
def _flood(p: Position, group: int, within: int) -> int:
    fresh = group
    while fresh:
        fresh = _beside(p, fresh) & within & ~group
        group |= fresh
    return group


@compiled
def _after(p: Position, move: int) -> Position:
    if move == PASS:
        return Position(p.other, p.own, -1, p.passes + 1, -p.lead, p.points, p.stride)
    own = p.own | move
    alive = _flood(p, _beside(p, p.points & ~own & ~p.other) & p.other, p.other)
    return Position(alive, own, p.own, 0, -p.lead, p.points, p.stride)


@compiled
def _sensible(p: Position, move: int) -> bool:
    """Legal, and neither filling an eye nor throwing a large group away."""
    neighbours = _beside(p, move)
    if not neighbours & ~p.own:
        one_group = not neighbours & ~_flood(p, neighbours & -neighbours, p.own)
        if one_group or not _false_eye(p, move):
            return False
    then = _after(p, move)
    if then.own == p.before and _count(then.own ^ p.other) == 1:
        return False
    group = _flood(p, move, then.other)
    liberties = _count(_beside(p, group) & ~then.own & ~then.other)
    return liberties > 1 or (liberties == 1 and _count(group) <= LARGEST_SACRIFICE)


@compiled
def _false_eye(p: Position, point: int) -> bool:
    sides = (point << 1 | point >> 1) & p.points
    corners = (sides << p.stride | sides >> p.stride) & p.points
    return _count(corners & p.other) > (_count(corners) == 4)


@compiled
def _pick(p: Position, moves: int, seed: Ints) -> int:
    """A random sensible move among these, or a pass."""
    while moves:
        seed[0] = seed[0] * 6364136223846793005 + 1442695040888963407
        rest = moves
        for _ in range(((seed[0] >> 33 & 0xFFFFFF) * _count(moves)) >> 24):
            rest &= rest - 1
        move = rest & -rest
        if _sensible(p, move):
            return move
        moves ^= move
    return PASS


@compiled
def _quick_move(p: Position, last: int, seed: Ints) -> int:
    """Capture the stone just played if it is in atari, or else play at random."""
    empty = p.points & ~p.own & ~p.other
    liberties = _beside(p, _flood(p, last, p.other)) & empty
    if _count(liberties) == 1 and _sensible(p, liberties):
        return liberties
    return _pick(p, empty, seed)


@compiled
def _window(p: Position, bits: int, place: int) -> int:
    """Nine bits, for the points around the one at this place."""
    above, below = bits << p.stride + 1 >> place, bits >> p.stride - 1 >> place
    return above & 7 | (bits << 1 >> place & 7) << 3 | (below & 7) << 6


@compiled
def _skilled_move(p: Position, last: int, seed: Ints) -> int:
    """Answer an atari near the last move, or else play a shape there, or else at random."""
    empty = p.points & ~p.own & ~p.other
    column = (last | last << p.stride | last >> p.stride) & p.points
    near = (column | column << 1 | column >> 1) & p.points
    moves, stones = 0, near & p.other | _beside(p, last) & p.own
    while stones:
        stone = stones & -stones
        group = _flood(p, stone, p.own if stone & p.own else p.other)
        stones &= ~group
        liberties = _beside(p, group) & empty
        if _count(liberties) == 1 and (stone & p.other or _is_safe(p, liberties)):
            moves |= liberties
    move = _pick(p, moves, seed)
    if move:
        return move
    moves, points = 0, near & empty
    while points:
        point = points & -points
        points ^= point
        place = _count(point - 1)
        outside = 511 ^ _window(p, p.points, place)
        own, other = _window(p, p.own, place) | outside, _window(p, p.other, place) | outside
        if URGENT[own << 9 | other] and _is_safe(p, point):
            moves |= point
    move = _pick(p, moves, seed)
    return move if move else _pick(p, empty, seed)


@compiled
def _is_safe(p: Position, move: int) -> bool:
    """Whether its group would have two liberties, leaving captures aside."""
    group = _flood(p, move, p.own)
    return _count(_beside(p, group) & ~group & ~p.own & ~p.other) > 1


@compiled
def _ahead(p: Position) -> bool:
    empty = p.points & ~p.own & ~p.other
    own, other = _flood(p, p.own, empty), _flood(p, p.other, empty)
    return _count(own) - _count(other) + p.lead > 0


@compiled
def _select(tree: Ints, stats: Floats, node: int) -> int:
    best, top = 0, -1.0
    curiosity = EXPLORATION * math.sqrt(math.log(stats[node, VISITS] + 1))
    for child in range(tree[node, FIRST_CHILD], tree[node, FIRST_CHILD] + tree[node, CHILDREN]):
        visits, rave = stats[child, VISITS], stats[child, RAVE_VISITS]
        weight = rave / (rave + visits + rave * visits / RAVE_EQUIVALENCE)
        value = weight * stats[child, RAVE_WINS] / rave + curiosity / math.sqrt(visits + 1)
        value += (1 - weight) * stats[child, WINS] / max(visits, 1)
        if value > top:
            best, top = child, value
    return best


@compiled
def _expand(p: Position, moves: int, tree: Ints, stats: Floats, node: int, free: int) -> int:
    tree[node, FIRST_CHILD] = free
    while True:
        move = moves & -moves
        moves ^= move
        if move == PASS or _sensible(p, move):
            tree[free, MOVE], tree[free, CHILDREN] = move, 0
            stats[free, VISITS] = stats[free, WINS] = 0
            stats[free, RAVE_VISITS] = 4
            stats[free, RAVE_WINS] = 2 if move else 4 * (p.passes == 1 and _ahead(p))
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

    A skilled search has stronger playouts, and stops once its choice can no longer change.
    """
    seed = np.full(1, salt ^ root.own ^ root.other << 1, np.int64)
    longest = 3 * _count(root.points)
    tree = np.empty(((playouts // EXPAND_AT + 2) * (_count(root.points) + 1), 3), np.int64)
    stats = np.empty((len(tree), 4), np.float32)
    path, line = np.zeros(longest + 1, np.int64), np.zeros(longest, np.int64)
    stats[ROOT, VISITS] = 0
    free = _expand(root, legal, tree, stats, ROOT, ROOT + 1)
    for left in range(playouts, 0, -1):
        if skilled and left % CHECK_EVERY == 0 and _visits_ahead(tree, stats) > left:
            break
        p, node, depth, ply, move = root, ROOT, 0, 0, PASS
        while p.passes < 2 and ply < longest:
            if depth == ply and not tree[node, CHILDREN] and stats[node, VISITS] >= EXPAND_AT:
                free = _expand(p, p.points & ~p.own & ~p.other, tree, stats, node, free)
            if tree[node, CHILDREN]:
                depth += 1
                node = path[depth] = _select(tree, stats, node)
                move = tree[node, MOVE]
            elif skilled:
                move = _skilled_move(p, move, seed)
            else:
                move = _quick_move(p, move, seed)
            line[ply], p = move, _after(p, move)
            ply += 1
        _learn(tree, stats, path[: depth + 1], line[:ply], _ahead(p) != bool(ply % 2))
    best = 1 + np.argmax(stats[1 : 1 + tree[ROOT, CHILDREN], VISITS])
    return tree[best, MOVE], stats[best, WINS] / stats[best, VISITS]


@compiled
def naive_wins(p: Position, playouts: int, salt: int) -> bool:
    """Whether the side to move, playing with no search, beats a search of this size."""
    seed = np.full(1, salt ^ p.own ^ p.other << 1, np.int64)
    ply, move = 0, PASS
    while p.passes < 2 and ply < 3 * _count(p.points):
        if ply % 2:
            move = search(p, p.points & ~p.own & ~p.other, playouts, salt, UNSKILLED)[0]
        else:
            move = _quick_move(p, move, seed)
        p = _after(p, move)
        ply += 1
    return _ahead(p) != bool(ply % 2)
