"""The system calls that Landlock does not judge: refused, or made on the agent's behalf.

The broker acts on its own copy of the arguments, and never lets the agent's call go on, so nothing
can be swapped between the check and the use.
"""

import _socket
import errno
import fcntl
import os
import stat
import sys
from _struct import pack, unpack

from . import GATEWAY_PORT, SERVICE, kernel
from .kernel import ABSENT, ALLOW, EQUAL, HAS_BITS, NOTIFY, SOCKET, fail, number, on, when

CONNECT, UTIMENSAT = (42, 203), (280, 88)
CHMOD, FCHMOD, FCHMODAT = (90, ABSENT), (91, 52), (268, 53)
SOCKETPAIR, IOCTL, SETPRIORITY = (53, 199), (16, 29), (141, 140)
SEND_FLAGS = {(44, 206): 3, (46, 211): 2, (307, 269): 3}
"""Where sendto, sendmsg and sendmmsg have their flags."""
ONLY_ON_ITSELF = {
    "prlimit": (302, 261),
    "sched_setparam": (142, 118),
    "sched_setscheduler": (144, 119),
    "sched_setattr": (314, 274),
}
REFUSED = {
    "servers": [(49, 200), (50, 201)],
    "chown": kernel.CHOWN,
    "older ways to set times": [(132, ABSENT), (235, ABSENT), (261, ABSENT)],
    "watching files": [(254, 27), (301, 263)],
    "System V memory": [(30, 196), (31, 195)],
    "System V semaphores": [(65, 193), (66, 191), (220, 192)],
    "System V queues": [(69, 189), (70, 188), (71, 187)],
    "POSIX queues": [(240, 180), (241, 181)],
    "open_by_handle_at": [(304, 265)],
    "ioprio_set": [(251, 30)],
    "syslog": [(103, 116)],
}
UNSUPPORTED = {
    "extended attributes": [(188 + step, 5 + step) for step in range(12)],
    "fallocate, which fills a disk faster than it is watched": [kernel.FALLOCATE],
}
FIRST_UNKNOWN = 452
"""From fchmodat2 on, calls look unimplemented, so a newer kernel allows nothing more."""
RECEIVE, SEND, IS_VALID, ADD_HANDLE = 0xC0502100, 0xC0182101, 0x40082102, 0x40182103
AT_FDCWD, AT_SYMLINK_NOFOLLOW, MSG_FASTOPEN = -100, 0x100, 0x20000000


def seccomp_filter() -> bytes:
    deny = fail(errno.EPERM)
    rules = on([CONNECT, CHMOD, FCHMOD, FCHMODAT, UTIMENSAT], NOTIFY)
    for table, verdict in ((REFUSED, deny), (UNSUPPORTED, fail(errno.EOPNOTSUPP))):
        rules += on([call for calls in table.values() for call in calls], verdict)
    rules += on([*ONLY_ON_ITSELF.values()], when(0, EQUAL, 0, ALLOW) + deny)
    rules += on([SETPRIORITY], when(0, EQUAL, 0, when(1, EQUAL, 0, ALLOW) + deny) + deny)
    # Only streams, which lead nowhere without `connect`, or the flag that stands in for it.
    tcp = when(2, EQUAL, 0, ALLOW) + when(2, EQUAL, _socket.IPPROTO_TCP, ALLOW) + deny
    stream = when(0, EQUAL, _socket.AF_UNIX, ALLOW) + when(0, EQUAL, _socket.AF_INET, tcp) + deny
    rules += on([SOCKET], when(1, EQUAL, _socket.SOCK_STREAM, stream, mask=0xF) + deny)
    pair = when(1, EQUAL, _socket.SOCK_STREAM, ALLOW, mask=0xB) + deny  # Or SOCK_SEQPACKET.
    rules += on([SOCKETPAIR], when(0, EQUAL, _socket.AF_UNIX, pair) + deny)
    for call, flags in SEND_FLAGS.items():
        rules += on([call], when(flags, HAS_BITS, MSG_FASTOPEN, deny) + ALLOW)
    # Those of terminals and pipes. Others can change a file that is only open for reading.
    rules += on([IOCTL], when(1, EQUAL, 0x5400, ALLOW, mask=0xFF00) + fail(errno.ENOTTY))
    return kernel.assemble(rules, FIRST_UNKNOWN)


def answer(listener: int, read_only: tuple[str, ...]) -> None:
    notice = bytearray(80)
    try:
        fcntl.ioctl(listener, RECEIVE, notice)
        request = SystemCall(listener, notice, read_only)
        fcntl.ioctl(listener, SEND, pack("QqiI", request.id, 0, -request.carry_out(), 0))
    except (FileNotFoundError, InterruptedError):
        return  # A signal took the caller away.


def receive_handle(line: _socket.socket) -> int:
    if extras := line.recvmsg(1, _socket.CMSG_LEN(4))[1]:
        return int.from_bytes(extras[0][2], sys.byteorder)
    raise ConnectionRefusedError(errno.ECONNREFUSED, "no descriptor came")


class SystemCall:
    def __init__(self, listener: int, notice: bytearray, read_only: tuple[str, ...]) -> None:
        self.id, thread, _, self._call, _, _, *self._arguments = unpack("QIIiIQ6Q", notice)
        self._listener = listener
        self._caller = f"/proc/{thread}"
        self._read_only = read_only
        self._opened: list[int] = []

    def carry_out(self) -> int:
        """The error number, or 0."""
        try:
            self._dispatch(*self._arguments[:4])
        except (OSError, OverflowError, ValueError) as error:
            return getattr(error, "errno", None) or errno.EINVAL
        finally:
            for handle in self._opened:
                os.close(handle)
        return 0

    def _dispatch(self, first: int, second: int, third: int, fourth: int) -> None:
        handle = unpack("i", pack("I", first & 0xFFFFFFFF))[0]
        if self._call == number(CONNECT):
            self._connect(handle, self._read(second, min(third & 0xFFFFFFFF, 128)))
        elif self._call == number(CHMOD):
            os.chmod(self._own_file(AT_FDCWD, first), second & 0o777)
        elif self._call == number(FCHMOD):
            os.chmod(self._own_file(handle, 0), second & 0o777)
        elif self._call == number(FCHMODAT):
            os.chmod(self._own_file(handle, second), third & 0o777)
        else:
            path = self._own_file(handle, second, follow=not fourth & AT_SYMLINK_NOFOLLOW)
            times = self._read(third, 32).ljust(32, b"\xff") if third else None
            kernel.libc("utimensat", AT_FDCWD, path.encode(), times, 0)

    def _connect(self, handle: int, address: bytes) -> None:
        """Put a connected socket in the place of the caller's."""
        service = pack("H", _socket.AF_UNIX) + SERVICE.encode()
        gateway = pack("H", _socket.AF_INET) + pack("!H4B", GATEWAY_PORT, 127, 0, 0, 1)
        to_gateway = address.startswith(gateway) and "PLASTICITY_GATEWAY" in os.environ
        if not to_gateway and address.rstrip(b"\0") != service:
            raise OSError(errno.ECONNREFUSED, "only the game and the gateway can be reached")
        about = os.read(self._open(f"{self._caller}/fdinfo/{handle}", os.O_RDONLY), 200)
        flags = int(about.partition(b"flags:")[2].split()[0], 8)
        line = _socket.socket(_socket.AF_UNIX)
        self._opened.append(connection := os.dup(line.fileno()))
        try:
            line.connect("gateway" if to_gateway else "service")
            if to_gateway:
                self._opened.append(connection := receive_handle(line))
        finally:
            line.close()
        os.set_blocking(connection, not flags & os.O_NONBLOCK)
        order = pack("QIIII", self.id, 1, connection, handle, flags & os.O_CLOEXEC)
        fcntl.ioctl(self._listener, ADD_HANDLE, order)

    def _own_file(self, handle: int, address: int, follow: bool = True) -> str:
        """A path that is pinned to the file that the caller means, if the agent may change it."""
        path = f"{self._caller}/cwd" if handle == AT_FDCWD else f"{self._caller}/fd/{handle}"
        if address:
            name = os.fsdecode(self._read(address, 4096).partition(b"\0")[0])
            path = os.path.join(path, name.replace("/proc/self/", f"{self._caller}/", 1))
        file = self._open(path, os.O_PATH | (0 if follow or not address else os.O_NOFOLLOW))
        pinned = f"/proc/self/fd/{file}"
        # A second name may be that of a read-only file. Count first: the name may be removed.
        status, place = os.fstat(file), os.readlink(pinned)
        shared = status.st_nlink > 1 and not stat.S_ISDIR(status.st_mode)
        if shared or place.endswith(" (deleted)") or not self._is_writable(place):
            raise OSError(errno.EPERM, "not the agent's")
        return pinned

    def _is_writable(self, place: str) -> bool:
        workspace = os.environ["PLASTICITY_WORKSPACE"] + "/"
        if place.startswith(workspace):
            return place.removeprefix(workspace).partition("/")[0] not in self._read_only
        return place.startswith(os.environ["TMPDIR"] + "/")

    def _read(self, address: int, size: int) -> bytes:
        memory = self._open(f"{self._caller}/mem", os.O_RDONLY)
        fcntl.ioctl(self._listener, IS_VALID, pack("Q", self.id))  # The id was not used again.
        return os.pread(memory, size, address)

    def _open(self, path: str, flags: int) -> int:
        self._opened.append(os.open(path, flags))
        return self._opened[-1]
