"""`parent`: a lineage that goes on from a checkpoint of another run.

The checkpoints before it are copied, with the ledger that prices them, so that the new run holds
the whole curve and needs the other no more.
"""

import shutil
from dataclasses import dataclass
from pathlib import Path

from plasticity.errors import InputError
from plasticity.store import files
from plasticity.store.checkpoint import Checkpoint
from plasticity.store.design import Counts
from plasticity.store.records import Files, Manifest, TaskInfo
from plasticity.store.run import Lineage, Run
from plasticity.store.trained import checkpoint_at, enclosing_run
from plasticity.study import SPLITS, AgentSpec


@dataclass(frozen=True)
class Parent:
    run: Run
    lineage: Lineage
    number: int

    @property
    def checkpoint(self) -> Checkpoint:
        return self.lineage.checkpoint(self.number)

    @property
    def inventory(self) -> Files:
        return self.checkpoint.inventory()

    def identity(self) -> dict[str, str]:
        """What the new run records, so that it cannot go on from another parent."""
        first = files.digest(self.lineage.checkpoint(0).inventory())
        return {"inventory": first, "parent": f"{self.number} {files.digest(self.inventory)}"}

    def games(self) -> Counts:
        """Of the checkpoints before it. A split that was never finished is left out."""
        counts: Counts = {split: [] for split in SPLITS}
        agent, task = self.lineage.agent, self.lineage.task
        for t in range(self.number):
            for split in SPLITS:
                played = self.lineage.checkpoint(t).episodes(split)
                wanted, sample = self.run.design.fair_sample(agent, task, t, split, played)
                counts[split].append(wanted if len(sample) == wanted else 0)
        return counts


def find_parent(agent: AgentSpec, path: Path) -> Parent:
    """A checkpoint's folder, or a run of one lineage, which stands for its last checkpoint."""
    where = f"agent {agent.name}: parent"
    if agent.inventory:
        raise InputError(f"{where}: it brings its own inventory, so leave out `inventory`")
    if not (run := enclosing_run(path)):
        raise InputError(
            f"{where}: {path} is not in a run folder; for other folders, use inventory"
        )
    lineages, found = run.lineages(), checkpoint_at(run, path)
    if run.path == path and len(lineages) == 1:
        found = lineages[0], min(run.last_checkpoint, len(lineages[0].checkpoints()) - 1)
    if not found or not found[0].checkpoint(found[1]).exists():
        example = lineages[0].checkpoint(max(0, len(lineages[0].checkpoints()) - 1)).path
        raise InputError(f"{where}: {path} is not a checkpoint; give one such as {example}")
    return Parent(run, *found)


def require_same_task(manifest: Manifest, agent: str, parent: Parent) -> None:
    """One curve must be of one task, in rounds of one size."""
    advice = "to start from its files alone, use inventory"
    if len(manifest.tasks) > 1 or parent.run.study.carry_rounds:
        raise InputError(f"agent {agent}: parent: a lineage goes on with its one task; {advice}")
    (ours,) = map(_bearing_on_scores, manifest.tasks.values())
    theirs = _bearing_on_scores(parent.run.manifest.tasks[parent.lineage.task])
    for key in (key for key in ours | theirs if ours.get(key) != theirs.get(key)):
        raise InputError(
            f"agent {agent}: parent: its task had {key} = {theirs.get(key)!r}, and this one has "
            f"{ours.get(key)!r}; change it back or, {advice}"
        )


def _bearing_on_scores(info: TaskInfo) -> dict[str, object]:
    limits = info.limits.model_dump(exclude={"games"}) | {"games.train": info.limits.games["train"]}
    return info.model_dump(include={"name", "version", "engines"}) | info.options | limits


def adopt(run: Run, agent: str, parent: Parent) -> None:
    """Copy what the run still lacks of a parent. The checkpoint itself comes last."""
    for number in range(run.study.lineages):
        lineage = run.lineage(agent, run.study.tasks[0].title, number)
        if not lineage.checkpoint(parent.number).exists():
            sources = [*parent.run.ancestors(parent.lineage.agent), parent.run]
            for n, source in enumerate(sources if parent.number else []):
                for name in ("prices.json", "ledger.jsonl"):
                    copy = run.parent_folder(agent) / str(n) / name
                    files.write_file(copy, (source.path / name).read_bytes())
            for t in range(parent.number):
                copy = lineage.checkpoint(t).path
                draft = copy.with_name(f".{copy.name}.draft")
                if not copy.exists():
                    shutil.copytree(parent.lineage.checkpoint(t).path, draft, dirs_exist_ok=True)
                    draft.rename(copy)
            lineage.checkpoint(parent.number).save_inventory(parent.inventory)
