"""When each artifact was made, changed and retired."""

from collections.abc import Iterator
from dataclasses import dataclass

from plasticity.analysis.history import LineageHistory
from plasticity.diagnosis import coverage
from plasticity.diagnosis.decisions import CheckpointView
from plasticity.diagnosis.experience import Experience
from plasticity.diagnosis.records import ArtifactTimeline, Event
from plasticity.store.records import Files
from plasticity.store.tracking import Artifact


@dataclass(frozen=True)
class Version:
    artifact: Artifact
    files: Files
    failure_modes: list[str]

    def same(self, other: "Version | None") -> bool:
        return other is not None and (self.artifact, self.files) == (other.artifact, other.files)


def versions(inventory: Files) -> dict[str, Version]:
    return {
        artifact.id: Version(
            artifact,
            {path: inventory.get(path, b"") for path in artifact.paths},
            [f"{mode.id}: {mode.description}" for mode in coverage.addressed(artifact, inventory)],
        )
        for artifact in coverage.active(inventory)
    }


def edited(before: dict[str, Version], after: dict[str, Version]) -> list[str]:
    """The artifacts that were made, changed or retired."""
    return [a for a in before | after if a not in after or not after[a].same(before.get(a))]


def checkpoint_views(history: LineageHistory) -> Iterator[CheckpointView]:
    """Each checkpoint's. A carried artifact counts for the tasks after which it was edited."""
    before: dict[str, Version] = {}
    ours: set[str] = set()
    experience = Experience(history)
    for t in range(len(history.summaries)):
        inventory = history.lineage.checkpoint(t).inventory()
        now = versions(inventory)
        if t == 0 or history.summaries[t - 1].trains:
            ours.update(edited(before, now))
        artifacts = [now[a].artifact for a in now if a in ours]
        yield CheckpointView(history, t, inventory, artifacts, experience)
        before = now


class ArtifactTimelines:
    """Follows one lineage's artifacts through its checkpoints. Their tallies stay empty."""

    def __init__(self) -> None:
        self.by_id: dict[str, ArtifactTimeline] = {}
        self._before: dict[str, Version] = {}

    def follow(self, view: CheckpointView) -> None:
        before = self._before
        now = {a: version for a, version in versions(view.inventory).items() if a in view.covers}
        for name in now:
            self.by_id[name] = _timeline(view, now[name].artifact, self.by_id.get(name))
        for name in edited(before, now):
            event = Event(
                checkpoint=view.t,
                change="changed" if name in before else "made",
                failure_modes=(before | now)[name].failure_modes,
            )
            if name not in now:
                event.change = "indexed" if name in view.inventory else "retired"
            self.by_id[name].events.append(event)
        self._before = now


def _timeline(
    view: CheckpointView, artifact: Artifact, so_far: ArtifactTimeline | None
) -> ArtifactTimeline:
    return ArtifactTimeline(
        run=str(view.history.run.path),
        lineage=view.history.lineage.number,
        **artifact.model_dump(include={"id", "kind", "description", "paths"}),
        covers=view.covers[artifact.id],
        events=so_far.events if so_far else [],
    )
