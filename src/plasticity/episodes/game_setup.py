"""How an inventory reaches a player: in the prompt, in the sandbox, or both."""

from dataclasses import dataclass, replace

from plasticity.agents.chat import inventory as prompt_files
from plasticity.agents.contract import Install
from plasticity.episodes.player import Player
from plasticity.episodes.session import Preload, under
from plasticity.episodes.task_errors import task_code
from plasticity.sandbox import Spec
from plasticity.store import tracking
from plasticity.store.records import Exchange, Files

NOTE_CHARACTERS = 100_000


@dataclass(frozen=True)
class GameSetup:
    """What every game of a batch starts with."""

    system: str
    sandbox: Spec
    preload: Preload
    examples: tuple[Exchange, ...] = ()


def game_setup(player: Player, inventory: Files) -> GameSetup:
    if player.agent.harness == "chat":
        return _chat_setup(player, inventory)
    active = [a for a in tracking.artifacts(inventory) if a.status == "active"]
    loaded = active if player.agent.autoload else []
    notes: dict[str, str] = {}
    room = NOTE_CHARACTERS
    install = player.harness.install or Install()
    for path in (path for a in loaded if a.kind != "tool" for path in a.paths):
        text = inventory.get(path, b"").decode(errors="replace")
        self_loaded = path == install.instructions or (
            install.skills and path.startswith("skills/")
        )
        if 0 < len(text) <= room and "\0" not in text and not self_loaded:
            notes[path] = text
            room -= len(text)
    tools = [
        f"{', '.join(a.entrypoints or a.paths)}: {a.description}"
        for a in loaded
        if a.kind == "tool"
    ]
    empty = inventory.keys() <= tracking.EMPTY_INDEXES.keys()
    return GameSetup(
        player.system_prompt("act", notes=notes, tools=tools, empty=empty),
        replace(player.sandbox, files=under("inventory", tracking.without_retired(inventory))),
        Preload(tuple(tracking.tool_files(inventory)) if loaded else (), tuple(notes)),
    )


def _chat_setup(player: Player, inventory: Files) -> GameSetup:
    with task_code():
        instructions = player.task.instructions()
    notes, examples = prompt_files.notes(inventory, instructions), prompt_files.examples(inventory)
    loaded = (*notes, *[prompt_files.EXAMPLES] * bool(examples))
    system = player.system_prompt("act", notes=notes, tools=[], empty=not notes)
    return GameSetup(system, player.sandbox, Preload(notes=loaded), tuple(examples))
