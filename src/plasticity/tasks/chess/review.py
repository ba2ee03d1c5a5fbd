"""Grades and replay frames of a stored game."""

import math
from dataclasses import dataclass

import chess

from plasticity.store.records import Frame, Grade, Review
from plasticity.tasks.chess import stockfish
from plasticity.tasks.chess.rules import MOVE_LIMIT, Board
from plasticity.tasks.chess.stockfish import Analysis
from plasticity.tasks.engines import EngineProgram

THRESHOLDS = {"blunder": 200, "mistake": 100, "inaccuracy": 50}
DECISIVE = 1000
"""Centipawns beyond this count as this, so that winning more slowly is no mistake."""


@dataclass(frozen=True)
class Verdict:
    """A position's worth to one side."""

    analysis: Analysis
    to_move: bool
    """Whether that side is the one to move."""

    @property
    def centipawns(self) -> int:
        mate = self.analysis.mate
        worth = self.analysis.centipawns if mate is None else DECISIVE if mate > 0 else -DECISIVE
        return max(-DECISIVE, min(DECISIVE, worth if self.to_move else -worth))

    @property
    def mated(self) -> bool:
        return self.analysis.mate is not None and self.centipawns < 0

    def __str__(self) -> str:
        sign = 1 if self.to_move else -1
        if self.analysis.mate is None:
            return f"{sign * self.analysis.centipawns / 100:+.2f}"
        return f"#{sign * self.analysis.mate}"


def review(program: EngineProgram, you: str, moves: list[str], nodes: int) -> Review:
    rules, board = Board({"you": you, "moves": []}), chess.Board()
    agent = you == "white"
    before = stockfish.analyse(program, [], nodes)
    frames = [Frame(picture=board.fen(), evaluation=_evaluation(Verdict(before, agent)))]
    grades: list[Grade] = []
    for ply, move in enumerate(moves, 1):
        rules.apply(move)
        ending = rules.state()["ending"]
        if ending in (None, MOVE_LIMIT):
            after = stockfish.analyse(program, moves[:ply], nodes)
        else:
            after = Analysis(mate=0 if ending == "checkmate" else None)
        own = board.turn == agent
        if own:
            grades.append(_grade(len(grades), board, move, before, after))
        san = board.san_and_push(chess.Move.from_uci(move))
        frames.append(
            Frame(
                picture=board.fen(),
                action=move,
                move=len(grades) - 1 if own else None,
                evaluation=-1 if ending == MOVE_LIMIT else _evaluation(Verdict(after, not own)),
                caption=f"{san} ({ending or Verdict(after, board.turn == chess.WHITE)})",
            )
        )
        before = after
    return Review(grades=grades, frames=frames)


def _evaluation(verdict: Verdict) -> float:
    if verdict.analysis.mate is not None:
        return -1 if verdict.mated else 1
    return round(math.tanh(verdict.centipawns / 500), 3)


def _grade(number: int, board: chess.Board, move: str, first: Analysis, then: Analysis) -> Grade:
    before, after = Verdict(first, to_move=True), Verdict(then, to_move=False)
    if then.mate == 0:
        return Grade(move=number, note="best: checkmate")
    if move == first.best:
        return Grade(move=number, note=f"best: evaluation {after}")
    lost = max(0, before.centipawns - after.centipawns)
    note = f"evaluation {before} -> {after}, {lost} centipawns lost"
    failures = [kind for kind, least in THRESHOLDS.items() if lost >= least][:1]
    if after.mated and not before.mated:
        failures, note = ["blunder"], f"allows mate; {note}"
    if not failures:
        return Grade(move=number, note=f"good: {note}")
    best = f"{board.san(chess.Move.from_uci(first.best))} ({first.best})"
    return Grade(move=number, note=f"{failures[0]}: {note}; best was {best}", failures=failures)
