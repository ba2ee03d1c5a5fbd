"""How an inventory reaches a player: in the prompt, in the sandbox, or both."""

from dataclasses import dataclass, replace
from functools import partial

from plasticity.agents.chat import inventory as prompt_files
from plasticity.agents.programs.binaries import CLIS
from plasticity.episodes.player import Player, sandbox_for, system_prompt
from plasticity.episodes.session import Preload, under
from plasticity.episodes.task_errors import task_code
from plasticity.sandbox import Spec
from plasticity.store import tracking
from plasticity.store.records import ExampleTurn, Files, Limits
from plasticity.study import AgentSpec, TaskSpec
from plasticity.tasks.contract import Task

NOTE_CHARACTERS = 100_000


@dataclass(frozen=True)
class GameSetup:
    """What every game of a batch starts with."""

    system: str
    sandbox: Spec
    preload: Preload
    examples: tuple[ExampleTurn, ...] = ()


def game_setup(player: Player, inventory: Files) -> GameSetup:
    setting = player.agent, player.task_spec, player.task, player.limits
    return setup_for(player.templates["act"], *setting, inventory)


def setup_for(
    template: str, agent: AgentSpec, spec: TaskSpec, task: Task, limits: Limits, inventory: Files
) -> GameSetup:
    """`game_setup` for one who has no run."""
    prompt = partial(system_prompt, "act", template, agent, spec, task, limits)
    if agent.harness == "chat":
        with task_code():
            instructions = task.instructions()
        notes = prompt_files.notes(inventory, instructions)
        examples = tuple(prompt_files.examples(inventory))
        used = Preload(notes=(*notes, *[prompt_files.EXAMPLES] * bool(examples)))
        system = prompt(notes=notes, tools=[], empty=not notes)
        return GameSetup(system, sandbox_for(spec), used, examples)
    active = [a for a in tracking.artifacts(inventory) if a.status == "active"]
    loaded = active if agent.autoload else []
    notes = _notes(inventory, [p for a in loaded if a.kind != "tool" for p in a.paths], agent)
    tools = [
        f"{', '.join(a.entrypoints or a.paths)}: {a.description}"
        for a in loaded
        if a.kind == "tool"
    ]
    empty = inventory.keys() <= tracking.EMPTY_INDEXES.keys()
    return GameSetup(
        prompt(notes=notes, tools=tools, empty=empty),
        replace(sandbox_for(spec), files=under("inventory", tracking.without_retired(inventory))),
        Preload(tuple(tracking.tool_files(inventory)) if loaded else (), tuple(notes)),
    )


def _notes(inventory: Files, paths: list[str], agent: AgentSpec) -> dict[str, str]:
    """The texts that fit in the prompt, less those that a CLI loads by itself."""
    notes: dict[str, str] = {}
    room, cli = NOTE_CHARACTERS, CLIS.get(agent.harness)
    for path in paths:
        text = inventory.get(path, b"").decode(errors="replace")
        self_loaded = cli and (path == cli.instructions or path.startswith("skills/"))
        if 0 < len(text) <= room and "\0" not in text and not self_loaded:
            notes[path] = text
            room -= len(text)
    return notes
