"""An exact solver. Each win comes with its carrier: the empty cells that the winner relies on.

A move outside the carrier of a refutation fails in the same way, so it is never tried.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from plasticity.tasks.hex.bits import (
    Shape,
    distance,
    edges,
    flood,
    grow,
    position_of,
    winning_cells,
)
from plasticity.tasks.hex.engine import centre_first

UNKNOWN, LOST, WON = 0, 1, 2
TABLE_BITS = 14
MIX = 0x2545F4914F6CDD1D


class Solver:
    """Solves positions of one game, and remembers its proofs. Not to be shared by threads."""

    def __init__(self) -> None:
        self._table = np.zeros((2, 1 << TABLE_BITS, 4), np.int64)

    def wins(self, state: Mapping[str, Any], nodes: int) -> bool | None:
        """Whether the side to move wins with best play; None if `nodes` are too few to tell."""
        position = position_of(state)
        order = np.array(centre_first(position.shape.size))
        verdict = _solve(*position, nodes, order, self._table)
        return None if verdict == UNKNOWN else verdict == WON


@njit(cache=True, nogil=True)
def _two(cells: int) -> int:
    """Two of the cells, or none if there are fewer."""
    rest = cells & cells - 1
    return cells ^ (rest & rest - 1) if rest else 0


@njit(cache=True, nogil=True)
def _bridged(
    own: int, other: int, side: int, shape: Shape, queue: NDArray[np.int64]
) -> tuple[bool, int]:
    """Whether bridges that share no cell join the edges of `side`, and the bridges' cells."""
    start, end = edges(side, shape)
    empty = shape.cells & ~(own | other)
    first = flood(own & start, own, shape)
    if first & end:
        return True, 0
    last = flood(own & end, own, shape)
    goal = grow(last, shape) | end
    loose = own & ~(first | last)
    queue[0, 0], queue[0, 1] = (grow(first, shape) | start) & empty, 0
    head, tail = 0, 1
    while head < tail:
        liberties, carrier = queue[head, 0], queue[head, 1]
        head += 1
        bridge = _two(liberties & goal)
        if bridge:
            return True, carrier | bridge
        nearby = grow(liberties, shape) & loose
        while nearby:
            group = flood(nearby & -nearby, own, shape)
            nearby &= ~group
            around = grow(group, shape) & empty
            bridge = _two(liberties & around)
            if bridge:
                queue[tail, 0], queue[tail, 1] = around & ~(carrier | bridge), carrier | bridge
                tail += 1
                loose &= ~group
    return False, 0


@njit(cache=True, nogil=True)
def _without_search(
    own: int, other: int, side: int, shape: Shape, queue: NDArray[np.int64]
) -> tuple[int, int]:
    """The verdict and its carrier, where no search is needed."""
    lost, carrier = _bridged(other, own, 1 - side, shape, queue)
    if lost:
        return LOST, carrier
    wins = winning_cells(own, other, side, shape)
    if wins:
        return WON, wins & -wins
    won, carrier = _bridged(own, other, side, shape, queue)
    return WON if won else UNKNOWN, carrier


@njit(cache=True, nogil=True)
def _touching_two(cells: int, shape: Shape) -> int:
    """All that have two or more neighbours among the cells."""
    east, west = (cells & ~shape.east) << 1, (cells >> 1) & ~shape.east
    north, north_east = (cells >> shape.size) & ~shape.south, (east >> shape.size) & ~shape.south
    once, twice = 0, 0
    for moved in (east, west, north, north_east, cells << shape.size, west << shape.size):
        twice |= once & moved
        once |= moved
    return twice


@njit(cache=True, nogil=True)
def _remoteness(own: int, other: int, side: int, shape: Shape) -> int:
    """The distance, plus a rough distance in which a bridge counts as a link."""
    start, end = edges(side, shape)
    empty = shape.cells & ~(own | other)
    reached, leaps = flood(own & start, own, shape), 0
    while leaps < shape.size:
        near = (grow(reached, shape) | start) & empty & ~reached
        if reached & end or _two(near & end):
            break
        bridged = _touching_two(near, shape) & ~reached
        if bridged & own:
            reached = flood(reached | bridged & own, own, shape)
        else:
            reached = flood(reached | near | bridged & empty, own, shape)
            leaps += 1
    return distance(own, other, side, shape) + leaps


@njit(cache=True, nogil=True)
def _choose(
    own: int, other: int, side: int, shape: Shape, moves: int, order: NDArray[np.int64]
) -> int:
    """The cell among `moves` that looks best. This affects only the solver's speed."""
    best, best_lead = -1, 0
    for cell in order:
        if moves >> cell & 1:
            after = own | 1 << cell
            theirs = _remoteness(other, after, 1 - side, shape)
            lead = theirs - _remoteness(after, other, side, shape)
            if best < 0 or lead > best_lead:
                best, best_lead = cell, lead
    return best


@njit(cache=True, nogil=True)
def _slot(own: int, other: int) -> int:
    return ((own * MIX + other) * MIX >> 64 - TABLE_BITS) & (1 << TABLE_BITS) - 1


@njit(cache=True, nogil=True)
def _solve(
    own: int,
    other: int,
    side: int,
    shape: Shape,
    nodes: int,
    order: NDArray[np.int64],
    table: NDArray[np.int64],
) -> int:
    """Depth-first, with a stack of its own: numba cannot safely cache a recursive function."""
    stack = np.empty((3, len(order) + 1), np.int64)
    untried, carriers, played = stack[0], stack[1], stack[2]
    queue = np.empty((len(order), 2), np.int64)
    ply = 0
    for _ in range(nodes):
        verdict, carrier, slot = UNKNOWN, 0, _slot(own, other)
        if table[side, slot, 0] == own and table[side, slot, 1] == other:
            verdict, carrier = table[side, slot, 2], table[side, slot, 3]
        if verdict == UNKNOWN:
            verdict, carrier = _without_search(own, other, side, shape, queue)
        if verdict == UNKNOWN:
            threat = winning_cells(other, own, 1 - side, shape)
            carriers[ply] = threat & -threat
            untried[ply] = carriers[ply] if threat else shape.cells & ~(own | other)
        while verdict != UNKNOWN:
            slot = _slot(own, other)
            table[side, slot, 0], table[side, slot, 1] = own, other
            table[side, slot, 2], table[side, slot, 3] = verdict, carrier
            if ply == 0:
                return verdict
            ply -= 1
            stone = 1 << played[ply]
            own, other, side = other & ~stone, own, 1 - side
            if verdict == LOST:
                verdict, carrier = WON, carrier | stone
            else:
                untried[ply] &= carrier
                carriers[ply] |= carrier
                verdict, carrier = UNKNOWN if untried[ply] else LOST, carriers[ply]
        played[ply] = _choose(own, other, side, shape, untried[ply], order)
        own, other, side, ply = other, own | 1 << played[ply], 1 - side, ply + 1
    return UNKNOWN
