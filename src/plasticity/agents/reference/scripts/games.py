"""This round's Hex games, replayed from the feedback."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple


class Decision(NamedTuple):
    board: list[str]
    stone: str
    move: str


class RecordedGame(NamedTuple):
    id: str
    won: bool
    mine: list[Decision]
    theirs: list[Decision]


def read_games() -> list[RecordedGame]:
    """Those with a record of moves. There are none on another task, or without full feedback."""
    paths = sorted(Path("feedback/games").glob("*/game.json"))
    records = [json.loads(path.read_bytes()) for path in paths]
    return [_replay(record) for record in records if _is_finished_hex(record)]


def winners_decisions(games: list[RecordedGame]) -> Iterator[Decision]:
    for game in games:
        yield from game.mine if game.won else game.theirs


def _is_finished_hex(record: dict[str, Any]) -> bool:
    start = record.get("start", {})
    return "board" in start and start.get("you") in ("red", "blue") and not record["forfeit"]


def _replay(record: dict[str, Any]) -> RecordedGame:
    game = RecordedGame(record["id"], record["score"] == 100, [], [])
    board = record["start"]["board"]
    mine, theirs = "RB" if record["start"]["you"] == "red" else "BR"
    for move in record["moves"]:
        game.mine.append(Decision(board, mine, move["action"]))
        board = _after(game.mine[-1])
        if move.get("reply"):
            game.theirs.append(Decision(board, theirs, move["reply"]))
            board = _after(game.theirs[-1])
    return game


def _after(decision: Decision) -> list[str]:
    row, column = int(decision.move[1:]) - 1, ord(decision.move[0]) - ord("a")
    board = list(decision.board)
    board[row] = board[row][:column] + decision.stone + board[row][column + 1 :]
    return board
