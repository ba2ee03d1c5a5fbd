"""The guard of a Landlock sandbox, whose processes are known only by their ancestry."""

import _signal  # type: ignore[import-not-found]
import os
import resource
import time
from _struct import pack

from . import DISK_BYTES, MAX_FILES
from .guards import Guard, deleted_bytes, threads
from .kernel import libc

ADD_RULE, RESTRICT_SELF = 445, 446
READ, REMOVE_DIR = 0b1100, 0b10000
SPARE_TASKS = 4096
"""The kernel counts all of a user's tasks together, so its limit is only a backstop."""
FREEZE_PASSES = 100_000
"""Not seconds, which a pause of the machine would use up."""


class ProcessTreeGuard(Guard):
    """The warden and the supervisor adopt orphans, so no setsid or double fork leaves the tree."""

    def __init__(self, rules: int, read_only: tuple[str, ...]) -> None:
        super().__init__()
        self.handles = (rules,)
        self._read_only = read_only
        self._warden = os.getpid()

    def confine(self) -> None:
        running = int(_read("/proc/loadavg").split()[3].partition("/")[2])
        self.limits[resource.RLIMIT_NPROC] = running + SPARE_TASKS
        (rules,) = self.handles
        # Left open, since the rule is lost if the kernel forgets this folder and makes it anew.
        os.set_inheritable(_allow(rules, f"/proc/{os.getpid()}", READ), True)
        for name in set(os.listdir()).difference(self._read_only):
            try:
                os.close(_allow(rules, name, REMOVE_DIR))
            except (NotADirectoryError, FileNotFoundError):
                continue
        restrict(rules)
        super().confine()

    def processes(self) -> list[str]:
        return self._visit(0)

    def signal(self, signal: int) -> None:
        self._visit(signal)

    def freeze(self) -> None:
        """A fork can slip by one pass, so go on until all are at rest and none is new."""
        if os.getppid() != self._warden:
            raise OSError("the warden has gone, and the broker with it")
        known = self._visit(_signal.SIGSTOP)
        for _ in range(FREEZE_PASSES):
            resting = all(map(_rests, known))
            before, known = known, self._visit(_signal.SIGSTOP)
            if resting and known == before:
                return
            time.sleep(0.0001)
        raise OSError("the processes would not stop")

    def disks(self) -> list[tuple[int, int]]:
        size, files = _measure(".", self._read_only)
        disks = [
            (size + deleted_bytes(self.processes()), files),
            _measure(os.environ["TMPDIR"], ()),
        ]
        if any(size > 2 * DISK_BYTES or files > 2 * MAX_FILES for size, files in disks):
            raise OSError("the folders keep growing")  # The host starts again, with what fits.
        return disks

    def _visit(self, signal: int) -> list[str]:
        """Signal each descendant before asking for its children, the youngest first."""
        found, waiting = [], _children(str(os.getpid()))
        while waiting:
            process = waiting.pop()
            try:
                os.kill(int(process), signal)
            except OSError:
                continue
            found.append(process)
            waiting += _children(process)
        return found


def restrict(rules: int) -> None:
    """Each use nests a domain, from which those around it can be neither signalled nor traced."""
    libc("syscall", RESTRICT_SELF, rules, 0)
    os.close(rules)


def _allow(rules: int, path: str, access: int) -> int:
    folder = os.open(path, os.O_PATH | os.O_DIRECTORY | os.O_NOFOLLOW)
    libc("syscall", ADD_RULE, rules, 1, pack("=Qi", access, folder), 0)
    return folder


def _read(path: str) -> str:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read().decode(errors="replace")
    except (FileNotFoundError, ProcessLookupError):
        return ""


def _children(process: str) -> list[str]:
    lists = (_read(f"/proc/{process}/task/{thread}/children") for thread in threads(process))
    return " ".join(lists).split()


def _rests(process: str) -> bool:
    """Stopped, dead, or held in the kernel, as the parent of a stopped vfork is."""
    rows = (_read(f"/proc/{process}/task/{thread}/stat") for thread in threads(process))
    return all(row.rpartition(") ")[2][:1] in "TtZXD" for row in rows)


def _measure(top: str, skipped: tuple[str, ...]) -> tuple[int, int]:
    size = files = 0
    waiting = [f"{top}/{name}" for name in os.listdir(top) if name not in skipped]
    while waiting and files <= 2 * MAX_FILES:
        path = waiting.pop()
        files += 1
        try:
            status = os.lstat(path)
            size += 512 * status.st_blocks
            if status.st_mode >> 12 == 4:
                if ~status.st_mode & 0o500:
                    os.chmod(path, status.st_mode | 0o500)
                waiting += [f"{path}/{name}" for name in os.listdir(path)]
        except (FileNotFoundError, NotADirectoryError):
            continue
    return size, files
