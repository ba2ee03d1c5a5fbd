"""The clock for every time limit. It stands still while this process does.

Ctrl-Z, a laptop's sleep and a frozen virtual machine give no notice. So a thread notes the time at
short intervals, and a longer gap between two of its notes is a pause.
"""

import asyncio
import os
import select
import threading
import time
from collections.abc import Coroutine
from typing import TypeVar

BEAT_SECONDS = 0.1
LONGEST_GAP = 0.25
"""The most that one pause adds to the clock."""
LONG_PAUSE = 5

T = TypeVar("T")


class _Heartbeat:
    def __init__(self) -> None:
        self.long_pauses = 0
        self.state = time.monotonic(), 0.0
        """The latest beat, and all pauses before it. One value, so that readers need no lock."""

    def start(self) -> None:
        threading.Thread(target=self._beat, name="clock", daemon=True).start()

    def _beat(self) -> None:
        while True:
            (last, paused), beat = self.state, time.monotonic()
            self.state = beat, paused + max(beat - last - LONGEST_GAP, 0)
            self.long_pauses += beat - last > LONG_PAUSE
            time.sleep(BEAT_SECONDS)


_heartbeat = _Heartbeat()
_heartbeat.start()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_heartbeat.start)


def now() -> float:
    """Like `time.monotonic`, less every pause."""
    beat, paused = _heartbeat.state
    return min(time.monotonic(), beat + LONGEST_GAP) - paused


def long_pauses() -> int:
    """How many pauses so far were long enough to trip the timers of other programs."""
    return _heartbeat.long_pauses + (time.monotonic() - _heartbeat.state[0] > LONG_PAUSE)


def readable(descriptor: int, seconds: float) -> bool:
    """Wait until a pipe or a socket can be read, for at most so long on this clock."""
    poll = select.poll()
    poll.register(descriptor, select.POLLIN)
    deadline = now() + seconds
    while not poll.poll(1000 * min(max(deadline - now(), 0), 3600)):
        if now() >= deadline:
            return False
    return True


class _Loop(asyncio.SelectorEventLoop):
    def time(self) -> float:
        return now()


def run(job: Coroutine[None, None, T]) -> T:
    """Like `asyncio.run`, with every timeout on this clock: those of HTTP libraries too."""
    with asyncio.Runner(loop_factory=_Loop) as runner:
        return runner.run(job)
