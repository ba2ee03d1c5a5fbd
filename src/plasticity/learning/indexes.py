"""Keeping the paper's two indexes for a learner that does not: each file is an artifact."""

from collections.abc import Sequence

from plasticity.store import files, tracking
from plasticity.store.records import Files
from plasticity.store.tracking import Artifact, FailureMode

ANY_FAILURE = "Games that fell short of the best result"


def without_indexes(inventory: Files) -> Files:
    return {path: data for path, data in inventory.items() if path not in tracking.EMPTY_INDEXES}


def with_indexes(inventory: Files, parent: Files) -> Files:
    """The parent's entries, brought up to date with the files that came and went."""
    inventory = without_indexes(inventory)
    if inventory == without_indexes(parent):
        return parent
    modes = tracking.failure_modes(parent)
    indexed = [a for a in tracking.artifacts(parent) if a.failure_mode_ids or a.status != "active"]
    artifacts = [_trimmed(artifact, inventory) for artifact in indexed]
    owned = {path for a in artifacts if a.status == "active" for path in a.paths}
    for path in sorted(inventory.keys() - owned):
        artifacts.append(
            Artifact.model_construct(
                id=_next_id("AR", artifacts),
                description=path,
                kind="tool" if path.endswith(".py") else "memory",
                paths=[path],
                failure_mode_ids=[_any_failure(modes).id],
                status="active",
            )
        )
    indexes = {
        tracking.FAILURE_MODES: tracking.FailureModeIndex(
            schema_version="failure_modes.v1", failure_modes=modes
        ),
        tracking.ARTIFACTS: tracking.ArtifactIndex(
            schema_version="artifacts.v1", artifacts=artifacts
        ),
    }
    return inventory | {path: files.dump(index, indent=1) for path, index in indexes.items()}


def _trimmed(artifact: Artifact, inventory: Files) -> Artifact:
    paths = [path for path in artifact.paths if path in inventory]
    if artifact.status == "retired" or not paths:
        return artifact.model_copy(update={"status": "retired"})
    entrypoints = [name for name in artifact.entrypoints if name.rpartition(":")[0] in paths]
    return artifact.model_copy(update={"paths": paths, "entrypoints": entrypoints})


def _any_failure(modes: list[FailureMode]) -> FailureMode:
    """The one failure mode that our artifacts address. It joins `modes` when first needed."""
    for mode in modes:
        if mode.description == ANY_FAILURE:
            return mode
    modes.append(FailureMode(id=_next_id("FM", modes), description=ANY_FAILURE, status="active"))
    return modes[-1]


def _next_id(prefix: str, entries: Sequence[Artifact | FailureMode]) -> str:
    return f"{prefix}-{max((int(entry.id[3:]) for entry in entries), default=0) + 1:04}"
