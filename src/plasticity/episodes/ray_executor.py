"""A Ray cluster as the place where games run. Nothing is shared but Ray's own messages."""

import asyncio
import logging
import os
import socket
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import Future
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import count
from typing import Any, TypeVar

import ray
from ray._private import ray_constants
from ray.exceptions import RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from plasticity.episodes.executor import MOST_THREADS, Handle, S
from plasticity.episodes.ray_node import Node
from plasticity.errors import InputError, InterruptedEpisodeError, StoppedError
from plasticity.sandbox import layers
from plasticity.store.records import Manifest

POLL_SECONDS = 5
HEAD_SECONDS = 20
"""A head that is silent for this long is taken for lost."""
PATIENCE_SECONDS = 30 * 60
CHUNK_BYTES = 8 << 20

T = TypeVar("T")
log = logging.getLogger(__name__)


@dataclass(eq=False)
class Worker:
    """Our actor on one node."""

    node: str
    address: str
    actor: Any
    cpus: int
    jobs: int = 0
    ready: bool = False
    deliveries: dict[str, asyncio.Task[None]] = field(default_factory=dict)
    """The layers that it has been sent."""

    @contextmanager
    def busy(self) -> Iterator[None]:
        self.jobs += 1
        try:
            yield
        finally:
            self.jobs -= 1


class RayExecutor:
    """Takes the CPUs of every node, also of those that join later."""

    def __init__(self, address: str, manifest: Manifest, on_sandbox: Callable[[str], None]) -> None:
        self.manifest = manifest
        self.on_sandbox = on_sandbox
        self.owns_connection = not ray.is_initialized()
        if self.owns_connection:
            _connect(address)
        self.workers: dict[str, Worker] = {}
        self.refusal: InputError | None = None
        self.numbers = count()
        self.watcher = asyncio.create_task(self._watch_nodes())
        """It ends only when the head is lost."""
        self.tasks = [self.watcher]

    @asynccontextmanager
    async def open(self, kind: Callable[..., S], *args: Any) -> AsyncIterator[Handle[S]]:
        worker, number = await self._least_busy(), next(self.numbers)
        with worker.busy():
            try:
                await self._open(worker, number, kind, *args)
                yield Handle(partial(self._ask, worker, "call", number))
            finally:
                with suppress(InterruptedEpisodeError):
                    await self._ask(worker, "close", number)

    async def compute(self, function: Callable[..., T], *args: Any) -> T:
        worker = await self._least_busy()
        with worker.busy():
            result: T = await self._ask(worker, "compute", function, *args)
        return result

    def close(self) -> None:
        for worker in list(self.workers.values()):
            self._drop(worker)
        for task in self.tasks:
            task.cancel()
        if self.owns_connection:
            ray.shutdown()

    async def _open(self, worker: Worker, *args: Any) -> None:
        """A node is sent each layer that it turns out to lack, once."""
        sent = set()
        while True:
            try:
                await self._ask(worker, "open", *args)
                return
            except layers.MissingLayerError as error:
                if (layer := error.layer) in sent:
                    worker.deliveries.pop(layer, None)  # its cache was cleared
                    raise
            sent.add(layer)
            if layer not in worker.deliveries:
                worker.deliveries[layer] = asyncio.create_task(self._deliver(worker, layer))
                self.tasks.append(worker.deliveries[layer])
            await asyncio.shield(worker.deliveries[layer])

    async def _deliver(self, worker: Worker, layer: str) -> None:
        chunks = layers.packed(layer, CHUNK_BYTES)
        try:
            while chunk := await asyncio.to_thread(next, chunks, b""):
                await self._ask(worker, "receive", layer, chunk)
            await self._ask(worker, "receive", layer, b"")
        except InterruptedEpisodeError:
            self._drop(worker)  # with the part that it has
            raise

    async def _ask(self, worker: Worker, method: str, *args: Any) -> Any:
        try:
            self._require_head()
            answer = asyncio.ensure_future(getattr(worker.actor, method).remote(*args))
            try:
                await asyncio.wait([answer, self.watcher], return_when=asyncio.FIRST_COMPLETED)
                self._require_head()
                return answer.result()
            finally:
                answer.cancel()
        except RayTaskError as error:
            if isinstance(error.cause, OSError):  # the node's trouble, such as a full disk
                raise InterruptedEpisodeError(f"node {worker.address}: {error.cause}") from error
            raise error.cause from None
        except RayError as error:
            self._drop(worker)
            why = type(error).__name__  # such as OutOfMemoryError, when Ray itself ended the actor
            raise InterruptedEpisodeError(f"node {worker.address} was lost ({why})") from error

    def _drop(self, worker: Worker) -> None:
        """The next poll adds its node again, if that is alive."""
        if self.workers.get(worker.node) is worker and not self.watcher.done():
            with suppress(RayError):
                ray.kill(self.workers.pop(worker.node).actor)

    def _require_head(self) -> None:
        if self.watcher.done():
            raise StoppedError("the cluster's head was lost; start the cluster again")

    async def _least_busy(self) -> Worker:
        for waited in range(PATIENCE_SECONDS * 10):
            self._require_head()
            if self.refusal:
                raise self.refusal
            if ready := [worker for worker in self.workers.values() if worker.ready]:
                return min(ready, key=lambda worker: worker.jobs / worker.cpus)
            await asyncio.sleep(0.1 if waited else 0)
        raise StoppedError("the cluster has no node whose CPUs are free")

    async def _watch_nodes(self) -> None:
        for polls in count():
            try:
                nodes = await asyncio.wait_for(_nodes(), HEAD_SECONDS)
            except TimeoutError:
                return
            for node in nodes:
                cpus = int(node["Resources"].get("CPU", 0))
                if node["Alive"] and cpus and node["NodeID"] not in self.workers:
                    with suppress(RayError):  # the next poll tries again
                        self._add_worker(node["NodeID"], node["NodeManagerAddress"], cpus)
            if polls % 12 == 6 and not any(worker.ready for worker in self.workers.values()):
                log.warning("waiting for a node of the cluster whose CPUs are free")
            await asyncio.sleep(POLL_SECONDS)

    def _add_worker(self, node: str, address: str, cpus: int) -> None:
        strategy = NodeAffinitySchedulingStrategy(node, soft=False)
        kind = ray.remote(Node).options(
            num_cpus=cpus, max_concurrency=MOST_THREADS, scheduling_strategy=strategy
        )
        worker = self.workers[node] = Worker(node, address, kind.remote(), cpus)
        self.tasks.append(asyncio.create_task(self._start(worker)))

    async def _start(self, worker: Worker) -> None:
        try:
            self.on_sandbox(await self._ask(worker, "start", self.manifest, worker.cpus))
            worker.ready = True
        except InterruptedEpisodeError as error:
            log.warning("%s while starting: %s", error, error.__cause__)
            self._drop(worker)
        except StoppedError:
            pass  # the head is lost, as every job will find
        except Exception as error:
            self.refusal = InputError(f"node {worker.address} cannot run this study: {error}")


def _nodes() -> asyncio.Future[list[dict[str, Any]]]:
    """In a thread that nothing waits for, since with no head Ray never answers."""
    found: Future[list[dict[str, Any]]] = Future()

    def ask() -> None:
        with suppress(RayError):
            found.set_result(ray.nodes())  # type: ignore[no-untyped-call]

    found.set_running_or_notify_cancel()
    threading.Thread(target=ask, daemon=True).start()
    return asyncio.wrap_future(found)


def _connect(address: str) -> None:
    host, _, port = address.removeprefix("ray://").rpartition(":")
    try:
        if address != "auto":  # Ray itself would keep trying for minutes
            socket.create_connection((host.strip("[]"), int(port)), timeout=5).close()
    except (OSError, ValueError, OverflowError) as error:
        raise InputError(f"--ray: no cluster answers at {address} (HOST:PORT): {error}") from None
    # Under `uv run`, Ray would send every node the working folder, with any keys and runs in it.
    # The variable of this name is read only on import, which the caller may have done already.
    ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV = False
    # A minute after losing its head, Ray would end this process, with calls still in flight.
    os.environ.setdefault("RAY_gcs_rpc_server_reconnect_timeout_s", str(24 * 60 * 60))
    try:
        ray.init(address, log_to_driver=False, logging_level=logging.ERROR)
    except (OSError, ValueError, RuntimeError, RayError) as error:  # a wrong token or version
        raise InputError(f"--ray: cannot join the cluster at {address}: {error}") from None
