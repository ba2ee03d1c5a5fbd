"""The checks that an edited inventory must pass. They show that it is valid, not that it helps."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath, PureWindowsPath

from pydantic import BaseModel, ValidationError

from plasticity.agents.contract import Observation, Use
from plasticity.episodes.game_setup import NOTE_CHARACTERS
from plasticity.episodes.player import Player
from plasticity.episodes.session import observe, under
from plasticity.sandbox import Sandbox, Spec, open_sandbox
from plasticity.store import tracking
from plasticity.store.design import game_id
from plasticity.store.records import Files
from plasticity.store.tracking import Artifact, FailureMode

INVENTORY_BYTES = 20_000_000
INVENTORY_FILES = 2_000
MOST_PROBLEMS = 30

_INDEXES: dict[str, type[BaseModel]] = {
    tracking.FAILURE_MODES: tracking.FailureModeIndex,
    tracking.ARTIFACTS: tracking.ArtifactIndex,
}
_NAME = r"(?!\.\.?(/|\Z))[^/\\\x00-\x1f]{1,200}"
_PATH = re.compile(f"{_NAME}(/{_NAME})*")
_NO_GAME = "No game runs while a tool loads. Use `game` only inside functions."


@dataclass(frozen=True)
class Validator:
    parent: Files
    game_ids: frozenset[str]
    """The training games so far."""
    spec: Spec | None
    """The sandbox that players get, without its files. None to load no tool."""
    load_seconds: float
    harness_check: Callable[[Files], list[str]]

    def problems(self, inventory: Files) -> list[str]:
        if inventory == self.parent:
            return []
        found = list(_schema_problems(inventory))
        found = found or [*self._index_problems(inventory), *self.harness_check(inventory)]
        return (found or self._load_problems(inventory))[:MOST_PROBLEMS]

    def _index_problems(self, inventory: Files) -> Iterator[str]:
        modes, old_modes = tracking.failure_modes(inventory), tracking.failure_modes(self.parent)
        artifacts = tracking.artifacts(inventory)
        old = tracking.artifacts(self.parent) if tracking.ARTIFACTS in self.parent else []
        yield from _id_problems([*modes, *artifacts], [*old_modes, *old])
        games = self.game_ids.union(*(mode.trajectory_ids for mode in old_modes))
        for mode in modes:
            yield from _mode_problems(mode, modes, games)
        owned = {path for a in artifacts if a.status == "active" for path in a.paths}
        for artifact in artifacts:
            yield from _artifact_problems(artifact, modes, inventory)
        for path in sorted(inventory.keys() - owned - _INDEXES.keys()):
            yield f"{path} belongs to no active artifact: list it under `paths`, or delete it"

    def _load_problems(self, inventory: Files) -> list[str]:
        functions: dict[str, list[str]] = {path: [] for path in tracking.tool_files(inventory)}
        for artifact in tracking.artifacts(inventory):
            for entrypoint in artifact.entrypoints if artifact.status == "active" else []:
                path, _, function = entrypoint.rpartition(":")
                if path.endswith(".py"):
                    functions.setdefault(path, []).append(function)
        if not functions or self.spec is None:
            return []
        spec = replace(self.spec, files=under("inventory", inventory))
        with open_sandbox(spec, lambda _: {"error": _NO_GAME}) as sandbox:
            found = (self._load(sandbox, path, names) for path, names in functions.items())
            return [problem for problem in found if problem]

    def _load(self, sandbox: Sandbox, path: str, functions: list[str]) -> str | None:
        code = (
            f"_tool = load_python({'inventory/' + path!r})\n"
            f"for _name in {functions!r}:\n"
            "    assert callable(getattr(_tool, _name, None)), 'no function ' + _name\n"
        )
        result = observe(sandbox.python(code, self.load_seconds))
        if result.timed_out:
            return f"{path} did not load within {self.load_seconds:g} seconds"
        return f"{path} does not load:\n{result.output[-1500:]}" if result.error else None


def validator_for(player: Player, t: int) -> Validator:
    """For edits of checkpoint `t`."""
    most = max(info.limits.games["train"] for info in player.manifest.tasks.values())
    return Validator(
        parent=player.lineage.checkpoint(t).inventory(),
        game_ids=frozenset(game_id(past, i) for past in range(t + 1) for i in range(most)),
        spec=None if player.agent.harness == "chat" else player.sandbox,
        load_seconds=player.limits.tool_seconds,
        harness_check=player.harness.check,
    )


async def find_problems(player: Player, t: int, inventory: Files) -> list[str]:
    """Validate an edit of checkpoint `t` on a machine where sandboxes run."""
    validator = validator_for(player, t)
    if inventory == validator.parent:
        return []
    notes = (inventory[p] for p in inventory if p.endswith(".md") and not p.startswith("skills/"))
    size = sum(len(data.decode(errors="replace")) for data in notes)
    if player.agent.autoload and player.agent.harness != "chat" and size > NOTE_CHARACTERS:
        return [f"the notes hold {size:,} characters, and a player is shown {NOTE_CHARACTERS:,}"]
    if all(validator.parent.get(p) == inventory[p] for p in inventory if p.endswith(".py")):
        # A user's own script, such as a skill's, need not load for a note to be added beside it.
        validator = replace(validator, spec=None)
    async with player.executor.open(_ValidationSession, validator) as session:
        return await session.call(_ValidationSession.problems, inventory)


class _ValidationSession:
    def __init__(self, validator: Validator) -> None:
        self.validator = validator

    def problems(self, inventory: Files) -> list[str]:
        return self.validator.problems(inventory)

    def use(self, use: Use) -> Observation:
        return Observation("No agent works here.", error=True)

    def close(self) -> None:
        """The validator closes its own sandbox."""


def as_files(inventory: object) -> Files:
    """A learner's inventory as bytes. One that could not be saved is a fault in its code."""
    if not isinstance(inventory, Mapping):
        raise TypeError(f"an inventory is a dict of paths and contents, not {inventory!r:.60}")
    found: Files = {}
    for path, data in inventory.items():
        if not isinstance(path, str) or not _PATH.fullmatch(path) or PureWindowsPath(path).drive:
            raise ValueError(f"{path!r:.80} is not a relative path, such as 'memory/notes.md'")
        if not isinstance(data, str | bytes):
            raise TypeError(f"{path} must be text or bytes, not {data!r:.60}")
        found[path] = data.encode() if isinstance(data, str) else data
    paths = [*found, *_INDEXES]
    for path in {str(folder) for p in paths for folder in PurePosixPath(p).parents} & {*paths}:
        raise ValueError(f"{path} is both a file and a folder")
    if len(found) > INVENTORY_FILES or sum(map(len, found.values())) > INVENTORY_BYTES:
        raise ValueError(
            f"an inventory may have {INVENTORY_FILES:,} files and {INVENTORY_BYTES:,} bytes"
        )
    return found


def _schema_problems(inventory: Files) -> Iterator[str]:
    for path, index in _INDEXES.items():
        if path not in inventory:
            yield f"{path} is missing"
            continue
        try:
            index.model_validate_json(inventory[path])
        except ValidationError as error:
            for item in error.errors():
                yield f"{path}: {'.'.join(map(str, item['loc'])) or 'the file'}: {item['msg']}"


def _id_problems(
    entries: Sequence[FailureMode | Artifact], old: Sequence[FailureMode | Artifact]
) -> Iterator[str]:
    counts = Counter(entry.id for entry in entries)
    yield from (f"{name} is used {n} times" for name, n in counts.items() if n > 1)
    active = {entry.id for entry in entries if entry.status == "active"}
    for entry in old:
        if entry.id not in counts:
            yield f"{entry.id} was dropped: keep its entry, and change its status"
        elif entry.status == "retired" and entry.id in active:
            yield f"{entry.id} was retired, and ids are not reused: take a new one"


def _mode_problems(
    mode: FailureMode, modes: list[FailureMode], games: frozenset[str]
) -> Iterator[str]:
    for game in sorted(set(mode.trajectory_ids) - games):
        yield f"{mode.id}: {game!r} is not a training game; use a folder name of feedback/games/"
    if mode.status == "merged" and mode.merged_into not in {m.id for m in modes} - {mode.id}:
        yield f"{mode.id} is merged, so `merged_into` must name another failure mode"


def _artifact_problems(
    artifact: Artifact, modes: list[FailureMode], inventory: Files
) -> Iterator[str]:
    for unknown in sorted(set(artifact.failure_mode_ids) - {mode.id for mode in modes}):
        yield f"{artifact.id}: there is no failure mode {unknown}"
    if artifact.status == "retired":
        return
    if not artifact.failure_mode_ids:
        yield f"{artifact.id} addresses no failure mode"
    if not artifact.paths:
        yield f"{artifact.id} has no paths"
    for path in artifact.paths:
        if path not in inventory:
            yield f"{artifact.id}: there is no file {path!r}; paths are relative to inventory/"
    for entrypoint in artifact.entrypoints:
        if entrypoint.rpartition(":")[0] not in artifact.paths:
            yield f"{artifact.id}: write {entrypoint!r} as path:function, with one of its paths"
