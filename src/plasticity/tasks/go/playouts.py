"""The search's fast rules of Go, and how it picks the moves of a playout.

A set of points is an integer, with bit `row * (size + 1) + column` for a point, as in `rules`.
"""

from collections.abc import Callable
from typing import NamedTuple, ParamSpec, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

from plasticity.tasks.go.shapes import urgent_shapes

P = ParamSpec("P")
R = TypeVar("R")
Ints = NDArray[np.int64]

PASS = cast(int, np.int64(0))  # not a literal, for which numba would compile a function once more
LARGEST_SACRIFICE = 3
REDRAWS = 2
WHOLE_WINDOW = 0b111_111_111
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
def count(bits: int) -> int:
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
def after(p: Position, move: int) -> Position:
    if move == PASS:
        return Position(p.other, p.own, -1, p.passes + 1, -p.lead, p.points, p.stride)
    own = p.own | move
    alive = _flood(p, _beside(p, p.points & ~own & ~p.other) & p.other, p.other)
    return Position(alive, own, p.own, 0, -p.lead, p.points, p.stride)


@compiled
def is_sensible(p: Position, move: int) -> bool:
    """Legal, and neither filling an eye nor throwing a large group away."""
    neighbours = _beside(p, move)
    if not neighbours & ~p.own:
        one_group = not neighbours & ~_flood(p, neighbours & -neighbours, p.own)
        if one_group or not _false_eye(p, move):
            return False
    then = after(p, move)
    if then.own == p.before and count(then.own ^ p.other) == 1:
        return False
    group = _flood(p, move, then.other)
    liberties = count(_beside(p, group) & ~then.own & ~then.other)
    return liberties > 1 or (liberties == 1 and count(group) <= LARGEST_SACRIFICE)


@compiled
def _false_eye(p: Position, point: int) -> bool:
    sides = (point << 1 | point >> 1) & p.points
    corners = (sides << p.stride | sides >> p.stride) & p.points
    return count(corners & p.other) > (count(corners) == 4)


@compiled
def _pick(p: Position, moves: int, seed: Ints) -> int:
    """A random sensible move among these, or a pass."""
    while moves:
        seed[0] = seed[0] * 6364136223846793005 + 1442695040888963407
        rest = moves
        for _ in range(((seed[0] >> 33 & 0xFFFFFF) * count(moves)) >> 24):
            rest &= rest - 1
        move = rest & -rest
        if is_sensible(p, move):
            return move
        moves ^= move
    return PASS


@compiled
def quick_move(p: Position, last: int, seed: Ints) -> int:
    """Capture the stone just played if it is in atari, or else play at random."""
    empty = p.points & ~p.own & ~p.other
    liberties = _beside(p, _flood(p, last, p.other)) & empty
    if count(liberties) == 1 and is_sensible(p, liberties):
        return liberties
    return _pick(p, empty, seed)


@compiled
def _window(p: Position, bits: int, centre: int) -> int:
    """Nine bits, for the points around the one whose bit has this number."""
    above, below = bits << p.stride + 1 >> centre, bits >> p.stride - 1 >> centre
    return above & 7 | (bits << 1 >> centre & 7) << 3 | (below & 7) << 6


@compiled
def skilled_move(p: Position, last: int, seed: Ints) -> int:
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
        if count(liberties) == 1 and (stone & p.other or _is_safe(p, liberties)):
            moves |= liberties
    move = _pick(p, moves, seed)
    if move:
        return move
    moves, points = 0, near & empty
    while points:
        point = points & -points
        points ^= point
        if _is_urgent(p, point) and _is_safe(p, point):
            moves |= point
    move = _pick(p, moves, seed)
    return move if move else _careful_pick(p, empty, seed)


@compiled
def _careful_pick(p: Position, moves: int, seed: Ints) -> int:
    """As `_pick`, but a self-atari is drawn again. Some must remain, or no dead group is killed."""
    move = _pick(p, moves, seed)
    for _ in range(REDRAWS):
        if not move or _is_safe(p, move) or _captures(p, move):
            break
        moves &= ~move
        move = _pick(p, moves, seed) or move
    return move


@compiled
def first_impression(p: Position, move: int) -> float:
    """What to add to a move's win rate until the search knows it better."""
    if _captures(p, move):
        return 0.3
    if not _is_safe(p, move):
        return -0.3
    if _is_urgent(p, move):
        return 0.25
    bit = count(move - 1)
    if _window(p, p.points, bit) == WHOLE_WINDOW:
        return 0.1
    return -0.1 if _window(p, p.own | p.other, bit) else -0.3  # on the edge, and worse if alone


@compiled
def _is_urgent(p: Position, move: int) -> bool:
    bit = count(move - 1)
    outside = WHOLE_WINDOW ^ _window(p, p.points, bit)
    own, other = _window(p, p.own, bit) | outside, _window(p, p.other, bit) | outside
    return bool(URGENT[own << 9 | other])


@compiled
def _captures(p: Position, move: int) -> bool:
    return after(p, move).own != p.other


@compiled
def _is_safe(p: Position, move: int) -> bool:
    """Whether its group would have two liberties, leaving captures aside."""
    group = _flood(p, move, p.own)
    return count(_beside(p, group) & ~group & ~p.own & ~p.other) > 1


@compiled
def is_ahead(p: Position) -> bool:
    empty = p.points & ~p.own & ~p.other
    own, other = _flood(p, p.own, empty), _flood(p, p.other, empty)
    return count(own) - count(other) + p.lead > 0
