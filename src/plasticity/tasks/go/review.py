"""Grades and replay frames of a stored game."""

from collections.abc import Callable

from plasticity.store.records import Frame, Grade, Play, Review
from plasticity.tasks.go.game import your_margin
from plasticity.tasks.go.player import choose, choose_skilled
from plasticity.tasks.go.rules import PASS, Board

PLAYOUTS, SKILLED_PLAYOUTS = 600, 3_000
ESTIMATE_LIMIT = 0.95
"""An evaluation before the end stays short of 1 and -1."""
CLEAR = 0.3
"""An evaluation this far from 0 counts as winning or losing."""


def by_quick_search(board: Board) -> float:
    return choose(board, PLAYOUTS).win_rate


def by_skilled_search(board: Board) -> float:
    return choose_skilled(board, SKILLED_PLAYOUTS).win_rate


def review(play: Play, estimate: Callable[[Board], float]) -> Review:
    """`estimate` gives the chances of the side to move."""
    setup = play.case.setup
    plies: list[tuple[str, int | None]] = [(a, None) for a in Board(setup).state()["moves"]]
    for number, move in enumerate(play.moves):
        plies += [(move.action, number)] + ([(move.reply, None)] if move.reply else [])
    board, before = Board(setup | {"moves": []}), 0.0
    frames, grades = [], []
    for action, owner in [("", None), *plies]:
        if action:
            board.apply(action)
        state, after = board.state(), _evaluation(board, estimate)
        frame = Frame(
            picture="/".join(state["board"]),
            action=state["last_move"] or "",
            move=owner,
            evaluation=after,
            caption=f"area margin {your_margin(state):+g}",
        )
        if owner is not None:
            grades.append(_grade(owner, board))
            if before > CLEAR and after < -CLEAR:
                grades[-1].failures.append("threw_win")
        frames.append(frame)
        before = after
    return Review(grades=grades, frames=frames)


def _evaluation(board: Board, estimate: Callable[[Board], float]) -> float:
    state = board.state()
    if state["done"]:
        return 0 if not state["winner"] else 1 if state["winner"] == state["you"] else -1
    lead = ESTIMATE_LIMIT * (2 * estimate(board) - 1)
    return round(lead if state["to_move"] == state["you"] else -lead, 3)


def _grade(number: int, board: Board) -> Grade:
    """What can be seen on the board after the agent's move: the search has no part in a note."""
    grid, side = board.grid, 1 - board.turn
    before, after = board.steps[-2:]
    margin = your_margin(board.state())
    area = f"area margin {margin:+g}"
    if after.action == PASS:
        if margin < 0:
            return Grade(move=number, note=f"passed_behind: {area}", failures=["passed_behind"])
        return Grade(move=number, note=f"passed, {area}")
    group = grid.flood(grid.bits[after.action], after.stones[side])
    liberties = (grid.beside(group) & ~sum(after.stones)).bit_count()
    captured = (before.stones[1 - side] ^ after.stones[1 - side]).bit_count()
    note = f"captured {captured}, group of {group.bit_count()}, liberties {liberties}, {area}"
    if len(board.steps) > 2 and (lost := board.steps[-3].stones[side] & ~before.stones[side]):
        note += f"; the opponent had just captured {lost.bit_count()}"
    if liberties == 1 and not captured:
        return Grade(move=number, note=f"self_atari: {note}", failures=["self_atari"])
    return Grade(move=number, note=note)
