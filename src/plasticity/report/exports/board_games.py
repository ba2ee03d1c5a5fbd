"""A run's board games as PGN and SGF, from the store alone."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import chess.pgn

from plasticity.errors import InputError
from plasticity.report.write_errors import writing
from plasticity.store import files
from plasticity.store.records import Episode, Frame, Play, Review
from plasticity.store.run import Lineage, Run
from plasticity.study import slug
from plasticity.tasks.boards import SELF_PLAY, WALKOVER
from plasticity.tasks.chess.rules import MOVE_LIMIT, Board
from plasticity.tasks.go.rules import COLUMNS, PASS

NAGS = {
    "inaccuracy": chess.pgn.NAG_DUBIOUS_MOVE,
    "mistake": chess.pgn.NAG_MISTAKE,
    "blunder": chess.pgn.NAG_BLUNDER,
}
EVALUATION = re.compile(r"\((#-?\d+|[+-]\d+\.\d+)\)$")
"""How a chess frame's caption ends: White's advantage."""


@dataclass(frozen=True)
class Ply:
    action: str
    frame: Frame
    note: str
    failures: list[str]


@dataclass(frozen=True)
class StoredGame:
    family: str
    lineage: Lineage
    checkpoint: int
    episode: Episode
    play: Play
    review: Review

    @property
    def start(self) -> dict[str, Any]:
        return self.play.start

    @property
    def event(self) -> str:
        where = f"{self.lineage.task}, lineage {self.lineage.number}, checkpoint {self.checkpoint}"
        return f"{where}, {self.episode.split} game {self.episode.index}"

    @property
    def forfeited(self) -> bool:
        """By either side."""
        return bool(self.episode.forfeit or self.episode.details.get(WALKOVER))

    def players(self, first: str) -> tuple[str, str]:
        """The player of the colour `first`, then the other."""
        engine = {"chess": "Stockfish", "go": "GNU Go", "hex": "Alpha-beta"}[self.family]
        engine = "Monte Carlo" if "playouts" in self.play.case.setup else engine
        agent, strength = self.lineage.agent, self.episode.label.rpartition(",")[0]
        opponent = f"{agent if strength == SELF_PLAY else engine} ({strength})"
        return (agent, opponent) if self.start["you"] == first else (opponent, agent)

    def won_by(self, colour: str) -> bool:
        return (self.episode.score == 100) == (self.play.start["you"] == colour)

    def plies(self) -> Iterator[Ply]:
        """Every move. A game that is not graded yet has them too, with no comments."""
        actions = list(self.start.get("moves", []))
        for move in self.play.moves:
            actions += filter(None, [move.action.strip(), move.reply])
        frames = self.review.frames[1:] or [Frame(picture="")] * len(actions)
        grades = {grade.move: grade for grade in self.review.grades}
        for action, frame in zip(actions, frames, strict=True):
            grade = None if frame.move is None else grades.get(frame.move)
            yield Ply(action, frame, grade.note if grade else "", grade.failures if grade else [])


def export_pgn(run: Run, out: str | Path) -> list[Path]:
    """Write a file for each chess lineage into a folder, and return their paths."""
    written = []
    for lineage, games in groupby(_games(run, "PGN", "chess"), lambda game: game.lineage):
        text = "".join(f"{_pgn(game)}\n\n" for game in games)
        written.append(_write(Path(out, f"{_stem(lineage)}.pgn"), text))
    return written


def export_sgf(run: Run, out: str | Path) -> list[Path]:
    """Write a file for each game of Go and Hex into a folder, and return their paths."""
    written = []
    for game in _games(run, "SGF", "go", "hex"):
        place = f"{game.checkpoint:03}+{game.episode.split}+{game.episode.index:03}"
        written.append(_write(Path(out, f"{_stem(game.lineage)}+{place}.sgf"), _sgf(game)))
    return written


def _games(run: Run, format: str, *families: str) -> Iterator[StoredGame]:
    tasks = run.manifest.tasks
    lineages = [each for each in run.lineages() if tasks[each.task].family in families]
    if not lineages:
        raise InputError(f"{format} holds {' and '.join(families)} games, and {run.path} has none")
    for lineage in lineages:
        for t, checkpoint in enumerate(lineage.checkpoints()):
            for episode in checkpoint.episodes():
                records = checkpoint.play(episode), checkpoint.review(episode)
                yield StoredGame(tasks[lineage.task].family, lineage, t, episode, *records)


def _stem(lineage: Lineage) -> str:
    return f"{slug(lineage.agent)}+{slug(lineage.task)}+{lineage.number}"


def _write(path: Path, text: str) -> Path:
    with writing(path):
        files.write_file(path, text.encode())
    return path


def _pgn(game: StoredGame) -> chess.pgn.Game:
    episode, record = game.episode, chess.pgn.Game()
    white, black = game.players("white")
    unfinished = "adjudication" if episode.details.get("ending") == MOVE_LIMIT else "normal"
    tags = {
        "Event": game.event,
        "Round": str(game.checkpoint),
        "White": white,
        "Black": black,
        "Result": "1/2-1/2" if episode.score == 50 else "1-0" if game.won_by("white") else "0-1",
        "Termination": "abandoned" if game.forfeited else unfinished,
    }
    # Readers differ on escapes, so a tag holds nothing that would need one.
    record.headers.update({k: re.sub(r'["\\\x00-\x1f]', "_", text) for k, text in tags.items()})
    board = Board({"you": game.start["you"], "moves": []})
    node: chess.pgn.GameNode = record
    for ply in game.plies():
        board.apply(ply.action)
        found = EVALUATION.search(ply.frame.caption)
        evaluation = f"[%eval {found[1].removeprefix('+')}]" if found else ""
        node = node.add_variation(
            chess.Move.from_uci(board.state()["last_move"]),
            comment=f"{evaluation} {ply.note}".strip(),
            nags=[NAGS[kind] for kind in ply.failures],
        )
    return record


def _sgf(game: StoredGame) -> str:
    start, is_go = game.start, game.family == "go"
    first = "black" if is_go else "red"
    black, white = game.players(first)
    root = _node(FF=4, CA="UTF-8", GM=1 if is_go else 11, SZ=start["size"], GN=game.event)
    root += _properties(PB=black, PW=white, RE=_sgf_result(game, first))
    if is_go:
        root += _properties(KM=f"{start['komi']:g}", RU="Tromp-Taylor, no suicide")
        turn = 0
    else:
        turn = int(start["to_move"] != first)
        root += _hex_stones(start["board"]) + _properties(PL="BW"[turn])
    nodes = [root]
    for number, ply in enumerate(game.plies(), turn):
        point = _go_point(ply.action, start["size"]) if is_go else ply.action.lower()
        nodes.append(_node(**{"BW"[number % 2]: point}))
        if (evaluation := ply.frame.evaluation) is not None:
            nodes[-1] += _properties(C=f"evaluation {evaluation:+.2f} {ply.note}".strip())
    return "(" + "\n".join(nodes) + ")\n"


def _sgf_result(game: StoredGame, first: str) -> str:
    if game.episode.score == 50:
        return "0"
    margin = game.episode.details.get("margin")
    how = "F" if game.forfeited else f"{abs(margin):g}" if isinstance(margin, float) else ""
    return f"{'B' if game.won_by(first) else 'W'}+{how}"


def _go_point(action: str, size: int) -> str:
    if action.lower() == PASS:
        return ""
    column, row = COLUMNS.index(action[0].upper()), size - int(action[1:])
    return chr(ord("a") + column) + chr(ord("a") + row)


def _hex_stones(rows: list[str]) -> str:
    """SGF calls red Black and blue White, and names Hex cells as we do."""
    cells = [
        (f"[{chr(ord('a') + c)}{r + 1}]", held)
        for r, row in enumerate(rows)
        for c, held in enumerate(row)
    ]
    return "".join(
        name + "".join(cell for cell, held in cells if held == stone)
        for name, stone in (("AB", "R"), ("AW", "B"))
    )


def _node(**values: object) -> str:
    return ";" + _properties(**values)


def _properties(**values: object) -> str:
    escaped = {name: re.sub(r"([\]\\])", r"\\\1", str(value)) for name, value in values.items()}
    return "".join(f"{name}[{value}]" for name, value in escaped.items())
