"""What a run's starting inventories have trained on, so that none of it is dealt as held-out."""

from collections.abc import Iterator
from pathlib import Path

from plasticity.agents.chat.inventory import EXAMPLES
from plasticity.errors import InputError
from plasticity.running.description import Description
from plasticity.store import files, tracking
from plasticity.store.checkpoint import Checkpoint
from plasticity.store.records import Episode, Files
from plasticity.store.run import Run
from plasticity.store.trained import (
    Trained,
    enclosing_run,
    inherited_keys,
    keys_behind,
    save_inherited_keys,
    text_of,
)


def trained_on(run: Run, description: Description) -> Trained:
    """For all agents together, since they meet the same games. The run keeps what is found."""
    stored, total = inherited_keys(run), Trained()
    agents = description.manifest.study.agents
    sources = {agent.name: agent.inventory for agent in agents}
    sources |= {name: parent.checkpoint.path for name, parent in description.parents.items()}
    for agent in agents:
        inventory = description.inventories[agent.name]
        if not (inventory and (folder := sources.get(agent.name))):
            continue
        digest = files.digest(inventory)
        keys = frozenset(stored[digest]) if digest in stored else _keys(folder)
        own = trained_by(inventory, keys)
        if digest not in stored:
            _refuse_if_scored(run, agent.name, own)
            stored[digest] = sorted(keys)
            save_inherited_keys(run, stored)
        total |= own
    return total


def trained_by(inventory: Files, keys: frozenset[str]) -> Trained:
    """A learner's work that was copied out of its run has no keys, only the text that it quotes."""
    copied = not keys and (tracking.ARTIFACTS in inventory or EXAMPLES in inventory)
    return Trained(keys, text_of(inventory) if copied else "")


def _keys(folder: Path) -> frozenset[str]:
    source = enclosing_run(folder)
    return keys_behind(source, folder) if source else frozenset()


def _refuse_if_scored(run: Run, agent: str, trained: Trained) -> None:
    """An agent that joins a run has to meet the games that were dealt before it came."""
    for checkpoint, episode in _held_out(run) if trained else ():
        if episode.key in trained.keys or (
            trained.text and checkpoint.play(episode).case in trained
        ):
            raise InputError(
                f"agent {agent}: its inventory has trained on a held-out game of this run, "
                f"{checkpoint.folder(episode)}; give it a new folder, where no such game is dealt"
            )


def _held_out(run: Run) -> Iterator[tuple[Checkpoint, Episode]]:
    for lineage in run.lineages():
        scored = run.manifest.tasks[lineage.task].scored_split
        for checkpoint in lineage.checkpoints():
            for episode in checkpoint.episodes():
                if episode.split != "train" or scored == "train":
                    yield checkpoint, episode
