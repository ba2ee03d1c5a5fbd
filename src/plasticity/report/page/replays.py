"""A stored game, laid out for stepping through."""

import json
import math
import re
from itertools import islice

from plasticity.report.page.marking import Marking, marking
from plasticity.report.text import clip
from plasticity.store.checkpoint import Checkpoint
from plasticity.store.records import (
    Episode,
    ExampleTurn,
    Frame,
    Grade,
    Play,
    Record,
    TaskInfo,
    ToolCall,
    Turn,
)
from plasticity.tasks.nethack.screens import RECORDING, read_screens

KEYS_AT_A_TIME = 2_000
SHOWN_FILES = {
    "changes.diff": "What it changed",
    "test-output.txt": "The tests' output",
    "program-output.txt": "The program's output",
}
CHESS_EVALUATION = re.compile(r"\((#?)([-+]?)([\d.]+)\)$")


class Step(Frame):
    turn: int | None = None
    used: int = 0
    """How many of `Replay.used` had been read or run by then."""
    note: str = ""
    failures: list[str] = []


class ShownCall(Record):
    name: str
    input: str
    result: str
    error: bool = False


class ShownTurn(Record):
    """One turn of the model."""

    reasoning: str = ""
    text: str = ""
    calls: list[ShownCall] = []


class Replay(Record):
    picture: str | None
    side: str
    steps: list[Step]
    used: list[str]
    faults: list[str]
    marking: Marking | None
    """In a task that has no picture."""
    files: dict[str, str]
    """By title."""
    cause: str
    system: str
    examples: list[ExampleTurn]
    example_count: int
    prompt: str
    turns: dict[int, ShownTurn]
    turn_count: int
    actions: list[Step]
    """What was submitted and how it was graded, in a task that has no picture."""
    recorded: bool
    """Whether there is a screen for every key, beyond those in `steps`."""


def replay(
    checkpoint: Checkpoint, episode: Episode, info: TaskInfo, owners: dict[str, str], max_chars: int
) -> Replay:
    """`owners` gives the artifact of each inventory file.

    `max_chars` bounds the characters of each text, and through that the number of turns.
    """
    play, review = checkpoint.play(episode), checkpoint.review(episode)
    transcript = checkpoint.transcript(episode)
    steps = _steps(review.frames, play, review.grades)
    count, most = len(transcript.turns), 4 + max_chars // 4
    kept = list(range(count))
    if count > most:
        kept = sorted({s.turn for s in steps if s.turn and s.turn < count} | {0, count - 1})
        kept = kept[:: math.ceil(len(kept) / most)] if steps else [*range(most - 1), count - 1]
    side = str(play.start.get("you", ""))
    for step in steps if info.picture == "chess" else ():
        step.caption = _for_the_agent(step.caption, side)
    return Replay(
        picture=info.picture,
        side=side,
        steps=steps,
        used=[p if owners.get(p, p) == p else f"{p} ({owners[p]})" for p in play.used],
        faults=[clip(fault, max_chars) for fault in play.faults[:most]],
        marking=None if info.picture else marking(play, review, info).clipped(max_chars),
        files=_files(checkpoint, episode, max_chars),
        cause=clip(episode.cause, max_chars),
        system=clip(transcript.system, max_chars),
        examples=[
            ExampleTurn(
                prompt=clip(each.prompt, max_chars // 4), reply=clip(each.reply, max_chars // 4)
            )
            for each in transcript.examples[:most]
        ],
        example_count=len(transcript.examples),
        prompt=clip(transcript.prompt, max_chars),
        turns={n: _shown_turn(transcript.turns[n], max_chars) for n in kept},
        turn_count=count,
        actions=[] if steps else _actions(play, review.grades, most, max_chars),
        recorded=(checkpoint.folder(episode) / "files" / RECORDING).exists(),
    )


def _for_the_agent(caption: str, side: str) -> str:
    """A stored caption gives White's view of the position, and a grade gives the agent's."""

    def turned(found: re.Match[str]) -> str:
        mate, sign, size = found.groups()
        if side == "black" and float(size):
            sign = "-" if sign != "-" else "" if mate else "+"
        return f"({mate}{sign}{size} for the agent)"

    return CHESS_EVALUATION.sub(turned, caption)


def _files(checkpoint: Checkpoint, episode: Episode, max_chars: int) -> dict[str, str]:
    folder = checkpoint.folder(episode) / "files"
    return {
        title: clip((folder / name).read_text(encoding="utf-8", errors="replace"), max_chars)
        for name, title in SHOWN_FILES.items()
        if (folder / name).is_file()
    }


def every_key(checkpoint: Checkpoint, episode: Episode, move: int) -> list[Step]:
    """The steps of a NetHack game with no screen left out, from one of its moves on."""
    if not (recording := checkpoint.attachments(episode).get(RECORDING)):
        return []
    screens = (screen for screen in read_screens(recording) if (screen.move or 0) >= move)
    frames = [
        Frame(picture=screen.text, action=screen.key, move=screen.move, caption=screen.place)
        for screen in islice(screens, KEYS_AT_A_TIME)
    ]
    return _steps(frames, checkpoint.play(episode), checkpoint.review(episode).grades)


def _steps(frames: list[Frame], play: Play, grades: list[Grade]) -> list[Step]:
    by_move = {grade.move: grade for grade in grades}
    steps = [Step(**dict(frame)) for frame in frames]
    for step in steps:
        if step.move is not None and step.move < len(play.moves):
            step.turn, step.used = play.moves[step.move].turn, play.moves[step.move].used
    # A move may span many frames, and what was wrong with it shows by the last.
    for move, step in {step.move: step for step in steps if step.move is not None}.items():
        if grade := by_move.get(move):
            step.note, step.failures = grade.note, grade.failures
    return steps


def _actions(play: Play, grades: list[Grade], most: int, max_chars: int) -> list[Step]:
    moves = list(enumerate(play.moves))[-most:]
    steps = _steps([Frame(picture="", action=m.action, move=n) for n, m in moves], play, grades)
    for step in steps:
        step.action, step.note = clip(step.action, max_chars), clip(step.note, max_chars)
    return steps


def _shown_turn(turn: Turn, max_chars: int) -> ShownTurn:
    return ShownTurn(
        reasoning=clip(turn.reasoning, max_chars),
        text=clip(turn.text, max_chars),
        calls=[
            ShownCall(
                name=clip(call.name, max_chars),
                input=clip(_input(call), max_chars),
                result=clip(call.result, max_chars),
                error=call.error,
            )
            for call in turn.calls[: 4 + max_chars // 4]
        ],
    )


def _input(call: ToolCall) -> str:
    """Code and commands read best without their JSON quoting."""
    given = call.arguments
    only = next(iter(given.values())) if isinstance(given, dict) and len(given) == 1 else given
    return only if isinstance(only, str) else json.dumps(given, indent=1, ensure_ascii=False)
