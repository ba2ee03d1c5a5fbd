"""An inventory with one artifact taken out."""

import re
from pathlib import PurePosixPath

from plasticity.diagnosis.coverage import active, addressed
from plasticity.store import files, tracking
from plasticity.store.records import Files
from plasticity.store.tracking import Artifact, ArtifactIndex, FailureModeIndex


def sharing(inventory: Files, artifact: Artifact) -> list[str]:
    """The other artifacts that lose a file with this one."""
    others = (other for other in active(inventory) if other.id != artifact.id)
    return [other.id for other in others if set(other.paths) & set(artifact.paths)]


def without(inventory: Files, gone: Artifact) -> Files:
    """The indexes forget it too, or a player would go looking for it, or learn from them."""
    dropped = {*gone.paths, *tracking.EMPTY_INDEXES}
    kept = {path: data for path, data in inventory.items() if path not in dropped}
    if not kept or gone.id in gone.paths:  # nothing is left, or there was no index
        return kept
    others = [_pruned(other, gone) for other in active(inventory) if other.id != gone.id]
    others = [other for other in others if other.paths]
    forgotten = {mode.id for mode in addressed(gone, inventory)}
    forgotten -= {mode.id for other in others for mode in addressed(other, inventory)}
    modes = [
        mode.model_copy(update={"description": _silent(mode.description, gone)})
        for mode in tracking.failure_modes(inventory)
        if forgotten.isdisjoint([mode.id, mode.merged_into])
    ]
    indexes = {
        tracking.ARTIFACTS: ArtifactIndex(schema_version="artifacts.v1", artifacts=others),
        tracking.FAILURE_MODES: FailureModeIndex(
            schema_version="failure_modes.v1", failure_modes=modes
        ),
    }
    return kept | {path: files.dump(index, indent=2) for path, index in indexes.items()}


def _pruned(artifact: Artifact, gone: Artifact) -> Artifact:
    entrypoints = [e for e in artifact.entrypoints if e.rpartition(":")[0] not in gone.paths]
    return artifact.model_copy(
        update={
            "description": _silent(artifact.description, gone),
            "paths": [path for path in artifact.paths if path not in gone.paths],
            "entrypoints": entrypoints,
        }
    )


def _silent(text: str, gone: Artifact) -> str:
    """The text, less each sentence that names the artifact or one of its files."""
    names = [gone.id, *(PurePosixPath(path).name for path in gone.paths)]
    mention = re.compile(rf"(?<![\w-])({'|'.join(map(re.escape, names))})(?!\w)")
    sentences = re.split(r"(?<=[.;!?])\s+", text)
    return " ".join(s for s in sentences if not mention.search(s)) or "No description."
