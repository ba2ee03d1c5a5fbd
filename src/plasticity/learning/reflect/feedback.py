"""The folder that reflection reads, made from the training games that it is handed."""

import json
from typing import Any

from plasticity.episodes.session import under
from plasticity.episodes.task_errors import task_code
from plasticity.learning.games import StoredGame, call_text
from plasticity.store.records import Files, Transcript
from plasticity.tasks.contract import Task

SCRATCH_BYTES = 2_000_000  # a game; what does not fit is named in its folder

FULL = """
Each has a folder, `feedback/games/ID/`:

- `game.json`: the result, the first state as `game.get_state()` gave it, and the moves
- `transcript.txt`: all that the player was told, wrote and ran
- `scratch/`, if it left files there
- the task's notes on the episode: {notes}
"""


def feedback(task: Task, games: list[StoredGame], level: str) -> Files:
    if level == "none" or not games:
        return {"README.md": b"There are no records of episodes this time.\n"}
    files: Files = {}
    notes: set[str] = set()
    scale = "Scores are out of 100." if task.scale == "percent" else "Higher scores are better."
    lines = ["# Episodes played with the present inventory", "", scale, ""]
    for game in games:
        episode, forfeit = game.episode, game.forfeit
        record: dict[str, Any] = {"id": game.id, "score": episode.score, "forfeit": forfeit}
        remarks = [f"score {episode.score:g}", forfeit]
        folder: Files = {}
        if level == "full":
            moves = [{"action": move.action, "reply": move.reply} for move in game.play.moves]
            record |= {"summary": episode.summary, "start": game.play.start, "moves": moves}
            remarks += [episode.summary[:200], f"actions {episode.moves}, calls {episode.calls}"]
            with task_code():
                folder = task.feedback(game.play, game.review, game.attachments)
            notes.update(name.partition("/")[0] for name in folder)
            folder |= _scratch(game.attachments)
            folder["transcript.txt"] = _as_text(game.transcript).encode()
        folder["game.json"] = json.dumps(record, ensure_ascii=False).encode()
        files |= under(f"games/{game.id}", folder)
        lines.append(f"- {game.id}: {'; '.join(filter(None, remarks))}")
    if level == "full":
        lines.append(FULL.format(notes=", ".join(f"`{name}`" for name in sorted(notes))))
        if task.source_tree(games[0].play.case):
            lines.append("`trees/ID/` holds the files that the episode began with.")
    return files | {"README.md": "\n".join([*lines, ""]).encode()}


def _scratch(attachments: Files) -> Files:
    kept: Files = {}
    left_out = []
    room = SCRATCH_BYTES
    for name, data in sorted(attachments.items(), key=lambda item: len(item[1])):
        if name.startswith("scratch/"):
            room -= len(data)
            if room >= 0:
                kept[name] = data
            else:
                left_out.append(f"{name}: too large to include\n")
    return kept | ({"left_out.txt": "".join(left_out).encode()} if left_out else {})


def _as_text(transcript: Transcript) -> str:
    parts = [f"[prompt]\n{transcript.prompt}"]
    for number, turn in enumerate(transcript.turns, 1):
        parts.append(f"[call {number}]\n{turn.text}".rstrip())
        for call in turn.calls:
            parts += [call_text(call), f"[result]\n{call.result}"]
        if turn.note:
            parts.append(f"[harness]\n{turn.note}")
    return "\n\n".join(parts) + "\n"
