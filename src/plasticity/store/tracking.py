"""The two indexes that reflection keeps in the inventory."""

from contextlib import suppress
from typing import Annotated, Literal

from pydantic import Field, ValidationError

from plasticity.store.records import Files, Record

FAILURE_MODES = "tracking/failure_modes.json"
ARTIFACTS = "tracking/artifacts.json"


class FailureMode(Record):
    id: Annotated[str, Field(pattern=r"^FM-\d{4}$")]
    description: Annotated[str, Field(min_length=1)]
    status: Literal["active", "mitigated", "merged"]
    trajectory_ids: list[str] = []
    merged_into: str | None = None
    kinds: list[str] = []
    """The task's own kinds of failure that this is about, where the reflector names them."""


class Artifact(Record):
    id: Annotated[str, Field(pattern=r"^AR-\d{4}$")]
    description: Annotated[str, Field(min_length=1)]
    kind: Literal["tool", "memory", "strategy", "instruction", "other"]
    paths: list[str]
    entrypoints: list[str] = []
    failure_mode_ids: list[str]
    status: Literal["active", "retired"]


class FailureModeIndex(Record):
    schema_version: Literal["failure_modes.v1"]
    failure_modes: list[FailureMode]


class ArtifactIndex(Record):
    schema_version: Literal["artifacts.v1"]
    artifacts: list[Artifact]


EMPTY_INDEXES: Files = {
    FAILURE_MODES: b'{"schema_version": "failure_modes.v1", "failure_modes": []}\n',
    ARTIFACTS: b'{"schema_version": "artifacts.v1", "artifacts": []}\n',
}


def failure_modes(inventory: Files) -> list[FailureMode]:
    """Empty for an inventory with no valid index, such as one that a person wrote."""
    with suppress(KeyError, ValidationError):
        return FailureModeIndex.model_validate_json(inventory[FAILURE_MODES]).failure_modes
    return []


def artifacts(inventory: Files) -> list[Artifact]:
    """Retired ones too. With no valid index, each file is an artifact named by its path."""
    with suppress(KeyError, ValidationError):
        return ArtifactIndex.model_validate_json(inventory[ARTIFACTS]).artifacts
    return [
        Artifact.model_construct(
            id=path,
            description=path,
            kind="tool" if path.endswith(".py") else "memory",
            paths=[path],
            failure_mode_ids=[],
            status="active",
        )
        for path in inventory
        if path not in EMPTY_INDEXES
    ]


def without_retired(inventory: Files) -> Files:
    """For players, whom a retired artifact's entry would send to a file that is gone."""
    listed = artifacts(inventory)
    active = [artifact for artifact in listed if artifact.status == "active"]
    if len(active) == len(listed):
        return inventory
    index = ArtifactIndex(schema_version="artifacts.v1", artifacts=active)
    return inventory | {ARTIFACTS: index.model_dump_json(indent=1).encode()}


def tool_files(inventory: Files) -> list[str]:
    """The Python files of the active tools."""
    tools = (a for a in artifacts(inventory) if a.kind == "tool" and a.status == "active")
    return list(dict.fromkeys(p for tool in tools for p in tool.paths if p.endswith(".py")))
