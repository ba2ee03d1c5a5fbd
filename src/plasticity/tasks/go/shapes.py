"""The 3x3 shapes in which a move at the centre is urgent, after those of MoGo (Gelly et al., 2006).

X and O are stones of the two colours, either way round. x is anything but X, o anything but O,
? anything at all, and # lies off the board.
"""

import itertools

import numpy as np
from numpy.typing import NDArray

HANES = ("XOX/.../???", "XO./.../?.?", "XO?/X../x.?")
CUTS = ("XO?/O.o/?o?", "XO?/O.X/???", "?X?/O.O/ooo")
SIDES = ("X.?/O.?/###", "?X?/x.O/###", "?XO/x.x/###", "?XO/O.X/###")
MEANINGS = {
    ".": [0],
    "X": [1],
    "O": [2],
    "#": [3],
    "x": [0, 2, 3],
    "o": [0, 1, 3],
    "?": [0, 1, 2, 3],
}
"""Bit 0 is one side's stone and bit 1 the other's. A point off the board has both."""


def urgent_shapes() -> NDArray[np.bool_]:
    """Indexed by nine bits for one side's stones, and nine more for the other's."""
    table = np.zeros((4,) * 9, np.bool_)
    for shape in (*HANES, *CUTS, *SIDES):
        for text, turns in itertools.product(
            (shape, shape.translate(str.maketrans("XOxo", "OXox"))), range(4)
        ):
            turned = np.rot90(np.array([list(row) for row in text.split("/")]), turns)
            for marks in (turned, turned.T):
                table[np.ix_(*(MEANINGS[mark] for mark in marks.flat))] = True
    return table.reshape((2,) * 18).transpose(*range(0, 18, 2), *range(1, 18, 2)).ravel()
