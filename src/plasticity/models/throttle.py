"""How hard to press a provider: adaptive concurrency, and patience through an outage."""

import asyncio
import logging
import math
import os
import random
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from plasticity import clock
from plasticity.errors import InputError, StoppedError
from plasticity.models.empty_replies import EmptyTries
from plasticity.models.errors import TRANSIENT, CallError, fatal
from plasticity.study import ModelSpec
from plasticity.wording import dollars

RETRY_SECONDS = 30 * 60
FIRST_WAIT_SECONDS = 0.5
LONGEST_WAIT_SECONDS = 60
TIER_SECONDS = 2 * 60
"""A request that stays too large for a limit on each minute will never fit it."""
MOST_CUT_OFFS = 5
"""How often one call may be cut off. Each try holds its worst case against the cap."""

log = logging.getLogger(__name__)


def seconds_from_env(name: str, default: float) -> float:
    text = os.environ.get(name) or str(default)
    try:
        if 0 <= float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise InputError(f"{name} must be a number of seconds, not {text!r}")


class Throttle:
    """Halves the calls in flight at a rate limit, and wins them back one by one."""

    def __init__(self, concurrency: int) -> None:
        self.limit: float = concurrency
        self._most = concurrency
        self._in_flight = 0
        self._halvings = 0
        self._paused_until = 0.0
        self._queue = asyncio.Lock()
        self._landed = asyncio.Event()

    def widen(self, calls: int) -> None:
        """Make room for one more agent."""
        self.limit += calls
        self._most += calls

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        """Wait for a turn to send. A `CallError` raised inside slows all who share this."""
        await self._admit()
        halvings = self._halvings
        try:
            yield
        except CallError as error:
            if error.kind in TRANSIENT and error.retry_after:
                self._paused_until = max(self._paused_until, clock.now() + error.retry_after)
            if error.kind in ("rate", "tier") and halvings == self._halvings:  # once for each burst
                self._halvings += 1
                self.limit = max(1, min(self.limit, self._in_flight) / 2)
            raise
        else:
            self.limit = min(self._most, self.limit + 1 / self.limit)
        finally:
            self._in_flight -= 1
            self._landed.set()

    async def _admit(self) -> None:
        async with self._queue:
            while True:
                if (pause := self._paused_until - clock.now()) > 0:
                    if pause > seconds_from_env("PLASTICITY_RETRY_SECONDS", RETRY_SECONDS):
                        raise StoppedError(f"the provider asked for a pause of {pause:,.0f} s")
                    await asyncio.sleep(pause)
                elif self._in_flight + 1 > self.limit:
                    self._landed.clear()
                    await self._landed.wait()
                else:
                    self._in_flight += 1
                    return


class Backoff:
    """The retries of one call. The clock starts at its first failure."""

    def __init__(self, spec: ModelSpec, seconds: float = RETRY_SECONDS) -> None:
        self._spec, self._agent = spec, spec.title
        self._patience = seconds_from_env("PLASTICITY_RETRY_SECONDS", seconds)
        self._deadline = math.inf
        self._step = FIRST_WAIT_SECONDS
        self.empty = EmptyTries()
        self._cut_offs = 0

    async def wait(self, error: CallError) -> None:
        """Sleep until the next try, or raise StoppedError if there is to be none."""
        now = clock.now()
        self._deadline = min(self._deadline, now + self._patience)
        if error.kind == "tier":
            self._deadline = min(self._deadline, now + TIER_SECONDS)
        left = self._deadline - now
        if (error.retry_after or 0) >= left:
            if error.kind == "tier":
                raise fatal(self._spec, error)
            raise StoppedError(f"{self._agent} is unavailable; try again later ({error})")
        self._cut_offs += bool(error.held_usd)
        if self._cut_offs == MOST_CUT_OFFS:
            raise StoppedError(f"{self._agent}: a call was cut off {MOST_CUT_OFFS} times ({error})")
        seconds = error.retry_after or min(left, self._step * random.uniform(0.5, 1))
        self._step = min(2 * self._step, LONGEST_WAIT_SECONDS)
        held = f"; {dollars(error.held_usd)} stays held against the cap" if error.held_usd else ""
        log.warning("%s: %s%s; trying again in %.1f s", self._agent, error, held, seconds)
        await asyncio.sleep(seconds)
