"""Grades and replay frames of a stored game."""

import math
from collections.abc import Callable, Mapping
from typing import Any

from plasticity.store.records import Frame, Grade, Play, Review
from plasticity.tasks.hex.bits import CUT_OFF, distance, position_of, winning_cells
from plasticity.tasks.hex.monte_carlo import choose
from plasticity.tasks.hex.openings import start_state
from plasticity.tasks.hex.rules import Board, cell_name
from plasticity.tasks.hex.solver import Solver

SOLVER_NODES = 100_000
ESTIMATE_PLAYOUTS = 6_000
ESTIMATE_LIMIT = 0.9
"""An evaluation that is not proved stays short of 1 and -1."""

State = Mapping[str, Any]


def review(play: Play, estimate: Callable[[State], float]) -> Review:
    """`estimate` rates, from -1 to 1, the positions that the solver cannot settle."""
    board = Board(start_state(str(play.case.setup["opening"])))
    states, owners = [board.state()], list[int | None]([None])
    for number, move in enumerate(play.moves):
        for action, owner in ((move.action, number), (move.reply, None)):
            if action:
                board.apply(action)
                states.append(board.state())
                owners.append(owner)
    won = _verdicts(states)
    grades, frames = [], []
    for step, (state, owner) in enumerate(zip(states, owners, strict=True)):
        frame = Frame(
            picture="/".join(state["board"]),
            action=state["last_move"] or "",
            move=owner,
            evaluation=_evaluation(state, won[step], estimate),
        )
        if owner is not None:
            grade = _grade(owner, states[step - 1], state)
            if won[step - 1] is True and won[step] is False:
                grade.failures.append("threw_win")
                frame.caption = "This move threw the win away."
            grades.append(grade)
        frames.append(frame)
    return Review(grades=grades, frames=frames)


def _verdicts(states: list[dict[str, Any]]) -> list[bool | None]:
    """Whether each position is won for the agent. Earlier ones are harder, so stop at a miss."""
    solver, verdicts = Solver(), list[bool | None]([None] * len(states))
    for step, state in reversed(list(enumerate(states))):
        if (wins := solver.wins(state, SOLVER_NODES)) is not None:
            verdicts[step] = wins == (state["to_move"] == state["you"])
        elif step + 1 < len(states) and verdicts[step + 1] is None:
            break
    return verdicts


def _distances(state: State) -> tuple[int, int]:
    """The stones that the agent and the opponent each need."""
    own, other, side, shape = position_of({**state, "to_move": state["you"]})
    return distance(own, other, side, shape), distance(other, own, 1 - side, shape)


def _evaluation(state: State, won: bool | None, estimate: Callable[[State], float]) -> float:
    if won is not None:
        return 1 if won else -1
    return round(ESTIMATE_LIMIT * estimate(state), 3)


def by_distance(state: State) -> float:
    yours, theirs = _distances(state)
    tempo = 0.5 if state["to_move"] == state["you"] else -0.5
    return math.tanh((theirs - yours + tempo) / 3)


def by_playouts(state: State) -> float:
    lead = 2 * choose(state, ESTIMATE_PLAYOUTS).win_rate - 1
    return lead if state["to_move"] == state["you"] else -lead


def _names(cells: int, size: int) -> list[str]:
    return [cell_name(cell, size) for cell in range(size * size) if cells >> cell & 1]


def _grade(move: int, before: State, after: State) -> Grade:
    """What can be seen on the board alone: the solver has no part in a note."""
    own, other, side, shape = position_of(before)
    wins = _names(winning_cells(own, other, side, shape), shape.size)
    threats = _names(winning_cells(other, own, 1 - side, shape), shape.size)
    yours, theirs = (
        " -> ".join("cut off" if each == CUT_OFF else str(each) for each in change)
        for change in zip(_distances(before), _distances(after), strict=True)
    )
    note = f"connection distance: you {yours}, opponent {theirs}"
    if wins and not after["done"]:
        note = f"missed_win: {wins[0]} would have won at once; {note}"
        return Grade(move=move, note=note, failures=["missed_win"])
    if not wins and len(threats) == 1 and after["last_move"] != threats[0]:
        note = f"missed_block: {threats[0]} would have stopped an immediate loss; {note}"
        return Grade(move=move, note=note, failures=["missed_block"])
    return Grade(move=move, note=note)
