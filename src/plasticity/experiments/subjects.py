"""The inventories that an experiment plays, and the games that they may have trained on."""

from dataclasses import dataclass, replace
from pathlib import Path

from plasticity.analysis.history import LineageHistory, read_unpriced
from plasticity.analysis.sources import open_sources
from plasticity.errors import InputError
from plasticity.experiments.records import Origin
from plasticity.experiments.user_files import read_user_files
from plasticity.store.records import Files
from plasticity.store.run import Run
from plasticity.store.trained import enclosing_run, keys_behind
from plasticity.study import nearest


@dataclass(frozen=True)
class Choice:
    """Which checkpoints of a run. By default, the last scored one of every lineage."""

    agent: str | None = None
    task: str | None = None
    lineage: int | None = None
    checkpoint: int | None = None


@dataclass(frozen=True)
class Subject:
    inventory: Files
    label: str
    origin: Origin | None
    run: Run | None
    """The run whose seed and games it is played on."""
    trained: frozenset[str]
    """The keys of the games that it may have learnt from."""
    source: Path | None = None
    """The user's own file or folder."""

    def seen_by(self, harness: str) -> "Subject":
        """With a user's files under the names that this harness loads."""
        if not self.source:
            return self
        return replace(self, inventory=read_user_files(self.source, harness))


def checkpoints(run: Run, choice: Choice) -> list[Subject]:
    histories = read_unpriced(open_sources(run))
    _require(choice.agent, "agent", [agent.name for agent in run.study.agents])
    _require(choice.task, "task", list(run.manifest.tasks))
    if choice.lineage is not None and not 0 <= choice.lineage < run.most_lineages:
        raise InputError(f"lineage: {run.path} has lineages 0 to {run.most_lineages - 1}")
    chosen = [
        history
        for history in histories
        if choice.agent in (None, history.lineage.agent)
        and choice.task in (None, history.task)
        and choice.lineage in (None, history.lineage.number)
    ]
    return [_checkpoint(history, choice.checkpoint) for history in chosen]


def subject_at(path: Path, choice: Choice, out: Path | None) -> Subject:
    """A run with one choice, a checkpoint's folder or its inventory, or any other folder."""
    run = enclosing_run(path)
    if run and Run(path).exists():
        return _only(run, choice)
    if choice != Choice():
        raise InputError(f"{path} is not a run folder, so it has no checkpoints to choose from")
    folder = path.resolve()
    for lineage in run.lineages() if run else []:
        for t, checkpoint in enumerate(lineage.checkpoints()):
            if run and folder in (checkpoint.path, checkpoint.path / "inventory"):
                return _only(run, Choice(lineage.agent, lineage.task, lineage.number, t))
    inventory = read_user_files(path, "builtin")
    host = Run(out) if out and Run(out).exists() else run
    # Its author may have read any of the feedback.
    trained = [keys_behind(seen, seen.path) for seen in (run, host) if seen]
    return Subject(
        inventory,
        str(path) if path.is_file() else folder.name,
        None,
        host,
        frozenset().union(*trained),
        path,
    )


def _only(run: Run, choice: Choice) -> Subject:
    first, *others = checkpoints(run, choice)
    # A carried inventory is one and the same for all tasks.
    if any(other.inventory != first.inventory for other in others) or (
        others and not run.study.carry_rounds
    ):
        raise InputError(
            f"{run.path} has {len(others) + 1} lineages that fit; choose one with --from-agent, "
            "--from-task and --lineage, or give a checkpoint's folder"
        )
    return first


def _require(name: str | None, kind: str, names: list[str]) -> None:
    if name is not None and name not in names:
        raise InputError(f"the run has no {kind} {name!r}; {nearest(name, names)}")


def _checkpoint(history: LineageHistory, t: int | None) -> Subject:
    lineage, run = history.lineage, history.run
    name = f"{lineage.agent} on {lineage.task}" + f" #{lineage.number}" * (run.most_lineages > 1)
    if t is None and not history.reach:
        raise InputError(f"{name} has no scored checkpoint yet")
    t = history.reach - 1 if t is None else t
    if not 0 <= t < len(history.summaries):
        raise InputError(f"checkpoint: {name} has checkpoints 0 to {len(history.summaries) - 1}")
    origin = Origin(agent=lineage.agent, task=lineage.task, lineage=lineage.number, checkpoint=t)
    inventory = lineage.checkpoint(t).inventory()
    trained = keys_behind(run, lineage.checkpoint(t).path)
    return Subject(inventory, f"checkpoint {t} of {name}", origin, run, trained)
