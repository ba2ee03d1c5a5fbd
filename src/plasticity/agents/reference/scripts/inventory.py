"""Keeps the agent's one tool, and its entries in the tracking indexes."""

import json
import runpy
from pathlib import Path
from typing import Any

from .games import RecordedGame
from .policy import OTHER, Position

TOOL = "tools/hex_policy.py"
FAILURES = {
    "missed_win": "Missed an immediate win: a move that joined my edges was there to play.",
    "missed_block": "Missed a block: the opponent's immediate win could have been prevented.",
    "threw_win": "Threw away a win: played a move that gives away a won position.",
}

Entry = dict[str, Any]


def read_tool(name: str) -> dict[str, Any]:
    """One of the tool's tables, which is empty at first."""
    path = Path("inventory", TOOL)
    return dict(runpy.run_path(str(path)).get(name, {})) if path.exists() else {}


def save_tool(source: str, description: str, games: list[RecordedGame]) -> None:
    """Write the tool and index it. Other entries, as from a starting inventory, are kept."""
    _write(TOOL, source)
    modes, artifacts = _read_index("failure_modes"), _read_index("artifacts")
    addressed = []
    for kind, words in FAILURES.items():
        mode = _entry(modes, "FM", "kinds", kind)
        shown_by = [game.id for game in games if kind in _failures(game)]
        mode.update(description=words, trajectory_ids=shown_by)
        addressed.append(mode["id"])
    _entry(artifacts, "AR", "paths", TOOL).update(
        description=description,
        kind="tool",
        entrypoints=[f"{TOOL}:choose_move"],
        failure_mode_ids=addressed,
    )
    _adopt_unlisted(modes, artifacts)
    _write_index("failure_modes", modes)
    _write_index("artifacts", artifacts)


def _adopt_unlisted(modes: list[Entry], artifacts: list[Entry]) -> None:
    """A starting inventory may come with no indexes, but an edited one must list every file."""
    listed = {path for entry in artifacts if entry["status"] == "active" for path in entry["paths"]}
    listed |= {"tracking/failure_modes.json", "tracking/artifacts.json"}
    files = (path for path in Path("inventory").rglob("*") if path.is_file())
    if unlisted := sorted({str(path.relative_to("inventory")) for path in files} - listed):
        mode = _add(modes, "FM")
        mode.update(description="Whatever the starting files were written for.", trajectory_ids=[])
        for path in unlisted:
            _add(artifacts, "AR").update(
                description="A file of the starting inventory.",
                kind="tool" if path.endswith(".py") else "memory",
                paths=[path],
                entrypoints=[],
                failure_mode_ids=[mode["id"]],
            )


def _failures(game: RecordedGame) -> set[str]:
    # Every opening is won for the agent, so a lost game was thrown away at some point.
    found = set() if game.won else {"threw_win"}
    for board, stone, move in game.mine:
        position = Position(board)
        wins = position.winning_moves(stone)
        threats = position.winning_moves(OTHER[stone])
        if wins and move not in wins:
            found.add("missed_win")
        elif not wins and len(threats) == 1 and move not in threats:
            found.add("missed_block")
    return found


def _entry(entries: list[Entry], prefix: str, key: str, value: str) -> Entry:
    """The active entry that lists the value under this key, added if there is none."""
    for entry in entries:
        if entry["status"] == "active" and value in entry.get(key, []):
            return entry
    entry = _add(entries, prefix)
    entry[key] = [value]
    return entry


def _add(entries: list[Entry], prefix: str) -> Entry:
    number = max((int(entry["id"][3:]) for entry in entries), default=0) + 1
    entries.append({"id": f"{prefix}-{number:04}", "status": "active"})
    return entries[-1]


def _read_index(name: str) -> list[Entry]:
    path = Path(f"inventory/tracking/{name}.json")
    return list(json.loads(path.read_bytes())[name]) if path.exists() else []


def _write_index(name: str, entries: list[Entry]) -> None:
    index = {"schema_version": f"{name}.v1", name: entries}
    _write(f"tracking/{name}.json", json.dumps(index, indent=2) + "\n")


def _write(name: str, text: str) -> None:
    path = Path("inventory", name)
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, encoding="utf-8")
