"""Paid work that Ctrl-C stops in good order, from ordinary code, a notebook or a terminal."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from typing import TypeVar

from plasticity import clock
from plasticity.episodes.jobs import GRACE_SECONDS, resumable, wind_down
from plasticity.errors import StoppedError
from plasticity.models.meter import Meter

T = TypeVar("T")
log = logging.getLogger(__name__)


def wait_for(job: Callable[[Event], Coroutine[None, None, T]]) -> T:
    """Run a job to its end. It is handed an event that Ctrl-C sets."""
    interrupted = Event()
    # A thread of its own, since the caller may already have an event loop running.
    with ThreadPoolExecutor(1) as thread:
        outcome = thread.submit(clock.run, job(interrupted))
        while not outcome.done():
            try:
                outcome.exception()
            except KeyboardInterrupt:
                interrupted.set()
    with resumable():
        return outcome.result()


async def unless_interrupted(work: Awaitable[None], meter: Meter, interrupted: Event) -> None:
    working = asyncio.ensure_future(work)
    while not working.done() and not interrupted.is_set():
        await asyncio.wait([working], timeout=0.1)
    if working.done():
        return working.result()
    log.warning("stopping; calls in flight get %d s to report their tokens", GRACE_SECONDS)
    await wind_down(meter)
    await asyncio.wait([working], timeout=0.5)  # a last reply may end its game
    working.cancel()
    await asyncio.gather(working, return_exceptions=True)
    raise StoppedError("interrupted")
