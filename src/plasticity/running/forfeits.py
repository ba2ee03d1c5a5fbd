"""The user's word on a run's forfeits: that they are real, or that they are to be played again."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from plasticity.errors import InputError
from plasticity.store.checkpoint import Checkpoint
from plasticity.store.forfeits import ForfeitState, restore, withdraw
from plasticity.store.records import Episode, Forfeit
from plasticity.store.run import Lineage, Run
from plasticity.study import nearest

KINDS = get_args(Forfeit)


@dataclass(frozen=True)
class Forfeited:
    """The forfeited games of one checkpoint."""

    lineage: Lineage
    checkpoint: int
    episodes: list[Episode]


def find_forfeits(
    run: Run,
    kinds: Collection[str] = KINDS,
    agent: str | None = None,
    task: str | None = None,
    checkpoints: Collection[int] = (),
) -> Iterator[Forfeited]:
    """Those that are counted now, in every checkpoint unless told."""
    agents = [spec.name for spec in run.study.agents]
    given = [("agent", agent, agents), ("task", task, list(run.manifest.tasks))]
    for what, name, names in [*given, *(("kind of forfeit", kind, KINDS) for kind in kinds)]:
        if name is not None and name not in names:
            raise InputError(f"there is no {what} {name!r}; {nearest(name, names)}")
    for lineage in run.lineages():
        if agent in (None, lineage.agent) and task in (None, lineage.task):
            for t, checkpoint in enumerate(lineage.checkpoints()):
                wanted = not checkpoints or t in checkpoints
                if found := wanted and [e for e in checkpoint.episodes() if e.forfeit in kinds]:
                    yield Forfeited(lineage, t, found)


def replay_forfeits(
    run: Run | str | Path,
    kinds: Collection[str] = KINDS,
    *,
    agent: str | None = None,
    task: str | None = None,
    checkpoints: Collection[int] = (),
) -> int:
    """Take forfeited games out of a run, which plays them when it goes on. Returns how many."""
    run = _opened(run)
    with run.locked():
        kinds = [kinds] if isinstance(kinds, str) else kinds
        found = list(find_forfeits(run, kinds, agent, task, checkpoints))
        for some in found:
            checkpoint = some.lineage.checkpoint(some.checkpoint)
            for episode in some.episodes:
                _forget_labels(run, checkpoint.folder(episode))
            withdraw(checkpoint, some.episodes)
            # A fault that is not mended after all stops the run again.
            ForfeitState().save(some.lineage.path.parent)
    return sum(len(some.episodes) for some in found)


def accept_forfeits(run: Run | str | Path) -> int:
    """Count the forfeits that stopped a run, and let more of their kind pass. Returns how many."""
    run = _opened(run)
    with run.locked():
        folders = {lineage.path.parent for lineage in run.lineages()}
        stopped = {f: state for f in folders if (state := ForfeitState.read(f)).stopped_for}
        if not stopped:
            raise InputError(f"{run.path} has not stopped for forfeits, so there is none to accept")
        restored = 0
        for folder, state in stopped.items():
            restored += sum(
                restore(Checkpoint(folder / g.checkpoint), g.episode) for g in state.held
            )
            ForfeitState(accepted=[*state.accepted, *state.stopped_for]).save(folder)
    return restored


def _opened(run: Run | str | Path) -> Run:
    run = run if isinstance(run, Run) else Run(run)
    run.manifest  # noqa: B018 - it refuses a folder that holds no run, before a lock is left there
    return run


def _forget_labels(run: Run, game: Path) -> None:
    """A judge's labels are stored by the game's place, which the new game takes."""
    place = game.relative_to(run.path / "lineages").with_suffix(".json")
    for judge in run.path.glob("judge/*"):
        (judge / place).unlink(missing_ok=True)
