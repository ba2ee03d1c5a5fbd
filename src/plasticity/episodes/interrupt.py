"""Paid work that Ctrl-C stops in good order, from ordinary code, a notebook or a terminal."""

import asyncio
import logging
import signal
from collections.abc import Awaitable, Callable, Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from itertools import count
from threading import Event, current_thread, main_thread
from typing import TypeVar

from plasticity import clock
from plasticity.episodes.jobs import GRACE_SECONDS, resumable, wind_down
from plasticity.errors import StoppedError
from plasticity.models.meter import Meter

T = TypeVar("T")
log = logging.getLogger(__name__)


@contextmanager
def signals_set(event: Event) -> Iterator[None]:
    """The signals that would raise `KeyboardInterrupt` set an event, however many come at once."""
    usual = signal.default_int_handler
    possible = signal.valid_signals() if current_thread() is main_thread() else ()
    caught = [number for number in possible if signal.getsignal(number) is usual]
    seen = count()

    def note(*_: object) -> None:
        if next(seen) == 0:  # one handler may interrupt another, which holds the event's lock
            event.set()

    for number in caught:
        signal.signal(number, note)
    try:
        yield
    finally:
        for number in caught:
            signal.signal(number, usual)


def wait_for(job: Callable[[Event], Coroutine[None, None, T]]) -> T:
    """Run a job to its end. It is handed an event that Ctrl-C sets."""
    interrupted = Event()
    # A thread of its own, since the caller may already have an event loop running.
    with signals_set(interrupted), ThreadPoolExecutor(1) as thread:
        outcome = thread.submit(clock.run, job(interrupted))
        while not outcome.done():
            try:
                wait([outcome], timeout=0.5)  # on Windows, no signal ends a wait
            except KeyboardInterrupt:  # from a handler that is not Python's own
                interrupted.set()
    with resumable():
        return outcome.result()


async def unless_interrupted(work: Awaitable[object], meter: Meter, interrupted: Event) -> None:
    working = asyncio.ensure_future(work)
    while not working.done() and not interrupted.is_set():
        await asyncio.wait([working], timeout=0.1)
    if working.done():
        working.result()
        return
    log.warning("stopping; calls in flight get %d s to report their tokens", GRACE_SECONDS)
    await wind_down(meter)
    await asyncio.wait([working], timeout=0.5)  # a last reply may end its game
    working.cancel()
    await asyncio.gather(working, return_exceptions=True)
    raise StoppedError("interrupted")
