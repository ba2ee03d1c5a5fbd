"""Where sandboxes and engines run. Models, the meter and the store stay with the loop."""

import asyncio
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

from plasticity import sandbox
from plasticity.agents.contract import Observation, Use

MOST_THREADS = 20_000  # made on demand: one or two for each game in flight


class Session(Protocol):
    def use(self, use: Use) -> Observation: ...

    @property
    def close(self) -> Callable[[], None]: ...


S = TypeVar("S", bound=Session)
T = TypeVar("T")


@dataclass(frozen=True)
class Handle(Generic[S]):
    """A session, wherever it is. This is the `Workspace` that a harness gets."""

    send: Callable[..., Any]

    async def call(self, method: Callable[..., T], *args: Any) -> T:
        """Run `method(session, *args)` beside the session."""
        result: T = await self.send(method, *args)
        return result

    async def use(self, use: Use) -> Observation:
        return await self.call(_use, use)


def _use(session: Session, use: Use) -> Observation:
    return session.use(use)


def on_a_core(function: Callable[..., T], *args: Any) -> T:
    with sandbox.cores.hold():
        return function(*args)


class Executor(Protocol):
    def open(self, kind: Callable[..., S], *args: Any) -> AbstractAsyncContextManager[Handle[S]]:
        """Hold a new session, which is closed however the block ends."""
        ...

    async def compute(self, function: Callable[..., T], *args: Any) -> T:
        """Run on a core of its own, so that no agent's clock pays for it."""
        ...

    def close(self) -> None: ...


class LocalExecutor:
    """This machine."""

    def __init__(self) -> None:
        self.threads = ThreadPoolExecutor(MOST_THREADS)

    @asynccontextmanager
    async def open(self, kind: Callable[..., S], *args: Any) -> AsyncIterator[Handle[S]]:
        opening = self.threads.submit(kind, *args)
        try:
            session = await asyncio.wrap_future(opening)
            yield Handle(lambda method, *rest: self._run(method, session, *rest))
        finally:
            # Also when cancelled while the session is still starting.
            await asyncio.shield(self._run(_close, opening))

    async def compute(self, function: Callable[..., T], *args: Any) -> T:
        return await self._run(on_a_core, function, *args)

    def close(self) -> None:
        self.threads.shutdown(wait=False, cancel_futures=True)

    def _run(self, function: Callable[..., T], *args: Any) -> asyncio.Future[T]:
        return asyncio.wrap_future(self.threads.submit(function, *args))


class InlineExecutor:
    """The run's own thread, for games that are cheaper to play than to hand to another."""

    @asynccontextmanager
    async def open(self, kind: Callable[..., S], *args: Any) -> AsyncIterator[Handle[S]]:
        session = await self.compute(kind, *args)
        try:
            yield Handle(lambda method, *rest: self.compute(method, session, *rest))
        finally:
            session.close()

    async def compute(self, function: Callable[..., T], *args: Any) -> T:
        with sandbox.cores.Borrowed(0):  # waiting for a core would stall every other game
            return function(*args)

    def close(self) -> None:
        """It holds nothing."""


def _close(opening: Future[S]) -> None:
    if not opening.cancelled() and opening.exception() is None:
        opening.result().close()
