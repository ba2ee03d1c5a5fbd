"""Which changes extend a run, and which would mix two experiments."""

import logging
import os
from collections.abc import Iterator
from typing import Any

from plasticity.errors import InputError
from plasticity.store.integrity import require_whole
from plasticity.store.mounts import MOUNTS
from plasticity.store.records import Manifest, TaskInfo
from plasticity.store.run import Run
from plasticity.study.model import ACCESS

MAY_GROW = ("rounds", "lineages")
MAY_CHANGE = {"budget_usd", "concurrency", "folder", "precision", "max_lineages"}
# Paths may move, since the manifest holds digests of what lies there.
AGENT_MAY_CHANGE = {*ACCESS, "inventory", "prompts", "binary", "mounts"}
AGENT_MAY_CHANGE |= {"rounds", "budget_usd", "parent"}
KEPT = ("created", "scheduled_rounds", "sandboxes")

log = logging.getLogger(__name__)


def extended(run: Run, new: Manifest) -> Manifest:
    """The manifest to go on with."""
    if not run.exists():
        if any(not path.name.startswith(".") for path in run.path.iterdir()):
            raise InputError(f"{run.path} holds other files, and no run; give a new folder")
        run.save_manifest(new)
    elif run.blank():  # as after a wrong key or model name: there is nothing to mix
        run.clear()
        run.save_manifest(new)
    old = run.manifest
    require_whole(run)
    begun = [line for line in run.lineages() if run.begun(line)]
    agents, tasks = {line.agent for line in begun}, {line.task for line in begun}
    for key, before, after in _conflicts(old, new, agents, tasks):
        advice = "Change it back, or give a new folder"
        edited = {"code_digest": "your Python", MOUNTS: "a mounted file"}.get(key.split(".")[-1])
        if edited and before and after:
            advice += (
                f". If the edit to {edited} changes no score, add this line to it and go on:\n"
                f"# plasticity: {after} scores as {before}"
            )
        raise InputError(
            f"{run.path} holds a different experiment: {key} was {before!r} and is now {after!r}. "
            + advice
        )
    run.design.record()  # the games so far keep their places, whatever is added
    return new.model_copy(update={key: getattr(old, key) for key in KEPT})


def note_sandbox(run: Run, back_end: str) -> None:
    """A run may have to move to a machine with another back end, but never does so unasked."""
    if back_end not in (used := run.manifest.sandboxes):
        if used and not os.environ.get("PLASTICITY_SANDBOX") and not run.blank():
            raise InputError(
                f"{run.path} began on {used[0]}, and here the sandbox is {back_end}, where an "
                f"agent's tools may not work as they did. Run `plasticity doctor`, or set "
                f"PLASTICITY_SANDBOX={back_end} to go on all the same"
            )
        if used:
            log.warning("this run began on %s, and agents can tell %s from it", used[0], back_end)
        used.append(back_end)
        run.save_manifest(run.manifest)


def _conflicts(
    old: Manifest, new: Manifest, begun: set[str], begun_tasks: set[str]
) -> Iterator[tuple[str, Any, Any]]:
    for key in MAY_GROW:
        if getattr(new.study, key) < getattr(old.study, key):
            yield key, getattr(old.study, key), getattr(new.study, key)
    yield from _shrunk(old, new, begun)
    before, after = _identity(old), _identity(new)
    for name in before["agent"].keys() - begun:
        # It has finished nothing, so a mistake may be put right. Only these are stored.
        was = before["agent"].pop(name)
        if name in after["agent"]:
            stored = {key: was.get(key) for key in ("price", "inventory", "parent")}
            before["agent"][name] = after["agent"][name] | stored
    for name in (before["task"].keys() & after["task"].keys()) - begun_tasks:
        before["task"][name] = after["task"][name] | {"games": before["task"][name]["games"]}
    for key in ("agent", "task"):
        for name in before[key].keys() & after[key].keys():
            if old.format == 1:  # it has no digest of mounts
                after[key][name].get("engines", after[key][name]).pop(MOUNTS, None)
        if before[key].keys() - after[key].keys():
            yield f"{key}.name", list(before[key]), list(after[key])
        after[key] = {name: after[key].get(name) for name in before[key]}  # new ones may join
    yield from _differences("", before, after)


def _shrunk(old: Manifest, new: Manifest, begun: set[str]) -> Iterator[tuple[str, Any, Any]]:
    """An agent's rounds and a task's held-out games may grow too."""
    rounds = {agent.name: old.study.rounds_of(agent) for agent in old.study.agents}
    for agent in new.study.agents:
        if agent.name in begun and (now := new.study.rounds_of(agent)) < rounds[agent.name]:
            yield f"agent.{agent.name}.rounds", rounds[agent.name], now
    for name in old.tasks.keys() & new.tasks.keys():
        for split, was in old.tasks[name].limits.games.items():
            if (now := new.tasks[name].limits.games.get(split, 0)) < was:
                yield f"task.{name}.games.{split}", was, now


def _identity(manifest: Manifest) -> dict[str, Any]:
    study = manifest.study
    identity = study.model_dump(mode="json", exclude={*MAY_GROW, *MAY_CHANGE, "agents", "tasks"})
    identity["order of tasks"] = list(manifest.tasks) if study.carry_rounds else None
    may_change: Any = dict.fromkeys(AGENT_MAY_CHANGE, True)
    may_change |= {model: set(ACCESS) for model in ("reflection_model", "embedding_model")}
    identity["agent"] = {
        agent.name: agent.model_dump(mode="json", exclude=may_change) | manifest.agents[agent.name]
        for agent in study.agents
    }
    identity["task"] = {name: task_identity(info) for name, info in manifest.tasks.items()}
    return identity


def task_identity(info: TaskInfo) -> dict[str, Any]:
    """What bears on a task's games and scores, and not on how they are described."""
    limits = info.limits.model_dump(exclude={"games": {"id", "ood"}})
    return info.model_dump(include={"name", "version", "engines"}) | info.options | limits


def _differences(key: str, before: Any, after: Any) -> Iterator[tuple[str, Any, Any]]:
    if isinstance(before, dict) and isinstance(after, dict):
        for name in before | after:
            yield from _differences(f"{key}.{name}".lstrip("."), before.get(name), after.get(name))
    elif before != after:
        yield key, before, after
