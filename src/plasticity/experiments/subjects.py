"""The inventories that an experiment plays, and the games that they may have trained on."""

from dataclasses import dataclass, replace
from os.path import commonpath
from pathlib import Path

from plasticity.analysis.history import LineageHistory, read_unpriced
from plasticity.analysis.sources import open_sources
from plasticity.errors import InputError
from plasticity.experiments.records import Origin
from plasticity.experiments.user_files import read_user_files
from plasticity.running.trained import trained_by
from plasticity.store.records import Files
from plasticity.store.run import Run
from plasticity.store.trained import Trained, checkpoint_at, enclosing_run, keys_behind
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
    """An inventory under test."""

    inventory: Files
    label: str
    path: Path
    """The checkpoint's folder, or the user's own file or folder."""
    origin: Origin | None
    """None for the user's own."""
    run: Run | None
    """The run whose seed and games it is played on."""
    trained: Trained
    """The games that it may have learnt from."""

    def seen_by(self, harness: str) -> "Subject":
        """With a user's files under the names that this harness loads."""
        return self if self.origin else replace(self, inventory=read_user_files(self.path, harness))


def checkpoints(run: Run, choice: Choice) -> list[Subject]:
    """Of each lineage that fits the choice, and has come far enough."""
    _require(choice.agent, "agent", [agent.name for agent in run.study.agents])
    _require(choice.task, "task", list(run.manifest.tasks))
    chosen = [
        history
        for history in read_unpriced(open_sources(run))
        if choice.agent in (None, history.lineage.agent) and choice.task in (None, history.task)
    ]
    if choice.lineage is not None:
        last = max(history.lineage.number for history in chosen)
        if not (chosen := [h for h in chosen if h.lineage.number == choice.lineage]):
            raise InputError(f"lineage: {run.path} has lineages 0 to {last}")
    if (t := choice.checkpoint) is None:
        if not any(history.reach for history in chosen):
            raise InputError(f"{run.path} has no scored checkpoint yet")
        return [_checkpoint(history, history.reach - 1) for history in chosen if history.reach]
    if not 0 <= t < (most := max(len(history.summaries) for history in chosen)):
        raise InputError(f"checkpoint: {run.path} has checkpoints 0 to {most - 1}")
    return [_checkpoint(history, t) for history in chosen if t < len(history.summaries)]


def one_checkpoint(run: Run, choice: Choice, prefix: str | None) -> Subject:
    """`prefix` begins the options that choose an agent and a task, if the command has them."""
    first, *others = found = checkpoints(run, choice)
    # An inventory that is carried between tasks is one and the same for them all.
    if not others or (
        run.study.carry_rounds and all(other.inventory == first.inventory for other in others)
    ):
        return first
    ways = []
    options = {"agent": f"{prefix}agent", "task": f"{prefix}task", "lineage": "--lineage"}
    for field, option in options.items() if prefix else ():
        if len(names := dict.fromkeys(str(getattr(s.origin, field)) for s in found)) > 1:
            ways.append(f"{option} ({', '.join(names)})")
    how = f"choose with {' and '.join(ways)}" if ways else f"give one's folder, as {first.path}"
    raise InputError(f"{run.path} holds {len(found)} inventories; {how}")


def subject_at(path: Path, choice: Choice, out: Path | None, prefix: str | None = None) -> Subject:
    """A run with one choice, a checkpoint's folder or its inventory, or a user's own files."""
    run = enclosing_run(path)
    if run and Run(path).exists():
        return one_checkpoint(run, choice, prefix)
    if choice != Choice():
        raise InputError(f"{path} is not a run folder, so it has no checkpoints to choose from")
    if run and (place := checkpoint_at(run, path)):
        lineage, t = place
        return one_checkpoint(run, Choice(lineage.agent, lineage.task, lineage.number, t), None)
    inventory, path = read_user_files(path, "builtin"), path.expanduser().absolute()
    host = Run(out) if out and Run(out).exists() else run
    # Its author may have read any of the feedback.
    keys = frozenset().union(*(keys_behind(seen, seen.path) for seen in (run, host) if seen))
    trained = Trained(keys) | trained_by(inventory, frozenset())
    return Subject(inventory, path.resolve().name, path, None, host, trained)


def told_apart(a: Subject, b: Subject) -> tuple[Subject, Subject]:
    """Two with one label, such as two files called CLAUDE.md, gain the folders that differ."""
    paths = a.path.resolve(), b.path.resolve()
    if a.label != b.label or paths[0] == paths[1]:
        return a, b
    shared = len(Path(commonpath(paths)).parts)
    tops = [path.parts[min(shared, len(path.parts) - 1)] for path in paths]
    return replace(a, label=f"{a.label} in {tops[0]}"), replace(b, label=f"{b.label} in {tops[1]}")


def _require(name: str | None, kind: str, names: list[str]) -> None:
    if name is not None and name not in names:
        raise InputError(f"the run has no {kind} {name!r}; {nearest(name, names)}")


def _checkpoint(history: LineageHistory, t: int) -> Subject:
    lineage, run, stored = history.lineage, history.run, history.lineage.checkpoint(t)
    origin = Origin(agent=lineage.agent, task=lineage.task, lineage=lineage.number, checkpoint=t)
    label, trained = f"checkpoint {t} of {history.title}", Trained(keys_behind(run, stored.path))
    return Subject(stored.inventory(), label, stored.path, origin, run, trained)
