"""The run folder."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import count, takewhile
from pathlib import Path

from plasticity.errors import InputError
from plasticity.store import files
from plasticity.store.checkpoint import Checkpoint
from plasticity.store.design import Design
from plasticity.store.ledger import Ledger
from plasticity.store.records import FORMAT, Manifest, TaskInfo
from plasticity.study import Study, slug


@dataclass(frozen=True)
class Lineage:
    """One chain of checkpoints."""

    path: Path
    agent: str
    task: str
    number: int

    def checkpoint(self, t: int) -> Checkpoint:
        return Checkpoint(self.path / f"{t:03}")

    def checkpoints(self) -> list[Checkpoint]:
        """Those that have an inventory so far. The last ones may still lack games."""
        return list(takewhile(Checkpoint.exists, map(self.checkpoint, count())))


class Run:
    """A run folder, finished or not."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)

    def exists(self) -> bool:
        return (self.path / "run.json").is_file()

    @cached_property
    def manifest(self) -> Manifest:
        if not self.exists():
            raise InputError(f"{self.path}: not a run folder (it has no run.json)")
        try:
            data = json.loads((self.path / "run.json").read_bytes())
            if data["format"] <= FORMAT:
                return Manifest.model_validate(data)
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{self.path / 'run.json'} is damaged: {error}") from None
        raise InputError(
            f"{self.path} has format {data['format']}, and this release reads up to {FORMAT}; "
            "upgrade plasticity"
        )

    def save_manifest(self, manifest: Manifest) -> None:
        files.write_file(self.path / "run.json", files.dump(manifest, indent=2))
        self.manifest = manifest
        vars(self).pop("design", None)

    @cached_property
    def design(self) -> Design:
        return Design(self.manifest, self.path / "decisions.jsonl")

    @property
    def study(self) -> Study:
        return self.manifest.study

    @cached_property
    def ledger(self) -> Ledger:
        return Ledger(self.path)

    @property
    def verdicts(self) -> Path:
        """It exists once `improve` has chosen a winner."""
        return self.path / "verdicts"

    def lineage(self, agent: str, task: str, number: int = 0) -> Lineage:
        path = self.path / "lineages" / slug(agent) / slug(task) / str(number)
        return Lineage(path, agent, task, number)

    def lineages(self) -> list[Lineage]:
        return [
            self.lineage(agent.name, task.title, number)
            for agent in self.study.agents
            for task in self.study.tasks
            for number in range(self.design.lineages(agent.name, task.title))
        ]

    @property
    def most_lineages(self) -> int:
        """Of any agent on any task."""
        return 1 + max(lineage.number for lineage in self.lineages())

    @property
    def last_checkpoint(self) -> int:
        """Of any lineage, as far as it is decided."""
        return max(self.design.rounds(lineage.agent, lineage.task) for lineage in self.lineages())

    def counts_training(self, agent: str, task: str) -> bool:
        """Whether new training games are evidence, as held-out ones are.

        A starting inventory may have been trained on the very same games in another run.
        """
        starts_empty = all(a.inventory is None for a in self.study.agents if a.name == agent)
        if agent in self.manifest.inherited:
            starts_empty = self.manifest.agents[agent]["inventory"] == files.digest({})
        info = self.manifest.tasks[task]
        return starts_empty and info.scored_split == "id" and not plays_itself(info)

    def begun(self, lineage: Lineage) -> bool:
        """Whether it has finished any work of its own."""
        return lineage.checkpoint(self.design.first_own(lineage.agent)).begun()

    def parent_folder(self, agent: str) -> Path:
        return self.path / "parents" / slug(agent)

    def ancestors(self, agent: str) -> list["Run"]:
        """What is kept of the runs that an agent's first checkpoints come from: their ledgers."""
        found = [Run(path.parent) for path in self.parent_folder(agent).glob("*/ledger.jsonl")]
        if (
            not found
            and self.design.first_own(agent)
            and self.lineage(agent, self.study.tasks[0].title).checkpoints()
        ):
            raise InputError(f"{self.parent_folder(agent)} is missing; copy the whole run folder")
        return sorted(found, key=lambda run: run.path)

    def rounds_done(self, lineage: Lineage) -> int:
        """The rounds that lack nothing, found without reading their games.

        A round's games are all graded before any game of the next one starts, unless they were
        added later.
        """
        for t in count():
            if self.design.revisited(lineage.agent, lineage.task, t):
                break
            wanted = sum(self.design.games(lineage.agent, lineage.task, t).values())
            if not lineage.checkpoint(t + 1).begun() or lineage.checkpoint(t).played() < wanted:
                break
        return t

    def blank(self) -> bool:
        """Whether nothing has been played, and no call may have cost anything."""
        spent = any(c.usage is None or c.usage.input for c in self.ledger.charges())
        return not spent and not any(self.begun(line) for line in self.lineages())

    def clear(self) -> None:
        """Take back the start of a blank run."""
        for name in ("lineages", "parents"):
            shutil.rmtree(self.path / name, ignore_errors=True)
        for name in ("ledger.jsonl", "prices.json", "decisions.jsonl", "trained.json"):
            (self.path / name).unlink(missing_ok=True)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Be the only writer. The lock goes with the process, however that ends."""
        from filelock import FileLock, Timeout  # those who only read need not import it

        self.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path / ".lock", blocking=False, thread_local=False)
        try:
            lock.acquire()
        except Timeout:
            raise InputError(f"{self.path} is in use by another process") from None
        try:
            yield
        finally:
            lock.release()


def plays_itself(info: TaskInfo) -> bool:
    """Whether training is by self-play, whose scores say nothing of skill."""
    return info.options.get("self_play") is True
