"""The part of a run that lives on a cluster's node: its sandboxes and engines."""

import asyncio
import os
import random
from collections.abc import Callable
from contextlib import AsyncExitStack, closing
from importlib.metadata import version
from typing import Any

from plasticity import sandbox
from plasticity.agents import registry
from plasticity.episodes.executor import Handle, LocalExecutor
from plasticity.errors import InputError
from plasticity.sandbox import layers
from plasticity.store.mounts import mounts_digest
from plasticity.store.records import Manifest
from plasticity.tasks.registry import BUILT_IN, load_task


class Node:
    """A `LocalExecutor` whose sessions are called by number. It never sees a key."""

    async def start(self, manifest: Manifest, cpus: int) -> str:
        """Name the sandbox's back end, or refuse if results here would differ from elsewhere."""
        allowed = sorted(os.sched_getaffinity(os.getpid()))
        os.sched_setaffinity(os.getpid(), random.sample(allowed, min(cpus, len(allowed))))
        self.local = LocalExecutor()
        self.sessions: dict[int, tuple[asyncio.Task[Handle[Any]], AsyncExitStack]] = {}
        self.arrivals: dict[str, layers.Arrival] = {}
        _require_same("plasticity", version("agent-plasticity"), manifest.version)
        for spec in manifest.study.tasks:
            for path in filter(None, [spec.python_env, *spec.mounts]):
                if not path.exists():
                    raise InputError(f"{path} does not exist")
            wanted, found = manifest.tasks[spec.title].engines, mounts_digest(spec.mounts)
            if spec.name in BUILT_IN:
                found |= load_task(spec, manifest.study.folder).engines()
            _require_same(spec.title, wanted | found, wanted)
        for agent in manifest.study.agents:
            for name, here in (registry.versions(agent) | mounts_digest(agent.mounts)).items():
                _require_same(agent.harness, here, manifest.agents[agent.name][name])
        return sandbox.require()

    async def open(self, number: int, kind: Callable[..., Any], *args: Any) -> None:
        stack = AsyncExitStack()
        opening = asyncio.create_task(stack.enter_async_context(self.local.open(kind, *args)))
        self.sessions[number] = opening, stack
        await opening

    async def call(self, number: int, method: Callable[..., Any], *args: Any) -> Any:
        return await self.sessions[number][0].result().call(method, *args)

    async def close(self, number: int) -> None:
        """Ray does not pass a cancellation on, so the session may still be opening."""
        if number in self.sessions:
            opening, stack = self.sessions.pop(number)
            await asyncio.wait([opening])
            await stack.aclose()

    async def receive(self, layer: str, chunk: bytes) -> None:
        """Take the next part of a layer. An empty one ends it."""
        if layer not in self.arrivals:
            self.arrivals[layer] = layers.Arrival(layer)
        if chunk:
            await asyncio.to_thread(self.arrivals[layer].add, chunk)
        else:
            with closing(self.arrivals.pop(layer)) as arrival:
                await asyncio.to_thread(arrival.finish)

    async def compute(self, function: Callable[..., Any], *args: Any) -> Any:
        return await self.local.compute(function, *args)


def _require_same(name: str, here: object, recorded: object) -> None:
    if here != recorded:
        raise InputError(f"{name} is {here} there, and {recorded} in this run")
