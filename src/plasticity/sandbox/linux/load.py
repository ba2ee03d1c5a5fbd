"""What the machine's other work does to a sandbox: it keeps it from its core, or has it killed."""

import os
import re
from contextlib import suppress
from pathlib import Path

TICKS_A_SECOND = os.sysconf("SC_CLK_TCK")
SLOWEST = 50
"""A clock runs at least a fiftieth as fast as the wall's, so that every call ends."""


class Starvation:
    """Estimates how long a sandbox wanted its core and did not get it.

    Its own time is its CPU time, which the kernel counts, and its sleep, which is sampled. The rest
    went to other programs, or to the host of a virtual machine.
    """

    def __init__(self, first_process: int) -> None:
        self._first_process = first_process
        self._before: tuple[float, float] | None = None
        self._seconds = 0.0

    def seconds(self, elapsed: float) -> float:
        """Take a sample, and return how much of the `elapsed` seconds so far were lost."""
        cpu, awake = _sample(self._first_process)
        if self._before:
            interval, used = elapsed - self._before[0], max(cpu - self._before[1], 0)
            lost = min(interval * awake - used, interval * (1 - 1 / SLOWEST))
            self._seconds = max(self._seconds + lost, 0)
        self._before = elapsed, cpu
        return self._seconds


def _sample(first_process: int) -> tuple[float, bool]:
    """The CPU seconds of a tree of processes, with those that ended, and whether one is awake."""
    ticks, awake, waiting = 0, False, [str(first_process)]
    while waiting:
        folder = f"/proc/{waiting.pop()}"
        with suppress(OSError):  # it has just ended
            ticks += sum(map(int, _status(folder)[11:15]))
            for thread in os.listdir(f"{folder}/task"):
                # D is a wait for the disk, which other programs can lengthen too.
                awake = awake or _status(f"{folder}/task/{thread}")[0] in (b"R", b"D")
                with open(f"{folder}/task/{thread}/children", "rb", buffering=0) as children:
                    waiting += children.read().decode().split()
    return ticks / TICKS_A_SECOND, awake


def _status(folder: str) -> list[bytes]:
    with open(f"{folder}/stat", "rb", buffering=0) as stat:
        return stat.read().rpartition(b")")[2].split()


def memory_kills() -> int:
    """How many processes the kernel has killed for want of memory."""
    with suppress(OSError):
        if found := re.search(rb"\noom_kill (\d+)", Path("/proc/vmstat").read_bytes()):
            return int(found[1])
    return 0
