"""The guard of a container, whose root is an overlay that the agent may change at will."""

import _signal  # type: ignore[import-not-found]
import errno
import os
import resource
import sys
import time
from _struct import pack

from . import CHANGES, CONTAINER, RUNTIME, kernel
from .guards import SET_DUMPABLE, SET_PDEATHSIG, Guard, deleted_bytes
from .kernel import CHOWN, FALLOCATE, fail, libc, on

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

NEW_USER_NAMESPACE, DROP_BOUND = 0x10000000, 24
OVER_FILES = 0b11011
"""CHOWN, DAC_OVERRIDE, FOWNER and FSETID, which here reach only the agent's own files."""
MAX_CHANGED_FILES = 500_000
MEASURE_SECONDS = 20


class ContainerGuard(Guard):
    def __init__(self, settings: "dict[str, Any]") -> None:
        super().__init__()
        self._settings = settings
        self.memory_bytes = self.limits[resource.RLIMIT_DATA] = settings["memory_bytes"]
        self.limits[resource.RLIMIT_FSIZE] = settings["disk_bytes"]
        self.limits[resource.RLIMIT_NOFILE] = 1 << 14

    def protect(self, user: int | None) -> None:
        """We start outside the container, so that nothing in it runs with our first privileges."""
        super().protect(user)
        _appear_as(*self._settings["ids"])
        os.chroot(CONTAINER)
        os.chdir(self._settings["environment"]["PLASTICITY_WORKSPACE"])
        with open("/proc/sys/kernel/cap_last_cap", "rb") as last:
            for capability in range(int(last.read()) + 1):
                if not OVER_FILES >> capability & 1:
                    libc("prctl", DROP_BOUND, capability)
        libc("capset", pack("Ii", 0x20080522, 0), pack("6I", OVER_FILES, OVER_FILES, 0, 0, 0, 0))
        libc("prctl", SET_PDEATHSIG, _signal.SIGKILL)
        os.environ.clear()
        os.environ.update(self._settings["environment"])
        sys.executable = f"{RUNTIME}/extras/fallback/python3"
        self._last = time.monotonic(), *_disk_use(), 0, 0

    def confine(self) -> None:
        super().confine()
        if os.uname().machine in kernel.MACHINES:
            # There is one user. Installers and `tar` give up if they cannot give files to others.
            rules = on(CHOWN, fail(0))
            # fallocate would fill the disk faster than we check it.
            kernel.install(kernel.assemble(rules + on([FALLOCATE], fail(errno.EOPNOTSUPP))))

    def excess(self) -> str | None:
        size, files = self._changes()
        if size > self._settings["disk_bytes"]:
            return f"more than {self._settings['disk_bytes'] >> 20} MB of new files"
        if files > MAX_CHANGED_FILES:
            return f"more than {MAX_CHANGED_FILES:,} new files"
        return super().excess()

    def disks(self) -> list[tuple[int, int]]:
        return [_disk_use(path) for path in (".", "/dev/shm")]

    def _changes(self) -> tuple[int, int]:
        """A walk is slow, so it waits until the whole disk has grown enough to matter."""
        when, disk_size, disk_files, size, files = self._last
        now = _disk_use()
        if (
            size + max(now[0] - disk_size, 0) > self._settings["disk_bytes"]
            or files + max(now[1] - disk_files, 0) > MAX_CHANGED_FILES
            or time.monotonic() - when > MEASURE_SECONDS
        ):
            size, files = _measure(CHANGES)
            size += deleted_bytes(self.processes())
            self._last = time.monotonic(), *now, size, files
        return size, files


def _appear_as(user: int, group: int) -> None:
    """Take the image's ids in a user namespace that holds no other, and owns no mount."""
    maps = {"setgroups": "deny", "uid_map": f"{user} {os.getuid()} 1"}
    maps["gid_map"] = f"{group} {os.getgid()} 1"
    libc("unshare", NEW_USER_NAMESPACE)
    libc("prctl", SET_DUMPABLE, 1)
    for name, text in maps.items():
        with open(f"/proc/self/{name}", "wb") as table:
            table.write(text.encode())
    libc("prctl", SET_DUMPABLE, 0)


def _disk_use(path: str = CHANGES) -> tuple[int, int]:
    disk = os.statvfs(path)
    return (disk.f_blocks - disk.f_bfree) * disk.f_frsize, disk.f_files - disk.f_ffree


def _measure(top: str) -> tuple[int, int]:
    size = files = 0
    waiting = [top]
    while waiting and files <= MAX_CHANGED_FILES:
        try:
            with os.scandir(waiting.pop()) as entries:
                for entry in entries:
                    status = entry.stat(follow_symlinks=False)
                    files += 1
                    if entry.is_dir(follow_symlinks=False):
                        waiting.append(entry.path)
                        size += 512 * status.st_blocks
                    else:
                        size += 512 * status.st_blocks // max(status.st_nlink, 1)
        except OSError as error:
            if error.errno == errno.ENAMETOOLONG:  # What lies deeper cannot be counted.
                return size, MAX_CHANGED_FILES + 1
    return size, files
