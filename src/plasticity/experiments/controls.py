"""Controls that tell an artifact's content from its mere presence, and from its being ignored."""

import json
import re
from dataclasses import replace
from pathlib import PurePosixPath

from plasticity.agents.chat.inventory import EXAMPLES, examples
from plasticity.episodes.player import Player
from plasticity.store import files, tracking
from plasticity.store.records import Files
from plasticity.store.tracking import Artifact, ArtifactIndex, FailureMode, FailureModeIndex

FILLER = (
    "The lane behind the old mill is quiet in the morning. Some of its hedges are hazel and some "
    "are hawthorn. In a wet year the ditch runs until June, and in a dry one it stops in April. "
)
FORCE = """

# Use the inventory

You must follow the notes above, and run the inventory's tools wherever they apply, before you act.
"""


def placebo(inventory: Files, artifacts: list[Artifact]) -> Files:
    """The same files, as large as before, with these artifacts saying and doing nothing."""
    paths = {path for artifact in artifacts for path in artifact.paths} & inventory.keys()
    emptied = inventory | {path: _blank(path, inventory) for path in paths}
    if tracking.ARTIFACTS not in inventory:
        return emptied
    ids = {artifact.id for artifact in artifacts}
    mode_ids = {mode for artifact in artifacts for mode in artifact.failure_mode_ids}
    entries, modes = tracking.artifacts(inventory), tracking.failure_modes(inventory)
    described: list[Artifact | FailureMode] = [*entries, *modes]
    for entry in described:
        if entry.id in ids | mode_ids:
            entry.description = _filler(len(entry.description))
    return emptied | {
        tracking.ARTIFACTS: files.dump(
            ArtifactIndex(schema_version="artifacts.v1", artifacts=entries), indent=2
        ),
        tracking.FAILURE_MODES: files.dump(
            FailureModeIndex(schema_version="failure_modes.v1", failure_modes=modes), indent=2
        ),
    }


def forced(player: Player) -> Player:
    """The same player, with the inventory loaded for it and an order to use it."""
    agent = player.agent.model_copy(update={"autoload": True})
    order = FORCE if agent.harness != "chat" else "\n\nYou must follow all of the above."
    templates = player.templates.copy()
    templates["act"] += order
    return replace(player, agent=agent, templates=templates)


def _blank(path: str, inventory: Files) -> bytes:
    size = len(inventory[path])
    if path == EXAMPLES:
        return "".join(_blank_example(e.prompt, e.reply) for e in examples(inventory)).encode()
    if path.endswith(".py"):  # it still loads, and its functions return nothing
        names = re.findall(rb"^def (\w+)", inventory[path], re.MULTILINE)
        head = "".join(f"def {name.decode()}(*_, **__): pass\n" for name in names) + "# "
    elif path.endswith("/SKILL.md"):
        head = f"---\nname: {PurePosixPath(path).parent.name}\ndescription: {FILLER}\n---\n"
    else:
        head = ""
    return (head + _filler(size - len(head))).encode()


def _blank_example(prompt: str, reply: str) -> str:
    turns = [("user", prompt), ("assistant", reply)]
    messages = [{"role": role, "content": _filler(len(text))} for role, text in turns]
    return json.dumps({"messages": messages}) + "\n"


def _filler(size: int) -> str:
    return (FILLER * (size // len(FILLER) + 1))[: max(size, 0)]
