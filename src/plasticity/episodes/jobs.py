"""How jobs run side by side, and what happens when one fails."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, nullcontext, suppress
from typing import TypeVar

from plasticity.errors import CapReachedError, InputError, InterruptedEpisodeError, StoppedError
from plasticity.models.meter import Meter

TRIES = 5
GRACE_SECONDS = 8

T = TypeVar("T")
log = logging.getLogger(__name__)


@contextmanager
def resumable() -> Iterator[None]:
    """A full disk, or the like, is a stop and not a crash."""
    try:
        yield
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        raise StoppedError(f"{where}{error.strerror or error}") from error


async def wind_down(meter: Meter) -> None:
    """Let calls in flight report their tokens. One that is cut off holds its worst case."""
    with suppress(TimeoutError):
        await asyncio.wait_for(meter.drain(), GRACE_SECONDS)


async def together(*jobs: Awaitable[T]) -> list[T]:
    """Run jobs at once. A resumable stop lets the others finish what was paid for."""
    stops: list[StoppedError] = []

    async def watch(job: Awaitable[T]) -> None:
        try:
            with resumable():
                await job
        except StoppedError as stop:
            stops.append(stop)

    try:
        async with asyncio.TaskGroup() as group:
            started = [asyncio.ensure_future(job) for job in jobs]
            for job in started:
                group.create_task(watch(job))
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from errors.exceptions[0].__cause__
    if stops:
        raise stops[0]
    return [job.result() for job in started]


async def retried(job: Callable[[], Awaitable[T]]) -> T:
    """Start a job again when a sandbox, engine or node fails under it."""
    for tried in range(TRIES - 1):
        try:
            return await job()
        except InterruptedEpisodeError as error:
            log.warning("starting again, with no score recorded: %s", error)
            await asyncio.sleep(2**tried - 1)
    return await job()


class Slots:
    """Limits one agent's games in flight. Each agent has its own, so none can stall another."""

    def __init__(self, count: int, meter: Meter, agent: str | None = None) -> None:
        self.agent = agent
        """Set if the run has other agents. They go on, so this one's stop is logged at once."""
        self.meter = meter
        self.all = asyncio.Semaphore(count)
        self.unhurried = asyncio.Semaphore(count)
        self.stop: StoppedError | None = None

    @asynccontextmanager
    async def take(self, hurry: bool) -> AsyncIterator[None]:
        # Held-out games queue twice, so that learning never waits behind many of them.
        async with nullcontext() if hurry else self.unhurried, self.all:
            if self.stop:
                raise self.stop
            try:
                yield
            except CapReachedError:
                raise  # another job's calls may be small enough to fit
            except StoppedError as stop:
                if self.agent and not (self.stop or self.meter.draining):
                    log.warning("%s has stopped, and the other agents go on: %s", self.agent, stop)
                self.stop = stop
                raise
            except InputError:  # such as a wrong key, which ends the whole run
                await wind_down(self.meter)
                raise
