"""The limits on agent code, and control over all of its processes at once."""

import _signal  # type: ignore[import-not-found]
import os
import resource

from . import DISK_BYTES, FILE_BYTES, MAX_FILES, MAX_PROCESSES, MEMORY_BYTES, kernel
from .kernel import ALLOW, END_CALLER, EQUAL, HAS_BITS, SOCKET, UNIMPLEMENTED, libc, on, when

SET_PDEATHSIG, SET_DUMPABLE = 1, 4
LIMITS = {
    resource.RLIMIT_CORE: 0,
    resource.RLIMIT_DATA: MEMORY_BYTES,  # Not address space, which native programs hoard unused.
    resource.RLIMIT_FSIZE: FILE_BYTES,
    resource.RLIMIT_NOFILE: 1024,
    resource.RLIMIT_NPROC: MAX_PROCESSES,
}

CLONE, KILL, TGKILL = (56, 220), (62, 129), (234, 131)
REFUSED = {
    # Leaving the call's core.
    "sched_setaffinity": (203, 122),
    # New namespaces, with mounts of their own. Without clone3, the C library uses clone.
    "unshare": (272, 97),
    "clone3": (435, 435),
    # Memory that belongs to no process and no folder.
    "memfd_create": (319, 279),
    "memfd_secret": (447, 447),
    "shmget": (29, 194),
    "msgget": (68, 186),
    "semget": (64, 190),
    # The user's key rings, which namespaces do not hide.
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
    # Large parts of the kernel that no game needs.
    "io_uring_setup": (425, 425),
    "bpf": (321, 280),
    "perf_event_open": (298, 241),
    "userfaultfd": (323, 282),
}


class Guard:
    """For a supervisor with namespaces of its own, in which every process is the agent's."""

    handles: tuple[int, ...] = ()
    """The descriptors that `confine` needs."""

    def __init__(self) -> None:
        self.limits = dict(LIMITS)
        self.memory_bytes = MEMORY_BYTES
        self._filter = _filter() if os.uname().machine in kernel.MACHINES else None

    def protect(self, user: int | None) -> None:
        if os.getpid() != 1:
            raise OSError("not in a process namespace of its own, which `signal` relies on")
        offer_to_oom_killer()
        become(user)
        libc("prctl", SET_PDEATHSIG, _signal.SIGKILL)  # A change of user clears it.

    def confine(self) -> None:
        """Called in each child of the supervisor, before any agent code."""
        for kind, limit in self.limits.items():
            hard = resource.getrlimit(kind)[1]
            lowest = limit if hard == resource.RLIM_INFINITY else min(limit, hard)
            resource.setrlimit(kind, (lowest, lowest))
        libc("prctl", SET_DUMPABLE, 1)
        if self._filter:
            kernel.install(self._filter)

    def processes(self) -> list[str]:
        return [name for name in os.listdir("/proc") if name.isdigit()]

    def signal(self, signal: int) -> None:
        """Reaches every process of the sandbox but this one, too fast for a fork to slip by."""
        if os.getpid() == 1:
            try:
                os.kill(-1, signal)
            except ProcessLookupError:
                return

    def freeze(self) -> None:
        self.signal(_signal.SIGSTOP)

    def kill(self) -> None:
        """Returns when none is left."""
        try:
            while True:
                self.signal(_signal.SIGKILL)
                os.wait()
                while os.waitpid(-1, os.WNOHANG)[0]:
                    pass
        except ChildProcessError:
            return

    def pin(self, core: int) -> None:
        for process in {str(os.getpid()), *self.processes()}:
            for thread in threads(process):
                try:
                    os.sched_setaffinity(int(thread), {core})
                except OSError:
                    continue

    def excess(self) -> str | None:
        """Which limit on the whole sandbox is passed. The kernel's are for one process or file."""
        processes = self.processes()
        if all(sum(map(size, processes)) > self.memory_bytes for size in (_resident, _share)):
            return f"more than {self.memory_bytes >> 20} MB of memory in use"
        if sum(len(threads(process)) for process in processes) > MAX_PROCESSES:
            return f"more than {MAX_PROCESSES} processes and threads"
        for size, files in self.disks():
            if size > DISK_BYTES:
                return f"more than {DISK_BYTES >> 20} MB of files"
            if files > MAX_FILES:
                return f"more than {MAX_FILES:,} files"
        return None

    def disks(self) -> list[tuple[int, int]]:
        """The bytes and the files in each writable folder."""
        return [
            ((disk.f_blocks - disk.f_bfree) * disk.f_frsize, disk.f_files - disk.f_ffree)
            for disk in map(os.statvfs, (".", "/tmp", "/dev/shm"))
        ]


def forbid_own_kill() -> None:
    """Whoever aims SIGKILL at this process from within gets SIGSYS, and sends nothing.

    A SIGKILL that does arrive is then the machine's doing, and earns the agent another try.
    """
    if os.uname().machine in kernel.MACHINES:
        targets = (os.getpid(), -os.getpid(), 0, -1)
        aimed = [step for pid in targets for step in when(0, EQUAL, pid % 2**32, END_CALLER)]
        rules = on([KILL], when(1, EQUAL, _signal.SIGKILL, aimed + ALLOW) + ALLOW)
        rules += on([TGKILL], when(2, EQUAL, _signal.SIGKILL, aimed + ALLOW) + ALLOW)
        kernel.install(kernel.assemble(rules))


def offer_to_oom_killer() -> None:
    """A machine short of memory should end this process and its children before the harness."""
    with open("/proc/self/oom_score_adj", "wb") as score:
        score.write(b"1000")


def become(user: int | None) -> None:
    if user is not None:
        os.setgroups([])
        os.setresgid(user, user, user)
        os.setresuid(user, user, user)
    libc("prctl", SET_DUMPABLE, 0)
    os.umask(0o022)


def listing(folder: str) -> list[str]:
    """Empty for a process that has just ended."""
    try:
        return os.listdir(folder)
    except OSError:
        return []


def threads(process: str) -> list[str]:
    return listing(f"/proc/{process}/task")


def deleted_bytes(processes: list[str]) -> int:
    """In files that have no name left, but are held open."""
    sizes = {}
    for process in processes:
        for handle in listing(f"/proc/{process}/fd"):
            try:
                status = os.stat(f"/proc/{process}/fd/{handle}")
            except OSError:
                continue
            if not status.st_nlink:
                sizes[status.st_dev, status.st_ino] = 512 * status.st_blocks
    return sum(sizes.values())


def _filter() -> bytes:
    new_user_namespace, vsock = 0x10000000, 40
    return kernel.assemble(
        on([*REFUSED.values()], UNIMPLEMENTED)
        + on([CLONE], when(0, HAS_BITS, new_user_namespace, UNIMPLEMENTED) + ALLOW)
        # A vsock leads to a virtual machine's host, from any network namespace.
        + on([SOCKET], when(0, EQUAL, vsock, UNIMPLEMENTED) + ALLOW)
    )


def _resident(process: str) -> int:
    return _read_sizes(f"/proc/{process}/status", b"RssAnon:", b"RssShmem:")


def _share(process: str) -> int:
    """Slower, but counts once what forks have in common."""
    rollup = f"/proc/{process}/smaps_rollup"
    return _read_sizes(rollup, b"Pss_Anon:", b"Pss_Shmem:") or _resident(process)


def _read_sizes(path: str, *keys: bytes) -> int:
    try:
        with open(path, "rb") as rows:
            return sum(int(row.split()[1]) << 10 for row in rows if row.startswith(keys))
    except OSError:
        return 0
