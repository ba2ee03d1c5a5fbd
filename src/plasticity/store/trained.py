"""The games that an inventory has learnt from, which must never be held-out games for it."""

import json
import re
from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path

from plasticity.errors import InputError
from plasticity.store import files
from plasticity.store.checkpoint import Checkpoint
from plasticity.store.forfeits import withdrawn
from plasticity.store.records import Case, Episode, Files
from plasticity.store.run import Lineage, Run

FILE = "trained.json"
SHORTEST_QUOTE = 4


@dataclass(frozen=True)
class Trained:
    keys: frozenset[str] = frozenset()
    text: str = ""
    """The `words` of inventories that were copied out of a run, which is all that they carry."""

    def __bool__(self) -> bool:
        return bool(self.keys or self.text)

    def __or__(self, other: "Trained") -> "Trained":
        return Trained(self.keys | other.keys, self.text + other.text)

    def __contains__(self, case: Case) -> bool:
        if case.key in self.keys or not self.text:
            return case.key in self.keys
        asked = words(str(case.setup.get("input") or case.setup.get("text") or case.key))
        return len(asked.strip()) >= SHORTEST_QUOTE and asked in self.text


def as_good_as_held_out(training: list[Episode], seen: Container[str]) -> list[Episode]:
    """The training games that were drawn like ID games, and that no learner had seen before."""
    first = {episode.key: episode for episode in reversed(training)}
    return [e for e in training if first[e.key] is e and e.like_id and e.key not in seen]


def words(text: str) -> str:
    """Text without case, marks or escapes, so that a quotation is found in JSON or code too."""
    text = re.sub(r"\\u([0-9a-fA-F]{4})", lambda found: chr(int(found[1], 16)), text)
    found = re.findall(r"\w+", re.sub(r"\\[nrt]", " ", text).casefold())
    return f" {' '.join(found)} "


def text_of(inventory: Files) -> str:
    return "".join(words(data.decode(errors="replace")) for data in inventory.values())


def enclosing_run(path: Path) -> Run | None:
    folder = path.resolve()
    return next(filter(Run.exists, map(Run, [folder, *folder.parents])), None)


def checkpoint_at(run: Run, path: Path) -> tuple[Lineage, int] | None:
    """The checkpoint whose folder, or whose inventory, this is."""
    folder = path.resolve()
    folder = folder.parent if folder.name == "inventory" else folder
    own = (lineage for lineage in run.lineages() if lineage.path.resolve() == folder.parent)
    lineage = next(own, None)
    return (lineage, int(folder.name)) if lineage and folder.name.isdecimal() else None


def keys_behind(run: Run, path: Path) -> frozenset[str]:
    """The keys of the games that a folder within a run may have learnt from."""
    keys = set[str]().union(*inherited_keys(run).values())
    for start in filter(None, (agent.inventory for agent in run.study.agents)):
        source = None if (run.path / FILE).exists() else enclosing_run(start)  # as in format 1
        if source and source.manifest.created < run.manifest.created:
            keys |= keys_behind(source, start)
    # The author of any other folder may have read all the feedback.
    own, before = checkpoint_at(run, path) or (None, None)
    for lineage in run.lineages():
        if own is None or (lineage.agent, lineage.number) == (own.agent, own.number):
            for checkpoint in lineage.checkpoints()[:before]:
                keys |= _training_keys(checkpoint)
    return frozenset(keys)


def inherited_keys(run: Run) -> dict[str, list[str]]:
    """What the run's starting inventories had learnt from elsewhere, by their digests."""
    path = run.path / FILE
    try:
        return dict(json.loads(path.read_bytes())) if path.exists() else {}
    except (ValueError, TypeError):
        raise InputError(f"{path} is damaged") from None


def save_inherited_keys(run: Run, keys: dict[str, list[str]]) -> None:
    files.write_file(run.path / FILE, json.dumps(keys).encode())


def _training_keys(checkpoint: Checkpoint) -> set[str]:
    games = checkpoint.episodes("train") + checkpoint.trial_games()
    games += [game.episode for game in withdrawn(checkpoint) if game.read]
    return {episode.key for episode in games}
