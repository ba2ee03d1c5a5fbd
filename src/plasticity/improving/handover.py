"""An inventory as files that work outside plasticity: for a coding CLI, or as a prompt."""

import re
import shutil
from pathlib import Path
from typing import Literal

from plasticity.agents.chat import inventory as prompt_files
from plasticity.agents.programs import skills
from plasticity.diagnosis.coverage import active
from plasticity.episodes.game_setup import game_setup
from plasticity.episodes.player import Player
from plasticity.errors import InputError
from plasticity.improving.patch import patch_for
from plasticity.improving.portable import plain_words
from plasticity.store import files, tracking
from plasticity.store.records import Files
from plasticity.study import AgentSpec
from plasticity.tasks.repository import Repository
from plasticity.tasks.repository.paths import INSTRUCTION_FILES
from plasticity.wording import counted

Target = Literal["claude", "codex", "prompt"]

TARGETS: dict[str, Target] = {"claude-code": "claude", "codex": "codex", "chat": "prompt"}
LAYOUTS = {"claude": ("CLAUDE.md", ".claude/skills"), "codex": ("AGENTS.md", ".agents/skills")}
INLINED_BYTES = 30_000
"""Codex cuts its instructions at 32 KiB."""


def hand_over(player: Player, inventory: Files, out: Path) -> str:
    """Write the files for the player's own harness, and say how to use them."""
    own = player.lineage.checkpoint(0).inventory()
    target = usual_target(player.agent.harness, own)
    if target == "prompt":
        handed = as_prompt(inventory, game_setup(player, inventory).system)
    else:
        handed = for_cli(inventory, target, own, has_notes_in_prompt(player.agent))
    shutil.rmtree(out, ignore_errors=True)
    write(handed, out)
    if isinstance(player.task, Repository):
        patch = patch_for(player.task, player.agent.harness, handed)
        files.write_file(out.with_suffix(".patch"), patch)
        return "In your repository, run `git apply` on `handover.patch`."
    if target == "prompt":
        return _how_to_prompt(inventory, own)
    hidden = LAYOUTS[target][1].partition("/")[0]
    return f"Copy all that is in `handover/`, with any `{hidden}/`, to the root of your repository."


def _how_to_prompt(inventory: Files, own: Files) -> str:
    steps = ["Use `handover/prompt.md` as the system prompt."]
    if examples := prompt_files.examples(inventory):
        steps.append(
            f"After it, send the {counted(len(examples), 'example')} in `handover/examples.jsonl`: "
            "the `messages` of each line, in order."
        )
        if prompt_files.notes(inventory, "") == prompt_files.notes(own, ""):
            steps.append("The prompt has learnt nothing, so the whole gain needs the examples.")
    return " ".join([*steps, "Then send your input as the user's message."])


def has_notes_in_prompt(agent: AgentSpec) -> bool:
    return agent.autoload or agent.harness == "chat"


def usual_target(harness: str, own: Files) -> Target:
    """For a harness with no files of its own: Claude Code's if the user has them, or Codex's."""
    claudes = any(path.startswith(LAYOUTS["claude"]) for path in own)
    return TARGETS.get(harness, "claude" if claudes else "codex")


def as_prompt(inventory: Files, system: str) -> Files:
    """`system` is the system prompt that the chat harness makes of the inventory."""
    examples = {name: inventory[name] for name in inventory.keys() & {prompt_files.EXAMPLES}}
    return {prompt_files.PROMPT: f"{system}\n".encode()} | examples


def for_cli(inventory: Files, target: Target, own: Files, autoload: bool = False) -> Files:
    """Laid out for the root of a repository. Lines of the user's `own` files stay as they are."""
    name, skill_folder = LAYOUTS[target]
    moves = {folder: f"{skill_folder}/{skill}" for skill, folder in skills.find(inventory).items()}
    content = {path: data for path, data in inventory.items() if path not in tracking.EMPTY_INDEXES}
    if name not in content:
        for other in content.keys() & INSTRUCTION_FILES:
            content[name] = content.pop(other)
    loose = [p for p in content if p not in INSTRUCTION_FILES and not p.startswith(tuple(moves))]
    notes = [path for path in loose if path.endswith((".md", ".txt"))]
    inlined = [name] * (name in content) + notes
    # Notes that the player had in its prompt, or that are all there is, become instructions.
    if (autoload or name not in content) and sum(len(content[p]) for p in inlined) <= INLINED_BYTES:
        content[name] = b"\n".join([content.pop(path).rstrip() + b"\n" for path in inlined])
    content.setdefault(name, b"")
    unlisted = [
        p for p in loose if p in content and p not in own and p.encode() not in content[name]
    ]
    content[name] = (content[name] + _listing(inventory, unlisted)).lstrip(b"\n")
    users_lines = {line for data in own.values() for line in data.splitlines(keepends=True)}
    tops = {path.partition("/")[0] for path in inventory}
    return {
        _moved(path, moves): b"".join(
            line if line in users_lines else _relinked(line, tops, moves)
            for line in data.splitlines(keepends=True)
        )
        if b"\0" not in data
        else data
        for path, data in content.items()
        if data or path != name
    }


def write(handed: Files, out: Path) -> list[Path]:
    """Refuses to replace anything, since `out` may be a folder of the user's."""
    for name, data in handed.items():
        if (out / name).exists() and not (
            (out / name).is_file() and (out / name).read_bytes() == data
        ):
            raise InputError(f"{out / name} exists and differs; give another --out, and merge them")
    for name, data in handed.items():
        files.write_file(out / name, data)
        if data.startswith(b"#!"):
            (out / name).chmod(0o755)
    return [out / name for name in handed]


def _listing(inventory: Files, paths: list[str]) -> bytes:
    """What the index told a player of the files that the instructions do not name."""
    about = {
        path: a.description for a in active(inventory) for path in a.paths if a.description != path
    }
    about[prompt_files.EXAMPLES] = "Worked examples, a conversation a line. Read them first."
    lines = [f"- `{path}`: {plain_words(about.get(path, ''))}".rstrip(": ") for path in paths]
    return "\n".join(["", "## Files to use", "", *lines, ""]).encode() if lines else b""


def _moved(path: str, moves: dict[str, str]) -> str:
    inside = (folder for folder in moves if path.startswith(f"{folder}/"))
    return next((moves[folder] + path.removeprefix(folder) for folder in inside), path)


def _relinked(data: bytes, tops: set[str], moves: dict[str, str]) -> bytes:
    """Paths that began in the sandbox's folders now begin at the repository's root."""
    text = data.decode(errors="surrogateescape")
    names = "|".join(map(re.escape, sorted(tops, key=len, reverse=True)))
    text = re.sub(rf"(?<![\w/.-])(?:/workspace/|\./)?inventory/(?=(?:{names})\b)", "", text)
    text = re.sub(r"(?<![\w/.-])(?:/workspace/)?scratch/(?=\w)", "", text)
    text = re.sub(r"/workspace(?:/inventory|/scratch)?(?![\w-])", ".", text)
    text = re.sub(r"""(sys\.path\.\w+\([^)\n]*["'])inventory/?(?=["'])""", r"\1.", text)
    for folder, moved in moves.items():
        text = re.sub(rf"(?<![\w/.-]){re.escape(folder)}(?![\w-])", moved, text)
    return text.encode(errors="surrogateescape")
